"""Reads Python's own tracebacks, and pytest's long, short and one-line forms of them."""

from __future__ import annotations

import re
from functools import lru_cache
from textwrap import dedent

from whyred_triage.diagnosis.ecosystem import Raised, forward, split_head
from whyred_triage.diagnosis.model import Frame

_CAUSED = "The above exception was the direct cause of the following exception:"
_HANDLING = "During handling of the above exception, another exception occurred:"
_LINK = re.compile(f"\n({_CAUSED}|{_HANDLING})\n")
_MEMBER = re.compile(r" *(?:\+-)?\+-{4,}(?: (\d+|\.\.\.) -+)?$")
_MARGIN = re.compile(r" {0,40}[|+](?: |$)")
_NATIVE = re.compile(r' +File "([^"]+)", line (\d+)(?:, in (.+))?')
_PLACE = re.compile(r"((?:[A-Za-z]:)?[^\s:=][^:=]*|<[^>]+>):(\d+):(?: in (\S+)$| (.*)|$)")
_DEF = re.compile(r" *(?:async )?def (\w+)")
_LIBRARY = re.compile(
    r"(?:site|dist)-packages/|/lib(?:64)?/(?:python|pypy)\d|/[Pp]ython[\d./]*(?:x64/)?Lib/|^<"
    r"|\.(?:pyx|pxi|c)$"
)


def read_chain(trace: str) -> list[Raised]:
    """The error that reached the runner, then its causes."""
    if "+-+----" in trace:
        trace = _ungroup(trace)
    parts = _LINK.split(trace)
    chain = []
    for text, link in zip(parts[::2], [*parts[1::2], ""], strict=True):
        error = _read_native(text) if _is_native(text) else _read_pytest(text)
        error.incidental = link == _HANDLING
        chain.append(error)
    return chain[::-1]


def _ungroup(trace: str) -> str:
    """Rewrite an exception group as an error that its first member caused."""
    levels: list[list[str]] = [[]]
    outside: list[str] = []
    finished = False
    for line in trace.split("\n"):
        margin = _MARGIN.match(line)
        if member := _MEMBER.match(line):
            finished = finished or member[1] != "1"
            if not finished:
                levels.append([])
        elif margin and not finished:
            levels[-1].append(line[margin.end() :].removeprefix("Exception Group "))
        elif finished and not margin:
            outside.append(line)
    groups = f"\n{_CAUSED}\n".join("\n".join(lines) for lines in reversed(levels))
    return "\n".join([groups, *outside])


def _is_native(text: str) -> bool:
    start = text.find("Traceback (most recent call last):\n")
    if start < 0:
        return text.lstrip().startswith('File "')
    return start == 0 or (text[start - 1] == "\n" and "\nE   " not in text)


def _read_native(text: str) -> Raised:
    lines = ("  " + text.lstrip() if text.lstrip().startswith("File") else text).split("\n")
    error = Raised()
    for index, line in enumerate(lines):
        if place := _NATIVE.match(line):
            below = lines[index + 1] if index + 1 < len(lines) else ""
            source = below.strip() if below.startswith("    ") else ""
            error.frames.append(_frame(place[1], place[2], place[3] or "", source))
        elif error.frames and line[:1].strip() and not line.startswith("["):
            error.type, error.message = split_head("\n".join(lines[index:]), certain=True)
            break
    return error


def _read_pytest(text: str) -> Raised:
    error = Raised()
    said: list[str] = []
    function = source = tail = ""
    lines = text.split("\n")
    for index, line in enumerate(lines):
        if line.startswith("E ") or line == "E":
            said.append(line[1:])
        elif line.startswith("> "):
            source = line[1:].strip()
            if not function and (header := _DEF.match(source)):
                function = header[1]
        elif not function and "def " in line and (header := _DEF.match(line)):
            function = "" if source else header[1]
        elif line[:1] != " " and ":" in line and (place := _PLACE.match(line)):
            if place[3]:
                below = lines[index + 1] if index + 1 < len(lines) else ""
                function, source = place[3], below.strip() if below[:1] == " " else ""
            error.frames.append(_frame(place[1], place[2], function, source))
            function, source, tail = "", "", place[4] or ""
    _name(error, _dedented("\n".join(said)), tail)
    return error


@lru_cache(16)
def _dedented(text: str) -> str:
    return dedent(text).strip("\n")


def _name(error: Raised, said: str, tail: str) -> None:
    """Fill in the type and message from the `E` lines and the text after the last place."""
    if place := _NATIVE.match(said):  # a syntax error shows its place first
        error.frames.append(_frame(place[1], place[2], "", ""))
        said = said.rpartition("\n")[2]
    typed = tail.isidentifier() and tail in said.partition(":")[0]
    error.type, error.message = split_head(said or tail, certain=typed or not tail)
    if not error.type and tail.isidentifier():
        error.type = tail


@lru_cache(4096)  # deep stacks share most of their frames
def _frame(path: str, line: str, function: str, source: str) -> Frame:
    path = forward(path)
    return Frame(path, int(line[:9]), function, source, _is_library(path))


@lru_cache(4096)
def _is_library(path: str) -> bool:
    return bool(_LIBRARY.search(path))
