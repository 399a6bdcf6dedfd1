"""Each failing test's results over the runs that bear on it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache
from operator import attrgetter

from msgspec import Struct

from whyred_store.history import History, Results
from whyred_store.log.schema import BatchRow
from whyred_store.records import Outcome
from whyred_store.runs import Run
from whyred_triage.lineage import Lineage
from whyred_triage.settings import Settings

_RECENT_OLD_RUNS = 10
_STARTED_AT = attrgetter("run.started_at")


class RunResult(Struct, frozen=True, gc=False):
    """A run in which the test passed or failed. A skipped or absent test has none."""

    run: Run
    batch: BatchRow
    outcome: Outcome
    seconds: float | None
    #: The test's key in that run, which differs if it had another id then.
    key: int
    #: The outcome is `failed`. A field, since it is asked for a million times.
    failed: bool
    #: No report names the pass: a job's log shows it.
    inferred: bool = False

    @property
    def place(self) -> tuple[int, int]:
        """Where the log keeps its failure."""
        return self.key, self.batch.batch


class Identity(Struct, frozen=True, cache_hash=True):
    """A failing test, and the other ids whose results are its history."""

    key: int
    #: The same test before a rename, or under another label.
    aliases: frozenset[int] = frozenset()
    #: For a hook or a file that did not load, its tests: whenever one ran, all was well.
    lenders: frozenset[int] = frozenset()
    #: The batches in which it passed by inference.
    inferred: frozenset[int] = frozenset()

    @property
    def groups(self) -> tuple[frozenset[int], ...]:
        return frozenset([self.key]), self.aliases, self.lenders


class Timeline(Struct, frozen=True):
    #: The window before the streak, oldest first. It ends with the last green.
    before: Sequence[RunResult]
    #: The unbroken failures up to the judged one.
    streak: Sequence[RunResult]
    #: Later re-runs of the same code.
    later: Sequence[RunResult]
    #: Results on other branches and machines.
    side: Sequence[RunResult]
    #: More than one if several batches of the judged run have the test.
    results_in_run: int
    #: When it was first seen, unless that is known to be long enough ago.
    new_since: datetime | None

    @property
    def now(self) -> RunResult:
        return self.streak[-1]

    @property
    def own(self) -> list[RunResult]:
        """The results that are its history, oldest first."""
        return [*self.before, *self.streak, *self.later]

    @property
    def everything(self) -> list[RunResult]:
        return [*self.own, *self.side]


class TimelineReader:
    def __init__(self, history: History, lineage: Lineage, settings: Settings) -> None:
        self._history = history
        self._lineage = lineage
        self._window = settings.window_runs
        self._old_enough = lineage.run.started_at - timedelta(days=settings.history_days)
        self._judged = {row.batch for row in lineage.run.batches}

    def read(self, identities: Sequence[Identity]) -> dict[Identity, Timeline]:
        """Reads back only as far as each test's streak and window need."""
        lineage = self._lineage
        entries: dict[Identity, list[RunResult]] = {}
        results: dict[int, Results] = {}
        wanting, depth = list(identities), self._window + self._window // 5
        while wanting:
            runs = (*lineage.line[-depth:], *lineage.later, *lineage.side)
            others = {group for each in wanting for group in (each.aliases, each.lenders)}
            results |= self._history.results({each.key for each in wanting}.union(*others), runs)
            line, oldest = _RunOrder(lineage.line[-depth:], results), len(lineage.line) - depth
            for identity in wanting:
                entries[identity] = line.entries(identity)
            wanting = [each for each in wanting if oldest > 0 and not self._enough(entries[each])]
            depth *= 4
        new_since = self._new_since(entries)
        later, side = _RunOrder(lineage.later, results), _RunOrder(lineage.side, results)
        return {
            each: self._assemble(
                entries[each],
                later.entries(each),
                side.entries(each),
                results[each.key],
                new_since.get(each),
            )
            for each in identities
        }

    def _enough(self, entries: list[RunResult]) -> bool:
        return _streak_start(entries) >= self._window

    def _new_since(self, entries: Mapping[Identity, list[RunResult]]) -> dict[Identity, datetime]:
        """When each test was first seen, but for those known to be old enough."""
        old_enough, line = self._old_enough, self._lineage.line
        seen = {each: min(map(_STARTED_AT, found)) for each, found in entries.items()}
        old_runs = [run for run in line if run.started_at <= old_enough]
        # Nearly every test is in the latest runs that are old enough, which spares a full scan.
        for runs in (old_runs[-1:], old_runs[-_RECENT_OLD_RUNS:], line):
            young = [e for e, at in seen.items() if at > old_enough and self._enough(entries[e])]
            if young and runs:
                groups = _groups(young)
                found = self._history.first_seen(set().union(*groups), runs)
                first = {g: sorted(found[key] for key in g if key in found)[:1] for g in groups}
                for each in young:
                    seen[each] = min([seen[each], *(at for g in each.groups for at in first[g])])
        return {each: at for each, at in seen.items() if at > old_enough}

    def _assemble(
        self,
        entries: list[RunResult],
        later: list[RunResult],
        side: list[RunResult],
        own: Results,
        new_since: datetime | None,
    ) -> Timeline:
        start, judged = _streak_start(entries), self._judged
        before = entries[max(0, start - self._window) : start]
        since = (before or entries)[0].run.started_at
        return Timeline(
            before=before,
            streak=entries[start:],
            later=later,
            side=side and [entry for entry in side if entry.run.started_at >= since],
            results_in_run=sum(map(judged.__contains__, own.batches)) if len(judged) > 1 else 1,
            new_since=new_since,
        )


def results_of(
    tests: Sequence[Identity], runs: Sequence[Run], history: History
) -> list[list[RunResult]]:
    """Each test's results, in the order of the runs."""
    found = _RunOrder(runs, history.results([test.key for test in tests], runs))
    return list(map(found.entries, tests))


class _RunOrder:
    """Some runs in order, and what a test did in each."""

    def __init__(self, runs: Iterable[Run], results: Mapping[int, Results]) -> None:
        self._places = {
            row.batch: (at, run, row) for at, run in enumerate(runs) for row in run.batches
        }
        self._results = results
        # A whole table of random ids shares its aliases, which are merged once.
        self._merged = cache(self._merge)

    def entries(self, identity: Identity) -> list[RunResult]:
        """One entry a run: its own, else an alias's, else a lender's."""
        if not self._places:
            return []
        found = self._merge([identity.key])
        if identity.aliases:
            found = self._merged(identity.aliases) | found
        if identity.lenders:
            found = self._merged(identity.lenders, lent=True) | found
        for position, run, row in filter(None, map(self._places.get, sorted(identity.inferred))):
            found.setdefault(
                position, RunResult(run, row, "passed", None, identity.key, False, True)
            )
        return [found[position] for position in sorted(found)]

    def _merge(self, keys: Iterable[int], lent: bool = False) -> dict[int, RunResult]:
        """Of two results in one run, which may be unnamed legs, the worse stands."""
        found: dict[int, RunResult] = {}
        for key in sorted(keys):
            results = self._results[key]
            places = map(self._places.get, results.batches)
            for place, outcome, took in zip(places, results.outcomes, results.seconds, strict=True):
                if place is None or outcome == "skipped":
                    continue
                position, run, row = place
                if lent:
                    found.setdefault(position, RunResult(run, row, "passed", None, key, False))
                    continue
                entry = RunResult(run, row, outcome, took, key, outcome == "failed")
                if position not in found or _gravity(entry) > _gravity(found[position]):
                    found[position] = entry
        return found


def _groups(identities: Iterable[Identity]) -> set[frozenset[int]]:
    return {group for each in identities for group in each.groups}


def _gravity(entry: RunResult) -> tuple[bool, bool, int]:
    return entry.failed, entry.outcome == "retried", entry.batch.batch


def _streak_start(entries: Sequence[RunResult]) -> int:
    start = len(entries)
    while start and entries[start - 1].failed:
        start -= 1
    return start
