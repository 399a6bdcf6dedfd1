"""Ranks the commits of a stretch by how well each explains one failure."""

from __future__ import annotations

from functools import lru_cache
from math import exp

from msgspec import Struct

from whyred_store.git import display
from whyred_store.records import split
from whyred_triage.checkout.edits import Edits
from whyred_triage.checkout.files import Files
from whyred_triage.checkout.model import Changes, Closeness, Reach, Suspect
from whyred_triage.checkout.outline.model import Place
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


class _Weighed(Struct, eq=False):
    """One commit's changes, the heaviest first."""

    leads: list[Lead]
    weight: float
    closeness: Closeness
    share: float = 0.0
    #: The tie that it has if none of its changes has one.
    last_tie: str = ""


def rank(reach: Reach, usage: Usage, edits: Edits) -> Changes:
    ties = Ties(reach, usage)
    leads = tuple(ties.leads(edits))
    scorer = Scorer(reach, ties, leads)
    # Weights only tell one lead from another.
    points = scorer.points if sum(lead.used for lead in leads) > 1 else lambda _: 0.0
    weights = tuple(exp(points(lead)) if lead.used else 0 for lead in leads)
    suspects = []
    for group in _likeliest(leads, weights):
        tied = (_tie(lead, ties, scorer) for lead in group.leads[:_MOST_TIES_TRIED] if lead.used)
        tie = next(filter(None, tied), group.last_tie)
        test = reach.test_path if group.leads[0].path == reach.test_file else None
        suspects.append(_suspect(group, tie, test, usage.graph.tree))
    return Changes(
        unknown=edits.stretch.gap,
        commits=len(edits.stretch.commits),
        suspects=tuple(suspects),
        changed_raiser=any(lead.raiser for lead in leads),
    )


@lru_cache(16)  # tests that broke together have the same leads, and so share their suspects
def _likeliest(leads: tuple[Lead, ...], weights: tuple[float, ...]) -> list[_Weighed]:
    by_commit = split(zip(leads, weights, strict=True), lambda pair: pair[0].touch.commit.sha)
    groups = list(map(_weighed, by_commit))
    groups.sort(key=lambda each: (each.weight, each.closeness, -each.leads[0].touch.age))
    kept, total = groups[::-1][:MOST_SUSPECTS], sum(each.weight for each in groups)
    # However many there are, the nearest stay: rules ask how near the stretch came.
    nearest = max(groups, key=lambda each: (each.weight > 0, each.closeness), default=None)
    kept += [nearest] if nearest and nearest not in kept else []
    is_only_one = sum(each.weight > 0 for each in groups) == 1
    for group in kept:
        group.share = group.weight / total if total else 0.0
        if is_only_one and group.leads[0].used and group.closeness > Closeness.WEAK:
            group.last_tie = "no other commit changed what the test can run"
    return kept


def _weighed(pairs: list[tuple[Lead, float]]) -> _Weighed:
    leads = [lead for lead, _ in sorted(pairs, key=lambda pair: (-pair[1], -pair[0].closeness))]
    closeness = max(lead.closeness for lead in leads if lead.used == leads[0].used)
    return _Weighed(leads, sum(weight for _, weight in pairs) / len(leads) ** _SPREAD, closeness)


@lru_cache(64)
def _suspect(group: _Weighed, tie: str, test: Place | None, tree: Files) -> Suspect:
    """`test` is the test's place, if the heaviest change is in its file."""
    best, commit = group.leads[0], group.leads[0].touch.commit
    return Suspect(
        commit=commit.sha,
        author=display(commit.author),
        subject=display(commit.message),
        at=commit.at,
        files=tuple(dict.fromkeys(display(lead.path) for lead in group.leads)),
        why=display(_why(best, test)),
        closeness=group.closeness,
        owners=owners_of(tree, best.path),
        used=best.used,
        tie=display(tie),
        share=group.share,
    )


def _tie(lead: Lead, ties: Ties, scorer: Scorer) -> str:
    if spelled := ties.spell(lead):
        return spelled
    literal = scorer.literal(lead)
    return literal and f"{literal} is in the error and in the diff"


def _why(lead: Lead, test: Place | None) -> str:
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
    if test is not None:
        return f"{what}, the test {'itself' if name and unit.place == test else 'file'}"
    return f"{what}, {PLACES[lead.closeness]}"
