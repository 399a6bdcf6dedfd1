"""What a person adds to the history, or takes back: a note on a problem, and a wrong import."""

from __future__ import annotations

from collections.abc import Sequence

from whyred_store import events, importing
from whyred_store.errors import WhyredError
from whyred_store.log.writer import writing
from whyred_store.runs import Run
from whyred_store.text import clean, redact
from whyred_triage.judge import Judge
from whyred_triage.judgement import Problem, Triage
from whyred_triage.lineage import find_run
from whyred_triage.notes import KINDS, Noted
from whyred_triage.wording import short, some

_LONGEST_NOTE = 1000


def note(judge: Judge, triage: Triage, test: str, *, text: str, owner: str, by: str) -> Problem:
    """Store a note on the one problem that has this test."""
    text, owner = (" ".join(redact(clean(each)).split()) for each in (text, owner))
    if not (text or owner) or len(text + owner) > _LONGEST_NOTE:
        raise WhyredError(f"Give a note or an --owner, in at most {_LONGEST_NOTE:,} characters.")
    run, problem = _problem_of(test, [triage, *triage.beside])
    body = Noted(
        text=text,
        owner=owner,
        by=judge.who(by),
        suite=run.suite,
        branch=run.branch,
        started_at=run.started_at,
        tests=tuple(each.case.key for each in problem.failures),
    )
    with writing(judge.places.store) as writer:
        events.append(writer, [body], KINDS)
    return problem


def forget(judge: Judge, runs: Sequence[Run], label: str, *, by: str) -> Run:
    """Retract the one of these runs that has the label."""
    run = find_run(runs, label)
    if len(alike := [each for each in runs if each.label == run.label]) > 1:
        which = [" ".join(filter(None, (each.suite, short(each.commit)))) for each in alike]
        raise WhyredError(
            f"{len(alike)} runs have the id {label!r} ({some(which)}). "
            "Choose one with --suite or --commit."
        )
    importing.forget(run, judge.places.store, judge.who(by))
    return run


def _problem_of(test: str, triages: Sequence[Triage]) -> tuple[Run, Problem]:
    problems = [(triage.run, problem) for triage in triages for problem in triage.problems]
    exact = [p for p in problems if any(test in (f.test, f.name) for f in p[1].failures)]
    found = exact or [p for p in problems if any(f.matches(test) for f in p[1].failures)]
    if not found:
        raise WhyredError(
            f"No failure of run {triages[0].run.label} has {test!r} in its id. "
            "Import the red run first, or name it with --run."
        )
    if len(found) > 1:
        leads = some([next(f.test for f in p.failures if f.matches(test)) for _, p in found])
        raise WhyredError(f"{test!r} fits {len(found)} problems: {leads}. Give a whole id.")
    return found[0]
