"""What became of a bug's tests after they last failed: still red, mended, or no bug after all."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from whyred_store.runs import Run
from whyred_triage.diagnosis.reading import diagnose
from whyred_triage.evidence.episodes import cure
from whyred_triage.evidence.machine import Machines
from whyred_triage.evidence.proximity import between
from whyred_triage.findings.cache import Cache
from whyred_triage.findings.ledger import Trail
from whyred_triage.findings.sightings import Sighting, code_read, is_mainline
from whyred_triage.judge import Judge
from whyred_triage.lineage import in_code_order, is_local


class Ending(NamedTuple):
    passing_since: Run | None = None
    withdrawn: str = ""


class _LastRed(NamedTuple):
    run: Run
    sighting: Sighting


class Recoveries:
    def __init__(self, trails: Sequence[Trail], judge: Judge, cache: Cache) -> None:
        self._judge = judge
        self._cache = cache
        runs = judge.history.runs
        mainline = (r for r in runs if is_mainline(r, judge) and r.coverage != "verify")
        self._line = in_code_order(runs, mainline)
        self._position = {run: at for at, run in enumerate(self._line)}
        self._last_reds = {trail: self._last_red_of_each_test(trail) for trail in trails}
        self._passes = self._next_passes() if trails else {}

    def of(self, trail: Trail) -> Ending:
        recoveries = []
        for red in self._last_reds[trail]:
            position = self._passes.get((red.sighting.key, self._position[red.run]))
            green = self._loaded_again(red) if position is None else self._line[position]
            if green is None:
                return Ending()
            recoveries.append((red, green))
        since = max((green for _, green in recoveries), key=self._position.__getitem__)
        if not all(self._by_itself(red, green) for red, green in recoveries):
            return Ending(since)
        red, green = recoveries[0]
        how = "on the same commit" if green.code == red.run.code else "with no change to explain it"
        return Ending(since, f"{red.sighting.test.name} passed in run {green.label} {how}")

    def _last_red_of_each_test(self, trail: Trail) -> list[_LastRed]:
        ordered = sorted(trail.sightings, key=lambda pair: self._position[pair[0]])
        return list({each.key: _LastRed(run, each) for run, each in ordered}.values())

    def _next_passes(self) -> dict[tuple[int, int], int]:
        """For each test and the position of its last failure, the next at which it passed."""
        reds = {(r.sighting.key, self._position[r.run]) for r in chain(*self._last_reds.values())}
        # A pass on a developer's machine clears no bug that only CI shows, unless `verify` kept it.
        counted = [run for run in self._line if not is_local(run) or run.coverage == "verify"]
        has_ci = any(not is_local(run) for run in counted)
        line = {run: self._position[run] for run in (counted if has_ci else self._line)}
        return self._judge.history.next_passes(reds, line)

    def _loaded_again(self, red: _LastRed) -> Run | None:
        """A file that does not load is an entry only then, so it recovers by being absent."""
        if not red.sighting.load_error:
            return None
        key, later = red.sighting.key, self._line[self._position[red.run] + 1 :]
        present = set(self._judge.history.results([key], later)[key].batches)
        for run in later:
            whole = run.suite == red.run.suite and run.complete and run.coverage == "full"
            if (
                whole
                and run.total >= red.run.total
                and present.isdisjoint(row.batch for row in run.batches)
            ):
                return run
        return None

    def _by_itself(self, red: _LastRed, green: Run) -> bool:
        if red.sighting.load_error:
            return False  # it was only absent, which is no proof of a flake
        if green.coverage != "verify" and self._environment_differs(red, green):
            return False
        if green.code == red.run.code:
            return True
        read = (code_read(run, self._judge) for run in (red.run, green))
        names = (red.sighting.key, red.sighting.batch, green.batches[0].batch, *read)
        key = f"recovery {names} {red.sighting.suspect_files}"
        return self._cache.get(key, bool, partial(self._nothing_changed, red, green))

    def _environment_differs(self, red: _LastRed, green: Run) -> bool:
        """Then the pass is no strict flip, and the bug may well be there still."""
        key = red.sighting.key
        ran = set(self._judge.history.results([key], self._line)[key].batches)
        batches = [row for run in self._line for row in run.batches if row.batch in ran]
        machines = Machines(batches, self._judge.settings.overload_percent)
        failed = next(row for row in red.run.batches if row.batch == red.sighting.batch)
        return all(machines.differ(failed, row) for row in green.batches if row.batch in ran)

    def _nothing_changed(self, red: _LastRed, green: Run) -> bool:
        judge, place = self._judge, (red.sighting.key, red.sighting.batch)
        case = judge.history.errors([place])[place]
        checkout, diagnosis = judge.checkout, diagnose(case, judge.settings)
        blamed = set(red.sighting.suspect_files)
        # A fix may add a file, which only the later reach holds, or delete one.
        for commit in (red.run.commit, green.commit):
            changes = between(checkout, checkout.reach(commit, case, diagnosis), red.run, green)
            touched = any(blamed.intersection(each.files) for each in changes.suspects)
            if touched or cure(changes, red.run, green) != "none":
                return False
        return True
