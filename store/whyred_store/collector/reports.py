"""Finding and reading the reports that one run wrote, and no others."""

from __future__ import annotations

import glob
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from whyred_store.errors import WhyredError
from whyred_store.ingest import plan, read
from whyred_store.ingest.supplements import SupplementFile, in_folder
from whyred_store.readers.formats import HEAD_BYTES, decode, detect
from whyred_store.records import Case, RunFacts


class Results(NamedTuple):
    cases: list[Case]
    gaps: list[str]
    warnings: list[str]


class Reports:
    """The files that some globs match. Make it before the run, to know what was there already."""

    def __init__(self, patterns: Sequence[str], folder: Path) -> None:
        self._patterns = [os.path.expanduser(pattern) for pattern in patterns]  # noqa: PTH111
        self._folder = folder
        self._named = {(folder / pattern).resolve() for pattern in self._patterns}
        self.before = self.states()
        self._since = time.time()

    def states(self) -> dict[Path, tuple[int, int, int]]:
        """Each file, with what changes whenever it is written. A folder stands for all in it."""
        found = {}
        for match in self._matches():
            for path in match.rglob("*") if match.is_dir() else [match]:
                with suppress(OSError):  # a runner may be clearing its folder
                    if path.is_file():
                        status = path.stat()
                        found[path] = (status.st_mtime_ns, status.st_size, status.st_ino)
        return found

    def fresh(self) -> list[Path]:
        """The reports written since, without the coverage files and screenshots beside them."""
        written = (path for path, state in self.states().items() if self.before.get(path) != state)
        return sorted(path for path in written if path in self._named or _is_report(path))

    def supplements(self, reports: Sequence[Path]) -> list[SupplementFile]:
        """Those written since, beside these reports or where the command ran."""
        folders = dict.fromkeys([self._folder.resolve(), *(path.parent for path in reports)])
        found = (each for folder in folders for each in in_folder(folder))
        return [each for each in found if each.file.path.stat().st_mtime >= self._since]

    def _matches(self) -> set[Path]:
        matches = set(self._named)
        for pattern in self._patterns:
            names = glob.glob(pattern, root_dir=self._folder, recursive=True)  # noqa: PTH207
            matches |= {(self._folder / name).resolve() for name in names}
        if any(self._folder.resolve().is_relative_to(match) for match in matches):
            # Every new file would pass for the runner's output, and no edit would be noticed.
            raise WhyredError(
                "--report names the whole checkout. Name the reports or their own folder, "
                "such as --report 'reports/*.xml'."
            )
        return matches


def _is_report(path: Path) -> bool:
    """An empty XML file counts: it is what a shard leaves when it dies."""
    with suppress(OSError), path.open("rb") as file:
        head = decode(file.read(HEAD_BYTES))
        return detect(head) not in ("", "github") if head.strip() else path.suffix == ".xml"
    return True


def read_results(paths: Sequence[Path], facts: RunFacts) -> Results:
    planned = plan(paths, facts, group="one")
    results = Results([], [], list(planned.warnings))
    for source in planned.sources:
        # What lies beside a report may be left from an earlier run.
        parts = tuple(replace(part, supplements=()) for part in source.parts)
        reading = read(replace(source, parts=parts))
        results.warnings.extend(reading.warnings)
        if not reading.batches:
            results.gaps.extend(reading.warnings)
        for batch in reading.batches:
            results.cases.extend(batch.cases)
            results.gaps.extend(batch.gaps)
    return results
