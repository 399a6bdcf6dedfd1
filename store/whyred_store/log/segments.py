"""A segment, and the manifest that says what it holds."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, Protocol, TypeVar

import msgspec
from msgspec import Struct

from whyred_store.errors import WhyredError
from whyred_store.log.schema import COLUMNS, FORMAT

P = ParamSpec("P")
T = TypeVar("T")
MANIFEST = "manifest.json"
_RETRIES = 4


class DamageError(Exception):
    """The message says what is wrong with a segment."""


class MovedError(WhyredError):
    """A file is not as the listing had it. A new listing tells what became of it."""

    def __init__(self, message: str, is_damage: bool = False) -> None:
        super().__init__(message)
        self.is_damage = is_damage


class Checksum(Struct, frozen=True):
    size: int
    crc32: int

    @classmethod
    def of(cls, path: Path) -> Checksum:
        size = crc = 0
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                size, crc = size + len(block), zlib.crc32(block, crc)
        return cls(size, crc)


class Manifest(Struct, frozen=True, omit_defaults=True):
    format: int
    batches: frozenset[int]
    results: int
    #: By table. An empty table has no file.
    files: dict[str, Checksum]
    #: Of the other fields. Early versions wrote none.
    checksum: int | None = None

    def encode(self) -> bytes:
        fields = msgspec.to_builtins(self, order="deterministic")
        return msgspec.json.encode(fields | {"checksum": _checksum(fields)})


class Remote(Protocol):
    """Where a segment's files come from, if its folder is only a copy."""

    def fetch(self, files: Iterable[tuple[Path, Checksum]]) -> None: ...

    def attachment(self, name: str) -> Path | None: ...


class Segment(Struct, frozen=True):
    folder: Path
    manifest: Manifest
    #: The batches to read here. Fewer than the manifest's if another segment has some too.
    owned: frozenset[int]
    remote: Remote | None = None

    def path(self, table: str) -> Path:
        return table_path(self.folder, table)

    def attachment(self, name: str) -> Path | None:
        if self.remote:
            return self.remote.attachment(name)
        path = self.folder.parent.parent / "attachments" / name
        return path if path.is_file() and not path.is_symlink() else None

    @property
    def size(self) -> int:
        return sum(file.size for file in self.manifest.files.values())


def fetch(segments: Sequence[Segment], tables: Collection[str] = COLUMNS.keys()) -> None:
    """Make sure that these tables of the segments are on the disk."""
    for remote in {segment.remote for segment in segments if segment.remote}:
        remote.fetch(
            (segment.path(table), expected)
            for segment in segments
            for table, expected in segment.manifest.files.items()
            if segment.remote is remote and table in tables
        )


def retried_if_moved(work: Callable[P, T]) -> Callable[P, T]:
    """For work that makes its own listing, and that does no harm when it is done twice."""

    @wraps(work)
    def retried(*arguments: P.args, **options: P.kwargs) -> T:
        for _ in range(_RETRIES):
            with suppress(MovedError):
                return work(*arguments, **options)
        return work(*arguments, **options)

    return retried


def table_path(folder: Path, table: str) -> Path:
    return folder / f"{table}.parquet"


def read_manifest(folder: Path) -> Manifest | None:
    """None if it is lost or damaged. A newer format is refused."""
    try:
        fields = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=dict[str, Any])
    except (OSError, ValueError, msgspec.DecodeError):
        return None
    version = fields.get("format")
    if isinstance(version, int) and version > FORMAT:
        is_flipped = (version ^ FORMAT).bit_count() == 1 and _intact(fields | {"format": FORMAT})
        if not is_flipped:
            raise WhyredError(
                f"The store {folder.parent.parent} has format {version} in its segment "
                f"{folder.name}, and this whyred reads up to format {FORMAT}. Upgrade whyred, or "
                "name another store with --store."
            )
    return _intact(fields)


def _intact(fields: dict[str, Any]) -> Manifest | None:
    try:
        manifest = msgspec.convert(fields, Manifest)
    except msgspec.ValidationError:
        return None
    if manifest.checksum is None:
        # A stray field here is the checksum, with its name damaged.
        is_sound = fields.keys() < set(Manifest.__struct_fields__)
    else:
        is_sound = manifest.checksum == _checksum(fields)
    is_known = manifest.format == FORMAT and manifest.files.keys() <= COLUMNS.keys()
    return manifest if is_sound and is_known else None


def _checksum(fields: dict[str, Any]) -> int:
    others = {name: value for name, value in fields.items() if name != "checksum"}
    return zlib.crc32(msgspec.json.encode(others, order="sorted"))
