"""What running a test has shown. The events are a format: add optional fields, and nothing else."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from whyred_store import events
from whyred_store.log.schema import Event
from whyred_triage.wording import sentence, short

Conclusion = Literal[
    "culprit", "flaky", "order", "outside-the-code", "not-reproduced", "inconclusive"
]
#: `failed` is the failure in question. Any other, and a test that did not run, is `unusable`.
TrialResult = Literal["passed", "failed", "unusable"]


class Streak(Struct, frozen=True):
    """A test's unbroken failure, by the run in which it began."""

    test: int
    suite: str
    first_red: str


class Trial(Struct, frozen=True, kw_only=True):
    """One start of the runner."""

    streak: Streak
    #: A digest of the command and set-up. Trials of another recipe are not gone on from.
    recipe: str
    #: Counted from 1, on through a `prove` that goes on from an earlier one.
    number: int = 1
    commit: str
    #: Empty for the test alone; else what ran with it, or a digest of that.
    company: str = ""
    result: TrialResult
    #: What shows that a failure is the one in question: its `error`, and the test's `name`.
    clues: tuple[str, ...] = ()
    #: A digest of the error with its values, where a report gave it.
    words: str = ""
    #: Why it is unusable.
    detail: str = ""
    seconds: float = 0


class Tally(Struct, frozen=True):
    """The trials of one commit."""

    commit: str
    subject: str = ""
    passed: int = 0
    failed: int = 0
    unusable: int = 0
    #: Why the last unusable one was so.
    detail: str = ""

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.unusable


class Culprit(Struct, frozen=True):
    commit: str
    author: str
    subject: str
    at: datetime
    files: tuple[str, ...]


class Proof(Struct, frozen=True, kw_only=True):
    """All that one `prove` found out about one test. It can be shown without git."""

    streak: Streak
    test: str
    problem: str
    #: The keys of other tests of its problem, for which it speaks too.
    peers: tuple[int, ...] = ()
    conclusion: Conclusion
    #: The evidence, in a clause.
    why: str
    culprit: Culprit | None = None
    #: The commits still in question, the likeliest first.
    candidates: tuple[str, ...] = ()
    polluters: tuple[str, ...] = ()
    #: What to do next, where the trials say, and a command for it.
    remedy: str = ""
    command: str = ""
    #: CI's error, as a trial's `words`.
    words: str = ""
    #: From the last green commit to that of the run.
    line: tuple[str, ...]
    #: In the order of the line.
    trials: tuple[Tally, ...]
    #: False if the trials only say how a machine is today, so that the next `prove` starts again.
    lasts: bool = True
    #: It failed every time at the red commit, and never at the green one.
    reproduced: bool = False
    seconds: float = 0

    @property
    def is_answer(self) -> bool:
        """It says what is wrong, and not only what could be tried."""
        return self.conclusion not in ("not-reproduced", "inconclusive")

    def covers(self, commit: str) -> bool:
        return bool(commit) and any(each.startswith(commit) for each in self.line)

    @property
    def trial_count(self) -> int:
        return sum(each.total for each in self.trials)


KINDS: dict[type[Trial | Proof], str] = {Trial: "proof.trial", Proof: "proof.concluded"}


def read_proofs(stored: Iterable[Event], warnings: list[str]) -> list[events.Logged[Proof]]:
    """Oldest first."""
    return events.read(stored, {Proof: KINDS[Proof]}, warnings)


def claim(proof: Proof, *, own: bool = True) -> str:
    """The conclusion, in a clause. It is about another test unless `own`."""
    commit, it = short(proof.culprit.commit) if proof.culprit else "", "it" if own else proof.test
    return {
        "culprit": f"trials show that {commit} broke {it}",
        "flaky": f"trials show that {it} is flaky",
        "order": f"trials show that another test breaks {it}",
        "outside-the-code": f"trials show that no commit broke {it}",
        "not-reproduced": f"trials did not reproduce {it}",
        "inconclusive": f"trials did not settle {it}",
    }[proof.conclusion]


def statement(proof: Proof, *, own: bool = True) -> str:
    return sentence(f"{claim(proof, own=own)}: {proof.why}")
