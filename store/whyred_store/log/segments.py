"""Finding a store's segments, and telling the live from the covered and the damaged."""

from __future__ import annotations

import zlib
from collections.abc import Collection
from pathlib import Path

import msgspec
from msgspec import Struct

from whyred_store.errors import WhyredError
from whyred_store.log.schema import COLUMNS, FORMAT

MANIFEST = "manifest.json"
#: Larger files are checksummed only by writers, or once a query has failed.
_QUICK_CHECK_BYTES = 64 * 1024
_LISTINGS = 20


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


class _Versioned(Struct, frozen=True):
    format: int


class Manifest(_Versioned, frozen=True):
    batches: frozenset[int]
    results: int
    #: By table. An empty table has no file.
    files: dict[str, Checksum]


class Segment(Struct, frozen=True):
    folder: Path
    manifest: Manifest
    #: The batches to read here. Fewer than the manifest's if another segment has some too.
    owned: frozenset[int]

    def path(self, table: str) -> Path:
        return self.folder / f"{table}.parquet"

    @property
    def size(self) -> int:
        return sum(file.size for file in self.manifest.files.values())


class Listing(Struct):
    #: Oldest first.
    live: list[Segment] = []
    #: Everything in these is also in a live segment.
    covered: list[Segment] = []
    warnings: list[str] = []


class _DamageError(Exception):
    pass


def list_segments(store: Path, *, thorough: bool = False) -> Listing:
    """The store's segments at one moment, even while a writer is compacting them."""
    folders = _folders(store)
    for _ in range(_LISTINGS):
        listing = _inspect_all(folders, thorough)
        before, folders = folders, _folders(store)
        if before <= folders and (before == folders or not listing.warnings):
            break
    return listing


def _folders(store: Path) -> set[Path]:
    try:
        return {path for path in (store / "segments").iterdir() if not path.is_file()}
    except FileNotFoundError:
        return set()
    except OSError as error:
        raise WhyredError(
            f"The store {store} cannot be read: {error.strerror}. Name another with --store."
        ) from error


def _inspect_all(folders: Collection[Path], thorough: bool) -> Listing:
    listing = Listing()
    manifests = {}
    for folder in sorted(folders):
        try:
            manifests[folder] = _verified_manifest(folder, thorough)
        except (OSError, ValueError, msgspec.DecodeError, _DamageError) as error:
            listing.warnings.append(
                f"Skipped the damaged segment {folder}: {error}. Restore it from a copy, or "
                "import its reports again and move it away."
            )
    taken: set[int] = set()
    for folder in sorted(manifests, key=lambda folder: -len(manifests[folder].batches)):
        segment = Segment(folder, manifests[folder], manifests[folder].batches - taken)
        taken |= segment.owned
        (listing.live if segment.owned else listing.covered).append(segment)
    listing.live.sort(key=lambda segment: segment.folder.name)
    return listing


def _verified_manifest(folder: Path, thorough: bool) -> Manifest:
    text = (folder / MANIFEST).read_bytes()
    version = msgspec.json.decode(text, type=_Versioned).format
    if version > FORMAT:
        raise WhyredError(
            f"The store {folder.parent.parent} has format {version}, and this whyred reads up to "
            f"format {FORMAT}. Upgrade whyred, or name another store with --store."
        )
    manifest = msgspec.json.decode(text, type=Manifest)
    for table, expected in manifest.files.items():
        if table not in COLUMNS:
            raise _DamageError(f"its manifest names the unknown table {table!r}")
        path = folder / f"{table}.parquet"
        if thorough or expected.size <= _QUICK_CHECK_BYTES:
            intact = Checksum.of(path) == expected
        else:
            intact = path.stat().st_size == expected.size
        if not intact:
            raise _DamageError(f"{path.name} is not as it was written")
    return manifest
