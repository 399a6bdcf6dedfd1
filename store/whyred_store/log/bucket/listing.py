"""Finding a bucket's segments while any number of writers append and compact.

Every writer ranks segments alike, by their names, and a batch belongs to the highest that has it.
A writer deletes a segment only once its batches are in higher ones, and what it publishes outranks
all that it has seen. So no two writers can each delete the copy on which the other relies.
"""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from whyred_store.errors import WhyredError
from whyred_store.log.bucket.client import Client, together
from whyred_store.log.bucket.mirror import Mirror
from whyred_store.log.listing import Listing, inspect
from whyred_store.log.schema import COLUMNS
from whyred_store.log.segments import (
    MANIFEST,
    Manifest,
    MovedError,
    Segment,
    read_manifest,
    table_path,
)

#: Small, and read by every command. The other tables wait until a query needs them.
_ALWAYS = (MANIFEST, "batches.parquet", "events.parquet")
_KEY = re.compile(r"segments/(?!\.\.?/)([^/\\]+)/([^/\\]+)")
_GENERATION = re.compile(r"-g([0-9]+)$")
_LISTINGS = 20

#: By segment's folder in the mirror, the size of each file by its name.
Sizes = dict[Path, dict[str, int]]


def generation(folder: Path) -> int:
    """0 for a segment that was copied from a folder."""
    found = _GENERATION.search(folder.name)
    return int(found[1]) if found else 0


def list_bucket(client: Client, mirror: Mirror) -> Listing:
    """The bucket is always asked: the mirror alone never says what the history holds."""
    listed = _published(client, mirror)
    for _ in range(_LISTINGS):
        # A listing that overlaps a compaction can miss both the old segments and the new one.
        before, listed = listed, _published(client, mirror)
        if before.keys() <= listed.keys() and (listing := _inspect_all(listed, mirror)):
            mirror.prune(listed)
            return listing
    raise MovedError(mirror.spell(f"The store {mirror.root} kept changing. Try again."))


def _published(client: Client, mirror: Mirror) -> Sizes:
    """A folder with no manifest is being written or deleted, or was when its writer died."""
    folders: Sizes = defaultdict(dict)
    for key, size in client.sizes("segments").items():
        if found := _KEY.fullmatch(key):
            folders[mirror.root / "segments" / found[1]][found[2]] = size
    return {folder: sizes for folder, sizes in folders.items() if MANIFEST in sizes}


def _inspect_all(listed: Sizes, mirror: Mirror) -> Listing | None:
    """None if a segment went away meanwhile."""
    wanted = (folder / name for folder in listed for name in _ALWAYS if name in listed[folder])
    together(mirror.download, [path for path in wanted if not path.exists()])
    listing = Listing()
    taken: set[int] = set()
    for folder in sorted(listed, key=lambda each: (generation(each), each.name), reverse=True):
        manifest = _manifest(folder, mirror)
        is_covered = manifest and manifest.checksum is not None and manifest.batches <= taken
        if not (is_covered or (manifest and _seems_sound(folder, manifest, listed, mirror))):
            together(mirror.download, [table_path(folder, table) for table in COLUMNS])
            # Deleted first, so a manifest that is still there shows that no writer took a file.
            if not mirror.download(folder / MANIFEST):
                return None
            manifest = _examine(folder, listing, mirror)
        if manifest:
            segment = Segment(folder, manifest, manifest.batches - taken, mirror)
            taken |= segment.owned
            (listing.live if segment.owned else listing.covered).append(segment)
    listing.live.sort(key=lambda segment: segment.folder.name)
    return listing


def _manifest(folder: Path, mirror: Mirror) -> Manifest | None:
    try:
        return read_manifest(folder)
    except WhyredError as error:
        raise WhyredError(mirror.spell(str(error))) from None


def _seems_sound(folder: Path, manifest: Manifest, listed: Sizes, mirror: Mirror) -> bool:
    """A file that is not needed yet is known only by its size."""
    files = ((table_path(folder, table), expected) for table, expected in manifest.files.items())
    return manifest.checksum is not None and all(
        listed[folder].get(path.name) == expected.size
        and (mirror.holds(path, expected) or not (path.name in _ALWAYS or path.exists()))
        for path, expected in files
    )


def _examine(folder: Path, listing: Listing, mirror: Mirror) -> Manifest | None:
    """Judge a fresh copy as a folder's segment is judged."""
    found = inspect([folder])
    listing.skipped += found.skipped
    listing.rebuilt |= found.rebuilt
    listing.warnings += map(mirror.spell, found.warnings)
    return next((segment.manifest for segment in found.live), None)
