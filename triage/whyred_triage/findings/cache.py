"""Judged runs kept between listings, outside the store. Losing the file costs only time."""

from __future__ import annotations

import os
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Raw, json
from platformdirs import user_cache_path

import whyred_store
from whyred_triage.judge import Judge

T = TypeVar("T")


class Cache:
    """Values by keys that name all they depend on, so that none can be out of date."""

    def __init__(self, judge: Judge) -> None:
        places = judge.places
        name = sha256(os.fsencode(f"{places.store.resolve()}\0{places.repo}")).hexdigest()[:16]
        self._path = user_cache_path("whyred", appauthor=False) / "findings" / name
        self._stamp = sha256(_own_code() + json.encode(judge.settings)).digest()
        self._stored: dict[str, Raw] = {}
        self._used: dict[str, Raw] = {}
        with suppress(OSError, zlib.error, msgspec.DecodeError):
            content = self._path.read_bytes()
            if content.startswith(self._stamp):
                text = zlib.decompress(content.removeprefix(self._stamp))
                self._stored = msgspec.msgpack.decode(text, type=dict[str, Raw])

    def get(self, key: str, kind: type[T], compute: Callable[[], T]) -> T:
        known = self._used.get(key) or self._stored.get(key)
        self._used[key] = known or Raw(msgspec.msgpack.encode(compute()))
        return msgspec.msgpack.decode(self._used[key], type=kind)

    def save(self, *, prune: bool) -> None:
        """With `prune`, what was not asked for is dropped."""
        if self._used.keys() <= self._stored.keys():
            return
        self._stored = dict(self._used) if prune else self._stored | self._used
        content = self._stamp + zlib.compress(msgspec.msgpack.encode(self._stored), 1)
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with tempfile.TemporaryDirectory(dir=self._path.parent) as staging:
                draft = Path(staging, "draft")
                draft.write_bytes(content)
                draft.replace(self._path)


def _own_code() -> bytes:
    """Stands for the version, and also tells apart two checkouts of one version."""
    folders = Path(whyred_store.__file__).parent, Path(__file__).parents[1]
    return b"".join(path.read_bytes() for each in folders for path in sorted(each.rglob("*.py")))
