"""The questions that triage asks of the log. Reads only."""

from __future__ import annotations

import gzip
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from operator import add
from pathlib import Path
from typing import TypeVar

from msgspec import MsgspecError, Struct, json, structs

from whyred_store.log.address import Store
from whyred_store.log.database import among
from whyred_store.log.packing import attach
from whyred_store.log.schema import FORGOTTEN_IN, ORIGIN, BatchRow, Event, FailureRow, Packed
from whyred_store.log.snapshot import Snapshot
from whyred_store.records import (
    OUTCOMES,
    Attachment,
    Coverage,
    Outcome,
    Packages,
    Supplement,
    TestId,
)
from whyred_store.runs import Run, assemble

T = TypeVar("T")
_BATCH = json.Decoder(BatchRow)
_FAILURE = json.Decoder(FailureRow)
_IS_ORIGIN = f"kind = '{ORIGIN}'"
_FORGOTTEN = FORGOTTEN_IN.format("$events")
_PAIRS = """(SELECT pair[1], pair[2] FROM unnest(from_json(?, '[["BIGINT"]]')) pairs(pair))"""


class Results(Struct, frozen=True, array_like=True):
    """One test's results by column, in no order."""

    batches: list[int] = []
    outcomes: list[Outcome] = []
    seconds: list[float | None] = []

    def __add__(self, more: Results) -> Results:
        return Results(*map(add, structs.astuple(self), structs.astuple(more)))


#: As JSON, they reach Python in half the time.
_RESULTS = json.Decoder(Results)


class History:
    """The runs of some stores, with reports laid over them in memory.

    It serves one thread at a time, but once `runs` is read any other may also ask `not_run`.
    """

    def __init__(self, *stores: Store) -> None:
        self.snapshot = Snapshot(stores)
        self._attachments: dict[str, bytes] = {}
        self._gaps: dict[int, Sequence[str]] = {}
        self._lent: dict[int, Supplement] = {}
        self._runs: list[Run] | None = None
        self._run_of: dict[int, Run] = {}
        self._results: dict[int, Results] = defaultdict(Results)
        self._loaded: dict[int, frozenset[int]] = defaultdict(frozenset)

    def close(self) -> None:
        self.snapshot.close()

    @cached_property
    def _forgotten(self) -> set[int]:
        return {batch for (batch,) in self.snapshot.query(f"FROM {_FORGOTTEN}")}

    def lay_over(self, packed: Packed) -> None:
        packed.move_past(self._forgotten)
        self.snapshot.overlay.add_tests(packed)
        if not self.snapshot.holds(packed.row.batch):
            self.snapshot.overlay.add(packed)
            self._attachments |= packed.attachments
            self._runs = None

    def note_gaps(self, batch: int, gaps: Sequence[str]) -> None:
        """Make a run incomplete, for as long as this history is open."""
        self._gaps[batch] = gaps
        self._runs = None

    def lend(self, run: Run, supplement: Supplement) -> None:
        """Give a run these packages and this coverage, for as long as this history is open."""
        self._lent |= {row.batch: supplement for row in run.batches}
        self._runs = None

    @property
    def runs(self) -> list[Run]:
        """Oldest first."""
        if self._runs is None:
            rows = self.snapshot.query(
                f"""SELECT to_json(b) FROM (
                    SELECT * EXCLUDE (reports, body), coalesce(body, '{{}}')::JSON AS origin
                    FROM $batches LEFT JOIN (SELECT batch, body FROM $events WHERE {_IS_ORIGIN})
                    USING (batch) WHERE batch NOT IN {_FORGOTTEN}) b"""
            )
            self._runs = assemble(self._amended(_BATCH.decode(text)) for (text,) in rows)
            self._run_of = {row.batch: run for run in self._runs for row in run.batches}
        return self._runs

    def run_of(self, batch: int) -> Run:
        assert self.runs
        return self._run_of[batch]

    def known_reports(self) -> dict[int, int]:
        """The batch that each report's digest stands in; the newest, if several."""
        rows = self.snapshot.query(
            "SELECT report, batch FROM (SELECT unnest(reports) AS report, batch, started_at "
            f"FROM $batches WHERE batch NOT IN {_FORGOTTEN}) ORDER BY started_at"
        )
        return dict(rows)

    def failures(self, run: Run) -> list[FailureRow]:
        """The run's cases that failed or passed only on a retry, with all their text."""
        if not run.failed and not run.retried:
            return []
        batches = [row.batch for row in run.batches]
        rows = self._failure_rows("*", f"batch IN ({', '.join(map(str, batches))})", batches)
        return sorted(rows, key=lambda row: (row.test, row.outcome, row.batch))

    def errors(self, pairs: Collection[tuple[int, int]]) -> dict[tuple[int, int], FailureRow]:
        """How each (test, batch) failed, without its captured output."""
        if not pairs:
            return {}
        tests, batches = {test for test, _ in pairs}, {batch for _, batch in pairs}
        condition = f"{among('test', tests)} AND {among('batch', batches)}"
        rows = self._failure_rows("* EXCLUDE (output, attachments)", condition, batches)
        return {(row.key, row.batch): row for row in rows if (row.key, row.batch) in pairs}

    def results(self, tests: Collection[int], runs: Iterable[Run]) -> dict[int, Results]:
        """Each test's results in at least these runs."""
        wanted = frozenset(row.batch for run in runs for row in run.batches)
        lacking: dict[frozenset[int], list[int]] = defaultdict(list)
        for test in tests:
            lacking[self._loaded[test]].append(test)
        for loaded, group in lacking.items():
            if not wanted <= loaded:
                self._load_results(group, loaded, self.snapshot.neighbours(wanted - loaded))
        return {test: self._results[test] for test in tests}

    def first_seen(self, tests: Collection[int], runs: Sequence[Run]) -> dict[int, datetime]:
        """When each test first passed or failed in these runs. Those that never did are absent."""
        batches = {row.batch for run in runs for row in run.batches}
        rows = self.snapshot.query(
            f"""SELECT test, min(started_at) FROM $results JOIN $batches USING (batch)
                WHERE outcome != 'skipped' AND {among("test", tests)} AND {among("batch", batches)}
                GROUP BY test""",
            within=batches,
        )
        return {test: at.replace(tzinfo=UTC) for test, at in rows}

    def next_passes(
        self, reds: Collection[tuple[int, int]], line: Mapping[Run, int]
    ) -> dict[tuple[int, int], int]:
        """For each (test, position in the line), the next position at which it passed."""
        positions = [(row.batch, at) for run, at in line.items() for row in run.batches]
        rows = self.snapshot.query(
            f"""SELECT test, red, min(position) FROM $results
                JOIN {_PAIRS} reds(test, red) USING (test)
                JOIN {_PAIRS} line(batch, position) USING (batch)
                WHERE outcome IN ('passed', 'retried') AND position > red
                    AND {among("test", {test for test, _ in reds})}
                GROUP BY test, red""",
            json.encode(list(reds)).decode(),
            json.encode(positions).decode(),
        )
        return {(test, red): position for test, red, position in rows}

    def tests_near(self, places: Collection[str], runs: Iterable[Run]) -> list[tuple[TestId, str]]:
        """The tests, with their files, whose class name, name or file holds one of these texts."""
        rows = self.snapshot.query(
            """SELECT DISTINCT classname, name, variant, file FROM $tests,
                   (SELECT unnest(from_json(?, '["VARCHAR"]')) AS place)
               WHERE contains(classname, place) OR contains(name, place)
                   OR contains(file, place)""",
            json.encode(list(places)).decode(),
            within={row.batch for run in runs for row in run.batches},
        )
        return [(TestId(classname, name, variant), file) for classname, name, variant, file in rows]

    def outcomes(self, run: Run) -> dict[int, Outcome]:
        """How each test did in a run. Of two results, the worse stands."""
        batches = [row.batch for row in run.batches]
        rows = self.snapshot.query(
            f"SELECT outcome, list(test) FROM $results WHERE {among('batch', batches)} GROUP BY 1",
            within=batches,
        )
        by_gravity = sorted(rows, key=lambda row: OUTCOMES.index(row[0]))
        return {test: outcome for outcome, tests in by_gravity for test in tests}

    def not_run(self, earlier: Iterable[Run], run: Run) -> dict[int, list[Run]]:
        """The tests that a run skipped or lacks, with those of the earlier runs that ran them."""
        then = [row.batch for each in earlier for row in each.batches]
        now = [row.batch for row in run.batches]
        ran = "$results WHERE outcome != 'skipped' AND"
        # The few candidates first, which spares most of the earlier runs' results being read.
        rows = self.snapshot.query(
            f"""SELECT test, list(batch) FROM {ran} {among("batch", then)} AND test IN (
                    SELECT test FROM $tests EXCEPT SELECT test FROM {ran} {among("batch", now)})
                GROUP BY test""",
            within=then + now,
        )
        return {test: list(map(self.run_of, batches)) for test, batches in rows}

    def names(self, tests: Collection[int], runs: Iterable[Run]) -> dict[int, tuple[TestId, str]]:
        """Each of these runs' tests, with its file."""
        rows = self.snapshot.query(
            f"SELECT test, file, classname, name, variant FROM $tests WHERE {among('test', tests)}",
            within={row.batch for run in runs for row in run.batches},
        )
        return {test: (TestId(*names), file) for test, file, *names in rows}

    def vanished(self, earlier: Run, later: Run) -> list[TestId]:
        """The tests that one run ran and another did not."""
        return [test for test, _ in self.names(self.not_run([earlier], later), [earlier]).values()]

    def events(self) -> list[Event]:
        """Oldest first."""
        rows = self.snapshot.query(
            f'SELECT "at", kind, body FROM $events WHERE NOT {_IS_ORIGIN} ORDER BY "at", batch'
        )
        return [Event(at.replace(tzinfo=UTC), kind, json.decode(body)) for at, kind, body in rows]

    def attachment_path(self, attachment: Attachment) -> Path | None:
        """Where a store keeps the attachment, if one does."""
        name = Path(attachment.stored_as).name
        return next(filter(None, (shelf.attachment(name) for shelf in self.snapshot.shelves)), None)

    def attachment(self, attachment: Attachment) -> bytes | None:
        path = self.attachment_path(attachment)
        return path.read_bytes() if path else self._attachments.get(attachment.stored_as)

    def packages(self, name: str) -> dict[str, Packages]:
        """By matrix leg, the packages that an `Origin` names."""
        return self._supplement(name, dict[str, Packages]) or {}

    def coverage(self, name: str) -> Coverage | None:
        """The coverage that an `Origin` names."""
        return self._supplement(name, Coverage)

    def usual_lines(self, name: str) -> frozenset[int]:
        """The digests of green logs' lines that an `Origin` names."""
        return self._supplement(name, frozenset[int]) or frozenset()

    def _supplement(self, name: str, shape: type[T]) -> T | None:
        if not name:
            return None
        try:
            content = self.attachment(Attachment(name, stored_as=name))
            return json.decode(gzip.decompress(content or b""), type=shape)
        except (OSError, EOFError, zlib.error, MsgspecError):
            self.snapshot.warnings.append(
                f"The store's attachments/{Path(name).name} is missing or damaged, so a run's "
                "packages, coverage or log were not used. Restore it from a copy of the store."
            )
            return None

    def _amended(self, row: BatchRow) -> BatchRow:
        if row.batch in self._gaps:
            row = structs.replace(row, gaps=(*row.gaps, *self._gaps[row.batch]))
        if row.batch in self._lent:
            row = attach(self._lent[row.batch], row, self._attachments)
        return row

    def _load_results(self, tests: list[int], loaded: frozenset[int], batches: set[int]) -> None:
        rows = self.snapshot.query(
            f"""SELECT test, json_array(list(batch), list(outcome), list(milliseconds / 1000))
                FROM $results
                WHERE {among("test", tests)} AND {among("batch", batches - loaded)}
                GROUP BY test""",
            within=batches,
        )
        for test, columns in rows:
            self._results[test] += _RESULTS.decode(columns)
        self._loaded.update(dict.fromkeys(tests, loaded | batches))

    def _failure_rows(
        self, columns: str, condition: str, batches: Collection[int]
    ) -> list[FailureRow]:
        rows = self.snapshot.query(
            f"""SELECT to_json(f) FROM (
                    SELECT {columns}, test AS key FROM $failures WHERE {condition}) f""",
            within=batches,
        )
        return [_FAILURE.decode(text) for (text,) in rows]
