"""A finding, and what is recorded of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from whyred_store.records import TestId
from whyred_store.runs import Run
from whyred_triage.judgement import Step
from whyred_triage.prove.reading import Result

Severity = Literal["critical", "high", "medium", "low", "info"]
Decision = Literal["fixed", "false_positive", "wontfix"]
#: Nobody sets `withdrawn`: it is an open finding whose tests flipped or recovered with no change.
Status = Literal["open", "fixed", "false_positive", "wontfix", "withdrawn"]

SEVERITIES: tuple[Severity, ...] = ("critical", "high", "medium", "low", "info")
DECISIONS: tuple[Decision, ...] = ("fixed", "false_positive", "wontfix")
STATUSES: tuple[Status, ...] = ("open", *DECISIONS, "withdrawn")
#: The category of every finding that is not about security.
FUNCTIONAL = "functional"


@dataclass(frozen=True, slots=True)
class Observation:
    """One test's failure in one run."""

    run: Run
    test: TestId
    signature: str
    fingerprint: str


@dataclass(frozen=True, slots=True)
class Move:
    status: Decision | Literal["open"]
    by: str
    at: datetime
    note: str


@dataclass(frozen=True, slots=True)
class Verification:
    result: Result
    by: str
    at: datetime
    #: The id of the run that it added to the history, if any, and the commit that was checked out.
    run: str
    commit: str
    #: The other error, or why the test did not run.
    detail: str


@dataclass(frozen=True, slots=True)
class Ticket:
    tracker: str
    key: str
    url: str
    by: str
    at: datetime


@dataclass(frozen=True, eq=False, kw_only=True)
class Finding:
    """One real bug, however many tests and runs have shown it."""

    id: str
    status: Status
    #: The error, on one line.
    title: str
    severity: Severity
    severity_why: str
    #: An OWASP category, `security` where none can be told, or `functional`.
    category: str
    #: The endpoint or page, or else the suspect source file.
    place: str
    #: Shared by related findings: the id of the oldest of them.
    cluster: str
    #: The failure has not repeated yet.
    provisional: bool
    #: What the evidence guard misses; empty if it may be filed.
    held: str
    #: Why it looks like no bug after all; empty if it stands.
    withdrawn: str
    #: The run since which all its tests pass; None while one does not.
    passing_since: Run | None
    #: The id of the fixed finding that came back as this one.
    returned_from: str
    #: The likeliest commit, and its subject.
    suspect: str
    suspect_subject: str
    #: What `prove` showed, in a sentence; empty if it was not run.
    proof: str
    owners: tuple[str, ...]
    #: Where the error arose in the repository; empty and None if not known.
    file: str
    line: int | None
    #: The most telling observation, from which the evidence comes.
    lead: Observation
    #: The command that runs the lead's test alone; empty for an unknown runner.
    rerun: str
    #: These three are oldest first.
    observations: tuple[Observation, ...] = field(repr=False)
    moves: tuple[Move, ...]
    verifications: tuple[Verification, ...]
    ticket: Ticket | None

    @property
    def tests(self) -> list[TestId]:
        return list(dict.fromkeys(each.test for each in (self.lead, *self.observations)))

    @property
    def is_closed(self) -> bool:
        return self.status in DECISIONS

    @property
    def runs(self) -> list[Run]:
        return list(dict.fromkeys(each.run for each in self.observations))

    @property
    def fingerprints(self) -> list[str]:
        return sorted({each.fingerprint for each in self.observations})

    @property
    def remarks(self) -> list[str]:
        """What a list should say of it besides its status. A narrow one loses the last."""
        applies = {
            self.ticket.key if self.ticket else "": self.ticket,
            "passing": self.passing_since and self.status != "withdrawn",
            "held": self.held and self.status == "open",
            "provisional": self.provisional and self.status == "open",
            "returned": self.returned_from,
        }
        return [remark for remark, holds in applies.items() if holds]


@dataclass(frozen=True, slots=True)
class Filing:
    """What `file` did with one finding."""

    #: `shown`: nothing was sent. `already`: it had a ticket, in the store or on the tracker.
    outcome: Literal["shown", "filed", "already"]
    finding: Finding
    #: The ticket's title, and its text as markdown.
    title: str
    body: str


@dataclass(frozen=True, slots=True)
class Aside:
    """A stale test or an environment issue in a suite's newest run. It is never a finding."""

    kind: Literal["STALE_TEST", "ENVIRONMENT_ISSUE"]
    title: str
    why: str
    #: The label of the run in which it was first red.
    since: str
    tests: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Standing:
    """How one failure stands among the findings."""

    word: Literal["new", "seen before", "ticketed", "dismissed"]
    #: None for a bug that has not reached the default branch.
    finding: Finding | None


@dataclass(frozen=True, slots=True)
class Exhibit:
    """A screenshot or page snapshot."""

    kind: Literal["screenshot", "snapshot"]
    name: str
    #: Where the store keeps it; None until the report is imported.
    path: Path | None


@dataclass(frozen=True, kw_only=True)
class Exhibits:
    """What the failing attempt left behind, redacted. Texts are empty where it left none."""

    error: str
    request: str
    response: str
    exhibits: tuple[Exhibit, ...]
    steps: tuple[Step, ...]
