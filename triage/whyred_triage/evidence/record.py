"""Reproducibility: how the test has passed and failed, and whether this failure is an old one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec import Struct

from whyred_store.runs import Code, Run
from whyred_triage.checkout.model import Changes
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.evidence.episodes import Episode, EpisodeFinder
from whyred_triage.evidence.flips import flipped_code, is_flip, is_recovery, is_strict_flip
from whyred_triage.evidence.machine import Machines
from whyred_triage.evidence.timeline import RunResult, Timeline
from whyred_triage.settings import Settings

Diagnoses = Mapping[tuple[int, int], Diagnosis]


class Record(Struct, frozen=True, kw_only=True):
    timeline: Timeline
    machines: Machines
    last_green: RunResult | None
    first_red: RunResult
    #: Failures in a row, later re-runs included.
    streak: int
    #: In the window before the streak. A pass on a retry counts among both.
    passes: int
    earlier_failures: int
    passes_in_a_row: int
    #: Failures with today's signature in the streak and in later re-runs, this one included.
    repeats: int
    strict_flips: frozenset[Code]
    #: Other results on the judged run's code and environment.
    passes_here: int
    failures_here: int
    #: The passes that show this very failure to have gone by itself.
    recoveries: Sequence[RunResult]
    #: It passed on this code in another environment, which is no strict flip.
    passed_elsewhere: bool
    #: It passed on a developer's machine, which clears no bug that only CI shows.
    passed_locally: bool
    episodes: Sequence[Episode]
    #: Those that show that this signature has come and gone.
    gone_by_itself: Sequence[Episode]
    #: An earlier failure had the very same message, compared values and all.
    same_words: bool
    #: Passes before the first red, back to an uncured failure with today's signature.
    clean_greens: int
    #: The share of the window's runs that failed, and of the latest that failed or were retried.
    fail_rate: float
    flakiness: float

    @property
    def flipped(self) -> bool:
        """This very failure is one half of a strict flip."""
        return self.passes_here > 0

    @property
    def has_lasted(self) -> bool:
        """This signature was once a breakage, so its brief showings promise no recovery."""
        return any(episode.lasting for episode in self.episodes)

    @property
    def come_and_gone(self) -> bool:
        return bool(self.gone_by_itself)


def read_record(
    timeline: Timeline,
    today: Diagnosis,
    diagnoses: Diagnoses,
    compare: Callable[[Run, Run], Changes],
    machines: Machines,
    settings: Settings,
) -> Record:
    before, now = timeline.before, timeline.now
    everything, strict = timeline.everything, partial(is_strict_flip, machines)

    def on_code_of(entry: RunResult) -> list[RunResult]:
        code = entry.run.code
        return [each for each in everything if each.run.code == code]

    def recoveries(red: RunResult) -> list[RunResult]:
        return [each for each in on_code_of(red) if is_recovery(machines, red, each)]

    same_code = [each for each in on_code_of(now) if each is not now]
    elsewhere = [e for e in same_code if is_flip(now, e) and not strict(now, e)]
    # A message that says nothing of the cause may not excuse a failure by having been seen.
    same = {
        entry.place
        for entry in (*before, *timeline.side)
        if not today.generic and entry.outcome != "passed" and _alike(entry, today, diagnoses)
    }
    episodes = EpisodeFinder(
        alike=same,
        recoveries=recoveries,
        compare=compare,
        machines=machines,
        ran_out_of_time=today.ran_out_of_time,
        settings=settings,
    ).find(before, timeline.side)
    # A re-run on another machine may print the same failure with other frames.
    failed_again = (diagnoses.get(entry.place) for entry in timeline.later if entry.failed)
    outcomes = [entry.outcome for entry in before]
    latest, failures = outcomes[-settings.flakiness_runs :], outcomes.count("failed")
    return Record(
        timeline=timeline,
        machines=machines,
        last_green=before[-1] if before else None,
        streak=len(timeline.streak) + sum(entry.failed for entry in timeline.later),
        passes=len(before) - failures,
        earlier_failures=len(before) - outcomes.count("passed"),
        passes_in_a_row=outcomes[::-1].index("failed") if failures else len(before),
        first_red=next((e for e in timeline.streak if _alike(e, today, diagnoses)), now),
        repeats=sum(e is now or _alike(e, today, diagnoses) for e in timeline.streak)
        + sum(each is not None and each.is_like(today) for each in failed_again),
        strict_flips=flipped_code(everything, strict),
        recoveries=recoveries(now),
        passes_here=sum(strict(now, entry) for entry in same_code),
        failures_here=sum(e.failed and not machines.differ(e.batch, now.batch) for e in same_code),
        passed_elsewhere=any(entry.batch.is_local == now.batch.is_local for entry in elsewhere),
        passed_locally=any(entry.batch.is_local and not now.batch.is_local for entry in elsewhere),
        episodes=episodes,
        gone_by_itself=_gone_by_itself(episodes),
        same_words=any(diagnoses[place].message == today.message for place in same),
        clean_greens=_clean_greens(before, episodes) if episodes else len(before) - failures,
        fail_rate=failures / max(1, len(before)),
        flakiness=(len(latest) - latest.count("passed")) / max(1, len(latest)),
    )


def _gone_by_itself(episodes: Sequence[Episode]) -> Sequence[Episode]:
    if not episodes or any(each.lasting for each in episodes):
        return ()
    proven = [each for each in episodes if each.ending in ("flipped", "recovered")]
    # One bug may be fixed and come back, but hardly twice.
    brief = [each for each in episodes if each.ending == "unverified" and each.length <= 2]
    return proven + (brief if len(brief) >= 2 else [])


def _alike(entry: RunResult, today: Diagnosis, diagnoses: Diagnoses) -> bool:
    then = diagnoses.get(entry.place)
    return then is not None and then.signature == today.signature


def _clean_greens(before: Sequence[RunResult], episodes: Sequence[Episode]) -> int:
    uncured = {episode.last for episode in episodes if episode.ending not in ("cured", "machine")}
    greens = 0
    for entry in reversed(before):
        if entry.run in uncured:
            break
        greens += not entry.failed
    return greens
