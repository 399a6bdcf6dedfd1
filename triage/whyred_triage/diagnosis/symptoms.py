"""Finds the root cause in a chain of errors, and what it shows."""

from __future__ import annotations

import re
from functools import lru_cache

from msgspec import Struct

from whyred_triage.diagnosis import wording
from whyred_triage.diagnosis.ecosystem import Cue, Ecosystem, Raised, without_module
from whyred_triage.diagnosis.model import Frame, Missing

#: How much of a message is read. Expressions need only be quick on this much.
_MESSAGE_LIMIT = 1500
_LINE_LIMIT = 400

QUOTED = re.compile(r"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*"|`[^`'\n]*[`'])""")
_PATH_OR_URL = re.compile(r"(?<![\w.:/-])(?!i/o|http/)[\w.:-]*/[^\s,:]*")
#: These explain a failure by themselves, wherever in the chain they stand.
_DECISIVE: frozenset[Cue] = frozenset(
    ("crash", "outage", "network", "limit", "timeout", "expiry", "race", "order")
)
_PLACES: frozenset[Cue] = frozenset(("setup", "teardown", "load"))
_TIMED: frozenset[Cue] = frozenset(("timeout", "expiry"))
PLAIN_TYPES = frozenset(("", "Error", "Exception", "RuntimeError", "RuntimeException", "Failed"))


class Comparison(Struct, frozen=True):
    actual: str = ""
    verb: str = ""
    expected: str = ""


class Symptom(Struct):
    """One error, with what its type, wording and frames show."""

    error: Raised
    cues: frozenset[Cue]
    #: The start of the message; for an assertion, only its author's own words.
    words: str
    comparison: Comparison | None = None
    missing: Missing | None = None


class Symptoms(Struct):
    root: Symptom
    #: The root's cues, and those that the rest of the chain adds.
    cues: set[Cue]
    #: From the test inward to where the root was raised.
    frames: tuple[Frame, ...]
    #: The project's own, as far as they tell this failure from another.
    own: list[Frame]


def examine(chain: list[Raised], ecosystem: Ecosystem) -> Symptoms:
    chain = chain if len(chain) <= 12 else chain[:6] + chain[-6:]
    symptoms = [_symptom(error, ecosystem) for error in chain]
    depth = _root_depth(symptoms)
    root = symptoms[depth]
    cues = set(root.cues)
    for outer in symptoms[:depth]:
        cues |= outer.cues & {"wait", "expiry", *_PLACES}
    frames = _joined(chain[: depth + 1])
    cues |= _frame_cues(frames, root, ecosystem)
    if not any(not frame.library for frame in frames):
        frames = _joined(chain)
    own = [frame for frame in frames if not frame.library]
    # A time limit strikes anywhere below the call that the test was making.
    return Symptoms(root, cues, frames, own[:2] if "limit" in cues else own)


def _root_depth(symptoms: list[Symptom]) -> int:
    """The deepest error that explains the failure, or else the deepest declared cause."""
    plain, decisive, related = 0, None, True
    for depth, symptom in enumerate(symptoms):
        if depth:
            outer, incidental = symptoms[depth - 1], symptom.error.incidental
            slipped = "bug" in outer.cues or outer.comparison is not None
            if "limit" in outer.cues or (incidental and slipped):
                break
            checked = "assertion" in outer.cues and "assertion" not in symptom.cues
            related = related and not incidental and not checked
            if related and (symptom.error.type or symptom.error.message):
                plain = depth
        known = decisive is not None and symptoms[decisive].missing
        if symptom.missing or (symptom.cues & _DECISIVE and not known):
            decisive = depth
    if decisive is not None and "wait" in symptoms[decisive].cues and plain > decisive:
        return plain  # the last failed check says more than the wait that repeated it
    return plain if decisive is None else decisive


def _symptom(error: Raised, ecosystem: Ecosystem) -> Symptom:
    said = error.type, error.message[:20_000], frozenset(error.cues), error.absent_program
    return Symptom(error, *_read_words(*said, ecosystem))


@lru_cache(64)  # tests that broke together differ in their frames, and seldom in their words
def _read_words(
    kind: str, message: str, laid_out: frozenset[Cue], absent_program: str, ecosystem: Ecosystem
) -> tuple[frozenset[Cue], str, Comparison | None, Missing | None]:
    lines = [line[:_LINE_LIMIT] for line in message.split("\n", 40)[:40]]
    text = "\n".join(lines)[:_MESSAGE_LIMIT]
    cues = laid_out | wording.TYPES.cues(kind) | ecosystem.types.cues(kind)
    if "bug" not in cues:
        cues |= ecosystem.layout.cues(text)
    if "limit" in cues:
        return cues - {"assertion"}, lines[0], None, None
    if "assertion" in cues:
        words, comparison = _compared(text, ecosystem)
        return cues | wording.ASSERTIONS.cues(_prose(words)), words, comparison, None
    if "bug" not in cues:
        prose = _prose(_opening(text))
        cues |= wording.ERRORS.cues(prose) | ecosystem.wording.cues(prose)
    if absent_program:
        return cues, lines[0], None, Missing("binary", absent_program)
    return cues, lines[0], None, _missing(without_module(kind), text, ecosystem.missing)


def _opening(text: str) -> str:
    """The first paragraph. What follows is a call log, a listing or a dump."""
    return "\n".join(text.partition("\n\n")[0].partition("Call log:")[0].split("\n")[:3])


def _prose(text: str) -> str:
    """The words of a message, without the data in it."""
    if text[:1] in "('\"":  # the whole message is a tuple or a string, as database drivers give it
        text = text.replace('"' if '"' in text[:9] else "'", " ")
    text = QUOTED.sub("", text.lower())
    return (_PATH_OR_URL.sub("", text) if "/" in text else text).strip()


def _compared(text: str, ecosystem: Ecosystem) -> tuple[str, Comparison | None]:
    for form in ecosystem.comparisons:
        if found := re.search(form, text, re.MULTILINE):
            parts = {name: value.strip() for name, value in found.groupdict("").items()}
            before, after = text[: found.start()], text[found.end() :]
            words = before.partition("\n")[0] or after.partition("\n")[0]
            return words.strip(" :=>"), Comparison(**parts)
    return text.partition("\n")[0], None


def _missing(error: str, text: str, forms: tuple[str, ...]) -> Missing | None:
    shared = wording.MISSING if any(hint in text for hint in wording.MISSING_HINTS) else ()
    for form in shared + forms:
        if found := re.search(form, f"{error}: {text}", re.MULTILINE):
            [(kind, name)] = found.groupdict().items()
            return Missing(kind, name)  # type: ignore[arg-type]
    return None


def _frame_cues(frames: tuple[Frame, ...], root: Symptom, ecosystem: Ecosystem) -> set[Cue]:
    found: set[Cue] = set()
    timed = bool(root.cues & _TIMED)
    checked = timed or "assertion" in root.cues
    for frame in frames:
        label = f"{frame.function} {frame.path}"[:_LINE_LIMIT]
        found |= ecosystem.frames.cues(label) or wording.FRAMES.cues(label)
        if checked and not frame.library:
            found |= wording.OWN_FRAMES.cues(label)
    # Any error can pass through a wait. Only some mean that it gave up.
    if not (checked or root.error.name in PLAIN_TYPES):
        found.discard("wait")
    if not timed:
        found.discard("expiry")
    if root.error.message:
        found.discard("outage")
    return found


def _joined(chain: list[Raised]) -> tuple[Frame, ...]:
    """The frames of a chain as one stack. Causes often repeat the callers of their effects."""
    frames: dict[tuple[str, int | None, str], Frame] = {}
    for error in chain:
        for frame in error.frames:
            frames.setdefault((frame.path, frame.line, frame.function), frame)
    if last := next((error.frames[-1] for error in reversed(chain) if error.frames), None):
        key = last.path, last.line, last.function
        frames[key] = frames.pop(key)
    return tuple(frames.values())
