"""Allure's `*-result.json`, one attempt at one test, and the run's errors in `*-globals.json`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from whyred_store.readers.report import (
    QUARANTINED,
    NotAReportError,
    Report,
    failure_from_json,
    run_error,
)
from whyred_store.readers.values import Json, at, earliest, moment, rows, seconds, text
from whyred_store.records import Attachment, Case, RunFacts

#: Labels that say where a test sits or ran, not what it is about.
_PLACES = frozenset(
    {"host", "thread", "language", "framework", "package", "testClass", "testMethod"}
    | {"suite", "parentSuite", "subSuite", "titlePath"}
)
#: Labels and parameters that `historyId` can leave out, though a retry would not change them.
_SETTINGS = frozenset(
    {"host", "os", "platform", "browser", "device", "env", "environment", "repetition"}
)


def read(documents: list[Any]) -> list[Report]:
    if all(isinstance(d, dict) and d.keys() == {"errors", "attachments"} for d in documents):
        errors = [error for document in documents for error in rows(document, "errors")]
        started_at = earliest(moment(error.get("timestamp")) for error in errors)
        return [Report(list(map(run_error, errors)), RunFacts(started_at=started_at))]
    # A test that never finished has no status.
    if not all(text(d, "name") and ("status" in d or "historyId" in d) for d in documents):
        raise NotAReportError("it is JSON, but not an Allure result")
    started_at = earliest(moment(result.get("start")) for result in documents)
    report = Report(facts=RunFacts(started_at=started_at))
    report.cases = [_case(report, result) for result in documents]
    report.history = (text(documents[0], "historyId"), *_setting(documents[0]))
    return [report]


def _setting(result: Json) -> list[str]:
    entries = (*rows(result, "labels"), *rows(result, "parameters"))
    named = ((text(entry, "name").lower(), text(entry, "value")) for entry in entries)
    return sorted(f"{name}={value}" for name, value in named if name in _SETTINGS)


def _case(report: Report, result: Json) -> Case:
    labels = [(text(label, "name"), text(label, "value")) for label in rows(result, "labels")]
    start, stop = seconds(result.get("start"), 1000), seconds(result.get("stop"), 1000)
    took = seconds(round(stop - start, 3)) if start and stop else None
    outcome = report.outcome(text(result, "status"))
    case = Case(_classname(result, dict(labels)), _name(result), outcome, took)
    if outcome == "failed":
        steps = list(_steps(result))
        offers = (step.get("statusDetails") for step in steps)
        details = next((d for d in offers if text(d, "message") or text(d, "trace")), None)
        case.failures = (failure_from_json(details),)
        case.runner = dict(labels).get("framework", "").lower()
        case.properties = tuple(label for label in labels if label[0] not in _PLACES)
        if any(at(result, "statusDetails", mark) is True for mark in ("flaky", "muted")):
            case.properties += (QUARANTINED,)
        case.attachments = tuple(
            Attachment(text(entry, "name"), text(entry, "type"), text(entry, "source"))
            for step in steps
            for entry in rows(step, "attachments")
        )
    return case


def _classname(result: Json, labels: dict[str, str]) -> str:
    full = text(result, "fullName")
    if "#" in full:
        return full.partition("#")[0]
    suites = (labels.get(key) for key in ("parentSuite", "suite", "subSuite"))
    return labels.get("testClass") or " > ".join(filter(None, suites)) or full


def _name(result: Json) -> str:
    """Parameters tell the rows of a test apart, where its name does not already."""
    name = text(result, "name")
    shown = (p for p in rows(result, "parameters") if not p.get("excluded"))
    values = [text(p, "value") for p in shown if p.get("mode") not in ("masked", "hidden")]
    return f"{name} [{', '.join(values)[:200]}]" if values and "[" not in name else name


def _steps(step: Json) -> Iterator[Json]:
    yield step
    for inner in rows(step, "steps"):
        yield from _steps(inner)
