"""Which functions and values of the reached files a test really uses.

Names are followed in two ways. `calls` resolves each through imports and classes, to rank
suspects. `may_run` takes every unit that merely shares a mentioned name, so that it can clear one.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from itertools import pairwise

from whyred_triage.checkout.graph import Graph
from whyred_triage.checkout.imports.packages import vocabulary
from whyred_triage.checkout.memory import kept
from whyred_triage.checkout.outline import outline
from whyred_triage.checkout.outline.model import (
    DYNAMIC,
    MEMBER,
    NUMBER,
    SYNTAX,
    TEXT,
    Outline,
    Place,
    Unit,
)
from whyred_triage.checkout.paths import basename, is_code, is_product, is_test, stem

#: Characters of source parsed for one test file, beyond which nothing is cleared.
BUDGET = 300_000
DEEPEST = 8
REFLECTION = frozenset({DYNAMIC, "globals", "vars", "eval", "exec", "getmembers", "import_module"})
#: The methods that the language calls on a class in use.
CALLED_UNNAMED = (
    *("__", "constructor", "toString", "equals", "hashCode", "compareTo"),
    *("initialize", "method_missing", "to_s", "~", "operator", "fmt", "deref"),
)

Located = tuple[str, Unit]
#: A unit in its file, the number of calls that lead to it, and the last of those.
Call = tuple[str, Unit, int, "Call | None"]


class Usage:
    """Shared by the tests of one file."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._spent = 0
        self._definitions: dict[tuple[str, str], list[Located]] = {}
        self.outline = cache(self._outline)
        self.step = cache(self._step)
        self._whole_modules = cache(self._imported_whole)
        self._files_of = cache(self._find_files_of)
        self._words = cache(self._words_in)
        self.calls = cache(lambda test: Calls(self, self._roots(test)))
        self._mentioned = cache(self._mentioned_by)

    def calls_product(self, test: Place) -> bool:
        """Whether the test uses product code itself, whatever the hooks of its setup do."""
        own = [root for root in self._roots(test) if root[0] == self.graph.test_file]
        return any(is_product(path) for path, _ in Calls(self, own).depths)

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
        """Outside a test file, what looks like a test is code that anything may call."""
        return unit.kind == "test" and path != self.graph.test_file and not is_test(path)

    def _outline(self, path: str) -> Outline | None:
        if self._spent >= BUDGET or not is_code(path):
            return None
        self._spent += self.graph.tree.parsed(path, _length)
        return self.graph.tree.parsed(path, outline)

    def _step(self, path: str, unit: Unit) -> tuple[list[Located], set[str]]:
        """The units that this one names, and every name in it."""
        if unit.kind == "import":
            return self._imported(path, unit), _names(unit)
        return [each for t in _references(unit) for each in self._define(path, t)], _names(unit)

    def _roots(self, test: Place) -> list[Located]:
        """The test, and whatever its runner calls around it."""
        path = self.graph.test_file
        roots: list[Located] = []
        if own := self.outline(path):
            units = own.around(test) if test else list(own.units.values())
            hooks = [u for scope in units for u in own.members.get(scope.place, ()) if _is_hook(u)]
            roots += [(path, unit) for unit in (*units, *hooks)]
        for path in self.graph.setup:
            if setup := self.outline(path):
                hooks = [unit for unit in setup.members.get((), ()) if _is_hook(unit)]
                default = setup.named.get("default", ())
                roots += [(path, unit) for unit in (setup.body, *hooks, *default)]
        return roots

    def _define(self, path: str, token: str) -> list[Located]:
        slot = path, token
        if (found := self._definitions.get(slot)) is None:
            self._definitions[slot] = []  # barrels may import each other
            found = self._definitions[slot] = self._search(path, token)
        return found

    def _search(self, path: str, token: str) -> list[Located]:
        name, own = token.lstrip(MEMBER + TEXT), self.outline(path)
        if not own or not name.replace("$", "_").isidentifier():
            return []
        explicit = self.graph.resolver.explicit
        local = [
            (path, unit)
            for unit in own.named.get(name, ())
            if unit.kind != "test" or self._is_misnamed(path, unit)
            if not explicit or _is_visible(own, unit, token)
        ]
        if local and explicit:
            return local
        # Modules imported whole, the rest of the package, and the fixtures of setup files.
        others = list(self._whole_modules(path)) if token[0] != TEXT else []
        others += [] if is_product(path) or token[0] == MEMBER else self.graph.setup
        return local + self._offered(others, name) if others else local

    def _imported_whole(self, path: str) -> list[str]:
        links = [link for link in self.graph.links(path) if not link.names and not link.incidental]
        return [file for link in links for file in link.files]

    def _offered(self, files: Iterable[str], name: str) -> list[Located]:
        found: list[Located] = []
        for file in files:
            words = self._words(file)
            if words is None or name in words:
                found += self._define(file, name)
        return found

    def _words_in(self, path: str) -> set[str] | None:
        """None for a barrel, which passes on names that it does not spell."""
        is_barrel = any(link.reexport and not link.names for link in self.graph.links(path))
        return None if is_barrel else self.graph.tree.parsed(path, vocabulary)

    def _imported(self, path: str, unit: Unit) -> list[Located]:
        module, name = unit.origin
        return self._offered(self._files_of(path, module), name) if name else []

    def _find_files_of(self, path: str, module: str) -> list[str]:
        return [f for link in self.graph.links(path) if link.module == module for f in link.files]

    @cached_property
    def _is_exhaustive(self) -> bool:
        graph = self.graph
        size = 0
        for path in graph.code:
            size += graph.tree.parsed(path, _length)
            parsed = self.outline(path) if size < BUDGET else None
            # A file that did not parse is all text, and hides what it calls.
            if not parsed or any(token[0] == TEXT for token in parsed.body.tokens[:1]):
                return False
            if is_product(path) and self._hands_on_a_module(path, parsed):
                return False
        return graph.resolver.explicit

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
        parsed = filter(None, map(self.outline, self.graph.code))
        units = (unit for each in parsed for unit in each.units.values())
        return {name for unit in units for name in _names(unit) - {unit.name}}

    @cached_property
    def _triggered_by(self) -> dict[str, list[Unit]]:
        """The units that may run once a name is mentioned. "" stands for loading the files."""
        triggers: dict[str, list[Unit]] = {}
        for path in self.graph.code:
            for unit in (self.outline(path) or Outline()).units.values():
                triggers.setdefault(unit.name, []).append(unit)
                implicit = unit.implicit or self._is_misnamed(path, unit)
                if implicit and unit.place and unit.kind != "import":
                    triggers.setdefault(("", *unit.place)[-2], []).append(unit)
        return triggers

    def _mentioned_by(self, test: Place) -> set[str]:
        names: set[str] = set()
        queue = [*(unit for _, unit in self._roots(test)), *self._triggered_by.get("", ())]
        for unit in queue:  # grows with each new name
            for name in (_names(unit) | {unit.name}) - names:
                names.add(name)
                queue += self._triggered_by.get(name, ()) if name else ()
        return names


class Calls:
    """What one test calls, directly or not."""

    def __init__(self, usage: Usage, roots: list[Located]) -> None:
        #: Each unit by file and place, with the number of calls that lead to it.
        self.depths: dict[tuple[str, Place], int] = {}
        self.names: set[str] = set()
        self._usage = usage
        self._queue: deque[Call] = deque((path, unit, 0, None) for path, unit in roots)
        self._reached: dict[tuple[str, Place], Call] = {}
        self._first_to_name: dict[str, Call] = {}
        #: Methods of the classes in use, until something names them.
        self._waiting: dict[str, list[Located]] = {}
        while self._queue:
            path, unit, depth, _ = call = self._queue.popleft()
            if (path, unit.place) not in self.depths and depth <= DEEPEST:
                self.depths[path, unit.place] = depth
                self._reached[path, unit.place] = call
                self._follow(call)

    def path_to(self, path: str, place: Place) -> list[str]:
        """The functions from the test, or its hook, to this unit. Empty if it is not called."""
        names: list[str] = []
        call = last = self._reached.get((path, place))
        while call:
            unit = call[1]
            if unit.name and (call is last or unit.kind in ("function", "test")):
                names.append(unit.name)
            call = call[3]
        return names[::-1]

    def _follow(self, call: Call) -> None:
        path, unit, depth, _ = call
        depth += unit.kind != "import"
        named, names = self._usage.step(path, unit)
        found = list(named)
        new = names - self.names
        for name in sorted(self._waiting.keys() & new):
            found += self._waiting.pop(name)
        self.names |= new
        self._first_to_name |= dict.fromkeys(new, call)
        own = self._usage.outline(path)
        found += [(path, own.body)] if own else []
        self._queue += [(file, each, depth, call) for file, each in found]
        for member in own.members.get(unit.place, ()) if own and unit.kind == "class" else ():
            if member.name.startswith(CALLED_UNNAMED) or member.name == unit.name:
                self._queue.append((path, member, depth, call))
            elif member.name in self.names:
                self._queue.append((path, member, depth, self._first_to_name[member.name]))
            else:
                self._waiting.setdefault(member.name, []).append((path, member))


@kept
def _length(text: str, _: str) -> int:
    return len(text)


@lru_cache(20_000)
def _references(unit: Unit) -> list[str]:
    """The tokens that may name something outside it."""
    return sorted(t for t in set(unit.tokens) - unit.local_names if t[0] not in (SYNTAX, NUMBER))


@lru_cache(20_000)
def _names(unit: Unit) -> set[str]:
    if unit.kind == "import":
        return {unit.origin[1]}
    names = {t.lstrip(MEMBER + TEXT) for t in set(unit.tokens) if t[0] != SYNTAX}
    # "shop.jobs:run" names a function too.
    return names | {name.replace(":", ".").rpartition(".")[2] for name in names if "." in name}


def _is_hook(unit: Unit) -> bool:
    return unit.implicit and unit.kind in ("function", "value")


def _is_visible(own: Outline, unit: Unit, token: str) -> bool:
    """Whether a token can mean this unit of the same file without going through a class."""
    owner = own.units.get(unit.place[:-1], own.body)
    is_plain = owner.kind != "class" and token[0] not in (MEMBER, TEXT)
    return is_plain or any(mark.name == "fixture" for mark in unit.marks)
