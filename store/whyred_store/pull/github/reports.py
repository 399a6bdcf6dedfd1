"""Finding and reading the reports in a run's downloaded artifacts."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from zipfile import is_zipfile

from whyred_store.ingest import Reading, RunSource, plan, read
from whyred_store.ingest.source import Part
from whyred_store.pull.github.uploads import Upload
from whyred_store.readers import EXPORTS
from whyred_store.records import RunFacts

_SOUNDS_LIKE_REPORTS = re.compile(r"(?i)[jnx]unit|surefire|test[-_ ]?(?:result|report)")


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
        place = re.compile(re.escape(f"{self._folder}{os.sep}") + r"\d+.")
        reading = read(RunSource("", tuple(parts)))
        reading.warnings = [place.sub("", warning) for warning in reading.warnings]
        for batch in reading.batches:
            batch.gaps = tuple(place.sub("", gap) for gap in batch.gaps)
        return reading

    def _with_steady_leg(self, upload: Upload, parts: list[Part]) -> list[Part]:
        """A leg shows only beside its rivals, so a lone one takes what fuller runs showed."""
        legs = {part.leg for part in parts}
        if len(legs) > 1:
            self.legs.setdefault(upload.name, "")
            return parts
        leg = self.legs[upload.name] = max(self.legs.get(upload.name, ""), *legs, key=len)
        return [part if part.stated.variant else replace(part, leg=leg) for part in parts]
