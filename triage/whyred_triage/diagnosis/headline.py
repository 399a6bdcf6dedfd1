"""A failure on one line, its most telling part first."""

from __future__ import annotations

import re
from functools import lru_cache

from whyred_triage.diagnosis.symptoms import PLAIN_TYPES, Symptom
from whyred_triage.wording import cut

_LENGTH = 200
_NOISE = re.compile(
    r"\[(?:Errno|WinError) -?\d+\] | // (?:Object\.is|deep) equality| // indexOf"
    r"| at 0x[0-9a-f]+|(?<![\w.])(?:[a-z]\w*\.){2,}(?=[A-Z])|^(?:page|apiRequestContext)\.\w+: "
    r"|(?<![\w.])[a-z]\w*\.(?=\w*(?:Error|Exception)\b)|net::"
    r"| If this is a long-running.*| For async tests and hooks.*| This could be because.*"
)
#: The last part of a wrapped message, such as `sync: dial tcp: connection refused`.
_LAST_PART = re.compile(r"\A(.{20,}): ([A-Za-z][A-Za-z/ ]{8,40}|50\d [A-Za-z ]+)$")
#: A first line that names a matcher and leaves the values for later.
_MATCHER = ("expect(", "Assert.", "assert.", "assertion ", "Expected values", "Not equal")
_REMOVED = re.compile(r"^- +(?![Ee]xpected)(\S.*?),?$", re.MULTILINE)
_ADDED = re.compile(r"^\+ +(?!Received|actual)(\S.*?),?$", re.MULTILINE)
_DIFFERING = re.compile(r"^ *Differing items:\n *(.*)", re.MULTILINE)
_LOCATOR = re.compile(r"^ *(?:Locator: +|- waiting for )(.*)", re.MULTILINE)
_RESPONSE = re.compile(r"← (\d{3}.*)")


def headline(root: Symptom) -> str:
    return _tidied(_line(root)[: 4 * _LENGTH])


@lru_cache(256)
def _tidied(text: str) -> str:
    line = " ".join(_NOISE.sub("", text).split())
    return cut(line, _LENGTH)


def _line(root: Symptom) -> str:
    error = root.error
    first, _, rest = error.message[:4000].partition("\n")
    if root.missing:
        return f"Missing {root.missing.kind}: {root.missing.name}"
    if not first:
        callers = (frame.function for frame in reversed(error.frames) if not frame.library)
        return " in ".join(part for part in (error.name, next(callers, "")) if part)
    if "assertion" in root.cues:
        return _assertion(root, first, rest)
    if locator := "expiry" in root.cues and _LOCATOR.search(rest):
        return f"Timed out on {locator[1]}: {first}"
    if first.endswith(":"):
        first += " " + rest.strip().partition("\n")[0]
    if root.cues & {"outage", "network", "crash", "timeout", "order"}:
        first = _LAST_PART.sub(r"\2: \1", first[: 4 * _LENGTH])
    explained = root.cues - {"bug", "setup", "teardown", "load"} and " " in first
    if (
        error.name in PLAIN_TYPES
        or first == error.type
        or (explained and "Memory" not in error.name)
    ):
        return first
    return f"{error.name}: {first}"


def _assertion(root: Symptom, first: str, rest: str) -> str:
    if differing := _DIFFERING.search(rest):
        return differing[1]
    values = root.comparison
    actual, expected = (values.actual, values.expected) if values else ("", "")
    if first.startswith(_MATCHER):
        if response := _RESPONSE.search(rest):
            return f"{response[1]}: {first}"
        added, removed = _ADDED.search(rest), _REMOVED.search(rest)
        if not actual and added and removed:
            actual, expected = added[1], removed[1]
        locator = _LOCATOR.search(rest)
        said = f"got {actual}, expected {expected}" if actual and expected else first
        return f"{locator[1]}: {said}" if locator else said
    # Chai cuts long values short in its first line, but has still shown them.
    shown = actual in first or (first.startswith("expected ") and " to " in first)
    if actual and expected and not shown:
        return f"{root.words}: got {actual}, expected {expected}".removeprefix(": ")
    return " ".join([first, *rest.split("\n")[:3]]) if first.endswith(":") else first
