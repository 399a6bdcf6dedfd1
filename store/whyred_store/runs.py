"""A run: all the batches of one execution of a suite."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise
from string import hexdigits
from typing import Literal

from msgspec.structs import replace

from whyred_store.log.schema import BatchRow
from whyred_store.records import Scope, unread

Status = Literal["RED", "GREEN", "INCOMPLETE", "EMPTY"]
#: Equal for runs of the very same code.
Code = tuple[str, str]

_SHORTEST_COMMIT = 7


@dataclass(frozen=True, eq=False, kw_only=True)
class Run:
    """One execution of a suite at one commit, all shards and matrix legs together."""

    id: str
    attempt: int
    suite: str
    commit: str
    tree: str
    branch: str
    started_at: datetime
    url: str
    coverage: Scope
    failed: int
    passed: int
    skipped: int
    #: How many of `passed` needed a retry.
    retried: int
    shards: int | None
    shards_seen: int
    #: Why results may be missing.
    gaps: tuple[str, ...]
    batches: tuple[BatchRow, ...] = field(repr=False)

    @property
    def label(self) -> str:
        """The id as `--run` takes it."""
        return f"{self.id}#{self.attempt}" if self.attempt > 1 else self.id

    @property
    def total(self) -> int:
        return self.failed + self.passed + self.skipped

    @property
    def complete(self) -> bool:
        return not self.gaps

    @property
    def status(self) -> Status:
        """An incomplete run, or one in which nothing passed, is never green."""
        if self.failed:
            return "RED"
        return "INCOMPLETE" if self.gaps else "GREEN" if self.passed else "EMPTY"

    @cached_property
    def code(self) -> Code:
        """With no commit, only the attempts of one run are known to share their code."""
        return (self.commit, self.tree) if self.commit else ("", self.id)


def assemble(rows: Iterable[BatchRow]) -> list[Run]:
    """The runs that these batches form, oldest first."""
    groups = defaultdict(list)
    for row in _with_full_commits(list(rows)):
        groups[row.run_id, row.attempt or 1, row.suite, row.commit, row.tree].append(row)
    runs = map(_join, groups.values())
    return sorted(runs, key=lambda run: (run.started_at, run.attempt, run.id, run.suite))


def _with_full_commits(rows: list[BatchRow]) -> list[BatchRow]:
    """An abbreviated commit is spelled as another run spells it in full."""
    commits = sorted({row.commit for row in rows if len(row.commit) >= _SHORTEST_COMMIT})
    full: dict[str, str] = {}
    for longer, shorter in pairwise(reversed(commits)):
        if longer.startswith(shorter) and set(longer) <= set(hexdigits):
            full[shorter] = full.get(longer, longer)
    return [replace(row, commit=full[row.commit]) if row.commit in full else row for row in rows]


def _join(rows: list[BatchRow]) -> Run:
    rows.sort(key=lambda row: (row.started_at, row.batch))
    first = rows[0]
    shards = max(row.shards or 0 for row in rows) or None
    shards_seen = sum(row.shards_seen for row in rows)
    closed = tuple(unread(file) for row in rows for file in row.late_files)
    gaps = [gap for row in rows for gap in row.gaps if not gap.startswith(closed)]
    if shards and shards_seen < shards:
        gaps.append(f"Only {shards_seen} of {shards} shards reported.")
    if not gaps and not any(row.failed or row.passed or row.skipped for row in rows):
        gaps.append("The reports hold no test.")
    return Run(
        id=first.run_id,
        attempt=first.attempt or 1,
        suite=first.suite,
        commit=first.commit,
        tree=first.tree,
        branch=next((row.branch for row in rows if row.branch), ""),
        started_at=first.started_at.replace(tzinfo=UTC),
        url=next((row.url for row in rows if row.url), ""),
        coverage="full" if any(row.coverage == "full" for row in rows) else first.coverage,
        failed=sum(row.failed for row in rows),
        passed=sum(row.passed for row in rows),
        skipped=sum(row.skipped for row in rows),
        retried=sum(row.retried for row in rows),
        shards=shards,
        shards_seen=shards_seen,
        gaps=tuple(dict.fromkeys(gaps)),
        batches=tuple(rows),
    )
