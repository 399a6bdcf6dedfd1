"""NUnit's XML, versions 3 and 2."""

from __future__ import annotations

from pathlib import PureWindowsPath
from xml.etree.ElementTree import Element

from whyred_store.readers.report import Report, failure_from_parts, stand_in
from whyred_store.readers.values import moment, seconds, whole
from whyred_store.records import Attachment, Case, Failure, Outcome, Phase, RunFacts

Properties = tuple[tuple[str, str], ...]

_SITES: dict[str, Phase] = {"SetUp": "setup", "Parent": "setup", "TearDown": "teardown"}


def read(root: Element) -> Report:
    start = root.get("start-time") or f"{root.get('date', '')} {root.get('time', '')}"
    report = Report(facts=RunFacts(started_at=moment(start)))
    _walk(report, root, (), None)
    totals = (whole(root.get(key)) for key in ("failed", "failures", "errors", "invalid"))
    report.expect_failures(any(totals) or root.get("result", "").startswith("Failed"))
    return report


def _walk(report: Report, suite: Element, inherited: Properties, cause: Failure | None) -> None:
    inherited += _properties(suite)
    own = _own_failure(suite)
    before = len(report.cases)
    for child in (*suite, *suite.iterfind("results/*")):
        if child.tag == "test-suite":
            _walk(report, child, inherited, own or cause)
        elif child.tag == "test-case":
            report.cases.append(_case(report, child, inherited, own or cause))
    if own and not any(case.outcome == "failed" for case in report.cases[before:]):
        name = suite.get("fullname") or suite.get("name", "")
        name = PureWindowsPath(name).name if suite.get("type") == "Assembly" else name
        report.cases.append(stand_in(name, own, runner="dotnet"))


def _own_failure(suite: Element) -> Failure | None:
    """A suite's failure, unless it only echoes a child's or a parent's."""
    site, is_invalid = suite.get("site", ""), suite.get("label") == "Invalid"
    if site in ("Child", "Parent") or not (is_invalid or suite.find("failure") is not None):
        return None
    return _failure(suite, _SITES.get(site, "load" if is_invalid else "setup"))


def _case(report: Report, test: Element, inherited: Properties, cause: Failure | None) -> Case:
    classname, name = _names(test)
    took = seconds(test.get("duration") or test.get("time"))
    case = Case(classname, name, _outcome(report, test), took)
    if case.outcome == "failed":
        site = test.get("site", "")
        own = _failure(test, _SITES.get(site, ""))
        # When OneTimeSetUp throws, only the fixture has the stack trace.
        case.failures = (cause if cause and site == "Parent" else own,)
        case.output, case.runner = test.findtext("output", ""), "dotnet"
        case.properties = inherited + _properties(test)
        paths = (path.text or "" for path in test.iterfind("attachments/attachment/filePath"))
        case.attachments = tuple(Attachment(PureWindowsPath(p).name, path=p) for p in paths)
    return case


def _names(test: Element) -> tuple[str, str]:
    """The class with its fixture arguments, and the method with its own."""
    name, full = test.get("name", ""), test.get("fullname")
    if full is not None:
        is_suffix = full.endswith(f".{name}")
        return full[: -len(name) - 1] if is_suffix else test.get("classname", ""), name
    owner = name.partition("(")[0].partition("<")[0].rpartition(".")[0]
    return owner, name.removeprefix(f"{owner}.")


def _outcome(report: Report, test: Element) -> Outcome:
    result = test.get("result", "").partition("(")[0].partition(":")[0]
    if result == "Cancelled" or test.get("label") in ("Cancelled", "Invalid"):
        return "failed"
    if result:
        return report.outcome(result)
    if test.get("executed", "").lower() == "false":
        return "skipped"
    return "passed" if test.get("success", "").lower() == "true" else "failed"


def _failure(element: Element, phase: Phase) -> Failure:
    message = element.findtext("failure/message") or element.findtext("reason/message", "")
    return failure_from_parts(message, element.findtext("failure/stack-trace", ""), phase=phase)


def _properties(element: Element) -> Properties:
    found = [(p.get("name", ""), p.get("value", "")) for p in element.iterfind("properties/*")]
    found += [("Category", c.get("name", "")) for c in element.iterfind("categories/category")]
    # Names such as _PID are NUnit's own.
    return tuple(("tag" if n == "Category" else n, v) for n, v in found if not n.startswith("_"))
