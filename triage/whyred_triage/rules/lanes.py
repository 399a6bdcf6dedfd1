"""From a verdict to its kind, and to its lane: who must act."""

from __future__ import annotations

from collections.abc import Callable

from whyred_triage.checkout.model import Closeness
from whyred_triage.evidence.model import Evidence
from whyred_triage.evidence.proximity import describe, live
from whyred_triage.judgement import FLAKES, Kind, Lane, Reason, Routing, Verdict
from whyred_triage.rules import facts
from whyred_triage.wording import count


def route(evidence: Evidence, verdict: Verdict) -> Routing:
    """The first row of the table that finds a fact."""
    for reason, lane, find in _TABLE:
        if fact := find(evidence, verdict):
            return Routing(lane, reason, fact)
    return Routing("needs-you", "unproven", "nothing shows that it will pass again by itself")


def _inherited(evidence: Evidence, _: Verdict) -> str:
    return "the base fails in the same way" if evidence.origin == "inherited" else ""


def _grave_verdict(_: Evidence, verdict: Verdict) -> str:
    grave = {"defect": "a change broke it", "INSUFFICIENT_HISTORY": "it is too new to judge"}
    return grave.get(verdict, "")


def _cascade(evidence: Evidence, _: Verdict) -> str:
    """A flake that brings others down may not wait, for nothing shows that they will recover."""
    cascade = evidence.company.cascade
    if cascade is None or cascade.habitual:
        return ""
    seems = "seems to have" if cascade.guessed else "has"
    if cascade.cause is evidence.case:
        return f"its failure {seems} brought down {count(cascade.followers, 'other test')}"
    return f"the failure of {cascade.cause.name} {seems} brought it down"


def _guarded(evidence: Evidence, verdict: Verdict) -> str:
    return _proof_of_a_flake(evidence, verdict) and guard(evidence)


def _proof_of_a_flake(evidence: Evidence, verdict: Verdict) -> str:
    record = evidence.record
    if not evidence.plausible or _shared_trouble(evidence, verdict):
        return ""
    if verdict == "flaky-known" and evidence.quarantine:
        return f"it is quarantined for this ({evidence.quarantine.source})"
    if evidence.proved == "flaky":
        return facts.trials(evidence)
    if record.come_and_gone and not record.recoveries:
        return facts.came_and_went(evidence)
    return facts.flakes_on_this_code(evidence) if evidence.flakes_on_this_code else ""


def _own_load(evidence: Evidence, _: Verdict) -> str:
    """The change that may have made the test hang, whatever the runner's load."""
    # The load is known to be another's only if a test that no change reaches timed out too.
    nearest = Closeness.DIRECT if evidence.company.stray_timeouts else Closeness.INDIRECT
    near = live(evidence.proximity.since_green, nearest)
    doubtful = evidence.overloaded and near and not evidence.record.flipped
    return describe(near[0]) if doubtful else ""


def _shared_trouble(evidence: Evidence, verdict: Verdict) -> str:
    """What struck more than this test, and so is no flake of its own."""
    if verdict == "environment-drift":
        drift = evidence.drift
        return f"the environment changed: {drift}" if drift else facts.trials(evidence)
    if evidence.overloaded:
        return "the runner was overloaded"
    return "several tests found their target down" if evidence.in_outage else ""


def _outside_the_code(evidence: Evidence, verdict: Verdict) -> str:
    cut_off = evidence.target_down and verdict not in FLAKES
    return _shared_trouble(evidence, verdict) or ("its target was down" if cut_off else "")


_TABLE: tuple[tuple[Reason, Lane, Callable[[Evidence, Verdict], str]], ...] = (
    ("inherited", "hand-off", _inherited),
    ("verdict", "needs-you", _grave_verdict),
    ("cascade", "needs-you", _cascade),
    ("guarded", "needs-you", _guarded),
    ("proven-flake", "can-wait", _proof_of_a_flake),
    ("own-load", "needs-you", _own_load),
    ("environment", "hand-off", _outside_the_code),
)


def guard(evidence: Evidence) -> str:
    """Why a failure may not wait, however like a flake: its first real break would look so."""
    record, proximity = evidence.record, evidence.proximity
    changes = proximity.since_green
    if record.flipped or evidence.proved == "flaky":
        return ""
    if proximity.dirty:
        return "the run had uncommitted changes"
    if changes.unknown and (proximity.exact or record.last_green is None):
        return f"what changed is not known: {changes.unknown}"
    nearest = Closeness.WEAK if evidence.newly_quarantined else Closeness.DIRECT
    near = [suspect for suspect in changes.suspects if suspect.closeness >= nearest]
    # A signature ignores the value that an assertion got, so a new bug can wear an old flake's.
    compared = evidence.diagnosis.mode == "assertion" and not evidence.diagnosis.ran_out_of_time
    if not near and compared and not record.same_words:
        if changes.unknown:
            return "it got a value that it never got before"
        near = live(changes)
    return describe(near[0]) if near else ""


def choose_kind(evidence: Evidence, verdict: Verdict, *, stale: bool) -> Kind | None:
    if verdict == "defect":
        return "STALE_TEST" if stale else None if too_flaky_to_file(evidence) else "REAL_BUG"
    if verdict in (*FLAKES, "INSUFFICIENT_HISTORY") or _cascade(evidence, verdict):
        return None
    return "ENVIRONMENT_ISSUE" if _outside_the_code(evidence, verdict) else None


def too_flaky_to_file(evidence: Evidence) -> bool:
    flakiness = evidence.record.flakiness
    return flakiness > 0 and flakiness >= evidence.settings.flakiness_bias and not evidence.repeated
