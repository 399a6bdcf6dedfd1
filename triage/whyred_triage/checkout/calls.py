"""Follows what one test calls, through imports and classes."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

from msgspec import Struct

from whyred_triage.checkout.graph import Graph
from whyred_triage.checkout.outline import length
from whyred_triage.checkout.outline.model import Outline, Place, Unit
from whyred_triage.checkout.paths import is_code
from whyred_triage.checkout.scope import Meanings, Referral, Scope, View, names_in
from whyred_triage.checkout.testfile import outline_for

#: Characters of source followed for one test, beyond which nothing is cleared.
BUDGET = 300_000
DEEPEST = 8
#: The methods that the language calls on a class in use.
CALLED_UNNAMED = (
    *("__", "constructor", "toString", "equals", "hashCode", "compareTo"),
    *("initialize", "method_missing", "to_s", "~", "operator", "fmt", "deref"),
)

Scopes = Callable[[str, Outline, View], Scope]
Located = tuple[Scope, Unit]
#: A file, and a unit's place there.
Address = tuple[str, Place]


class Call(Struct, frozen=True, gc=False, array_like=True):
    #: The number of calls that lead to the unit.
    depth: int
    caller: Address | None
    is_function: bool


class Calls(Struct, frozen=True):
    """What one test calls, directly or not."""

    reached: dict[Address, Call]
    #: Every name in those units.
    names: set[str]

    def path_to(self, path: str, place: Place) -> list[str]:
        """The functions from the test, or its hook, to this unit. Empty if it is not called."""
        names: list[str] = []
        address: Address | None = (path, place)
        while address and (call := self.reached.get(address)):
            if call.is_function or address == (path, place):
                names += filter(None, address[1][-1:])
            address = call.caller
        return names[::-1]


class Tracer:
    """For one test. It has its own budget, so that no answer depends on the tests before it."""

    def __init__(self, graph: Graph, scopes: Scopes, test: Place) -> None:
        self._graph, self._scopes, self._test = graph, scopes, test
        self._spent = 0
        self._opened: dict[str, Scope] = {}
        self._referred: set[Referral] = set()
        self._queue: deque[tuple[Scope, Unit, int, Address | None]] = deque()
        self._calls = Calls({}, set())
        self._first_to_name: dict[str, Address] = {}
        #: Methods of the classes in use, until something names them.
        self._waiting: dict[str, list[Located]] = {}

    def roots(self, with_setup: bool = True) -> list[Located]:
        """The test, and whatever its runner calls around it."""
        roots: list[Located] = []
        if scope := self._open(self._graph.test_file):
            own = scope.outline
            units = own.around(self._test) if self._test else list(own.units.values())
            hooks = [u for outer in units for u in own.members.get(outer.place, ()) if _is_hook(u)]
            roots += [(scope, unit) for unit in (*units, *hooks)]
        for scope in filter(None, map(self._open, self._graph.walked.setup if with_setup else ())):
            setup = scope.outline
            hooks = [unit for unit in setup.members.get((), ()) if _is_hook(unit)]
            default = setup.named.get("default", ())
            roots += [(scope, unit) for unit in (setup.body, *hooks, *default)]
        return roots

    def trace(self, with_setup: bool) -> Calls:
        self._queue += [(scope, unit, 0, None) for scope, unit in self.roots(with_setup)]
        reached = self._calls.reached
        while self._queue:
            scope, unit, depth, caller = self._queue.popleft()
            if depth <= DEEPEST and (address := (scope.path, unit.place)) not in reached:
                reached[address] = Call(depth, caller, unit.kind in ("function", "test"))
                self._follow(scope, unit, depth + (unit.kind != "import"), address)
        return self._calls

    def _follow(self, scope: Scope, unit: Unit, depth: int, address: Address) -> None:
        found = self._locate(scope, scope.named_in(unit))
        if new := names_in(unit) - self._calls.names:
            for name in sorted(self._waiting.keys() & new):
                found += self._waiting.pop(name)
            self._calls.names.update(new)
            self._first_to_name |= dict.fromkeys(new, address)
        if (scope.path, ()) not in self._calls.reached:
            found.append((scope, scope.outline.body))
        self._queue += [(home, each, depth, address) for home, each in found]
        for member in scope.outline.members.get(unit.place, ()) if unit.kind == "class" else ():
            name = member.name
            if name.startswith(CALLED_UNNAMED) or name == unit.name:
                self._queue.append((scope, member, depth, address))
            elif name in self._first_to_name:
                self._queue.append((scope, member, depth, self._first_to_name[name]))
            else:
                self._waiting.setdefault(name, []).append((scope, member))

    def _locate(self, scope: Scope, meanings: Meanings) -> list[Located]:
        """Each name is looked up in a file once: those of a Go package all refer to each other."""
        found: list[Located] = []
        stack = [(scope, each) for each in reversed(meanings)]
        while stack:
            home, each = stack.pop()
            if isinstance(each, Unit):
                found.append((home, each))
            elif each not in self._referred and self._can_open(each[0]) and home.may_find(*each):
                self._referred.add(each)
                if other := self._open(each[0]):
                    stack += [(other, inner) for inner in reversed(other.meanings(each[1]))]
        return found

    def _can_open(self, path: str) -> bool:
        return path in self._opened or (self._spent < BUDGET and is_code(path))

    def _open(self, path: str) -> Scope | None:
        if path not in self._opened and self._can_open(path):
            tree = self._graph.tree
            test = self._test[-1] if self._test and path == self._graph.test_file else ""
            # A test's neighbours are not followed, however many they are.
            self._spent += 0 if test else tree.parsed(path, length)
            parsed = outline_for(tree, path, test)
            self._opened[path] = self._scopes(path, parsed, View.of(self._graph, path))
        return self._opened.get(path)


def _is_hook(unit: Unit) -> bool:
    return unit.implicit and unit.kind in ("function", "value")
