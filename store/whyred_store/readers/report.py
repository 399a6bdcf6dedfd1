"""What every reader returns, and the helpers that fill it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec import Struct, field

from whyred_store.errors import WhyredError
from whyred_store.readers import values
from whyred_store.records import (
    Case,
    Failure,
    Installer,
    LogNote,
    Outcome,
    Phase,
    RunFacts,
    identity_of,
    split,
)
from whyred_store.text import clean

MAX_DEPTH = 200
TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"
INTERRUPTED = "the run was interrupted"
UNEXPLAINED = "it says that the run failed, but lists no failed test"
NOT_RUN = "some tests were neither run nor meant to be skipped"
QUARANTINED = ("quarantined", "true")

_WORDS: dict[Outcome, str] = {
    "passed": "passed pass success successful succeeded ok completed warning xpassed "
    "passedbutrunaborted",
    "failed": "failed fail failure error errored broken timeout timedout aborted notrunnable "
    "invalid crashed",
    "skipped": "skipped skip pending todo disabled ignored inconclusive notexecuted notrun other "
    "xfail xfailed excluded explicit suppressed",
}
OUTCOMES = {word: outcome for outcome, words in _WORDS.items() for word in words.split()}
_SEVERITY = {"skipped": 0, "passed": 1, "retried": 2, "failed": 3}
_ERROR_TYPE = re.compile(r"[\w.$+`]{0,200}(?:Error|Exception|Failure)(?= ?:| \[|$)")
_HOOKS: tuple[tuple[re.Pattern[str], Phase], ...] = (
    (re.compile(r"\[build failed\]|Test suite failed to run|^initializationError$"), "load"),
    (re.compile(r'"before (?:all|each)" hook|^setUp(?:Class|Module)\b|^classMethod$'), "setup"),
    (re.compile(r'"after (?:all|each)" hook|^tearDown(?:Class|Module)\b'), "teardown"),
)
_FIRST_FRAME = re.compile(r"\n[ \t]{1,40}at ")


class NotAReportError(WhyredError):
    """The file is whole, but holds something other than test results."""


class Report(Struct):
    """One run's results as one file gives them."""

    cases: list[Case] = field(default_factory=list)
    facts: RunFacts = RunFacts()
    #: Why results may be missing.
    gaps: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: The reader has found the names of the cases safe, and none listed twice.
    has_tidy_names: bool = False
    #: Allure's `historyId` and where the test ran. Only files that share it can be attempts.
    history: tuple[str, ...] = ()
    #: From a job's log: a note on each job, and digests of the lines of those that are green.
    logs: list[LogNote] = field(default_factory=list)
    usual: set[int] = field(default_factory=set)
    #: By job, what its installers named: each an installer, a name and a version.
    packages: dict[str, list[tuple[Installer, str, str]]] = field(default_factory=dict)

    def outcome(self, word: str) -> Outcome:
        """Read a status. One that says nothing definite is no pass, and leaves a gap."""
        if known := OUTCOMES.get(word.strip().lower()):
            return known
        self.add_gap(f"a test has the result {word[:40]!r}, so it counts as skipped")
        return "skipped"

    def add_gap(self, gap: str) -> None:
        if gap not in self.gaps[-10:]:
            self.gaps.append(gap)

    @property
    def is_red(self) -> bool:
        return any(case.outcome == "failed" for case in self.cases)

    def add(self, cases: list[Case], *, is_said_to_fail: object) -> None:
        """Take the entries under one summary. If that is red, one of them must be."""
        self.cases += cases
        if is_said_to_fail and not any(case.outcome == "failed" for case in cases):
            self.add_gap(UNEXPLAINED)

    def expect_failures(self, claimed: object) -> None:
        """Note a gap if the file's own summary is red while none of its entries is."""
        if claimed and not self.gaps and not self.is_red:
            self.gaps.append(UNEXPLAINED)


def failure_from_text(text: str, phase: Phase = "") -> Failure:
    """Split an error printed as `Type: message`, then frames."""
    text = clean(text).strip("\n")
    message = _FIRST_FRAME.split(text, maxsplit=1)[0].strip()
    kind = _ERROR_TYPE.match(message)
    return Failure(kind[0] if kind else "", message, text, phase)


def failure_from_parts(message: str, stack: str, kind: str = "", phase: Phase = "") -> Failure:
    """For formats that keep an error's message apart from its frames."""
    message, stack = clean(message).strip(), clean(stack).strip("\n")
    trace = stack if message in stack else f"{message}\n{stack}".rstrip()
    named = _ERROR_TYPE.match(trace)
    return Failure(kind or (named[0] if named else ""), message, trace, phase)


def failure_from_json(error: object, phase: Phase = "") -> Failure:
    """For the `message` and `trace` of CTRF and Allure."""
    return failure_from_parts(values.text(error, "message"), values.text(error, "trace"), "", phase)


def run_error(error: object, runner: str = "") -> Case:
    return stand_in("Test run", failure_from_json(error, "setup"), runner=runner)


def stand_in(name: str, failure: Failure, *, file: str = "", runner: str = "") -> Case:
    """A failed case for an error that belongs to no test, named after its file or package."""
    return Case(name, name, "failed", file=file, failures=(failure,), runner=runner)


def fold_attempts(attempts: Sequence[Case]) -> Case:
    """One result from a test's attempts, oldest first. A skip does not undo a failure."""
    ran = [case for case in attempts if case.outcome != "skipped"] or attempts
    final, bad = ran[-1], [case for case in ran if case.outcome in ("failed", "retried")]
    final.attempts = sum(case.attempts for case in ran)
    if bad:
        final.outcome = "failed" if final.outcome == "failed" else "retried"
        final.failures = tuple(dict.fromkeys(f for case in bad for f in case.failures))
        final.attachments = tuple(dict.fromkeys(a for case in bad for a in case.attachments))
        final.output = bad[0].output
        final.properties = final.properties or bad[0].properties
    return final


def fold_repeats(repeats: Sequence[Case]) -> Case:
    """One result where none is a retry of another, so that the worst stands."""
    return max(repeats, key=lambda case: _SEVERITY[case.outcome]) if repeats[1:] else repeats[0]


def fold_in_turn(results: Sequence[Case]) -> Case:
    """For formats that list a retry as one more result. Nothing is retried after a pass."""
    is_repeated = any(case.outcome == "passed" for case in results[:-1])
    return fold_repeats(results) if is_repeated else fold_attempts(results)


def hook_phase(name: str) -> Phase:
    """The phase, where a runner reports a hook or a load error as if it were a test."""
    return next((phase for pattern, phase in _HOOKS if pattern.search(name)), "")


def part_twins(groups: Sequence[tuple[str, list[Case]]]) -> list[Case]:
    """All the groups' cases. Where several hold one test, each group's name is its variant."""
    cases = [case for _, own in groups for case in own]
    homes = {id(case): name for name, own in groups for case in own}
    for twins in by_test(cases):
        if len({homes[id(case)] for case in twins}) > 1:
            for case in twins:
                case.variant = " ".join(filter(None, (case.variant, homes[id(case)])))
    return cases


def by_test(cases: Sequence[Case]) -> list[list[Case]]:
    return split(cases, identity_of)
