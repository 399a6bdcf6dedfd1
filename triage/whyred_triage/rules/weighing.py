"""From a verdict to its confidence, its kind and its lane."""

from __future__ import annotations

from whyred_triage.checkout.model import Closeness
from whyred_triage.evidence.co_failure import target_down
from whyred_triage.evidence.evidence import Evidence
from whyred_triage.evidence.proximity import NO_COMMITS, describe, live
from whyred_triage.judgement import Confidence, Kind, Lane, Verdict
from whyred_triage.rules.environment import NO_ENVIRONMENT
from whyred_triage.rules.flakes import shows_category

_LEVELS: tuple[Confidence, ...] = ("high", "medium", "low")
_FLAKES = ("flaky-known", "flaky-pre-incident")


def guard(evidence: Evidence) -> str:
    """Why a failure may not wait, however like a flake: its first real break would look so."""
    record, proximity = evidence.record, evidence.proximity
    changes = proximity.since_green
    if record.flipped:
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


def may_be_its_own_load(evidence: Evidence) -> str:
    """The change that may have made the test hang, whatever the runner's load."""
    near = live(evidence.proximity.since_green, Closeness.DIRECT)
    doubtful = evidence.overloaded and near and not evidence.record.flipped
    return describe(near[0]) if doubtful else ""


def would_wait(evidence: Evidence, verdict: Verdict) -> bool:
    """Whether there is proof enough of a flake, the guard aside."""
    if verdict in ("defect", "INSUFFICIENT_HISTORY") or _others_to_mend(evidence, verdict):
        return False
    record = evidence.record
    return evidence.plausible and (
        verdict == "flaky-known" or record.flipped or record.come_and_gone
    )


def choose_lane(evidence: Evidence, verdict: Verdict, kind: Kind | None) -> Lane:
    if verdict in ("defect", "INSUFFICIENT_HISTORY"):
        return "needs-you"
    if would_wait(evidence, verdict):
        return "needs-you" if guard(evidence) else "can-wait"
    if may_be_its_own_load(evidence):
        return "needs-you"
    if _others_to_mend(evidence, verdict) or kind == "ENVIRONMENT_ISSUE":
        return "hand-off"
    return "needs-you"


def _others_to_mend(evidence: Evidence, verdict: Verdict) -> bool:
    return verdict == "environment-drift" or evidence.overloaded or evidence.in_outage


def choose_kind(evidence: Evidence, verdict: Verdict, *, stale: bool) -> Kind | None:
    if verdict == "defect":
        return "STALE_TEST" if stale else None if too_flaky_to_file(evidence) else "REAL_BUG"
    if verdict in (*_FLAKES, "INSUFFICIENT_HISTORY"):
        return None
    outside = verdict == "environment-drift" or evidence.overloaded or target_down(evidence)
    return "ENVIRONMENT_ISSUE" if outside else None


def too_flaky_to_file(evidence: Evidence) -> bool:
    flakiness = evidence.record.flakiness
    return flakiness > 0 and flakiness >= evidence.settings.flakiness_bias and not evidence.repeated


def weigh(evidence: Evidence, verdict: Verdict) -> tuple[Confidence | None, list[str]]:
    """The confidence, and each thing that holds it down."""
    if verdict == "INSUFFICIENT_HISTORY":
        return None, []
    if verdict == "flake-of-unknown-cause":
        return "low", _missing_git(evidence)
    doubts = _DOUBTS[verdict](evidence)
    gaps = _missing_git(evidence)
    if verdict == "defect" and not evidence.surroundings.known:
        gaps.append(NO_ENVIRONMENT)
    steps = bool(doubts) + len(gaps)
    if verdict == "timeout" and not evidence.overloaded:
        steps = 2
    if verdict in _FLAKES and guard(evidence):
        steps += 1
    return _LEVELS[min(steps, 2)], doubts + gaps


def _missing_git(evidence: Evidence) -> list[str]:
    proximity = evidence.proximity
    if not proximity.exact and evidence.record.last_green:
        return [NO_COMMITS]
    return [proximity.range.unknown] if proximity.range.unknown else []


def _that_hold(doubts: dict[str, bool]) -> list[str]:
    return [doubt for doubt, holds in doubts.items() if holds]


def _doubts_of_defect(evidence: Evidence) -> list[str]:
    record = evidence.record
    doubts = {
        "it has failed only once: a re-run would settle it": not evidence.repeated,
        "the change is in code that the test may not run": not evidence.strong_suspects,
        "it has flaked this way before": record.come_and_gone and record.repeats < 3,
        f"the environment changed too: {evidence.drift}": evidence.drift is not None,
        "the runner was overloaded": evidence.overloaded,
        "it passes on a developer's machine, so only CI may show it": record.passed_locally,
    }
    return _that_hold(doubts)


def _doubts_of_drift(evidence: Evidence) -> list[str]:
    near = live(evidence.proximity.since_green, Closeness.INDIRECT)
    doubts = {
        "it has failed only once, which a brief outage would explain too": not (
            evidence.diagnosis.missing or evidence.repeated
        ),
        f"its code changed too: {describe(near[0]) if near else ''}": bool(near),
    }
    return _that_hold(doubts)


def _doubts_of_timeout(evidence: Evidence) -> list[str]:
    overload = evidence.company.overload
    near = live(evidence.changes, Closeness.DIRECT)
    doubts = {
        "this run itself shows no overload": overload is None,
        "overload is inferred from other timeouts, and not from CPU or memory": (
            overload is not None and overload.shown_by == "timeouts"
        ),
        "it also runs out of time on a quiet runner": evidence.record.come_and_gone,
        f"its code changed too: {describe(near[0]) if near else ''}": bool(near),
    }
    return _that_hold(doubts)


def _doubts_of_known_flake(evidence: Evidence) -> list[str]:
    seen = shows_category(evidence) or evidence.record.come_and_gone
    doubts = {
        "neither the log nor its past bears out the quarantine's reason": not seen,
        "other tests could not reach their target either": evidence.in_outage,
        "the runner was overloaded": evidence.overloaded,
        "it was not quarantined at its last green": evidence.newly_quarantined,
        "code that it runs has changed, and it has not passed since": (
            bool(evidence.strong_suspects) and not evidence.record.flipped
        ),
        "it has failed more than once in a row": evidence.record.streak > 1,
    }
    return _that_hold(doubts)


def _doubts_of_new_flake(evidence: Evidence) -> list[str]:
    record = evidence.record
    if not record.come_and_gone:
        return ["it has not been seen to fail this way and recover"]
    return [] if record.flipped else ["it has not passed on this commit yet"]


_DOUBTS = {
    "defect": _doubts_of_defect,
    "environment-drift": _doubts_of_drift,
    "timeout": _doubts_of_timeout,
    "flaky-known": _doubts_of_known_flake,
    "flaky-pre-incident": _doubts_of_new_flake,
}
