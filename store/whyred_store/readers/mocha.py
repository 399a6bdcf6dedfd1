"""Mocha's `json` reporter, and mochawesome's JSON."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from whyred_store.readers.paths import location, portable
from whyred_store.readers.report import NotAReportError, Report, failure_from_parts, hook_phase
from whyred_store.readers.values import Json, at, moment, rows, seconds, text, whole
from whyred_store.records import Case, Outcome, RunFacts

Entry = tuple[Json, str, Outcome]


def read(documents: list[Any]) -> list[Report]:
    if not any(at(d, key) is not None for d in documents for key in ("tests", "results")):
        raise NotAReportError("it is JSON, but has no list of tests")
    report = Report(facts=RunFacts(started_at=moment(at(documents[0], "stats", "start"))))
    for document in documents:
        if at(document, "results") == [False]:
            continue  # mochawesome found no test
        is_nested = at(document, "results") is not None
        entries = _nested(rows(document, "results"), "") if is_nested else _flat(document)
        cases = [_case(*entry) for entry in entries]
        report.add(cases, is_said_to_fail=whole(at(document, "stats", "failures")))
    return [report]


def _flat(document: Json) -> Iterator[Entry]:
    """An entry has no status: it is in one of three lists. A failed hook is in no other."""

    def key(test: Json) -> tuple[str, ...]:
        return text(test, "file"), text(test, "fullTitle"), text(test, "duration")

    tests, failures = rows(document, "tests"), rows(document, "failures")
    failed, passed = set(map(key, failures)), set(map(key, rows(document, "passes")))
    for test in tests:
        outcome: Outcome = "passed" if key(test) in passed else "skipped"
        has_failed = test.get("err") or (key(test) in failed and key(test) not in passed)
        yield test, text(test, "file"), "failed" if has_failed else outcome
    listed = set(map(key, tests))
    yield from (
        (hook, text(hook, "file"), "failed") for hook in failures if key(hook) not in listed
    )


def _nested(suites: list[Json], file: str) -> Iterator[Entry]:
    for suite in suites:
        own = text(suite, "file").lstrip("/\\") or file
        for test in rows(suite, "tests"):
            passed = test.get("pass") or test.get("state") == "passed"
            failed = test.get("fail") or test.get("state") == "failed"
            yield test, own, "failed" if failed else "passed" if passed else "skipped"
        for hook in (*rows(suite, "beforeHooks"), *rows(suite, "afterHooks")):
            if hook.get("fail"):
                yield hook, own, "failed"
        yield from _nested(rows(suite, "suites"), own)


def _case(test: Json, path: str, outcome: Outcome) -> Case:
    name, retries = text(test, "fullTitle") or text(test, "title"), whole(test.get("currentRetry"))
    if outcome == "passed" and retries:
        outcome = "retried"
    took = seconds(test.get("duration"), 1000)
    case = Case(portable(path), name, outcome, took, file=location(path), runner="mocha")
    case.attempts = (retries or 0) + 1
    if error := test.get("err"):
        stack = text(error, "stack") or text(error, "estack")
        message, kind = text(error, "message"), text(error, "name")
        case.failures = (failure_from_parts(message, stack, kind, hook_phase(name)),)
    return case
