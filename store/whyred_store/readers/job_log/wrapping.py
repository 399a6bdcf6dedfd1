"""Taking off what a service puts around each line: job names, times, colour and redraws."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from whyred_store.readers.job_log.services import TRAVIS_STEP

_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z"
#: Lines of `gh run view --log`, as long as they are of one job and step.
_OF_ONE_STEP = re.compile(
    rf"(([^\t\n]+)\t([^\t\n]+)\t).*\n(?:\1.*\n|(?![^\t\n]+\t[^\t\n]+\t{_TIME}).*\n)*+"
)
_FROM_GH = re.compile(rf"[^\t\n]+\t[^\t\n]+\t{_TIME} ")
#: The first that most of a log's first lines begin with is taken off them all.
_STAMPS = (
    rf"{_TIME} [0-9a-f]{{2}}[OE] ",  # GitLab
    rf"{_TIME} ?",
    rf"\[{_TIME}\] ?",  # Jenkins's timestamper, in its two styles
    r"\d\d:\d\d:\d\d  ?",
)
_CONTINUED = re.compile(rf"\n{_TIME} [0-9a-f]{{2}}[OE]\+")
#: Each pattern is looked for only in text that holds its clue. `gh` spells ESC as `^[`.
_UNSEEN = (
    ("\x1b[8m", re.compile(r"\x1b\[8mha:[^\x1b\n]*+"), ""),
    ("\x1b", re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|[\]_][^\x07\n]*+\x07|\(B)"), ""),
    ("^[[", re.compile(r"\^\[\[[0-9;?]*+[A-Za-z]"), ""),
    ("\r", re.compile(r"\r++\n"), "\n"),
    ("travis_", re.compile(r"travis_time:start:\w++\r"), f"\n{TRAVIS_STEP}"),
    ("travis_", re.compile(r"travis_(?:fold|time):[^\r\n]*+\r?"), ""),
    ("section_", re.compile(r"section_(?:start|end):\d++:[^\r\n]*+\r?"), ""),
)


def unwrapped(head: str, rest: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    """Pieces of whole lines, each with its job and step where the log names those."""
    start = _visible(head[:20_000]).split("\n")[:-1][:200]
    is_from_gh = 2 * sum(bool(_FROM_GH.match(line)) for line in start) > len(start)
    counts = {each: sum(bool(re.match(each, line)) for line in start) for each in _STAMPS}
    stamp = next((each for each in _STAMPS if 2 * counts[each] > len(start)), "")
    prefix = re.compile(f"\n{_STAMPS[1] if is_from_gh else stamp}")
    for piece in map(_visible, chain([head], rest)):
        for job, step, text in _by_step(piece) if is_from_gh else [("", "", piece)]:
            if stamp == _STAMPS[0]:
                text = _CONTINUED.sub("", text)
            if stamp or is_from_gh:
                text = prefix.sub("\n", f"\n{text}")[1:]
            yield job, step, _as_last_drawn(text)


def _visible(text: str) -> str:
    text = text.replace("\ufeff", "")
    for clue, pattern, stand_in in _UNSEEN:
        if clue in text:
            text = pattern.sub(stand_in, text)
    return text if text.endswith("\n") else f"{text.rstrip(chr(13))}\n"


def _by_step(text: str) -> Iterator[tuple[str, str, str]]:
    for found in _OF_ONE_STEP.finditer(text):
        step = "" if found[3] == "UNKNOWN STEP" else found[3]
        yield found[2], step, f"\n{found[0]}".replace(f"\n{found[1]}", "\n")[1:]


def _as_last_drawn(text: str) -> str:
    if "\r" not in text:
        return text
    return "\n".join([line.rpartition("\r")[2] for line in text.split("\n")])
