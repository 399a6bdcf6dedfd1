"""Choosing trials until one answer is all but certain, and has been seen."""

from __future__ import annotations

from collections.abc import Collection
from typing import Protocol

from whyred_triage.prove.odds import FLAKY, OUTSIDE, Counts, Hunch, Odds, Range

#: Stricter than it need be for one test, since a team asks every week.
SURE = 0.997
#: A test that has never flaked is spared some of that: it gets so many trials if reading had named
#: the same commit, and so many if not.
_TO_CONFIRM, _TO_FIND = 4, 12
_MOST_TRIALS = 300
_MOST_UNUSABLE = 20
#: To see a pass or a failure that the odds already expect.
_MOST_TRIES = 30


class Bench(Protocol):
    """Where the test is run alone."""

    @property
    def counts(self) -> Counts: ...

    @property
    def unusable(self) -> Collection[str]: ...

    def run(self, commit: str) -> object: ...


def bisect(span: Range, hunch: Hunch, bench: Bench) -> str | None:
    """The culprit, FLAKY or OUTSIDE; None if no trial can tell. The red commit has failed."""
    while True:
        counts, unusable = bench.counts, bench.unusable
        trials, odds = sum(map(sum, counts.values())), Odds(span, hunch, counts)
        if answer := _settled(odds, span, counts):
            return answer
        # Most tests do not flake, so first find the answer as if this one did not, then check it.
        if (steady := Odds(span, hunch, counts, steady=True)).of:
            answer = _settled(steady, span, counts)
            if answer and not hunch.has_flaked and trials >= _enough(answer, span, hunch):
                return answer
            odds = odds if answer else steady
        commit = _next_commit(odds, span, counts, unusable)
        if commit is None or trials >= _MOST_TRIALS or len(unusable) >= _MOST_UNUSABLE:
            return None
        bench.run(commit)


def _settled(odds: Odds, span: Range, counts: Counts) -> str | None:
    answer = odds.likeliest
    return answer if odds.of[answer] >= SURE and not _unseen(answer, span, counts) else None


def _enough(answer: str, span: Range, hunch: Hunch) -> int:
    # A long range leaves none of the usual trials over for checking.
    return (
        _TO_CONFIRM if answer == hunch.named else max(_TO_FIND, len(span.commits).bit_length() + 5)
    )


def _next_commit(odds: Odds, span: Range, counts: Counts, unusable: Collection[str]) -> str | None:
    answer = odds.likeliest
    if odds.of[answer] >= SURE:
        commit = _unseen(answer, span, counts)[0]
        return None if commit in unusable or sum(counts.get(commit, ())) >= _MOST_TRIES else commit
    alike = [answer] if answer in (FLAKY, OUTSIDE) else span.twins(answer, unusable)
    if span.green in unusable and span.commits:  # then the first commit is no better than none
        unproven = [*span.twins(span.commits[0], unusable), FLAKY, OUTSIDE]
        alike = unproven if answer in unproven else alike
    if sum(odds.of[each] for each in alike) >= SURE:
        return None
    line = {commit: at for at, commit in enumerate([span.green, *span.commits])}
    broken = [line[commit] for commit in unusable if commit in line]

    def worth(commit: str) -> float:
        # What cannot be built tends to lie beside more of the same.
        distance = min((abs(line[commit] - at) for at in broken), default=len(line))
        return lessons[commit] * (1 if commit in counts else distance / (distance + 2))

    lessons = odds.lessons()
    if not broken:
        return max(lessons, key=lessons.__getitem__)
    return max((commit for commit in lessons if commit not in unusable), key=worth)


def _unseen(answer: str, span: Range, counts: Counts) -> list[str]:
    """The commits at which the answer still rests on odds alone."""
    if answer == FLAKY:
        passing, failing = [span.red, span.green], [span.green]
    elif answer == OUTSIDE:
        passing, failing = [], [span.green]
    else:
        passing, failing = list(span.parents[answer]), [answer]
    return [
        *(commit for commit in failing if not counts.get(commit, (0, 0))[1]),
        *(commit for commit in passing if not counts.get(commit, (0, 0))[0]),
    ]
