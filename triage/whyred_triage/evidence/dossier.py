"""All that is known of one failure by itself, before the rest of its run is looked at."""

from __future__ import annotations

from whyred_triage.checkout.model import Changes, Closeness, Quarantine, Suspect
from whyred_triage.evidence.environment import Surroundings
from whyred_triage.evidence.proximity import Proximity, live
from whyred_triage.evidence.record import Record
from whyred_triage.evidence.subject import Subject


class Dossier(Subject, frozen=True, eq=False, kw_only=True):
    record: Record
    proximity: Proximity
    surroundings: Surroundings
    quarantine: Quarantine | None
    #: The quarantine entry was not there at the last green.
    newly_quarantined: bool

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
