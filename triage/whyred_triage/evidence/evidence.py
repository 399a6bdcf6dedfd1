"""Everything that the rules may look at, and the readings of it that several share."""

from __future__ import annotations

from whyred_triage.checkout.model import Closeness
from whyred_triage.evidence.co_failure import Company, target_down
from whyred_triage.evidence.dossier import Dossier
from whyred_triage.evidence.environment import Shift
from whyred_triage.evidence.proximity import live
from whyred_triage.settings import Settings


class Evidence(Dossier, frozen=True, eq=False, kw_only=True):
    company: Company
    settings: Settings

    @property
    def repeated(self) -> bool:
        return self.record.repeats > 1

    @property
    def failed_again_after_change(self) -> bool:
        record = self.record
        changed = live(self.proximity.since_green, Closeness.INDIRECT) or self.proximity.dirty
        return bool(changed) and record.failures_here > 0 and not record.flipped

    @property
    def plausible(self) -> bool:
        """Whether the test's own flake rate would often produce this streak."""
        record, settings = self.record, self.settings
        if record.flipped and any(not entry.failed for entry in record.timeline.later):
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
        return next((shift for shift in self.surroundings.shifts if not shift.cleared), None)

    @property
    def overloaded(self) -> bool:
        return self.diagnosis.ran_out_of_time and self.company.overload is not None

    @property
    def in_outage(self) -> bool:
        return target_down(self) and self.company.also_cut_off > 0
