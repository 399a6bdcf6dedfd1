"""What earlier pulls did, kept as events so that it travels with the store."""

from __future__ import annotations

from collections import defaultdict
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from whyred_store import events
from whyred_store.history import History

#: What a service calls a run, a workflow or an artifact.
Id = int | str


class PullNote(Struct, frozen=True):
    """One fetch of a run. It is stored, so add optional fields and nothing else."""

    run: Id
    attempt: int
    suite: str
    #: The attempts for which it stored something.
    stored: list[int]
    #: Those dealt with, whether or not they held reports.
    artifacts: list[Id]
    #: The names of those that did, each with its matrix leg.
    legs: dict[str, str]
    #: Nothing is left to fetch, unless the run is attempted again.
    is_settled: bool


class PullLedger:
    def __init__(self, store: Path, kind: str) -> None:
        self.kinds = {PullNote: kind}
        self.artifacts: set[Id] = set()
        #: Runs, each with the attempt at which nothing was left to fetch.
        self.settled: set[tuple[Id, int]] = set()
        #: By suite, the names of the artifacts that have held reports, each with its matrix leg.
        self.legs: dict[str, dict[str, str]] = defaultdict(dict)
        self._pulled: set[tuple[Id, int]] = set()
        with closing(History(store)) as history:
            self._held = {(run.id, run.attempt) for run in history.runs}
            for logged in events.read(history.events(), self.kinds, []):
                self.add(logged.body)

    def add(self, note: PullNote) -> None:
        self.artifacts.update(note.artifacts)
        self._pulled.update((note.run, attempt) for attempt in note.stored)
        self.legs[note.suite].update(note.legs)
        if note.is_settled:
            self.settled.add((note.run, note.attempt))

    def holds(self, run: Id, attempt: int) -> bool:
        return (str(run), attempt) in self._held

    def holds_from_elsewhere(self, run: Id, attempt: int) -> bool:
        """Such as from an import in the run's own job."""
        return self.holds(run, attempt) and (run, attempt) not in self._pulled
