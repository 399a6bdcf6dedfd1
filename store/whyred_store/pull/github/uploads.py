"""Which attempt an artifact belongs to, and its name without what changes from run to run."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from whyred_store.pull.github.actions import Artifact, WorkflowRun

_LAST_NUMBER = re.compile(r"(?i)[-_ ](?:attempt[-_ ]?)?(\d{1,3})$")
_UNFIT_FOR_A_FILE = re.compile(r"[^\w .,()+=@-]")
_LONGEST_NAME_BYTES = 200


@dataclass(frozen=True)
class Upload:
    artifact: Artifact
    attempt: int
    #: The same for this artifact in every run and attempt, and safe as a file's name.
    name: str


def place(
    artifacts: Sequence[Artifact], run: WorkflowRun, starts: Mapping[int, datetime]
) -> list[Upload]:
    """Oldest first. An artifact belongs to the last attempt that started before it was made."""
    uploads = []
    for artifact in sorted(artifacts, key=lambda each: each.created_at or run.started_at):
        made = artifact.created_at or run.started_at
        attempt = max((number for number, start in starts.items() if start <= made), default=1)
        uploads.append(Upload(artifact, attempt, _steady_name(artifact.name, run)))
    # A last number is the attempt's only if it always is; else it counts shards or versions.
    numbered = {_unnumbered(each.name) for each in uploads if not _ends_in_attempt(each)}
    return [
        each if _unnumbered(each.name) in numbered else replace(each, name=_unnumbered(each.name))
        for each in uploads
    ]


def _steady_name(name: str, run: WorkflowRun) -> str:
    def steady(word: re.Match[str]) -> str:
        is_commit = len(word[1]) >= 7 and run.head_sha.startswith(word[1])
        return "" if is_commit or word[1] == str(run.id) or len(word[1]) == 40 else word[0]

    name = _UNFIT_FOR_A_FILE.sub("_", re.sub(r"[-_.]?([^\W_]++)", steady, name))
    return name.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore").strip("-_. ") or "artifact"


def _ends_in_attempt(upload: Upload) -> bool:
    found = _LAST_NUMBER.search(upload.name)
    return bool(found and int(found[1]) == upload.attempt)


def _unnumbered(name: str) -> str:
    return _LAST_NUMBER.sub("", name)
