"""What the names in one file stand for, as far as that file alone can tell."""

from __future__ import annotations

from functools import cache, cached_property, lru_cache

from msgspec import Struct

from whyred_triage.checkout.graph import Graph, Project
from whyred_triage.checkout.imports.packages import vocabulary
from whyred_triage.checkout.outline.model import MEMBER, NUMBER, SYNTAX, TEXT, Outline, Unit
from whyred_triage.checkout.paths import is_product, is_test

#: Another file, and the name to look up there.
Referral = tuple[str, str]
Meanings = list[Unit | Referral]


class View(Struct, frozen=True):
    """All that a test brings to the reading of a file. Tests that agree on it share a `Scope`."""

    vantage: str
    #: The files whose fixtures the file can name.
    setup: tuple[str, ...]
    explicit: bool
    holds_tests: bool

    @classmethod
    def of(cls, graph: Graph, path: str) -> View:
        vantage = graph.project.vantage(path, graph.test_file)
        setup = () if is_product(path) else graph.walked.setup
        return cls(vantage, setup, graph.resolver.explicit, holds_tests(graph, path))


class Scope:
    def __init__(self, project: Project, path: str, outline: Outline, view: View) -> None:
        self._project, self.path, self.outline, self._view = project, path, outline, view
        self._links = project.node(path, view.vantage).links
        self.named_in = cache(self._named_in)
        self.meanings = cache(self._meanings)
        self._words = cache(self._words_in)

    def may_find(self, file: str, name: str) -> bool:
        words = self._words(file)
        return words is None or name in words

    def _named_in(self, unit: Unit) -> Meanings:
        if unit.kind == "import":
            module, name = unit.origin
            links = [link for link in self._links if link.module == module] if name else []
            return [(file, name) for link in links for file in link.files]
        return [each for token in _references(unit) for each in self.meanings(token)]

    def _meanings(self, token: str) -> Meanings:
        name, view = token.lstrip(MEMBER + TEXT), self._view
        if not name.replace("$", "_").isidentifier():
            return []
        local: Meanings = [
            unit
            for unit in self.outline.named.get(name, ())
            if unit.kind != "test" or not view.holds_tests
            if not view.explicit or _is_visible(self.outline, unit, token)
        ]
        if local and view.explicit:
            return local
        others = self._whole_modules if token[0] != TEXT else ()
        others += view.setup if token[0] != MEMBER else ()
        return local + [(file, name) for file in others if self.may_find(file, name)]

    @cached_property
    def _whole_modules(self) -> tuple[str, ...]:
        """Those imported whole, and the rest of the package."""
        links = [link for link in self._links if not link.names and not link.incidental]
        return tuple(file for link in links for file in link.files)

    def _words_in(self, path: str) -> set[str] | None:
        """None for a barrel, which passes on names that it does not spell."""
        links = self._project.node(path, self._view.vantage).links
        if any(link.reexport and not link.names for link in links):
            return None
        project = self._project
        return project.resolver(path).names_bound(path) or project.tree.parsed(path, vocabulary)


def holds_tests(graph: Graph, path: str) -> bool:
    """Elsewhere, what looks like a test is code that anything may call."""
    return path == graph.test_file or is_test(path)


@lru_cache(20_000)
def names_in(unit: Unit) -> set[str]:
    if unit.kind == "import":
        return {unit.origin[1]}
    names = {t.lstrip(MEMBER + TEXT) for t in set(unit.tokens) if t[0] != SYNTAX}
    # "shop.jobs:run" names a function too.
    return names | {name.replace(":", ".").rpartition(".")[2] for name in names if "." in name}


def _references(unit: Unit) -> list[str]:
    """The tokens that may name something outside it."""
    return sorted([t for t in set(unit.tokens) - unit.local_names if t[0] not in (SYNTAX, NUMBER)])


def _is_visible(own: Outline, unit: Unit, token: str) -> bool:
    """Whether a token can mean this unit of the same file without going through a class."""
    if token[0] not in (MEMBER, TEXT) and own.units.get(unit.place[:-1], own.body).kind != "class":
        return True
    return bool(unit.marks) and any(mark.name == "fixture" for mark in unit.marks)
