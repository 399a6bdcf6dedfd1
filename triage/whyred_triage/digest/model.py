"""A hand-over, as the console, the markdown and the JSON render it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from whyred_store.records import TestId
from whyred_store.runs import Run
from whyred_triage.judgement import Lane, Step, Verdict
from whyred_triage.notes import Dismissal, Note

Part = Literal["new", "still_red", "fixed", "flaky"]
TITLES: dict[Part, str] = {
    "new": "New",
    "still_red": "Still red",
    "fixed": "Mended",
    "flaky": "Flaky",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Item:
    """Tests that fared alike."""

    part: Part
    tests: tuple[TestId, ...]
    headline: str
    #: What is known of it, in a sentence.
    about: str
    first_red: Run
    last_red: Run
    #: How many of the period's runs it failed in.
    red_runs: int
    #: The culprit or, once mended, the commit that mended it. Empty unless one may be named.
    commit: str = ""
    #: These are for what is red now.
    verdict: Verdict | None = None
    lane: Lane | None = None
    next_step: Step | None = None
    notes: tuple[Note, ...] = ()
    dismissal: Dismissal | None = None

    @property
    def said(self) -> list[str]:
        return [str(each) for each in (*self.notes, self.dismissal) if each]


@dataclass(frozen=True, eq=False, kw_only=True)
class Digest:
    since: datetime
    until: datetime
    branch: str
    #: The period's full runs, and those of them with a failure.
    runs: int
    red_runs: int
    #: By part, the gravest or costliest first.
    items: tuple[Item, ...]
    warnings: tuple[str, ...]

    def of(self, part: Part) -> list[Item]:
        return [item for item in self.items if item.part == part]
