"""Which runs stand for a branch. Every other run lends evidence, and never replaces them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cache

from whyred_store.history import History
from whyred_store.records import ONE_NIGHT, Environment, split
from whyred_store.refs import QUEUE, TAG
from whyred_store.runs import Code, Run
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.lineage import is_ahead, is_local

#: A branch's newest code is among its latest commits, and only so many red runs are compared.
_MOST_COMMITS = 100
_MOST_RUNS = 20


def runs_of_one_branch(runs: Sequence[Run], default: str, *, offered: bool) -> list[Run]:
    """The full, clean runs of the default branch; among `offered` runs, of the newest one's."""

    def prefer(holds: Callable[[Run], object]) -> None:
        nonlocal runs
        runs = [run for run in runs if holds(run)] or runs

    prefer(lambda run: run.coverage in ("full", "failures-only"))
    prefer(lambda run: not run.branch.startswith((TAG, QUEUE)))
    if not offered:
        prefer(lambda run: (run.branch or default) == default)
    newest = next((run for run in reversed(runs) if not is_ahead(run)), runs[-1])
    prefer(lambda run: (run.branch or default) == (newest.branch or default))
    prefer(lambda run: not run.tree and (run.total or not is_local(run)))
    return list(runs)


def standing_runs(runs: Sequence[Run], history: History, checkout: Checkout) -> list[Run]:
    """The newest full run of one branch's newest code, and then each that it does not answer.

    Those are red or incomplete runs of that code whose tests no later full run repeated: another
    suite's or leg's, or a re-run of a few tests.
    """
    dated = [run for run in runs if not is_ahead(run)] or runs
    code = _newest_code(dated, checkout)
    same = [run for run in dated if run.code == code]
    compare = _Comparer(history, dated)

    @cache
    def is_full(run: Run) -> bool:
        return not any(compare.repeats_part(run, other) for other in same[: same.index(run)])

    def is_answered(at: int, run: Run) -> bool:
        # Of many runs alike, such as an hourly smoke test, the newest will do.
        kinds = split(
            reversed(same[at + 1 :]), lambda r: (_slot(r), r.legs, r.ran, _jobs(r), _setups(r))
        )
        later = (kind[0] for kind in kinds if _slot(kind[0]) == _slot(run))
        return any(compare.answers(other, run) and is_full(other) for other in later)

    lead = next(filter(is_full, reversed(same)))
    troubled = [(at, run) for at, run in enumerate(same) if run.failed or run.own_gaps]
    others = [
        run for at, run in troubled[-_MOST_RUNS:] if run is not lead and not is_answered(at, run)
    ]
    others = [run for run in others if run.failed or is_full(run)]
    # A wrong clock may not hide a failure either, unless git or the date shows it to be an old one.
    others += [
        run
        for run in runs
        if run.failed and run not in dated and not _is_older(run, lead, checkout)
    ]
    return [lead, *reversed(others)]


def _newest_code(runs: Sequence[Run], checkout: Checkout) -> Code:
    """The last to be met for the first time, unless git shows that another is newer."""
    codes = list(dict.fromkeys(run.code for run in runs))[-_MOST_COMMITS:]
    commits, latest = {commit for commit, _ in codes} - {""}, runs[-1]
    newest = next(
        (code for code in reversed(codes) if not checkout.is_behind(code[0], commits - {code[0]})),
        latest.code,
    )
    if newest == latest.code or not checkout.has(newest[0]):
        return newest
    # A branch that was reset no longer has its newest commit.
    tips = checkout.tips(latest.branch or checkout.default_branch)
    is_reset = checkout.resolve(latest.commit) in tips and not checkout.is_behind(newest[0], tips)
    return latest.code if is_reset else newest


def _is_older(run: Run, lead: Run, checkout: Checkout) -> bool:
    if run.code == lead.code or checkout.is_behind(lead.commit, [run.commit]):
        return False
    return checkout.is_behind(run.commit, [lead.commit]) or is_ahead(run, timedelta(days=1))


def _slot(run: Run) -> object:
    """Runs that differ in this are never re-runs of each other, whatever tests they share."""
    return run.suite, is_local(run)


class _Comparer:
    def __init__(self, history: History, branch: Sequence[Run]) -> None:
        self._history, self._branch = history, branch
        self._outcomes = cache(history.outcomes)

    def repeats_part(self, run: Run, earlier: Run) -> bool:
        """Whether it ran only some of the earlier run's tests, the same day or as its attempt."""
        is_soon = run.id == earlier.id or run.started_at - earlier.started_at < ONE_NIGHT
        is_whole = not run.own_gaps or (run.is_read_whole and earlier.failed > 0)
        # Some runners list the tests that a re-run leaves out as skipped.
        is_smaller = run.total < earlier.total or (earlier.failed and run.ran < earlier.ran)
        if not (is_soon and is_whole and is_smaller and _slot(run) == _slot(earlier)):
            return False
        return self._mostly_in(list(self._outcomes(run)), earlier)

    def answers(self, run: Run, earlier: Run) -> bool:
        """Whether it ran the earlier run's tests again, in the same job and surroundings."""
        if _jobs(run) and not _jobs(earlier) <= _jobs(run):
            return False
        if run.id != earlier.id and self._is_elsewhere(run, earlier):
            return False
        if run.id == earlier.id and not earlier.failed:
            return not run.own_gaps  # a later attempt brought the shards that were missing
        if _passed_again(earlier, run):
            return True
        # The entry of a file that did not load is absent once it loads, so it cannot be compared.
        cases = self._history.failures(earlier)
        broken = {case.key for case in cases if any(each.phase == "load" for each in case.failures)}
        return self._mostly_in([key for key in self._outcomes(earlier) if key not in broken], run)

    def _is_elsewhere(self, run: Run, earlier: Run) -> bool:
        """Beside an environment that has passed before, another is a leg or a trial.

        One that never passed was left behind, and by the next night so is any.
        """
        left = _setups(earlier) - _setups(run)
        if not (left and _setups(run)) or run.started_at - earlier.started_at >= ONE_NIGHT:
            return False
        return any(not other.failed and left & _setups(other) for other in self._branch)

    def _mostly_in(self, tests: Sequence[int], run: Run) -> bool:
        return 2 * sum(map(self._outcomes(run).__contains__, tests)) >= len(tests)


def _jobs(run: Run) -> frozenset[str]:
    """Its systems, and its jobs where each is a run of its own and so has no retries."""
    systems = {row.environment.os for row in run.batches}
    jobs = {row.origin.job for row in run.batches if row.origin.retry is None}
    return frozenset(systems | jobs) - {""}


def _passed_again(earlier: Run, run: Run) -> bool:
    """A green log names no test, so a retry is known by the jobs that it repeated."""
    red = {(row.origin.job, row.origin.shards) for row in earlier.batches if row.failed or row.gaps}
    green = {(r.origin.job, r.origin.shards) for r in run.batches if r.origin.ending == "passed"}
    return run.id == earlier.id and all(job for job, _ in red) and red <= green


def _setups(run: Run) -> frozenset[Environment]:
    return frozenset(row.environment for row in run.batches) - {Environment()}
