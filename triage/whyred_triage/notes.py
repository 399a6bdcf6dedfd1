"""What people said of failures: notes, and dismissals of findings. Each lasts for one streak."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from whyred_store import events
from whyred_store.log.schema import Event
from whyred_store.records import TestId
from whyred_store.runs import Run

_Time = Annotated[datetime, Meta(tz=True)]
_DISMISSALS = {"wontfix": "will not fix", "false_positive": "not a bug"}


class Note(Struct, frozen=True):
    text: str
    owner: str
    by: str
    at: datetime

    def __str__(self) -> str:
        said = ": ".join(filter(None, (self.owner and f"{self.owner} has it", self.text)))
        return f"{said} ({self.by}, {self.at:%Y-%m-%d})"


class Dismissal(Struct, frozen=True):
    finding: str
    status: str
    note: str
    by: str
    at: datetime

    def __str__(self) -> str:
        said = ": ".join(filter(None, (_DISMISSALS[self.status], self.note)))
        return f"{self.finding} is dismissed, {said} ({self.by}, {self.at:%Y-%m-%d})"


class Noted(Struct, frozen=True, kw_only=True):
    """As stored. This shape is a format: add optional fields, and nothing else."""

    text: str
    owner: str
    by: str
    #: The run that was red, and the keys of the problem's tests.
    suite: str
    branch: str
    started_at: _Time
    tests: tuple[int, ...]


class _Anchor(Struct):
    suite: str
    started_at: _Time
    classname: str
    name: str
    variant: str


class _Moved(Struct):
    """As much of a finding's move as shows a dismissal, so that no finding need be derived."""

    finding: str
    anchor: _Anchor
    by: str
    status: str = "open"
    note: str = ""


class _Reopened(_Moved):
    pass


KINDS = {Noted: "problem.noted"}
MARKED, REOPENED = "finding.marked", "finding.reopened"


class Notes:
    def __init__(self, stored: Sequence[Event], warnings: list[str]) -> None:
        self._notes: dict[int, list[events.Logged[Noted]]] = defaultdict(list)
        for entry in events.read(stored, KINDS, warnings):
            for test in entry.body.tests:
                self._notes[test].append(entry)
        self._moves: dict[int, list[events.Logged[_Moved]]] = defaultdict(list)
        moves = events.read(stored, {_Moved: MARKED, _Reopened: REOPENED}, [])
        for move in {each.body.finding: each for each in moves}.values():
            anchor = move.body.anchor
            self._moves[TestId(anchor.classname, anchor.name, anchor.variant).key].append(move)

    def on(self, test: int, streak: Sequence[Run]) -> list[Note]:
        return [
            Note(body.text, body.owner, body.by, at)
            for at, body in self._notes.get(test, ())
            if any(run.branch == body.branch for run in streak) and _is_within(body, streak)
        ]

    def dismissal(self, test: int, streak: Sequence[Run]) -> Dismissal | None:
        """`streak` are the runs since it began to fail as it does now."""
        for at, body in self._moves.get(test, ()):
            if body.status in _DISMISSALS and _is_within(body.anchor, streak):
                return Dismissal(body.finding, body.status, body.note, body.by, at)
        return None


def latest_owner(notes: Sequence[Note]) -> str:
    return next((note.owner for note in reversed(notes) if note.owner), "")


def together(notes: Iterable[Note]) -> tuple[Note, ...]:
    return tuple(sorted(set(notes), key=lambda note: note.at))


def _is_within(then: Noted | _Anchor, streak: Sequence[Run]) -> bool:
    """By time, since that run may have been archived or imported anew."""
    times = [run.started_at for run in streak if run.suite == then.suite]
    return bool(times) and min(times) <= then.started_at <= max(times)
