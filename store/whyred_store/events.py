"""Events as typed records. A caller's `kinds` gives the stored name of each of its shapes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import msgspec

from whyred_store.log.schema import Event

if TYPE_CHECKING:
    from whyred_store.log.writer import Writer

B = TypeVar("B", bound=msgspec.Struct)


class Logged(NamedTuple, Generic[B]):
    at: datetime
    body: B


def read(
    events: Iterable[Event], kinds: Mapping[type[B], str], warnings: list[str]
) -> list[Logged[B]]:
    """Other kinds are passed over, such as those that a later whyred added."""
    shapes = {kind: shape for shape, kind in kinds.items()}
    entries = []
    for event in (each for each in events if each.kind in shapes):
        try:
            entries.append(Logged(event.at, msgspec.convert(event.body, shapes[event.kind])))
        except msgspec.ValidationError as error:
            warnings.append(
                f"Skipped the {event.kind} event of {event.at:%Y-%m-%d %H:%M}: {error}. "
                "A newer whyred may have written it; if so, upgrade."
            )
    return entries


def append(
    writer: Writer, bodies: Iterable[B], kinds: Mapping[type[B], str], at: datetime | None = None
) -> None:
    """Publish them all or none. Unless they share an `at`, each has its own, which keeps order."""
    writer.add_events(
        Event(at or datetime.now(UTC), kinds[type(body)], msgspec.to_builtins(body))
        for body in bodies
    )
