"""JUnit XML: entries with one name. They are attempts only in a runner's own way of retrying."""

from __future__ import annotations

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from whyred_store.readers import junit_case
from whyred_store.readers.report import by_test, fold_attempts, fold_in_turn, fold_repeats
from whyred_store.readers.values import whole
from whyred_store.records import Case

_MEANT_SKIP = re.compile(r"(?i)assum|abort|skip|disabled|ignor|depends on")


def settle(suites: Sequence[tuple[Element, list[Case]]], runner: str) -> list[Case]:
    """Fold attempts and repeats. What is left under one name are namesakes."""
    if runner == "pytest":
        return [case for suite, cases in suites for case in _pytest(suite, cases)]
    if runner == "go":
        return _go(by_test([case for _, cases in suites for case in cases]))
    results = []
    for suite, cases in suites:
        if _is_surefire(suite):
            results += [case for twins in by_test(cases) for case in _testng(twins)]
        else:
            results += _gradle(cases) if runner == "junit" else cases
    return [case for twins in by_test(results) for case in _unloaded(twins)]


def _pytest(suite: Element, cases: list[Case]) -> list[Case]:
    """pytest-rerunfailures writes a failed attempt as an empty entry, left out of the total."""
    tests = by_test(cases)
    # `--dist each` and `--keep-duplicates` repeat tests, and retry none.
    is_all_twice = len(tests) > 2 and all(len(twins) > 1 for twins in tests)
    total = whole(suite.get("tests"))
    is_repeated = total == len(cases) or (is_all_twice and total != len(tests))
    results = []
    for twins in tests:
        final = twins[-1]
        if failed := [case for case in twins if case.outcome == "failed"]:
            final = failed[0]
            final.failures = tuple(failure for case in failed for failure in case.failures)
            final.attempts = 1 if is_repeated else twins.index(final) + 1
        elif len(twins) > 1 and final.outcome == "passed" and not is_repeated:
            final.outcome, final.attempts, final.runner = "retried", len(twins), "pytest"
        results.append(final)
    return results


def _go(tests: list[list[Case]]) -> list[Case]:
    """`-count` lists every test again, and gotestsum's `--rerun-fails` only the failed ones."""
    is_retry = any(len(twins) == 1 and twins[0].outcome != "failed" for twins in tests)
    # gotestsum runs a parent again for each of its failed subtests.
    parents = {(case.classname, case.name.rpartition("/")[0]) for case, *_ in tests}

    def fold(twins: list[Case]) -> Case:
        if not is_retry:
            return fold_repeats(twins)
        is_parent = (twins[0].classname, twins[0].name) in parents
        return fold_attempts(twins) if is_parent else fold_in_turn(twins)

    return list(map(fold, tests))


def _is_surefire(suite: Element) -> bool:
    """It names its schema, or lists the JVM's properties. Gradle does neither."""
    has_schema = any("maven.apache.org" in value for value in suite.attrib.values())
    return has_schema or any(name.startswith("java.") for name, _ in junit_case.properties(suite))


def _testng(twins: list[Case]) -> list[Case]:
    """Surefire marks its own retries. TestNG's failed attempts are skips with an error's text."""
    results: list[Case] = []
    attempts: list[Case] = []
    for case in twins:
        reason = case.failures[0] if case.outcome == "skipped" and case.failures else None
        if reason and reason.message and not _MEANT_SKIP.search(reason.type + reason.message):
            attempts.append(case)
            continue
        if attempts and case.outcome != "skipped":
            case.attempts += len(attempts)
            case.failures += tuple(failure for each in attempts for failure in each.failures)
            case.outcome = "failed" if case.outcome == "failed" else "retried"
            attempts = []
        results.append(case)
    return results + attempts


def _gradle(cases: list[Case]) -> list[Case]:
    """Gradle's retry plugin lists a failed method again, after the rest of its class."""
    tests = by_test(cases)
    first_round = set(map(id, cases[: len(tests)]))
    results = []
    for twins in tests:
        is_last = first_round.isdisjoint(map(id, twins[1:]))
        is_retry = is_last and all(map(_is_failed_method, twins[:-1]))
        results += [fold_attempts(twins)] if is_retry and twins[1:] else twins
    return results


def _is_failed_method(case: Case) -> bool:
    """Only a method's own name is unique: display names can recur, and TestNG repeats methods."""
    trace = "".join(failure.trace for failure in case.failures)
    method = re.split(r"[(\[]", case.name, maxsplit=1)[0]
    is_method = case.name.endswith("()") or f".{method}(" in trace
    return case.outcome == "failed" and is_method and "org.testng." not in trace


def _unloaded(twins: list[Case]) -> list[Case]:
    """jest-junit lists a file that did not load twice, as an error and as a failure."""
    if all(case.failures and case.failures[0].phase == "load" for case in twins):
        twins[0].failures = tuple(failure for case in twins for failure in case.failures)
        return twins[:1]
    return twins
