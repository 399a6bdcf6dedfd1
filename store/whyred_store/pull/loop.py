"""Choosing which of a service's runs to fetch, and storing them as they arrive."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct

from whyred_store import events
from whyred_store.errors import WhyredError
from whyred_store.history import History
from whyred_store.log.packing import Packer
from whyred_store.log.writer import writing
from whyred_store.records import Batch
from whyred_store.web import GoneError, UnavailableError

#: What a service calls a run, a workflow or an artifact.
Id = int | str
#: Why an artifact gave no results.
Skip = Literal["not chosen", "expired", "too large", "no reports"]

#: The most work that a killed pull has to do again, besides the run it was at.
_SAVE_EVERY_SECONDS = 5
_MOST_FAILURES_IN_A_ROW = 3


@dataclass(frozen=True, kw_only=True)
class Wanted:
    days: int = 14
    workflows: Sequence[str] = ()
    branch: str = ""
    #: In place of each workflow's name.
    suite: str = ""
    #: Globs for the artifacts to download.
    artifacts: Sequence[str] = ()
    most_bytes: int = 200_000_000
    #: The run that whyred is a job of. It cannot finish first, so it is taken as it stands.
    own_run: str = ""

    def takes(self, name: str) -> bool:
        return any(fnmatchcase(name.casefold(), each.casefold()) for each in self.artifacts or "*")


class ListedRun(NamedTuple):
    id: Id
    created_at: datetime
    is_finished: bool
    is_green: bool
    workflow: Id = ""
    #: Its latest.
    attempt: int = 1


@dataclass
class Fetched:
    """What one run gave. The last four fields are kept in its `PullNote`."""

    batches: list[Batch] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    skipped: list[tuple[str, Skip]] = field(default_factory=list)
    suite: str = ""
    artifacts: list[Id] = field(default_factory=list)
    legs: dict[str, str] = field(default_factory=dict)
    is_settled: bool = True


class PullNote(Struct, frozen=True):
    """One fetch of a run. It is stored, so add optional fields and nothing else."""

    run: Id
    attempt: int
    suite: str
    #: The attempts for which it stored something.
    stored: list[int]
    #: Those dealt with, whether or not they held reports.
    artifacts: list[Id]
    #: The names of those that did, each with its matrix leg.
    legs: dict[str, str]
    #: Nothing is left to fetch, unless the run is attempted again.
    is_settled: bool


class PullLedger:
    """What earlier pulls did, kept as events so that it travels with the store."""

    def __init__(self, store: Path, kind: str) -> None:
        self.kinds = {PullNote: kind}
        self.artifacts: set[Id] = set()
        #: Runs, each with the attempt at which nothing was left to fetch.
        self.settled: set[tuple[Id, int]] = set()
        #: By suite, the names of the artifacts that have held reports, each with its matrix leg.
        self.legs: dict[str, dict[str, str]] = defaultdict(dict)
        self._pulled: set[tuple[Id, int]] = set()
        with closing(History(store)) as history:
            self._held = {(run.id, run.attempt) for run in history.runs}
            for logged in events.read(history.events(), self.kinds, []):
                self.add(logged.body)

    def add(self, note: PullNote) -> None:
        self.artifacts.update(note.artifacts)
        self._pulled.update((note.run, attempt) for attempt in note.stored)
        self.legs[note.suite].update(note.legs)
        if note.is_settled:
            self.settled.add((note.run, note.attempt))

    def holds(self, run: Id, attempt: int) -> bool:
        return (str(run), attempt) in self._held

    def holds_from_elsewhere(self, run: Id, attempt: int) -> bool:
        """Such as from an import in the run's own job."""
        return self.holds(run, attempt) and (run, attempt) not in self._pulled


class Service(Protocol):
    #: The kind of event that its `PullNote`s are stored as.
    event_kind: str

    def find_runs(self, wanted: Wanted) -> Sequence[ListedRun]: ...

    def fetch(self, run: ListedRun, wanted: Wanted, ledger: PullLedger, folder: Path) -> Fetched:
        """`folder` is for downloads. A `GoneError` or `UnavailableError` loses only this run."""


@dataclass
class Pulled:
    """What a pull has done so far."""

    runs: int = 0
    results: int = 0
    already: int = 0
    unfinished: int = 0
    without_reports: int = 0
    #: Runs that the service would not hand over this time.
    failed: int = 0
    skipped: list[tuple[str, Skip]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def skipped_as(self, reason: Skip) -> Counter[str]:
        return Counter(name for name, why in self.skipped if why == reason)


class Pull:
    """Takes the store's lock only to save, never while it downloads or reads."""

    def __init__(
        self, service: Service, wanted: Wanted, store: Path, on_wait: Callable[[], None]
    ) -> None:
        self.done = Pulled()
        self._service, self._wanted, self._store, self._on_wait = service, wanted, store, on_wait
        self._ledger = PullLedger(store, service.event_kind)
        self._batches: list[Batch] = []
        self._notes: list[PullNote] = []
        self._saved_at = time.monotonic()

    def find_runs(self) -> list[ListedRun]:
        """The runs that may have something new, in the order to fetch them."""
        runs = []
        for run in self._service.find_runs(self._wanted):
            if not run.is_finished and str(run.id) != self._wanted.own_run:
                self.done.unfinished += 1
            elif (run.id, run.attempt) in self._ledger.settled:
                self._count_old(run)
            else:
                runs.append(run)
        runs.sort(key=lambda run: run.created_at, reverse=True)
        # A green run has every matrix leg, so it goes first and shows what the others lack.
        green = {run.workflow: run for run in reversed(runs) if run.is_green}
        return sorted(runs, key=lambda run: green.get(run.workflow) is not run)

    def fetch(self, runs: Sequence[ListedRun], advance: Callable[[int], None]) -> None:
        """Whatever stops it, the runs that were read by then are stored."""
        failures = 0
        try:
            for run in runs:
                try:
                    self._fetch_one(run)
                    failures = 0
                except GoneError:
                    self.done.without_reports += 1  # deleted since it was listed
                except UnavailableError as error:
                    if (failures := failures + 1) == _MOST_FAILURES_IN_A_ROW:
                        raise
                    self.done.failed += 1
                    self.done.warnings.append(f"Run {run.id} was not pulled: {error}")
                if time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS:
                    self._save()
                advance(1)
        finally:
            self._save()

    def _fetch_one(self, run: ListedRun) -> None:
        try:
            with TemporaryDirectory(prefix="whyred-") as folder:
                got = self._service.fetch(run, self._wanted, self._ledger, Path(folder))
        except OSError as error:
            raise WhyredError(
                f"Cannot keep a download in the temporary folder: {error.strerror}. "
                "Free some space, or name another folder in TMPDIR."
            ) from error
        self.done.warnings += got.warnings
        self.done.skipped += got.skipped
        if not got.batches:
            self._count_old(run)
        stored = sorted({batch.facts.attempt or 1 for batch in got.batches})
        is_settled = run.is_finished and got.is_settled
        note = PullNote(run.id, run.attempt, got.suite, stored, got.artifacts, got.legs, is_settled)
        self._ledger.add(note)
        self._batches += got.batches
        if note.stored or note.artifacts or note.is_settled:
            self._notes.append(note)

    def _count_old(self, run: ListedRun) -> None:
        held = sum(self._ledger.holds(run.id, n) for n in range(1, run.attempt + 1))
        self.done.already += held
        self.done.without_reports += not held

    def _save(self) -> None:
        """Results and the note that they were fetched are published together or not at all."""
        batches, notes = self._batches, self._notes
        self._batches, self._notes = [], []
        if batches or notes:
            packed = list(map(Packer().pack, batches))
            with writing(self._store, self._on_wait) as writer:
                added = [each.row for each in packed if writer.add(each)]
                events.append(writer, notes, self._ledger.kinds)
            self.done.warnings += writer.warnings
            self.done.runs += len({(row.run_id, row.attempt) for row in added})
            self.done.results += sum(row.failed + row.passed + row.skipped for row in added)
        self._saved_at = time.monotonic()
