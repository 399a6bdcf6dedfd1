"""The suite's own record: how it went when a test failed on code that it had just passed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

from msgspec import Struct

from whyred_store.runs import Run
from whyred_triage.evidence.timeline import RunResult
from whyred_triage.settings import Settings


class FirstFailures(Struct, frozen=True):
    """Those whose end is known. One that a commit ended shows neither a flake nor a breakage."""

    passed_again: int = 0
    lasted: int = 0
    #: Over how many tests, and how many runs, those that passed again are spread; the fewer.
    spread: int = 0
    #: How many began in the judged run, and the most of one run that passed again.
    tonight: int = 0
    most_at_once: int = 0

    @property
    def total(self) -> int:
        return self.passed_again + self.lasted


def count_first_failures(
    tests: Iterable[Sequence[RunResult]], tonight: Run, settings: Settings
) -> FirstFailures:
    """Each test's results are oldest first, and end with the judged run at the latest."""
    began: Counter[Run] = Counter()
    passed_again: Counter[Run] = Counter()
    flaked, lasted = set(), 0
    for results in tests:
        stretches = [list(group) for _, group in groupby(results, lambda each: each.failed)]
        for after, (greens, reds) in enumerate(pairwise(stretches), 2):
            if not reds[0].failed or greens[-1].run.code != reds[0].run.code:
                continue
            began[reds[0].run] += 1
            if len(reds) >= settings.lasting_streak:
                lasted += 1
            elif stretches[after:] and stretches[after][0].run.code == reds[-1].run.code:
                passed_again[reds[0].run] += 1
                flaked.add(reds[0].key)
    spread, most = min(len(flaked), len(passed_again)), max(passed_again.values(), default=0)
    return FirstFailures(passed_again.total(), lasted, spread, began[tonight], most)
