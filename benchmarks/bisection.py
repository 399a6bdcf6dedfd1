"""`prove`'s choice of trials, simulated over 100 commits: python -m benchmarks.bisection

No test is run: a seeded coin stands for it. `git bisect` halves the range on one result a step.
"""

from __future__ import annotations

import random
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable, Iterator
from statistics import mean, median

from whyred_triage.prove.bisection import bisect
from whyred_triage.prove.odds import Hunch, Range

COMMITS = [f"c{number:03}" for number in range(101)]
SPAN = Range(COMMITS[0], {sha: [COMMITS[at]] for at, sha in enumerate(COMMITS[1:])})
#: About what the ranking gives a named culprit, and how often that one is right on real commits.
FIRST_SHARE, FIRST_IS_RIGHT = 0.8, 0.84


class Coin:
    """A test that fails at one rate before a commit, and at another from it on."""

    unusable = ()

    def __init__(self, culprit: int, before: float, after: float, luck: random.Random) -> None:
        self._rates = {sha: after if at >= culprit else before for at, sha in enumerate(COMMITS)}
        self._luck = luck
        self.counts: dict[str, tuple[int, int]] = {}

    @property
    def trials(self) -> int:
        return sum(map(sum, self.counts.values()))

    def run(self, commit: str) -> bool:
        fails = self._luck.random() < self._rates[commit]
        passed, failed = self.counts.get(commit, (0, 0))
        self.counts[commit] = passed + (not fails), failed + fails
        return fails


def by_prove(test: Coin, suspect: int | None) -> str | None:
    while not test.run(SPAN.red):
        pass
    named = "" if suspect is None else COMMITS[suspect]
    return bisect(SPAN, Hunch({named: FIRST_SHARE}, named), test)


def by_git(test: Coin, _: int | None) -> str:
    good, bad = 0, len(COMMITS) - 1
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if test.run(COMMITS[middle]) else (middle, bad)
    return COMMITS[bad]


def steady(pairs: Iterator[tuple[int, int | None]]) -> list[int]:
    """The trials that each (culprit, first suspect) costs, where the test never flakes."""
    costs = []
    for culprit, suspect in pairs:
        test = Coin(culprit, 0, 1, random.Random(0))
        assert by_prove(test, suspect) == COMMITS[culprit]
        costs.append(test.trials)
    return costs


def flaky(
    method: Callable[[Coin, int | None], str | None], rounds: int, right: float | None
) -> list[str]:
    """How often each kind of answer is given, and the median of trials."""
    luck, answers, costs = random.Random(13), Counter[str | None](), []
    for _ in range(rounds):
        culprit, other = luck.sample(range(1, len(COMMITS)), 2)
        suspect = None if right is None else culprit if luck.random() < right else other
        test = Coin(culprit, luck.uniform(0, 0.05), luck.uniform(0.3, 0.9), luck)
        answer = method(test, suspect)
        kind = "culprit" if answer == COMMITS[culprit] else "innocent"
        answers[kind if answer in COMMITS else None] += 1
        costs.append(test.trials)
    shares = (f"{answers[kind] / rounds:.1%}" for kind in ("culprit", "innocent", None))
    return [*shares, f"{median(costs):.0f}"]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2000)
    rounds, places = parser.parse_args().rounds, range(1, len(COMMITS))
    print("| A test that never flakes | Mean trials | Most |\n|---|---|---|")
    for title, pairs in {
        "The first suspect is right": ((at, at) for at in places),
        "It is wrong": (
            (at, other) for at in places for other in places[at % 9 :: 9] if other != at
        ),
        "There is none": ((at, None) for at in places),
    }.items():
        costs = steady(pairs)
        print(f"| {title} | {mean(costs):.1f} | {max(costs)} |", flush=True)
    print(
        "\n| A flaky test | Culprit | Innocent | No commit | Median trials |\n" + "|---" * 5 + "|"
    )
    for title, method, right in (
        (
            f"`prove`, first suspect right {FIRST_IS_RIGHT:.0%} of the time",
            by_prove,
            FIRST_IS_RIGHT,
        ),
        ("`prove`, no suspect", by_prove, None),
        ("`prove`, first suspect always wrong", by_prove, 0),
        ("`git bisect`", by_git, None),
    ):
        print("|", " | ".join([title, *flaky(method, rounds, right)]), "|", flush=True)


if __name__ == "__main__":
    main()
