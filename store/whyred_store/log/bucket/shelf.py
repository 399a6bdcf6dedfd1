"""Writing to a bucket, which cannot rename: a segment exists while its manifest does."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from whyred_store.log.address import Bucket
from whyred_store.log.bucket.client import Client, together
from whyred_store.log.bucket.listing import generation, list_bucket
from whyred_store.log.bucket.mirror import Mirror
from whyred_store.log.listing import Listing
from whyred_store.log.segments import MANIFEST, Manifest, Segment, table_path


class BucketShelf:
    staging: Path

    def __init__(self, bucket: Bucket) -> None:
        self._client = Client(bucket)
        self._mirror = Mirror(bucket, self._client)
        self._generation = 0
        self._has_published = False
        self._attachments: set[str] = set()
        self._sent: set[str] = set()

    def listing(self) -> Listing:
        listing = list_bucket(self._client, self._mirror)
        seen = (generation(each.folder) for each in (*listing.live, *listing.covered))
        self._generation = max([self._generation, *seen])
        return listing

    def attachment(self, name: str) -> Path | None:
        return self._mirror.attachment(name)

    @contextmanager
    def held(self, on_wait: Callable[[], None]) -> Iterator[None]:
        self.staging = self._mirror.scratch()
        self.staging.mkdir()
        try:
            yield
        finally:
            shutil.rmtree(self.staging, ignore_errors=True)
        if not self._has_published:
            # Commands write nothing first, to learn before long work whether they may.
            self._client.put("writable", b"")

    def mend(self, listing: Listing) -> list[Segment]:
        """Nothing is changed in place. Writers that compact at once leave segments that overlap."""
        return [
            segment
            for segment in listing.live
            if segment.folder in listing.rebuilt or segment.owned != segment.manifest.batches
        ]

    def keep_attachment(self, name: str, content: bytes) -> None:
        # Sent even if the bucket has it, so that its age is that of the last run to need it.
        if name not in self._attachments:
            (self.staging / name).write_bytes(content)
            self._attachments.add(name)

    def publish(self, staged: Path, name: str, manifest: Manifest) -> Segment:
        self._generation += 1
        folder = self._mirror.root / "segments" / f"{name}-g{self._generation}"
        key = self._mirror.key(folder)
        tables = [table_path(staged, table) for table in manifest.files]
        files = {f"attachments/{n}": self.staging / n for n in self._attachments - self._sent}
        files |= {f"{key}/{path.name}": path for path in tables}
        together(lambda each: self._client.put(each, files[each].read_bytes()), files)
        self._client.put(f"{key}/{MANIFEST}", manifest.encode())
        self._has_published, self._sent = True, set(self._attachments)
        with suppress(OSError):  # it only spares a download
            folder.parent.mkdir(exist_ok=True)
            staged.rename(folder)
        return Segment(folder, manifest, manifest.batches, self._mirror)

    def retire(self, segment: Segment) -> None:
        self._client.delete([self._mirror.key(segment.folder / MANIFEST)])
        self._client.delete([self._mirror.key(segment.path(t)) for t in segment.manifest.files])
