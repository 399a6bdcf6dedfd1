import pytest

from whyred_triage.checkout.edits import _compare
from whyred_triage.checkout.outline import changed_parts, outline

SOURCE = '''\
import os
from collections.abc import Sized

TEMPLATE = """
def inside():
    return 1
"""

LIMIT = 3
low = high = 0
ROWS = {1: 2,
2: 3}

def sized(x):
    # it's a comment
    return isinstance(x, Sized)

def lazy():
    import json
    return json.dumps("a # b")

@route("/a")
def first(): return 1

@route("/b")
def second(): return 2

def wrapped(x):
    return x + \\
1

wrapped = cache(wrapped)

class Cart(
    Base,
):
    rate = 5

    @property
    def total(self):
        """Sums.

def not_one():
        """
        return 10

    @total.setter
    def total(
        self, value
    ):
        self.value = value

    def last(self):
        return "untouched"
'''
FIRST, SECOND = (
    '@route("/a")\ndef first(): return 1\n\n',
    '@route("/b")\ndef second(): return 2\n\n',
)
EDITS = {
    "a string that holds code": ("    return 1\n", "    return 3\n"),
    "an import for annotations": ("import os\n", "import os\nfrom typing import Any\n"),
    "a function": ("isinstance(x, Sized)", "bool(x)"),
    "an import that other code needs": ("from collections.abc import Sized\n", ""),
    "an import that a function has too": ("import os\n", "import os, json\n"),
    "an import in a function": ("    import json\n", "    import ujson as json\n"),
    "the order of handlers": (FIRST + SECOND, SECOND + FIRST),
    "a decorator": ('"/b"', '"/c"'),
    "a continued line": ("\\\n1", "\\\n2"),
    "a name that is bound twice": ("cache(wrapped)", "retry(wrapped)"),
    "a class's value": ("rate = 5", "rate = 6"),
    "a class's base": ("    Base,\n", ""),
    "one half of a property": ("return 10", "return 11"),
    "a comment": ("it's a", "it is a"),
    "a value that is bound again": ("LIMIT = 3\n", "LIMIT = 3\nLIMIT = 4\n"),
    "a value that an import replaces": ("import os\n", "import os\nfrom a import LIMIT\n"),
    "code beside a chain of names": ("import os\n", "import os\nstart()\n"),
    "a row at the margin": ("2: 3}", "2: 4}"),
    "a method that leaves its class": ("    def last(self):\n    ", "def last(self):\n"),
}


def told(outlines):
    def facts(change):
        unit, tokens = change.unit, [each and each.tokens for each in (change.old, change.new)]
        return change.words, change.rewrites, change.idle, unit.kind, unit.line, tokens

    return {place: facts(change) for place, change in _compare(*outlines).items()}


@pytest.mark.parametrize("name", EDITS)
@pytest.mark.parametrize("step", [1, -1], ids=["done", "undone"])
def test_the_changed_parts_differ_as_the_whole_files_do(name, step):
    texts = (SOURCE, SOURCE.replace(*EDITS[name]))[::step]
    whole = [outline(text, "py") for text in texts]
    parts = changed_parts(*texts, "py")
    assert bool(told(whole)) == (name not in ("a comment", "an import for annotations"))
    assert parts is None if name == "the order of handlers" else told(parts) == told(whole)


def test_functions_that_did_not_change_are_not_parsed():
    old, new = changed_parts(SOURCE, SOURCE.replace("return 10", "return 11"), "py")
    assert ("Cart", "total") in new.units
    assert {"sized", "lazy", "first", "last"}.isdisjoint(old.named | new.named)


def test_nor_are_classes_and_values():
    old, new = changed_parts(SOURCE, SOURCE.replace("isinstance(x, Sized)", "Sized(x)"), "py")
    assert {"Cart", "total", "LIMIT", "TEMPLATE"}.isdisjoint(old.named | new.named)


@pytest.mark.parametrize("moved", ["LIMIT = 3\n", SOURCE[SOURCE.index("class Cart") :]])
def test_a_value_or_class_that_only_moves_leaves_it_to_the_whole_files(moved):
    assert changed_parts(SOURCE, moved + SOURCE.replace(moved, ""), "py") is None


def test_a_change_that_does_not_parse_leaves_it_to_the_whole_files():
    assert changed_parts(SOURCE, SOURCE.replace("return 10", "return ("), "py") is None
