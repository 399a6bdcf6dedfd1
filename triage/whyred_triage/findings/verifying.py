"""Running a finding's test afresh, and telling whether it reproduced."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from whyred_store.collector import Collected, run_once
from whyred_store.errors import WhyredError
from whyred_store.records import Batch, Case, RunFacts, TestId
from whyred_store.runners import PYTEST, runner_of_rerun
from whyred_triage.diagnosis.reading import diagnose
from whyred_triage.findings.model import Finding, Result
from whyred_triage.judge import Judge
from whyred_triage.settings import Settings


def run_test(
    finding: Finding,
    judge: Judge,
    command: Sequence[str],
    reports: Sequence[str],
    timeout: float | None,
    tell: Callable[[str], None],
) -> Collected:
    """The user's command runs where `collect` would run it; whyred's own, at the root."""
    places = judge.places
    folder = places.repo if command else places.root
    with TemporaryDirectory(prefix="whyred-verify-") as scratch:
        if not command:
            command, reports = _guess(finding, reports, Path(scratch, "report"))
        tell(f"Running {shlex.join(command)}")
        facts = RunFacts(suite=finding.lead.run.suite, coverage="verify")
        return run_once(
            command, folder, facts=facts, reports=reports, timeout=timeout, store=places.store
        )


def _guess(finding: Finding, reports: Sequence[str], own: Path) -> tuple[list[str], Sequence[str]]:
    words = shlex.split(finding.rerun)
    runner = runner_of_rerun(words)
    if words[:1] == ["npx"]:
        words.insert(1, "--no-install")  # a runner that the project lacks is not to be fetched
    if words and (reports or runner is PYTEST):  # the collector asks pytest itself
        return words, reports
    if runner.report_flags:
        flags, report = runner.report_at(own)
        return [*words, *flags], [report]
    raise WhyredError(
        f"whyred cannot tell how to run {finding.lead.test} and get a report. Say how: "
        f"whyred findings verify {finding.id} --report GLOB -- {finding.rerun or 'COMMAND'}"
    )


def read_result(
    finding: Finding, then: Case, collected: Collected, settings: Settings
) -> tuple[Result, str]:
    """Any of its tests can reproduce a finding, but only the lead can say that it is gone.

    `then` is the lead's failure as it was observed.
    """
    cases = [case for case in collected.batch.cases if case.outcome != "skipped"]
    signatures = {each.signature for each in finding.observations}
    ours = [case for test in finding.tests for case in _same_test(test, cases)]
    errors = [diagnose(case, settings) for case in ours if case.outcome == "failed"]
    if any(error.signature in signatures for error in errors):
        return "reproduced", ""
    # A test whose set-up broke, or whose file did not load, has not been tried.
    if tried := [error for error in errors if error.phase not in ("setup", "load")]:
        return "failed_differently", tried[0].headline
    if errors:
        return "not_run", f"It could not start: {errors[0].headline}"
    lead = then.test
    if _same_test(lead, cases) or (
        diagnose(then, settings).load_error and _loads_again(lead, cases)
    ):
        return "passed", ""
    return "not_run", _why_not_run(lead, collected, settings)


def for_history(finding: Finding, batch: Batch) -> Batch | None:
    """The results that later verdicts may rest on.

    A pass on somebody's machine would make a bug that only CI shows look like a flake. So it
    counts only as the re-run that a provisional finding is waiting for.
    """
    commit, red = batch.facts.commit, finding.runs[-1].commit
    settles = finding.provisional and not batch.facts.tree and bool(red) and commit.startswith(red)
    ours = {case.test: case for test in finding.tests for case in _same_test(test, batch.cases)}
    kept = [case for case in ours.values() if settles or case.outcome == "failed"]
    return replace(batch, cases=kept) if kept else None


def _same_test(test: TestId, cases: Sequence[Case]) -> list[Case]:
    """Reporters spell one test differently, and a laptop is no matrix leg."""
    fitting = [case for case in cases if f" {test.variant}".endswith(f" {case.variant}".rstrip())]
    if exact := [c for c in fitting if (c.classname, c.name) == (test.classname, test.name)]:
        return exact
    title = _title(test.name)
    alike = [c for c in fitting if _title(c.name) == title and _same_home(c.test, test)]
    return alike if len(alike) == 1 else []


def _same_home(one: TestId, other: TestId) -> bool:
    if any(test.classname in ("", test.name) for test in (one, other)):
        return True
    shorter, longer = sorted((_path(one.classname), _path(other.classname)), key=len)
    return longer.endswith(shorter)


def _loads_again(test: TestId, cases: Sequence[Case]) -> bool:
    """An entry for a whole file exists only while it fails to load. Then its tests run instead."""
    homes = {_path(case.classname) for case in cases if case.outcome != "failed"}
    return any(_path(name) in home for name in {test.classname, test.name} - {""} for home in homes)


def _why_not_run(test: TestId, collected: Collected, settings: Settings) -> str:
    batch = collected.batch
    if _same_test(test, batch.cases):
        return "It was skipped."
    failed = (diagnose(case, settings) for case in batch.cases if case.outcome == "failed")
    if broken := next((error for error in failed if error.load_error), None):
        return f"It could not start: {broken.headline}"
    return " ".join(batch.gaps) or "The report does not hold it."


def _title(name: str) -> str:
    return " ".join(re.sub(r" [>›] ", " ", name).split())


def _path(name: str) -> str:
    return f".{re.sub(r'[/:]+', '.', name)}."
