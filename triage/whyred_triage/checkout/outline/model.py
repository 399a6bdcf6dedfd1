"""A file as named units of tokens, with comments, annotations and layout left out."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from hashlib import sha256
from string import punctuation
from typing import Literal

from msgspec import Struct

#: A token's first character gives its kind. Plain names have no prefix.
MEMBER, TEXT, NUMBER, SYNTAX = ".", '"', "#", "<"
#: Stands in code that picks what to call at run time.
DYNAMIC = "getattr"
#: Calls that only build a value, so the value matters only to code that names it.
BUILDERS = frozenset(
    "compile getLogger set frozenset dict list tuple sorted range Path Decimal timedelta Lock "
    "defaultdict namedtuple TypeVar Set Map WeakMap RegExp Symbol freeze".split()
)
WORD = re.compile(r"\w+(?:-\w+){0,9}")
#: Splitting on spaces first leaves the slower pattern each word only once.
_PUNCTUATION = re.sub("[-_]", "", punctuation).encode()
_NO_PUNCTUATION = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))

Kind = Literal["body", "function", "class", "value", "import", "key", "suite", "test", "order"]
#: The classes, suites or keys around a unit, then its own name. The file's body has ().
Place = tuple[str, ...]
#: A module that is loaded, or the place of what is run.
LoadStep = str | Place


class Mark(Struct, frozen=True):
    """A decorator, annotation or tag."""

    name: str
    arguments: tuple[str, ...]
    line: int


class Unit(Struct, eq=False, array_like=True):
    place: Place
    kind: Kind
    line: int = 1
    tokens: list[str] = []
    #: Names that mean nothing outside it.
    local_names: set[str] = set()
    marks: list[Mark] = []
    #: It may run without being named: a constructor, an override, a hook, a registered handler.
    implicit: bool = False
    #: For an import, the module and the name there ("" for the module itself).
    origin: tuple[str, str] = ("", "")

    @property
    def name(self) -> str:
        return self.place[-1] if self.place else ""


class Outline(Struct, eq=False, dict=True):
    """Only its fields are cached. `body`, `named` and `members` are made from them."""

    units: dict[Place, Unit] = {}
    #: What runs as the file loads, in order: all but the plain function definitions.
    steps: list[LoadStep] = []
    #: Why its functions may not all be told apart, and the remedy.
    flaw: str = ""

    def __post_init__(self) -> None:
        self.body = self.units.setdefault((), Unit((), "body", implicit=True))
        self.named: dict[str, list[Unit]] = {}
        self.members: dict[Place, list[Unit]] = {}
        for unit in self.units.values():
            if unit.place:
                self._index(unit)

    def _index(self, unit: Unit) -> None:
        self.named.setdefault(unit.name, []).append(unit)
        self.members.setdefault(unit.place[:-1], []).append(unit)

    def note_statement(self, owner: Unit, start: int) -> None:
        """A step with no name is known by the tokens that it gave its owner."""
        if tokens := owner.tokens[start:]:
            self.steps.append(
                (*owner.place, SYNTAX + sha256(repr(tokens).encode()).hexdigest()[:16])
            )

    def unit(self, place: Place, kind: Kind, line: int = 1) -> Unit:
        """The unit at `place`. Overloads and repeated assignments share one."""
        if place not in self.units:
            self.units[place] = Unit(place, kind, line)
            self._index(self.units[place])
        return self.units[place]

    def around(self, place: Place) -> list[Unit]:
        """The unit at `place` and those that enclose it, innermost first."""
        places = (place[:length] for length in range(len(place), -1, -1))
        return [self.units[outer] for outer in places if outer in self.units]


def kept_steps(before: Outline, after: Outline) -> tuple[list[str], list[str]]:
    """The steps that both have, in the order of each."""
    if before.steps == after.steps:
        return [], []
    was, now = _numbered(before.steps), _numbered(after.steps)
    kept = set(was) & set(now)
    old, new = ([f"{SYNTAX}{step}" for step in steps if step in kept] for steps in (was, now))
    return old, new


def _numbered(steps: list[LoadStep]) -> list[tuple[LoadStep, int]]:
    seen: Counter[LoadStep] = Counter()
    numbered = []
    for step in steps:
        seen[step] += 1
        numbered.append((step, seen[step]))
    return numbered


def words_in(text: str) -> set[str]:
    """Words and numbers. A hyphenated word counts whole and in parts."""
    pieces = set(text.encode(errors="replace").translate(_NO_PUNCTUATION).split())
    words = set(WORD.findall(b" ".join(pieces).decode()))
    return words.union(*(word.split("-") for word in words if "-" in word))


def words_of(tokens: Iterable[str]) -> set[str]:
    return words_in(" ".join(token[:500] for token in set(tokens) if token[0] != SYNTAX))
