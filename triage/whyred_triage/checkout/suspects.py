"""Ranks the commits of a stretch by how well each explains one failure."""

from __future__ import annotations

from whyred_store.git import display
from whyred_triage.checkout.edits import Edits
from whyred_triage.checkout.files import Files
from whyred_triage.checkout.model import Changes, Closeness, Reach, Suspect
from whyred_triage.checkout.owners import owners_of
from whyred_triage.checkout.scoring import Lead, Scorer
from whyred_triage.checkout.usage import Usage

MOST_SUSPECTS = 20
PLACES = {
    Closeness.TRACED_FUNCTION: "in the trace",
    Closeness.TRACED_FILE: "a file in the trace",
    Closeness.DIRECT: "which the test imports",
    Closeness.INDIRECT: "which the test reaches indirectly",
    Closeness.WEAK: "which the test may run",
}


def rank(reach: Reach, usage: Usage, edits: Edits) -> Changes:
    by_commit: dict[str, list[Lead]] = {}
    leads = sorted(Scorer(reach, usage).leads(edits), key=lambda lead: lead.rank, reverse=True)
    for lead in leads:
        by_commit.setdefault(lead.touch.commit.sha, []).append(lead)
    groups = list(by_commit.values())
    # However many there are, the nearest stay: rules ask how near the stretch came.
    kept = groups[:MOST_SUSPECTS]
    nearest = max(groups, key=lambda group: (group[0].used, _closeness(group)), default=None)
    kept += [nearest] if nearest and all(group is not nearest for group in kept) else []
    return Changes(
        unknown=edits.stretch.gap,
        commits=len(edits.stretch.commits),
        suspects=tuple(_suspect(group, reach, usage.graph.tree) for group in kept),
        changed_raiser=any(lead.raiser for lead in leads),
    )


def _closeness(group: list[Lead]) -> Closeness:
    return max(lead.closeness for lead in group if lead.used == group[0].used)


def _suspect(group: list[Lead], reach: Reach, tree: Files) -> Suspect:
    best, commit = group[0], group[0].touch.commit
    return Suspect(
        commit=commit.sha,
        author=display(commit.author),
        subject=display(commit.message),
        at=commit.at,
        files=tuple(dict.fromkeys(display(lead.path) for lead in group)),
        why=display(_why(best, reach)),
        closeness=_closeness(group),
        owners=owners_of(tree, best.path),
        used=best.used,
        tie=display(_why(best, reach)) if best.used and best.points >= 6 else "",
    )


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
