"""Ties a change to a browser test's failure, by what the test requested and looked for."""

from __future__ import annotations

import re
from collections.abc import Iterator

from whyred_triage.checkout.edits import Change
from whyred_triage.checkout.model import Reach, Served
from whyred_triage.checkout.outline.model import TEXT, Unit
from whyred_triage.checkout.paths import basename, is_product, stem
from whyred_triage.checkout.routes import Route, routes_in, steps_of
from whyred_triage.checkout.site import FAILED, LOADED

#: What is left of a tie that rests on a file's name alone.
NAMESAKE = 0.6
_ROLE = re.compile(r"[._-]?(?:controller|handler|router?|view|service|resource|page)s?$")


def browser_tie(reach: Reach, path: str, change: Change) -> tuple[float, str] | None:
    """The strongest tie, from 0 to 1, and how a person can check it."""
    if not is_product(path):
        return None
    ties = (*_by_text(reach, path, change), *_by_code(reach, path, change), *_by_name(reach, path))
    return max(ties, key=lambda tie: tie[0], default=None)


def mentions(unit: Unit | None, phrase: str) -> list[str]:
    """The unit's strings, or lines of markup, that hold the phrase."""
    pattern = phrase_pattern(phrase)
    return [t for t in (unit.tokens if unit else ()) if t[0] == TEXT and pattern.search(t)]


def phrase_pattern(phrase: str) -> re.Pattern[str]:
    """Playwright matches text in any case. A tag's name is no text."""
    return re.compile(rf"(?<![\w<-])(?<!</){re.escape(phrase)}(?![\w-])", re.IGNORECASE)


def _by_text(reach: Reach, path: str, change: Change) -> Iterator[tuple[float, str]]:
    for phrase in reach.sought:
        if len(mentions(change.old, phrase)) > len(mentions(change.new, phrase)):
            # One plain word, such as "total", can vanish from any file by chance.
            is_telling = path in reach.served or not (phrase.isalpha() and phrase.islower())
            tie = f'the test looked for "{phrase}" → removed from {path}'
            yield FAILED if is_telling else LOADED, tie


def _by_code(reach: Reach, path: str, change: Change) -> Iterator[tuple[float, str]]:
    name = ".".join(change.unit.place) or path
    for served in reach.served.get(path, ()):
        if served.module:
            if served.module in _texts(change.new) - _texts(change.old):
                yield served.strength, served.tie
        elif _is_within(served, change) and not _is_for_other_routes(served, change):
            yield served.strength, served.tie.removesuffix(f" → {name}") + f" → {name}"


def _texts(unit: Unit | None) -> set[str]:
    if unit and unit.kind == "import":
        return {unit.origin[0]}
    return {token[1:] for token in (unit.tokens if unit else ()) if token[0] == TEXT}


def _is_within(served: Served, change: Change) -> bool:
    place = change.unit.place
    if served.place is None:
        return True
    return place[: len(served.place)] == served.place if served.place else not place


def _is_for_other_routes(served: Served, change: Change) -> bool:
    """In a unit that holds many routes, only the code after this request's path counts."""
    if not (request := served.request):
        return False
    before, after = (list(routes_in(unit)) for unit in (change.old, change.new))
    changed = set(before) ^ set(after)

    def is_ours(routes: set[Route] | list[Route]) -> bool:
        return any(r.serves(request.method, request.path) or r.mounts(request.path) for r in routes)

    return bool(changed) and is_ours(before + after) and not is_ours(changed)


def _by_name(reach: Reach, path: str) -> Iterator[tuple[float, str]]:
    """For routes that follow a convention, and for pages that were bundled."""
    recording = reach.recording
    name = _ROLE.sub("", basename(stem(path)).lower()).removesuffix("s")
    for request in recording.requests if recording and name not in ("", "api") else ():
        if name in (step.removesuffix("s") for step in steps_of(request.path)):
            if recording and request == recording.failed:
                yield FAILED * NAMESAKE, f"{request} → {path}, by its name"
            else:
                asked = f"the test requested {request.method} {request.path}"
                yield LOADED * NAMESAKE, f"{asked} → {path}, by its name"
