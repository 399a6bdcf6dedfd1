"""How far a verdict can be trusted, and each thing that holds it down."""

from __future__ import annotations

from whyred_triage.checkout.model import Closeness
from whyred_triage.evidence.model import Evidence
from whyred_triage.evidence.proximity import NO_COMMITS, describe, live
from whyred_triage.judgement import FLAKES, Confidence, Verdict
from whyred_triage.rules.environment import NO_ENVIRONMENT
from whyred_triage.rules.flakes import shows_category
from whyred_triage.rules.lanes import guard
from whyred_triage.rules.trials import VERDICTS

_LEVELS: tuple[Confidence, ...] = ("high", "medium", "low")
_SURE_LEAD = 0.9


def rate_confidence(evidence: Evidence, verdict: Verdict) -> tuple[Confidence | None, list[str]]:
    if verdict == "INSUFFICIENT_HISTORY":
        return None, []
    if verdict == "flake-of-unknown-cause":
        return "low", _missing_git(evidence)
    if evidence.proof and VERDICTS.get(evidence.proof.conclusion) == verdict:
        if evidence.proved:
            return "high", []
        # The proof of another test lowers nothing that reading was sure of.
        if not (evidence.culprit and evidence.culprit.share >= _SURE_LEAD):
            return "medium", [f"it was not run itself: the trials are of {evidence.proof.test}"]
    doubts = [doubt for doubt, holds in _DOUBTS[verdict](evidence).items() if holds]
    if (green := evidence.record.last_green) and green.inferred:
        doubts.append("its last pass is inferred from a job's log, which does not name it")
    gaps = _missing_git(evidence)
    if verdict == "defect" and not evidence.surroundings.known:
        gaps.append(NO_ENVIRONMENT)
    steps = bool(doubts) + len(gaps)
    is_unpinned = verdict == "defect" and not (evidence.culprit or evidence.proximity.dirty)
    if is_unpinned or (verdict == "timeout" and not evidence.overloaded):
        steps = 2
    if verdict in FLAKES and guard(evidence):
        steps += 1
    return _LEVELS[min(steps, 2)], doubts + gaps


def _missing_git(evidence: Evidence) -> list[str]:
    proximity = evidence.proximity
    if not proximity.exact and evidence.record.last_green:
        return [NO_COMMITS]
    return [proximity.range.unknown] if proximity.range.unknown else []


def _doubts_of_defect(evidence: Evidence) -> dict[str, bool]:
    record, culprit = evidence.record, evidence.culprit
    return {
        "it has failed only once: a re-run would settle it": not evidence.repeated,
        "no commit is both tied to it and clearly ahead": not (culprit or evidence.proximity.dirty),
        "another commit could have done it": culprit is not None and culprit.share < _SURE_LEAD,
        "the change is in code that the test may not run": not evidence.strong_suspects,
        "it has flaked this way before": record.come_and_gone and record.repeats < 3,
        f"the environment changed too: {evidence.drift}": evidence.drift is not None,
        "the runner was overloaded": evidence.overloaded,
        "it passes on a developer's machine, so only CI may show it": (
            record.passed_locally or evidence.proved == "not-reproduced"
        ),
    }


def _doubts_of_drift(evidence: Evidence) -> dict[str, bool]:
    near = live(evidence.proximity.since_green, Closeness.INDIRECT)
    return {
        "it has failed only once, which a brief outage would explain too": not (
            evidence.diagnosis.missing or evidence.repeated
        ),
        f"its code changed too: {describe(near[0]) if near else ''}": bool(near),
    }


def _doubts_of_timeout(evidence: Evidence) -> dict[str, bool]:
    overload = evidence.company.overload
    near = live(evidence.changes, Closeness.DIRECT)
    return {
        "this run itself shows no overload": overload is None,
        "overload is inferred from other timeouts, and not from CPU or memory": (
            overload is not None and overload.shown_by == "timeouts"
        ),
        "it also runs out of time on a quiet runner": evidence.record.come_and_gone,
        f"its code changed too: {describe(near[0]) if near else ''}": bool(near),
    }


def _doubts_of_known_flake(evidence: Evidence) -> dict[str, bool]:
    seen = shows_category(evidence) or evidence.record.come_and_gone
    return {
        "neither the log nor its past bears out the quarantine's reason": not seen,
        "other tests could not reach their target either": evidence.in_outage,
        "the runner was overloaded": evidence.overloaded,
        "it was not quarantined at its last green": evidence.newly_quarantined,
        "code that it runs has changed, and it has not passed since": (
            bool(evidence.strong_suspects) and not evidence.record.flipped
        ),
        "it has failed more than once in a row": evidence.record.streak > 1,
    }


def _doubts_of_new_flake(evidence: Evidence) -> dict[str, bool]:
    record = evidence.record
    if not record.come_and_gone:
        return {"it has not been seen to fail this way and recover": True}
    return {"it has not passed on this commit yet": not record.flipped}


_DOUBTS = {
    "defect": _doubts_of_defect,
    "environment-drift": _doubts_of_drift,
    "timeout": _doubts_of_timeout,
    "flaky-known": _doubts_of_known_flake,
    "flaky-pre-incident": _doubts_of_new_flake,
}
