"""Conditions and phrases that more than one rule uses."""

from __future__ import annotations

from functools import lru_cache

from whyred_store.records import JOB
from whyred_triage.checkout.model import Closeness
from whyred_triage.evidence.model import Evidence
from whyred_triage.evidence.proximity import describe, live
from whyred_triage.judgement import Condition, State
from whyred_triage.wording import count, short, span

Answer = tuple[State, str]
NO_LOG: Answer = ("unknown", "the log is missing, so how it failed is not known")

_MODES = {
    "assertion": "an assertion failed",
    "exception": "an exception was raised",
    "timeout": "it timed out",
    "setup": "its setup failed",
    "network": "a network call failed",
    "crash": "the process crashed or ran out of resources",
}
_STEPS = {
    **{kind: f"the runner ran {kind}" for kind in ("out of disk", "out of memory")},
    **{kind: f"the job was {kind}" for kind in ("killed", "cancelled")},
    **{kind: f"the {kind} failed" for kind in ("checkout", "install")},
    "timed out": "the job timed out",
    "compile": "it did not compile",
    "lint": "a linter objected",
}


@lru_cache(1024)  # tests that broke together are told the same, and so share it
def conditions(*named: tuple[str, Answer]) -> tuple[Condition, ...]:
    return tuple(Condition(name, state, evidence) for name, (state, evidence) in named)


def how_it_failed(evidence: Evidence) -> str:
    diagnosis = evidence.diagnosis
    if diagnosis.mode is None:
        return "the log is missing"
    if evidence.case.classname == JOB:
        return _STEPS.get(diagnosis.error_type.lower(), "a step of the job failed")
    if diagnosis.load_error:
        text = "its file did not load"
    elif diagnosis.mode == "assertion" and diagnosis.ran_out_of_time:
        text = "a wait gave up"
    else:
        text = _MODES[diagnosis.mode]
    # These names only repeat the mode.
    telling = diagnosis.error_type not in ("", "Error", "Failed", "AssertionError")
    return f"{text} ({diagnosis.error_type.rpartition('.')[2]})" if telling else text


def lasted(evidence: Evidence) -> str:
    """How long it has failed in this way, if that is nights on end."""
    streak = evidence.record.timeline.streak
    streak = streak[streak.index(evidence.record.first_red) :]
    length = streak[-1].run.started_at - streak[0].run.started_at
    is_long = length.days >= 1 and not (evidence.plausible and evidence.record.come_and_gone)
    return f"{span(length)}, {len(streak)} runs in a row" if is_long else ""


def trials(evidence: Evidence) -> str:
    assert evidence.proof
    whose = "" if evidence.proved else f" of {evidence.proof.test}"
    return f"in trials{whose}, {evidence.proof.why}"


def this_code(evidence: Evidence) -> str:
    commit = evidence.record.timeline.now.run.commit
    return short(commit) if commit else "this code"


def came_and_went(evidence: Evidence) -> str:
    episodes = evidence.record.gone_by_itself
    last = max((episode.last for episode in episodes), key=lambda run: run.started_at)
    return (
        f"it failed this way {count(len(episodes), 'time')} before and passed again with no fix, "
        f"last in run {last.label}"
    )


def flipped(evidence: Evidence) -> str:
    return f"it also passed on {this_code(evidence)}"


def flakes_on_this_code(evidence: Evidence) -> str:
    """The proof, or else why a pass on this code is none."""
    past = evidence.first_failures
    if evidence.record.recoveries:
        return flipped(evidence)
    passed = f"it had passed on {this_code(evidence)}"
    if evidence.usually_passes_again:
        record = f"{past.passed_again} of {past.total} such first failures passed again"
        return f"{passed}, and in this suite {record} with no commit"
    return f"{passed}, but has not passed since"


def range_touches_reach(evidence: Evidence) -> Answer:
    changes, proximity = evidence.changes, evidence.proximity
    if proximity.dirty:
        return "met", "the run had uncommitted changes"
    if changes.unknown:
        return "unknown", changes.unknown
    days = count(evidence.settings.history_days, "day")
    where = "in the range" if proximity.exact else f"in the last {days}"
    if suspects := live(changes):
        return "met", describe(suspects[0]) + ("" if proximity.exact else f" ({where})")
    if not changes.commits:
        return "unmet", f"no commit {'since its last green' if proximity.exact else where}"
    commits = count(changes.commits, "commit")
    if changes.closeness > Closeness.COMMENTS:
        return "unmet", f"{commits} {where} changed only code that the test does not use"
    if changes.suspects:
        return "unmet", f"{commits} {where} changed only comments in its reach"
    return "unmet", f"{commits} {where} changed nothing that it reaches"


def streak_is_plausible(evidence: Evidence) -> Answer:
    record = evidence.record
    if record.streak == 1:
        return "met", "one failure, straight after a pass" if record.passes else "one failure"
    run_of = f"{record.streak} failures in a row, at a usual fail rate of {record.fail_rate:.0%}"
    if evidence.plausible:
        return "met", run_of
    if evidence.failed_again_after_change:
        return "unmet", "it failed again on a re-run after its code changed"
    return "unmet", f"{run_of}: too many for a flake"
