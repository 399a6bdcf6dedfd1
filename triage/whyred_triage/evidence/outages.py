"""Which failures of a run are an outage, and of which host."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from whyred_store.runs import Run
from whyred_triage.evidence.model import Evidence


def find_outages(failures: Sequence[Evidence]) -> dict[Evidence, str]:
    """Two tests that find their target down, and those that lost it or waited for it with them."""
    down = [each for each in failures if each.target_down]
    if len(down) < 2:
        return {}
    began = {run for each in down for run in _beginnings(each)}
    named = {each.diagnosis.host for each in down}
    lost = [
        each
        for each in failures
        if each.diagnosis.cut_off and not each.diagnosis.outage and each.no_change_cut_it_off
        if not began.isdisjoint(_beginnings(each))
        if not each.diagnosis.host or each.diagnosis.host in named or "" in named
    ]
    hosts = Counter(each.diagnosis.host for each in down + lost if each.diagnosis.host)
    most_named = max(sorted(hosts), key=hosts.__getitem__, default="")
    return {each: each.diagnosis.host or most_named for each in down + lost}


def _beginnings(failure: Evidence) -> tuple[Run, Run]:
    """On an outage's second night, a test may fail in other words than on its first."""
    return failure.record.first_red.run, failure.record.timeline.streak[0].run
