"""Where a repository names the path of a request: in a string, or in a file's own path."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from whyred_triage.checkout.outline.model import SYNTAX, TEXT, Unit
from whyred_triage.checkout.paths import extension

_METHODS = "get|post|put|patch|delete"
#: A string by itself, or in a line of a file that is not parsed.
_LITERAL = re.compile(
    rf"""["'`](?:({_METHODS.upper()}) )?(/[^\s"'`?]*|\w[\w-]*/[^\s"'`?]*)(?:$|["'`?])"""
)
_METHOD = re.compile(rf"(?i)\b(?:map)?({_METHODS})(?:mapping)?\b")
_CALLER = re.compile(r"(?i)\b(?:fetch|axios|ky|href|src|action|navigate|redirect|useSWR)\b")
_PARAMETER = re.compile(r"[:{<\[*$]")
#: What a framework's file is called when its folder names the route.
_UNNAMED = re.compile(r"index|route|\+?page(?:\.server)?|\+server|\(.*\)")
_SCRIPTS = frozenset("js mjs jsx ts tsx".split())


class Route(Struct, frozen=True):
    """A path in a unit's code, and the tokens that go with it: up to the next such path."""

    method: str
    steps: tuple[str, ...]
    tokens: tuple[str, ...]
    #: It sends the request, and does not answer it.
    is_caller: bool

    def serves(self, method: str, path: str) -> bool:
        """A router may be mounted under a prefix, so the path's end is enough."""
        steps = steps_of(path)
        tail = steps[-len(self.steps) :]
        return self.method in ("", method) and (_fit(self.steps, tail) or self.steps == steps)

    def mounts(self, path: str) -> bool:
        return not self.method and _fit(self.steps, steps_of(path)[:-1][: len(self.steps)])


def steps_of(path: str) -> tuple[str, ...]:
    return tuple(filter(None, path.lower().split("/")))


def routes_in(unit: Unit | None) -> Iterator[Route]:
    tokens = [token for token in unit.tokens if token[0] != SYNTAX] if unit else []
    marks = [
        (at, found)
        for at, token in enumerate(tokens)
        if token[0] == TEXT and "/" in token and (found := _LITERAL.search(token[:500]))
    ]
    is_handler = len(marks) == 1 and unit is not None and unit.kind == "function"
    ends = [at for at, _ in marks[1:]] + [len(tokens)]
    for (at, found), end in zip(marks, ends, strict=False):
        before = found.string[1 : found.start()].strip() or " ".join(tokens[max(at - 2, 0) : at])
        method = found[1] or "".join(_METHOD.findall(before)[-1:]).upper()
        own = tokens if is_handler else tokens[at:end]
        yield Route(method, steps_of(found[2]), tuple(own), bool(_CALLER.search(before)))


def is_named_for(file: str, path: str) -> bool:
    """As views/cart.html is for /cart, or app/api/orders/[id]/route.ts for /api/orders/7."""
    wanted, has = extension(path), extension(file)
    if wanted and wanted != has and not {wanted, has} <= _SCRIPTS:
        return False
    steps = steps_of(path.removesuffix(f".{wanted}"))
    own = steps_of(file.removesuffix(f".{has}"))
    if not steps:
        return own[-1:] in (("index",), ("home",)) and has not in _SCRIPTS
    named = [step for step in own if not _UNNAMED.fullmatch(step)]
    return _fit(named[-len(steps) :], steps) or _fit(own[-len(steps) :], steps)


def _fit(pattern: Sequence[str], steps: Sequence[str]) -> bool:
    """Step by step, where at least one is no parameter."""
    pairs = zip(pattern, steps, strict=False)
    fixed = [own == step for own, step in pairs if not _PARAMETER.match(own)]
    return len(pattern) == len(steps) and bool(fixed) and all(fixed)
