"""Cuts from two versions of a Python file the definitions that are the same in both."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from whyred_triage.checkout.outline import python
from whyred_triage.checkout.outline.model import Outline, Place, kept_steps, words_in

STRING = "|".join(
    [rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q * 2}))*+{q * 3}" for q in "\"'"]
    + [rf"{q}(?:[^{q}\\\n]++|\\.)*+{q}" for q in "\"'"]
)
#: A statement, with the deeper lines, closing brackets and comments that follow it.
BLOCK = re.compile(
    r"^([ \t]*+)(?=[^\s#)\]}])(?:(class|def|async def) (\w+))?"
    rf"""(?:[^\n"'#\\]++|\n(?=\1[ \t)\]}}]|[ \t]*+[\n#])|{STRING}|#[^\n]*+|\\.|["'])*+""",
    re.MULTILINE | re.DOTALL,
)
#: An assignment to one name.
VALUE = re.compile(r"(\w+)(?::[^=\n]++| )= (?![^\n]*(?: = |;))")
IMPORTED = re.compile(r"import\b[ \t]*+(\([^()]*+\)|(?:\\\n|.)*+)")


class Definition(NamedTuple):
    """A function, a class, or a value at the top level."""

    keyword: str | None
    place: Place
    start: int
    text: str
    indent: str
    #: The definition just above it, if no other statement lies between.
    follows: Place | None


Definitions = dict[Place, list[Definition]]


def outlines(before: str, after: str) -> tuple[Outline, Outline] | None:
    """Outlines that differ just as the whole files' do. None where only those can tell."""
    was, now = definitions(before), definitions(after)
    same = {
        place
        for place, found in now.items()
        if [each.text for each in found] == [each.text for each in was.get(place, ())]
    }
    while True:
        old = python.read(_without(before, was, now, same))
        new = python.read(_without(after, now, was, same))
        needed = _needed(old, new, {place: now[place] for place in same})
        if not needed:
            steps = kept_steps(old, new)
            return (python.pruned(old), python.pruned(new)) if steps[0] == steps[1] else None
        same -= needed


def _needed(old: Outline, new: Outline, cut: Definitions) -> set[Place]:
    """The definitions cut that bear on a unit which changed, and must be read after all."""
    was, now = ({place: unit.tokens for place, unit in each.units.items()} for each in (old, new))
    changed = {place for place in was | now if was.get(place) != now.get(place)}
    names = {place[0] for place in changed if len(place) == 1}
    idle = [{unit.name for unit in python.for_annotations(each)} for each in (old, new)]
    doubtful = (idle[0] ^ idle[1]) | (idle[0] & names)
    needed = cut.keys() & (was | now)
    for place, found in cut.items() if names or doubtful else ():
        code = "".join([each.text for each in found])
        # An import in a function is a unit of the file.
        imports = " ".join(IMPORTED.findall(code))
        if (imports and names & words_in(imports)) or any(name in code for name in doubtful):
            needed.add(place)
    return needed


@lru_cache(8)
def definitions(text: str) -> Definitions:
    found: Definitions = {}
    for each in _definitions_in(text, (), 0, len(text)):
        found.setdefault(each.place, []).append(each)
    return found


def _definitions_in(text: str, owner: Place, begin: int, end: int) -> Iterator[Definition]:
    decorated: list[int] = []
    follows = None
    for block in BLOCK.finditer(text, begin, end):
        indent, keyword, name = block.groups()
        if text[block.end(1)] == "@":
            decorated.append(block.start())
            continue
        if not (name or owner) and (value := VALUE.match(block[0])) and _is_closed(block[0]):
            name = value[1]
        place, start = (*owner, name), decorated[0] if decorated else block.start()
        if name:
            yield Definition(keyword, place, start, text[start : block.end()], indent, follows)
        if keyword == "class":
            yield from _definitions_in(text, place, block.end(3), block.end())
        decorated, follows = [], place if name else None


def _is_closed(code: str) -> bool:
    """A table's rows may start at the margin, where they look like further statements."""
    return sum(map(code.count, "([{")) == sum(map(code.count, ")]}"))


def _without(text: str, own: Definitions, other: Definitions, cut: set[Place]) -> str:
    """Lines keep their numbers. Each row of definitions leaves one step, to show if it moves."""
    parts: list[str] = []
    position = 0
    pairs = (pair for place in cut for pair in zip(own[place], other[place], strict=True))
    for each, twin in sorted(pairs, key=lambda pair: pair[0].start):
        if each.start < position:  # it went with its class
            continue
        in_row = each.follows == twin.follows and each.follows in cut
        stub = "" if in_row else f"{each.indent}import _cut_{'_'.join(each.place)}"
        parts += text[position : each.start], stub, "\n" * each.text.count("\n")
        position = each.start + len(each.text)
    return "".join([*parts, text[position:]])
