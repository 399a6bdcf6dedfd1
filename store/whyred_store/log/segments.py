"""A segment, and the manifest that says what it holds."""

from __future__ import annotations

import zlib
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from whyred_store.errors import WhyredError
from whyred_store.log.schema import COLUMNS, FORMAT

MANIFEST = "manifest.json"


class DamageError(Exception):
    """The message says what is wrong with a segment."""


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


class Segment(Struct, frozen=True):
    folder: Path
    manifest: Manifest
    #: The batches to read here. Fewer than the manifest's if another segment has some too.
    owned: frozenset[int]

    def path(self, table: str) -> Path:
        return table_path(self.folder, table)

    @property
    def size(self) -> int:
        return sum(file.size for file in self.manifest.files.values())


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
