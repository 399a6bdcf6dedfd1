"""What the names of files and folders say about runs, legs and shards."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

_EXTENSION = re.compile(r"(?i)\.(?:xml|trx|json|jsonl|ndjson|out|log|txt|zip)$")
_DATE = re.compile(
    r"(?<![0-9a-fA-F])(20\d\d)([-_./]?)(0[1-9]|1[0-2])\2([0-3]\d)"
    r"(?:[T_ -]?([01]\d|2[0-3])[-_:.h]?([0-5]\d)(?:[-_:.]?([0-5]\d))?Z?)?(?!\d)"
)
_RUN_NUMBER = re.compile(
    r"(?i)(?<![a-z])(?:night(?:ly)?|run|build|pipeline|day)[-_ #]?\d++(?![a-z])"
)
_REPEAT = re.compile(r"run_\d++_of_\d++")
_SHARD = re.compile(
    r"(?i)(?<![a-z])(?:shard|part|chunk|split|group|worker|slice|batch|gw)[-_ ]?\d++"
    r"(?:[-_ ]?of[-_ ]?\d++)?|(?<!\d)\d++[-_ ]?of[-_ ]?\d++"
)
_SHARD_COUNT = re.compile(r"(?i)\d[-_ ]?of[-_ ]?(\d{1,4})(?!\d)")
_LEG = re.compile(
    r"(?i)(?<![a-z0-9])(?:"
    r"(?:ubuntu|windows|macos|debian)(?:[-_]?(?:latest|\d\d\.\d\d|20\d\d|[12]\d))?"
    r"|linux|win(?:32|64)?|mac|osx|darwin|alpine|android|ios|freebsd"
    r"|chrom(?:e|ium)|firefox|webkit|safari|(?:ms)?edge|x64|x86(?:_64)?|a(?:md|rm|arch)64"
    r"|(?:py(?:thon|py)?|jdk|java|go|ruby|php|net)[-_]?\d++(?:\.\d++)*+"
    r"|node(?:js)?[-_]?[12]\d(?:\.x)?|(?<!\.)\d{1,2}\.(?:\d{1,2}|x)(?!\.\d)"
    r")(?![a-z0-9])"
)
_RANDOM = re.compile(r"(?i)\d{5}|(?=[a-f]{0,12}\d)(?=\d{0,12}[a-f])[0-9a-f]{7}")
_SEQUENCE_WORDS = re.compile(
    r"(?i)(?:first|second|third|before|after|old|new|previous|latest|last|today|yesterday|copy"
    r"|rerun|retry|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?)"
)


def stem(name: str) -> str:
    return _EXTENSION.sub("", name)


def words(name: str) -> list[str]:
    """The parts of a name, less its extension and shard number."""
    return re.findall(r"\d+(?:\.\d+)+|[^\W_]+", _SHARD.sub(" ", stem(name)))


def natural(name: str) -> list[str]:
    """A sort key that puts `run-9` before `run-10`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def named_time(path: str) -> datetime | None:
    """The last date in a path, taken as UTC."""
    for found in reversed(_DATE.findall(path)):
        year, _, month, day, hour, minute, second = found
        with suppress(ValueError):
            clock = (int(hour or 0), int(minute or 0), int(second or 0))
            return datetime(int(year), int(month), int(day), *clock, tzinfo=UTC)
    return None


def occasion(path: str) -> str:
    """Dates and run numbers in a path. Files that differ in them are of different runs."""
    days = [found[0] for found in _DATE.finditer(path) if not found[5]]
    return " ".join([*days, *_RUN_NUMBER.findall(path)]).lower()


def without_repeat(path: str) -> str:
    """Bazel's `run_2_of_3` is a repeat within one run, and no run number."""
    return _REPEAT.sub("", path)


def serial(name: str) -> list[str]:
    """What in a name could count runs: numbers, hashes and words such as `second`."""
    plain = words(_LEG.sub(" ", stem(name)))
    return [word for word in plain if re.search(r"\d", word) or _SEQUENCE_WORDS.fullmatch(word)]


def known_leg(route: Sequence[str]) -> str:
    """Operating systems, browsers and versions in a path."""
    # A per-class report is named after its package, which may hold any word.
    spoken = (stem(name) for name in route if not name.startswith("TEST-"))
    plain = _SHARD.sub(" ", _RUN_NUMBER.sub(" ", _DATE.sub(" ", "/".join(spoken))))
    return "-".join(dict.fromkeys(_LEG.findall(plain)))


def is_stable(label: str) -> bool:
    """Whether the next run could have the same label."""
    return not (_RANDOM.search(label) or _DATE.search(label))


def shard(path: str) -> str:
    found = _SHARD.findall(path)
    return found[-1] if found else ""


def shard_count(name: str) -> int | None:
    """The 4 of `shard-1-of-4`."""
    found = _SHARD_COUNT.search(name)
    return int(found[1]) if found else None


def retry(route: Sequence[str]) -> int:
    """-1 for Bazel's earlier attempts, 1 for a file of re-run tests, else 0."""
    if "test_attempts" in route:
        return -1
    is_rerun = re.search(r"(?i)(?:^|[-_.])re-?(?:run|try)[-_]?\d*$", stem(route[-1]))
    return int(bool(is_rerun) and not route[-1].startswith("TEST-"))
