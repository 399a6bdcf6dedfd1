"""Following sightings and people's decisions through the runs, to tell which are one bug."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from itertools import groupby

from whyred_store.runs import Run
from whyred_triage.findings.events import Anchor, Logged, Marked, Reopened
from whyred_triage.findings.sightings import Sighting


@dataclass(eq=False)
class Trail:
    """All that belongs to one bug."""

    #: The suspect commit when it was first seen.
    suspect: str
    returned_from: Trail | None = None
    sightings: list[tuple[Run, Sighting]] = field(default_factory=list)
    #: The code of each run that it was seen in.
    codes: set[tuple[str, str]] = field(default_factory=set)
    entries: list[Logged] = field(default_factory=list)
    #: The latest decision on it.
    closed: tuple[datetime, Marked] | None = None
    id: str = ""

    def is_over(self, run: Run, sighting: Sighting) -> bool:
        """Whether it was marked fixed, and this failure is no straggler from before the fix."""
        if not self.closed or self.closed[1].status != "fixed":
            return False
        at, marked = self.closed
        if run.code in self.codes:
            return False
        broke_anew = sighting.was_green and sighting.red_since > marked.anchor.started_at
        return broke_anew or run.started_at > at


class Ledger:
    def __init__(
        self, runs: Sequence[tuple[Run, Sequence[Sighting]]], entries: Sequence[Logged]
    ) -> None:
        self._trails: list[Trail] = []
        self._by_key: dict[Hashable, Trail] = {}
        self._by_event_id: dict[str, Trail] = {}
        self._anchored: dict[int, tuple[Trail, datetime]] = {}
        #: The trail of each failure, by its test and batch.
        self.owners: dict[tuple[int, int], Trail] = {}
        self._follow(runs, entries)
        #: Oldest first. One whose runs are all archived has no sightings.
        self.trails = _named(self._trails)

    def match(self, sighting: Sighting) -> Trail | None:
        """The bug that a failure is a re-observation of."""
        if trail := self._by_key.get(_streak(sighting)):
            return trail
        if anchored := self._anchored.get(sighting.key):
            trail, at = anchored
            if sighting.red_since <= at or not sighting.was_green:
                return trail
        if sighting.is_bug:
            return self._by_key.get(sighting.fingerprint) or self._by_key.get(sighting.suspect)
        # After one stray pass no commit is left to blame, and yet the bug has not gone.
        trail = self._by_key.get((sighting.key, sighting.signature))
        return trail if trail and sighting.repeated and not trail.closed else None

    def _follow(
        self, runs: Sequence[tuple[Run, Sequence[Sighting]]], entries: Sequence[Logged]
    ) -> None:
        present = {_run_name(run.id, run) for run, _ in runs}
        by_run: dict[Hashable, list[Logged]] = defaultdict(list)
        adrift: deque[Logged] = deque()
        for entry in sorted(entries, key=lambda entry: entry.body.anchor.started_at):
            anchor = entry.body.anchor
            name = _run_name(anchor.run, anchor)
            (by_run[name] if name in present else adrift).append(entry)
        for run, sightings in runs:
            while adrift and adrift[0].body.anchor.started_at < run.started_at:
                self._apply(adrift.popleft(), None)
            for _, problem in groupby(sightings, lambda each: (each.problem, each.is_bug)):
                self._observe(run, list(problem))
            for entry in by_run[_run_name(run.id, run)]:
                self._apply_in(run, sightings, entry)
        for entry in adrift:
            self._apply(entry, None)

    def _observe(self, run: Run, problem: Sequence[Sighting]) -> None:
        matches = [(each, self.match(each)) for each in problem]
        # A closed finding takes only failures that match it themselves, lest it hide a new bug.
        common = next((trail for _, trail in matches if trail and not trail.closed), None)
        for sighting, trail in matches:
            over = trail if trail and trail.is_over(run, sighting) else None
            if trail and not over:
                self._add(trail, run, sighting)
            elif sighting.is_bug:
                common = common or self._open(sighting.suspect)
                common.returned_from = common.returned_from or over
                self._add(common, run, sighting)

    def _open(self, suspect: str) -> Trail:
        self._trails.append(Trail(suspect))
        return self._trails[-1]

    def _add(self, trail: Trail, run: Run, sighting: Sighting) -> None:
        trail.sightings.append((run, sighting))
        trail.codes.add(run.code)
        self.owners[sighting.key, sighting.batch] = self._by_key[_streak(sighting)] = trail
        self._by_key[sighting.key, sighting.signature] = trail
        if sighting.is_bug:
            self._claim(trail, [sighting.fingerprint, "" if trail.closed else sighting.suspect])

    def _claim(self, trail: Trail, keys: Iterable[str]) -> None:
        self._by_key.update(dict.fromkeys(filter(None, keys), trail))

    def _apply_in(self, run: Run, sightings: Sequence[Sighting], entry: Logged) -> None:
        test = entry.body.anchor.test
        sighting = next((each for each in sightings if each.test == test), None)
        owner = self.owners.get((sighting.key, sighting.batch)) if sighting else None
        trail = self._apply(entry, owner)
        if sighting and not owner:
            self._add(trail, run, sighting)

    def _apply(self, entry: Logged, owner: Trail | None) -> Trail:
        body, anchor = entry.body, entry.body.anchor
        known = self._by_event_id.get(body.finding)
        trail = owner or known or self._revive(anchor)
        inherited = known.entries if known and known is not trail and not known.sightings else []
        for each in (*inherited, entry):
            trail.entries.append(each)
            if isinstance(each.body, Marked) and (not trail.closed or trail.closed[0] <= each.at):
                trail.closed = each.at, each.body
            elif isinstance(each.body, Reopened) and trail.closed and trail.closed[0] <= each.at:
                trail.closed = None
        inherited.clear()
        self._by_event_id[body.finding] = trail
        if not owner:
            self._claim(trail, [*anchor.fingerprints, anchor.suspect])
            self._anchored[anchor.test.key] = trail, anchor.started_at
        return trail

    def _revive(self, anchor: Anchor) -> Trail:
        """The trail of an event whose observation is archived, or is no longer judged a bug."""
        keys = (*anchor.fingerprints, anchor.suspect)
        alike = next(filter(None, map(self._by_key.get, keys)), None)
        if alike and not alike.entries:
            return alike
        trail = self._open(anchor.suspect)
        if alike and alike.closed and alike.closed[1].status == "fixed":
            trail.returned_from = alike
        return trail


def _run_name(run_id: str, facts: Run | Anchor) -> Hashable:
    """A run's abbreviated commit is spelled in full once another run does so."""
    return run_id, facts.attempt, facts.suite, facts.commit[:7]


def _streak(sighting: Sighting) -> Hashable:
    return sighting.key, sighting.signature, sighting.red_since


def _named(trails: list[Trail]) -> list[Trail]:
    """An id comes from the suspect commit, which more runs seldom change. An event fixes it."""
    taken: set[str] = set()
    for trail in sorted(trails, key=lambda trail: not trail.entries):
        trail.entries.sort(key=lambda entry: entry.at)
        if trail.entries:
            trail.id = trail.entries[0].body.finding
        elif trail.sightings:
            first = trail.sightings[0][1]
            trail.id = _short_digest(trail.suspect or f"{first.key} {first.red_since}")
        while trail.id in taken:
            trail.id = _short_digest(trail.id)
        taken.add(trail.id)
    return trails


def _short_digest(text: str) -> str:
    return "F-" + sha256(text.encode()).hexdigest()[:8]
