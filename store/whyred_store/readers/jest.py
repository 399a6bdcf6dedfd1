"""Jest's `--json` output, which Vitest writes too."""

from __future__ import annotations

import re
from typing import Any

from whyred_store.readers.paths import location, portable
from whyred_store.readers.report import (
    INTERRUPTED,
    NotAReportError,
    Report,
    failure_from_text,
    stand_in,
)
from whyred_store.readers.values import Json, at, moment, pairs, rows, seconds, text, texts, whole
from whyred_store.records import Case, Failure, RunFacts
from whyred_store.text import clean

_FAILED_TO_RUN = "Test suite failed to run"


def read(documents: list[Any]) -> list[Report]:
    if not any(isinstance(at(document, "testResults"), list) for document in documents):
        raise NotAReportError("it is JSON, but has no list of testResults")
    report = Report(facts=RunFacts(started_at=moment(at(documents[0], "startTime"))))
    for document in documents:
        runner = "jest" if at(document, "numRuntimeErrorTestSuites") is not None else "vitest"
        files = rows(document, "testResults")
        cases = [case for file in files for case in _file_cases(report, file, runner)]
        report.add(cases, is_said_to_fail=at(document, "success") is False)
        if at(document, "wasInterrupted"):
            report.add_gap(INTERRUPTED)
    return [report]


def _file_cases(report: Report, file: Json, runner: str) -> list[Case]:
    path = text(file, "name") or text(file, "testFilePath")
    name, place = portable(path), location(path)
    tests = rows(file, "assertionResults") or rows(file, "testResults")
    cases = [_case(report, test, name, place, runner) for test in tests]
    message = clean(text(file, "message") or text(file, "failureMessage"))
    has_failed = text(file, "status") == "failed" or at(file, "testExecError")
    if has_failed and not any(case.outcome == "failed" for case in cases):
        failure = _file_failure(message, has_tests=bool(cases))
        cases.append(stand_in(name, failure, file=place, runner=runner))
    return cases


def _file_failure(message: str, *, has_tests: bool) -> Failure:
    from textwrap import dedent

    cause = dedent(message.partition(_FAILED_TO_RUN)[2] or message)
    found = failure_from_text(cause, "setup" if has_tests else "load")
    # A code frame follows the message after a blank line.
    headline = re.split(r"\n\n {0,8}>? {0,8}\d+ \|", found.message, maxsplit=1)[0]
    return Failure(found.type, headline, found.trace, found.phase)


def _case(report: Report, test: Json, classname: str, file: str, runner: str) -> Case:
    name = text(test, "fullName").strip()
    name = name or " ".join([*texts(test, "ancestorTitles"), text(test, "title")])
    outcome = report.outcome(text(test, "status"))
    case = Case(classname, name, outcome, seconds(test.get("duration"), 1000), file=file)
    errors, invocations = texts(test, "failureMessages"), whole(test.get("invocations")) or 1
    if outcome == "passed" and (errors or invocations > 1):
        case.outcome = "retried"
    if case.outcome in ("failed", "retried"):
        repeats = errors.count(errors[0]) if errors else 0
        case.attempts = max(invocations, repeats + (case.outcome == "retried"))
        case.failures = tuple(map(failure_from_text, errors + texts(test, "retryReasons")))
        case.line, case.runner = whole(at(test, "location", "line")), runner
        case.properties = (*pairs(test, "tags"), *pairs(test, "meta"))
    return case
