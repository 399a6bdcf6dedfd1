"""What a failing attempt left behind, and the steps that repeat it."""

from __future__ import annotations

import re
import shlex
from typing import Literal

from whyred_store.history import History
from whyred_store.log.schema import FailureRow
from whyred_store.records import Attachment, Case
from whyred_triage.diagnosis.playwright import ReadAttachment, find_recording, is_trace
from whyred_triage.diagnosis.recording import Recording
from whyred_triage.findings.exchange import Exchange, find_exchange, without_secrets
from whyred_triage.findings.model import Exhibit, Exhibits, Finding
from whyred_triage.judgement import Step

_SNAPSHOT = re.compile(r"(?i)snapshot|page[ _-]?source|\bdom\b|\.m?html?$")
#: Playwright writes an error context even where there was no page.
_PAGE_IN_CONTEXT = re.compile(rb"(?m)^(?:# Page snapshot|```yaml)")
_LONGEST_TEXT = 5000


def _kind(
    attachment: Attachment, read: ReadAttachment, recording: Recording | None
) -> Literal["screenshot", "snapshot"] | None:
    """None for any other attachment, and for one that is absent, empty or shows no page."""
    if is_trace(attachment):
        return "snapshot" if attachment.stored_as and recording and recording.page else None
    names = attachment.name, attachment.path.rpartition("/")[2]
    if attachment.media_type.startswith("image/"):
        return "screenshot" if read(attachment) else None
    if any("error-context" in name for name in names):
        return "snapshot" if _PAGE_IN_CONTEXT.search(read(attachment) or b"") else None
    is_page = attachment.media_type == "text/html" or any(map(_SNAPSHOT.search, names))
    return "snapshot" if is_page and read(attachment) else None


def has_proof(
    case: Case, exchange: Exchange, read: ReadAttachment, recording: Recording | None
) -> bool:
    return bool(exchange.response) or any(_kind(a, read, recording) for a in case.attachments)


def gather(finding: Finding, case: FailureRow, history: History) -> Exhibits:
    recording = find_recording(case, history.attachment)
    exchange = find_exchange(case, history.attachment, recording)
    failure = case.failures[0]
    return Exhibits(
        error=_shortened(without_secrets(failure.trace or failure.message)),
        request=_shortened(exchange.request),
        response=_shortened(exchange.response),
        exhibits=tuple(
            Exhibit(kind, each.name or each.path, history.attachment_path(each))
            for each in case.attachments
            if (kind := _kind(each, history.attachment, recording))
        ),
        steps=tuple(_steps(finding, exchange)),
    )


def _steps(finding: Finding, exchange: Exchange) -> list[Step]:
    run, test = finding.lead.run, finding.lead.test
    steps = []
    if re.fullmatch(r"[0-9a-fA-F]{7,64}", run.commit):
        switch = shlex.join(["git", "switch", "--detach", run.commit[:12]])
        steps.append(Step(f"Check out the commit of run {run.label}:", switch))
    if image := next((row.environment.image for row in run.batches if row.environment.image), ""):
        steps.append(Step(f"Use the image {image}, or an environment like it."))
    if finding.rerun:
        steps.append(Step("Run the test:", finding.rerun))
    else:
        steps.append(Step(f"Run the test {test}."))
    if exchange.request:
        answer = exchange.response.partition("\n")[0][:100]
        steps.append(
            Step(
                "Or send the request by hand, with your own credentials for any that are redacted."
                + (f" The answer was: {answer}" if answer else "")
            )
        )
    return [*steps, Step(f"See it fail with: {finding.title}")]


def _shortened(text: str) -> str:
    """Both ends are kept: runners differ in which holds the error."""
    half, cut = _LONGEST_TEXT // 2, len(text) - _LONGEST_TEXT
    return f"{text[:half]}\n[... {cut:,} characters cut ...]\n{text[-half:]}" if cut > 0 else text
