"""Local copies of a bucket's files, fetched when first needed. Any of them may be deleted."""

from __future__ import annotations

import os
import re
import shutil
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from platformdirs import user_cache_path

from whyred_store.errors import WhyredError
from whyred_store.log.address import Bucket
from whyred_store.log.bucket.client import Client, together
from whyred_store.log.folder import sync
from whyred_store.log.segments import Checksum, MovedError

#: How long what the bucket no longer has is kept for commands that are still running.
KEPT_SECONDS = 24 * 3600
_GONE = "gone"
_PLAIN_NAME = re.compile(r"\w[\w.-]*")


class Mirror:
    """Laid out as the store is. Processes share it with no lock, since a file never changes."""

    def __init__(self, bucket: Bucket, client: Client) -> None:
        self._bucket, self._client = bucket, client
        digest = sha256(os.fsencode(f"{client.endpoint}\0{bucket}")).hexdigest()[:12]
        cache = user_cache_path("whyred", appauthor=False)
        self.root = cache / "buckets" / f"{bucket.name}-{digest}"
        self._checked: set[Path] = set()

    def key(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def spell(self, text: str) -> str:
        """The text with the bucket's address in place of the mirror's."""
        return text.replace(str(self.root), str(self._bucket))

    def scratch(self) -> Path:
        """A new name, on the mirror's file system."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.root / "staging").mkdir(exist_ok=True)
        return self.root / "staging" / uuid4().hex

    def download(self, path: Path) -> bool:
        """Make the copy what the bucket has now. False if that is nothing."""
        content = self._client.get(self.key(path))
        with self._writing():
            if content is None:
                path.unlink(missing_ok=True)
                return False
            staged = self.scratch()
            staged.write_bytes(content)
            if path.parent.name == "attachments":  # no checksum would show one that a crash cut
                sync(staged)
            path.parent.mkdir(parents=True, exist_ok=True)
            staged.replace(path)
        return True

    def holds(self, path: Path, expected: Checksum) -> bool:
        with suppress(OSError):
            if (path in self._checked and path.exists()) or Checksum.of(path) == expected:
                self._checked.add(path)
                return True
        return False

    def fetch(self, files: Iterable[tuple[Path, Checksum]]) -> None:
        def fetch_one(file: tuple[Path, Checksum]) -> None:
            is_there = self.download(file[0])
            if not self.holds(*file):
                fault = "is not as it was written" if is_there else "was moved by a writer"
                raise MovedError(self.spell(f"{file[0]} {fault}. Try again."), is_damage=is_there)

        together(fetch_one, [file for file in files if not self.holds(*file)])

    def attachment(self, name: str) -> Path | None:
        path = self.root / "attachments" / name
        is_there = _PLAIN_NAME.fullmatch(name) and (path.is_file() or self.download(path))
        return path if is_there else None

    def prune(self, listed: Collection[Path]) -> None:
        """Drop the segments that left the bucket a while ago, and what killed commands left."""
        old = time.time() - KEPT_SECONDS
        for folder in set(self.root.glob("segments/*")).difference(listed):
            with suppress(OSError):
                if not (folder / _GONE).exists():
                    (folder / _GONE).touch()
                elif (folder / _GONE).stat().st_mtime < old:
                    shutil.rmtree(folder)
        for path in self.root.glob("staging/*"):
            with suppress(OSError):
                if path.stat().st_mtime < old:
                    (shutil.rmtree if path.is_dir() else os.unlink)(path)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise WhyredError(
                f"Cannot keep a copy of the store {self._bucket} in {self.root}: {error.strerror}. "
                "Free some space, or name another cache folder in XDG_CACHE_HOME."
            ) from error
