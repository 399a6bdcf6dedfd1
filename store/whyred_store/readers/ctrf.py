"""The Common Test Report Format."""

from __future__ import annotations

from typing import Any

from whyred_store.readers.paths import location, portable
from whyred_store.readers.report import NotAReportError, Report, failure_from_json, run_error
from whyred_store.readers.values import (
    Json,
    at,
    from_base64,
    moment,
    pairs,
    rows,
    seconds,
    text,
    texts,
    whole,
)
from whyred_store.records import Attachment, Case, Environment, RunFacts


def read(documents: list[Any]) -> list[Report]:
    results = [at(document, "results") for document in documents]
    if not any(isinstance(at(result, "tests"), list) for result in results):
        raise NotAReportError("it is JSON, but has no list of results.tests")
    report = Report(facts=_facts(results[0]))
    for result in results:
        runner = text(result, "tool", "name").lower()
        cases = [_case(report, test, runner) for test in rows(result, "tests")]
        cases += [run_error(error, runner) for error in rows(result, "errors")]
        report.add(cases, is_said_to_fail=whole(at(result, "summary", "failed")))
    return [report]


def _facts(result: Json) -> RunFacts:
    environment = at(result, "environment")
    return RunFacts(
        commit=text(environment, "commit"),
        branch=text(environment, "branchName"),
        url=text(environment, "buildUrl"),
        started_at=moment(at(result, "summary", "start")),
        environment=Environment(os=text(environment, "osPlatform")),
    )


def _case(report: Report, test: Json, runner: str) -> Case:
    path = text(test, "filePath")
    case = Case(
        classname=" > ".join(texts(test, "suite")) or portable(path),
        name=text(test, "name"),
        outcome=report.outcome(text(test, "status")),
        seconds=seconds(test.get("duration"), 1000),
        variant=text(test, "browser") or text(test, "device"),
        file=location(path),
    )
    earlier = [each for each in rows(test, "retryAttempts") if each.get("status") == "failed"]
    retries = whole(test.get("retries")) or 0
    if case.outcome == "passed" and (retries or earlier or test.get("flaky") is True):
        case.outcome = "retried"
    if case.outcome in ("failed", "retried"):
        logged = [each for each in (test, *earlier) if each.get("message") or each.get("trace")]
        case.failures = tuple(map(failure_from_json, logged))
        case.attempts = max(retries + 1, len(earlier), 2 if case.outcome == "retried" else 1)
        case.line, case.runner = whole(test.get("line")), runner
        case.output = "\n".join([*texts(test, "stdout"), *texts(test, "stderr")])
        case.properties = (*pairs(test, "tags"), *pairs(test, "labels"))
        case.attachments = tuple(a for each in (test, *earlier) for a in _attachments(each))
    return case


def _attachments(attempt: Json) -> list[Attachment]:
    found = [
        Attachment(text(entry, "name"), text(entry, "contentType"), text(entry, "path"))
        for entry in rows(attempt, "attachments")
    ]
    if screenshot := from_base64(text(attempt, "screenshot")):
        found.append(Attachment("screenshot", "image/png", content=screenshot))
    return found
