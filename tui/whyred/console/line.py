"""Messages between the console and its engine, each read while it is still being written.

A judgement's signals and sparkline follow the message that holds it. So the console draws the
verdicts while the engine is still wording their evidence.
"""

from __future__ import annotations

import copyreg
import pickle
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from socket import socket
from threading import Condition
from typing import Any

from whyred.output import unexpected
from whyred_store.records import split
from whyred_store.runs import Run
from whyred_triage.judgement import Judgement, Signal, Sparkline

#: What is raised once the other end has gone.
HUNG_UP = (EOFError, OSError, pickle.UnpicklingError)
ENDED = (
    "The process that judges runs has ended, perhaps for want of memory. "
    "Quit, and start whyred again."
)
_JUDGEMENTS_AT_ONCE = 25

_Detail = tuple[tuple[Signal, ...], Sparkline]
#: Details by their judgement's number or, last of all, why any others are missing.
_News = dict[int, _Detail] | str


class _Details:
    """Those that follow one message. Asking for one waits until it has come."""

    def __init__(self) -> None:
        self._known: dict[int, _Detail] = {}
        self._ending: str | None = None
        self._changed = Condition()

    def __reduce__(self) -> tuple[type[_Details], tuple[()]]:
        return _Details, ()

    @property
    def are_due(self) -> bool:
        return self._ending is None

    def add(self, news: _News) -> None:
        with self._changed:
            if isinstance(news, str):
                self._ending = news
            else:
                self._known |= news
            self._changed.notify_all()

    def signals(self, number: int) -> tuple[Signal, ...]:
        found = self._wait_for(number)
        return found[0] if found else (Signal("error", "Error", self._ending or "", {}),)

    def sparkline(self, number: int, first_red: Run) -> Sparkline:
        found = self._wait_for(number)
        return found[1] if found else Sparkline([], [], [], set(), first_red, set())

    def _wait_for(self, number: int) -> _Detail | None:
        with self._changed:
            self._changed.wait_for(lambda: number in self._known or not self.are_due)
            return self._known.get(number)


class Line:
    """One end of it, for one thread."""

    def __init__(self, end: socket) -> None:
        with end:  # the file keeps it open
            self._file = end.makefile("rwb")
        self._following: tuple[pickle.Unpickler, _Details] | None = None

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()

    def send(self, message: object) -> None:
        details = _Details()
        held: list[Judgement] = []

        def without_details(judgement: Judgement) -> Any:
            number = len(held)
            held.append(judgement)
            sparkline = partial(details.sparkline, number, judgement.first_red)
            return judgement.reduced(partial(details.signals, number), sparkline)

        # One pickler for all parts, so that a run is the same object in each.
        pickler = pickle.Pickler(self._file, pickle.HIGHEST_PROTOCOL)
        pickler.dispatch_table = {**copyreg.dispatch_table, Judgement: without_details}
        pickler.dump((message, details))
        self._file.flush()
        for news in _worded(held):
            pickler.dump(news)
            self._file.flush()

    def receive(self) -> Any:
        """The next message. Until `finish` has read them, its details can only be waited for."""
        self.finish()
        unpickler = pickle.Unpickler(self._file)
        message, details = unpickler.load()
        self._following = unpickler, details
        return message

    def finish(self) -> None:
        if self._following:
            (unpickler, details), self._following = self._following, None
            try:
                while details.are_due:
                    details.add(unpickler.load())
            except HUNG_UP:
                details.add(ENDED)


def _worded(judgements: list[Judgement]) -> Iterator[_News]:
    """The first of each problem first, as those are on screen."""
    problems = split(range(len(judgements)), lambda n: (judgements[n].problem, judgements[n].lane))
    turns = (turn for numbers in problems for turn in enumerate(numbers))
    order = [number for _, number in sorted(turns)]
    try:
        for start in range(0, len(order), _JUDGEMENTS_AT_ONCE):
            some = order[start : start + _JUDGEMENTS_AT_ONCE]
            yield {n: (judgements[n].make_signals(), judgements[n].make_sparkline()) for n in some}
    except Exception as error:
        yield unexpected(error)
    else:
        yield ""
