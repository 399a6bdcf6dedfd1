"""The attempt and steady name of each of a run's artifacts."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from whyred_store.pull.downloads import Upload, file_name
from whyred_store.pull.github.actions import Artifact, WorkflowRun

_LAST_NUMBER = re.compile(r"(?i)[-_ ](?:attempt[-_ ]?)?(\d{1,3})$")


def place(
    artifacts: Sequence[Artifact], run: WorkflowRun, starts: Mapping[int, datetime]
) -> dict[Upload, Artifact]:
    """Oldest first. An artifact belongs to the last attempt that started before it was made."""
    uploads = {}
    for artifact in sorted(artifacts, key=lambda each: each.created_at or run.started_at):
        made, name = artifact.created_at or run.started_at, _steady_name(artifact.name, run)
        attempt = max((number for number, start in starts.items() if start <= made), default=1)
        uploads[Upload(id=artifact.id, title=artifact.name, name=name, attempt=attempt)] = artifact
    # A last number is the attempt's only if it always is; else it counts shards or versions.
    numbered = {_unnumbered(each.name) for each in uploads if not _ends_in_attempt(each)}

    def renamed(upload: Upload) -> Upload:
        name = _unnumbered(upload.name)
        return upload if name in numbered else replace(upload, name=name)

    return {renamed(upload): artifact for upload, artifact in uploads.items()}


def _steady_name(name: str, run: WorkflowRun) -> str:
    def steady(word: re.Match[str]) -> str:
        is_commit = len(word[1]) >= 7 and run.head_sha.startswith(word[1])
        return "" if is_commit or word[1] == str(run.id) or len(word[1]) == 40 else word[0]

    return file_name(re.sub(r"[-_.]?([^\W_]++)", steady, name))


def _ends_in_attempt(upload: Upload) -> bool:
    found = _LAST_NUMBER.search(upload.name)
    return bool(found and int(found[1]) == upload.attempt)


def _unnumbered(name: str) -> str:
    return _LAST_NUMBER.sub("", name)
