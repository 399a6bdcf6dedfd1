"""Rows held in memory: a segment before it is written, or reports laid over the history."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec.json import encode

from whyred_store.log.database import Connection, execute, quote
from whyred_store.log.schema import COLUMNS, ORIGIN, Event, Packed
from whyred_store.records import OUTCOMES, Origin, digest_bytes

_RESULT_LISTS = (
    "tests BIGINT[], batches STRUCT(batch BIGINT, outcomes TINYINT[], seconds DOUBLE[])[]"
)
#: Null where the time is too long for the column.
_MILLISECONDS = "TRY_CAST(unnest(seconds) * 1000 AS INTEGER)"
#: It sorts quicker than text, and Parquet holds it as text.
_OUTCOME = f"ENUM{OUTCOMES}"
_LOAD_AT_BYTES = 4 << 20


class MemoryTables:
    """The tables of the schema, under their own names in one connection."""

    def __init__(self, connection: Connection) -> None:
        self.batches: set[int] = set()
        self.results = 0
        self.text_bytes = 0
        self._connection = connection
        self._waiting: dict[str, list[bytes]] = {table: [] for table in COLUMNS}
        #: By roster. Most batches share one, which is then parsed once for them all.
        self._waiting_results: dict[bytes, list[bytes]] = {}
        self._waiting_bytes = 0
        self._create(COLUMNS)

    def add_tests(self, packed: Packed) -> None:
        """A packer names each test once, so this is due even for a batch that is dropped."""
        self._queue("tests", packed.tests)

    def add(self, packed: Packed) -> None:
        row = packed.row
        self.batches.add(row.batch)
        self.results += row.failed + row.passed + row.skipped
        self.text_bytes += sum(map(len, packed.failures))
        self._waiting_results.setdefault(packed.roster, []).append(packed.results)
        self._waiting_bytes += len(packed.roster) + len(packed.results)
        self._queue("batches", [encode(row)])
        self._queue("failures", packed.failures)
        if row.origin != Origin():
            self._queue_event(row.batch, row.started_at, ORIGIN, row.origin)

    def add_event(self, event: Event) -> None:
        batch = digest_bytes(encode(event, order="sorted"))
        self.batches.add(batch)
        at = event.at.astimezone(UTC).replace(tzinfo=None)
        self._queue_event(batch, at, event.kind, event.body)

    def load(self, tables: Iterable[str] = COLUMNS) -> None:
        """Make all that was added visible to queries."""
        while self._waiting_results:
            roster, batches = self._waiting_results.popitem()
            row = b'{"tests":%b,"batches":[%b]}' % (roster, b",".join(batches))
            self._waiting["results"].append(row)
        for table in tables:
            if rows := self._waiting[table]:
                execute(self._connection, _insert(table), b"\n".join(rows).decode())
                rows.clear()
        self._waiting_bytes = 0

    def clear(self) -> None:
        """Forget everything but the tests' names, which later batches rely on."""
        self._create(COLUMNS.keys() - {"tests"})
        self.batches = set()
        self.results = self.text_bytes = 0

    def _create(self, tables: Iterable[str]) -> None:
        for table in tables:
            columns = COLUMNS[table]
            if table == "results":
                columns = columns.replace("outcome VARCHAR", f"outcome {_OUTCOME}")
            execute(self._connection, f"CREATE OR REPLACE TABLE {table} ({columns})")

    def _queue_event(self, batch: int, at: datetime, kind: str, body: object) -> None:
        row = {"batch": batch, "at": at, "kind": kind, "body": encode(body).decode()}
        self._queue("events", [encode(row)])

    def _queue(self, table: str, rows: list[bytes]) -> None:
        self._waiting[table] += rows
        self._waiting_bytes += sum(map(len, rows))
        if self._waiting_bytes >= _LOAD_AT_BYTES:
            self.load(("tests", "results", "failures"))  # the others are small


def _insert(table: str) -> str:
    shape = _RESULT_LISTS if table == "results" else COLUMNS[table]
    structure = quote(encode(f"STRUCT({shape})").decode())
    # A line at a time: DuckDB's planner would read one whole document itself, three times slower.
    lines = "unnest(string_split(?, chr(10))) AS lines(line)"
    rows = f"(SELECT from_json(line, {structure}) AS r FROM {lines})"
    if table == "results":
        batches = f"(SELECT r.tests, unnest(r.batches, max_depth := 2) FROM {rows})"
        outcome = f"({list(OUTCOMES)}::{_OUTCOME}[])[unnest(outcomes)]"
        picked = f"unnest(tests), batch, {outcome}, {_MILLISECONDS}"
        return f"INSERT INTO results SELECT {picked} FROM {batches}"
    return f"INSERT INTO {table} SELECT unnest(r) FROM {rows}"
