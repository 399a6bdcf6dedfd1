"""TestNG's `testng-results.xml`."""

from __future__ import annotations

import re
from collections import defaultdict
from xml.etree.ElementTree import Element

from whyred_store.readers.report import Report, failure_from_parts, fold_attempts, part_twins
from whyred_store.readers.values import attribute, earliest, moment, seconds, whole
from whyred_store.records import Case, Phase, RunFacts

_OBJECT_ADDRESS = re.compile(r"@[0-9a-f]{4,8}\b")
_MEANT_SKIP = re.compile(r"Skip|Assum|Abort|^java.lang.Throwable$")
_TEARDOWN = re.compile(r"(?i)after|tear|clean|close|quit")


def read(root: Element) -> Report:
    suites = root.findall("suite")
    report = Report(
        facts=RunFacts(started_at=earliest(moment(s.get("started-at")) for s in suites))
    )
    groups = []
    for suite in suites:
        tags = defaultdict(list)
        for group in suite.iterfind("groups/group"):
            for method in group:
                tags[method.get("class", ""), method.get("name", "")].append(group.get("name", ""))
        for test in suite.iterfind("test"):
            cases = [case for owner in test.iter("class") for case in _cases(report, owner, tags)]
            groups.append((test.get("name", ""), cases))
    report.cases = part_twins(groups)
    report.expect_failures(whole(root.get("failed")))
    return report


def _cases(report: Report, owner: Element, tags: dict[tuple[str, str], list[str]]) -> list[Case]:
    cases, classname = [], owner.get("name", "")
    earlier: dict[str, list[Case]] = defaultdict(list)
    broken_fixtures: dict[str, Case] = {}
    methods = list(owner.iter("test-method"))
    ended = {_name(method) for method in methods if method.get("status") != "SKIP"}
    # Older versions list methods in no order, and attempts must precede their result.
    for method in sorted(methods, key=lambda method: not _is_attempt(method, ended)):
        is_attempt = _is_attempt(method, ended)
        case = _case(report, classname, method, is_attempt=is_attempt)
        case.properties = tuple(("tag", tag) for tag in tags[classname, method.get("name", "")])
        if method.get("is-config") == "true":
            if case.outcome == "failed":
                broken_fixtures.setdefault(case.name, case)
        elif is_attempt:
            earlier[case.name].append(case)
        else:
            cases.append(fold_attempts([*earlier.pop(case.name, ()), case]))
    # An attempt with no result after it is all that is known of its test.
    cases += map(fold_attempts, earlier.values())
    return cases + list(broken_fixtures.values())


def _is_attempt(method: Element, ended: set[str]) -> bool:
    """Before TestNG 7, a failed attempt is only a skip with an error, beside the final result."""
    error = attribute(method, "exception", "class")
    is_failed_skip = method.get("status") == "SKIP" and error and not _MEANT_SKIP.search(error)
    return method.get("retried") == "true" or (bool(is_failed_skip) and _name(method) in ended)


def _name(method: Element) -> str:
    name = method.get("name", "")
    values = [param.findtext("value", "").strip() for param in method.iterfind("params/param")]
    if values and method.get("is-config") != "true":
        name += f"({_OBJECT_ADDRESS.sub('', ', '.join(values))[:200]})"
    return name


def _case(report: Report, classname: str, method: Element, *, is_attempt: bool) -> Case:
    name, is_fixture = _name(method), method.get("is-config") == "true"
    status = method.get("status", "").replace("SUCCESS_PERCENTAGE_FAILURE", "FAIL")
    outcome = "failed" if is_attempt else report.outcome(status)
    case = Case(classname, name, outcome, seconds(method.get("duration-ms"), 1000), runner="testng")
    if outcome == "failed" and (error := method.find("exception")) is not None:
        phase: Phase = ("teardown" if _TEARDOWN.search(name) else "setup") if is_fixture else ""
        message = error.findtext("message", "")
        stack = error.findtext("full-stacktrace") or error.findtext("short-stacktrace", "")
        case.failures = (failure_from_parts(message, stack.strip(), error.get("class", ""), phase),)
        case.output = "\n".join((line.text or "").strip() for line in method.iter("line"))
    return case
