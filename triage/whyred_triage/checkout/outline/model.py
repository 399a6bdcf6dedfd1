"""A file as named units of tokens, with comments, annotations and layout left out."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable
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

Kind = Literal["body", "function", "class", "value", "import", "key", "suite", "test", "order"]
#: The classes, suites or keys around a unit, then its own name. The file's body has ().
Place = tuple[str, ...]


class Mark(Struct, frozen=True):
    """A decorator, annotation or tag."""

    name: str
    arguments: tuple[str, ...]
    line: int


class Unit(Struct, eq=False):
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


class Outline:
    def __init__(self) -> None:
        self.body = Unit((), "body", implicit=True)
        self.units: dict[Place, Unit] = {(): self.body}
        self.named: dict[str, list[Unit]] = {}
        self.members: dict[Place, list[Unit]] = {}
        #: What runs as the file loads, in order: all but the plain function definitions.
        self.steps: list[Hashable] = []
        #: Why its functions may not all be told apart, and the remedy.
        self.flaw = ""

    def note_statement(self, owner: Unit, start: int) -> None:
        """A step with no name is known by the tokens that it gave its owner."""
        if tokens := owner.tokens[start:]:
            self.steps.append((owner.place, hash(tuple(tokens))))

    def unit(self, place: Place, kind: Kind, line: int = 1) -> Unit:
        """The unit at `place`. Overloads and repeated assignments share one."""
        if place not in self.units:
            unit = self.units[place] = Unit(place, kind, line)
            self.named.setdefault(unit.name, []).append(unit)
            self.members.setdefault(place[:-1], []).append(unit)
        return self.units[place]

    def around(self, place: Place) -> list[Unit]:
        """The unit at `place` and those that enclose it, innermost first."""
        places = (place[:length] for length in range(len(place), -1, -1))
        return [self.units[outer] for outer in places if outer in self.units]


def words_in(text: str) -> set[str]:
    """Words and numbers. A hyphenated word counts whole and in parts."""
    words = set(WORD.findall(text))
    return words.union(*(word.split("-") for word in words if "-" in word))


def words_of(tokens: Iterable[str]) -> set[str]:
    return words_in(" ".join(token[:500] for token in set(tokens) if token[0] != SYNTAX))
