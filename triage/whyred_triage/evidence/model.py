"""Everything that the rules may look at, and the readings of it that several share."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from whyred_store.log.schema import FailureRow
from whyred_triage.checkout.model import Changes, Closeness, Quarantine, Reach, Suspect
from whyred_triage.checkout.reach import may_explain_outage
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.evidence.environment import Shift, Surroundings
from whyred_triage.evidence.first_failures import FirstFailures
from whyred_triage.evidence.proximity import Proximity, live
from whyred_triage.evidence.record import Record
from whyred_triage.judgement import Origin
from whyred_triage.lineage import Base
from whyred_triage.proofs import Conclusion, Proof
from whyred_triage.settings import Settings

#: In runs.
_LONGEST_OUTAGE = 2
#: This many times more first failures than ever passed again at once is no usual night.
_FAR_MORE = 5


class FailedTest(Struct, frozen=True, eq=False):
    """A failure under examination, before its history is read."""

    case: FailureRow
    diagnosis: Diagnosis
    reach: Reach

    @property
    def home(self) -> str:
        """Its file, or the nearest thing to one. Tests with different homes are unrelated."""
        return self.reach.test_file or self.case.file or self.case.classname


class Overload(Struct, frozen=True):
    shown_by: Literal["resources", "timeouts"]
    evidence: str


class Cascade(Struct, frozen=True):
    """One failure, and those that it brought down."""

    cause: FailureRow
    followers: int
    #: No follower quotes the cause's error: it is only the one failure that could have done it.
    guessed: bool
    #: Every test in it has been seen to recover from this, and the cause's code is unchanged.
    habitual: bool


class Company(Struct, frozen=True, kw_only=True):
    """One failure's place among the others. Counts leave the failure itself out."""

    in_run: int = 0
    in_file: int = 0
    in_shard: int = 0
    same_cause: int = 0
    overload: Overload | None = None
    #: It failed this way earlier in the streak too, on a runner that was not saturated.
    failed_unloaded: bool = False
    #: Other tests in the outage that it is part of.
    also_cut_off: int = 0
    #: The host of that outage, if any of its failures names one.
    host_down: str = ""
    #: The cascade that it began or followed.
    cascade: Cascade | None = None
    #: Other new timeouts that no change reaches.
    stray_timeouts: int = 0
    #: Another test that timed out in the days before, where that matters.
    earlier_timeout: str = ""


class Comparison(Struct, frozen=True):
    """A failure beside its run's base."""

    base: Base
    origin: Origin
    #: The test fails there too, and with the very same message.
    fails_there: bool
    same_words: bool
    #: The likeliest suspect, if it is a commit of the base's line that no run of that has tested.
    rival: Suspect | None = None


class Evidence(FailedTest, frozen=True, eq=False, kw_only=True):
    record: Record
    proximity: Proximity
    surroundings: Surroundings
    quarantine: Quarantine | None
    #: The quarantine entry was not there at the last green.
    newly_quarantined: bool
    settings: Settings
    #: Alone, until the rest of its run has been looked at.
    company: Company = Company()
    #: Counted only where a failure `has_only_passed_before`.
    first_failures: FirstFailures = FirstFailures()
    #: Those of `changes`, once the rest of the run has had its say. Likeliest first.
    suspects: tuple[Suspect, ...] = ()
    #: For a failure read from a job's log, the lines that say why.
    excerpt: str = ""
    #: Its own, or that of another test of its problem.
    proof: Proof | None = None
    comparison: Comparison | None = None

    @property
    def origin(self) -> Origin | None:
        return self.comparison.origin if self.comparison else None

    @property
    def proved(self) -> Conclusion | None:
        """What trials of this very test concluded."""
        proof = self.proof
        return proof.conclusion if proof and proof.streak.test == self.case.key else None

    @property
    def culprit(self) -> Suspect | None:
        """The one commit that may be named: it is tied to the failure, and has a clear lead."""
        first = self.suspects[0] if self.suspects else None
        if not (first and first.tie and first.share >= self.settings.clear_lead):
            return None
        proximity = self.proximity
        # Where runs name no commit, the last days' suspects include those that it has passed with.
        is_since = proximity.exact or any(
            s.commit == first.commit for s in proximity.range.suspects
        )
        is_proved = self.proof and self.proof.culprit
        return first if (is_since or is_proved) and not proximity.dirty else None

    @property
    def has_only_passed_before(self) -> bool:
        """A flake begins so, but so do a moved dependency and an expired certificate."""
        return self.record.flipped and not self.record.recoveries

    @property
    def usually_passes_again(self) -> bool:
        """It failed on code that had passed, in a suite where such failures seldom last."""
        past, needed = self.first_failures, self.settings.first_failures
        return (
            self.has_only_passed_before
            and past.total >= needed
            and past.passed_again >= self.settings.first_failure_odds * past.total
            # One old flake, or one outage, says nothing of the suite.
            and 2 * past.spread >= needed
            and past.tonight <= _FAR_MORE * past.most_at_once
        )

    @property
    def flakes_on_this_code(self) -> bool:
        return bool(self.record.recoveries) or self.usually_passes_again

    @property
    def changes(self) -> Changes:
        """The commits that may have broken the test."""
        proximity = self.proximity
        # An old flake's streak may have begun by chance, before the commit that keeps it red.
        if self.record.come_and_gone and proximity.exact and not live(proximity.range):
            return proximity.since_green
        return proximity.blamed

    @property
    def strong_suspects(self) -> list[Suspect]:
        """Those known to have changed code that the test runs."""
        return live(self.changes, Closeness.INDIRECT)

    @property
    def repeated(self) -> bool:
        proof = self.proof
        return self.record.repeats > 1 or bool(proof and (proof.reproduced or proof.culprit))

    @property
    def failed_again_after_change(self) -> bool:
        record = self.record
        changed = live(self.proximity.since_green, Closeness.INDIRECT) or self.proximity.dirty
        return bool(changed) and record.failures_here > 0 and not record.flipped

    @property
    def plausible(self) -> bool:
        """Whether the test's own flake rate would often produce this streak."""
        record, settings = self.record, self.settings
        # A test that fails only in company passes in a re-run of a few, however broken.
        if any(each.run.ran >= record.timeline.now.run.ran for each in record.recoveries):
            return True  # the streak has ended, with no change
        if record.streak > settings.plausible_streak or self.failed_again_after_change:
            return False
        # An old flake on code that has passed needs no high rate: flakes come in bursts.
        if record.streak == 1 or (record.flipped and record.come_and_gone):
            return True
        return record.fail_rate ** (record.streak - 1) > settings.plausible_odds

    @property
    def drift(self) -> Shift | None:
        """A change of environment since which the test has not passed."""
        if not self.surroundings.shifts:
            return None
        # Packages move often, and one explains no flake that was there before it.
        is_old = self.record.come_and_gone and self.plausible
        shifts = (s for s in self.surroundings.shifts if not (s.installer and is_old))
        return next((shift for shift in shifts if not shift.cleared), None)

    @property
    def overloaded(self) -> bool:
        return self.diagnosis.ran_out_of_time and self.company.overload is not None

    @property
    def target_down(self) -> bool:
        """The test could not reach its target, and no change is known to explain that."""
        diagnosis, recording = self.diagnosis, self.diagnosis.recording
        refused = diagnosis.outage or bool(recording and recording.outage)
        # A lost connection or a slow answer shows that only beside others' refusals.
        down = refused or (diagnosis.cut_off and self.company.also_cut_off > 0)
        return down and self.no_change_cut_it_off

    @property
    def no_change_cut_it_off(self) -> bool:
        proximity = self.proximity
        if proximity.dirty:
            return False
        # A server's code can lie outside every import of its tests, and outages end by themselves.
        lasting = self.record.streak > _LONGEST_OUTAGE and proximity.range.commits > 0
        suspects = live(self.changes) + live(proximity.since_green)
        return not (lasting or any(may_explain_outage(self.reach, s) for s in suspects))

    @property
    def in_outage(self) -> bool:
        return self.target_down and self.company.also_cut_off > 0
