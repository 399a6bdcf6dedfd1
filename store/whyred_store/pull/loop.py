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
from typing import Annotated, Literal, NamedTuple, Protocol

from msgspec import Meta, Struct

from whyred_store import events
from whyred_store.errors import WhyredError
from whyred_store.history import History
from whyred_store.log.address import Store
from whyred_store.log.packing import Packer
from whyred_store.log.writer import writing
from whyred_store.records import Batch
from whyred_store.runs import Run
from whyred_store.web import GoneError, UnavailableError

#: What a service calls a run, a workflow or an artifact.
Id = int | str
Time = Annotated[datetime, Meta(tz=True)]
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
    #: Of one artifact or log.
    most_bytes: int = 200_000_000
    logs: bool = True
    #: The run that whyred is a job of. It cannot finish first, so it is taken as it stands.
    own_run: str = ""
    #: What its pull request was merged with, which GitHub's API does not tell.
    own_base: str = ""

    @property
    def is_own_run_only(self) -> bool:
        """It is then asked for by its id, so a re-run of an old run is found too."""
        return bool(self.own_run) and not self.days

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
    #: Where single jobs are retried with no new attempt, something that changes when one is.
    revision: str = ""


@dataclass
class Fetched:
    """What one run gave. The fields from `suite` on are kept in its `PullNote`."""

    batches: list[Batch] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    skipped: list[tuple[str, Skip]] = field(default_factory=list)
    suite: str = ""
    artifacts: list[Id] = field(default_factory=list)
    legs: dict[str, str] = field(default_factory=dict)
    is_settled: bool = True
    logs: list[Id] = field(default_factory=list)
    are_logs_settled: bool = True
    job_legs: dict[str, str] = field(default_factory=dict)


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
    #: No artifact is left to fetch, unless the run is attempted again.
    is_settled: bool
    #: The jobs whose logs were dealt with.
    logs: list[Id] = []
    #: No log is left to fetch. None if the pull did not look at logs.
    are_logs_settled: bool | None = None
    revision: str = ""
    #: By a job's variant, the matrix leg of its reports.
    job_legs: dict[str, str] = {}


class PullLedger:
    """What earlier pulls did, kept as events so that it travels with the store."""

    def __init__(self, store: Store, kind: str) -> None:
        self.kinds = {PullNote: kind}
        self.artifacts: set[Id] = set()
        self.logs: set[Id] = set()
        #: By run, the names of its artifacts that held reports.
        self.reports: dict[Id, set[str]] = defaultdict(set)
        #: By suite, the names of the artifacts that have held reports, each with its matrix leg.
        self.legs: dict[str, dict[str, str]] = defaultdict(dict)
        self.job_legs: dict[str, dict[str, str]] = defaultdict(dict)
        self._pulled: set[tuple[Id, int]] = set()
        self._latest: dict[tuple[Id, int, str], PullNote] = {}
        #: By id and stated attempt. Retried jobs make several runs of one.
        self._held: dict[tuple[str, int], list[Run]] = defaultdict(list)
        with closing(History(store)) as history:
            for run in history.runs:
                self._held[run.id, run.batches[0].attempt or 1].append(run)
            for logged in events.read(history.events(), self.kinds, []):
                self.add(logged.body)

    def add(self, note: PullNote) -> None:
        self.artifacts.update(note.artifacts)
        self.logs.update(note.logs)
        self.reports[note.run].update(note.legs)
        self._pulled.update((note.run, attempt) for attempt in note.stored)
        self.legs[note.suite].update(note.legs)
        self.job_legs[note.suite].update(note.job_legs)
        self._latest[note.run, note.attempt, note.revision] = note

    def latest(self, run: ListedRun) -> PullNote | None:
        """The note on the run as it stands now."""
        return self._latest.get((run.id, run.attempt, run.revision))

    def is_settled(self, run: ListedRun, wanted: Wanted) -> bool:
        note = self.latest(run)
        return bool(note and note.is_settled) and not (wanted.logs and self.lacks_logs(run))

    def lacks_logs(self, run: ListedRun) -> bool:
        note = self.latest(run)
        if note and note.are_logs_settled is None:
            held = self._held.get((str(run.id), run.attempt))
            return not held or any(each.own_gaps for each in held)
        return not (note and note.are_logs_settled)

    def holds(self, run: Id, attempt: int) -> bool:
        return (str(run), attempt) in self._held

    def has_failures(self, run: Id, attempt: int) -> bool:
        return any(each.failed for each in self._held.get((str(run), attempt), ()))

    def gaps(self, run: Id, attempt: int, retry: int | None) -> list[str]:
        """Those still open, of the batches with this `Origin.retry`."""
        return [
            gap
            for each in self._held.get((str(run), attempt), ())
            for row in each.batches
            for gap in row.gaps
            if gap in each.own_gaps and (row.origin.retry or 0) == (retry or 0)
        ]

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
    #: Those of them that job logs gave, wholly or in part.
    from_logs: int = 0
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
        self, service: Service, wanted: Wanted, store: Store, on_wait: Callable[[], None]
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
            elif self._ledger.is_settled(run, self._wanted):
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
        note = PullNote(
            run=run.id,
            attempt=run.attempt,
            suite=got.suite,
            stored=stored,
            artifacts=got.artifacts,
            legs=got.legs,
            is_settled=run.is_finished and got.is_settled,
            logs=got.logs,
            are_logs_settled=run.is_finished and got.are_logs_settled,
            revision=run.revision,
            job_legs=got.job_legs,
        )
        before = self._ledger.latest(run)
        self._ledger.add(note)
        self._batches += got.batches
        if stored or note.artifacts or note.logs or _state(note) != _state(before):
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
            logged = {(row.run_id, row.attempt) for row in added if row.origin.ending}
            self.done.from_logs += len(logged)
            self.done.results += sum(row.failed + row.passed + row.skipped for row in added)
        self._saved_at = time.monotonic()


def _state(note: PullNote | None) -> tuple[bool, bool | None]:
    return (note.is_settled, note.are_logs_settled) if note else (False, False)
