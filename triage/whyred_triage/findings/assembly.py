"""From each bug's trail to its finding."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence

from whyred_store.runs import Run
from whyred_triage.findings.events import Filed, Marked, Reopened, Verified
from whyred_triage.findings.ledger import Trail
from whyred_triage.findings.model import (
    FUNCTIONAL,
    SEVERITIES,
    Finding,
    Move,
    Observation,
    Severity,
    Ticket,
    Verification,
)
from whyred_triage.findings.recovery import Recoveries
from whyred_triage.findings.severity import by_breadth
from whyred_triage.findings.sightings import Sighting

_MISSING = "the failing attempt left no response, screenshot or page snapshot"


def assemble(trails: Sequence[Trail], recoveries: Recoveries) -> dict[Trail, Finding]:
    clusters = _clusters(trails)
    return {trail: _finding(trail, clusters[trail], recoveries) for trail in trails}


def _finding(trail: Trail, cluster: str, recoveries: Recoveries) -> Finding:
    run, lead = _lead(trail)
    severity, why = _severity(trail, lead)
    verifications = tuple(
        Verification(body.result, body.by, at, body.run, body.commit, body.detail)
        for at, body in trail.entries
        if isinstance(body, Verified)
    )
    moves = tuple(
        Move(b.status, b.by, at, b.note)
        for at, b in trail.entries
        if isinstance(b, Marked | Reopened)
    )
    tickets = (
        Ticket(b.tracker, b.key, b.url, b.by, at) for at, b in trail.entries if isinstance(b, Filed)
    )
    provisional = not (
        any(each.repeated for _, each in trail.sightings)
        or len({each.key for _, each in trail.sightings}) < len(trail.sightings)
        or any(each.result == "reproduced" for each in verifications)
    )
    ending = recoveries.of(trail)
    blamed = next((each for _, each in reversed(trail.sightings) if each.suspect), None)
    blamed = lead if lead.suspect else blamed
    return Finding(
        id=trail.id,
        status=moves[-1].status if moves else "withdrawn" if ending.withdrawn else "open",
        title=lead.title,
        severity=severity,
        severity_why=why,
        category=lead.rating.category,
        place=lead.place,
        cluster=cluster,
        provisional=provisional,
        held=_MISSING if _needs_proof(lead) and not lead.proof else "",
        withdrawn=ending.withdrawn,
        passing_since=ending.passing_since,
        returned_from=trail.returned_from.id if trail.returned_from else "",
        suspect=blamed.suspect if blamed else trail.suspect,
        suspect_subject=blamed.suspect_subject if blamed else "",
        proof=next((each.trials for _, each in reversed(trail.sightings) if each.trials), ""),
        owners=lead.owners,
        file=lead.file,
        line=lead.line,
        lead=_observation(run, lead),
        rerun=lead.rerun,
        observations=tuple(_observation(*pair) for pair in trail.sightings),
        moves=moves,
        verifications=verifications,
        ticket=next(tickets, None),
    )


def _observation(run: Run, sighting: Sighting) -> Observation:
    return Observation(run, sighting.test, sighting.signature, sighting.fingerprint)


def _needs_proof(sighting: Sighting) -> bool:
    rating = sighting.rating
    return rating.category != FUNCTIONAL and rating.severity in ("critical", "high")


def _lead(trail: Trail) -> tuple[Run, Sighting]:
    """The gravest test, at its latest failure that left evidence."""

    def rank(pair: tuple[Run, Sighting]) -> tuple[object, ...]:
        run, each = pair
        gravity = (
            SEVERITIES.index(each.rating.severity) if each.rating.severity else len(SEVERITIES)
        )
        functional = each.rating.category == FUNCTIONAL
        return gravity, functional, not each.proof, not each.is_bug, -run.started_at.timestamp()

    return min(trail.sightings, key=rank)


def _severity(trail: Trail, lead: Sighting) -> tuple[Severity, str]:
    candidates = [(lead.rating.severity, lead.rating.why)] if lead.rating.severity else []
    unrated = defaultdict(list)
    for run, each in trail.sightings:
        if not each.rating.severity:
            unrated[run].append(each)
    candidates += [
        by_breadth(
            len({(each.test.classname, each.test.name) for each in group}),
            run.total,
            load_error=any(each.load_error for each in group),
            raised=any(each.raised for each in group),
        )
        for run, group in unrated.items()
    ]
    return min(candidates, key=lambda candidate: SEVERITIES.index(candidate[0]))


def _clusters(trails: Sequence[Trail]) -> dict[Trail, str]:
    """Each joins the oldest cluster with its signature, or with its place and category."""
    founders: dict[Hashable, int] = {}
    clusters = {}
    for number, trail in enumerate(trails):
        keys: set[Hashable] = {each.signature for _, each in trail.sightings}
        keys |= {(each.place, each.rating.category) for _, each in trail.sightings if each.place}
        founder = min(founders.get(key, number) for key in keys)
        founders.update(dict.fromkeys(keys - founders.keys(), founder))
        clusters[trail] = trails[founder].id
    return clusters
