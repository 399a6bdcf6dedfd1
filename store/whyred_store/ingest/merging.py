"""Joining the reports of a run into one result for each test."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from whyred_store.ingest.source import Part
from whyred_store.readers import Report
from whyred_store.readers.exports import LONG_AGO
from whyred_store.readers.formats import format_of
from whyred_store.readers.report import by_test, fold_attempts, fold_in_turn, fold_repeats
from whyred_store.records import Case, identity_of, split


@dataclass
class ReadPart:
    part: Part
    report: Report
    digests: tuple[int, ...]
    #: Another report gives the same results in a richer format.
    is_copy: bool = False


def without_copies(run: list[ReadPart]) -> list[ReadPart]:
    """Where a runner wrote its results in two formats, empty the poorer."""
    for leg in split(run, lambda each: each.part.leg):
        formats = split(leg, lambda each: each.part.kind)
        formats.sort(key=lambda same: -format_of(same[0].part.kind).richness)
        for position, poorer in enumerate(formats[1:], start=1):
            if any(_repeats(poorer, richer) for richer in formats[:position]):
                for each in poorer:
                    each.report.cases, each.is_copy = [], True
    return run


def _repeats(poorer: Sequence[ReadPart], richer: Sequence[ReadPart]) -> bool:
    """Formats join a test's titles differently, so compare how the names end."""

    def endings(reports: Sequence[ReadPart]) -> Counter[tuple[str, bool]]:
        cases = (case for each in reports for case in each.report.cases)
        return Counter(
            (case.name.rpartition(" ")[2], case.outcome == "failed")
            for case in cases
            if not any(failure.phase == "load" for failure in case.failures)
        )

    copy, original = endings(poorer), endings(richer)
    has_failure_of_its_own = _failures(poorer) > _failures(richer)
    return bool(copy) and copy <= original and not has_failure_of_its_own


def _failures(reports: Sequence[ReadPart]) -> int:
    return sum(case.outcome == "failed" for each in reports for case in each.report.cases)


def merge(loaded: Sequence[ReadPart]) -> list[Case]:
    if len(loaded) == 1:
        return loaded[0].report.cases
    others = [each for each in loaded if each.part.kind != "allure"]
    main = [case for each in others if not each.part.retry for case in each.report.cases]
    main += _allure_results([each.report for each in loaded if each.part.kind == "allure"])
    attempts = [
        *(case for each in others if each.part.retry < 0 for case in each.report.cases),
        *map(fold_repeats, by_test(main)),
        *(case for each in others if each.part.retry > 0 for case in each.report.cases),
    ]
    return [fold_attempts(twins) if twins[1:] else twins[0] for twins in by_test(attempts)]


def _allure_results(reports: list[Report]) -> Iterator[Case]:
    """A retry shares its history and machine with the failed attempt, and starts after its end."""
    reports.sort(key=lambda report: report.facts.started_at or LONG_AGO)
    for same in split(reports, lambda report: (*report.history, *map(identity_of, report.cases))):
        fold = fold_repeats if any(_overlap(*pair) for pair in pairwise(same)) else fold_in_turn
        yield from map(fold, by_test([case for report in same for case in report.cases]))


def _overlap(first: Report, second: Report) -> bool:
    if not (first.facts.started_at and second.facts.started_at and first.cases):
        return False
    wait = second.facts.started_at - first.facts.started_at
    return wait.total_seconds() < (first.cases[0].seconds or 0)
