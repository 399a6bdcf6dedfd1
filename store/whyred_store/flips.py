"""Finding the tests that both passed and failed on the very same code."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from msgspec import json

from whyred_store.history import History
from whyred_store.log.database import among
from whyred_store.records import CHANGED_TREE, TestId, split
from whyred_store.runs import Run

_RUNS = """runs AS (
    SELECT unnest(from_json(?, '[{"batch": "BIGINT", "run": "INTEGER", "peers": "INTEGER"}]'),
                  recursive := true))"""

# Failures are few, so they are found first and only their re-runs are read. Two tests of one
# run can share a name: the run is folded to its worst result, or they would look like a flip.
_FLIPS = f"""
    WITH {_RUNS},
    failing AS (SELECT DISTINCT test, peers FROM $failures JOIN runs USING (batch)),
    tries AS (
        SELECT test, peers, run,
               bool_or(outcome != 'passed') AS failed, bool_and(outcome != 'failed') AS passed
        FROM $results JOIN runs USING (batch) SEMI JOIN failing USING (test, peers)
        WHERE outcome != 'skipped' GROUP BY ALL)
    SELECT test, list(run ORDER BY run) FILTER (failed), list(run ORDER BY run) FILTER (passed)
    FROM tries GROUP BY test, peers HAVING bool_or(failed) AND bool_or(passed)"""

_SINCE = f"""
    WITH {_RUNS},
    latest AS (
        SELECT test, classname, name, variant, max(run) AS failed_in
        FROM $failures JOIN runs USING (batch) WHERE {{tests}} GROUP BY ALL),
    since AS (
        SELECT test, count(DISTINCT run) AS passes
        FROM $results JOIN latest USING (test) JOIN runs USING (batch)
        WHERE outcome = 'passed' AND run > failed_in GROUP BY test)
    SELECT test, classname, name, variant, coalesce(passes, 0)
    FROM latest LEFT JOIN since USING (test)"""


class Flips(NamedTuple):
    """One test's runs on the code where it flipped. A pass on a retry is in both lists."""

    test: TestId
    #: Oldest first.
    failed: list[Run]
    passed: list[Run]
    #: The run that first showed it both ways.
    proved_by: Run
    #: Its unbroken passes up to the newest run, on any code.
    passes_since: int


def find_flips(history: History, among_runs: Sequence[Run]) -> list[Flips]:
    """The flips within these runs, which are oldest first."""
    runs = [
        run
        for run in among_runs
        if run.coverage != "failures-only" and not run.tree.startswith(CHANGED_TREE)
    ]
    groups = [group for group in _peer_groups(runs) if _could_flip(runs, group)]
    failed, passed = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
    proved: dict[int, int] = {}
    for key, failures, passes in _query(history, _FLIPS, runs, groups) if groups else ():
        failed[key].update(failures)
        passed[key].update(passes)
        proved[key] = min(max(failures[0], passes[0]), proved.get(key, len(runs)))
    if not proved:
        return []
    since = _SINCE.replace("{tests}", among("test", proved))
    # No test's last failure lies before these runs, so older segments are not read.
    lately = range(min(map(max, failed.values())), len(runs))
    return [
        Flips(
            TestId(*names),
            [runs[position] for position in sorted(failed[key])],
            [runs[position] for position in sorted(passed[key])],
            runs[proved[key]],
            passes_since,
        )
        for key, *names, passes_since in _query(history, since, runs, [lately])
    ]


def failed_tests(history: History, runs: Sequence[Run]) -> list[TestId]:
    """The tests that failed, or needed a retry, in any of these runs."""
    batches = {row.batch for run in runs for row in run.batches}
    rows = history.snapshot.query(
        f"SELECT DISTINCT classname, name, variant FROM $failures WHERE {among('batch', batches)}",
        within=batches,
    )
    return [TestId(*names) for names in rows]


def _peer_groups(runs: Sequence[Run]) -> list[list[int]]:
    """Positions of the runs that compare. A run that names no suite compares with every suite."""
    return [
        [position for position in same if runs[position].suite in (suite, "")]
        for same in split(range(len(runs)), lambda position: runs[position].code)
        for suite in {runs[position].suite for position in same} - {""} or {""}
    ]


def _could_flip(runs: Sequence[Run], group: list[int]) -> bool:
    return any(runs[each].retried or (runs[each].failed and len(group) > 1) for each in group)


def _query(
    history: History, sql: str, runs: Sequence[Run], groups: Sequence[Collection[int]]
) -> list[tuple[Any, ...]]:
    rows = [
        {"batch": row.batch, "run": position, "peers": number}
        for number, group in enumerate(groups)
        for position in group
        for row in runs[position].batches
    ]
    within = {row["batch"] for row in rows}
    return history.snapshot.query(sql, json.encode(rows).decode(), within=within)
