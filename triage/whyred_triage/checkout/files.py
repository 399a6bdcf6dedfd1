"""The repository's files at one commit, or in the working tree, read on demand."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import TypeVar, cast

from whyred_store.git import Git, GitError, decode
from whyred_triage.checkout.memory import KEPT, Memory

T = TypeVar("T")
#: Each name in a folder, with the key of its content and whether it is a folder.
Listing = Mapping[str, tuple[str, bool]]
#: Keys of files in the working tree start so; all others are SHAs.
ON_DISK = "/"
LARGEST_ON_DISK = 20_000_000
MOST_ON_DISK = 50_000
UNTRACKED = frozenset({"node_modules", "venv", "site-packages", "__pycache__", "target", "dist"})


class Contents:
    """Files and folders by key, and whatever was parsed from them. Shared by all commits."""

    def __init__(self, root: Path, git: Git | None) -> None:
        self.root, self.git = root, git
        self.memory = Memory()
        #: The keys that were asked for in vain. A partial clone may fetch them later.
        self.missing: set[str] = set()
        #: By path, the `Outline.flaw` of each test's file and changed file that has one.
        self.flaws: dict[str, str] = {}
        self._parsed = cache(self._parse)
        self.text = lru_cache(4096)(self._text)
        self.listing = lru_cache(8192)(self._listing)

    def data(self, key: str) -> bytes | None:
        if not key.startswith(ON_DISK):
            data = self.git.read(key) if key and self.git else None
            if key and data is None:
                self.missing.add(key)
            return data
        try:
            file = (self.root / key.removeprefix(ON_DISK)).resolve()
            inside = file.is_relative_to(self.root) and file.is_file()
            return file.read_bytes() if inside and file.stat().st_size < LARGEST_ON_DISK else None
        except (OSError, RuntimeError):
            return None

    def parsed(self, key: str, path: str, parse: Callable[..., T], *more: str) -> T:
        """`parse(text, extension, *more)`, computed once for each content."""
        return cast("T", self._parsed(key, parse, path.rpartition(".")[2].lower(), *more))

    def _parse(self, key: str, parse: Callable[..., T], *arguments: str) -> T:
        lasts = parse in KEPT and key and not key.startswith(ON_DISK)
        subject = f"{key} {arguments}"
        if lasts and (known := self.memory.get(parse, subject)) is not None:
            return known
        text = self.text(key)
        value = parse(text or "", *arguments)
        if lasts and text is not None:
            self.memory.put(parse, subject, value)
        return value

    def _text(self, key: str) -> str | None:
        data = self.data(key)
        return None if data is None else _as_text(data)

    def _listing(self, key: str, sha_bytes: int) -> Listing:
        entries = re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % sha_bytes, self.data(key) or b"")
        return {decode(name): (sha.hex(), mode == b"40000") for mode, name, sha in entries}


class Files:
    """Those of `commit`, or of the working tree if that is empty."""

    def __init__(self, contents: Contents, commit: str, home: str) -> None:
        self.contents = contents
        self.commit = commit
        #: The sub-folder that whyred was pointed at, which settles ambiguous paths.
        self.home = home
        self.listing = cache(self._listing)
        self.key = cache(self._key)
        #: What was looked at, to tell whether any of it is missing.
        self._keys: set[str] = set()

    def _listing(self, folder: str) -> Listing:
        parent, _, name = folder.rpartition("/")
        key, is_folder = self.listing(parent).get(name, ("", False)) if folder else ("", True)
        if not is_folder:
            return {}
        if not self.commit:
            return _on_disk(self.contents.root, folder)
        key = key or f"{self.commit}^{{tree}}"
        self._keys.add(key)
        return self.contents.listing(key, len(self.commit) // 2)

    def _key(self, path: str) -> str:
        """What identifies a file's content. Empty if there is no such file."""
        if len(path) > 1000 or path.count("/") > 100:
            return ""
        folder, _, name = path.rpartition("/")
        key, is_folder = self.listing(folder).get(name, ("", True))
        self._keys.add(key)
        return "" if is_folder or path.startswith("/") else key

    def files_in(self, folder: str, ending: str = "") -> list[str]:
        prefix = f"{folder}/" if folder else ""
        names = (name for name, (_, is_folder) in self.listing(folder).items() if not is_folder)
        return [prefix + name for name in names if name.endswith(ending)]

    def walk(self, folder: str) -> Iterator[str]:
        yield from self.files_in(folder)
        for name, (_, is_folder) in self.listing(folder).items():
            if is_folder and name not in UNTRACKED and not name.startswith("."):
                yield from self.walk(f"{folder}/{name}" if folder else name)

    def text(self, path: str) -> str | None:
        return self.contents.text(self.key(path))

    def parsed(self, path: str, parse: Callable[..., T], *more: str) -> T:
        return self.contents.parsed(self.key(path), path, parse, *more)

    def derived(self, derive: Callable[..., T], *arguments: object, about: object) -> T:
        """`derive(*arguments)`, which depends on nothing but these files and `about`."""
        memory, subject = self.contents.memory, ascii((self.commit, self.home, about))
        if self.commit and (known := memory.get(derive, subject)) is not None:
            return known
        value = derive(*arguments)
        if self.commit and self._keys.isdisjoint(self.contents.missing):
            memory.put(derive, subject, value)
        return value

    def ending(self, tail: str) -> list[str]:
        """The files whose path ends with these whole parts."""
        named = self.by_name.get(tail.rpartition("/")[2], ())
        return [path for path in named if path == tail or path.endswith(f"/{tail}")]

    @cached_property
    def by_name(self) -> Mapping[str, list[str]]:
        index = defaultdict(list)
        for path in self._paths():
            if "node_modules/" not in path:
                index[path.rpartition("/")[2]].append(path)
        return dict(index)

    def _paths(self) -> list[str]:
        if not (self.commit and self.contents.git):
            return list(islice(self.walk(""), MOST_ON_DISK))
        options = ("-r", "-z", "--name-only", "--end-of-options")
        try:
            return self.contents.git.run("ls-tree", *options, self.commit).split("\0")[:-1]
        except GitError:  # a folder is missing, so the commit is not whole
            self._keys.add(self.commit)
            self.contents.missing.add(self.commit)
            return []


def _as_text(data: bytes) -> str:
    text = data.decode("utf-8-sig", "replace")
    return text.replace("\r\n", "\n") if "\r" in text else text  # which is far quicker to rule out


def _on_disk(root: Path, folder: str) -> Listing:
    start = f"{ON_DISK}{folder}/" if folder else ON_DISK
    try:
        with os.scandir(root / folder) as entries:
            return {e.name: (start + e.name, e.is_dir(follow_symlinks=False)) for e in entries}
    except OSError:
        return {}
