"""Finds the few lines that runners care about, without showing Python the others.

Text here has its newline before each line, not after, so that a search can start with a literal.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple, TypeVar

Handler = TypeVar("Handler", bound=Callable[..., None])
#: `held` is while the runner has the log to itself, and `free` while none has.
When = Literal["free", "held", "always"]

_LONGEST_LINE = 8000
_GROUP = re.compile(r"(?<!\\)\((?!\?)")


class Mark(NamedTuple):
    line: re.Pattern[str]
    handlers: list[tuple[type, Callable[..., None]]]


class Search(NamedTuple):
    #: Text without it is not searched.
    cue: str
    #: Its only group to match is that of the mark.
    lines: re.Pattern[str]
    marks: list[Mark]


def on(pattern: str, when: When = "always", cue: str = "") -> Callable[[Handler], Handler]:
    """Call a runner's method with the groups of each line that matches as a whole.

    A pattern that can start with many characters costs time on every line, so it names a `cue`:
    a literal that its lines hold.
    """

    def mark(handler: Handler) -> Handler:
        within_line = pattern.replace("[^", r"[^\n")
        vars(handler).setdefault("marks", []).append((within_line, when, cue))
        return handler

    return mark


@cache
def searches(runners: tuple[type, ...], when: When) -> list[Search]:
    by_cue: dict[str, dict[str, Mark]] = defaultdict(dict)
    for runner in runners:
        for handler in vars(runner).values():
            for pattern, wanted, cue in getattr(handler, "marks", ()):
                if wanted in (when, "always"):
                    mark = Mark(re.compile(f"{pattern} *+$", re.MULTILINE), [])
                    by_cue[cue].setdefault(pattern, mark).handlers.append((runner, handler))
    return [_search(cue, marks) for cue, marks in by_cue.items()]


def _search(cue: str, marks: dict[str, Mark]) -> Search:
    order: list[Mark] = []

    def either(patterns: list[str]) -> str:
        # `re` passes over a whole group at once if its branches start with the same character.
        groups: dict[str, list[str]] = defaultdict(list)
        for pattern in patterns:
            groups[re.findall(r"\\?.", pattern.removeprefix(" *").lstrip("("))[0]].append(pattern)
        branches = []
        for first, alike in groups.items():
            order.extend(marks[pattern] for pattern in alike)
            bare = (_GROUP.sub("(?:", pattern.removeprefix(" *")) for pattern in alike)
            guard = r"(?=\d)" if first == r"\d" else ""
            branches.append(f"{guard}(?:{'|'.join(f'{each} *+$()' for each in bare)})")
        return "|".join(branches) or "(?!)"

    flush, indented = either(list(marks)), either([p for p in marks if p.startswith(" *")])
    return Search(cue, re.compile(f"\n(?=.)(?:{flush}|  *+(?:{indented}))", re.MULTILINE), order)


def clip_lines(text: str) -> str:
    """Cut very long lines short, which bounds the work that any one line can cause."""
    kept, start, at = [], 0, 0
    while at + _LONGEST_LINE < len(text):
        end = text.rfind("\n", at, at + _LONGEST_LINE + 1)
        if end < 0:
            kept.append(text[start : at + _LONGEST_LINE])
            end = text.find("\n", at)
            start = end = len(text) if end < 0 else end
        at = end + 1
    return "".join([*kept, text[start:]])
