"""The choice of trials, with a coin for a test."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whyred_triage.prove.bisection import bisect
from whyred_triage.prove.odds import FLAKY, OUTSIDE, Hunch, Odds, Range
from whyred_triage.prove.order import fewest


def line(length):
    return Range("0", {str(n): [str(n - 1)] for n in range(1, length + 1)})


class Coin:
    def __init__(self, span, rate, broken=(), seed=0):
        self._rate, self._broken, self._luck = rate, broken, random.Random(seed)
        self.counts, self.unusable, self.trials = {span.red: (0, 1)}, set(), 1

    def run(self, commit):
        self.trials += 1
        if commit in self._broken:
            self.unusable.add(commit)
            return
        fails = self._luck.random() < self._rate(commit)
        passed, failed = self.counts.get(commit, (0, 0))
        self.counts[commit] = passed + (not fails), failed + fails


def from_(culprit, after=1.0, before=0.0):
    return lambda commit: after if int(commit) >= culprit else before


@pytest.mark.parametrize("culprit", [1, 37, 100])
@pytest.mark.parametrize(("suspect", "most"), [(None, 4), (2, 12), (60, 12), (99, 12)])
def test_a_steady_failure_costs_few_trials(culprit, suspect, most):
    span, named = line(100), str(suspect or culprit)
    coin = Coin(span, from_(culprit))
    assert bisect(span, Hunch({named: 0.7}, named), coin) == str(culprit)
    assert coin.trials <= most


def test_a_test_that_has_flaked_in_ci_gets_no_short_cut():
    span = line(20)
    coin = Coin(span, from_(7))
    assert bisect(span, Hunch({"7": 0.9}, "7", has_flaked=True), coin) == "7"
    assert coin.trials > 6


def test_a_commit_that_brought_a_flake_is_found():
    span = line(20)
    answers = [bisect(span, Hunch(), Coin(span, from_(8, 0.5, 0.02), seed=n)) for n in range(20)]
    assert answers.count("8") >= 19


def test_a_commit_that_made_a_flake_far_worse_is_the_culprit():
    span = line(10)
    assert bisect(span, Hunch(has_flaked=True), Coin(span, from_(4, 1, 0.2))) == "4"


@pytest.mark.parametrize("length", [0, 12])
@pytest.mark.parametrize(("rate", "answer"), [(0.1, FLAKY), (0.5, FLAKY), (1, OUTSIDE)])
def test_one_rate_throughout_blames_no_commit(length, rate, answer):
    span = line(length)
    coin = Coin(span, lambda _: rate)
    assert bisect(span, Hunch(), coin) == answer
    assert coin.counts["0"][1] > 0


@pytest.mark.parametrize(
    ("broken", "answer", "left"),
    [("2 3 4 5", "8", "8"), ("7", None, "7 8"), ("6 7 8", None, "6 7 8 9")],
)
def test_commits_that_cannot_be_tried_are_stepped_around(broken, answer, left):
    span = line(12)
    coin = Coin(span, from_(8), broken.split())
    assert bisect(span, Hunch({"8": 0.999}, "8"), coin) == answer
    assert sorted(Odds(span, Hunch(), coin.counts).in_question) == left.split()


def test_the_first_commit_is_not_blamed_while_the_green_one_cannot_be_tried():
    span = line(5)
    coin = Coin(span, from_(0), ["0"])
    assert bisect(span, Hunch({"1": 0.99}, "1"), coin) is None
    assert coin.trials < 10


@st.composite
def histories(draw):
    parents = {}
    for number in range(1, draw(st.integers(1, 12)) + 1):
        earlier = st.sampled_from(["0", *parents])
        parents[str(number)] = draw(st.lists(earlier, min_size=1, max_size=2, unique=True))
    tips = [each for each in parents if not any(each in own for own in parents.values())]
    parents["merge"] = tips
    return parents, draw(st.sampled_from(list(parents)))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(histories())
def test_a_culprit_on_any_branch_is_found_and_its_parents_were_seen_to_pass(history):
    parents, culprit = history

    def holds(commit):
        return commit == culprit or any(map(holds, parents.get(commit, ())))

    span = Range("0", parents)
    coin = Coin(span, holds)
    assert bisect(span, Hunch(), coin) == culprit
    assert all(coin.counts[each][0] for each in parents[culprit])


@pytest.mark.parametrize("needed", [[0], [39], [17], [3, 30]])
def test_the_few_tests_that_matter_are_found_by_halving(needed):
    asked = []

    def fails(tests):
        asked.append(tests)
        return set(needed) <= set(tests)

    assert fewest(range(40), fails) == needed
    assert len(asked) <= 7 * len(needed)


def test_no_test_is_blamed_for_a_failure_that_does_not_come_back():
    assert fewest(range(40), lambda tests: False) is None
