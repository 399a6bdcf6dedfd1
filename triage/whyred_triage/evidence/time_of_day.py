"""Time of day: whether a test's failures bunch in one window more than its runs do."""

from __future__ import annotations

from collections.abc import Sequence
from math import comb

from msgspec import Struct

from whyred_triage.evidence.timeline import RunResult

_WINDOW_HOURS = 4
_FEWEST_FAILURES = 3
#: Strict, because the best of many windows is taken.
_CHANCE = 0.005


class Bunching(Struct, frozen=True):
    from_hour: int
    failures_inside: int
    failures: int
    share_of_runs: float

    @property
    def window(self) -> str:
        return f"{self.from_hour:02}:00–{(self.from_hour + _WINDOW_HOURS) % 24:02}:00 UTC"


def find_bunching(entries: Sequence[RunResult]) -> Bunching | None:
    failed = [entry.run.started_at.hour for entry in entries if entry.outcome != "passed"]
    if len(failed) < _FEWEST_FAILURES:
        return None
    hours = [entry.run.started_at.hour for entry in entries]
    candidates = []
    for start in sorted(set(failed)):
        runs, hits = (sum((h - start) % 24 < _WINDOW_HOURS for h in of) for of in (hours, failed))
        chance = _chance_of_at_least(hits, len(failed), runs, len(hours))
        candidates.append((chance, Bunching(start, hits, len(failed), runs / len(hours))))
    chance, best = min(candidates, key=lambda candidate: candidate[0])
    return best if chance < _CHANCE else None


def _chance_of_at_least(hits: int, failures: int, inside: int, runs: int) -> float:
    """Were the failures dealt among the runs at random: the hypergeometric tail."""
    ways = sum(
        comb(inside, k) * comb(runs - inside, failures - k) for k in range(hits, failures + 1)
    )
    return ways / comb(runs, failures)
