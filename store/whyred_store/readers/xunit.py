"""xUnit.net's XML, versions 1 to 3."""

from __future__ import annotations

from datetime import datetime
from pathlib import PureWindowsPath
from xml.etree.ElementTree import Element

from whyred_store.readers.report import Report, failure_from_parts, part_twins, stand_in
from whyred_store.readers.values import earliest, from_base64, moment, seconds, whole
from whyred_store.records import Attachment, Case, Failure, Phase, RunFacts


def read(root: Element) -> Report:
    assemblies = list(root.iter("assembly"))
    report = Report(facts=RunFacts(started_at=earliest(map(_start, assemblies))))
    groups = []
    for assembly in assemblies:
        path = PureWindowsPath(assembly.get("name", ""))
        cases = [_case(report, test) for test in assembly.iter("test")]
        for error in assembly.iterfind("errors/error"):
            failure = _failure(error, "teardown" if "cleanup" in error.get("type", "") else "setup")
            cases.append(stand_in(error.get("name") or path.name, failure, runner="dotnet"))
        # One assembly built for several frameworks lies in a folder named after each.
        groups.append((path.parent.name, cases))
        report.add(cases, is_said_to_fail=any(whole(assembly.get(k)) for k in ("failed", "errors")))
    report.cases = part_twins(groups)
    return report


def _start(assembly: Element) -> datetime | None:
    local = f"{assembly.get('run-date', '')} {assembly.get('run-time', '')}"
    return moment(assembly.get("start-rtf")) or moment(local)


def _case(report: Report, test: Element) -> Case:
    classname = test.get("type", "")
    name = (test.get("name") or test.get("method", "")).removeprefix(f"{classname}.")
    outcome = report.outcome(test.get("result", ""))
    case = Case(classname, name, outcome, seconds(test.get("time")))
    case.file = test.get("source-file", "").replace("\\", "/")
    if outcome == "failed":
        case.failures, case.runner = (_failure(test),), "dotnet"
        case.line, case.output = whole(test.get("source-line")), test.findtext("output", "")
        traits = ((t.get("name", ""), t.get("value", "")) for t in test.iterfind("traits/trait"))
        case.properties = tuple(("tag" if n == "Category" else n, v) for n, v in traits)
        case.attachments = tuple(map(_attachment, test.iterfind("attachments/attachment")))
    return case


def _failure(holder: Element, phase: Phase = "") -> Failure:
    failure = holder.find("failure")
    if failure is None:
        return Failure(phase=phase)
    message, stack = failure.findtext("message", ""), failure.findtext("stack-trace", "")
    return failure_from_parts(message, stack, failure.get("exception-type", ""), phase)


def _attachment(element: Element) -> Attachment:
    media_type, body = element.get("media-type"), element.text or ""
    content = from_base64(body) if media_type else body.encode()
    return Attachment(element.get("name", ""), media_type or "text/plain", content=content)
