"""Small phrases that every part of a verdict spells alike."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from functools import lru_cache

#: The first character of what a CI runner obeys in a job's log: GitHub's, Azure's or TeamCity's.
ORDER = r"(?im)#(?=#(?:vso|teamcity)?\[)|^[^\S\n]*+:(?=:)"


@lru_cache(1024)
def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def short(commit: str) -> str:
    return commit[:7]


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def some(items: Sequence[str], most: int = 3) -> str:
    rest = len(items) - most
    return ", ".join(items[:most]) + (f" and {rest} more" if rest > 0 else "")


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return "under 1 ms"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min"


def span(length: timedelta) -> str:
    if length.days >= 2:
        return count(length.days, "day")
    minutes = int(length.total_seconds() // 60)
    return count(minutes // 60, "hour") if minutes >= 60 else count(minutes, "minute")


def sentence(text: str) -> str:
    """Capitalised and stopped. The text must start with whyred's words, not with a user's."""
    return text[:1].upper() + text[1:].removesuffix(".") + "."
