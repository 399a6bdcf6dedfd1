"""An in-memory DuckDB that touches neither the disk nor the network by itself."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import msgspec

from whyred_store.log.schema import COLUMNS
from whyred_store.log.segments import Segment, fetch

# `duckdb` re-exports these names from its extension, and adds a relational API that no query
# here uses but that takes 40 ms to import. pyproject.toml holds it to the minor version tested.
if TYPE_CHECKING:
    import _duckdb

Connection: TypeAlias = "_duckdb.DuckDBPyConnection"


def database_error() -> type[Exception]:
    import _duckdb

    return _duckdb.Error


def connect() -> Connection:
    import _duckdb  # only now, so that a first import's workers need not wait for it

    connection = _duckdb.connect(
        config={
            "temp_directory": "",
            "async_threads": 0,  # every file is local, so handing reads to them only costs time
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
    )
    execute(connection, "SET enable_progress_bar = false")
    return connection


def execute(connection: Connection, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
    try:
        return connection.execute(sql, parameters).fetchall()
    except RuntimeError as error:
        if error.args != ("Query interrupted",):  # what DuckDB makes of Ctrl-C
            raise
        raise KeyboardInterrupt from None


def reason_of(error: Exception) -> str:
    """The error in a line. DuckDB wraps some of its messages in JSON."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    wrapped = re.search(r'"exception_message":("(?:[^"\\]|\\.)*")', str(error))
    message = msgspec.json.decode(wrapped[1], type=str) if wrapped else str(error)
    return message.partition("\n")[0].rstrip(".")


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def parquet(paths: Iterable[Path]) -> str:
    """SQL that reads exactly these files. DuckDB takes every path for a glob."""
    files = ", ".join(quote(glob.escape(str(path))) for path in paths)
    return f"read_parquet([{files}], hive_partitioning = false)"


def among(column: str, numbers: Iterable[int]) -> str:
    """SQL for membership. One literal parses far faster than thousands."""
    listed = ",".join(map(str, map(int, numbers)))
    return f"{column} IN (SELECT unnest('[{listed}]'::BIGINT[]))"


def rows_of(segments: Sequence[Segment], table: str) -> str:
    """SQL for one table of some segments, with no batch twice."""
    fetch(segments, [table])
    whole: list[Path] = []
    parts = []
    for segment in segments:
        if table not in segment.manifest.files:
            continue
        if table == "tests" or segment.owned == segment.manifest.batches:
            whole.append(segment.path(table))
        else:
            kept = among("batch", segment.owned)
            parts.append(f"FROM {parquet([segment.path(table)])} WHERE {kept}")
    if whole:
        parts.append(f"FROM {parquet(whole)}")
    return f"({' UNION ALL '.join(parts)})" if parts else no_rows(table)


def no_rows(table: str) -> str:
    return f"(SELECT unnest(NULL::STRUCT({COLUMNS[table]})) LIMIT 0)"
