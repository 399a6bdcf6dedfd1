"""What reading and writing need of the place that holds a store's files."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from whyred_store.log.address import Bucket, Store
from whyred_store.log.folder import Folder
from whyred_store.log.listing import Listing
from whyred_store.log.segments import Manifest, Segment


class Shelf(Protocol):
    #: An empty folder for a writer's unfinished work, while the shelf is `held`.
    staging: Path

    def listing(self) -> Listing: ...

    def attachment(self, name: str) -> Path | None:
        """A local file with its content, if the store has it."""

    def held(self, on_wait: Callable[[], None]) -> AbstractContextManager[None]:
        """The methods below are for use inside this."""

    def mend(self, listing: Listing) -> list[Segment]:
        """Repair what can be repaired in place, and return the segments to write afresh."""

    def keep_attachment(self, name: str, content: bytes) -> None:
        """It is in the store by the time the next segment is."""

    def publish(self, staged: Path, name: str, manifest: Manifest) -> Segment:
        """Make a staged segment visible, whole or not at all."""

    def retire(self, segment: Segment) -> None: ...


def shelf_of(store: Store) -> Shelf:
    if not isinstance(store, Bucket):
        return Folder(store)
    from whyred_store.log.bucket.shelf import BucketShelf

    return BucketShelf(store)
