"""Where a store is: a folder, or a prefix in an S3 bucket."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from whyred_store.errors import WhyredError

#: A `Path` keeps only one of the two slashes. A single letter is a drive.
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):(//?)(.*)", re.DOTALL)
_BUCKET_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")


@dataclass(frozen=True)
class Bucket:
    name: str
    prefix: str

    def __str__(self) -> str:
        return f"s3://{self.name}/{self.prefix}".rstrip("/")

    def absolute(self) -> Self:
        """As for a `Path`, so that either can be spelled and compared."""
        return self

    expanduser = resolve = absolute


Store = Path | Bucket


def store_at(given: str | os.PathLike[str] | Bucket) -> Store:
    """It opens no connection."""
    if isinstance(given, Bucket):
        return given
    url = _URL.fullmatch(Path(given).as_posix() if isinstance(given, os.PathLike) else given)
    if not url:
        return Path(given)
    scheme, slashes, rest = url.groups()
    if scheme.lower() != "s3":
        if slashes == "/" and Path(given).exists():
            return Path(given)
        raise WhyredError(
            f"whyred cannot open {scheme}:// addresses. Name a local path, or s3://BUCKET/PREFIX."
        )
    name, _, prefix = rest.partition("/")
    steps = [step for step in prefix.split("/") if step not in ("", ".")]
    if not _BUCKET_NAME.fullmatch(name) or ".." in steps or not prefix.isprintable():
        raise WhyredError("That s3:// address is not well formed. Write it as s3://BUCKET/PREFIX.")
    return Bucket(name, "/".join(steps))
