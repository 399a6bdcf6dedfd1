"""JUnit XML: what one `testcase` element says."""

from __future__ import annotations

import re
from pathlib import PureWindowsPath
from xml.etree.ElementTree import Element

from whyred_store.errors import WhyredError
from whyred_store.readers.report import MAX_DEPTH, OUTCOMES, TOO_DEEP
from whyred_store.readers.values import seconds, whole
from whyred_store.records import Attachment, Case, Failure, Outcome, Phase

_ATTACHMENT = re.compile(r"\[\[ATTACHMENT\|([^\]\n|]{1,1000})")
_PROPERTY = re.compile(r"\[\[PROPERTY\|([^=\]\n]{1,100}+)=([^\]\n]{0,1000}+)\]\]")
_PLACE = re.compile(r"([^\s:]{1,300}\.(?:c|cc|cpp|cxx|h|hpp|mm?|swift)):(\d{1,7})\b")
_PHASES: tuple[tuple[str, Phase], ...] = (
    ("collection failure", "load"),
    ("failed on setup", "setup"),
    ("test setup failure", "setup"),
    ("failed on teardown", "teardown"),
    ("test teardown failure", "teardown"),
)
_FLAKY, _RERUN = ("flakyFailure", "flakyError"), ("rerunFailure", "rerunError")
_ERRORS = frozenset(("failure", "error", *_FLAKY, *_RERUN))


def fill(case: Case, element: Element, depth: int = 0) -> None:
    """Add to a case what else the element holds. A skip's reason is left as its failure."""
    get = element.get
    case.file = get("file", "")
    case.classname = case.classname or get("class", "")
    if case.seconds is None:
        case.seconds = seconds(get("duration"))
    if get("status") or get("result"):
        case.outcome = _stated(get("status", "").lower(), get("result", "").lower())
    if not len(element) and case.outcome != "failed":
        return
    _normalise(element, depth)
    found = [child for child in element if child.tag in ("failure", "error")]
    flaky = [child for child in element if child.tag in _FLAKY]
    reruns = [child for child in element if child.tag in _RERUN]
    skip = element.find("skipped")
    if skip is not None and skip.get("type") == "todo" and element.find("error") is None:
        case.outcome = "skipped"  # node:test lists the failure that it allows
    elif found or reruns or case.outcome == "failed":
        case.outcome = "failed"
    elif skip is not None:
        case.outcome, case.failures = "skipped", (failure(skip),)
        case.properties = properties(element)
        if _could_not_start(element, skip):
            case.outcome, found = "failed", [skip]
    elif _is_expected_failure(element):
        case.outcome = "skipped"
    elif flaky or get("flaky") == "true":
        case.outcome = "retried"
    if case.outcome in ("failed", "retried"):
        case.attempts = 1 + len(flaky) + len(reruns)
        _add_details(case, element, [*found, *flaky, *reruns])


def _stated(status: str, result: str) -> Outcome:
    if result in ("interrupted", "cancelled") or OUTCOMES.get(result) == "failed":
        return "failed"
    return OUTCOMES.get(status) or OUTCOMES.get(result, "passed")


def _could_not_start(element: Element, skip: Element) -> bool:
    """CTest fails the run for every test that it did not run, unless the test asked for that."""
    is_ctest = element.get("status") == "notrun" and "result" not in element.attrib
    reason = skip.get("message", "")
    return is_ctest and bool(reason) and not reason.startswith(("SKIP_", "Disabled"))


def count_errors(element: Element) -> int:
    """The most that an entry can have added to its suite's totals of failures and errors."""
    return sum(child.tag in _ERRORS for child in element.iter()) or "flaky" in element.attrib


def nested(element: Element) -> list[Case]:
    """Subtests that a few reporters write inside their parent."""
    cases = []
    for child in element.findall("testcase"):
        classname = child.get("classname") or element.get("name", "")
        case = Case(classname, child.get("name", ""), "passed", seconds(child.get("time")))
        fill(case, child)
        cases += [case, *nested(child)]
    return cases


def _normalise(element: Element, depth: int) -> None:
    if depth >= MAX_DEPTH:
        raise WhyredError(TOO_DEEP)
    for child in element:
        child.tag = child.tag.rpartition("}")[2]
        if len(child):
            _normalise(child, depth + 1)


def _is_expected_failure(element: Element) -> bool:
    return any(entry.get("name") == "fail" for entry in element.iter("property"))


def _add_details(case: Case, element: Element, errors: list[Element]) -> None:
    failures = [failure(error) for error in errors]
    case.failures = tuple(f for f in failures if f != Failure()) or tuple(failures[:1])
    case.output = "\n".join(filter(None, map(output, (element, *errors))))
    case.properties = (*properties(element), *_PROPERTY.findall(case.output))
    paths = _ATTACHMENT.findall(case.output)
    paths += [value for name, value in case.properties if name.startswith("attachment")]
    case.attachments = tuple(
        Attachment(PureWindowsPath(path).name, path=path) for path in dict.fromkeys(paths)
    )
    located = next((error for error in errors if error.get("file")), element)
    case.file = case.file or located.get("file", "")
    case.line = whole(element.get("line") or element.get("lineno") or located.get("line"))
    if not case.file and failures and (place := _PLACE.match(failures[0].message)):
        case.file, case.line = place[1], int(place[2])


def failure(error: Element, phase: Phase = "") -> Failure:
    parts = (error.text, error.findtext("stackTrace"), *(child.tail for child in error))
    trace = "\n".join(part.lstrip("\r\n").rstrip() for part in parts if part and part.strip())
    message = error.get("message", "").strip()
    phase = next((known for start, known in _PHASES if message.startswith(start)), phase)
    return Failure(error.get("type", ""), message, trace, phase)


def output(element: Element) -> str:
    streams = (child.text or "" for child in element if child.tag in ("system-out", "system-err"))
    return "\n".join(filter(None, map(str.strip, streams)))


def properties(element: Element) -> tuple[tuple[str, str], ...]:
    return tuple(
        (entry.get("name", ""), entry.get("value") or (entry.text or "").strip())
        for holder in element.findall("properties")
        for entry in holder
    )
