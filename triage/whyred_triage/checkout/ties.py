"""How one change bears on one failure: how near it is, whether the test can run it, and its tie."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from msgspec import Struct

from whyred_triage.checkout.browser import browser_tie
from whyred_triage.checkout.calls import Calls
from whyred_triage.checkout.edits import Change, Edits, Touch
from whyred_triage.checkout.model import Closeness, Reach
from whyred_triage.checkout.outline.model import Place, Unit, words_in, words_of
from whyred_triage.checkout.paths import basename, is_code, is_product, join, parent, stem
from whyred_triage.checkout.testfile import outline_for
from whyred_triage.checkout.usage import Usage

#: Of the files that a weak reach adds, the latest are parsed, and no more than these weighed.
WEAK_PARSED, WEAK_WEIGHED = 60, 300
# How surely the test ran a change, in the points of `scoring.py`.
RAISED, TRACED, COVERED, CALLED, MAY_RUN, NOT_COVERED = 8.0, 4.0, 2.0, 1.5, 0.0, -4.0
PER_CALL = -0.05
#: For the surest tie through a browser. From half of that, the change counts as a direct one.
IN_BROWSER = 10.0
#: Keys of a manifest that bear on no test, unless it names them.
ABOUT = frozenset(
    "version description authors author keywords classifiers urls readme license homepage "
    "ruff mypy black isort pyright coverage whyred prettier eslintConfig lint format".split()
)


class Lead(Struct, frozen=True):
    """One change, as it bears on one failure. With no change, a file moved or only its comments."""

    touch: Touch
    path: str
    closeness: Closeness
    change: Change | None = None
    #: None if the test cannot have run it.
    points: float | None = None
    #: What a person can check. The path of a call is spelled later, as few are shown.
    tie: str = ""
    is_called: bool = False
    raiser: bool = False

    @property
    def used(self) -> bool:
        return self.points is not None


class Ties:
    def __init__(self, reach: Reach, usage: Usage) -> None:
        self._reach, self._usage = reach, usage

    def leads(self, edits: Edits) -> Iterator[Lead]:
        reach = self._reach
        for path in sorted(edits.by_path.keys() & reach.files.keys()):
            for touch in edits.touches(path):
                yield from self._of(touch, path)
        for path, touch in edits.gone.items():
            if lead := self._loss(touch, path):
                yield lead
        beyond = [path for path in edits.product if path not in reach.files] if reach.weak else []
        for index, path in enumerate(beyond[:WEAK_WEIGHED]):
            for touch in edits.touches(path) if index < WEAK_PARSED else edits.unread(path):
                yield from self._of(touch, path)

    def spell(self, lead: Lead) -> str:
        if lead.is_called and lead.change:
            return " → ".join(self._calls.path_to(lead.path, lead.change.unit.place))
        return lead.tie

    @cached_property
    def words(self) -> frozenset[str]:
        """Names that the test and its failure mention, to tell which changed code it uses."""
        return self._reach.shown | words_in(self._reach.name) | words_of(self._own_tokens)

    @cached_property
    def _own_tokens(self) -> list[str]:
        reach = self._reach
        if not reach.test_path:
            return []
        parsed = outline_for(self._usage.graph.tree, reach.test_file, reach.test_path[-1])
        test = parsed.units.get(reach.test_path)
        return test.tokens if test else []

    def _names(self, path: str) -> bool:
        """One of a table's tests is known by its id, since its code names the others' files too."""
        name, file = self._reach.name, basename(path)
        texts = [name] if "[" in name else self._own_tokens
        whole = rf"(?<![\w.]){re.escape(file)}(?![\w.])"
        return any(re.search(whole, text) for text in texts if file in text)

    @cached_property
    def _calls(self) -> Calls:
        return self._usage.calls(self._reach.test_path)

    def _of(self, touch: Touch, path: str) -> list[Lead]:
        reach = self._reach
        functions = reach.traced.get(path, frozenset())
        file, function = reach.raised_in or ("", "")
        raiser = (function or _only(functions)) if path == file else None
        test = reach.test_path if path == reach.test_file else ()
        # Beside a change to a function in the trace the rest say little, and cost a call graph.
        if (functions or test) and (traced := _traced(touch, path, functions, raiser, test)):
            return traced
        leads = [self._lead(touch, path, change) for change in touch.changes]
        return leads or [self._cosmetic(touch, path)]

    def _cosmetic(self, touch: Touch, path: str) -> Lead:
        """An annotation can still stop a file from loading, and a docstring can be a doctest."""
        reach = self._reach
        blocks_loading = reach.loading and reach.raised_in and reach.raised_in[0] == path
        if blocks_loading or (path == reach.test_file and is_product(path)):
            body = Unit((), "body")
            change, tie = Change(body, body, body), f"the error arose in {path}"
            return Lead(touch, path, Closeness.TRACED_FILE, change, MAY_RUN, tie)
        return Lead(touch, path, Closeness.COMMENTS)

    def _loss(self, touch: Touch, path: str) -> Lead | None:
        """A file that was deleted or moved while reached code still asks for it."""
        absent = self._usage.graph.absent
        package = join(parent(path), "*") if path.endswith(".go") else ""
        distances = [absent[n] for n in (stem(path), basename(path), package) if n in absent]
        if not distances or self._usage.graph.tree.key(path):
            return None
        closeness = Closeness.DIRECT if min(distances) == 1 else Closeness.INDIRECT
        if self._reach.shown.isdisjoint(words_in(basename(stem(path)))):
            return Lead(touch, path, closeness, points=MAY_RUN)
        # With no code left to weigh, this alone must outdo any edit.
        return Lead(touch, path, closeness, None, 2 * RAISED, f"the error names {path}")

    def _lead(self, touch: Touch, path: str, change: Change) -> Lead:
        reach, closeness = self._reach, self._closeness(path)
        if seen := browser_tie(reach, path, change):
            strength, tie = seen
            closeness = max(closeness, Closeness.DIRECT) if strength >= 0.5 else closeness
            return Lead(touch, path, closeness, change, strength * IN_BROWSER, tie)
        return Lead(touch, path, closeness, change, *self._use(path, change))

    def _closeness(self, path: str) -> Closeness:
        reach = self._reach
        if path in reach.traced and path != reach.test_file:
            return Closeness.TRACED_FILE
        if path in reach.direct:
            return Closeness.DIRECT
        return Closeness.INDIRECT if path in reach.files else Closeness.WEAK

    def _use(self, path: str, change: Change) -> tuple[float | None, str, bool]:
        """The points, the tie, and whether that is a path of calls."""
        reach, unit, graph = self._reach, change.unit, self._usage.graph
        if path in graph.walked.manifests:
            about = not ABOUT.isdisjoint(unit.place[:2]) and unit.name not in self.words
            return None if about and "ependencies" not in unit.place[0] else MAY_RUN, "", False
        if not is_code(path):
            if unit.name and (unit.name in self.words or unit.name in self._calls.names):
                return CALLED, f"the test uses the key {unit.name}", False
            if not unit.name and self._names(path):
                return TRACED, f"the test names {basename(path)}", False
            return MAY_RUN, "", False
        if reach.covered is not None and unit.kind == "function":
            if unit.place in reach.covered.get(path, ()):
                return COVERED, f"coverage shows that the test runs {'.'.join(unit.place)}", False
            # A cached call or a shared fixture is credited to another test, so this clears nothing.
            if change.old and reach.covered:
                return NOT_COVERED, "", False
        if path not in graph.files:
            return MAY_RUN, "", False
        if reach.loading:
            runs_on_load = unit.kind not in ("function", "test") or not change.new
            return CALLED if runs_on_load else NOT_COVERED, "", False
        return self._use_of_code(path, change)

    def _use_of_code(self, path: str, change: Change) -> tuple[float | None, str, bool]:
        reach, unit = self._reach, change.unit
        is_shown = unit.kind == "import" and not reach.shown.isdisjoint(change.words)
        if is_shown and change.new and "<module>" in reach.traced.get(path, ()):
            return CALLED, "", False  # its file was loading, and the error names it
        if call := self._calls.reached.get((path, unit.place)):
            return CALLED + PER_CALL * call.depth, "", bool(unit.place)
        if not change.new and unit.name in self._calls.names:
            # Any code may name what an import brought, and need not mean this one.
            is_import = unit.kind == "import"
            return (MAY_RUN, "", False) if is_import else (CALLED, f"{unit.name} is gone", False)
        cannot_tell = is_shown or (reach.weak and unit.kind != "test")
        if cannot_tell or self._usage.may_run(reach.test_path, path, unit, added=not change.old):
            return MAY_RUN, "", False
        return None, "", False


@lru_cache(256)  # tests that broke together have the same functions in their traces
def _traced(
    touch: Touch, path: str, functions: frozenset[str], raiser: str | None, test: Place
) -> list[Lead]:
    """The changes to these functions of a file, and to the test if the file is its own."""
    leads = []
    for change in touch.changes:
        unit = change.unit
        is_test = bool(test) and unit.place == test
        if not (is_test or any(_is_function(unit, function) for function in functions)):
            continue
        raised = raiser is not None and _is_function(unit, raiser)
        if is_test:  # every test is in its own trace, so that says no more than a call does
            points, tie = CALLED, "the test itself"
        else:
            points = RAISED if raised and is_product(path) else TRACED
            tie = f"{'.'.join(unit.place) or path} {'raised' if raised else 'is in the trace'}"
        closeness = Closeness.TRACED_FUNCTION
        leads.append(Lead(touch, path, closeness, change, points, tie, raiser=raised))
    return leads


def _only(functions: frozenset[str]) -> str:
    return next(iter(functions)) if len(functions) == 1 else ""


def _is_function(unit: Unit, function: str) -> bool:
    """Whether a trace's name, such as `Cart.add` or `cart.(*Cart).Add.func1`, means this unit."""
    if not unit.place:
        return function == "<module>"
    if unit.kind == "import" or (unit.name not in function and not function.startswith("new ")):
        return False
    *owners, last = _parts(function)
    if owners == ["new"]:
        return unit.place[-2:] == (last, "constructor")
    return unit.name in (last, function)


@lru_cache(4096)
def _parts(function: str) -> list[str]:
    return re.findall(r"\w+", re.sub(r"(?:\.func|\$)\d+$", "", function)) or [""]
