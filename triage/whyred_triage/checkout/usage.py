"""Which functions and values of the reached files a test really uses.

Names are followed in two ways. `calls` resolves each through imports and classes, to rank
suspects. `may_run` takes every unit that merely shares a mentioned name, so that it can clear one.
"""

from __future__ import annotations

from functools import cache, cached_property
from itertools import accumulate, pairwise

from whyred_triage.checkout.calls import BUDGET, Calls, Scopes, Tracer
from whyred_triage.checkout.graph import Graph
from whyred_triage.checkout.outline import length, outline
from whyred_triage.checkout.outline.model import DYNAMIC, TEXT, Outline, Place, Unit
from whyred_triage.checkout.paths import basename, is_product, stem
from whyred_triage.checkout.scope import holds_tests, names_in

REFLECTION = frozenset({DYNAMIC, "globals", "vars", "eval", "exec", "getmembers", "import_module"})


class Usage:
    """Shared by the tests of one file."""

    def __init__(self, graph: Graph, scopes: Scopes) -> None:
        self.graph, self._scopes = graph, scopes
        self.calls = cache(self._calls)
        self._mentioned = cache(self._mentioned_by)

    def calls_product(self, test: Place) -> bool:
        """Whether the test uses product code itself, whatever the hooks of its setup do."""
        return any(is_product(path) for path, _ in self.calls(test, with_setup=False).reached)

    def may_run(self, test: Place, path: str, unit: Unit, added: bool) -> bool:
        if self._is_misnamed(path, unit):
            return True
        if unit.kind == "test" and test:
            return unit.place == test
        if unit.implicit and len(unit.place) < 2:
            return True
        if not self._is_exhaustive:
            return not added or unit.implicit or unit.name in self.calls(test).names
        if unit.kind == "value" and not added and unit.name not in self._all_names:
            return True  # a setting that only a framework reads
        names = self._mentioned(test)
        owner_used = len(unit.place) > 1 and unit.place[-2] in names
        return unit.name in names or (unit.implicit and owner_used) or bool(names & REFLECTION)

    def _is_misnamed(self, path: str, unit: Unit) -> bool:
        return unit.kind == "test" and not holds_tests(self.graph, path)

    def _calls(self, test: Place, with_setup: bool = True) -> Calls:
        tracer = Tracer(self.graph, self._scopes, test)
        return self.graph.tree.derived(
            Tracer.trace, tracer, with_setup, about=(self.graph.test_file, test, with_setup)
        )

    @cached_property
    def _outlines(self) -> dict[str, Outline]:
        return {path: self.graph.tree.parsed(path, outline) for path in self.graph.walked.code}

    @cached_property
    def _is_exhaustive(self) -> bool:
        sizes = accumulate(self.graph.tree.parsed(path, length) for path in self.graph.walked.code)
        if not self.graph.resolver.explicit or any(size >= BUDGET for size in sizes):
            return False
        for path, parsed in self._outlines.items():
            # A file that did not parse is all text, and hides what it calls.
            if any(token[0] == TEXT for token in parsed.body.tokens[:1]):
                return False
            if is_product(path) and self._hands_on_a_module(path, parsed):
                return False
        return True

    def _hands_on_a_module(self, path: str, parsed: Outline) -> bool:
        """Whoever is given a whole module can call anything in it without naming it."""
        whole = [link for link in self.graph.links(path) if link.files and not link.names]
        origins = {(link.module, "") for link in whole} | {
            (link.module, basename(stem(link.files[0]))) for link in whole
        }
        modules = {unit.name for unit in parsed.units.values() if unit.origin in origins}
        return bool(modules) and any(
            token in modules and following not in ("<attr", "<.", "<optional_chain")
            for unit in parsed.units.values()
            for token, following in pairwise([*unit.tokens, ""])
        )

    @cached_property
    def _all_names(self) -> set[str]:
        units = (unit for each in self._outlines.values() for unit in each.units.values())
        return {name for unit in units for name in names_in(unit) - {unit.name}}

    @cached_property
    def _triggered_by(self) -> dict[str, list[Unit]]:
        """The units that may run once a name is mentioned. "" stands for loading the files."""
        triggers: dict[str, list[Unit]] = {}
        for path, parsed in self._outlines.items():
            for unit in parsed.units.values():
                triggers.setdefault(unit.name, []).append(unit)
                implicit = unit.implicit or self._is_misnamed(path, unit)
                if implicit and unit.place and unit.kind != "import":
                    triggers.setdefault(("", *unit.place)[-2], []).append(unit)
        return triggers

    def _mentioned_by(self, test: Place) -> set[str]:
        names: set[str] = set()
        roots = Tracer(self.graph, self._scopes, test).roots()
        queue = [*(unit for _, unit in roots), *self._triggered_by.get("", ())]
        for unit in queue:  # grows with each new name
            for name in (names_in(unit) | {unit.name}) - names:
                names.add(name)
                queue += self._triggered_by.get(name, ()) if name else ()
        return names
