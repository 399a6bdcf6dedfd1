"""The files of one run, as planned and not yet read."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from whyred_store.ingest.files import File
from whyred_store.ingest.supplements import SupplementFile
from whyred_store.records import ONE_NIGHT, RunFacts


def start_of(times: Iterable[datetime | None]) -> datetime | None:
    """When a run began. A report that a cache restored from an earlier night does not date it."""
    known = list(filter(None, times))
    newest = max(known, default=None)
    return min(time for time in known if newest - time < ONE_NIGHT) if newest else None


@dataclass(frozen=True)
class Part:
    """One report of a run."""

    file: File
    #: The module that reads it; empty if none seems to.
    kind: str
    #: From flags and run.json.
    stated: RunFacts
    #: From the CI service, to fill what is still unknown.
    ambient: RunFacts
    #: The matrix leg that the layout shows.
    leg: str
    shard: str
    #: Its folder's name and its own.
    slot: str
    #: The first time in the report itself.
    time: datetime | None
    #: The date or run number in its path, and the time which that gives.
    occasion: str
    named_time: datetime | None
    #: Below zero for earlier attempts at tests in other files, above for later ones.
    retry: int
    #: Asked for by name, so it is never passed over in silence.
    is_named: bool
    #: Why it cannot be read, where that is known already.
    refusal: str
    supplements: tuple[SupplementFile, ...] = ()


@dataclass(frozen=True)
class RunSource:
    label: str
    parts: tuple[Part, ...]

    @property
    def size(self) -> int:
        return sum(part.file.size for part in self.parts)
