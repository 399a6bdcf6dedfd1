"""How a run, or a whole branch, stands. This is the one place that calls either green."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace

from whyred_store.records import JOB
from whyred_store.runs import Run
from whyred_triage.completeness import Completeness, Inherits
from whyred_triage.evidence.former_ids import stands_in
from whyred_triage.judge import Judge
from whyred_triage.judgement import Triage
from whyred_triage.lineage import is_ahead
from whyred_triage.standing import runs_of_one_branch, standing_runs
from whyred_triage.wording import count, short

_NO_GREEN = (
    "No green run is known, so if an inherited failure stops other tests from running, "
    "they are not missed."
)


def judge_run(
    judge: Judge, run: Run, *, hindsight: bool, one_leg: bool, beside: Collection[Run] = ()
) -> Triage:
    """Its verdicts, and whether it is complete. With `one_leg`, no other leg is missed."""
    lineage = judge.lineage(run, hindsight=hindsight)
    completeness = Completeness(
        lineage, judge.history, judge.checkout, judge.settings, own_legs_only=one_leg
    )
    triage = judge.judge(run, hindsight=hindsight, meanwhile=completeness.read_ahead)
    gaps = list(completeness.doubts())
    # A file or hook that broke explains why its tests are missing, and somebody is on it.
    stand_ins = [f for f in triage.failures if stands_in(f.case, f.diagnosis)]
    inherited = [f for f in triage.failures if f.origin == "inherited"]
    if stand_ins and not run.passed and len(inherited) == len(triage.failures):
        gaps.append("No test passed: a failure of the base's keeps this branch from being tested.")
    elif all(f.lane == "can-wait" or f.origin == "inherited" for f in stand_ins):
        is_file = any(f.origin == "inherited" and f.classname != JOB for f in stand_ins)
        inherits: Inherits = "stand-in" if is_file else "failure" if inherited else ""
        gaps += completeness.missing(beside, inherits)
    run.found_gaps[:] = gaps
    assurance = completeness.assurance() if run.status == "GREEN" else ""
    is_blind = inherited and not gaps and all(each.failed for each in lineage.line)
    warnings = (*triage.warnings, *gaps, *[_NO_GREEN] * bool(is_blind))
    problems = tuple(judge.note_later_commit(problem, run) for problem in triage.problems)
    return replace(triage, problems=problems, warnings=warnings, assurance=assurance)


def judge_branch(judge: Judge, runs: Sequence[Run], *, offered: bool, one_leg: bool) -> Triage:
    """The gravest of the runs that stand for a branch, with the others beside it."""
    candidates = runs_of_one_branch(runs, judge.default_branch, offered=offered)
    standing = standing_runs(candidates, judge.history, judge.checkout)
    triages = [
        judge_run(judge, run, hindsight=True, one_leg=one_leg, beside=standing) for run in standing
    ]
    shown = max(triages, key=lambda each: ("needs-you" in each.triggers, bool(each.problems)))
    beside = tuple(each for each in triages if each is not shown)
    notes = [_also_stands(each.run) for each in beside if each.run.status != "GREEN"]
    if candidates[-1] not in standing:
        notes.append(_passed_over(candidates[-1], shown.run))
    notes += map(_other_suite, _red_on_older_code(candidates, standing))
    return replace(shown, beside=beside, warnings=(*shown.warnings, *notes))


def _red_on_older_code(runs: Sequence[Run], standing: Sequence[Run]) -> list[Run]:
    """Each other suite's last run, if that was red and is no more than a week old."""
    lead, last = standing[0], {run.suite: run for run in runs}
    return [
        run
        for suite, run in last.items()
        if run.failed and run.code != lead.code and suite not in (lead.suite, "")
        if (lead.started_at - run.started_at).days < 7
    ]


def _see(run: Run) -> str:
    return f"See it with --run {shlex.quote(run.label)}."


def _also_stands(run: Run) -> str:
    state = f"has {count(run.failed, 'failure')}" if run.failed else "is incomplete"
    return f"Run {run.label} of the same code {state}, and counts for --fail-on too. {_see(run)}"


def _passed_over(run: Run, shown: Run) -> str:
    if is_ahead(run):
        why = f"is dated {run.started_at:%Y-%m-%d %H:%M} UTC, in the future"
    elif run.code == shown.code:
        why = "is later, but does not repeat all that this one ran"
    else:
        why = f"is later, but of older code ({short(run.commit) or 'an earlier run'})"
    return f"Run {run.label} {why}, so it only lends evidence. {_see(run)}"


def _other_suite(run: Run) -> str:
    return (
        f"The suite {run.suite} has not run this code, and its last run had "
        f"{count(run.failed, 'failure')}. {_see(run)}"
    )
