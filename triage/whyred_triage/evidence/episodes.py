"""The earlier times that a test failed as it does today, and what ended each."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from datetime import timedelta
from itertools import groupby
from typing import Literal

from msgspec import Struct

from whyred_store.runs import Run
from whyred_triage.checkout.model import Changes, Closeness
from whyred_triage.evidence.machine import Machines
from whyred_triage.evidence.proximity import live
from whyred_triage.evidence.timeline import RunResult
from whyred_triage.settings import Settings

#: `machine`: it came and went with an overload or an environment, so the test was not at fault.
#: `unverified`: it stopped, but git cannot say whether by a fix, or was not asked.
Ending = Literal["flipped", "recovered", "cured", "machine", "unverified"]
Cure = Literal["unknown", "near", "far", "none"]
_ENDINGS: dict[Cure, Ending] = {"unknown": "unverified", "near": "cured", "none": "recovered"}

#: Many failures in an afternoon of re-runs are a flake's bad luck, and no breakage.
_LASTING_FROM = timedelta(days=1)


def cure(changes: Changes, red: Run, green: Run) -> Cure:
    """How near to the test the changes between a failure and the next pass came."""
    # No commit between different ones means that an ancestor ran, which proves nothing.
    if changes.unknown or (red.commit and green.commit and not changes.commits):
        return "unknown"
    return "near" if live(changes, Closeness.DIRECT) else "far" if live(changes) else "none"


def is_lasting(results: Sequence[RunResult], fewest: int) -> bool:
    """Whether these results in a row are failures that went on long enough to be a breakage."""
    took = results[-1].run.started_at - results[0].run.started_at
    return results[0].failed and len(results) >= fewest and took >= _LASTING_FROM


class Episode(Struct, frozen=True):
    """Failures in a row, one or more of them with today's signature."""

    last: Run
    length: int
    ending: Ending
    #: It went on long enough to have been a breakage.
    lasting: bool = False


class EpisodeFinder(Struct, frozen=True, kw_only=True):
    #: The places of the failures that have today's signature.
    alike: Collection[tuple[int, int]]
    recoveries: Callable[[RunResult], Sequence[RunResult]]
    compare: Callable[[Run, Run], Changes]
    machines: Machines
    ran_out_of_time: bool
    settings: Settings

    def find(self, before: Sequence[RunResult], side: Sequence[RunResult]) -> list[Episode]:
        """`before` must end with a pass."""
        if not self.alike:
            return []
        episodes = [
            Episode(entry.run, 1, "flipped")
            for entry in (*side, *(entry for entry in before if not entry.failed))
            if entry.place in self.alike and self.recoveries(entry)
        ]
        stretches = [list(group) for _, group in groupby(before, lambda entry: entry.failed)]
        for index, stretch in enumerate(stretches):
            if reds := [entry for entry in stretch if entry.failed and entry.place in self.alike]:
                green = stretches[index - 1][-1] if index else None
                ending = self._ending(green, reds, stretches[index + 1][0])
                lasting = is_lasting(stretch, self.settings.lasting_streak)
                episodes.append(Episode(reds[-1].run, len(stretch), ending, lasting))
        return episodes

    def _ending(
        self, green: RunResult | None, reds: list[RunResult], recovery: RunResult
    ) -> Ending:
        machines = self.machines
        if self.ran_out_of_time and all(machines.saturation(red.batch) for red in reds):
            return "machine"
        came_with_it = green is not None and machines.differ(green.batch, reds[0].batch)
        if came_with_it and machines.differ(reds[-1].batch, recovery.batch):
            return "machine"
        if any(map(self.recoveries, reds)):
            return "flipped"
        return self._by_commits(green.run if green else None, [r.run for r in reds], recovery.run)

    def _by_commits(self, green: Run | None, reds: list[Run], recovery: Run) -> Ending:
        changes = self.compare(reds[-1], recovery)
        found = cure(changes, reds[-1], recovery)
        if found != "far":
            return _ENDINGS[found]
        # A bug further away came with a change and went with one: to the same file, or after
        # more failures than a flake has.
        mended = {file for suspect in live(changes) for file in suspect.files}
        onset = live(self.compare(green, reds[0])) if mended and green else []
        outlasted = len(reds) > self.settings.plausible_streak
        is_fix = any(outlasted or mended.intersection(suspect.files) for suspect in onset)
        return "cured" if is_fix else "recovered"
