"""The failures that ended in a period, and what ended each: a commit, or nothing at all."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from whyred_store.flips import failed_tests
from whyred_store.log.schema import FailureRow
from whyred_store.runs import Run
from whyred_triage.checkout.model import Closeness, Suspect
from whyred_triage.diagnosis.digests import exact_words
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.evidence.episodes import Episode, EpisodeFinder, is_lasting
from whyred_triage.evidence.flips import is_recovery
from whyred_triage.evidence.former_ids import stands_in
from whyred_triage.evidence.inference import Inference
from whyred_triage.evidence.machine import Machines
from whyred_triage.evidence.model import FailedTest
from whyred_triage.evidence.proximity import between, live
from whyred_triage.evidence.timeline import Identity, RunResult, results_of
from whyred_triage.judge import Judge


class Ended(NamedTuple):
    failure: FailedTest
    reds: Sequence[Run]
    green: Run
    episode: Episode
    #: The commit that ended it, if one may be named.
    mend: Suspect | None
    is_flake: bool
    #: As brief as a flake, with no change of environment or of code that the test is known to run.
    is_unprovoked: bool


class Record(NamedTuple):
    """What became of one test that failed, or needed a retry, in the period."""

    failure: FailedTest
    ended: list[Ended]
    retried: list[Run]
    #: Its last result is a failure.
    is_red: bool
    #: What it said in the last run of each stretch of failures, or of retries.
    errors: dict[Run, Diagnosis]


def find_endings(judge: Judge, line: Sequence[Run], since: datetime) -> Iterator[Record]:
    """`line` are one suite's runs on one branch, in the code's order."""
    history = judge.history
    start = next((at for at, run in enumerate(line) if run.started_at > since), len(line))
    recent = line[max(0, start - 1) :]
    line = line[max(0, start - judge.settings.window_runs) :]
    keys = [test.key for test in failed_tests(history, recent)]
    reds = (
        next((each for each in reversed(results) if each.outcome != "passed"), None)
        for results in results_of(list(map(Identity, keys)), recent, history)
    )
    rows = history.errors({red.place for red in reds if red})
    cases = [*rows.values()]
    failures = list(map(partial(_failed_test, judge), cases, judge.diagnose(cases)))
    identities = list(
        map(partial(_identity, judge, Inference(history, judge.checkout), line), failures)
    )
    pasts = results_of(identities, line, history)
    lasts = [_last_errors(results) for results in pasts]
    rows |= history.errors({each.place for own in lasts for each in own}.difference(rows))
    said = dict(zip(rows, judge.diagnose([*rows.values()]), strict=True))
    for failure, results, own in zip(failures, pasts, lasts, strict=True):
        errors = {each.run: said.get(each.place, failure.diagnosis) for each in own}
        ended = list(_endings(judge, failure, results, errors, since))
        retried = [e.run for e in results if e.outcome == "retried" and e.run.started_at > since]
        yield Record(failure, ended, retried, results[-1].failed, errors)


def _last_errors(results: Sequence[RunResult]) -> list[RunResult]:
    stretches = groupby(results, lambda each: each.outcome)
    return [list(stretch)[-1] for outcome, stretch in stretches if outcome != "passed"]


def _endings(
    judge: Judge,
    failure: FailedTest,
    results: Sequence[RunResult],
    errors: Mapping[Run, Diagnosis],
    since: datetime,
) -> Iterator[Ended]:
    stretches = [list(group) for _, group in groupby(results, lambda each: each.failed)]
    reds = [at for at, stretch in enumerate(stretches[:-1]) if stretch[0].failed]
    error = {at: errors[stretches[at][-1].run] for at in reds}

    @cache
    def ending(at: int) -> Ended:
        around = [*(stretches[at - 1][-1:] if at else ()), *stretches[at], stretches[at + 1][0]]
        return _ended(judge, replace(failure, diagnosis=error[at]), around, results)

    for at in (at for at in reds if stretches[at + 1][0].run.started_at > since):
        alike = (other for other in reds if _is_same(error[other], error[at]))
        # A commit that lands as an old flake passes again has mended nothing.
        is_old = ending(at).is_unprovoked and any(ending(other).is_flake for other in alike)
        yield ending(at)._replace(mend=None, is_flake=True) if is_old else ending(at)


def _is_same(one: Diagnosis, other: Diagnosis) -> bool:
    is_alike = one.signature == other.signature and not one.generic
    return is_alike and exact_words(one) == exact_words(other)


def _failed_test(judge: Judge, case: FailureRow, diagnosis: Diagnosis) -> FailedTest:
    commit = judge.history.run_of(case.batch).commit
    return FailedTest(case, diagnosis, judge.checkout.reach(commit, case, diagnosis))


def _identity(
    judge: Judge, inference: Inference, line: Sequence[Run], failure: FailedTest
) -> Identity:
    """With the passes that no report names."""
    passes = inference.passes(failure, line)
    if failure.diagnosis.load_error or (not passes and stands_in(failure.case, failure.diagnosis)):
        # Such an entry exists only while it fails, and then it keeps other tests from running.
        red = judge.history.run_of(failure.case.batch)
        loaded = (run for run in line if not run.own_gaps and run.passed > red.passed)
        passes |= {run.batches[0].batch for run in loaded}
    return Identity(failure.case.key, inferred=passes)


def _ended(
    judge: Judge, failure: FailedTest, around: list[RunResult], results: Sequence[RunResult]
) -> Ended:
    """`around` is one stretch of failures, with the passes at its ends."""
    settings, reds = judge.settings, [each for each in around if each.failed]
    machines = Machines([each.batch for each in results], settings.overload_percent)
    compare = partial(between, judge.checkout, failure.reach)
    [episode] = EpisodeFinder(
        alike={red.place for red in reds},
        recoveries=lambda red: [each for each in around[-1:] if is_recovery(machines, red, each)],
        compare=compare,
        machines=machines,
        ran_out_of_time=failure.diagnosis.ran_out_of_time,
        settings=settings,
    ).find(around, ())
    green = around[-1].run
    # What was red for more nights than a flake can be was a breakage, however it ended.
    is_long = episode.lasting or is_lasting(reds, settings.plausible_streak + 1)
    mend, is_unprovoked = None, False
    if episode.ending == "cured":
        onset = None if around[0].failed else compare(around[0].run, reds[0].run)
        if onset and len(reds) <= settings.plausible_streak:
            changes = compare(around[0].run, reds[-1].run) if reds[1:] else onset
            is_moved = changes.unknown or machines.differ(around[0].batch, reds[-1].batch)
            is_unprovoked = not (is_moved or any(map(_is_known_to_run, live(changes))))
        breaks = live(onset) if onset else []
        # What came by itself and was as brief as a flake may have gone by itself too.
        if is_long or breaks or not onset or onset.unknown:
            mend = _mend(live(compare(reds[-1].run, green)), breaks, settings.clear_lead)
    is_flake = episode.ending in ("flipped", "recovered") and not is_long
    return Ended(failure, [red.run for red in reds], green, episode, mend, is_flake, is_unprovoked)


def _is_known_to_run(suspect: Suspect) -> bool:
    return suspect.closeness > Closeness.WEAK or bool(suspect.tie)


def _mend(near: Sequence[Suspect], breaks: Sequence[Suspect], clear_lead: float) -> Suspect | None:
    """If any commit goes back to a file that a suspect had changed, the one named must."""
    if len(near) < 2:
        return next(iter(near), None)
    broken = {file for each in breaks for file in each.files}
    first, back = near[0], [each for each in near if not broken.isdisjoint(each.files)]
    if back and first not in back:
        return None
    return first if first.tie and first.share >= clear_lead else None
