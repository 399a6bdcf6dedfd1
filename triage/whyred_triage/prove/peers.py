"""The other tests of a problem for which one test's proof speaks."""

from __future__ import annotations

from whyred_triage.judgement import Judgement, Problem
from whyred_triage.prove.inquiry import Answer, Inquiry
from whyred_triage.prove.outcome import by_report

_MOST_TRIED = 50


def find_peers(problem: Problem, inquiry: Inquiry, answer: Answer) -> list[Judgement]:
    """A culprit's are tried there and at its parent. Other proofs hold for the same error."""
    failure = inquiry.failure
    others = [
        each
        for each in problem.failures
        if each is not failure
        and (each.first_red, each.last_green) == (failure.first_red, failure.last_green)
    ]
    if answer.conclusion == "inconclusive":
        return []
    if answer.conclusion != "culprit":
        cause = "" if failure.diagnosis.generic else failure.diagnosis.cause
        return [each for each in others if each.diagnosis.cause == cause]
    doubtful = [each for each in others if not each.culprit or each.culprit.commit != answer.commit]
    tried = doubtful[:_MOST_TRIED] if inquiry.selector.can_select else []
    shown = _broken_by(answer.commit, tried, inquiry) if tried else []
    # If all that were tried agree, so will the rest.
    return (
        others
        if tried and shown == tried
        else [each for each in others if each not in doubtful] + shown
    )


def _broken_by(commit: str, tests: list[Judgement], inquiry: Inquiry) -> list[Judgement]:
    trials, command = inquiry.trials, inquiry.selector.after(each.case for each in tests)
    for where, wanted in ((commit, "failed"), (inquiry.span.parents[commit][0], "passed")):
        trials.run_with_peers(where, command)
        reported, settings = (trials.rig.cases, ()), inquiry.session.settings
        tests = [each for each in tests if by_report(each, reported, settings).result == wanted]
    return tests
