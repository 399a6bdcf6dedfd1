"""Which commit did it, if any: the odds after some trials, and the trial that would teach most.

An answer is a commit after which the test fails more often than before, or else one rate of
failure for the whole range. Rates are weighed too, so a flaky test needs no special case.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from math import log2
from typing import NamedTuple

FLAKY, OUTSIDE = "flaky", "outside-the-code"
#: Passes and failures, by commit.
Counts = Mapping[str, tuple[int, int]]

# Each rate of failure with its weight, before any trial.
_AFTER_A_CULPRIT = {1.0: 0.6, 0.9: 0.08, 0.7: 0.1, 0.5: 0.1, 0.3: 0.08, 0.1: 0.04}
_BEFORE_A_CULPRIT = {0.0: 0.85, 0.02: 0.08, 0.05: 0.06, 0.2: 0.01}
_OF_A_FLAKE = {0.03: 0.3, 0.1: 0.35, 0.25: 0.2, 0.5: 0.12, 0.8: 0.03}
#: One that only made a flake worse made it so many times as likely, and common.
_WORSE, _COMMON = 4, 0.3
_AROUND_A_CULPRIT = {
    (before, after): weight * other
    for before, weight in _BEFORE_A_CULPRIT.items()
    for after, other in _AFTER_A_CULPRIT.items()
    if not before or after >= max(_COMMON, _WORSE * before)
}
#: The chance of each answer that is no commit. A flake is likelier where one has been seen.
_OUTSIDE, _NEW_FLAKE, _OLD_FLAKE = 0.05, 0.1, 0.5
#: The part of the commits' odds that the suspects' ranking may hand out.
_TRUST_IN_SUSPECTS = 0.9
#: A commit is still in question while the trials fit it at least so well as they fit the best.
_IN_QUESTION = 0.25


class Hunch(NamedTuple):
    """What reading the evidence suggests."""

    #: Each suspect's part of the ranking, and the one that may be named.
    shares: Mapping[str, float] = {}
    named: str = ""
    #: The test has flaked in CI.
    has_flaked: bool = False


class _Fit(NamedTuple):
    """How well the trials fit an answer, and the rates that it then implies."""

    likelihood: float
    before: float
    after: float


class Range:
    """The commits after a green one, oldest first, each with its parents."""

    def __init__(self, green: str, parents: Mapping[str, Sequence[str]]) -> None:
        self.green, self.parents = green, parents
        self.commits = list(parents)
        #: For each commit, a bit for itself and for each of its ancestors in the range.
        self.holds = {green: 0}
        #: Those that its first parent lacks.
        self.brings: dict[str, list[int]] = {}
        for at, (commit, own) in enumerate(parents.items()):
            held = [self.holds.get(parent, 0) for parent in own] or [0]
            self.holds[commit] = 1 << at
            for bits in held:
                self.holds[commit] |= bits
            self.brings[commit] = list(_positions(self.holds[commit] & ~held[0]))

    @property
    def red(self) -> str:
        return self.commits[-1] if self.commits else self.green

    def twins(self, commit: str, unusable: Collection[str]) -> list[str]:
        """It and the commits that no trial can tell from it."""
        bit, same = 1 << self.commits.index(commit), (1 << len(self.commits)) - 1
        for other in (each for each in self.commits if each not in unusable):
            held = self.holds[other]
            same &= held if held & bit else ~held
        return [self.commits[at] for at in _positions(same)]


class Odds:
    """With `steady`, the odds if the test never flakes. If it has, `of` is then empty."""

    def __init__(self, span: Range, hunch: Hunch, counts: Counts, *, steady: bool = False) -> None:
        self._span = span
        passed, failed = (sum(count[side] for count in counts.values()) for side in (0, 1))
        rates = {(0.0, 1.0): 1.0} if steady else _AROUND_A_CULPRIT
        fit = cache(lambda p, f: _fit(rates, (passed - p, failed - f), (p, f)))
        tried = [(span.holds.get(commit, 0), count) for commit, count in counts.items()]
        self._fits = {}
        for at, commit in enumerate(span.commits):
            holding = [count for bits, count in tried if bits >> at & 1]
            self._fits[commit] = fit(sum(p for p, _ in holding), sum(f for _, f in holding))
        flakes = {(rate, rate): weight for rate, weight in _OF_A_FLAKE.items()}
        self._fits[FLAKY] = _fit({} if steady else flakes, (0, 0), (passed, failed))
        self._fits[OUTSIDE] = _Fit(float(not passed), 1, 1)
        weights = {
            answer: prior * self._fits[answer].likelihood
            for answer, prior in _priors(span, hunch).items()
        }
        total = sum(weights.values())
        self.of = {answer: weight / total for answer, weight in weights.items() if total}

    @property
    def likeliest(self) -> str:
        return max(self.of, key=self.of.__getitem__)

    @property
    def in_question(self) -> list[str]:
        """The commits that the trials leave open, whatever the hunch. Likeliest first."""
        least = _IN_QUESTION * max(each.likelihood for each in self._fits.values())
        left = (each for each in self._span.commits if self._fits[each].likelihood >= least)
        return sorted(left, key=lambda commit: -self.of[commit])

    def lessons(self) -> dict[str, float]:
        """For each commit, the bits that one more trial there is expected to tell of the answer."""
        span, fits = self._span, self._fits
        rate = sum(self.of[answer] * fit.before for answer, fit in fits.items())
        noise = sum(self.of[answer] * _entropy(fit.before) for answer, fit in fits.items())
        gains = [
            (
                self.of[commit] * (fits[commit].after - fits[commit].before),
                self.of[commit] * (_entropy(fits[commit].after) - _entropy(fits[commit].before)),
            )
            for commit in span.commits
        ]
        sums = {span.green: (rate, noise)}
        for commit in span.commits:
            start = sums.get(next(iter(span.parents[commit]), ""), (rate, noise))
            brought = [gains[at] for at in span.brings[commit]]
            sums[commit] = (
                start[0] + sum(gain[0] for gain in brought),
                start[1] + sum(gain[1] for gain in brought),
            )
        return {commit: _entropy(rate) - noise for commit, (rate, noise) in sums.items()}


def _priors(span: Range, hunch: Hunch) -> dict[str, float]:
    shares = {commit: _TRUST_IN_SUSPECTS * hunch.shares.get(commit, 0) for commit in span.commits}
    each = (1 - sum(shares.values())) / max(1, len(shares))
    others = {OUTSIDE: _OUTSIDE, FLAKY: _OLD_FLAKE if hunch.has_flaked else _NEW_FLAKE}
    left = 1 - sum(others.values())
    return {commit: left * (share + each) for commit, share in shares.items()} | others


def _fit(
    rates: Mapping[tuple[float, float], float], early: tuple[int, int], late: tuple[int, int]
) -> _Fit:
    total = before = after = 0.0
    for (low, high), weight in rates.items():
        weight *= (1 - low) ** early[0] * low ** early[1] * (1 - high) ** late[0] * high ** late[1]
        total, before, after = total + weight, before + weight * low, after + weight * high
    return _Fit(total, before / total, after / total) if total else _Fit(0, 0, 0)


def _entropy(rate: float) -> float:
    return -rate * log2(rate) - (1 - rate) * log2(1 - rate) if 0 < rate < 1 else 0


def _positions(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1
