"""Deciding which reports form a run, and which of a run's reports are matrix legs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise

from whyred_store.ingest import names
from whyred_store.ingest.discovery import Found, Route
from whyred_store.records import split

#: Reports that start further apart than this are of different runs.
PAUSE = timedelta(hours=6)
#: The same, for reports of the same tests whose names show no leg.
LEG_PAUSE = timedelta(hours=1)
#: The same, for names that differ in a number, such as a version.
VERSION_PAUSE = timedelta(minutes=15)

Run = list[Found]


def shared_depth(reports: Sequence[Found]) -> int:
    """The length of the route to the innermost folder that holds them all."""
    folders = zip(*(found.route[:-1] for found in reports), strict=False)
    differing = (depth for depth, level in enumerate(folders) if len(set(level)) > 1)
    return next(differing, min(len(found.route) for found in reports) - 1)


def overlap(groups: Sequence[Run]) -> bool:
    """Whether two of the groups ran mostly the same tests."""
    if len(groups) < 2:
        return False
    owners: dict[int, int] = {}
    sizes = []
    for number, group in enumerate(groups):
        tests = frozenset[int]().union(*(found.tests for found in group))
        sizes.append(len(tests))
        common = Counter(owners.setdefault(test, number) for test in tests)
        # Only the start of a large file is seen, and its tests may be shuffled.
        seen = min(found.share_seen for found in group)
        for other, count in common.items():
            if other != number and count > seen * min(sizes[other], len(tests)) / 2:
                return True
    return False


def _rivals(groups: Sequence[Run], depth: int) -> list[Run]:
    """The groups, less the files that only hold other attempts at their neighbours' tests."""

    def is_attempt(found: Found) -> bool:
        inner = found.route[depth:]
        is_beside = len(inner) == 1 or inner[0] == "test_attempts"
        return is_beside and (found.kind == "allure" or bool(names.retry(inner)))

    return [group for group in groups if not all(map(is_attempt, group))]


@dataclass
class Layout:
    """Groups reports from the innermost folders outwards."""

    #: Set when the tests and names did not settle it.
    doubts: set[str] = field(default_factory=set)

    def runs(self, reports: Run) -> list[Run]:
        if len(reports) < 2:
            return [reports] if reports else []
        depth = shared_depth(reports)
        children = split(reports, lambda found: found.route[depth])
        groups = [run for child in children for run in self.runs(child)]
        return [
            run
            for dated in split(groups, lambda run: names.occasion(_name(run, depth)))
            for close in _split_at_pauses(dated, PAUSE)
            for run in self._split_repeats(close, depth, 0)
        ]

    def _split_repeats(self, groups: list[Run], depth: int, position: int) -> list[Run]:
        """Where the same tests come again, part the groups by the numbers in their names."""
        serials = {id(run): names.serial(_name(run, depth)) for run in groups}
        has_more = any(len(serial) > position for serial in serials.values())
        legs = split(_rivals(groups, depth), lambda run: names.known_leg(run[0].route[depth:]))
        has_repeats = any(map(overlap, legs))
        if has_repeats and has_more:
            marks = {key: "".join(own[position : position + 1]) for key, own in serials.items()}
            parts = split(groups, lambda run: marks[id(run)])
            if _are_legs({marks[id(part[0])]: [f for run in part for f in run] for part in parts}):
                parts = [groups]
            times = [time for run in groups if (time := _start(run))]
            if len(parts) > 1 and times and max(times) - min(times) < timedelta(minutes=5):
                self.doubts.add("runs")
            return [run for part in parts for run in self._split_repeats(part, depth, position + 1)]
        clusters = _split_at_pauses(groups, LEG_PAUSE) if has_repeats else [groups]
        return [[found for run in cluster for found in run] for cluster in clusters]

    def legs(self, runs: Sequence[Run]) -> dict[Found, str]:
        """Each report's matrix leg. Names such as `linux` count once some run has two of them."""
        reports = [found for run in runs for found in run]
        depth = shared_depth(reports) if reports else 0
        known = {f: names.known_leg(f.route[min(f.above + 1, depth) :]) for f in reports}
        if not any(len({known[found] for found in run} - {""}) > 1 for run in runs):
            known = dict.fromkeys(known, "")
        legs = {}
        for run in runs:
            for same in split(run, known.__getitem__):
                for found, words in self._other_legs(same).items():
                    legs[found] = "-".join(filter(None, (known[found], *words)))
        return legs

    def _other_legs(self, reports: Run) -> dict[Found, Route]:
        """Where a run holds the same tests twice, the words in which the paths differ."""
        if len(reports) < 2:
            return dict.fromkeys(reports, ())
        depth = shared_depth(reports)
        children = split(reports, lambda found: found.route[depth])
        labels: dict[Found, Route] = {}
        for child in children:
            labels |= self._other_legs(child)
        if overlap(rivals := _rivals(children, depth)):
            self.doubts.add("legs")
            spoken = [names.words(child[0].route[depth]) for child in rivals]
            common = set(spoken[0]).intersection(*spoken)
            for child, words in zip(rivals, spoken, strict=True):
                own = [word for word in words if word not in common]
                if names.is_stable(child[0].route[depth]) or not any(map(str.isdigit, own)):
                    for found in child:
                        labels[found] = (*filter(names.is_stable, own), *labels[found])
        return labels


def _are_legs(numbered: dict[str, Run]) -> bool:
    """Whether reports ran side by side, or started together under numbers that are no count."""
    timed = [(start, run) for run in numbered.values() if (start := _start(run))]
    digits = [re.sub(r"\D", "", mark) for mark in numbered]
    if len(timed) < len(numbered) or not any(digits) or not all(map(names.is_stable, numbered)):
        return False
    timed.sort(key=lambda pair: pair[0])
    is_count = min(int(number or 0) for number in digits) <= 1
    if not is_count and timed[-1][0] - timed[0][0] <= VERSION_PAUSE:
        return True
    return any(
        # Many runners give the start in whole seconds.
        (following - start).total_seconds() + 1 < max(found.took for found in run)
        for (start, run), (following, _) in pairwise(timed)
    )


def _name(run: Run, depth: int) -> str:
    """The part of the path below `depth` that all of a group's reports share."""
    end = shared_depth(run) if len(run) > 1 else None
    shared = names.without_repeat("/".join(run[0].route[depth:end]))
    # Files that were grouped by a date in their names keep it.
    paths = (names.without_repeat("/".join(found.route[depth:])) for found in run)
    occasions = set(map(names.occasion, paths))
    is_lost = len(occasions) == 1 and not names.occasion(shared)
    return f"{shared}/{occasions.pop()}" if is_lost else shared


def _start(run: Run) -> datetime | None:
    times = (found.time or names.named_time("/".join(found.route[found.above :])) for found in run)
    return min(filter(None, times), default=None)


def _split_at_pauses(groups: list[Run], pause: timedelta) -> list[list[Run]]:
    starts = [(_start(run), run) for run in groups]
    timed = sorted(((time, run) for time, run in starts if time), key=lambda pair: pair[0])
    clusters = [[run for _, run in timed[:1]]]
    for (previous, _), (time, run) in pairwise(timed):
        if time - previous > pause:
            clusters.append([])
        clusters[-1].append(run)
    if len(clusters) == 1:
        return [groups]
    return clusters + [[run] for time, run in starts if not time]
