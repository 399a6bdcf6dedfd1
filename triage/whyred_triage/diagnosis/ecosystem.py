"""What an ecosystem's module provides: a reader of traces, and tables of its wording."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import Literal

from msgspec import Struct

from whyred_store.records import Case, Failure, Phase
from whyred_triage.diagnosis.model import Frame

Cue = Literal[
    "assertion",
    "complaint",  # the test's own words: an assertion, unless they tell of something else
    "bug",  # a slip in the code, whose message holds names and data but no account of events
    "limit",  # the runner stopped the test, wherever it happened to be
    "timeout",  # an operation ran out of time
    "expiry",  # a timeout while blocked on another task's result
    "wait",  # polling for a condition gave up
    "early",  # acted before something was ready, with no clock involved
    "outage",  # the target is down
    "network",  # any other trouble on the wire
    "crash",
    "race",
    "order",
    "setup",
    "teardown",
    "load",
]

_HEAD = re.compile(r"((?:[\w$<>]+(?:\.|::|\\))*[A-Za-z_][\w$]*)(?: \[\w+\])?(?::(?:\s+|$)|$)")
_ERROR_NAME = re.compile(r"(?:Error|Exception|Failure|Failed|Throwable|Timeout|Fault)(?:$|\$)")


class CueTable:
    """For each cue, the expression that shows it. They are compiled when first needed."""

    def __init__(self, **expressions: str) -> None:
        self._expressions: Mapping[Cue, str] = expressions  # type: ignore[assignment]
        # Types, functions and messages recur night after night.
        self.cues = lru_cache(maxsize=2048)(self._search)

    def _search(self, text: str) -> frozenset[Cue]:
        return frozenset([cue for cue, pattern in self._patterns if pattern.search(text)])

    @cached_property
    def _patterns(self) -> list[tuple[Cue, re.Pattern[str]]]:
        return [(cue, re.compile(each, re.MULTILINE)) for cue, each in self._expressions.items()]


class Raised(Struct):
    """One error in a chain of causes."""

    type: str = ""
    message: str = ""
    #: Outermost first.
    frames: list[Frame] = []
    #: What the reader could tell from the trace's layout.
    cues: set[Cue] = set()
    #: It was being handled when the error before it in the chain arose, and may be unrelated.
    incidental: bool = False
    #: A program that could not be started, where only the frames show that it was one.
    absent_program: str = ""

    @property
    def name(self) -> str:
        """The type without its module."""
        return without_module(self.type)


class Log(Struct):
    #: The error that reached the runner first, then its causes. Never empty.
    chain: list[Raised]
    phase: Phase = ""
    runner: str = ""


class Ecosystem(Struct, kw_only=True, eq=False):
    read: Callable[[Failure, Case], Log]
    #: Searched in the error's type, with its module.
    types: CueTable = CueTable()
    #: Searched in the message in lower case, without quoted text, paths or compared values.
    wording: CueTable = CueTable()
    #: Searched in the whole message, values and all, so each must be anchored to a line's start.
    layout: CueTable = CueTable()
    #: Searched in each frame, written as `function path`. `\A` spares the scan that `^` makes.
    frames: CueTable = CueTable()
    #: How assertions show values: groups `actual`, `expected` and `verb`, all optional.
    comparisons: tuple[str, ...] = ()
    #: Searched in `type: message`. The group's name is the kind of thing that is missing.
    missing: tuple[str, ...] = ()


@lru_cache(256)
def without_module(name: str) -> str:
    return name.rpartition(".")[2].rpartition("::")[2].rpartition("\\")[2]


@lru_cache(16)
def split_head(text: str, *, certain: bool = False) -> tuple[str, str]:
    """The type and message in `Type: message`. `certain` says that a type must come first."""
    head = _HEAD.match(text, 0, 300)
    if head and (certain or _ERROR_NAME.search(head[1])):
        return head[1], text[head.end() :].strip()
    return "", text.strip()


def forward(path: str) -> str:
    return path.replace("\\", "/")
