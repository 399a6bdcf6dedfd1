"""Sending a finding's ticket, at most once whatever goes wrong on the way."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from typing import TypeVar

from whyred_store.errors import WhyredError
from whyred_store.log.address import Store
from whyred_store.web import Patience
from whyred_triage.findings import events
from whyred_triage.findings.events import Anchor, Filed, Logged, Refused, Sending
from whyred_triage.findings.exports.sheet import Sheet
from whyred_triage.findings.model import Finding
from whyred_triage.findings.trackers.tracker import (
    BusyError,
    Issue,
    RefusedError,
    Tracker,
    UnsureError,
)

T = TypeVar("T")
_LOOKS_AFTER_A_LOST_REPLY = 3


def in_doubt(entries: Sequence[Logged]) -> list[Sending]:
    """The requests of which it is not known whether they made a ticket."""
    doubts: list[Sending] = []
    for _, body in entries:
        if isinstance(body, Sending):
            doubts.append(body)
        elif isinstance(body, Refused) and doubts:
            doubts.pop()
    return doubts


def _attempts(entries: Sequence[Logged]) -> int:
    return sum(isinstance(body, Sending) for _, body in entries)


class Filer:
    """Files one finding. `entries` reads its events afresh, for where no lock keeps others out."""

    def __init__(
        self,
        finding: Finding,
        tracker: Tracker,
        store: Store,
        by: str,
        patience: Patience,
        entries: Callable[[], Sequence[Logged]],
    ) -> None:
        self._finding = finding
        self._tracker = tracker
        self._to = tracker.name.lower()
        self._store = store
        self._about = finding.id, Anchor.of(finding), by
        self._patience = patience
        self._entries = entries

    def file(self, sheet: Sheet, known: Sequence[Logged], *, resend: bool) -> bool:
        """Record the ticket, and say whether it is new. One that the tracker has is adopted."""
        doubts, attempts = in_doubt(known), _attempts(known)
        earlier = [each.marker for each in doubts if each.tracker == self._to]
        marker = earlier[0] if earlier else self._ask(partial(self._tracker.marker, self._finding))
        for tried in count(1):
            if issue := self._find(marker):
                self._record(issue)
                return False
            is_safe = self._tracker.keeps_markers_unique and len(earlier) == len(doubts)
            if doubts and not (resend or is_safe):
                raise WhyredError(self._doubt(doubts[-1].tracker))
            try:
                self._record(self._send(sheet, marker, attempts + tried))
                break
            except BusyError as error:
                self._patience.wait(str(error), tried, error.seconds)
        return True

    def _send(self, sheet: Sheet, marker: str, attempts: int) -> Issue:
        events.append(self._store, [Sending(*self._about, self._to, marker)])
        # Each announces itself before it looks, so of two at least one sees the other.
        if _attempts(self._entries()) > attempts:
            events.append(self._store, [Refused(*self._about, self._to)])
            raise WhyredError(
                f"Someone else is filing {self._finding.id}, so nothing was sent. "
                "Try again in a moment."
            )
        try:
            return self._tracker.create(self._finding, sheet, marker)
        except RefusedError:
            events.append(self._store, [Refused(*self._about, self._to)])
            raise
        except UnsureError as error:
            if issue := self._await(marker):
                return issue
            raise WhyredError(f"{error} {self._doubt(self._to)}") from error

    def _await(self, marker: str) -> Issue | None:
        """Jira's search shows a new ticket only after a while."""
        with suppress(WhyredError):
            for look in range(1, _LOOKS_AFTER_A_LOST_REPLY + 1):
                self._patience.wait(f"Looking whether {self._tracker.name} made the ticket", look)
                if issue := self._tracker.find(marker):
                    return issue
        return None

    def _find(self, marker: str) -> Issue | None:
        return self._ask(partial(self._tracker.find, marker))

    def _ask(self, question: Callable[[], T]) -> T:
        """A question changes nothing, so it can always be put again."""
        tried = 0
        while True:
            tried += 1
            try:
                return question()
            except BusyError as error:
                self._patience.wait(str(error), tried, error.seconds)
            except UnsureError as error:
                self._patience.wait(str(error).partition(". ")[0].removesuffix("."), tried)

    def _record(self, issue: Issue) -> None:
        try:
            events.append(self._store, [Filed(*self._about, self._to, *issue)])
        except WhyredError as error:
            raise WhyredError(f"{self._finding.id} is filed as {issue.key}. {error}") from error

    def _doubt(self, tracker: str) -> str:
        again = f"whyred findings file {self._finding.id} --to {tracker} --yes"
        advice = "" if tracker == "linear" else " If you are sure that it has none, add --resend."
        return (
            f"{tracker.capitalize()} may have made a ticket for {self._finding.id}, so no other is "
            f"sent. In a few minutes, run `{again}` to look for it.{advice}"
        )
