"""R3 and R4: the machine, or what is installed on it, broke the test."""

from __future__ import annotations

from whyred_triage.checkout.model import Closeness
from whyred_triage.evidence.environment import blames_machine
from whyred_triage.evidence.model import Evidence
from whyred_triage.evidence.proximity import describe, live
from whyred_triage.judgement import Condition
from whyred_triage.rules import facts
from whyred_triage.rules.facts import Answer

NO_ENVIRONMENT = "the runs do not state their environment: give --image or a run.json"


def drift(evidence: Evidence) -> tuple[Condition, ...]:
    return facts.conditions(
        ("The environment changed", _changed(evidence)),
        ("It passed on the old one only", _only_on_the_old(evidence)),
        ("It fails as a broken environment does", _fails_like_environment(evidence)),
        ("The code is innocent", _code_is_innocent(evidence)),
    )


def timeout(evidence: Evidence) -> tuple[Condition, ...]:
    return facts.conditions(
        ("It ran out of time", _ran_out_of_time(evidence)),
        ("The run shows overload", _overload(evidence)),
    )


def _changed(evidence: Evidence) -> Answer:
    surroundings = evidence.surroundings
    if evidence.record.last_green is None:
        return "unknown", "it has no green run to compare with"
    if surroundings.shifts:
        return "met", "; ".join(map(str, surroundings.shifts))
    if not surroundings.known:
        return "unknown", NO_ENVIRONMENT
    return "unmet", "same environment as last green"


def _only_on_the_old(evidence: Evidence) -> Answer:
    if shift := evidence.drift:
        return (
            "met",
            f"it passed on {shift.old} and never {f'on {shift.new}' if shift.new else 'without'}",
        )
    if shifts := evidence.surroundings.shifts:
        if not all(each.cleared for each in shifts):
            return "unmet", facts.came_and_went(evidence)
        return "unmet", f"it has passed on {shifts[0].new}, or fails on {shifts[0].old} too"
    return _changed(evidence)[0], "there is no new environment to compare"


def _fails_like_environment(evidence: Evidence) -> Answer:
    diagnosis, shift = evidence.diagnosis, evidence.drift
    if shift and shift.installer:
        return "met", f"{shift.field}, {shift.used}, can break it in any way"
    if diagnosis.mode is None:
        return facts.NO_LOG
    if diagnosis.missing:
        return "met", f"the {diagnosis.missing.kind} {diagnosis.missing.name} is missing"
    if blames_machine(diagnosis):
        return "met", facts.how_it_failed(evidence)
    return "unmet", f"no setup, network or crash error: {facts.how_it_failed(evidence)}"


def _code_is_innocent(evidence: Evidence) -> Answer:
    diagnosis, changes = evidence.diagnosis, evidence.proximity.range
    if diagnosis.missing and evidence.proximity.own_module_missing:
        return "unmet", f"the missing module {diagnosis.missing.name} is the repository's own"
    if diagnosis.missing and (suspect := evidence.proximity.named_missing):
        return "unmet", f"a change names {diagnosis.missing.name}: {describe(suspect)}"
    if changes.changed_raiser:
        return "unmet", f"the function that raised was changed: {describe(changes.suspects[0])}"
    if evidence.drift and evidence.drift.installer:
        return _no_commit_is_tied(evidence)
    # A fixture breaks as easily from a change elsewhere in the code as from a new image.
    points_outside = diagnosis.missing or diagnosis.outage or diagnosis.mode == "network"
    if not points_outside and (suspects := live(changes, Closeness.INDIRECT)):
        return "unmet", f"nothing is missing or down, and {describe(suspects[0])}"
    if changes.unknown:
        # What is plainly absent needs no diff to be believed.
        return "met" if points_outside else "unknown", f"no change is known to: {changes.unknown}"
    return "met", "the function that raised is unchanged"


def _no_commit_is_tied(evidence: Evidence) -> Answer:
    changes = evidence.proximity.range
    if evidence.proximity.dirty:
        return "unmet", "the run had uncommitted changes"
    if tied := [suspect for suspect in changes.suspects if suspect.tie]:
        return "unmet", f"a commit is tied to the failure: {describe(tied[0])}"
    if changes.unknown and not evidence.diagnosis.missing:
        return "unknown", f"no change is known to: {changes.unknown}"
    return "met", "no commit is tied to the failure"


def _ran_out_of_time(evidence: Evidence) -> Answer:
    if evidence.diagnosis.mode is None:
        return facts.NO_LOG
    if evidence.diagnosis.ran_out_of_time:
        return "met", facts.how_it_failed(evidence)
    return "unmet", "it did not run out of time"


def _overload(evidence: Evidence) -> Answer:
    company = evidence.company
    if company.overload:
        return "met", company.overload.evidence
    if company.earlier_timeout:
        return "met", f"not in this run, but {company.earlier_timeout}"
    cpu = evidence.record.timeline.now.batch.resources.cpu_percent
    level = "no CPU figure" if cpu is None else f"runner CPU at {cpu:.0f}%"
    return "unmet", f"no overload: {level}, and no wave of unrelated timeouts"
