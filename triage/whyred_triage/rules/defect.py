"""R2: a change broke the test."""

from __future__ import annotations

from whyred_triage.checkout.model import Closeness
from whyred_triage.evidence.model import Evidence
from whyred_triage.evidence.proximity import live
from whyred_triage.judgement import Condition
from whyred_triage.rules import facts
from whyred_triage.rules.facts import Answer
from whyred_triage.wording import count


def defect(evidence: Evidence) -> tuple[Condition, ...]:
    return facts.conditions(
        ("It had a clean record", _clean_record(evidence)),
        ("Code that it reaches changed", facts.range_touches_reach(evidence)),
        ("It fails as broken code does", _fails_like_code(evidence)),
        ("It never passed on this commit", _never_passed_here(evidence)),
    )


def _clean_record(evidence: Evidence) -> Answer:
    record, needed = evidence.record, evidence.settings.clean_greens
    if record.passes < needed:
        return "unmet", f"only {count(record.passes, 'pass', 'passes')} before, of {needed} needed"
    if record.clean_greens >= needed and not record.come_and_gone:
        passes = count(record.clean_greens, "pass", "passes")
        if record.episodes and record.episodes[-1].ending == "cured":
            return (
                "met",
                f"{passes}; the same failure in run {record.episodes[-1].last.label} was fixed",
            )
        if record.passes_in_a_row < record.clean_greens:
            return "met", f"{passes} before, and no failure like this one among them"
        return "met", f"{passes} in a row before"
    if not evidence.plausible:
        return "met", f"earlier flakes do not count: {facts.streak_is_plausible(evidence)[1]}"
    if record.come_and_gone:
        return "unmet", facts.came_and_went(evidence)
    return "unmet", f"it failed this way only {count(record.clean_greens, 'pass', 'passes')} ago"


def _fails_like_code(evidence: Evidence) -> Answer:
    diagnosis, company = evidence.diagnosis, evidence.company
    how = facts.how_it_failed(evidence)
    if diagnosis.mode is None:
        return facts.NO_LOG
    if diagnosis.mode in ("network", "crash") or diagnosis.outage:
        return "unmet", f"{how}, which need not be the code's doing"
    if evidence.target_down and diagnosis.recording:
        return "unmet", f"{diagnosis.recording.failed}, which no change explains"
    # Code that spins saturates its runner by itself, and does so every time.
    spins = evidence.repeated and bool(live(evidence.changes, Closeness.DIRECT))
    if evidence.overloaded and company.overload and not (company.failed_unloaded or spins):
        return "unmet", f"{how} under overload: {company.overload.evidence}"
    if diagnosis.mode != "timeout":
        return "met", how
    if evidence.repeated:
        return "met", f"{how}, {evidence.record.repeats} times in a row"
    if company.stray_timeouts:
        return (
            "unmet",
            f"{how} once, as did {count(company.stray_timeouts, 'test')} that no change reaches",
        )
    return "met", f"{how}, and only tests that reach a change did"


def _never_passed_here(evidence: Evidence) -> Answer:
    record = evidence.record
    if record.flipped:
        return "unmet", facts.flipped(evidence)
    if record.passed_elsewhere:
        return "unmet", f"it passed on {facts.this_code(evidence)} in another environment"
    if record.failures_here:
        runs = record.failures_here + 1
        return "met", f"it failed {runs} of {runs} runs on {facts.this_code(evidence)}"
    if evidence.repeated:
        return "met", f"it has failed this way for {record.repeats} runs"
    if evidence.case.attempts > 1:
        return "met", f"it failed all {evidence.case.attempts} attempts; no re-run yet"
    return "met", "no re-run yet"
