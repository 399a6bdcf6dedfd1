"""Running a finding's test on what is checked out, and telling whether it reproduced."""

from __future__ import annotations

import shlex
from collections.abc import Callable

from msgspec.structs import replace

from whyred_store.collector import Collected, run_once
from whyred_store.errors import WhyredError
from whyred_store.records import Batch, Case, RunFacts
from whyred_triage.diagnosis.reading import diagnose
from whyred_triage.evidence.spellings import same_test
from whyred_triage.findings.model import Finding
from whyred_triage.judge import Judge
from whyred_triage.prove.reading import Result, read_result
from whyred_triage.prove.recipe import Selector, Wishes
from whyred_triage.settings import Settings


def run_test(
    finding: Finding,
    then: Case,
    judge: Judge,
    wishes: Wishes,
    timeout: float | None,
    tell: Callable[[str], None],
) -> Collected:
    """The user's command runs as it is, where `collect` would run it."""
    command, folder = list(wishes.command), judge.places.repo
    if not command:
        selector = Selector(then, finding.lead.run.commit, judge, wishes)
        if not selector.can_judge:
            raise WhyredError(
                f"whyred cannot tell how to run {then.test} and get a report. Say how: whyred "
                f"findings verify {finding.id} --report GLOB -- {finding.rerun or 'COMMAND'}"
            )
        command, folder = selector.alone, judge.places.root / selector.folder
    tell(f"Running {shlex.join(command)}")
    facts = RunFacts(suite=finding.lead.run.suite, coverage="verify")
    store = judge.places.store
    return run_once(
        command, folder, facts=facts, reports=wishes.reports, timeout=timeout, store=store
    )


def result_of(finding: Finding, then: Case, batch: Batch, settings: Settings) -> tuple[Result, str]:
    """`then` is the lead's failure as it was observed."""
    signatures, lead = {each.signature for each in finding.observations}, diagnose(then, settings)
    return read_result(
        then,
        finding.tests,
        lambda error: error.signature in signatures or error.is_like(lead),
        (batch.cases, batch.gaps),
        settings,
    )


def for_history(finding: Finding, batch: Batch) -> Batch | None:
    """The results that later verdicts may rest on, each under the id that CI gives its test.

    A pass on somebody's machine would make a bug that only CI shows look like a flake. So it
    counts only as the re-run that a provisional finding is waiting for.
    """
    commit, red = batch.facts.commit, finding.runs[-1].commit
    settles = finding.provisional and not batch.facts.tree and bool(red) and commit.startswith(red)
    ours = {
        test: replace(case, classname=test.classname, name=test.name, variant=test.variant)
        for test in finding.tests
        for case in same_test(test, batch.cases)
    }
    kept = [case for case in ours.values() if settles or case.outcome == "failed"]
    return replace(batch, cases=kept) if kept else None
