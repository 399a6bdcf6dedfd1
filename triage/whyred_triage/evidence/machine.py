"""The machines that a test has run on: which were overloaded, and where they differed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from statistics import median

from whyred_store.log.schema import BatchRow
from whyred_triage.evidence.packages import PackageId, Stock

#: The likeliest to break a test first.
_FIELDS = ("image", "base_build", "os", "runner", "labels")
_FEWEST_STEPS_TO_CALL_VOLATILE = 4
#: Points of CPU or memory by which a runner must exceed the suite's usual.
_ABOVE_USUAL = 5
SLOW_FACTOR = 1.5


class Machines:
    """What is usual over some batches, oldest first. Tests that ran together share one."""

    def __init__(
        self, batches: Sequence[BatchRow], overload_percent: float, stock: Stock | None = None
    ) -> None:
        self._stock = stock or Stock()
        self._batches = batches
        self._limit = overload_percent

    @cached_property
    def steady(self) -> tuple[str, ...]:
        """The fields of the environment that are stated, and do not change on most runs."""
        values = {f: [v for batch in self._batches if (v := stated(batch, f))] for f in _FIELDS}
        # Systems that take turns are matrix legs without a name, and never interchangeable.
        return tuple(f for f in _FIELDS if values[f] and (f == "os" or not _volatile(values[f])))

    @cached_property
    def steady_packages(self) -> list[PackageId]:
        """The same, of the packages that the test uses."""
        stock = self._stock
        values = {p: [v for b in self._batches if (v := stock.versions(b, p))] for p in stock.used}
        return [package for package in stock.used if not _volatile(values[package])]

    def differ(self, earlier: BatchRow, later: BatchRow) -> bool:
        for package in self.steady_packages:
            was, now = (self._stock.versions(batch, package) for batch in (earlier, later))
            if was and now and was != now:
                return True
        if earlier.environment == later.environment:
            return False
        if earlier.is_local != later.is_local:
            return True
        pairs = ((stated(earlier, field), stated(later, field)) for field in self.steady)
        return any(old and new and old != new for old, new in pairs)

    @cached_property
    def changes(self) -> set[int]:
        """The batches whose environment differs from that of the one before."""
        return {new.batch for old, new in pairwise(self._batches) if self.differ(old, new)}

    def saturation(self, batch: BatchRow) -> str:
        """The figure that shows the runner overloaded, if one does."""
        for field, name in (("cpu_percent", "CPU"), ("memory_percent", "memory")):
            level = getattr(batch.resources, field)
            if level is None or level < self._limit:
                continue
            others = (getattr(b.resources, field) for b in self._batches if b is not batch)
            known = [value for value in others if value is not None]
            if not known:
                return f"runner {name} at {level:.0f}%"
            if level >= median(known) + _ABOVE_USUAL:
                return f"runner {name} at {level:.0f}%, usually {median(known):.0f}%"
        return ""

    def strained(self, batch: BatchRow) -> bool:
        return bool(self.saturation(batch)) or self.slowdown(batch) >= SLOW_FACTOR

    def slowdown(self, batch: BatchRow) -> float:
        """How many times their usual time the batch's passing tests took."""
        return _pace(batch) / self._usual_pace if self._usual_pace else 0.0

    @cached_property
    def _usual_pace(self) -> float:
        return median(map(_pace, self._batches))


def stated(batch: BatchRow, field: str) -> str:
    value = getattr(batch.environment, field)
    return value if isinstance(value, str) else ", ".join(sorted(value))


def _pace(batch: BatchRow) -> float:
    return batch.passed_seconds / max(1, batch.passed)


def _volatile(values: Sequence[object]) -> bool:
    steps = len(values) - 1
    changes = sum(earlier != later for earlier, later in pairwise(values))
    return steps >= _FEWEST_STEPS_TO_CALL_VOLATILE and changes > steps / 2
