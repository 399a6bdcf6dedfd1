"""The findings as they follow from a history and the events on it."""

from __future__ import annotations

from collections.abc import Sequence

from whyred_store.errors import WhyredError
from whyred_store.runs import Run
from whyred_triage.findings.assembly import assemble
from whyred_triage.findings.cache import Cache
from whyred_triage.findings.events import Logged
from whyred_triage.findings.ledger import Ledger, Trail
from whyred_triage.findings.model import Finding, Standing
from whyred_triage.findings.recovery import Recoveries
from whyred_triage.findings.sightings import Seen, may_be_a_bug, sight
from whyred_triage.judge import Judge
from whyred_triage.judgement import Judgement

_SHORTEST_ID = 4


class Derivation:
    def __init__(
        self,
        seen: Sequence[tuple[Run, Seen]],
        entries: Sequence[Logged],
        judge: Judge,
        cache: Cache,
    ) -> None:
        self._judge = judge
        self._ledger = Ledger([(run, each.sightings) for run, each in seen], entries)
        trails = [trail for trail in self._ledger.trails if trail.sightings]
        #: Oldest first.
        self.findings: dict[Trail, Finding] = assemble(trails, Recoveries(trails, judge, cache))

    def trail(self, finding_id: str) -> Trail:
        """Stores that were merged may have known one finding by two ids, and both hold."""
        digits = finding_id.strip().lower().removeprefix("f-")
        found = [
            trail
            for trail in self.findings
            for name in {trail.id, *(entry.body.finding for entry in trail.entries)}
            if len(digits) >= _SHORTEST_ID and name.removeprefix("F-").startswith(digits)
        ]
        found = [trail for trail in found if trail.id == f"F-{digits}"] or found
        if len(set(found)) > 1:
            names = " or ".join(sorted({each.id for each in found}))
            raise WhyredError(f"{finding_id!r} could be {names}. Give the whole id.")
        if not found:
            raise WhyredError(
                f"No finding has the id {finding_id!r}. `whyred findings list` shows those of "
                "the runs that were imported."
            )
        return found[0]

    def standing(self, judgement: Judgement, run: Run) -> Standing | None:
        case = judgement.case
        trail = self._ledger.owners.get((case.key, case.batch))
        if not trail and may_be_a_bug(judgement):
            trail = self._from_elsewhere(judgement, run)
        finding = self.findings.get(trail) if trail else None
        if not finding:
            return Standing("new", None) if judgement.kind == "REAL_BUG" else None
        if finding.status in ("false_positive", "wontfix"):
            return Standing("dismissed", finding)
        if finding.ticket:
            return Standing("ticketed", finding)
        is_first = run.started_at <= finding.observations[0].run.started_at
        return Standing("new" if is_first else "seen before", finding)

    def _from_elsewhere(self, judgement: Judgement, run: Run) -> Trail | None:
        """The default branch's bug that a failure on another branch, or a dirty tree, shows too."""
        sighting = sight(judgement, run, self._judge)
        trail = self._ledger.match(sighting) if sighting.is_bug else None
        return None if trail and trail.is_over(run, sighting) else trail
