"""A job in words that fit every service, and what its name says about shards."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from whyred_store.pull.loop import Id
from whyred_store.records import Origin, split

_NUMBER = re.compile(r"(?<![\w.])(\d{1,4})(?![\w.])")
#: A shard's number, once NUL stands for it, with the words and the total around it.
_SHARD = re.compile(
    r"(?i)[-_ ,/]*(?:\b(?:shard|part|chunk|split|group|slice|batch)[-_ :=#]*)?\0"
    r"(?:[-_ ]?(?:/|of)[-_ ]?[\d\0]+)?"
)
_ONE_OF_SOME = re.compile(r"(?<![\w./])(\d{1,4}) ?(?:/|of) ?\d{1,4}(?![\w./])")


@dataclass(frozen=True, kw_only=True)
class Job:
    """One try of a job that has ended, and was not skipped."""

    id: Id
    name: str
    #: The same on every night and for every shard.
    variant: str
    #: With its `ending`.
    origin: Origin
    #: The API's path for its log. Empty if the log has nothing to tell.
    log: str
    attempt: int = 1
    #: The try before it, if that did not pass.
    retries: Id | None = None

    @property
    def has_passed(self) -> bool:
        return self.origin.ending == "passed"


def without_shards(names: Iterable[str]) -> dict[str, tuple[str, tuple[str, ...]]]:
    """Each name less its shard's number, and that number.

    Numbers are shards where they count the jobs from 0 or 1, or come as `2/4`. Versions do neither.
    """
    steady: dict[str, tuple[str, tuple[str, ...]]] = {}
    for alike in split(set(names), lambda name: tuple(_NUMBER.split(name)[::2])):
        columns = [set(map(int, each)) for each in zip(*map(_NUMBER.findall, alike), strict=True)]
        counting = [at for at, column in enumerate(columns) if _counts(column)]
        # A matrix can hold the total as a value of its own: `test (2, 4)`.
        totals = [at + 1 for at in counting if columns[at + 1 : at + 2] == [{len(columns[at])}]]
        for name in alike:
            pieces = _NUMBER.split(name)
            shard = [pieces[2 * at + 1] for at in counting]
            for at in (*counting, *totals):
                pieces[2 * at + 1] = "\0"
            marked = "".join(pieces)
            shard += _ONE_OF_SOME.findall(marked)
            bare = _tidied(_SHARD.sub("", _ONE_OF_SOME.sub("\0", marked))) if shard else name
            steady[name] = bare or "shard", ("-".join(shard),) if shard else ()
    return steady


def _counts(numbers: set[int]) -> bool:
    first = min(numbers)
    return len(numbers) > 1 and first <= 1 and max(numbers) - first == len(numbers) - 1


def _tidied(name: str) -> str:
    name = re.sub(r"(?<=[(\[])[, ]+", "", name)
    return re.sub(r" ?(?:\(\)|\[\])", "", name).strip(" -_:/")
