"""The few lines of a step's or a test's output that say why it failed."""

from __future__ import annotations

import re
import zlib
from collections.abc import Container, Iterator, Sequence
from itertools import chain

from whyred_store.readers.job_log.signs import (
    AFTERWORD,
    FATAL,
    IDLE,
    MISHAPS,
    PLACE,
    STRONG,
    kind_of,
    weight,
)
from whyred_store.records import Failure

MOST_LINES = 30
_LAST_LINES = 6
_BEFORE_AN_ERROR, _AFTER_AN_ERROR = 2, 6
_AFTER_A_FATAL_ERROR = 20
#: Errors with no more lines than this between them are one burst.
_GAP = 25
#: The line at fault, in a listing of source.
_MARKED_SOURCE = re.compile(r"> {3,}\S|\s*> *\d+ \|")
_VARYING = re.compile(r"\b[0-9a-f]{7,}\b|\d+")


def line_digest(line: str) -> int:
    """The same for a line that differs only in its numbers."""
    return zlib.crc32(_VARYING.sub("", line[:300]).strip().encode(errors="replace"))


def excerpt(text: str, usual: Container[int] = ()) -> list[str]:
    """`usual` are digests of the lines of a green log, which explain nothing."""
    lines = _distinct(text)
    telling = [line for line in lines if not IDLE.search(line)]
    new = [line for line in telling if line_digest(line) not in usual] if usual else []
    lines = new if any(not AFTERWORD.match(line) for line in new) else telling or lines
    chosen = list(dict.fromkeys(_by_worth(lines)))[:MOST_LINES]
    return [lines[at][:500] for at in sorted(chosen)]


def step_error(name: str, lines: Sequence[str], kind: str) -> Failure:
    """`kind` counts if it is how the job ended, or if the lines tell of no other."""
    told = "" if kind in MISHAPS else kind_of("\n".join([name, *lines]))
    kind = told or kind
    said = cause(lines).strip() or f"The job {kind or 'failed'}."
    return Failure(kind, said.removeprefix("##[error]"), "\n".join(lines))


def cause(lines: Sequence[str]) -> str:
    """The line that says most: an error, fatal or with a place if any is; or else the last line."""
    weights = list(map(weight, lines))
    if max(weights, default=0) == STRONG:
        errors = [line for line, each in zip(lines, weights, strict=True) if each == STRONG]
        return next(chain(filter(FATAL.search, errors), filter(PLACE.search, errors), errors))
    said = [line for line in lines if not AFTERWORD.match(line)] or lines
    return next((line for line in said if weight(line)), said[-1] if said else "")


def _distinct(text: str) -> list[str]:
    """Of a line that comes again, as when a command is retried, the last counts."""
    last_first = {line.strip(): None for line in reversed(text.split("\n"))}
    spelled = {line.strip(): line.rstrip() for line in text.split("\n")}
    return [spelled[line] for line in reversed(last_first) if line]


def _by_worth(lines: Sequence[str]) -> Iterator[int]:
    """A step stops soon after what stopped it, so a later burst counts for more than an earlier."""
    places = range(len(lines))
    yield from [at for at in places if not AFTERWORD.match(lines[at])][-_LAST_LINES:]
    yield from places[:1]
    weights = list(map(weight, lines))
    errors = [at for at in places if weights[at] == STRONG]
    for at in [at for at in errors if FATAL.search(lines[at])][:1]:
        yield from places[at : at + _AFTER_A_FATAL_ERROR + 1]
    bursts: list[list[int]] = []
    for at in errors or [at for at in places if weights[at] or PLACE.match(lines[at])]:
        if not bursts or at - bursts[-1][-1] > _GAP:
            bursts.append([])
        bursts[-1].append(at)
    for at in (at for burst in reversed(bursts) for at in burst):
        yield from places[max(0, at - _BEFORE_AN_ERROR) : at + _AFTER_AN_ERROR + 1]
    for at in reversed([at for at in places if _MARKED_SOURCE.match(lines[at])]):
        yield from places[max(0, at - _BEFORE_AN_ERROR) : at + 1]
    yield from reversed(places)
