"""Lays what coverage saw a test run over the files of one commit."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress

from whyred_store.records import Ran
from whyred_triage.checkout.files import Files
from whyred_triage.checkout.outline import outline
from whyred_triage.checkout.outline.model import Outline, Place

#: A function's place, with the first and last line that running it can touch.
Span = tuple[Place, int, int]

_RUNNABLE = ("function", "test")
#: Compilers and instrumenters make these up: mangled names, closures and module bodies.
_MADE_UP = re.compile(r"^_[ZR]|^_GLOBAL|^__static|anonymous|[<$\[{]|func\d+$")
#: How far a function's name may stand from the line that is given for it.
_ABOVE, _BELOW = 10, 3


def fits(tree: Files, path: str, parts: Iterable[Ran]) -> bool:
    """Whether the file has code at each line that ran, and each function where it is said to be."""
    text = tree.text(path) or ""
    lines, bits, functions = text.split("\n"), 0, set[tuple[str, int]]()
    for part in parts:
        bits |= int.from_bytes(part.lines, "little")
        functions.update(part.functions)
    # Python runs the first line of an empty module. Other tools may count every line as run.
    ran = [number for number in _numbers(bits) if number > 1]
    if any(number > len(lines) for number in (*ran, *(line for _, line in functions))):
        return False
    if path.endswith(".py") and any(lines[n - 1].lstrip()[:1] in ("", "#") for n in ran):
        return False
    return all(
        _steps(name)[-1]
        in ("".join(lines[max(0, line - _ABOVE) : line + _BELOW]) if line else text)
        for name, line in functions
        if not _MADE_UP.search(name)
    )


def places(tree: Files, path: str, part: Ran) -> set[Place]:
    """The functions that ran, by their places in the file's outline."""
    parsed = tree.parsed(path, outline)
    found, lines = set(), set(_numbers(int.from_bytes(part.lines, "little")))
    for name, line in part.functions:
        if place := _named(parsed, name, line):
            found.add(place)
        else:
            lines.add(line)
    if lines:
        spans = tree.parsed(path, _python_spans) if path.endswith(".py") else _spans(parsed)
        found |= {place for place, a, b in spans if any(a <= line <= b for line in lines)}
    return found


def _numbers(bits: int) -> list[int]:
    return [number for number, digit in enumerate(reversed(f"{bits:b}")) if digit == "1"]


def _steps(name: str) -> Place:
    """The names in `shop::Cart::total(int)` or `(*Cart).Total`."""
    return tuple(re.findall(r"\w+", re.sub(r"(?<=\w) ?\(.*", "", name))) or ("",)


def _named(parsed: Outline, name: str, line: int) -> Place:
    steps = _steps(name)
    # An inner function is part of the one around it.
    if steps[1:] and (outer := [unit for unit in parsed.around(steps) if unit.kind in _RUNNABLE]):
        return outer[0].place
    if not line and steps in parsed.units:
        return steps
    units = [unit for unit in parsed.named.get(steps[-1], ()) if unit.kind in (*_RUNNABLE, "value")]
    return min(units, key=lambda unit: abs(unit.line - line)).place if units else ()


def _spans(parsed: Outline) -> Iterator[Span]:
    """An outline knows only where a unit starts, so each lasts until the next."""
    units = sorted(parsed.units.values(), key=lambda unit: unit.line)
    ends = [*(unit.line - 1 for unit in units[1:]), 1 << 30]
    for unit, end in zip(units, ends, strict=True):
        if unit.kind in _RUNNABLE:
            yield unit.place, unit.line, max(end, unit.line)


def _python_spans(text: str, _: str) -> list[Span]:
    """Bodies alone: a test that imports a module runs every `def` in it, and no function."""

    def within(body: list[ast.stmt], place: Place) -> Iterator[Span]:
        for node in body:
            if isinstance(node, ast.ClassDef):
                yield from within(node.body, (*place, node.name))
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                yield (*place, node.name), node.body[0].lineno, node.end_lineno or node.lineno

    with (
        suppress(SyntaxError, ValueError, RecursionError),
        warnings.catch_warnings(action="ignore"),
    ):
        return list(within(ast.parse(text).body, ()))
    return []
