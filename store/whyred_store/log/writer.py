"""Changing a store. A kill at any moment leaves it whole."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from uuid import uuid4

from whyred_store.errors import WhyredError
from whyred_store.log.address import Store
from whyred_store.log.database import (
    Connection,
    among,
    connect,
    database_error,
    execute,
    quote,
    reason_of,
    rows_of,
)
from whyred_store.log.listing import NAME_TIME
from whyred_store.log.schema import COLUMNS, FORGOTTEN_IN, FORMAT, ORDER, Event, Packed
from whyred_store.log.segments import MANIFEST, Checksum, Manifest, MovedError, Segment
from whyred_store.log.shelf import Shelf, shelf_of
from whyred_store.log.tables import MemoryTables

SEGMENT_RESULTS = 500_000
SEGMENT_TEXT_BYTES = 64 << 20
#: Compaction waits for this many small segments, so that a row is rewritten only now and then.
COMPACT_AT = 8
_SMALL_BYTES = 4 << 20
_ROW_GROUPS = {"failures": 2048}


@contextmanager
def writing(store: Store, on_wait: Callable[[], None] = lambda: None) -> Iterator[Writer]:
    """Hold the store's lock, if it has one. At the end, publish what was added, and compact."""
    shelf = shelf_of(store)
    try:
        with shelf.held(on_wait), closing(Writer(store, shelf)) as writer:
            yield writer
            writer.flush()
            writer.compact()
    except (OSError, database_error()) as error:
        raise WhyredError(
            f"Cannot write to the store {store}: {reason_of(error)}. What it held is intact. "
            "Make it writable and free some space, or name another with --store; then try again."
        ) from error


class Writer:
    """Appends to a store. Get one from `writing`."""

    def __init__(self, store: Store, shelf: Shelf) -> None:
        self.store, self._shelf = store, shelf
        listing = shelf.listing()
        self._covered, self._untidy = listing.covered, shelf.mend(listing)
        self.segments = listing.live
        self.warnings = listing.warnings
        self._stored = {batch for segment in self.segments for batch in segment.owned}

    @cached_property
    def connection(self) -> Connection:
        return connect()

    @cached_property
    def _tables(self) -> MemoryTables:
        return MemoryTables(self.connection)

    def close(self) -> None:
        if "connection" in vars(self):
            self.connection.close()

    @cached_property
    def forgotten(self) -> set[int]:
        query = f"FROM {FORGOTTEN_IN.format(rows_of(self.segments, 'events'))}"
        return {batch for (batch,) in execute(self.connection, query)}

    def known_reports(self) -> frozenset[int]:
        if not self.segments:  # so a first import's workers start before DuckDB is loaded
            return frozenset()
        query = f"""SELECT unnest(reports) FROM {rows_of(self.segments, "batches")}
                    WHERE NOT {among("batch", self.forgotten)}"""
        return frozenset(report for (report,) in execute(self.connection, query))

    def add(self, packed: Packed) -> bool:
        """Append a batch, unless the store has it. Call `flush_if_full` between runs."""
        packed.move_past(self.forgotten)
        self._tables.add_tests(packed)
        if packed.row.batch in self._stored:
            return False
        self._stored.add(packed.row.batch)
        for name, content in packed.attachments.items():
            self.keep_attachment(name, content)
        self._tables.add(packed)
        return True

    def add_events(self, events: Iterable[Event]) -> None:
        """Append events and publish them at once, all or none."""
        for event in events:
            self._tables.add_event(event)
        self.flush()

    def keep_attachment(self, name: str, content: bytes) -> None:
        self._shelf.keep_attachment(name, content)

    def flush_if_full(self) -> None:
        tables = self._tables
        if tables.results >= SEGMENT_RESULTS or tables.text_bytes >= SEGMENT_TEXT_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._tables.batches:
            self._tables.load()
            self._publish({table: table for table in COLUMNS}, self._tables.batches)
            self._tables.clear()

    def missing(self, batches: Collection[int]) -> set[int]:
        return set(batches) - self._stored

    def copy(self, segments: Sequence[Segment], batches: Collection[int]) -> None:
        """Publish these batches of some segments, of this store or another, as one segment."""
        kept = among("batch", batches)
        sources = {
            table: f"(FROM {rows_of(segments, table)} WHERE {kept})"
            for table in COLUMNS.keys() - {"tests"}
        }
        self._publish({**sources, "tests": rows_of(segments, "tests")}, batches)
        self._stored.update(batches)

    def replace(self, segments: Sequence[Segment], batches: Collection[int]) -> None:
        """Publish what is kept of these segments, and only then delete them."""
        self._retire_covered()  # or they would bring back what is left out
        if batches:
            self.copy(segments, batches)
        for segment in segments:
            self._shelf.retire(segment)
            self.segments.remove(segment)

    def compact(self) -> None:
        try:
            self._retire_covered()
            if untidy := [segment for segment in self._untidy if segment in self.segments]:
                self._merge(untidy)
            small = [
                segment
                for segment in sorted(self.segments, key=lambda segment: segment.folder.name)
                if segment.manifest.results < SEGMENT_RESULTS // 2 and segment.size < _SMALL_BYTES
            ]
            for group in _groups(small) if len(small) >= COMPACT_AT else ():
                if len(group) > 1:
                    self._merge(group)
        except (OSError, database_error()) as error:
            self.warnings.append(
                f"Everything was stored, but the store {self.store} could not be compacted: "
                f"{reason_of(error)}. Free some space; the next write tries again."
            )
        except WhyredError as error:
            # A segment that has only moved was compacted by another writer.
            if not isinstance(error, MovedError) or error.is_damage:
                self.warnings.append(f"Everything was stored, but not compacted. {error}")

    def _merge(self, segments: Sequence[Segment]) -> None:
        self.replace(segments, {batch for segment in segments for batch in segment.owned})

    def _retire_covered(self) -> None:
        while self._covered:
            self._shelf.retire(self._covered.pop())

    def _publish(self, sources: Mapping[str, str], batches: Collection[int]) -> None:
        folder = self._shelf.staging / uuid4().hex[:16]
        folder.mkdir()
        named = f"""(SELECT DISTINCT ON (test) * FROM {sources["tests"]}
                     WHERE test IN (SELECT test FROM {sources["results"]}))"""
        counts = {
            table: self._write(source, table, folder / f"{table}.parquet")
            for table, source in {**sources, "tests": named}.items()
        }
        files = {t: Checksum.of(folder / f"{t}.parquet") for t, rows in counts.items() if rows}
        manifest = Manifest(FORMAT, frozenset(batches), counts["results"], files)
        (folder / MANIFEST).write_bytes(manifest.encode())
        query = f"SELECT strftime(max(started_at), '{NAME_TIME}') FROM {sources['batches']}"
        [(newest,)] = execute(self.connection, query)
        name = f"{newest or 'events'}-{folder.name}"
        self.segments.append(self._shelf.publish(folder, name, manifest))

    def _write(self, source: str, table: str, path: Path) -> int:
        options = (
            f"FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE {_ROW_GROUPS.get(table, 122880)}"
        )
        query = f"COPY (FROM {source} ORDER BY {ORDER[table]}) TO {quote(str(path))} ({options})"
        [(rows,)] = execute(self.connection, query)
        if not rows:
            path.unlink()
        return int(rows)


def _groups(segments: list[Segment]) -> Iterator[list[Segment]]:
    group: list[Segment] = []
    for segment in segments:
        group.append(segment)
        results = sum(member.manifest.results for member in group)
        if results >= SEGMENT_RESULTS // 2 or sum(member.size for member in group) >= _SMALL_BYTES:
            yield group
            group = []
    yield group
