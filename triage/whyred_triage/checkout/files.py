"""The repository's files at one commit, or in the working tree, read on demand."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, cast

from whyred_store.git import Git, decode

T = TypeVar("T")
#: Each name in a folder, with the key of its content and whether it is a folder.
Listing = Mapping[str, tuple[str, bool]]
#: Keys of files in the working tree start so; all others are SHAs.
ON_DISK = "/"
LARGEST_ON_DISK = 20_000_000
MOST_ON_DISK = 50_000
UNTRACKED = frozenset({"node_modules", "venv", "site-packages", "__pycache__", "target", "dist"})


class Contents:
    """Files by key, and whatever was parsed from them. Shared by all commits."""

    def __init__(self, root: Path, git: Git | None) -> None:
        self._root, self._git = root, git
        self._parsed: dict[tuple[str, str, object], Any] = {}
        self.text = lru_cache(4096)(self._text)

    def data(self, key: str) -> bytes | None:
        if not key.startswith(ON_DISK):
            return self._git.read(key) if key and self._git else None
        try:
            file = (self._root / key.removeprefix(ON_DISK)).resolve()
            inside = file.is_relative_to(self._root) and file.is_file()
            return file.read_bytes() if inside and file.stat().st_size < LARGEST_ON_DISK else None
        except (OSError, RuntimeError):
            return None

    def parsed(self, key: str, path: str, parse: Callable[[str, str], T]) -> T:
        """`parse(text, extension)`, computed once for each content."""
        slot = key, path.rpartition(".")[2].lower(), parse
        if slot not in self._parsed:
            self._parsed[slot] = parse(self.text(key) or "", slot[1])
        return cast("T", self._parsed[slot])

    def _text(self, key: str) -> str | None:
        data = self.data(key)
        return None if data is None else data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


class Files(ABC):
    def __init__(self, contents: Contents, commit: str, home: str) -> None:
        self.contents = contents
        self.commit = commit
        #: The sub-folder that whyred was pointed at, which settles ambiguous paths.
        self.home = home
        self._listings: dict[str, Listing] = {}

    def listing(self, folder: str) -> Listing:
        if folder not in self._listings:
            parent, _, name = folder.rpartition("/")
            key, is_folder = self.listing(parent).get(name, ("", False)) if folder else ("", True)
            self._listings[folder] = self._list(folder, key) if is_folder else {}
        return self._listings[folder]

    def key(self, path: str) -> str:
        """What identifies a file's content. Empty if there is no such file."""
        if len(path) > 1000 or path.count("/") > 100:
            return ""
        folder, _, name = path.rpartition("/")
        key, is_folder = self.listing(folder).get(name, ("", True))
        return "" if is_folder or path.startswith("/") else key

    def files_in(self, folder: str) -> list[str]:
        prefix = f"{folder}/" if folder else ""
        return [prefix + name for name, entry in self.listing(folder).items() if not entry[1]]

    def walk(self, folder: str) -> Iterator[str]:
        yield from self.files_in(folder)
        for name, (_, is_folder) in self.listing(folder).items():
            if is_folder and name not in UNTRACKED and not name.startswith("."):
                yield from self.walk(f"{folder}/{name}" if folder else name)

    def text(self, path: str) -> str | None:
        return self.contents.text(self.key(path))

    def parsed(self, path: str, parse: Callable[[str, str], T]) -> T:
        return self.contents.parsed(self.key(path), path, parse)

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

    @abstractmethod
    def _list(self, folder: str, key: str) -> Listing: ...

    @abstractmethod
    def _paths(self) -> list[str]: ...


class Trees:
    """Git's tree objects, most of which one commit shares with the next."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self.listing = lru_cache(8192)(self._listing)

    def _listing(self, name: str, sha_bytes: int) -> Listing:
        entries = re.findall(
            rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % sha_bytes, self.git.read(name) or b""
        )
        return {decode(name): (sha.hex(), mode == b"40000") for mode, name, sha in entries}


class Committed(Files):
    def __init__(self, contents: Contents, commit: str, home: str, trees: Trees) -> None:
        super().__init__(contents, commit, home)
        self._trees = trees

    def _list(self, folder: str, key: str) -> Listing:
        return self._trees.listing(key or f"{self.commit}^{{tree}}", len(self.commit) // 2)

    def _paths(self) -> list[str]:
        options = ("-r", "-z", "--name-only", "--end-of-options")
        return self._trees.git.ask("ls_tree", *options, self.commit).split("\0")[:-1]


class WorkingTree(Files):
    def __init__(self, contents: Contents, home: str, root: Path) -> None:
        super().__init__(contents, "", home)
        self._root = root

    def _list(self, folder: str, key: str) -> Listing:
        try:
            with os.scandir(self._root / folder) as entries:
                return {
                    entry.name: (
                        ON_DISK + f"{folder}/{entry.name}".lstrip("/"),
                        entry.is_dir(follow_symlinks=False),
                    )
                    for entry in entries
                }
        except OSError:
            return {}

    def _paths(self) -> list[str]:
        return list(islice(self.walk(""), MOST_ON_DISK))
