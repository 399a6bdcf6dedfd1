"""The few lines of a step's output that say why it failed."""

from __future__ import annotations

import re
import zlib
from collections.abc import Container, Sequence

from whyred_store.readers.job_log.signs import AFTERWORD, STRONG, weight

MOST_LINES = 30
#: Of those, the first error and what follows it may take so many. The rest go to the end.
_FOR_THE_FIRST = 18
_BEFORE_AN_ERROR, _AFTER_AN_ERROR = 2, 7
_VARYING = re.compile(r"\b[0-9a-f]{7,}\b|\d+")
_FRAME = re.compile(r"\s+at \S")
_MOST_FRAMES = 6


def line_digest(line: str) -> int:
    """The same for a line that differs only in its numbers."""
    return zlib.crc32(_VARYING.sub("", line[:300]).strip().encode(errors="replace"))


def excerpt(text: str, usual: Container[int] = ()) -> list[str]:
    """`usual` are digests of the lines of a green log, which explain nothing."""
    lines = _telling(text.split("\n"), usual) or [each for each in text.split("\n") if each.strip()]
    weights = list(map(weight, lines))
    chosen: set[int] = set()
    for least, most in ((STRONG, _FOR_THE_FIRST), (0, MOST_LINES)):
        wanted = _around_errors(weights) if least else reversed(range(len(lines)))
        for at in wanted:
            if len(chosen) >= most:
                break
            chosen.add(at)
    return [lines[at][:500] for at in sorted(chosen)]


def cause(lines: Sequence[str]) -> int:
    """The position of the line that says most: the first error, or else the last line."""
    weights = list(map(weight, lines))
    return weights.index(max(weights)) if any(weights) else len(lines) - 1


def _telling(lines: Sequence[str], usual: Container[int]) -> list[str]:
    """Without blank lines, repeats, deep stacks, afterwords and what a green log has too."""
    kept: dict[str, str] = {}
    frames = 0
    for line in lines:
        frames = frames + 1 if _FRAME.match(line) else 0
        is_noise = frames > _MOST_FRAMES or AFTERWORD.match(line) or line_digest(line) in usual
        if line.strip() and not is_noise:
            kept.setdefault(line.strip(), line.rstrip())
    return list(kept.values())


def _around_errors(weights: Sequence[int]) -> list[int]:
    errors = [at for at, each in enumerate(weights) if each == max(STRONG, *weights)]
    return [
        near
        for at in errors
        for near in range(
            max(0, at - _BEFORE_AN_ERROR), min(len(weights), at + _AFTER_AN_ERROR + 1)
        )
    ]
