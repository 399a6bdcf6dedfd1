"""What was derived from code and logs, kept in the user's cache. Losing it costs only time."""

from __future__ import annotations

import os
import sqlite3
import sys
import weakref
import zlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from msgspec import MsgspecError, Raw, Struct, msgpack
from platformdirs import user_cache_path

from whyred_store import LOADED_AT

T = TypeVar("T")
Parser = TypeVar("Parser", bound=Callable[..., Any])
MOST_BYTES = 256 * 2**20
PAGE = 4096
#: Entries are written together, once they add up to this.
BATCH_BYTES = 64 * 2**10
TABLE_BYTES = 128 * 2**10
KEPT: set[Callable[..., Any]] = set()
#: All of whyred's own code that an entry can depend on.
SOURCES = {
    "whyred_triage": "checkout diagnosis languages.py settings.py wording.py",
    "whyred_store": "__init__.py errors.py git.py records.py runners.py text.py words.py "
    "readers/values.py readers/job_log/signs.py",
}


def kept(parse: Parser) -> Parser:
    """Marks a pure function of a text, its extension and more strings, to be cached."""
    KEPT.add(parse)
    return parse


class _Table(Struct):
    """The results of one group, which share an entry. Only those asked for are decoded."""

    stored: dict[int, Raw]
    asked: dict[int, Any] = {}

    def worth_keeping(self) -> Iterator[tuple[int, Raw]]:
        """Those that were asked for, the first first, and then older ones while there is room."""
        room = TABLE_BYTES
        for key in dict.fromkeys([*self.asked, *self.stored]):
            packed = self.stored.get(key) or Raw(msgpack.encode(self.asked[key]))
            if (room := room - len(packed)) < 0:
                return
            yield key, packed


class Memory:
    """One SQLite file for all repositories and processes. Any fault in it is a miss."""

    def __init__(self) -> None:
        self._path = user_cache_path("whyred", appauthor=False) / "parsed" / "blobs.sqlite"
        self._unsaved: list[tuple[bytes, bytes]] = []
        self._unsaved_bytes = 0
        self._tables: dict[tuple[Callable[..., Any], str], _Table] = {}

    def get(self, maker: Callable[..., T], subject: str) -> T | None:
        """What `maker` returned for the subject, which names all that it depends on."""
        value: T | None = self._read(_key(maker, subject), _returned_by(maker))
        return value

    def put(self, maker: Callable[..., T], subject: str, value: T) -> None:
        self._add(_key(maker, subject), value)

    def recall(self, maker: Callable[..., T], group: str, key: int) -> T | None:
        """For results too small for an entry each. `group` and `key` name all that one rests on."""
        table = self._table(maker, group)
        value: T | None = table.asked.get(key)
        if value is None and (packed := table.stored.get(key)):
            with suppress(MsgspecError):
                value = _decoder(_returned_by(maker)).decode(packed)
        return value

    def keep(self, maker: Callable[..., T], group: str, key: int, value: T) -> None:
        """One that was recalled too, or it is the first to go from a full group."""
        self._table(maker, group).asked[key] = value

    def _table(self, maker: Callable[..., object], group: str) -> _Table:
        if not (table := self._tables.get((maker, group))):
            stored = self._read(_key(maker, group), dict[int, Raw])
            table = self._tables[maker, group] = _Table(stored or {})
        return table

    def save(self) -> None:
        tables, self._tables = self._tables, {}
        for (maker, group), table in tables.items():
            if not table.asked.keys() <= table.stored.keys():
                self._add(_key(maker, group), dict(table.worth_keeping()))
        self._write()

    def _read(self, key: bytes, shape: Hashable) -> Any:
        rows = self._use(lambda db: db.execute("SELECT value FROM kept WHERE key = ?", [key]))
        for (packed,) in rows:
            with suppress(zlib.error, MsgspecError, TypeError):
                content = zlib.decompress(packed)  # which has a checksum
                if content.startswith(key):
                    return _decoder(shape).decode(content[len(key) :])
        return None

    def _add(self, key: bytes, value: object) -> None:
        with suppress(UnicodeEncodeError):  # a string in the code may be half a character
            packed = zlib.compress(key + msgpack.encode(value), 1)
            self._unsaved.append((key, packed))
            self._unsaved_bytes += len(packed)
        if self._unsaved_bytes > BATCH_BYTES:
            self._write()

    def _write(self) -> None:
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
def _returned_by(maker: Callable[..., object]) -> Any:
    return get_type_hints(maker)["return"]


@cache
def _decoder(shape: Hashable) -> msgpack.Decoder[Any]:
    return msgpack.Decoder(shape)


def source_files() -> Iterator[Path]:
    for package, names in SOURCES.items():
        for path in map(Path(import_module(package).__path__[0]).joinpath, names.split()):
            yield from [path] if path.suffix else sorted(path.rglob("*.py"))


@cache
def _version() -> str:
    """Changes with the parsers: whyred's code, Python's, and the grammars installed."""
    folders = filter(os.path.isdir, sys.path)
    grammars = sorted(found.name for each in folders for found in Path(each).glob("tree_sitter*"))
    code = list(source_files())
    # Upgraded while it ran, this process is of no version that another has.
    is_mixed = any(path.stat().st_ctime > LOADED_AT for path in code)
    parsers = f"{sys.version} {grammars} {is_mixed and LOADED_AT}".encode()
    return sha256(b"".join([parsers, *map(Path.read_bytes, code)])).hexdigest()
