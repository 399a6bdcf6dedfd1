"""Files on disk and inside zips, behind one record."""

from __future__ import annotations

import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import IO, TYPE_CHECKING

from whyred_store.errors import WhyredError
from whyred_store.readers.formats import HEAD_BYTES, decode
from whyred_store.refs import STANDARD_INPUT
from whyred_store.text import clean

if TYPE_CHECKING:
    from zipfile import ZipFile


@dataclass(frozen=True)
class File:
    path: Path
    #: The way through nested zips, outermost first; empty for a file on disk.
    members: tuple[str, ...] = ()
    size: int = 0
    modified: float = 0

    def __str__(self) -> str:
        path = STANDARD_INPUT if self.path.name == STANDARD_INPUT else str(self.path)
        return clean("/".join((path, *self.members)))

    @property
    def name(self) -> str:
        return PureWindowsPath(self.members[-1]).name if self.members else self.path.name

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open it. Whatever goes wrong with the disk or the zip becomes a `WhyredError`."""
        with _explained(is_zip=bool(self.members)), self._open() as stream:
            yield stream

    def head(self, size: int = HEAD_BYTES) -> str:
        with self.open() as stream:
            return decode(stream.read(size))

    def beside(self, name: str) -> File | None:
        """The file of that name in the same folder, if there is one. A link is not followed."""
        if not self.members:
            path = self.path.with_name(name)
            return File(path) if path.is_file() and not path.is_symlink() else None
        member = self.members[-1].removesuffix(self.name) + name
        is_there = member in archive(self.path, self.members[:-1]).NameToInfo
        return File(self.path, (*self.members[:-1], member)) if is_there else None

    def _open(self) -> IO[bytes]:
        if not self.members:
            return self.path.open("rb")
        return archive(self.path, self.members[:-1]).open(self.members[-1])


@contextmanager
def _explained(*, is_zip: bool) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WhyredError(f"it cannot be read ({error.strerror or error})") from error
    except MemoryError as error:
        raise WhyredError("it is too large for the memory at hand") from error
    except Exception as error:
        from lzma import LZMAError
        from zipfile import BadZipFile

        # zipfile raises the built-in ones for passwords, unknown methods and odd names.
        damage = (BadZipFile, LZMAError, zlib.error, EOFError, RuntimeError, ValueError)
        if is_zip and isinstance(error, damage):
            raise WhyredError(f"the zip is damaged or encrypted ({error})") from error
        raise


@lru_cache(maxsize=8)
def archive(path: Path, members: tuple[str, ...]) -> ZipFile:
    """An open zip. Clear this cache after use: forked workers would share its file offsets."""
    from tempfile import SpooledTemporaryFile
    from zipfile import ZipFile

    with _explained(is_zip=True):
        if not members:
            return ZipFile(path)
        # Seeking in a compressed stream starts it again, so an inner zip is copied out once.
        copy = SpooledTemporaryFile(max_size=32 * 1024 * 1024)  # noqa: SIM115
        with File(path, members).open() as stream:
            shutil.copyfileobj(stream, copy)
        return ZipFile(copy)
