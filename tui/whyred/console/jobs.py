"""What screens ask of the workspace. These run in the engine's process."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text

from whyred.console.highlight import code_lines
from whyred_store.errors import WhyredError
from whyred_store.records import Attachment
from whyred_store.text import clean, redact
from whyred_triage.wording import short

if TYPE_CHECKING:
    from whyred_triage.checkout.model import Suspect
    from whyred_triage.digest import Digest
    from whyred_triage.findings import Finding, Findings
    from whyred_triage.findings.model import Exhibits
    from whyred_triage.flaky import FlakyTest
    from whyred_triage.workspace import Workspace


@dataclass(frozen=True)
class Source:
    """The file of a test's failing frame, as it was in the run."""

    path: str
    line: int
    #: Empty if it was read from the working tree.
    commit: str
    text: str
    lines: list[Text]
    working_file: Path

    @property
    def title(self) -> str:
        version = f"at {short(self.commit)}" if self.commit else "in the working tree"
        return f"{self.path}:{self.line} {version}"

    def differs(self) -> bool:
        now = self.working_file.read_text("utf-8-sig", "replace")
        return redact(clean(now)) != self.text


@dataclass(frozen=True)
class AttachedFile:
    attachment: Attachment
    #: In the store if it is kept there, else as the report spells it.
    path: str
    #: None if it was not found.
    size: int | None


def source(workspace: Workspace, commit: str, places: Sequence[tuple[str, int | None]]) -> Source:
    """The first of these files and lines that is in the repository."""
    checkout = workspace.checkout
    for spelled, line in places:
        path = checkout.find(commit, spelled) if spelled else ""
        if path and (text := checkout.source(commit, path)) is not None:
            lines = code_lines(path, text)
            if (line or 1) <= len(lines):  # else it is not the file that ran
                file = checkout.root / path
                return Source(path, max(line or 1, 1), checkout.resolve(commit), text, lines, file)
    raise WhyredError(
        f"No file of this trace is in {checkout.root}. Name the checkout with --repo."
    )


def diffs(workspace: Workspace, suspects: Sequence[Suspect]) -> list[str]:
    return [workspace.checkout.diff(each.commit, each.files) for each in suspects]


def attached_files(workspace: Workspace, attachments: Sequence[Attachment]) -> list[AttachedFile]:
    def find(attachment: Attachment) -> AttachedFile:
        if path := workspace.history.attachment_path(attachment):
            return AttachedFile(attachment, str(path), path.stat().st_size)
        content = workspace.history.attachment(attachment)
        return AttachedFile(attachment, attachment.path, None if content is None else len(content))

    return list(map(find, attachments))


def attached_text(workspace: Workspace, attachment: Attachment) -> str:
    content = workspace.history.attachment(attachment)
    if content is None:
        raise WhyredError("The file was not in the report's folder when the report was read.")
    if b"\0" in content:
        raise WhyredError("This is not text. c copies its path, for another program.")
    return redact(clean(content.decode("utf-8-sig", "replace")))


def flaky_tests(workspace: Workspace, suite: str | None, branch: str | None) -> list[FlakyTest]:
    return workspace.flaky(suite=suite, branch=branch)


def week(workspace: Workspace, suite: str | None, branch: str | None) -> Digest:
    return workspace.digest(suite=suite, branch=branch)


def listed_findings(findings: Findings) -> tuple[list[Finding], list[str]]:
    return findings.select(), findings.warnings


def evidence_of(findings: Findings, finding_id: str) -> Exhibits:
    return findings.evidence(findings.get(finding_id))
