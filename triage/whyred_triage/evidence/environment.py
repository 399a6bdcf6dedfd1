"""What changed around a test between its last green and its first red."""

from __future__ import annotations

from msgspec import Struct

from whyred_triage.evidence.machine import stated
from whyred_triage.evidence.record import Record


class Shift(Struct, frozen=True):
    field: str
    old: str
    new: str
    #: The test has passed with the new value, or still fails without it.
    cleared: bool

    def __str__(self) -> str:
        return f"{self.field.replace('_', ' ')} {self.old} → {self.new}"


class Surroundings(Struct, frozen=True):
    #: Both runs stated at least one steady field.
    known: bool
    shifts: tuple[Shift, ...]


def compare_surroundings(record: Record) -> Surroundings:
    timeline, green, red = record.timeline, record.last_green, record.first_red
    if green is None:
        return Surroundings(known=False, shifts=())
    values = {f: (stated(green.batch, f), stated(red.batch, f)) for f in record.machines.steady}
    shifts = []
    for field, (old, new) in values.items():
        if old and new and old != new:
            others = (*timeline.before, *timeline.later, *timeline.side)
            passed_on_new = any(not e.failed and stated(e.batch, field) == new for e in others)
            back_on_old = stated(timeline.now.batch, field) == old
            shifts.append(Shift(field, old, new, cleared=passed_on_new or back_on_old))
    return Surroundings(known=any(map(all, values.values())), shifts=tuple(shifts))
