"""Changing a store. One writer at a time; a kill at any moment leaves it whole."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from uuid import uuid4

import filelock

from whyred_store.errors import WhyredError
from whyred_store.log.database import DatabaseError, among, connect, quote, reason_of, rows_of
from whyred_store.log.listing import NAME_TIME, list_segments, refuse_newer
from whyred_store.log.schema import COLUMNS, FORGOTTEN_IN, FORMAT, ORDER, Event, Packed
from whyred_store.log.segments import MANIFEST, Checksum, Manifest, Segment
from whyred_store.log.tables import MemoryTables

SEGMENT_RESULTS = 500_000
SEGMENT_TEXT_BYTES = 64 << 20
#: Compaction waits for this many small segments, so that a row is rewritten only now and then.
COMPACT_AT = 8
_SMALL_BYTES = 4 << 20
_ROW_GROUPS = {"failures": 2048}


@contextmanager
def writing(store: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[Writer]:
    """Hold the store's lock. What was added is published, and the store compacted, at the end."""
    try:
        refuse_newer(store)  # before anything is created
        (store / "segments").mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(store / "lock")
        try:
            held = lock.acquire(timeout=1)
        except filelock.Timeout:
            on_wait()
            held = lock.acquire()
        with held:
            writer = Writer(store)
            try:
                yield writer
                writer.flush()
                writer.compact()
            finally:
                writer.close()
    except (OSError, DatabaseError) as error:
        raise WhyredError(
            f"Cannot write to the store {store}: {reason_of(error)}. What it held is intact. "
            "Make it writable and free some space, or name another with --store; then try again."
        ) from error


class Writer:
    """Appends to a locked store. Get one from `writing`."""

    def __init__(self, store: Path) -> None:
        self.store = store
        self._staging = store / "staging"
        shutil.rmtree(self._staging, ignore_errors=True)  # what a killed writer left
        self._staging.mkdir()
        listing = list_segments(store)
        self.segments = listing.live
        self.warnings = listing.warnings
        self.connection = connect()
        self._tables = MemoryTables(self.connection)
        self._stored = {batch for segment in self.segments for batch in segment.owned}
        for folder, manifest in listing.rebuilt.items():
            self._put(manifest.encode(), folder / MANIFEST)
        for segment in listing.covered:
            self._retire(segment)

    def close(self) -> None:
        self.connection.close()
        shutil.rmtree(self._staging, ignore_errors=True)

    @cached_property
    def forgotten(self) -> set[int]:
        query = f"FROM {FORGOTTEN_IN.format(rows_of(self.segments, 'events'))}"
        return {batch for (batch,) in self.connection.execute(query).fetchall()}

    def known_reports(self) -> frozenset[int]:
        query = f"""SELECT unnest(reports) FROM {rows_of(self.segments, "batches")}
                    WHERE NOT {among("batch", self.forgotten)}"""
        return frozenset(report for (report,) in self.connection.execute(query).fetchall())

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
        target = self.store / "attachments" / name
        if not target.exists():
            target.parent.mkdir(exist_ok=True)
            self._put(content, target)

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
        if batches:
            self.copy(segments, batches)
        for segment in segments:
            self._retire(segment)
            self.segments.remove(segment)

    def compact(self) -> None:
        small = [
            segment
            for segment in sorted(self.segments, key=lambda segment: segment.folder.name)
            if segment.manifest.results < SEGMENT_RESULTS // 2 and segment.size < _SMALL_BYTES
        ]
        if len(small) < COMPACT_AT:
            return
        try:
            for group in _groups(small):
                if len(group) > 1:
                    self.replace(group, {batch for segment in group for batch in segment.owned})
        except (OSError, DatabaseError) as error:
            self.warnings.append(
                f"Everything was stored, but the store {self.store} could not be compacted: "
                f"{reason_of(error)}. Free some space; the next write tries again."
            )

    def _put(self, content: bytes, target: Path) -> None:
        staged = self._staging / target.name
        staged.write_bytes(content)
        _sync(staged)
        staged.replace(target)

    def _publish(self, sources: Mapping[str, str], batches: Collection[int]) -> None:
        folder = self._staging / uuid4().hex[:16]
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
        for path in (*folder.iterdir(), folder):
            _sync(path)
        query = f"SELECT strftime(max(started_at), '{NAME_TIME}') FROM {sources['batches']}"
        [(newest,)] = self.connection.execute(query).fetchall()
        published = self.store / "segments" / f"{newest or 'events'}-{folder.name}"
        folder.rename(published)
        _sync(published.parent)
        self.segments.append(Segment(published, manifest, manifest.batches))

    def _write(self, source: str, table: str, path: Path) -> int:
        options = (
            f"FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE {_ROW_GROUPS.get(table, 122880)}"
        )
        query = f"COPY (FROM {source} ORDER BY {ORDER[table]}) TO {quote(str(path))} ({options})"
        [(rows,)] = self.connection.execute(query).fetchall()
        if not rows:
            path.unlink()
        return int(rows)

    def _retire(self, segment: Segment) -> None:
        # Moved first, so that no reader meets half a segment.
        shutil.rmtree(segment.folder.rename(self._staging / segment.folder.name))


def _groups(segments: list[Segment]) -> Iterator[list[Segment]]:
    group: list[Segment] = []
    for segment in segments:
        group.append(segment)
        results = sum(member.manifest.results for member in group)
        if results >= SEGMENT_RESULTS // 2 or sum(member.size for member in group) >= _SMALL_BYTES:
            yield group
            group = []
    yield group


def _sync(path: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
