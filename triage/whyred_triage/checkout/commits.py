"""Stretches of commits, each read by a single `git log`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, lru_cache
from math import ceil, floor
from pathlib import Path

from msgspec import Struct

from whyred_store.git import PLAIN_DIFF, Git, GitError

MOST_COMMITS = 2000
NO_TREES = "This clone lacks some commits' files. Run: git fetch --refetch --no-filter"
#: Flaky tests ask for many short ranges, and starting git costs as much as reading so many commits.
_READ_AHEAD = 300
FORMAT = "--format=%x00%H%x00%P%x00%ct%x00%an%x00%B"
_COMMITTED_AT = re.compile(rb"^committer .* (\d+) \S+$", re.MULTILINE)


class Edit(Struct, frozen=True, gc=False):
    """What one commit did to one file. A blob is empty where the file did not exist."""

    path: str
    #: One for each parent.
    before: tuple[str, ...]
    after: str
    renamed_from: str = ""


class Commit(Struct, frozen=True, gc=False):
    sha: str
    parents: tuple[str, ...]
    time: int
    author: str
    message: str
    #: For a merge, only the files that differ from every parent.
    edits: tuple[Edit, ...]

    @property
    def at(self) -> datetime:
        return datetime.fromtimestamp(min(self.time, 2**37), UTC)


class Stretch(Struct, frozen=True):
    #: Newest first; a parent never comes before its child.
    commits: tuple[Commit, ...] = ()
    #: What is missing from it, and the remedy.
    gap: str = ""


class Commits:
    def __init__(self, git: Git, git_dir: Path) -> None:
        self._git = git
        shallow = git_dir / "shallow"
        self.cut = frozenset(shallow.read_text().split() if shallow.is_file() else ())
        #: Those read so far.
        self.known: dict[str, Commit] = {}
        self._read_ahead_from: set[str] = set()
        self._time = cache(self._read_time)
        self.between = lru_cache(256)(self._between)
        self.bounds = lru_cache(256)(self._bounds)

    def commit(self, sha: str) -> Commit | None:
        if sha not in self.known:
            self._log("-1", "--end-of-options", sha)
        return self.known.get(sha)

    def read_ahead(self, tip: str, wanted: str) -> None:
        """Read the commits before `tip`, once, if an earlier one is wanted and not yet known."""
        if wanted != tip and wanted not in self.known and tip not in self._read_ahead_from:
            self._read_ahead_from.add(tip)
            with suppress(GitError):
                self._read("-M", f"--max-count={_READ_AHEAD}", "--end-of-options", tip)

    def time(self, sha: str) -> int:
        return commit.time if (commit := self.known.get(sha)) else self._time(sha)

    def _bounds(self, tip: str, since: float, until: float) -> tuple[str, str]:
        """Where the branch stood at both times. A merged commit counts from its merge."""
        tip = self._latest(tip, floor(until))
        return self._latest(tip, ceil(since) - 1), tip

    def _latest(self, tip: str, until: int) -> str:
        """The newest of the branch's own commits that was made by then, if any."""
        while (known := self.known.get(tip)) and known.time > until:
            tip = known.parents[0] if known.parents else ""
        if not tip or self.time(tip) <= until:
            return tip
        latest = ("-1", "--first-parent", f"--min-age={max(0, until)}")
        return self._git.ask("rev-list", *latest, "--end-of-options", tip, "--")

    def _between(self, base: str, tip: str) -> Stretch:
        if base == tip:
            return Stretch()
        commits = self._known_line(base, tip) or self._log(
            f"--max-count={MOST_COMMITS + 1}", "--end-of-options", f"{base}..{tip}" if base else tip
        )
        if commits is None:
            return Stretch(gap=NO_TREES)
        if not commits:
            return Stretch(
                gap=f"Git lists no commits from {base[:7]} to {tip[:7]}, which is older."
            )
        whole = tuple(commit for commit in commits if commit.sha not in self.cut)
        if len(whole) < len(commits):
            return Stretch(whole, "This clone is shallow. Run: git fetch --unshallow")
        if len(whole) > MOST_COMMITS:
            return Stretch(whole[:-1], f"Only the newest {MOST_COMMITS} commits were read.")
        return Stretch(whole)

    def _known_line(self, base: str, tip: str) -> list[Commit]:
        """The stretch, if it is a straight line of commits that were read before."""
        line: list[Commit] = []
        while tip != base:
            commit = self.known.get(tip)
            if not commit or len(commit.parents) != 1 or len(line) > MOST_COMMITS:
                return []
            line.append(commit)
            tip = commit.parents[0]
        return line

    def _read_time(self, sha: str) -> int:
        found = _COMMITTED_AT.search((self._git.read(sha) or b"").partition(b"\n\n")[0])
        return int(found[1]) if found else 0

    def _log(self, *selection: str) -> list[Commit] | None:
        # Finding renames needs contents, which a partial clone lacks.
        for renames in ("-M", "--no-renames"):
            with suppress(GitError):
                return self._read(renames, *selection)
        return None

    def _read(self, *selection: str) -> list[Commit]:
        options = (*PLAIN_DIFF, FORMAT, "-z", "--raw", "--no-abbrev", "-c", "--no-notes")
        output = self._git.run("log", *options, *selection, "--")
        commits = _children_first(list(_parse(output)))
        self.known.update((commit.sha, commit) for commit in commits)
        return commits


def _parse(output: str) -> Iterator[Commit]:
    fields = iter(output.split("\0"))
    head: tuple[str, tuple[str, ...], int, str, str] | None = None
    edits: list[Edit] = []
    for padded in fields:
        field = padded.strip()
        if field.startswith(":"):
            edits.append(_edit(field, fields))
        elif field:
            if head:
                yield Commit(*head, tuple(edits))
            parents, time = tuple(next(fields).split()), int(next(fields) or 0)
            head, edits = (field, parents, time, next(fields), next(fields)), []
    if head:
        yield Commit(*head, tuple(edits))


def _edit(record: str, fields: Iterator[str]) -> Edit:
    *columns, status = record.split()
    *before, after = (sha if sha.strip("0") else "" for sha in columns[len(columns) // 2 :])
    renamed_from = next(fields) if status[0] == "R" and len(before) == 1 else ""
    return Edit(next(fields), tuple(before), after, renamed_from)


def _children_first(commits: list[Commit]) -> list[Commit]:
    """Git's own `--topo-order` would walk all history before it printed anything."""
    waiting = {commit.sha: commit for commit in commits}
    children = dict.fromkeys(waiting, 0)
    for commit in commits:
        for parent in commit.parents:
            children[parent] = children.get(parent, 0) + 1
    ready = [commit for commit in reversed(commits) if not children[commit.sha]]
    ordered = []
    while ready:
        ordered.append(ready.pop())
        for parent in ordered[-1].parents:
            children[parent] -= 1
            if not children[parent] and parent in waiting:
                ready.append(waiting[parent])
    return ordered
