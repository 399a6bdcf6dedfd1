"""JUnit XML: the walk over suites. Cases leave the tree once read, which bounds memory."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from itertools import chain
from sys import intern
from xml.etree.ElementTree import Element

from whyred_store.errors import WhyredError
from whyred_store.readers import junit_case, junit_dialects, junit_repeats
from whyred_store.readers.report import (
    INTERRUPTED,
    MAX_DEPTH,
    NOT_RUN,
    TOO_DEEP,
    UNEXPLAINED,
    Report,
    part_twins,
    stand_in,
)
from whyred_store.readers.tidy import has_tidy_names, has_twins
from whyred_store.readers.values import earliest, moment, seconds, whole
from whyred_store.records import Case, RunFacts

#: node:test gives its totals in comments, and there alone counts a parent that failed.
_NODE_TOTAL = re.compile(r"^ (?:fail|cancelled) [1-9]\d* $", re.MULTILINE)


@dataclass
class _Suite:
    element: Element
    path: str
    file: str
    parent: _Suite | None
    cases: list[Case] = field(default_factory=list)
    was_stopped: bool = False
    #: Errors that its entries list, allowed and retried ones too.
    errors: int = 0


def read(growing: Iterable[tuple[Element, bool]]) -> Report:
    suites: dict[Element, _Suite] = {}
    for root, is_whole in growing:
        _drain(root, None, suites, is_whole=is_whole, depth=1)
    report, everyone = Report(), list(suites.values())
    runner = junit_dialects.runner_of(list(suites), _cases_of(everyone))
    file = ""
    for suite in everyone:
        # mocha-junit-reporter names the file once, on the suite that opens it.
        file = suite.file or (file if runner == "mocha" else "")
        _finish(suite, runner, file)
    report.cases = _cases_of(everyone)
    report.has_tidy_names = has_tidy_names(report.cases)
    if not report.has_tidy_names and has_twins(report.cases):
        part_twins([(suite.path, suite.cases) for suite in everyone])
        report.cases = junit_repeats.settle([(s.element, s.cases) for s in everyone], runner)
    not_passed = [case for case in report.cases if case.outcome != "passed"]
    for skip in [case for case in not_passed if case.outcome == "skipped"]:
        if junit_dialects.was_not_run(skip):
            report.add_gap(NOT_RUN)
        skip.failures = skip.properties = ()
    report.facts = RunFacts(started_at=earliest(_start(s.element, runner) for s in everyone))
    if any(suite.was_stopped for suite in everyone):
        report.gaps.append(INTERRUPTED)
    _check_totals(report, everyone, {id(case) for case in not_passed if case.outcome == "failed"})
    return report


def _cases_of(suites: list[_Suite]) -> list[Case]:
    return list(chain.from_iterable(suite.cases for suite in suites))


def _drain(
    element: Element,
    parent: _Suite | None,
    suites: dict[Element, _Suite],
    *,
    is_whole: bool,
    depth: int,
) -> None:
    if depth > MAX_DEPTH:
        raise WhyredError(TOO_DEEP)
    suite = suites.get(element) or suites.setdefault(element, _open(element, parent))
    unfinished = None if is_whole or not len(element) else element[-1]
    kept, add, classname = [], suite.cases.append, ""
    for child in element:
        if (tag := child.tag) != "testcase":
            tag = child.tag = tag.rpartition("}")[2]
        if tag == "testcase" and child is not unfinished:
            said = child.attrib
            if (spelled := said.get("classname", "")) != classname:  # cheaper than hashing it
                classname = intern(spelled)
            time = _seconds(said.get("time"))
            add(Case(classname, said.get("name", ""), "passed", time))
            # Most entries have these three attributes and nothing else.
            if len(child) or len(said) != 3 or time is None or not classname:
                _fill_last(suite, child, depth)
        elif tag in ("testsuite", "testsuites"):
            _drain(child, suite, suites, is_whole=child is not unfinished, depth=depth + 1)
            if child is unfinished:
                kept.append(child)
        else:
            kept.append(child)
    element[:] = kept


def _fill_last(suite: _Suite, entry: Element, depth: int) -> None:
    case = suite.cases[-1]
    junit_case.fill(case, entry, depth)
    if len(entry):
        suite.cases += junit_case.nested(entry)
    # pytest lists the test that it was stopped in with only a time, like a pass.
    elif entry.keys() == ["time"]:
        suite.cases.pop()
        suite.was_stopped = True
    if case.outcome != "passed":
        suite.errors += junit_case.count_errors(entry)


@lru_cache(maxsize=8192)  # most tests take one of a few thousand times
def _seconds(value: str | None) -> float | None:
    try:
        number = float(value or "")
    except ValueError:
        return seconds(value)
    return number if 0 <= number < 1e9 else None


def _open(element: Element, parent: _Suite | None) -> _Suite:
    name = element.get("name", "") if element.tag.endswith("testsuite") else ""
    path = " > ".join(filter(None, (parent.path if parent else "", name)))
    file = element.get("file") or element.get("filepath") or (parent.file if parent else "")
    return _Suite(element, path, file, parent)


def _finish(suite: _Suite, runner: str, file: str) -> None:
    element = suite.element
    for error in (*element.findall("error"), *element.findall("failure")):
        failure = junit_case.failure(error, "setup" if suite.cases else "load")
        suite.cases.append(stand_in(suite.path or "test suite", failure, file=file))
    # Playwright keeps the project in `hostname`.
    variant = element.get("hostname", "") if runner == "playwright" else ""
    is_pytest, names_file = runner == "pytest", runner in ("playwright", "vitest")
    properties = junit_dialects.suite_properties(element)
    for case in suite.cases if file or not is_pytest else ():
        case.classname = case.classname or ("" if is_pytest else suite.path)
        case.file = case.file or file or (case.classname if names_file else "")
        case.variant = variant
    for case in [case for case in suite.cases if case.outcome != "passed" or "@" in case.name]:
        case.name = junit_dialects.without_group(case.name, runner)
        if case.outcome != "passed":
            case.runner = runner
            case.properties += properties
            junit_dialects.explain(case, element, is_alone=len(suite.cases) == 1)


def _start(suite: Element, runner: str) -> datetime | None:
    stamp = suite.get("timestamp", "")
    is_bare_utc = runner in ("jest", "mocha") and len(stamp) == len("2000-01-01T00:00:00")
    return moment(f"{stamp}Z" if is_bare_utc else stamp)


def _check_totals(report: Report, suites: list[_Suite], standing: set[int]) -> None:
    """Totals are too often wrong to count by, but they do show when the entries are missing."""
    if not report.cases and any(whole(suite.element.get("tests")) for suite in suites):
        report.gaps.append("its totals count tests, but it lists none")
    red: set[int] = set()
    for suite in reversed(suites):  # inner suites first
        claimed = sum(whole(suite.element.get(total)) or 0 for total in ("failures", "errors"))
        if id(suite) in red or (standing and not standing.isdisjoint(map(id, suite.cases))):
            red.add(id(suite.parent))
        elif claimed > suite.errors and not report.gaps:
            report.gaps.append(
                f"the suite {suite.path[:200]} counts a failure that it does not list"
                if suite.path
                else UNEXPLAINED
            )
        if suite.parent:
            suite.parent.errors += suite.errors
    report.expect_failures(_NODE_TOTAL.search(suites[0].element.tail or ""))
