"""What was derived from git's objects, kept in the user's cache. Losing it costs only time."""

from __future__ import annotations

import os
import sqlite3
import sys
import weakref
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from msgspec import MsgspecError, msgpack
from platformdirs import user_cache_path

T = TypeVar("T")
Parser = TypeVar("Parser", bound=Callable[..., Any])
MOST_BYTES = 256 * 2**20
PAGE = 4096
#: Entries are written together, once they add up to this.
BATCH_BYTES = 64 * 2**10
KEPT: set[Callable[..., Any]] = set()


def kept(parse: Parser) -> Parser:
    """Marks a pure function of a text, its extension and more strings, to be cached."""
    KEPT.add(parse)
    return parse


class Memory:
    """One SQLite file for all repositories and processes. Any fault in it is a miss."""

    def __init__(self) -> None:
        self._path = user_cache_path("whyred", appauthor=False) / "parsed" / "blobs.sqlite"
        self._unsaved: list[tuple[bytes, bytes]] = []
        self._unsaved_bytes = 0

    def get(self, maker: Callable[..., T], subject: str) -> T | None:
        """What `maker` returned for the subject, which names all that it depends on."""
        key = _key(maker, subject)
        rows = self._use(lambda db: db.execute("SELECT value FROM kept WHERE key = ?", [key]))
        for (packed,) in rows:
            with suppress(zlib.error, MsgspecError, TypeError):
                content = zlib.decompress(packed)  # which has a checksum
                if content.startswith(key):
                    value: T = _decoder(maker).decode(content[len(key) :])
                    return value
        return None

    def put(self, maker: Callable[..., T], subject: str, value: T) -> None:
        key = _key(maker, subject)
        with suppress(UnicodeEncodeError):  # a string in the code may be half a character
            packed = zlib.compress(key + msgpack.encode(value), 1)
            self._unsaved.append((key, packed))
            self._unsaved_bytes += len(packed)
        if self._unsaved_bytes > BATCH_BYTES:
            self.save()

    def save(self) -> None:
        entries, self._unsaved, self._unsaved_bytes = self._unsaved, [], 0
        if entries:
            self._use(lambda db: db.executemany("REPLACE INTO kept VALUES (?, ?)", entries))

    def _use(self, job: Callable[[sqlite3.Connection], sqlite3.Cursor]) -> list[Any]:
        try:
            if database := self._database:
                with database:
                    return job(database).fetchall()
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            self._mend(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        return []

    def _mend(self, fault: int) -> None:
        with suppress(sqlite3.Error, OSError):
            if fault == sqlite3.SQLITE_FULL and (database := vars(self).get("_database")):
                middle = "SELECT (min(rowid) + max(rowid)) / 2 FROM kept"
                with database:
                    database.execute(f"DELETE FROM kept WHERE rowid <= ({middle})")
                return
            if fault in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                for file in self._path.parent.glob(f"{self._path.name}*"):
                    file.unlink()
        self._database = None  # this process does without, and so waits for no other

    @cached_property
    def _database(self) -> sqlite3.Connection | None:
        self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        database = sqlite3.connect(self._path, 1, check_same_thread=False)
        weakref.finalize(self, database.close)
        database.executescript(
            f"""PRAGMA synchronous = OFF; PRAGMA page_size = {PAGE}; PRAGMA journal_mode = WAL;
            PRAGMA max_page_count = {MOST_BYTES // PAGE};
            CREATE TABLE IF NOT EXISTS kept (key BLOB UNIQUE, value BLOB)"""
        )
        return database


def _key(maker: Callable[..., object], subject: str) -> bytes:
    name = f"{_version()} {maker.__module__} {maker.__qualname__} {subject}"
    return sha256(name.encode()).digest()[:20]


@cache
def _decoder(maker: Callable[..., object]) -> msgpack.Decoder[Any]:
    return msgpack.Decoder(get_type_hints(maker)["return"])


@cache
def _version() -> str:
    """Changes with the parsers: this package's code, Python's, and the grammars installed."""
    here = Path(__file__).parent
    code = [*sorted(here.rglob("*.py")), here.parent / "languages.py"]
    folders = filter(os.path.isdir, sys.path)
    grammars = sorted(found.name for each in folders for found in Path(each).glob("tree_sitter*"))
    parsers = f"{sys.version} {grammars}".encode()
    return sha256(b"".join([parsers, *map(Path.read_bytes, code)])).hexdigest()
