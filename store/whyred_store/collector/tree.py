"""The state of the working tree: which code a run really tested."""

from __future__ import annotations

import hashlib
import os
import re
import stat
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from whyred_store.errors import WhyredError
from whyred_store.git import GitError, run

#: What runners leave behind in a repository that does not ignore it. Tracked files always count.
_LITTER = re.compile(
    r"""(?:^|/)(?:
        (?: __pycache__ | \.pytest_cache | \.hypothesis | \.mypy_cache | \.ruff_cache | \.tox
          | \.nox | htmlcov | node_modules | \.nyc_output | \.vite | \.vitest | \.jest-cache
          | test-results | playwright-report | blob-report | allure-results | TestResults
          | \.gradle | surefire-reports | coverage/(?:lcov-report|\.?tmp) )/
      | (?: \.coverage(?:\.[^/]*)? | coverage\.(?:xml|out) | coverage-final\.json | lcov\.info
          | junit[\w.-]*\.xml | clover\.xml | \.phpunit\.result\.cache | \.DS_Store | nohup\.out )$
    )|\.py[co]$""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Tree:
    """All is empty outside a git checkout, and before its first commit. Names start at `root`."""

    root: Path = field(default_factory=Path)
    commit: str = ""
    branch: str = ""
    #: A digest of each file that differs from the commit, untracked ones too.
    edits: dict[str, str] = field(default_factory=dict)
    #: When each file was last written, which shows an edit that was undone again.
    written: dict[str, int] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        """Empty for a clean tree."""
        listed = ascii(sorted(self.edits.items())).encode()
        return hashlib.sha256(listed).hexdigest()[:16] if self.edits else ""

    def without(self, paths: Collection[Path]) -> Tree:
        inside = (path for path in paths if path.is_relative_to(self.root))
        names = {path.relative_to(self.root).as_posix() for path in inside}
        return replace(
            self,
            edits={name: each for name, each in self.edits.items() if name not in names},
            written={name: each for name, each in self.written.items() if name not in names},
        )

    def differences(self, later: Tree) -> list[str]:
        if later.commit != self.commit:
            return ["HEAD"]
        return sorted({name for name, _ in self.edits.items() ^ later.edits.items()})

    def rewritten(self, later: Tree) -> frozenset[str]:
        return frozenset(n for n, at in self.written.items() if later.written.get(n, at) != at)


def read_tree(folder: Path, outputs: Collection[Path] = ()) -> Tree:
    """The state of the checkout around `folder`. Untracked files in `outputs` do not count."""
    top = _git(folder, "rev-parse", "--show-toplevel")
    commit = _git(folder, "rev-parse", "--verify", "--quiet", "HEAD")
    if not top or not commit:
        return Tree()
    root = Path(top.removesuffix("\n")).resolve()
    options = ("--porcelain", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
    status = _git(root, "status", "-z", *options)
    tracked = _git(root, "ls-files", "-z", "--recurse-submodules")
    if status is None or tracked is None:
        raise WhyredError(f"`git status` fails in {root}. Mend the checkout, then try again.")
    entries = [(entry[:2], entry[3:]) for entry in status.split("\0") if entry]
    edited = [n for state, n in entries if state != "??" or not _is_output(root, n, outputs)]
    files = filter(None, (*tracked.split("\0"), *edited))
    return Tree(
        root=root,
        commit=commit.strip(),
        branch=(_git(root, "symbolic-ref", "--quiet", "HEAD") or "").strip(),
        edits={name: _content(root / name, outputs) for name in edited},
        written={name: _written(f"{root}/{name}") for name in files},
    )


def _is_output(root: Path, name: str, outputs: Collection[Path]) -> bool:
    path = root / name
    if _LITTER.search(name) or any(place in outputs for place in (path, *path.parents)):
        return True
    with suppress(OSError):  # whyred's own output, redirected into the checkout
        return any(os.path.samestat(path.stat(), os.fstat(stream)) for stream in (1, 2))
    return False


def _content(path: Path, outputs: Collection[Path]) -> str:
    try:
        if path.is_symlink():
            return f"link to {path.readlink()}"
        if (path / ".git").exists():
            inner = read_tree(path, outputs)
            return f"checkout of {inner.commit} {inner.digest}"
        if not path.is_file():
            return "absent"
        with path.open("rb") as file:
            is_executable = os.access(path, os.X_OK)
            return f"{hashlib.file_digest(file, 'sha256').hexdigest()} {is_executable}"
    except OSError:
        return f"unreadable, written at {_written(str(path))}"


def _written(path: str) -> int:
    try:
        status = os.lstat(path)
    except OSError:
        return 0
    return 0 if stat.S_ISDIR(status.st_mode) else status.st_mtime_ns


def _git(folder: Path, *arguments: str) -> str | None:
    """None if git refuses, or is not installed."""
    flags = ("--no-optional-locks", "-c", "core.fsmonitor=false")
    with suppress(GitError, FileNotFoundError):
        # Ctrl-C must not cost a run that has just finished.
        return run(folder, *flags, *arguments, detached=True)
    return None
