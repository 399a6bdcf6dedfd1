"""Which tests flipped, how often, and how they stand now."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from whyred_store.flips import Flips, failed_tests, find_flips
from whyred_store.history import History
from whyred_store.records import TestId
from whyred_store.runs import Run
from whyred_triage.lineage import default_branch, runs_of
from whyred_triage.settings import Settings


@dataclass(frozen=True, kw_only=True)
class FlakyTest:
    """A test that both passed and failed on one commit, variant and tree."""

    #: The id shown to people.
    test: str
    classname: str
    name: str
    variant: str
    #: Over the runs of the code where it flipped. A pass on a retry adds one to each.
    failed: int
    passed: int
    #: Where it flipped, oldest first. Empty if those runs name no commit.
    commits: tuple[str, ...]
    #: It first flipped in the 7 days up to the newest run.
    new: bool
    #: It has since passed for longer than luck would explain.
    recovered: bool
    #: Its unbroken passes up to the newest run.
    passes_since: int
    #: The newest run in which it failed as part of a flip.
    last_flip: Run

    @property
    def fail_rate(self) -> float:
        return self.failed / (self.failed + self.passed)


def find_flaky(
    history: History,
    settings: Settings,
    *,
    threshold: float = 0.0,
    suite: str | None = None,
    branch: str | None = None,
) -> list[FlakyTest]:
    """The tests that flipped and fail at least at this rate, the worst first."""
    runs = _chosen_runs(history, settings, suite, branch)
    tests = [
        _describe(flips, min(runs[-1].started_at, datetime.now(UTC)), settings)
        for flips in find_flips(history, runs)
    ]
    kept = (test for test in tests if test.fail_rate >= threshold)
    return sorted(kept, key=lambda test: (-test.fail_rate, -test.failed, test.test))


def find_suspects(history: History, settings: Settings, suite: str | None = None) -> set[TestId]:
    """The tests worth running again: those still flaky, and those that failed lately."""
    recent = _chosen_runs(history, settings, suite, None)[-settings.flakiness_runs :]
    flaky = (test for test in find_flaky(history, settings, suite=suite) if not test.recovered)
    return {*failed_tests(history, recent), *map(identity, flaky)}


def identity(test: FlakyTest) -> TestId:
    return TestId(test.classname, test.name, test.variant)


def _chosen_runs(
    history: History, settings: Settings, suite: str | None, branch: str | None
) -> list[Run]:
    # Git is not asked for the default branch: starting it would take longer than the report.
    default = default_branch(history.runs, settings.default_branch, "")
    return runs_of(history.runs, default, suite, branch)


def _describe(flips: Flips, newest: datetime, settings: Settings) -> FlakyTest:
    failed, passed = len(flips.failed), len(flips.passed)
    luck = (passed / (failed + passed)) ** flips.passes_since
    commits = {run.code[0]: run.commit for run in flips.failed if run.commit}
    return FlakyTest(
        test=str(flips.test),
        classname=flips.test.classname,
        name=flips.test.name,
        variant=flips.test.variant,
        failed=failed,
        passed=passed,
        commits=tuple(commits.values()),
        new=newest - flips.proved_by.started_at <= timedelta(days=settings.history_days),
        recovered=flips.passes_since >= settings.clean_greens and luck <= settings.plausible_odds,
        passes_since=flips.passes_since,
        last_flip=flips.failed[-1],
    )
