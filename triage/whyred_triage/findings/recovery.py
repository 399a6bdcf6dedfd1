"""What became of a bug's tests after they last failed: still red, mended, or no bug after all."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from msgspec import json

from whyred_store.log.database import among
from whyred_store.runs import Run
from whyred_triage.findings.cache import Cache
from whyred_triage.findings.ledger import Trail
from whyred_triage.findings.sightings import Sighting
from whyred_triage.findings.survey import code_read, is_mainline
from whyred_triage.lineage import in_code_order, is_local
from whyred_triage.workspace import Workspace

_PAIRS = """(SELECT pair[1], pair[2] FROM unnest(from_json(?, '[["BIGINT"]]')) pairs(pair))"""


class Ending(NamedTuple):
    passing_since: Run | None = None
    withdrawn: str = ""


class _LastRed(NamedTuple):
    run: Run
    sighting: Sighting


class Recoveries:
    def __init__(self, trails: Sequence[Trail], workspace: Workspace, cache: Cache) -> None:
        self._workspace = workspace
        self._cache = cache
        runs = workspace.runs
        mainline = (r for r in runs if is_mainline(r, workspace) and r.coverage != "verify")
        self._line = in_code_order(runs, mainline)
        self._position = {run: at for at, run in enumerate(self._line)}
        self._last_reds = {trail: self._last_red_of_each_test(trail) for trail in trails}
        self._passes = self._next_passes() if trails else {}

    def of(self, trail: Trail) -> Ending:
        recoveries = []
        for red in self._last_reds[trail]:
            position = self._passes.get(self._query_key(red))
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

    def _query_key(self, red: _LastRed) -> tuple[int, int]:
        return red.sighting.key, self._position[red.run]

    def _next_passes(self) -> dict[tuple[int, int], int]:
        """For each test and the position of its last failure, the next at which it passed."""
        reds = {self._query_key(red) for each in self._last_reds.values() for red in each}
        # A pass on a developer's machine clears no bug that only CI shows, unless `verify` kept it.
        counted = [run for run in self._line if not is_local(run) or run.coverage == "verify"]
        has_ci = any(not is_local(run) for run in counted)
        batches = [
            (row.batch, self._position[run])
            for run in (counted if has_ci else self._line)
            for row in run.batches
        ]
        rows = self._workspace.history.snapshot.query(
            f"""SELECT test, red, min(position) FROM $results
                JOIN {_PAIRS} reds(test, red) USING (test)
                JOIN {_PAIRS} line(batch, position) USING (batch)
                WHERE outcome IN ('passed', 'retried') AND position > red
                    AND {among("test", {test for test, _ in reds})}
                GROUP BY test, red""",
            json.encode(list(reds)).decode(),
            json.encode(batches).decode(),
        )
        return {(test, red): position for test, red, position in rows}

    def _loaded_again(self, red: _LastRed) -> Run | None:
        """A file that does not load is an entry only then, so it recovers by being absent."""
        if not red.sighting.load_error:
            return None
        key, later = red.sighting.key, self._line[self._position[red.run] + 1 :]
        present = {each.batch for each in self._workspace.history.results([key], later)[key]}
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
        if green.code == red.run.code:
            return True
        read = (code_read(run, self._workspace) for run in (red.run, green))
        names = (red.sighting.key, red.sighting.batch, green.batches[0].batch, *read)
        key = f"recovery {names} {red.sighting.suspect_files}"
        return self._cache.get(key, bool, partial(self._nothing_changed, red, green))

    def _nothing_changed(self, red: _LastRed, green: Run) -> bool:
        from whyred_triage.diagnosis.reading import diagnose
        from whyred_triage.evidence.proximity import between, live

        workspace, place = self._workspace, (red.sighting.key, red.sighting.batch)
        case = workspace.history.errors([place])[place]
        checkout, diagnosis = workspace.checkout, diagnose(case, workspace.settings)
        blamed = set(red.sighting.suspect_files)
        # A fix may add a file, which only the later reach holds, or delete one.
        for commit in (red.run.commit, green.commit):
            cure = between(checkout, checkout.reach(commit, case, diagnosis), red.run, green)
            # No commit between different ones means that an ancestor ran, which proves nothing.
            if cure.unknown or (red.run.commit and green.commit and not cure.commits):
                return False
            if live(cure) or any(blamed.intersection(each.files) for each in cure.suspects):
                return False
        return True
