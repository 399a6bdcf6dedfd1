"""What a segment's Parquet files say of themselves, where no manifest can be trusted to."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any

from whyred_store.log.database import Connection, connect, database_error, execute, no_rows, parquet
from whyred_store.log.schema import COLUMNS, FORMAT
from whyred_store.log.segments import Checksum, DamageError, Manifest, table_path

_DISAGREEMENTS = """
    WITH told AS (
        SELECT batch, outcome, n FROM (
            UNPIVOT (SELECT batch, failed, passed - retried AS passed, skipped, retried
                     FROM {batches})
            ON failed, passed, skipped, retried INTO NAME outcome VALUE n) WHERE n != 0),
    found AS (SELECT batch, outcome, count(*) FROM {results} GROUP BY ALL),
    red AS (SELECT test, batch, outcome FROM {results} WHERE outcome IN ('failed', 'retried')),
    logged AS (SELECT test, batch, outcome FROM {failures})
    SELECT count(*) FROM (
        SELECT batch FROM ((FROM told EXCEPT ALL FROM found) UNION ALL
                           (FROM found EXCEPT ALL FROM told))
        UNION ALL SELECT batch FROM ((FROM red EXCEPT ALL FROM logged) UNION ALL
                                     (FROM logged EXCEPT ALL FROM red))
        UNION ALL (SELECT test FROM {results} EXCEPT SELECT test FROM {tests}))"""


class Auditor:
    """Connects only when it is first asked, which a sound store of this version never does."""

    def __init__(self) -> None:
        self._connection: Connection | None = None

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def run_batches(self, folder: Path) -> frozenset[int]:
        batches = _tables(folder, ["batches"])["batches"]
        return frozenset(batch for (batch,) in self._ask(f"SELECT batch FROM {batches}"))

    def contents(self, folder: Path, present: Collection[str]) -> tuple[frozenset[int], int]:
        """The batches, and the number of results."""
        query = """SELECT list(batch), (SELECT count(*) FROM {results})
                   FROM (SELECT batch FROM {batches} UNION ALL SELECT batch FROM {events})"""
        [(batches, results)] = self._ask(query.format_map(_tables(folder, present)))
        return frozenset(batches or ()), results

    def rebuild(self, folder: Path) -> Manifest:
        """The manifest of files that read whole and agree with each other."""
        paths = {table: table_path(folder, table) for table in COLUMNS}
        files = {table: Checksum.of(path) for table, path in paths.items() if path.exists()}
        if ("events" if folder.name.startswith("events-") else "batches") not in files:
            raise DamageError("its manifest and other files are missing")
        tables = _tables(folder, files)
        for table in files:
            # By name, so that a column which was lost or renamed shows.
            names = ", ".join(f'"{row[0]}"' for row in self._ask(f"DESCRIBE {no_rows(table)}"))
            self._ask(f"SELECT max(hash({names})) FROM {tables[table]}")
        if self._ask(_DISAGREEMENTS.format_map(tables)) != [(0,)]:
            raise DamageError("it has no sound manifest, and its files disagree with each other")
        return Manifest(FORMAT, *self.contents(folder, files), files)

    def _ask(self, query: str) -> list[tuple[Any, ...]]:
        self._connection = self._connection or connect()
        try:
            return execute(self._connection, query)
        except (database_error(), UnicodeError) as error:
            # Some errors leave a connection unusable.
            self.close()
            self._connection = None
            raise DamageError("its files cannot be read whole") from error


def _tables(folder: Path, present: Collection[str]) -> dict[str, str]:
    return {
        table: parquet([table_path(folder, table)]) if table in present else no_rows(table)
        for table in COLUMNS
    }
