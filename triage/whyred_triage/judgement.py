"""The one record of a judged run. The console, the markdown and the JSON all render it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, TypeVar

from msgspec import Struct, structs

from whyred_store.log.schema import FailureRow
from whyred_store.records import Outcome
from whyred_store.runs import Run
from whyred_triage.checkout.model import Rename, Suspect
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.notes import Dismissal, Note
from whyred_triage.proofs import Proof
from whyred_triage.settings import Mode, Pattern

T = TypeVar("T")
Verdict = Literal[
    "defect",
    "environment-drift",
    "timeout",
    "flaky-known",
    "flaky-pre-incident",
    "flake-of-unknown-cause",
    "INSUFFICIENT_HISTORY",
]
Confidence = Literal["high", "medium", "low"]
Lane = Literal["needs-you", "hand-off", "can-wait"]
#: The row of the lanes' table that held.
Reason = Literal[
    "inherited",
    "verdict",
    "cascade",
    "guarded",
    "proven-flake",
    "own-load",
    "environment",
    "unproven",
]
Origin = Literal["new", "inherited"]
Kind = Literal["REAL_BUG", "STALE_TEST", "ENVIRONMENT_ISSUE"]
State = Literal["met", "unmet", "unknown"]

FLAKES: tuple[Verdict, ...] = ("flaky-known", "flaky-pre-incident")
LANES: tuple[Lane, ...] = ("needs-you", "hand-off", "can-wait")
LANE_TITLES: dict[Lane, str] = {
    "needs-you": "NEEDS YOU",
    "hand-off": "HAND OFF",
    "can-wait": "CAN WAIT",
}
#: Each verdict in a word, for narrow columns. In the order in which problems are listed.
VERDICT_WORDS: dict[Verdict, str] = {
    "defect": "DEFECT",
    "flake-of-unknown-cause": "UNKNOWN",
    "INSUFFICIENT_HISTORY": "NO DATA",
    "environment-drift": "ENV",
    "timeout": "TIMEOUT",
    "flaky-pre-incident": "FLAKY",
    "flaky-known": "KNOWN",
}


class Condition(Struct, frozen=True):
    name: str
    state: State
    #: The fact that decided it; for `unknown`, the input that is missing.
    evidence: str


class RuleResult(Struct, frozen=True, cache_hash=True):
    rule: str
    verdict: Verdict
    conditions: tuple[Condition, ...]
    #: It gave the verdict. A later rule can hold and still not fire.
    fired: bool = False
    #: Why it did not fire; empty if it did.
    why_not: str = ""

    @property
    def holds(self) -> bool:
        return all(condition.state == "met" for condition in self.conditions)


class Routing(Struct, frozen=True):
    """Who must act, and why."""

    lane: Lane
    reason: Reason
    fact: str


class Signal(Struct, frozen=True):
    #: Its key in the JSON.
    name: str
    #: A word for a narrow column.
    label: str
    summary: str
    facts: Mapping[str, object]


class Step(Struct, frozen=True):
    text: str
    #: Ready to paste into a shell at the repository's root. whyred never runs it.
    command: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.command}".strip()


class Command(Struct, frozen=True):
    purpose: Literal["rerun", "prove", "show"]
    #: To be run at the repository's root, with no shell.
    argv: tuple[str, ...]


class MovedPackage(Struct, frozen=True):
    name: str
    #: Empty where it was not installed.
    old: str
    new: str


class Point(Struct, frozen=True):
    """One result in a test's sparkline."""

    run: Run
    outcome: Outcome
    seconds: float | None
    #: It failed, and then passed on the same code.
    flip: bool
    first_red: bool
    #: The environment differs from that of the point before.
    new_environment: bool


class Sparkline(Struct, frozen=True):
    """A test's results by column, which is cheap to make and to send. Sets hold positions."""

    runs: list[Run]
    outcomes: list[Outcome]
    seconds: list[float | None]
    flips: set[int]
    first_red: Run
    new_environments: set[int]

    def points(self) -> tuple[Point, ...]:
        columns = enumerate(zip(self.runs, self.outcomes, self.seconds, strict=True))
        return tuple(
            Point(
                run,
                outcome,
                seconds,
                at in self.flips,
                run is self.first_red,
                at in self.new_environments,
            )
            for at, (run, outcome, seconds) in columns
        )


class Judgement(Struct, frozen=True, eq=False, kw_only=True, dict=True, weakref=True):
    """The verdict on one failing test, with all its reasons."""

    test: str
    verdict: Verdict
    confidence: Confidence | None
    routing: Routing
    kind: Kind | None
    #: The id of the problem that it belongs to.
    problem: str
    #: The verdict's reason, in one sentence.
    why: str
    #: The INSUFFICIENT_HISTORY line; empty for any other verdict.
    refusal: str
    #: What holds the confidence down, moved the lane, or needs pointing out.
    caveats: tuple[str, ...]
    #: In the order in which they are tried.
    rules: tuple[RuleResult, ...]
    #: Likeliest first.
    suspects: tuple[Suspect, ...]
    #: The first of them, if it may be named.
    culprit: Suspect | None
    next_steps: tuple[Step, ...]
    handoff: tuple[str, ...]
    owners: tuple[str, ...]
    #: For a stale test, the name that it should now use.
    rename: Rename | None
    #: Those that moved between last green and first red, the ones in its trace or imports first.
    packages: tuple[MovedPackage, ...] = ()
    #: For a failure read from a job's log, the lines that say why.
    excerpt: str = ""
    #: None if its run has no base.
    origin: Origin | None = None
    commands: tuple[Command, ...] = ()
    #: On its problem, oldest first.
    notes: tuple[Note, ...] = ()
    dismissal: Dismissal | None = None
    #: What `prove` found of it, or of another test of its problem.
    proof: Proof | None = None
    #: These only word evidence that is already gathered, and most are never asked for.
    make_signals: Callable[[], tuple[Signal, ...]]
    make_sparkline: Callable[[], Sparkline]

    case: FailureRow
    diagnosis: Diagnosis
    #: The test's file in the repository, and its line; empty and None if not found.
    file: str
    line: int | None
    #: The same for the place to mark: where the test failed in its file, or a step's first error.
    place: tuple[str, int | None]
    run: Run
    first_red: Run
    last_green: Run | None
    #: How long it has failed without a break, if that is longer than a flake would. Else empty.
    lasted: str
    #: Failures in a row with this signature, re-runs included.
    repeats: int
    commits_in_range: int
    #: `why` and the first next step, in a few words each.
    brief_why: str
    brief_next: str
    #: The command that runs this test alone; empty for an unknown runner.
    rerun: str

    def __repr__(self) -> str:
        return f"Judgement(test={self.test!r}, verdict={self.verdict!r}, why={self.why!r})"

    def __reduce__(self) -> Any:
        """Pickled, it carries what the evidence says, and not the evidence."""
        return self.reduced(partial(_given, self.signals), partial(_given, self.make_sparkline()))

    def reduced(
        self, signals: Callable[[], tuple[Signal, ...]], sparkline: Callable[[], Sparkline]
    ) -> Any:
        """For pickle, with these in place of the two that hold the evidence."""
        return Struct.__reduce__(
            structs.replace(self, make_signals=signals, make_sparkline=sparkline)
        )

    @cached_property
    def signals(self) -> tuple[Signal, ...]:
        return self.make_signals()

    @cached_property
    def history(self) -> tuple[Point, ...]:
        """Oldest first, ending with the judged run and any later re-runs."""
        return self.make_sparkline().points()

    @property
    def lane(self) -> Lane:
        return self.routing.lane

    @property
    def classname(self) -> str:
        return self.case.classname

    @property
    def name(self) -> str:
        return self.case.name

    @property
    def variant(self) -> str:
        return self.case.variant

    @property
    def mode(self) -> Mode | None:
        return self.diagnosis.mode

    @property
    def pattern(self) -> Pattern | None:
        return self.diagnosis.pattern

    @property
    def signature(self) -> str:
        return self.diagnosis.signature

    @property
    def said(self) -> list[str]:
        """What people have said of it, a line each."""
        return [str(each) for each in (*self.notes, self.dismissal) if each]

    @property
    def fired(self) -> RuleResult | None:
        return next((rule for rule in self.rules if rule.fired), None)

    def matches(self, text: str) -> bool:
        """Whether the text is in the test's id, as whyred or as its runner spells it."""
        spellings = (self.test, f"{self.file}::{self.name}", self.rerun)
        return any(text.casefold() in spelling.casefold() for spelling in spellings)


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """The failures of a run that have one cause and one lane. The verdict is its lead's.

    Where a cause's failures differ in lane, several problems share its `id`.
    """

    id: str
    lane: Lane
    #: What joined the tests, such as "one suspect commit, e3a91f4"; empty for a lone test.
    joined_by: str
    #: The cause first, or else the most telling.
    failures: tuple[Judgement, ...]
    #: A later commit that already touches the suspect's files.
    touched_since: str = ""
    #: Nothing shows that the tests have one cause; `joined_by` says why they may.
    guessed: bool = False

    @property
    def lead(self) -> Judgement:
        return self.failures[0]

    @property
    def verdict(self) -> Verdict:
        return self.lead.verdict

    @property
    def confidence(self) -> Confidence | None:
        return self.lead.confidence

    @property
    def origin(self) -> Origin | None:
        return self.lead.origin

    @property
    def headline(self) -> str:
        return self.lead.diagnosis.headline or "No log"

    @property
    def red_since(self) -> Run:
        return min((each.first_red for each in self.failures), key=lambda run: run.started_at)


@dataclass(frozen=True, eq=False, kw_only=True)
class Triage:
    """A judged run."""

    run: Run
    previous: Run | None
    #: By lane, then by size.
    problems: tuple[Problem, ...]
    #: These count as passed.
    passed_on_retry: tuple[FailureRow, ...]
    warnings: tuple[str, ...]
    #: What a green run rests on; empty for any other.
    assurance: str = ""
    #: The other runs that stand for its branch, if it was chosen for one.
    beside: tuple[Triage, ...] = ()
    #: The run that it is compared with, and the tests that fail there and pass here.
    base: Run | None = None
    fixed: tuple[str, ...] = ()

    @property
    def triggers(self) -> set[str]:
        """What `--fail-on` can match, `new` apart, here or in a run beside it."""
        # Results that never arrived may hide anything, and somebody has to look.
        found = set() if self.run.complete else {"incomplete", "needs-you"}
        found |= {name for each in self.failures for name in (each.verdict, each.lane)}
        return found.union(*(other.triggers for other in self.beside))

    @property
    def has_new(self) -> bool:
        """Whether `--fail-on new` matches: something may be the branch's, and cannot wait."""
        problems = self.standing_problems
        is_own = any(each.origin != "inherited" and each.lane != "can-wait" for each in problems)
        return is_own or "incomplete" in self.triggers

    @property
    def standing_problems(self) -> list[Problem]:
        """Its own and those of the runs beside it, by lane."""
        problems = (problem for each in (self, *self.beside) for problem in each.problems)
        return sorted(problems, key=lambda p: (LANES.index(p.lane), p.origin == "inherited"))

    @property
    def failures(self) -> tuple[Judgement, ...]:
        return tuple(failure for problem in self.problems for failure in problem.failures)


def _given(value: T) -> T:
    return value
