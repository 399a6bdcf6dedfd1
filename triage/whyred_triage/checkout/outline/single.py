"""Takes a Python test file apart, so that one test can be read without the others."""

from __future__ import annotations

import re
from collections import Counter
from functools import lru_cache

from whyred_triage.checkout.outline import python
from whyred_triage.checkout.outline.excerpts import Definition, definitions
from whyred_triage.checkout.outline.model import Outline, Place

#: A test's name, anywhere but where it is defined.
MENTION = re.compile(r"test(?<!def test)(?<!\wtest)\w*")


def shared(text: str) -> Outline:
    """All but the tests that stand alone. Lines keep their numbers."""
    parts: list[str] = []
    position = 0
    for each in _alone(text):
        parts += text[position : each.start], f"{each.indent}pass", "\n" * each.text.count("\n")
        position = each.start + len(each.text)
    return python.read("".join([*parts, text[position:]]))


def only(text: str, name: str) -> Outline:
    """The tests of this name that `shared` leaves out, and the imports in them."""
    code = ""
    owners: Place = ()
    for each in (each for each in _alone(text) if each.place[-1] == name):
        if each.place[:-1] != owners:
            owners = each.place[:-1]
            code += "".join(f"{each.indent[:n]}class {owner}:\n" for n, owner in enumerate(owners))
        code += "\n" * (text.count("\n", 0, each.start) - code.count("\n")) + f"{each.text}\n"
    units = python.read(code).units.items()
    return Outline({place: unit for place, unit in units if unit.kind != "class"})


def located(text: str) -> dict[str, tuple[Place, int]]:
    """By name, the place and the line of each test that stands alone and has no namesake."""
    names = Counter(place[-1] for place, found in definitions(text).items() for _ in found)
    found, line, position = {}, 1, 0
    for each in _alone(text):
        name = each.place[-1]
        start = each.start + each.text.index(f"def {name}")  # below its decorators
        line, position = line + text.count("\n", position, start), start
        if names[name] == 1:
            found[name] = each.place, line
    return found


@lru_cache(64)
def _alone(text: str) -> list[Definition]:
    """The tests that nothing else in the file can use, in order."""
    mentioned = set(MENTION.findall(text))
    tests = [
        each
        for (*_, name), found in definitions(text).items()
        if python.is_test_name(name) and name not in mentioned
        if all(map(_is_plain_function, found))
        for each in found
    ]
    return sorted(tests, key=lambda each: each.start)


def _is_plain_function(each: Definition) -> bool:
    is_fixture = each.text.lstrip().startswith("@") and "fixture" in each.text
    return each.keyword in ("def", "async def") and not is_fixture
