"""The code behind what a browser test asked for, at one commit."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from whyred_triage.checkout.graph import Project
from whyred_triage.checkout.model import Served
from whyred_triage.checkout.outline import outline
from whyred_triage.checkout.outline.model import Place, words_of
from whyred_triage.checkout.paths import is_code, is_product
from whyred_triage.checkout.routes import Route, is_named_for, routes_in, steps_of
from whyred_triage.diagnosis.recording import PageRequest, Recording

#: The strength of a tie to the code of a request that failed, and of one that did not.
FAILED, LOADED = 1.0, 0.4
#: What each further step from the handler leaves of it.
FADE = 0.8
MOST_STEPS, MOST_FILES, MOST_UNITS = 4, 40, 200

#: A file, a unit of it or None for the whole, and its distance from the request.
Spot = tuple[str, Place | None, int]


class Site:
    def __init__(self, project: Project) -> None:
        self._project, self._tree = project, project.tree
        self._behind = cache(self._find_behind)
        self._naming = cache(self._find_naming)
        self._routes = cache(self._read_routes)

    def served(self, recording: Recording) -> dict[str, list[Served]]:
        """By file, the code that answered the recording's requests, or sent them."""
        served = defaultdict(list)
        for request in dict.fromkeys(filter(None, (recording.failed, *recording.requests))):
            strength, tie = LOADED, f"the test requested {request.method} {request.path}"
            if request == recording.failed:
                strength, tie = FAILED, str(request)
            elif request.path in recording.throwers:
                strength, tie = FAILED, f"{request.path} threw an exception"
            for file, place, steps in self._behind(request.method, request.path):
                served[file].append(Served(place, strength * FADE**steps, tie, request))
        return dict(served)

    def other_handlers(self, served: Iterable[str], request: PageRequest) -> frozenset[str]:
        """The files that the request's router uses for its other routes, and the test for none."""
        routers = {file for file, _, _ in self._matching(request.method, request.path)}
        others = {
            callee
            for file in routers
            for _, route in self._routes(file)
            if len(route.steps) > 1 or route.method
            if not (route.is_caller or route.mounts(request.path))
            for callee, _ in self._called(file, route.tokens)
        }
        return frozenset(others - routers - set(served))

    def _find_behind(self, method: str, path: str) -> list[Spot]:
        spots: list[Spot] = []
        queue: list[Spot] = []
        for file, place, route in self._matching(method, path):
            steps = int(route.is_caller or not route.serves(method, path))
            spots.append((file, place, steps))
            if not route.is_caller:
                queue += [(f, p, steps) for f, p in self._called(file, route.tokens)]
        queue += [(file, None, 0) for file in self._named_for(path)]
        seen = {(file, place) for file, place, _ in spots}
        for file, spot, steps in queue:  # grows by what each calls
            if (file, spot) not in seen and steps < MOST_STEPS and len(seen) < MOST_UNITS:
                seen.add((file, spot))
                spots.append((file, spot, steps))
                units = self._tree.parsed(file, outline).units if is_code(file) else {}
                tokens = [
                    token
                    for place, unit in units.items()
                    if spot is None or place[: len(spot)] == spot
                    for token in unit.tokens
                ]
                queue += [(f, p, steps + 1) for f, p in self._called(file, tokens)]
        return spots

    def _matching(self, method: str, path: str) -> Iterator[tuple[str, Place, Route]]:
        if is_code(path):  # a script is a file, and has no route
            return
        words = [step for step in steps_of(path) if re.fullmatch(r"[a-z][a-z_-]+", step)]
        # The last words tell most: a first one, such as `api`, is everywhere.
        files = dict.fromkeys(file for word in words[:-3:-1] for file in self._naming(word))
        for file in list(files)[:MOST_FILES]:
            for place, route in self._routes(file):
                if route.serves(method, path) or route.mounts(path):
                    yield file, place, route

    def _find_naming(self, word: str) -> list[str]:
        git, commit = self._tree.contents.git, self._tree.commit
        if not (git and commit):
            return []
        options = ("-l", "-z", "-i", "-I", "-E", "--no-textconv", "--no-color")
        pattern = f"[\"'`]([A-Z]+ )?([^\"'` .]*/{word}[/\"'`?]|{word}/)"
        hits = git.ask("grep", *options, "-e", pattern, commit, "--").split("\0")
        paths = (hit.partition(":")[2] for hit in hits)
        return [path for path in paths if is_code(path) and is_product(path)]

    def _read_routes(self, file: str) -> list[tuple[Place, Route]]:
        units = self._tree.parsed(file, outline).units.values()
        return [(u.place, route) for u in units if u.kind != "import" for route in routes_in(u)]

    def _named_for(self, path: str) -> list[str]:
        steps = [step.partition(".")[0] for step in steps_of(path)] or ["index", "home"]
        likely = (file for step in steps[-3:] for lowered, file in self._files if step in lowered)
        return [f for f in dict.fromkeys(likely) if is_named_for(f, path) and is_product(f)][
            :MOST_FILES
        ]

    @cached_property
    def _files(self) -> list[tuple[str, str]]:
        return [(path.lower(), path) for paths in self._tree.by_name.values() for path in paths]

    def _called(self, file: str, tokens: Iterable[str]) -> Iterator[tuple[str, Place | None]]:
        """What these tokens name, in their file and in those that it imports."""
        code = list(tokens)
        words = words_of(token for token in code if token[0] != '"')
        own = self._tree.parsed(file, outline).named
        # `orders` in `orders = require("./orders")` stands for that module.
        bindings = [unit for word in sorted(words & own.keys()) for unit in own[word]]
        yield from ((file, unit.place) for unit in bindings if unit.kind != "import")
        modules = {
            token[1:].partition(" ")[0]
            for token in (*code, *(t for u in bindings if u.kind != "function" for t in u.tokens))
        }
        for link in self._project.node(file, "").links:
            for target in () if link.incidental else filter(is_product, link.files):
                named = self._tree.parsed(target, outline).named
                units = [u for w in sorted(words & named.keys()) for u in named[w]]
                places = [u.place for u in units if u.kind in ("function", "class", "value")]
                yield from ((target, place) for place in places)
                if not places and link.module in modules:
                    yield target, None
