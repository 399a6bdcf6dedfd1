"""What the vendors' exports share: rows from many runs, in any order."""

from __future__ import annotations

from collections.abc import Container, Iterable
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from whyred_store.readers.report import Report, by_test, fold_in_turn, fold_repeats
from whyred_store.readers.values import Json, earliest, rows
from whyred_store.records import Case, RunFacts, split

LONG_AGO = datetime.min.replace(tzinfo=UTC)


def flatten(documents: list[Any], envelope: str = "") -> list[Json]:
    """The rows of pages that are lists, envelopes, or one row a line."""
    found = []
    for document in documents:
        for page in rows(document if isinstance(document, list) else [document]):
            found += rows(page, envelope) if envelope in page else [page]
    return found


def into_runs(
    results: Iterable[tuple[RunFacts, Case]], retries: Container[int] = ()
) -> list[Report]:
    """A report for each run. A pass undoes a failure only if its `id()` is among `retries`."""

    def fold(twins: list[Case]) -> Case:
        is_retry = all(case.outcome != "passed" or id(case) in retries for case in twins[1:])
        return fold_in_turn(twins) if is_retry else fold_repeats(twins)

    ordered = sorted(results, key=lambda result: result[0].started_at or LONG_AGO)
    reports = []
    for run in split(ordered, lambda result: (result[0].id, result[0].suite, result[0].commit)):
        started_at = earliest(facts.started_at for facts, _ in run)
        cases = [fold(twins) for twins in by_test([case for _, case in run])]
        reports.append(Report(cases, replace(run[0][0], started_at=started_at)))
    return mark_failures_only(reports)


def mark_failures_only(reports: list[Report]) -> list[Report]:
    """A file with nothing but failures was most likely filtered, so it cannot give rates."""
    if all(case.outcome == "failed" for report in reports for case in report.cases):
        for report in reports:
            report.facts = replace(report.facts, coverage="failures-only")
        for report in reports[:1]:
            report.warnings.append(
                "it lists only failures, so it says nothing of how often tests pass. "
                "Export all results, or import the runner's own reports"
            )
    return reports
