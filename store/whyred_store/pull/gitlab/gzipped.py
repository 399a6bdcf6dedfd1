"""GitLab keeps a job's JUnit files as one gzip file, with a member for each."""

from __future__ import annotations

import zlib
from pathlib import Path
from zipfile import ZipFile

_CHUNK = 1 << 16
_MOST_UNPACKED = 2 * 1024**3 - 2 * _CHUNK


def is_gzip(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


def as_zip(source: Path, target: Path) -> bool:
    """Keeps the members apart, as `gzip` would not. False if they are damaged or too large."""
    with source.open("rb") as stream, ZipFile(target, "w") as archive:
        rest, size = stream.read(_CHUNK), 0
        while rest:
            member = zlib.decompressobj(wbits=31)
            # Named as the files of single classes are, so that none is taken for a shard.
            with archive.open(f"TEST-{len(archive.filelist) + 1}.xml", "w") as file:
                while not member.eof:
                    packed = rest or stream.read(_CHUNK)
                    try:
                        written = file.write(member.decompress(packed, _CHUNK))
                    except zlib.error:
                        return False
                    rest, size = member.unconsumed_tail, size + written
                    if size > _MOST_UNPACKED or not (packed or written):
                        return False
            rest = member.unused_data or stream.read(_CHUNK)
    return True
