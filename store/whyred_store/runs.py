"""A run: all the batches of one execution of a suite."""

from __future__ import annotations

import fnmatch
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath
from typing import Literal

from msgspec.structs import replace

from whyred_store import refs
from whyred_store.log.schema import BatchRow
from whyred_store.records import Scope, absent, split, unread

Status = Literal["RED", "GREEN", "INCOMPLETE"]
#: Equal for runs of the very same code.
Code = tuple[str, str]

_SHARDS_REPORTED = "shards reported."


@dataclass(frozen=True, eq=False, kw_only=True)
class Run:
    """One execution of a suite at one commit, all shards and matrix legs together."""

    id: str
    attempt: int
    suite: str
    #: The commit that was tested. For a pull request it may be a merge of `head` with `base`.
    commit: str
    head: str
    base: str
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
    #: Why results may be missing, by its own reports.
    own_gaps: tuple[str, ...]
    batches: tuple[BatchRow, ...] = field(repr=False)
    #: The same, by its history and its code. Filled in when it is judged.
    found_gaps: list[str] = field(default_factory=list)

    @property
    def gaps(self) -> tuple[str, ...]:
        return (*self.own_gaps, *self.found_gaps)

    @property
    def label(self) -> str:
        """The id as `--run` takes it."""
        return f"{self.id}#{self.attempt}" if self.attempt > 1 else self.id

    @property
    def total(self) -> int:
        return self.failed + self.passed + self.skipped

    @property
    def ran(self) -> int:
        return self.failed + self.passed

    @property
    def complete(self) -> bool:
        return not self.gaps

    @property
    def status(self) -> Status:
        return "RED" if self.failed else "INCOMPLETE" if self.gaps else "GREEN"

    @property
    def legs(self) -> frozenset[str]:
        """The matrix legs that were stated for it."""
        return frozenset(row.variant for row in self.batches)

    @property
    def is_read_whole(self) -> bool:
        """Shards may be missing, but nothing is wrong with what reported."""
        return all(gap.endswith(_SHARDS_REPORTED) for gap in self.own_gaps)

    @cached_property
    def code(self) -> Code:
        """Where the commit or the merge is not known, only the attempts of a run share it."""
        if any(row.origin.head == row.commit != "" for row in self.batches):
            return self.commit, f"merged in {self.id}"
        return (self.commit, self.tree) if self.commit else ("", self.id)


def assemble(rows: Iterable[BatchRow]) -> list[Run]:
    """The runs that these batches form, oldest first."""
    runs = []
    for same in split(_respelled(list(rows)), lambda r: (r.run_id, r.suite, r.commit, r.tree)):
        earlier: list[BatchRow] = []
        for stated in split(sorted(same, key=_attempt), _attempt):
            for number, batches in enumerate(_tries(stated), _attempt(stated[0])):
                runs.append(_join(batches, number, earlier))
                earlier += batches
    return sorted(runs, key=lambda run: (run.started_at, run.attempt, run.id, run.suite))


def _attempt(row: BatchRow) -> int:
    return row.attempt or 1


def _respelled(rows: list[BatchRow]) -> list[BatchRow]:
    """An abbreviated commit is spelled in full, and what early versions kept as typed is mended."""
    commits = {text: refs.sha(text) for text in {row.commit for row in rows}}
    branches = {text: refs.branch_name(text) for text in {row.branch for row in rows}}
    full = {commit: commit for commit in commits.values()}
    for longer, shorter in pairwise(sorted(full.keys() - {""}, reverse=True)):
        if longer.startswith(shorter):
            full[shorter] = full[longer]
    return [replace(r, commit=full[commits[r.commit]], branch=branches[r.branch]) for r in rows]


def _tries(rows: list[BatchRow]) -> list[list[BatchRow]]:
    """Where a service retries single jobs, the last attempt has the last try of each."""
    if not any(row.origin.retry for row in rows):
        return [rows]

    def job(row: BatchRow) -> object:
        # One try may leave a log and the next a report, under another variant.
        return row.origin.shards, row.origin.job or ("", row.variant)

    by_age = defaultdict(list)
    for same in split(rows, job):
        is_named = same[0].origin.job or same[0].origin.shards
        newest_first = sorted({row.origin.retry or 0 for row in same}, reverse=True)
        for row in same:
            by_age[newest_first.index(row.origin.retry or 0) if is_named else 0].append(row)
    return [by_age[age] for age in sorted(by_age, reverse=True)]


def _shard_gaps(rows: Sequence[BatchRow], earlier: Sequence[BatchRow]) -> Iterator[str]:
    """Each job has its own shards. A later attempt need not repeat those that have reported."""
    for job in split(rows, lambda row: row.origin.job):
        pairs = {(row.variant, shard) for row in job for shard in row.origin.shards}
        is_per_leg = len(pairs) > len({shard for _, shard in pairs})
        for group in split(job, lambda row: row.variant) if is_per_leg else [job]:
            name, expected = group[0].origin.job, max(row.shards or 0 for row in group)
            before = [row for row in earlier if row.origin.job == name]
            counted = group + [r for r in before if not is_per_leg or r.variant == group[0].variant]
            seen = len({shard for row in counted for shard in row.origin.shards})
            seen += sum(row.shards_seen for row in counted if not row.origin.shards)
            if seen < expected:
                yield f"Only {seen} of {expected} {_SHARDS_REPORTED}"


def _open_gaps(rows: Sequence[BatchRow]) -> Iterator[str]:
    """A pull names the gap that it closes. An absent path may be a folder, or a shell's pattern."""
    late = {file for row in rows for file in row.late_files}
    read = tuple(map(unread, late))
    found = {absent(path) for file in late for path in (file, *PurePath(file).parents)}
    for gap in (gap for row in rows for gap in row.gaps):
        is_found = gap in found or (gap.endswith(absent("")) and fnmatch.filter(found, gap))
        if not (is_found or gap in late or gap.startswith(read)):
            yield gap


def _join(rows: list[BatchRow], attempt: int, earlier: Sequence[BatchRow]) -> Run:
    rows.sort(key=lambda row: (row.started_at, row.batch))
    first = rows[0]
    gaps = list(_open_gaps(rows))
    if any(row.shards for row in rows):
        gaps += _shard_gaps(rows, earlier)
    if not gaps and not any(row.failed or row.passed for row in rows):
        is_skipped = any(row.skipped for row in rows)
        gaps.append("Every test was skipped." if is_skipped else "The reports hold no test.")
    # An attempt that took over other jobs' results still comes after the one before it.
    started_at = max([first.started_at, *(row.started_at for row in earlier)])
    return Run(
        id=first.run_id,
        attempt=attempt,
        suite=first.suite,
        commit=first.commit,
        head=next((row.origin.head for row in rows if row.origin.head), first.commit),
        base=next((row.origin.base for row in rows if row.origin.base), ""),
        tree=first.tree,
        branch=next((row.branch for row in rows if row.branch), ""),
        started_at=started_at.replace(tzinfo=UTC),
        url=next((row.url for row in rows if row.url), ""),
        coverage="full" if any(row.coverage == "full" for row in rows) else first.coverage,
        failed=sum(row.failed for row in rows),
        passed=sum(row.passed for row in rows),
        skipped=sum(row.skipped for row in rows),
        retried=sum(row.retried for row in rows),
        own_gaps=tuple(dict.fromkeys(gaps)),
        batches=tuple(rows),
    )
