"""A store in a folder. Writers take turns, and publish by renaming."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from whyred_store.log.listing import Listing, list_segments, refuse_newer
from whyred_store.log.segments import MANIFEST, Manifest, Segment


class Folder:
    def __init__(self, store: Path) -> None:
        self._store = store
        self.staging = store / "staging"

    def listing(self) -> Listing:
        return list_segments(self._store)

    def attachment(self, name: str) -> Path | None:
        path = self._store / "attachments" / name
        return path if path.is_file() else None

    @contextmanager
    def held(self, on_wait: Callable[[], None]) -> Iterator[None]:
        import filelock

        refuse_newer(self._store)  # before anything is created
        (self._store / "segments").mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self._store / "lock")
        try:
            held = lock.acquire(timeout=1)
        except filelock.Timeout:
            on_wait()
            held = lock.acquire()
        with held:
            shutil.rmtree(self.staging, ignore_errors=True)  # what a killed writer left
            self.staging.mkdir()
            try:
                yield
            finally:
                shutil.rmtree(self.staging, ignore_errors=True)

    def mend(self, listing: Listing) -> list[Segment]:
        for folder, manifest in listing.rebuilt.items():
            self._put(manifest.encode(), folder / MANIFEST)
        return []

    def keep_attachment(self, name: str, content: bytes) -> None:
        target = self._store / "attachments" / name
        if not target.exists():
            target.parent.mkdir(exist_ok=True)
            self._put(content, target)

    def publish(self, staged: Path, name: str, manifest: Manifest) -> Segment:
        for path in (*staged.iterdir(), staged):
            sync(path)
        published = staged.rename(self._store / "segments" / name)
        sync(published.parent)
        return Segment(published, manifest, manifest.batches)

    def retire(self, segment: Segment) -> None:
        # Moved first, so that no reader meets half a segment.
        shutil.rmtree(segment.folder.rename(self.staging / segment.folder.name))

    def _put(self, content: bytes, target: Path) -> None:
        staged = self.staging / target.name
        staged.write_bytes(content)
        sync(staged)
        staged.replace(target)


def sync(path: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
