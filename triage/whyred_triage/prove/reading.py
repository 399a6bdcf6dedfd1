"""Whether a fresh run of a test showed a known failure. `findings verify` asks the same."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from whyred_store.records import Case, TestId
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.diagnosis.reading import diagnose
from whyred_triage.evidence.spellings import dotted, same_test
from whyred_triage.settings import Settings

Result = Literal["reproduced", "failed_differently", "passed", "not_run"]


def read_result(
    then: Case,
    tests: Sequence[TestId],
    is_known: Callable[[Diagnosis], bool],
    reported: tuple[Sequence[Case], Sequence[str]],
    settings: Settings,
) -> tuple[Result, str]:
    """Any of the tests can reproduce the failure, but only that of `then` can say that it is gone.

    `reported` holds the run's cases and its gaps. The text says what happened instead.
    """
    everything, gaps = reported
    cases = [case for case in everything if case.outcome != "skipped"]
    ours = [case for test in tests for case in same_test(test, cases)]
    errors = [diagnose(case, settings) for case in ours if case.outcome == "failed"]
    if any(map(is_known, errors)):
        return "reproduced", ""
    # A test whose set-up broke, or whose file did not load, has not been tried.
    if tried := [error for error in errors if error.phase not in ("setup", "load")]:
        return "failed_differently", tried[0].headline
    if errors:
        return "not_run", f"It could not start: {errors[0].headline}"
    if same_test(then.test, cases) or (
        diagnose(then, settings).load_error and _loads_again(then.test, cases)
    ):
        return "passed", ""
    if same_test(then.test, everything):
        return "not_run", "It was skipped."
    failed = (diagnose(case, settings) for case in cases if case.outcome == "failed")
    if broken := next((error for error in failed if error.load_error), None):
        return "not_run", f"It could not start: {broken.headline}"
    return "not_run", " ".join(gaps) or "The report does not hold it."


def _loads_again(test: TestId, cases: Sequence[Case]) -> bool:
    """An entry for a whole file exists only while it fails to load. Then its tests run instead."""
    homes = {dotted(case.classname) for case in cases if case.outcome != "failed"}
    return any(
        dotted(name) in home for name in {test.classname, test.name} - {""} for home in homes
    )
