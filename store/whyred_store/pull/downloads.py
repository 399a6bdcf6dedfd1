"""A run's artifacts on disk, and the reports in them."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from zipfile import is_zipfile

from whyred_store.ingest import Reading, RunSource, names, plan, read
from whyred_store.ingest.source import Part
from whyred_store.pull.loop import Id
from whyred_store.readers import EXPORTS
from whyred_store.readers.formats import LOG
from whyred_store.records import Origin, RunFacts

_UNFIT_FOR_A_FILE = re.compile(r"[^\w .,()+=@-]")
_LONGEST_NAME_BYTES = 200
_SOUNDS_LIKE_REPORTS = re.compile(r"(?i)[jnx]unit|surefire|test[-_ ]?(?:result|report)")
#: An export tells of other runs, and the service has each job's whole log.
_NOT_ITS_REPORTS = (*EXPORTS, LOG)


@dataclass(frozen=True, kw_only=True)
class Upload:
    """An artifact, or the results that the service kept of a job."""

    id: Id
    #: What the service calls it.
    title: str
    #: The same for it in every run and attempt, and safe as a file's name.
    name: str
    attempt: int = 1
    #: The job and try that made it, where the service retries single jobs.
    origin: Origin = field(default_factory=Origin)
    #: The service says so.
    holds_reports: bool = False


def file_name(text: str) -> str:
    name = _UNFIT_FOR_A_FILE.sub("_", text).encode(errors="ignore")[:_LONGEST_NAME_BYTES]
    return name.decode(errors="ignore").strip("-_. ") or "artifact"


def has_reports(file: Path) -> bool:
    kinds = (part.kind for source in plan([file]).sources for part in source.parts)
    return any(kind and kind not in _NOT_ITS_REPORTS for kind in kinds)


def reworded(reading: Reading, reword: Callable[[str], str]) -> Reading:
    reading.warnings = list(map(reword, reading.warnings))
    for batch in reading.batches:
        batch.gaps = tuple(map(reword, batch.gaps))
    return reading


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
        is_known = upload.holds_reports or upload.name in self.legs
        return is_known or bool(_SOUNDS_LIKE_REPORTS.search(upload.name))

    def find_reports(self, facts: RunFacts, uploads: Iterable[Upload]) -> dict[Upload, list[Part]]:
        """`uploads` are all of the run's, since those that were not downloaded show legs too."""
        named = {u: names.known_leg([u.name]) for u in uploads if self.is_expected(u)}
        named = named if len(set(named.values()) - {""}) > 1 else {}
        found = defaultdict(list)
        for layer in dict.fromkeys(path.parent for path in self._uploads):
            for source in plan([layer], facts, group="one").sources:
                for part in source.parts:
                    if part.kind not in _NOT_ITS_REPORTS:
                        found[self._uploads[part.file.path]].append(part)
        return {
            upload: self._with_steady_leg(upload, parts, named.get(upload, ""))
            for upload, parts in found.items()
            if any(part.kind for part in parts) or self.is_expected(upload)
        }

    def read(self, parts: Sequence[Part]) -> Reading:
        """Messages name the artifact, as its place on disk will be gone."""
        prefix = re.compile(re.escape(f"{self._folder}{os.sep}") + r"\d+.")
        return reworded(read(RunSource("", tuple(parts))), partial(prefix.sub, ""))

    def _with_steady_leg(self, upload: Upload, parts: list[Part], named: str) -> list[Part]:
        """A leg shows only beside its rivals, so a lone one takes what fuller runs showed."""
        legs = {part.leg for part in parts}
        if len(legs) > 1:
            self.legs.setdefault(upload.name, "")
            return parts
        leg = self.legs[upload.name] = max(self.legs.get(upload.name, ""), *legs, key=len) or named
        return [part if part.stated.variant else replace(part, leg=leg) for part in parts]
