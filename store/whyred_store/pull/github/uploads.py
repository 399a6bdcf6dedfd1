"""A run's artifacts: the attempt and steady name of each, and the reports in them."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from zipfile import is_zipfile

from whyred_store.ingest import Reading, RunSource, plan, read
from whyred_store.ingest.source import Part
from whyred_store.pull.github.actions import Artifact, WorkflowRun
from whyred_store.readers import EXPORTS
from whyred_store.records import RunFacts

_LAST_NUMBER = re.compile(r"(?i)[-_ ](?:attempt[-_ ]?)?(\d{1,3})$")
_UNFIT_FOR_A_FILE = re.compile(r"[^\w .,()+=@-]")
_LONGEST_NAME_BYTES = 200
_SOUNDS_LIKE_REPORTS = re.compile(r"(?i)[jnx]unit|surefire|test[-_ ]?(?:result|report)")


@dataclass(frozen=True)
class Upload:
    artifact: Artifact
    attempt: int
    #: The same for this artifact in every run and attempt, and safe as a file's name.
    name: str


class Downloads:
    """A run's artifacts, laid out as `whyred import` would meet them in a job."""

    def __init__(self, folder: Path, legs: Mapping[str, str]) -> None:
        self._folder = folder
        #: The suite's `PullLedger.legs`, with what these artifacts add.
        self.legs = dict(legs)
        self._uploads: dict[Path, Upload] = {}
        self._namesakes: Counter[str] = Counter()
        #: Where to save an artifact before `keep`.
        self.incoming = folder / "incoming"

    def keep(self, upload: Upload) -> None:
        # The first of each name share a folder, whatever their attempts, so all legs meet there.
        self._namesakes[upload.name.casefold()] += 1
        layer = self._folder / str(self._namesakes[upload.name.casefold()])
        layer.mkdir(exist_ok=True)
        with self.incoming.open("rb") as file:
            is_zip = file.read(2) == b"PK" or is_zipfile(file)
        name = f"{upload.name}.zip" if is_zip else upload.name
        self._uploads[self.incoming.replace(layer / name)] = upload

    def is_expected(self, upload: Upload) -> bool:
        """Whether an artifact that cannot be read is likely to have held reports."""
        return upload.name in self.legs or bool(_SOUNDS_LIKE_REPORTS.search(upload.name))

    def find_reports(self, facts: RunFacts) -> dict[Upload, list[Part]]:
        found = defaultdict(list)
        for layer in dict.fromkeys(path.parent for path in self._uploads):
            for source in plan([layer], facts, group="one").sources:
                for part in source.parts:
                    if part.kind not in EXPORTS:  # those tell of other runs
                        found[self._uploads[part.file.path]].append(part)
        return {
            upload: self._with_steady_leg(upload, parts)
            for upload, parts in found.items()
            if any(part.kind for part in parts) or self.is_expected(upload)
        }

    def read(self, parts: Sequence[Part]) -> Reading:
        """Messages name the artifact, as its place on disk will be gone."""
        prefix = re.compile(re.escape(f"{self._folder}{os.sep}") + r"\d+.")
        reading = read(RunSource("", tuple(parts)))
        reading.warnings = [prefix.sub("", warning) for warning in reading.warnings]
        for batch in reading.batches:
            batch.gaps = tuple(prefix.sub("", gap) for gap in batch.gaps)
        return reading

    def _with_steady_leg(self, upload: Upload, parts: list[Part]) -> list[Part]:
        """A leg shows only beside its rivals, so a lone one takes what fuller runs showed."""
        legs = {part.leg for part in parts}
        if len(legs) > 1:
            self.legs.setdefault(upload.name, "")
            return parts
        leg = self.legs[upload.name] = max(self.legs.get(upload.name, ""), *legs, key=len)
        return [part if part.stated.variant else replace(part, leg=leg) for part in parts]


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
