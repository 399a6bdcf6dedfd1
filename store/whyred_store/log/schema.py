"""The tables of a segment, as `docs/store.md` describes them, and the rows they hold."""

from __future__ import annotations

from collections.abc import Container
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from whyred_store.records import LOCAL, Case, Environment, Origin, Resources, Scope, digest

FORMAT = 1
#: The kind of event that holds an `Origin`. It shares its batch's id, and so travels with it.
ORIGIN = "batch.origin"
#: The kind of event that retracts batches. They stay in the log, so that no merge restores them.
FORGOTTEN = "run.forgotten"
#: Their ids, from a table of events.
FORGOTTEN_IN = f"""(SELECT unnest(from_json(body -> 'batches', '["BIGINT"]')) FROM {{}}
                    WHERE kind = '{FORGOTTEN}')"""

COLUMNS = {
    "batches": """
        batch BIGINT, run_id VARCHAR, attempt INTEGER, suite VARCHAR, "commit" VARCHAR,
        tree VARCHAR, branch VARCHAR, started_at TIMESTAMP, variant VARCHAR, url VARCHAR,
        coverage VARCHAR, shards INTEGER, shards_seen INTEGER,
        environment STRUCT(
            os VARCHAR, runner VARCHAR, labels VARCHAR[], image VARCHAR, base_build VARCHAR),
        resources STRUCT(cpu_percent DOUBLE, memory_percent DOUBLE),
        failed INTEGER, passed INTEGER, skipped INTEGER, retried INTEGER, passed_seconds DOUBLE,
        gaps VARCHAR[], late_files VARCHAR[], reports BIGINT[]""",
    "tests": "test BIGINT, classname VARCHAR, name VARCHAR, variant VARCHAR, file VARCHAR",
    "results": "test BIGINT, batch BIGINT, outcome VARCHAR, milliseconds INTEGER",
    "failures": """
        test BIGINT, batch BIGINT, classname VARCHAR, name VARCHAR, variant VARCHAR,
        outcome VARCHAR, seconds DOUBLE, file VARCHAR, line BIGINT, attempts BIGINT,
        shard VARCHAR, runner VARCHAR,
        failures STRUCT(type VARCHAR, message VARCHAR, trace VARCHAR, phase VARCHAR)[],
        output VARCHAR, properties VARCHAR[][],
        attachments STRUCT(name VARCHAR, media_type VARCHAR, path VARCHAR, stored_as VARCHAR)[]""",
    "events": 'batch BIGINT, "at" TIMESTAMP, kind VARCHAR, body VARCHAR',
}
#: Results cluster by test, so that they compress well; texts by batch, so one run reads fast.
ORDER = {
    "batches": "started_at, batch",
    "tests": "classname, name, variant",
    "results": "test, batch",
    "failures": "batch, test",
    "events": '"at", batch',
}


class BatchRow(Struct, frozen=True):  # not `kw_only`, which is slow to pickle
    batch: int
    run_id: str
    attempt: int | None
    suite: str
    commit: str
    tree: str
    branch: str
    #: UTC. The column has no zone, so that every engine reads it alike.
    started_at: datetime
    variant: str
    url: str
    coverage: Scope
    shards: int | None
    shards_seen: int
    environment: Environment
    resources: Resources
    failed: int
    #: Includes `retried`.
    passed: int
    skipped: int
    retried: int
    passed_seconds: float
    gaps: tuple[str, ...]
    late_files: tuple[str, ...]
    reports: tuple[int, ...] = ()
    origin: Origin = Origin()

    @property
    def is_local(self) -> bool:
        return self.environment.runner == LOCAL


class TestRow(Struct, gc=False):
    test: int
    classname: str
    name: str
    variant: str
    file: str


class FailureRow(Case, kw_only=True, gc=False):
    """A case that failed, or passed only on a retry, and where it lies in the log."""

    key: int
    batch: int


class Event(Struct, frozen=True):
    """Something that a person decided or did. Its `body` is JSON whose shape `kind` names."""

    at: datetime
    kind: str
    body: dict[str, Any]


class Packed(Struct):
    """A batch as JSON rows: cheap to send between processes and quick for DuckDB to load."""

    row: BatchRow
    #: The tests' keys, in the order of the lists in `results`.
    roster: bytes
    results: bytes
    #: Only those that the same packer has not given before.
    tests: list[bytes]
    failures: list[bytes]
    attachments: dict[str, bytes]

    def move_past(self, forgotten: Container[int]) -> None:
        """Reports that come again after they were forgotten need a new id, the same everywhere."""
        while self.row.batch in forgotten:
            self.row, old = replace(self.row, batch=digest(str(self.row.batch))), self.row.batch
            spellings = (b'"batch":%d' % old, b'"batch":%d' % self.row.batch)
            self.results = self.results.replace(*spellings)
            self.failures = [each.replace(*spellings) for each in self.failures]
