"""Playwright's JSON reporter."""

from __future__ import annotations

from typing import Any

from whyred_store.readers.paths import portable
from whyred_store.readers.report import (
    INTERRUPTED,
    NOT_RUN,
    NotAReportError,
    Report,
    failure_from_parts,
    failure_from_text,
    stand_in,
)
from whyred_store.readers.values import (
    Json,
    at,
    from_base64,
    moment,
    rows,
    seconds,
    text,
    texts,
    whole,
)
from whyred_store.records import Attachment, Case, Failure, Outcome, Phase, RunFacts

_OUTCOMES: dict[str, Outcome] = {"expected": "passed", "unexpected": "failed", "flaky": "retried"}


def read(documents: list[Any]) -> list[Report]:
    if not any(isinstance(at(document, "suites"), list) for document in documents):
        raise NotAReportError("it is JSON, but has no list of suites")
    report = Report(facts=_facts(documents[0]))
    for document in documents:
        for suite in rows(document, "suites"):
            _add_suite(report, suite, text(suite, "file") or text(suite, "title"), ())
        report.cases += [_run_error(error) for error in rows(document, "errors")]
    report.expect_failures(any(whole(at(d, "stats", "unexpected")) for d in documents))
    return [report]


def _facts(document: Json) -> RunFacts:
    metadata = at(document, "config", "metadata")
    return RunFacts(
        commit=text(metadata, "gitCommit", "hash") or text(metadata, "ci", "commitHash"),
        branch=text(metadata, "ci", "branch") or text(metadata, "gitCommit", "branch"),
        url=text(metadata, "ci", "buildHref"),
        started_at=moment(at(document, "stats", "startTime")),
        shards=whole(at(document, "config", "shard", "total")),
    )


def _add_suite(report: Report, suite: Json, file: str, titles: tuple[str, ...]) -> None:
    for spec in rows(suite, "specs"):
        name = " › ".join(filter(None, (*titles, text(spec, "title"))))
        for test in rows(spec, "tests"):
            report.cases.append(_case(report, spec, test, file.replace("\\", "/"), name))
    for inner in rows(suite, "suites"):
        _add_suite(report, inner, file, (*titles, text(inner, "title")))


def _case(report: Report, spec: Json, test: Json, file: str, name: str) -> Case:
    results, status = rows(test, "results"), text(test, "status")
    outcome = _OUTCOMES.get(status) or report.outcome(status)
    if outcome == "passed" and text(test, "expectedStatus") == "failed":
        outcome = "skipped"
    if any(text(result, "status") == "interrupted" for result in results):
        report.add_gap(INTERRUPTED)
    elif status == "skipped" and text(test, "expectedStatus") in ("passed", "failed"):
        report.add_gap(NOT_RUN)
    duration = seconds(results[-1].get("duration"), 1000) if results else None
    case = Case(file, name, outcome, duration, text(test, "projectName"), file)
    if outcome in ("failed", "retried"):
        failed = [result for result in results if result.get("status") != "passed"]
        case.failures = tuple(failure for result in failed for failure in _failures(result))
        if not failed:
            case.failures = (failure_from_text("Expected to fail, but passed."),)
        case.line, case.attempts, case.runner = whole(spec.get("line")), len(results), "playwright"
        case.output = "".join(_output(result) for result in failed[:1])
        case.attachments = tuple(_attachment(a) for r in failed for a in rows(r, "attachments"))
        tags = [("tag", "@" + tag.removeprefix("@")) for tag in texts(spec, "tags")]
        notes = [(text(a, "type"), text(a, "description")) for a in rows(test, "annotations")]
        case.properties = (*tags, *notes)
    return case


def _failures(result: Json) -> list[Failure]:
    """An attempt's errors as one: after a timeout, the second says what it was waiting for."""
    error, messages = result.get("error"), [text(e, "message") for e in rows(result, "errors")]
    main = _failure(error) if error else failure_from_text(messages[0] if messages else "")
    formatted = failure_from_text("\n\n".join(messages)).trace
    is_fuller = len(messages) > 1 or "\n    at " in formatted or not main.trace
    return [Failure(main.type, main.message, formatted if is_fuller else main.trace)]


def _failure(error: object, phase: Phase = "") -> Failure:
    stack, cause = text(error, "stack"), at(error, "cause")
    while cause:
        stack += f"\n[cause]: {text(cause, 'stack') or text(cause, 'message')}"
        cause = at(cause, "cause")
    return failure_from_parts(text(error, "message") or text(error, "value"), stack, phase=phase)


def _run_error(error: Json) -> Case:
    file = portable(text(error, "location", "file"))
    return stand_in(
        file or "Playwright run", _failure(error, "load"), file=file, runner="playwright"
    )


def _output(result: Json) -> str:
    return "".join(text(row, "text") for key in ("stdout", "stderr") for row in rows(result, key))


def _attachment(entry: Json) -> Attachment:
    content = from_base64(text(entry, "body"))
    return Attachment(text(entry, "name"), text(entry, "contentType"), text(entry, "path"), content)
