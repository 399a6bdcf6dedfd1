"""JUnit XML: which runner wrote it, and what that runner means by it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from whyred_store.readers import junit_case
from whyred_store.readers.report import hook_phase
from whyred_store.records import Case, Failure

_ROOT_NAMES = {
    "pytest": "pytest",
    "pytest tests": "pytest",
    "jest tests": "jest",
    "vitest tests": "vitest",
    "Mocha Tests": "mocha",
    "rspec": "rspec",
    "nextest-run": "nextest",
    "AllTests": "gtest",
}
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_GO_TEST = re.compile(r"(?:Test|Example|Fuzz)[A-Z_0-9]")
_JVM_CLASS = re.compile(r"(?:[a-z_]\w*+\.)*+[A-Z][\w$]*+$")
_JVM_FRAME = re.compile(r"\.(?:java|kt|scala|groovy):\d+\)")
_KEPT_PROPERTY = re.compile(
    r"(?i)(?:tags?|severity|owasp|cwe|seed|browser|category|flaky|quarantined?|security)$"
)
_XDIST_GROUP = re.compile(r"(\w++(?:\[.*\])?)@[^\[\]]++")
_SAYS_NOTHING = re.compile(r"(?i)(?:failed|failure|error|exited with error code \d+)?")


def runner_of(suites: Sequence[Element], everyone: Sequence[Case]) -> str:
    """The runner, or nothing. Names of suites are settings, so the entries are asked too."""
    root = suites[0]
    for suite in suites[:2]:
        if known := _ROOT_NAMES.get(suite.get("name", "")):
            return known
        if any(name == "go.version" for name, _ in junit_case.properties(suite)):
            return "go"
    sample = [case for case in islice(everyone, 50) if case.classname]
    if "id" in root.attrib and sample and all(_SCRIPT.search(c.classname) for c in sample):
        return "playwright"
    if sample and all(_GO_TEST.match(c.name) and "/" in c.classname for c in sample):
        return "go"
    red = (case for case in everyone if case.failures and case.outcome != "skipped")
    traces = [failure.trace for case in red for failure in case.failures][:20]
    if any(map(_JVM_FRAME.search, traces)) and all(_JVM_CLASS.match(c.classname) for c in sample):
        return "junit"
    if any("\nE   " in trace and ".py:" in trace for trace in traces):
        return "pytest"
    return ""


def suite_properties(suite: Element) -> tuple[tuple[str, str], ...]:
    """The few that speak of the tests. Surefire dumps the whole JVM here."""
    return tuple(pair for pair in junit_case.properties(suite) if _KEPT_PROPERTY.match(pair[0]))


def explain(case: Case, suite: Element, *, is_alone: bool) -> None:
    """Give a failure the phase that its name shows, and the cause where only a log has it."""
    if case.outcome != "failed":
        return
    first, *others = case.failures or (Failure(),)
    if not first.trace and _SAYS_NOTHING.fullmatch(first.message):
        first = replace(first, trace=case.output or (junit_case.output(suite) if is_alone else ""))
    phase = hook_phase(case.name) or hook_phase(case.classname)
    if case.runner == "vitest" and case.name == case.classname:
        phase = "load"
    elif case.runner == "go" and case.name == "TestMain":
        phase = "load" if re.search(r"\[(?:build|setup) failed\]", first.trace) else "setup"
    if case.runner == "vitest":
        case.attempts = max(case.attempts, case.failures.count(first))
    case.failures = (replace(first, phase=first.phase or phase), *others)


def without_group(name: str, runner: str) -> str:
    """pytest-xdist before 3.9 appends `@group` to a name, which then selects no test."""
    # With a renamed suite, pytest is recognised only on the nights when something fails.
    is_pytest = runner == "pytest" or (not runner and name.startswith("test_"))
    found = _XDIST_GROUP.fullmatch(name) if is_pytest else None
    return found[1] if found else name


def was_not_run(skip: Case) -> bool:
    """Playwright annotates each skip that a test asked for. The others it never reached."""
    is_asked_for = any(name in ("skip", "fixme") for name, _ in skip.properties)
    return skip.runner == "playwright" and bool(skip.failures) and not is_asked_for
