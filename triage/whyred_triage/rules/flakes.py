"""R1 and R5: the test fails now and then by itself."""

from __future__ import annotations

from whyred_triage.evidence.model import Evidence
from whyred_triage.judgement import Condition, State
from whyred_triage.rules import facts
from whyred_triage.rules.facts import Answer
from whyred_triage.wording import count

#: These often show as a plain assertion, with nothing in the log to name them.
_OFTEN_SILENT = ("race", "order", "async-wait")


def known_flake(evidence: Evidence) -> tuple[Condition, ...]:
    quarantine = evidence.quarantine
    listed: Answer = (
        ("met", quarantine.source) if quarantine else ("unmet", "it is not quarantined")
    )
    return facts.conditions(
        ("It is formally quarantined", listed),
        ("The failure fits the quarantine", _fits_quarantine(evidence)),
        ("The streak is plausible", facts.streak_is_plausible(evidence)),
    )


def new_flake(evidence: Evidence) -> tuple[Condition, ...]:
    return facts.conditions(
        ("It has failed and recovered before", _recovered_before(evidence)),
        ("The changes are innocent", _unexplained(evidence)),
        ("It fails as flakes do", _fails_like_a_flake(evidence)),
        ("The streak is plausible", facts.streak_is_plausible(evidence)),
    )


def shows_category(evidence: Evidence) -> bool:
    """Whether the log itself bears out the recorded category."""
    diagnosis = evidence.diagnosis
    match evidence.quarantine and evidence.quarantine.category:
        case "network":
            return diagnosis.mode == "network" or diagnosis.outage
        case "timeout":
            return diagnosis.ran_out_of_time
        case category:
            return bool(category) and diagnosis.pattern == category


def _fits_quarantine(evidence: Evidence) -> Answer:
    diagnosis, record = evidence.diagnosis, evidence.record
    if evidence.quarantine is None:
        return "unmet", "there is no entry to fit"
    if diagnosis.mode is None:
        return facts.NO_LOG
    category, how = evidence.quarantine.category, facts.how_it_failed(evidence)
    if not category:
        return _fails_like_a_flake(evidence, any_mode=True)
    if shows_category(evidence):
        return "met", f"listed as {category}, and {how}"
    if category in _OFTEN_SILENT and record.come_and_gone:
        return "met", f"listed as {category}, and {facts.came_and_went(evidence)}"
    plain = diagnosis.mode == "assertion" and not diagnosis.generic
    if category in _OFTEN_SILENT and plain and facts.range_touches_reach(evidence)[0] == "unmet":
        return "met", f"listed as {category}, and {how} in unchanged code"
    return "unmet", f"listed as {category}, but {how}"


def _recovered_before(evidence: Evidence) -> Answer:
    record = evidence.record
    runs = count(len(record.timeline.before), "run")
    if record.earlier_failures:
        return "met", f"it failed in {record.earlier_failures} of the {runs} before, and recovered"
    if record.flipped:
        state: State = "met" if evidence.flakes_on_this_code else "unmet"
        return state, facts.flakes_on_this_code(evidence)
    if record.strict_flips:
        return "met", "it flipped on another branch"
    return "unmet", f"it never failed in the {runs} before" if record.passes else "it never passed"


def _unexplained(evidence: Evidence) -> Answer:
    if evidence.record.flipped:
        return "met", facts.flipped(evidence)
    if evidence.record.come_and_gone:
        return "met", facts.came_and_went(evidence)
    state, fact = facts.range_touches_reach(evidence)
    return ("unknown" if state == "unknown" else "unmet" if state == "met" else "met"), fact


def _fails_like_a_flake(evidence: Evidence, *, any_mode: bool = False) -> Answer:
    diagnosis, record = evidence.diagnosis, evidence.record
    how = facts.how_it_failed(evidence)
    if diagnosis.mode is None:
        return facts.NO_LOG
    if diagnosis.pattern:
        return "met", f"{how}: the {diagnosis.pattern} pattern"
    if diagnosis.generic:
        return "unmet", "its message says nothing of the cause"
    if not any_mode and diagnosis.mode not in ("assertion", "exception"):
        return "unmet", f"{how}, with no flake pattern"
    if record.come_and_gone:
        return "met", f"{how}, as it did in its earlier flakes"
    if evidence.flakes_on_this_code:
        return "met", f"{how}, on code that also passes"
    if record.has_lasted:
        return "unmet", "it has no flake pattern, and this failure has lasted for days before"
    return "unmet", "it has no flake pattern, and this failure has not come and gone"
