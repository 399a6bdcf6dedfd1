"""Datadog's test events."""

from __future__ import annotations

from typing import Any

from whyred_store.readers.exports import flatten, into_runs
from whyred_store.readers.report import QUARANTINED, Report, failure_from_parts, part_twins
from whyred_store.readers.values import Json, at, moment, seconds, text, texts, whole
from whyred_store.records import Case, RunFacts, split


def read(documents: list[Any]) -> list[Report]:
    # Pages can overlap, and an event seen twice would look like a retry.
    events = {text(e, "id") or n: e for n, e in enumerate(flatten(documents, "data"))}.values()
    tests = [
        at(event, "attributes", "attributes")
        for event in events
        if text(event, "attributes", "test_level") in ("test", "")
    ]
    statuses = Report()
    results = [(_facts(test), _case(statuses, test), test) for test in tests]
    for run in split(results, lambda result: (result[0].id, result[0].suite)):
        # A pass in another job is no retry.
        part_twins([(text(test, "ci", "job", "name"), [case]) for _, case, test in run])
    retries = {id(case) for _, case, test in results if text(test, "test", "is_retry") == "true"}
    reports = into_runs(((facts, case) for facts, case, _ in results), retries)
    for report in reports:
        report.gaps += statuses.gaps
    if reports and at(documents[-1], "data") and at(documents[-1], "meta", "page", "after"):
        reports[0].warnings.append("it has a next page. Its runs are whole only with every page")
    return reports


def _facts(event: Json) -> RunFacts:
    return RunFacts(
        id=text(event, "ci", "pipeline", "id") or text(event, "test_session_id"),
        suite=text(event, "test", "service"),
        commit=text(event, "git", "commit", "sha"),
        branch=text(event, "git", "branch"),
        started_at=moment(at(event, "start")),
        url=text(event, "ci", "pipeline", "url"),
    )


def _case(statuses: Report, event: Json) -> Case:
    test = at(event, "test")
    parameters = text(test, "parameters")
    case = Case(
        classname=text(test, "suite"),
        name=text(test, "name") + (f" {parameters[:200]}" if "arguments" in parameters else ""),
        outcome=statuses.outcome(text(test, "status")),
        seconds=seconds(at(event, "duration"), 1e9),
        # One pipeline's jobs can run a test on several systems, and that is no retry.
        variant=" ".join(filter(None, (text(event, "os", "platform"), _runtime(event)))),
        file=text(test, "source", "file"),
        runner=text(test, "framework").lower(),
    )
    if case.outcome == "failed":
        message, stack, kind = (text(event, "error", key) for key in ("message", "stack", "type"))
        case.failures = (failure_from_parts(message, stack, kind),)
        case.line = whole(at(test, "source", "start"))
        case.properties = tuple(("owner", owner) for owner in texts(test, "codeowners"))
        if text(test, "test_management", "is_quarantined").lower() == "true":
            case.properties += (QUARANTINED,)
    return case


def _runtime(event: Json) -> str:
    """Such as `node 16` or `CPython 3.11`: without the parts that change on an update."""
    major, *rest = text(event, "runtime", "version").removeprefix("v").removeprefix("go").split(".")
    version = ".".join([major, *rest[:1]]) if len(major) == 1 else major
    return f"{text(event, 'runtime', 'name')} {version}".strip()
