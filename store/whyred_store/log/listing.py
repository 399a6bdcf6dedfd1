"""Finding a store's segments, and telling the live from the covered and the damaged."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from whyred_store.errors import WhyredError
from whyred_store.log.audit import Auditor
from whyred_store.log.segments import (
    MANIFEST,
    Checksum,
    DamageError,
    Manifest,
    Segment,
    read_manifest,
    table_path,
)

#: How a segment's name starts: with the start of its newest run.
NAME_TIME = "%Y%m%dT%H%M%S"
_LISTINGS = 20


class SkippedSegment(Struct, frozen=True):
    """A damaged segment that may hold runs."""

    folder: Path
    #: From its name, so in whole seconds.
    newest: datetime | None
    #: Those of its runs, if anything sound still tells them.
    batches: frozenset[int] | None


class Listing(Struct):
    #: Oldest first.
    live: list[Segment] = []
    #: Everything in these is also in a live segment.
    covered: list[Segment] = []
    skipped: list[SkippedSegment] = []
    #: Manifests that exist only in memory, by folder.
    rebuilt: dict[Path, Manifest] = {}
    warnings: list[str] = []


def list_segments(store: Path) -> Listing:
    """The store's segments at one moment, each checked, even while a writer is compacting."""
    folders = _folders(store)
    for _ in range(_LISTINGS):
        listing = inspect(folders)
        before, folders = folders, _folders(store)
        if before <= folders and (before == folders or not listing.warnings):
            break
    return listing


def inspect(folders: Collection[Path]) -> Listing:
    with closing(Auditor()) as auditor:
        return _inspect_all(folders, auditor)


def refuse_newer(store: Path) -> None:
    for folder in _folders(store):
        read_manifest(folder)


def _folders(store: Path) -> set[Path]:
    try:
        return {path for path in (store / "segments").iterdir() if not path.is_file()}
    except FileNotFoundError:
        return set()
    except OSError as error:
        raise WhyredError(
            f"The store {store} cannot be read: {error.strerror}. Name another with --store."
        ) from error


def _inspect_all(folders: Collection[Path], auditor: Auditor) -> Listing:
    listing = Listing()
    manifests = {}
    for folder in sorted(folders):
        written = read_manifest(folder)
        try:
            if written and _describes(written, folder, auditor):
                manifests[folder] = written
                continue
            manifests[folder] = listing.rebuilt[folder] = auditor.rebuild(folder)
            listing.warnings.append(
                f"Rebuilt the lost or damaged {folder / MANIFEST} from the files beside it, which "
                "agree with each other. Any command that writes to that store saves it."
            )
        except (OSError, DamageError) as error:
            listing.warnings.append(
                f"Skipped the damaged segment {folder}: {error}. Restore it from a copy, or "
                "import its reports again and move it away."
            )
            if not folder.name.startswith("events-"):
                batches = _run_batches(written, folder, auditor) if written else None
                listing.skipped.append(SkippedSegment(folder, _newest(folder), batches))
    taken: set[int] = set()
    # Of two copies, the one that its checksums vouch for is kept.
    for folder in sorted(
        manifests, key=lambda f: (f in listing.rebuilt, -len(manifests[f].batches))
    ):
        segment = Segment(folder, manifests[folder], manifests[folder].batches - taken)
        taken |= segment.owned
        (listing.live if segment.owned else listing.covered).append(segment)
    listing.live.sort(key=lambda segment: segment.folder.name)
    return listing


def _describes(manifest: Manifest, folder: Path, auditor: Auditor) -> bool:
    """False if the manifest is at fault, and an error if another file is."""
    for table, expected in manifest.files.items():
        path = table_path(folder, table)
        if not path.exists():
            raise DamageError(f"{path.name} is missing")
        if Checksum.of(path) != expected:
            raise DamageError(f"{path.name} is not as it was written")
    if manifest.checksum is not None:
        return True
    return auditor.contents(folder, manifest.files) == (manifest.batches, manifest.results)


def _run_batches(manifest: Manifest, folder: Path, auditor: Auditor) -> frozenset[int]:
    """The manifest counts events too, and no import of reports brings those back."""
    with suppress(OSError, DamageError):
        if Checksum.of(table_path(folder, "batches")) == manifest.files.get("batches"):
            return auditor.run_batches(folder)
    return manifest.batches


def _newest(folder: Path) -> datetime | None:
    try:
        return datetime.strptime(folder.name.partition("-")[0], NAME_TIME).replace(tzinfo=UTC)
    except ValueError:
        return None
