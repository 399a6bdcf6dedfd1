"""What changed around a test between its last green and its first red."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct

from whyred_store.log.schema import BatchRow
from whyred_store.records import Installer
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.evidence.machine import stated
from whyred_triage.evidence.packages import MISSING, PackageId, Stock
from whyred_triage.evidence.record import Record


class Shift(Struct, frozen=True):
    #: A field of the environment, or a package's name.
    field: str
    #: Empty where a package was not installed.
    old: str
    new: str
    #: The test has passed with the new value, or still fails without it.
    cleared: bool
    #: For a package: its installer, and how the failure uses it, if it does.
    installer: Installer | None = None
    used: str = ""

    def __str__(self) -> str:
        name = self.field if self.installer else self.field.replace("_", " ")
        return f"{name} {self.old or 'none'} → {self.new or 'none'}"

    @property
    def pin(self) -> list[str]:
        """The command that brings a package's old version back."""
        name, old = self.field, self.old.rpartition(", ")[2]
        if self.installer == "pip":
            return ["pip", "install", f"{name} @ {old}" if "://" in old else f"{name}=={old}"]
        if self.installer == "npm":
            return ["npm", "install", "--save-exact", f"{name}@{old}"]
        return ["go", "get", f"{name}@{old}"]


class Surroundings(Struct, frozen=True):
    #: Both runs stated at least one steady field.
    known: bool
    #: Those that may explain the failure, the likeliest first.
    shifts: tuple[Shift, ...]
    #: Every package that moved, those that it uses first. None unless both runs list theirs.
    packages: tuple[Shift, ...] | None = None


def blames_machine(diagnosis: Diagnosis) -> bool:
    """Whether it fails as it would on a broken machine."""
    return bool(diagnosis.missing) or diagnosis.mode in ("setup", "network", "crash")


def compare_surroundings(record: Record, diagnosis: Diagnosis, stock: Stock) -> Surroundings:
    green, red = record.last_green, record.first_red
    if green is None:
        return Surroundings(known=False, shifts=())
    values = {f: (stated(green.batch, f), stated(red.batch, f)) for f in record.machines.steady}
    fields = [
        Shift(field, old, new, _is_cleared(record, partial(stated, field=field), old, new))
        for field, (old, new) in values.items()
        if old and new and old != new
    ]
    is_listed = stock.lists.get(green.batch.batch) and stock.lists.get(red.batch.batch)
    packages = tuple(_moves(record, stock, green.batch, red.batch)) if is_listed else None
    used = [each for each in packages or () if each.used]
    # A new image brings new packages, so it leads where the failure is of its kind.
    shifts = (*fields, *used) if blames_machine(diagnosis) else (*used, *fields)
    return Surroundings(any(map(all, values.values())), shifts, packages)


def _is_cleared(
    record: Record, value: Callable[[BatchRow], object], old: object, new: object
) -> bool:
    timeline = record.timeline
    others = (*timeline.before, *timeline.later, *timeline.side)
    passed_on_new = any(not e.failed and value(e.batch) == new for e in others)
    return passed_on_new or value(timeline.now.batch) == old


def _moves(record: Record, stock: Stock, green: BatchRow, red: BatchRow) -> Iterator[Shift]:
    then, now = stock.lists[green.batch], stock.lists[red.batch]
    if then is now:
        return
    compared = {installer for installer, _ in then} & {installer for installer, _ in now}
    # One that moves most nights is the less likely to have broken this one.
    used = sorted(stock.used, key=lambda package: package not in record.machines.steady_packages)
    for package in dict.fromkeys([*used, *sorted(then.keys() | now.keys())]):
        old, new = stock.versions(green, package), stock.versions(red, package)
        if old == new or package[0] not in compared:
            continue
        how = stock.used.get(package, "")
        # A new one has no version to go back to, and a list may have been cut short.
        how = how if old and (new or how == MISSING) else ""
        is_cleared = bool(how) and _is_cleared(record, partial(_listed, stock, package), old, new)
        yield Shift(
            (now.get(package) or then[package]).name,
            ", ".join([each for each in old if each not in new] or old),
            ", ".join([each for each in new if each not in old] or new),
            is_cleared,
            package[0],
            how,
        )


def _listed(stock: Stock, package: PackageId, batch: BatchRow) -> tuple[str, ...] | None:
    return stock.versions(batch, package) if batch.batch in stock.lists else None
