"""Which commit each failure of a run is laid to."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from whyred_triage.checkout.model import Suspect
from whyred_triage.evidence.model import Evidence
from whyred_triage.evidence.proximity import live


def rank_suspects(failures: Sequence[Evidence]) -> dict[Evidence, tuple[Suspect, ...]]:
    """Each failure's suspects. Tests that began to fail alike agree on one, where they can."""
    alike = defaultdict(list)
    for failure in failures:
        fault = failure.case.key if failure.diagnosis.generic else failure.diagnosis.cause
        alike[fault, failure.record.first_red.run].append(failure)
    ranked = {}
    for group in alike.values():
        reached = Counter(s.commit for failure in group for s in live(failure.changes))
        first = Counter(s.commit for failure in group for s in live(failure.changes)[:1])
        for failure in group:
            suspects = failure.changes.suspects
            order = sorted(suspects, key=lambda s: (-reached[s.commit], -first[s.commit]))
            ranked[failure] = tuple(order)
    return ranked
