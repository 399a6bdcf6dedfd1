"""How a run and its problems are put in a line, wherever they are shown."""

from __future__ import annotations

from collections.abc import Iterable

from whyred_store.records import JOB
from whyred_store.runs import Run
from whyred_triage.judgement import Problem, Triage
from whyred_triage.wording import count, short, span


def state_words(run: Run, is_smaller: bool) -> list[str]:
    """A run's status in a list, then remarks. Only judging can call a smaller run green."""
    status = "FEWER TESTS" if is_smaller and run.status == "GREEN" else run.status
    remarks = ["incomplete"] if run.failed and not run.complete else []
    return [status, *remarks, *([run.coverage] if run.coverage != "full" else [])]


def headline(triage: Triage) -> str:
    run, previous = triage.run, triage.previous
    if not run.failed:
        skipped = f", {run.skipped:,} skipped" if run.skipped else ""
        retried = f" ({run.retried:,} only on a retry)" if run.retried else ""
        missing = "" if run.complete else " Some results are missing."
        return f"{run.passed:,} passed{retried}{skipped}.{missing}"
    before = f" (previous run: {previous.failed:,})" if previous and not triage.base else ""
    urgent = sum(problem.lane == "needs-you" for problem in triage.problems)
    need = f"{urgent or 'none'} {'needs' if urgent <= 1 else 'need'} you"
    return (
        f"{_what_failed(triage)} failed{before}. {count(len(triage.problems), 'problem')}, {need}."
    )


def _what_failed(triage: Triage) -> str:
    run, steps = triage.run, sum(each.classname == JOB for each in triage.failures)
    tests = f"{run.failed - steps:,} of {count(run.total - steps, 'test')}"
    parts = [tests] * (run.failed > steps) + [count(steps, "job step")] * bool(steps)
    return " and ".join(parts)


def size_of(problems: Iterable[Problem]) -> str:
    are_steps = [each.classname == JOB for problem in problems for each in problem.failures]
    noun = "job step" if all(are_steps) else "failure" if any(are_steps) else "test"
    return count(len(are_steps), noun)


def run_line(run: Run) -> str:
    code = "@".join(filter(None, (run.branch, short(run.commit)))) + ("+dirty" if run.tree else "")
    parts = (f"run {run.label}", run.suite, code, f"{run.started_at:%Y-%m-%d %H:%M} UTC")
    return " · ".join(filter(None, parts))


def base_line(triage: Triage) -> str:
    """Empty with no base."""
    if not (base := triage.base):
        return ""
    new = sum(each.origin == "new" for each in triage.failures)
    code = "@".join(filter(None, (base.branch, short(base.commit)))) or f"run {base.label}"
    inherited = len(triage.failures) - new
    return f"Against {code}: {new:,} new, {inherited:,} inherited, {len(triage.fixed):,} fixed."


def let_through(triage: Triage) -> str:
    """What `--fail-on new` passes over, if anything."""
    failures = [each for problem in triage.standing_problems for each in problem.failures]
    inherited = sum(each.origin == "inherited" for each in failures)
    flakes = sum(each.lane == "can-wait" for each in failures)
    parts = (count(inherited, "inherited failure"), count(flakes, "proven flake"))
    return " and ".join(part for part in parts if not part.startswith("0"))


def still_red(problem: Problem, run: Run) -> str:
    """`new`, or how long it has been red. Beside a base, whose it is."""
    if problem.origin:
        return problem.origin
    since = problem.red_since
    return "new" if since is run else f"red for {span(abs(run.started_at - since.started_at))}"
