"""From a branch's runs to its hand-over."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta

from whyred_store.records import TestId, split
from whyred_store.runs import Run
from whyred_triage.digest.endings import Ended, Record, find_endings
from whyred_triage.digest.model import TITLES, Digest, Item
from whyred_triage.gate import judge_branch
from whyred_triage.judge import Judge
from whyred_triage.judgement import LANES, Problem, Triage
from whyred_triage.lineage import in_code_order, is_ahead, is_local
from whyred_triage.standing import runs_of_one_branch
from whyred_triage.wording import count, short, some, span

_GUESSED = " That its tests share one cause is a guess."


def make_digest(judge: Judge, among: Sequence[Run], period: timedelta) -> Digest:
    """Of the default branch, if that is among the runs."""
    runs = runs_of_one_branch(among, judge.default_branch, offered=False)
    runs = [run for run in runs if not (is_local(run) or is_ahead(run))] or runs
    until = runs[-1].started_at
    since = until - period
    items: list[Item] = []
    warnings: list[str] = []
    for own in split(runs, lambda run: run.suite):
        lead = judge_branch(judge, own, offered=False, one_leg=False)
        if lead.run.started_at <= since:
            warnings += [_stale(lead.run)] * bool(lead.run.failed)
            continue
        triages = [lead, *lead.beside]
        warnings += (f"Run {t.run.label}: {gap}" for t in triages for gap in t.run.gaps)
        records = list(find_endings(judge, in_code_order(own, own), since))
        items += _items(triages, records, since)
        warnings += _vanished(triages, records)
    order = list(TITLES)
    items.sort(key=lambda i: (order.index(i.part), _rank(i), -len(i.tests), i.tests))
    recent = [run for run in runs if run.started_at > since]
    return Digest(
        since=since,
        until=until,
        branch=runs[-1].branch,
        runs=len(recent),
        red_runs=sum(bool(run.failed) for run in recent),
        items=tuple(items),
        warnings=tuple(warnings),
    )


def _rank(item: Item) -> int:
    return LANES.index(item.lane) if item.lane else -item.red_runs


def _stale(run: Run) -> str:
    suite = f"The suite {run.suite}" if run.suite else "The unnamed suite"
    return f"{suite} has not run since {run.started_at:%Y-%m-%d}, and was red then."


def _red_now(triages: Sequence[Triage]) -> set[TestId]:
    return {each.case.test for triage in triages for each in triage.failures}


def _vanished(triages: Sequence[Triage], records: Sequence[Record]) -> list[str]:
    red = {each.failure.case.test for each in records if each.is_red} - _red_now(triages)
    names = some(sorted(map(str, red)))
    return [f"Red when last run, and skipped or gone since: {names}."] * bool(red)


def _items(triages: Sequence[Triage], records: Sequence[Record], since: datetime) -> Iterator[Item]:
    waiting: dict[TestId, Run] = {}
    for triage in triages:
        for problem in triage.problems:
            if problem.lane == "can-wait":
                waiting |= {each.case.test: triage.run for each in problem.failures}
            else:
                yield _red(problem, triage.run, since)
    red_now, mended, flakes = _red_now(triages), [], {}
    for failure, ended, retried, _, errors in records:
        test = failure.case.test
        mended += [each for each in ended if not each.is_flake and test not in red_now][-1:]
        reds = {run for each in ended if each.is_flake for run in each.reds}
        reds |= {waiting[test]} if test in waiting else set()
        if (recent := frozenset(run for run in reds if run.started_at > since)) or retried:
            last = max([*recent, *retried], key=lambda run: run.started_at)
            flakes[test] = errors.get(last, failure.diagnosis).headline, recent, tuple(retried)
    for group in split(mended, lambda e: (e.green, e.mend.commit if e.mend else e.episode.ending)):
        yield _mended(group, since)
    for tests in split(flakes, flakes.__getitem__):
        yield _flaky(tests, *flakes[tests[0]])


def _red(problem: Problem, run: Run, since: datetime) -> Item:
    lead, first = problem.lead, problem.red_since
    length = f"Red for {span(abs(run.started_at - first.started_at))}. "
    is_told = first is run or (lead.lasted and lead.lasted in lead.why)
    about = lead.why if is_told else length + lead.why
    streak = [point.run for point in lead.history if point.outcome == "failed"]
    return Item(
        part="new" if first.started_at > since else "still_red",
        tests=tuple(each.case.test for each in problem.failures),
        headline=problem.headline,
        about=about + _GUESSED if problem.guessed else about,
        first_red=first,
        last_red=run,
        red_runs=sum(since < each.started_at >= first.started_at for each in streak),
        commit=lead.culprit.commit if lead.culprit else "",
        verdict=problem.verdict,
        lane=problem.lane,
        next_step=lead.next_steps[0],
        notes=lead.notes,
        dismissal=lead.dismissal,
    )


def _mended(group: Sequence[Ended], since: datetime) -> Item:
    lead = max(group, key=lambda each: len(each.reds))
    how = "nothing shows what ended it"
    if mend := lead.mend:
        how = f"mended by {short(mend.commit)}, “{mend.subject}”, by {mend.author}"
    elif lead.episode.ending == "machine":
        how = "it came and went with an environment or an overload"
    elif lead.episode.ending not in ("cured", "unverified"):
        how = "no change to its code explains that"
    return Item(
        part="fixed",
        tests=tuple(sorted(each.failure.case.test for each in group)),
        headline=lead.failure.diagnosis.headline or "No log",
        about=f"Red for {count(len(lead.reds), 'run')}, until {lead.green.label}: {how}.",
        first_red=lead.reds[0],
        last_red=lead.reds[-1],
        red_runs=sum(run.started_at > since for run in lead.reds),
        commit=mend.commit if mend else "",
    )


def _flaky(
    tests: Sequence[TestId], headline: str, reds: Collection[Run], retried: Sequence[Run]
) -> Item:
    runs = sorted([*reds, *retried], key=lambda run: run.started_at)
    costs = [f"flaked in {count(len(reds), 'run')}"] * bool(reds)
    costs += [f"needed a retry in {count(len(retried), 'run')}"] * bool(retried)
    return Item(
        part="flaky",
        tests=tuple(sorted(tests)),
        headline=headline or ("No log" if reds else "Passed on a retry, with no error kept"),
        about=f"It {' and '.join(costs)}, last in {runs[-1].label}.",
        first_red=runs[0],
        last_red=runs[-1],
        red_runs=len(reds),
    )
