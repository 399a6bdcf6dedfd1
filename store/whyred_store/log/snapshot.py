"""Running SQL on a store without locking it, while writers append and compact."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from string import Template
from threading import Lock
from typing import Any

from msgspec import structs

from whyred_store.errors import WhyredError
from whyred_store.log.address import Store
from whyred_store.log.database import connect, database_error, execute, reason_of, rows_of
from whyred_store.log.listing import SkippedSegment
from whyred_store.log.schema import COLUMNS
from whyred_store.log.segments import MovedError, Segment
from whyred_store.log.shelf import shelf_of
from whyred_store.log.tables import MemoryTables

_TRIES = 5


class Snapshot:
    """The batches that some stores held when it was opened, and any laid over them."""

    def __init__(self, stores: Collection[Store]) -> None:
        self.stores = stores
        self.shelves = list(map(shelf_of, stores))
        self.warnings: list[str] = []
        self._connection = connect()
        self._one_query = Lock()
        self._overlay: MemoryTables | None = None
        self._segments: list[Segment] = []
        self._skipped: list[SkippedSegment] = []
        self._opened_with: frozenset[int] | None = None
        self._list()
        self._opened_with = frozenset().union(*(segment.owned for segment in self._segments))

    def close(self) -> None:
        self._connection.close()

    @property
    def overlay(self) -> MemoryTables:
        self._overlay = self._overlay or MemoryTables(self._connection)
        return self._overlay

    @property
    def hidden(self) -> dict[Path, datetime | None]:
        """The damaged segments that may hold runs found nowhere else, and their newest's start."""
        return {
            skipped.folder: skipped.newest
            for skipped in self._skipped
            if skipped.batches is None or not all(map(self.holds, skipped.batches))
        }

    def holds(self, batch: int) -> bool:
        stored = any(batch in segment.owned for segment in self._segments)
        return stored or (self._overlay is not None and batch in self._overlay.batches)

    def neighbours(self, batches: Collection[int]) -> set[int]:
        """These batches and all that lie beside them, which cost little more to read."""
        groups = [segment.owned for segment in self._segments]
        groups += [frozenset(self._overlay.batches)] if self._overlay else []
        return set(batches).union(*(group for group in groups if not group.isdisjoint(batches)))

    def query(
        self, sql: str, *parameters: object, within: Collection[int] | None = None
    ) -> list[tuple[Any, ...]]:
        """Run SQL in which `$results` and so on are the tables.

        `within` spares reading segments that have none of those batches. It filters no rows.
        """
        with self._one_query:
            return self._query(Template(sql), parameters, within)

    def _query(
        self, template: Template, parameters: tuple[object, ...], within: Collection[int] | None
    ) -> list[tuple[Any, ...]]:
        for _ in range(_TRIES):
            try:
                tables = {name: self._table(name, within) for name in template.get_identifiers()}
                return execute(self._connection, template.substitute(tables), *parameters)
            except (database_error(), MovedError) as error:
                failure = reason_of(error)
            self._list()  # a segment was compacted away
        raise WhyredError(
            f"The history could not be read: {failure}. Try again, or name another --store."
        )

    def _table(self, table: str, within: Collection[int] | None) -> str:
        assert table in COLUMNS
        segments = [s for s in self._segments if within is None or not s.owned.isdisjoint(within)]
        stored = rows_of(segments, table)
        if self._overlay is None:
            return stored
        self._overlay.load()
        return f"(FROM {stored} UNION ALL FROM {table})"

    def _list(self) -> None:
        segments, skipped = [], []
        taken: set[int] = set()
        for shelf in self.shelves:
            listing = shelf.listing()
            skipped += listing.skipped
            self.warnings += [text for text in listing.warnings if text not in self.warnings]
            for segment in listing.live:
                owned = segment.owned - taken
                if self._opened_with is not None:
                    owned &= self._opened_with
                if owned:
                    taken |= owned
                    segments.append(structs.replace(segment, owned=owned))
        # Earlier answers counted its runs, so going on without them would give wrong ones.
        for lost in {each.folder for each in skipped} & {each.folder for each in self._segments}:
            raise WhyredError(f"The segment {lost} was damaged while it was read. Try again.")
        self._segments, self._skipped = segments, skipped
