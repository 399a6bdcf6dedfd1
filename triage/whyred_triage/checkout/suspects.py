"""Ranks the commits of a stretch by how well each explains one failure."""

from __future__ import annotations

from collections.abc import Callable
from math import exp
from typing import NamedTuple

from whyred_store.git import display
from whyred_store.records import split
from whyred_triage.checkout.edits import Edits
from whyred_triage.checkout.model import Changes, Closeness, Reach, Suspect
from whyred_triage.checkout.owners import owners_of
from whyred_triage.checkout.scoring import Scorer
from whyred_triage.checkout.ties import Lead, Ties
from whyred_triage.checkout.usage import Usage

MOST_SUSPECTS = 20
#: A commit weighs a little more than the mean of its changes, so that size alone convicts none.
_SPREAD = 0.8
_MOST_TIES_TRIED = 3
PLACES = {
    Closeness.TRACED_FUNCTION: "in the trace",
    Closeness.TRACED_FILE: "a file in the trace",
    Closeness.DIRECT: "which the test imports",
    Closeness.INDIRECT: "which the test reaches indirectly",
    Closeness.WEAK: "which the test may run",
}


class _Weighed(NamedTuple):
    """One commit's changes, the heaviest first."""

    leads: list[Lead]
    weight: float
    closeness: Closeness


def rank(reach: Reach, usage: Usage, edits: Edits) -> Changes:
    ties = Ties(reach, usage)
    leads = list(ties.leads(edits))
    scorer = Scorer(reach, ties, leads)
    # Weights only tell one lead from another.
    points = scorer.points if sum(lead.used for lead in leads) > 1 else lambda _: 0.0
    groups = [_weighed(same, points) for same in split(leads, lambda lead: lead.touch.commit.sha)]
    groups.sort(key=lambda each: (each.weight, each.closeness, -each.leads[0].touch.age))
    kept, total = groups[::-1][:MOST_SUSPECTS], sum(each.weight for each in groups)
    # However many there are, the nearest stay: rules ask how near the stretch came.
    nearest = max(groups, key=lambda each: (each.weight > 0, each.closeness), default=None)
    kept += [nearest] if nearest and all(each is not nearest for each in kept) else []
    is_only_one = sum(each.weight > 0 for each in groups) == 1

    def suspect(group: _Weighed) -> Suspect:
        best, commit = group.leads[0], group.leads[0].touch.commit
        tied = (_tie(lead, ties, scorer) for lead in group.leads[:_MOST_TIES_TRIED] if lead.used)
        tie = next(filter(None, tied), "")
        if not tie and is_only_one and best.used and group.closeness > Closeness.WEAK:
            tie = "no other commit changed what the test can run"
        return Suspect(
            commit=commit.sha,
            author=display(commit.author),
            subject=display(commit.message),
            at=commit.at,
            files=tuple(dict.fromkeys(display(lead.path) for lead in group.leads)),
            why=display(_why(best, reach)),
            closeness=group.closeness,
            owners=owners_of(usage.graph.tree, best.path),
            used=best.used,
            tie=display(tie),
            share=group.weight / total if total else 0,
        )

    return Changes(
        unknown=edits.stretch.gap,
        commits=len(edits.stretch.commits),
        suspects=tuple(map(suspect, kept)),
        changed_raiser=any(lead.raiser for lead in leads),
    )


def _weighed(leads: list[Lead], points: Callable[[Lead], float]) -> _Weighed:
    weights = [exp(points(lead)) if lead.used else 0 for lead in leads]
    order = sorted(range(len(leads)), key=lambda at: (-weights[at], -leads[at].closeness))
    closeness = max(lead.closeness for lead in leads if lead.used == leads[order[0]].used)
    return _Weighed([leads[at] for at in order], sum(weights) / len(leads) ** _SPREAD, closeness)


def _tie(lead: Lead, ties: Ties, scorer: Scorer) -> str:
    if spelled := ties.spell(lead):
        return spelled
    literal = scorer.literal(lead)
    return literal and f"{literal} is in the error and in the diff"


def _why(lead: Lead, reach: Reach) -> str:
    change, path, edit = lead.change, lead.path, lead.touch.edit
    if not change and lead.used:
        action = f"moves {path} to {edit.path}" if edit.renamed_from else f"deletes {path}"
        return f"{action}, which is still asked for"
    if not change and edit.renamed_from:
        return f"moves {edit.renamed_from} to {path}, with no change of code"
    if not change:
        return f"changes only comments, layout or local names in {path}"
    verb = "edits" if change.old and change.new else "adds" if change.new else "removes"
    unit = change.unit
    verb = "reorders" if unit.kind == "order" else verb
    name = (" > " if unit.kind in ("test", "suite") else ".").join(unit.place)[:80]
    name = f"the import of {name}" if unit.kind == "import" else name
    what = f"{verb} {name} in {path}" if name else f"{verb} {path}"
    if not lead.used:
        return f"{what}, which the test does not use"
    if path == reach.test_file:
        return f"{what}, the test {'itself' if name and unit.place == reach.test_path else 'file'}"
    return f"{what}, {PLACES[lead.closeness]}"
