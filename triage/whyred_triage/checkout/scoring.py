"""Weighs each change in a stretch of commits against one failure."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from whyred_triage.checkout.edits import Change, Edits, Touch
from whyred_triage.checkout.model import Closeness, Reach
from whyred_triage.checkout.outline.model import Unit, words_in
from whyred_triage.checkout.paths import basename, is_code, is_product, join, parent, stem
from whyred_triage.checkout.usage import Calls, Usage

#: Of the files that a weak reach adds, the latest are parsed, and no more than these weighed.
WEAK_PARSED, WEAK_WEIGHED = 60, 300

# Points, added to the closeness. Being called outweighs the whole range of closeness.
CALLED, EDITED_DATA, MAY_RUN = 7.0, 4.5, 2.0
SHOWN_IN_FAILURE, NAMED_BY_TEST, REWRITES, RAISED_HERE = 2.0, 0.5, 1.5, 1.0
PER_STEP, MERGE, IDLE = -0.1, -2.0, -3.0

COMMON = frozenset(
    "0 1 a an and assert be error expected false False for get got has in is it no None not "
    "null of or received self test the this to true True undefined value where with".split()
)
#: Keys of a manifest that bear on no test, unless it names them.
ABOUT = frozenset(
    "version description authors author keywords classifiers urls readme license homepage "
    "ruff mypy black isort pyright coverage whyred prettier eslintConfig lint format".split()
)
PIECE = re.compile(r"[A-Z]?[a-z]{3,}")


class Lead(Struct, frozen=True):
    """One change, weighed against one failure."""

    touch: Touch
    path: str
    closeness: Closeness
    points: float = 0
    used: bool = False
    change: Change | None = None
    raiser: bool = False

    @property
    def rank(self) -> tuple[bool, float, int]:
        merge = MERGE if len(self.touch.commit.parents) > 1 else 0
        return self.used, self.closeness + self.points + merge, -self.touch.age


class Scorer:
    def __init__(self, reach: Reach, usage: Usage) -> None:
        self._reach, self._usage = reach, usage
        self._shown = reach.shown - COMMON

    def leads(self, edits: Edits) -> Iterator[Lead]:
        reach = self._reach
        for path in sorted(edits.by_path.keys() & reach.files.keys()):
            for touch in edits.touches(path):
                yield self._best(touch, path)
        for path, touch in edits.gone.items():
            if lead := self._loss(touch, path):
                yield lead
        beyond = [path for path in edits.product if path not in reach.files] if reach.weak else []
        for index, path in enumerate(beyond[:WEAK_WEIGHED]):
            for touch in edits.touches(path) if index < WEAK_PARSED else edits.unread(path):
                yield self._best(touch, path)

    @cached_property
    def _calls(self) -> Calls:
        return self._usage.calls(self._reach.test_path)

    @cached_property
    def _topics(self) -> set[str]:
        return _pieces(" ".join((self._reach.test_file, *self._reach.words))) - COMMON

    def _best(self, touch: Touch, path: str) -> Lead:
        # Beside a change to a function in the trace the rest say little, and cost a call graph.
        traced = [
            change
            for change in touch.changes
            if self._closeness(path, change.unit) is Closeness.TRACED_FUNCTION
        ]
        leads = [self._weigh(touch, path, change) for change in traced or touch.changes]
        if not leads:
            return self._cosmetic(touch, path)
        best = max(leads, key=lambda lead: lead.rank)
        raiser = any(lead.raiser for lead in leads)
        return Lead(touch, path, best.closeness, best.points, best.used, best.change, raiser)

    def _cosmetic(self, touch: Touch, path: str) -> Lead:
        """An annotation can still stop a file from loading, and a docstring can be a doctest."""
        reach = self._reach
        blocks_loading = reach.loading and reach.raised_in and reach.raised_in[0] == path
        if blocks_loading or (path == reach.test_file and is_product(path)):
            body = Unit((), "body")
            return Lead(touch, path, Closeness.TRACED_FILE, 0, True, Change(body, body, body))
        return Lead(touch, path, Closeness.COMMENTS)

    def _loss(self, touch: Touch, path: str) -> Lead | None:
        """A file that was deleted or moved while reached code still asks for it."""
        absent = self._usage.graph.absent
        names = (
            stem(path),
            basename(path),
            join(parent(path), "*") if path.endswith(".go") else "",
        )
        distances = [absent[name] for name in names if name in absent]
        if not distances or self._usage.graph.tree.key(path):
            return None
        closeness = Closeness.DIRECT if min(distances) == 1 else Closeness.INDIRECT
        named = not self._shown.isdisjoint(words_in(basename(stem(path))))
        points = CALLED + REWRITES + 2 * SHOWN_IN_FAILURE if named else MAY_RUN
        return Lead(touch, path, closeness, points, used=True)

    def _weigh(self, touch: Touch, path: str, change: Change) -> Lead:
        reach, unit = self._reach, change.unit
        closeness = self._closeness(path, unit)
        use = CALLED if closeness is Closeness.TRACED_FUNCTION else self._use(path, change)
        file, function = reach.raised_in or ("", "")
        raiser = path == file and _is_function(unit, function or _only(reach.traced[path]))
        # A whole new function shares words with the failure by chance alone.
        words = change.words if change.old or unit.kind == "import" else change.words & {unit.name}
        points = (
            (use or 0)
            + SHOWN_IN_FAILURE * min(2, len(words & self._shown))
            + NAMED_BY_TEST * min(2, len((words & reach.words) - reach.shown - COMMON))
            + REWRITES * change.rewrites
            + IDLE * change.idle
            + RAISED_HERE * (raiser and path != reach.test_file)
            + PER_STEP * reach.files.get(path, 0)
        )
        if closeness is Closeness.WEAK:
            topics = _pieces(f"{path} {unit.name} {touch.commit.message[:100]}") & self._topics
            points += NAMED_BY_TEST * min(3, len(topics))
        return Lead(touch, path, closeness, points, use is not None, change, raiser)

    def _closeness(self, path: str, unit: Unit) -> Closeness:
        reach = self._reach
        if path == reach.test_file and reach.test_path and unit.place == reach.test_path:
            return Closeness.TRACED_FUNCTION
        if any(_is_function(unit, function) for function in reach.traced.get(path, ())):
            return Closeness.TRACED_FUNCTION
        if path in reach.traced and path != reach.test_file:
            return Closeness.TRACED_FILE
        if path in reach.direct:
            return Closeness.DIRECT
        return Closeness.INDIRECT if path in reach.files else Closeness.WEAK

    def _use(self, path: str, change: Change) -> float | None:
        """Points for how surely the test runs the changed unit. None if it cannot."""
        reach, unit = self._reach, change.unit
        if path in self._usage.graph.manifests:
            about = not ABOUT.isdisjoint(unit.place[:2]) and unit.name not in reach.words
            return (
                None if about and "ependencies" not in unit.place[0] else MAY_RUN * bool(change.old)
            )
        if not is_code(path):
            if unit.name in reach.words or (unit.name and unit.name in self._calls.names):
                return CALLED
            return EDITED_DATA if change.rewrites else 0
        if path not in self._usage.graph.files:
            return MAY_RUN * bool(change.old)
        if reach.loading:
            runs_on_load = unit.kind not in ("function", "test") or not change.new
            return CALLED if runs_on_load else 0
        return self._use_of_code(path, change)

    def _use_of_code(self, path: str, change: Change) -> float | None:
        reach, unit = self._reach, change.unit
        depth = self._calls.depths.get((path, unit.place))
        if depth is not None:
            return CALLED + PER_STEP * depth
        if not change.new and unit.name in self._calls.names:
            return CALLED
        if unit.kind == "import" and not self._shown.isdisjoint(change.words):
            return CALLED
        cannot_tell = reach.weak and unit.kind != "test"
        if cannot_tell or self._usage.may_run(reach.test_path, path, unit, added=not change.old):
            return MAY_RUN * bool(change.old)
        return None


def _only(functions: frozenset[str]) -> str:
    return next(iter(functions)) if len(functions) == 1 else ""


def _is_function(unit: Unit, function: str) -> bool:
    """Whether a trace's name, such as `Cart.add` or `cart.(*Cart).Add.func1`, means this unit."""
    if not unit.place:
        return function == "<module>"
    if unit.kind == "import" or (unit.name not in function and not function.startswith("new ")):
        return False
    *owners, last = re.findall(r"\w+", re.sub(r"(?:\.func|\$)\d+$", "", function)) or [""]
    if owners == ["new"]:
        return unit.place[-2:] == (last, "constructor")
    return unit.name in (last, function)


def _pieces(text: str) -> set[str]:
    return {piece.lower().removesuffix("s") for piece in PIECE.findall(text)}
