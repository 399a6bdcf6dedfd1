"""Co-failure: what the rest of the run says about one failure."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from whyred_triage.evidence.cascades import find_cascades
from whyred_triage.evidence.machine import SLOW_FACTOR
from whyred_triage.evidence.model import Company, Evidence, Overload
from whyred_triage.evidence.outages import find_outages
from whyred_triage.evidence.proximity import live
from whyred_triage.evidence.record import Diagnoses
from whyred_triage.wording import count

#: In a large suite, two timeouts at once are no more than chance.
_FEWEST_IN_A_WAVE = 3


class CoFailures:
    """The failures of one run."""

    def __init__(
        self,
        failures: Sequence[Evidence],
        diagnoses: Diagnoses,
        earlier_timeout: Callable[[Evidence], str],
    ) -> None:
        self._size = len(failures)
        self._earlier_timeout = earlier_timeout
        self._homes = Counter(each.home for each in failures)
        self._shards = Counter(each.case.shard for each in failures)
        self._causes = Counter(e.diagnosis.cause for e in failures if not e.diagnosis.generic)
        self._cascades = find_cascades(failures)
        self._outages = find_outages([each for each in failures if each not in self._cascades])
        # Waiting for a service that is down says nothing of the runner.
        late = _late_without_habit([e for e in failures if e not in self._outages], diagnoses)
        self._late = set(late)
        self._strays = {e for e in late if e.diagnosis.mode == "timeout" and not live(e.changes)}
        by_runner = defaultdict(list)
        for each in late:
            by_runner[each.case.batch].append(each)
        self._overloads = {batch: _mass_timeouts(group) for batch, group in by_runner.items()}

    def around(self, failure: Evidence) -> Company:
        diagnosis, timeline = failure.diagnosis, failure.record.timeline
        machines = failure.record.machines
        saturated = machines.saturation(timeline.now.batch)
        overload = Overload("resources", saturated) if saturated else None
        # Others' timeouts are too thin a reason to take a test's own flake for overload.
        in_outage = failure in self._outages
        if not (overload or in_outage) and (failure in self._late or not _usual_for_it(failure)):
            overload = self._overloads.get(failure.case.batch)
        first_red = failure.record.first_red
        lone = diagnosis.mode == "timeout" and not overload and not failure.record.come_and_gone
        return Company(
            in_run=self._size - 1,
            in_file=self._homes[failure.home] - 1,
            in_shard=self._shards[failure.case.shard] - 1,
            same_cause=0 if diagnosis.generic else self._causes[diagnosis.cause] - 1,
            overload=overload,
            failed_unloaded=first_red is not timeline.now
            and not machines.saturation(first_red.batch),
            also_cut_off=len(self._outages) - 1 if in_outage else 0,
            host_down=self._outages.get(failure, ""),
            cascade=self._cascades.get(failure),
            stray_timeouts=len(self._strays) - (failure in self._strays),
            earlier_timeout=self._earlier_timeout(failure) if lone and not in_outage else "",
        )


def _usual_for_it(failure: Evidence) -> bool:
    return failure.record.come_and_gone or failure.record.flipped or failure.quarantine is not None


def _late_without_habit(failures: Sequence[Evidence], diagnoses: Diagnoses) -> list[Evidence]:
    """The tests that ran out of time, and that never do so on a runner which keeps up."""
    past = {
        each: [
            entry
            for entry in each.record.timeline.before
            if entry.outcome != "passed" and (then := diagnoses.get(entry.place))
            if then.ran_out_of_time
        ]
        for each in failures
        if each.diagnosis.ran_out_of_time and each.record.passes and each.quarantine is None
    }
    homes = defaultdict(set)
    for each, entries in past.items():
        for entry in entries:
            homes[entry.batch.batch].add(each.home)

    def has_habit(failure: Evidence) -> bool:
        machines = failure.record.machines
        quiet = [entry.batch for entry in past[failure] if not machines.strained(entry.batch)]
        # Once, together with these same tests, may have been an overload with no figures.
        return len(quiet) > 1 or any(len(homes[batch.batch]) == 1 for batch in quiet)

    return [each for each in past if not has_habit(each)]


def _mass_timeouts(late: list[Evidence]) -> Overload | None:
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
