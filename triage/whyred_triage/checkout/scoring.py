"""The weight of each change that a test may have run. A point multiplies it by e.

The figures were fitted on real regressions and then rounded; docs/suspects.md explains each.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from math import log1p
from typing import NamedTuple

from whyred_store.records import split
from whyred_triage.checkout.edits import Change
from whyred_triage.checkout.model import Reach
from whyred_triage.checkout.outline.model import words_of
from whyred_triage.checkout.paths import basename, is_product, stem
from whyred_triage.checkout.ties import Lead, Ties

# What kind of edit it is.
REWRITES, OF_LOGIC, IDLE, OF_TESTS, MERGE = 1.5, 1.5, -5.0, -1.0, -2.0
# What it shares with the failure. A word counts less for each commit that has it too.
IN_ERROR, IN_CHANGE, IN_NAME, IN_BODY = 1.5, 2.5, 1.5, 2.5
#: Unlike a name, a number of three digits is seldom in both by chance.
NUMBER_IN_ERROR = 4.0
#: A long diff shares words by chance.
PER_WORD = -0.5
#: Among a few commits every word is rare, so likeness counts in full only against so many others.
RIVALS = 5

_LOGIC = ("function", "test", "key", "order")
_COMMON = frozenset(
    "0 1 a an and assert be error expected false False for get got has in is it no None not "
    "null of or received self test the this to true True undefined value where with".split()
)
_PIECE = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}")


class _Vocabulary(NamedTuple):
    #: Whole words and values that came or went.
    words: frozenset[str]
    #: Pieces of words: of its function and file; of those, its diff and its subject; of its body.
    name: frozenset[str]
    change: frozenset[str]
    body: frozenset[str]
    length: float


class Scorer:
    """Counts nothing until it is asked, which it seldom is where one change stands alone."""

    def __init__(self, reach: Reach, ties: Ties, leads: Sequence[Lead]) -> None:
        self._reach, self._ties, self._leads = reach, ties, leads

    @cached_property
    def _shown(self) -> frozenset[str]:
        return self._reach.shown - _COMMON

    @cached_property
    def _title(self) -> frozenset[str]:
        return _pieces([self._reach.title])

    @cached_property
    def _topics(self) -> frozenset[str]:
        return self._title | _pieces(self._ties.words)

    @cached_property
    def _by_commit(self) -> list[list[_Vocabulary]]:
        commits = split(self._leads, lambda lead: lead.touch.commit.sha)
        said = (list(filter(None, map(_vocabulary_of, leads))) for leads in commits)
        return list(filter(None, said))

    @cached_property
    def _commits_by_word(self) -> Counter[str]:
        shown, commits = self._shown, self._by_commit
        return Counter(w for said in commits for w in {w for s in said for w in s.words & shown})

    @cached_property
    def _commits_by_piece(self) -> Counter[str]:
        topics, commits = self._topics, self._by_commit
        return Counter(p for said in commits for p in {p for s in said for p in s.change & topics})

    def points(self, lead: Lead) -> float:
        points = (lead.points or 0) + MERGE * (len(lead.touch.commit.parents) > 1)
        change, said = lead.change, _vocabulary_of(lead)
        if not (change and said):
            return points
        kind = change.unit.kind
        likeness = (
            IN_CHANGE * _rarity(said.change & self._topics, self._commits_by_piece)
            + IN_NAME * _rarity(said.name & self._topics, self._commits_by_piece)
            + IN_BODY * len(said.body & self._title) / max(1, len(self._title))
            + PER_WORD * said.length
        )
        return (
            points
            + REWRITES * bool(change.rewrites and change.old and change.new)
            + OF_LOGIC * (kind in _LOGIC or (kind == "value" and lead.is_called))
            + IDLE * change.idle
            + OF_TESTS * (not is_product(lead.path))
            + IN_ERROR * _rarity(said.words & self._shown, self._commits_by_word)
            + NUMBER_IN_ERROR * self.literal(lead).isdigit()
            + min(1, (len(self._by_commit) - 1) / RIVALS) * likeness
        )

    def literal(self, lead: Lead) -> str:
        """A name or value in the error that this commit alone added or removed."""
        said = _vocabulary_of(lead)
        shared = said.words & self._shown if said else ()
        alone = (word for word in shared if self._commits_by_word[word] == 1 and len(word) > 2)
        return max(sorted(alone), key=len, default="")


def _rarity(shared: Collection[str], commits: Counter[str]) -> float:
    return log1p(sum(1 / commits[each] for each in shared)) if shared else 0


def _vocabulary_of(lead: Lead) -> _Vocabulary | None:
    return _vocabulary(lead.change, lead.path, lead.touch.commit.message) if lead.change else None


@lru_cache(20_000)
def _vocabulary(change: Change, path: str, message: str) -> _Vocabulary:
    unit = change.unit
    # A whole new function shares words with the error by chance alone.
    words = change.words if change.old or unit.kind == "import" else change.words & {unit.name}
    name, diff = _pieces([*unit.place, basename(stem(path))]), _pieces(change.words)
    subject = _pieces([message.partition("\n")[0][:200]])
    body = _pieces(words_of(unit.tokens))
    return _Vocabulary(words, name, name | diff | subject, body, log1p(len(diff)))


def _pieces(texts: Iterable[str]) -> frozenset[str]:
    """`renderFinish` and `render_finishes` share theirs."""
    found = _PIECE.findall(" ".join(texts))
    return frozenset(piece.lower().removesuffix("s") for piece in set(found)) - _COMMON
