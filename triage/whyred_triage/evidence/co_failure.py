"""Co-failure: what the rest of the run says about one failure."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

from whyred_triage.evidence.dossier import Dossier
from whyred_triage.evidence.machine import SLOW_FACTOR
from whyred_triage.evidence.proximity import live
from whyred_triage.evidence.record import Diagnoses
from whyred_triage.wording import count

#: In a large suite, two timeouts at once are no more than chance.
_FEWEST_IN_A_WAVE = 3
#: In runs.
_LONGEST_OUTAGE = 2


class Overload(Struct, frozen=True):
    shown_by: Literal["resources", "timeouts"]
    evidence: str


class Company(Struct, frozen=True, kw_only=True):
    """One failure's place among the others. Counts leave the failure itself out."""

    in_run: int
    in_file: int
    in_shard: int
    same_cause: int
    overload: Overload | None
    #: It failed this way earlier in the streak too, on a runner that was not saturated.
    failed_unloaded: bool
    #: Other tests that found their target down, with no change to explain it.
    also_cut_off: int
    #: Other new timeouts that no change reaches.
    stray_timeouts: int
    #: Another test that timed out in the days before, where that matters.
    earlier_timeout: str


class Crowd:
    """The failures of one run."""

    def __init__(
        self,
        dossiers: Sequence[Dossier],
        diagnoses: Diagnoses,
        earlier_timeout: Callable[[Dossier], str],
    ) -> None:
        self._size = len(dossiers)
        self._earlier_timeout = earlier_timeout
        self._homes = Counter(each.home for each in dossiers)
        self._shards = Counter(each.case.shard for each in dossiers)
        self._causes = Counter(e.diagnosis.cause for e in dossiers if not e.diagnosis.generic)
        self._cut_off = {each for each in dossiers if target_down(each)}
        late = _late_without_habit(dossiers, diagnoses)
        self._late = set(late)
        self._strays = {e for e in late if e.diagnosis.mode == "timeout" and not live(e.changes)}
        by_runner = defaultdict(list)
        for each in late:
            by_runner[each.case.batch].append(each)
        self._overloads = {batch: _mass_timeouts(group) for batch, group in by_runner.items()}

    def around(self, dossier: Dossier) -> Company:
        diagnosis, timeline = dossier.diagnosis, dossier.record.timeline
        machines = dossier.record.machines
        saturated = machines.saturation(timeline.now.batch)
        overload = Overload("resources", saturated) if saturated else None
        # Others' timeouts are too thin a reason to take a test's own flake for overload.
        if not overload and (dossier in self._late or not _usual_for_it(dossier)):
            overload = self._overloads.get(dossier.case.batch)
        first_red = dossier.record.first_red
        lone = diagnosis.mode == "timeout" and not overload and not dossier.record.come_and_gone
        return Company(
            in_run=self._size - 1,
            in_file=self._homes[dossier.home] - 1,
            in_shard=self._shards[dossier.case.shard] - 1,
            same_cause=0 if diagnosis.generic else self._causes[diagnosis.cause] - 1,
            overload=overload,
            failed_unloaded=first_red is not timeline.now
            and not machines.saturation(first_red.batch),
            also_cut_off=len(self._cut_off) - (dossier in self._cut_off),
            stray_timeouts=len(self._strays) - (dossier in self._strays),
            earlier_timeout=self._earlier_timeout(dossier) if lone else "",
        )


def target_down(dossier: Dossier) -> bool:
    """The test could not reach its target, and no change is known to explain that."""
    proximity = dossier.proximity
    if not dossier.diagnosis.outage or proximity.dirty:
        return False
    # A server's own code can lie outside every import of its tests, and outages end by themselves.
    lasting = dossier.record.streak > _LONGEST_OUTAGE and proximity.range.commits > 0
    return not (lasting or live(dossier.changes) or live(proximity.since_green))


def _usual_for_it(dossier: Dossier) -> bool:
    return dossier.record.come_and_gone or dossier.record.flipped or dossier.quarantine is not None


def _late_without_habit(dossiers: Sequence[Dossier], diagnoses: Diagnoses) -> list[Dossier]:
    """The tests that ran out of time, and that never do so on a runner which keeps up."""
    past = {
        each: [
            entry
            for entry in each.record.timeline.before
            if entry.outcome != "passed" and (then := diagnoses.get(entry.place))
            if then.ran_out_of_time
        ]
        for each in dossiers
        if each.diagnosis.ran_out_of_time and each.record.passes and each.quarantine is None
    }
    homes = defaultdict(set)
    for each, entries in past.items():
        for entry in entries:
            homes[entry.batch.batch].add(each.home)

    def has_habit(dossier: Dossier) -> bool:
        machines = dossier.record.machines
        quiet = [entry.batch for entry in past[dossier] if not machines.strained(entry.batch)]
        # Once, together with these same tests, may have been an overload with no figures.
        return len(quiet) > 1 or any(len(homes[batch.batch]) == 1 for batch in quiet)

    return [each for each in past if not has_habit(each)]


def _mass_timeouts(late: list[Dossier]) -> Overload | None:
    """Tests of several files ran out of time, and the code does not account for it."""
    fresh = [each for each in late if each.record.streak == 1]
    unexplained = {each.home for each in fresh if not each.strong_suspects}
    homes = {each.home for each in late}
    evidence = (
        f"{count(len(late), 'test')} in {len(homes)} files ran out of time with no such habit"
    )
    slowdown = late[0].record.machines.slowdown(late[0].record.timeline.now.batch)
    if slowdown >= SLOW_FACTOR:
        evidence += f", and passing tests took {slowdown:.1f}× their usual time"
        shared = set.intersection(*({s.commit for s in each.strong_suspects} for each in late))
        if len(homes) > 1 and not shared:
            return Overload("timeouts", evidence)
    # A broken login page stalls every browser test, on a runner that is idle.
    measured = late[0].record.timeline.now.batch.resources.cpu_percent is not None
    one_change = bool(set.intersection(*({s.commit for s in live(e.changes)} for e in late)))
    doubtful = slowdown < SLOW_FACTOR and (measured or one_change)
    wave = len(unexplained) > 1 and len(fresh) >= _FEWEST_IN_A_WAVE and not doubtful
    return Overload("timeouts", evidence) if wave else None
