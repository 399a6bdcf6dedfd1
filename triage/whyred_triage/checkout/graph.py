"""The files that a test file loads, and how far away each is."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from functools import cache, cached_property, partial
from pkgutil import resolve_name

from msgspec import Struct

from whyred_triage.checkout.files import Files
from whyred_triage.checkout.imports import data
from whyred_triage.checkout.imports.model import Link, Resolver
from whyred_triage.checkout.imports.packages import vocabulary
from whyred_triage.checkout.memory import kept
from whyred_triage.checkout.outline.model import words_in
from whyred_triage.checkout.paths import (
    ancestors,
    basename,
    extension,
    is_code,
    is_product,
    join,
    nearest,
    parent,
    stem,
)
from whyred_triage.languages import LANGUAGES, language_of

#: Past this, the test is taken to reach everything else weakly.
MOST_FILES = 1500
#: Libraries through which a test runs the whole application, whatever else it imports.
DRIVERS = (
    *("@playwright/test", "playwright", "selenium", "cypress", "puppeteer"),
    *("org.openqa.selenium", "org.springframework.boot.test", "io.quarkus.test"),
    *("rspec/rails", "rails/test_help", "rack/test", "capybara", "assert_cmd"),
    *("Illuminate::Foundation::Testing", "Symfony::Bundle::FrameworkBundle::Test"),
)


DEFINITION = re.compile(
    r"^(?:(?:export|async|abstract|def|class|function|const|let|var|enum)[ *]++)*+(\w++)"
    r"|^export \{([^{}]*+)",
    re.MULTILINE,
)


@kept
def _defined(text: str, _: str) -> set[str]:
    """The names at the top level of a Python or JavaScript file."""
    names = words_in(" ".join(name or listed for name, listed in DEFINITION.findall(text)))
    return names - {"import", "from", "as", "if", "for", "try"}


class Node(Struct, frozen=True):
    """Where one file leads. All the tests that reach it share this."""

    links: list[Link]
    #: What it imports or names, each once.
    files: tuple[str, ...]
    #: The file names in it that lead nowhere.
    absent: list[str]


class Project:
    """The files of one commit, with their imports resolved as far as anyone has asked."""

    def __init__(self, tree: Files) -> None:
        self.tree = tree
        self._resolver = cache(self._load_resolver)
        self.resolver = cache(lambda path: self._resolver(language_of(extension(path)).resolver))
        self._vantage = cache(_vantage)
        self._node = cache(self._read_node)
        self._data = cache(partial(data.named_by, tree))
        self.manifests = cache(lambda resolver, path: resolver.around(path, *resolver.manifests))

    def resolvers(self) -> Iterator[Resolver]:
        return map(self._resolver, dict.fromkeys(each.resolver for each in LANGUAGES))

    def _load_resolver(self, name: str) -> Resolver:
        kind: type[Resolver] = resolve_name(f"{__package__}.imports.{name or 'model:Resolver'}")
        return kind(self.tree)

    def vantage(self, path: str, test_file: str) -> str:
        """Stands for every test file that leads the imports of `path` to the same files."""
        return self._vantage(self.resolver(path), test_file, is_product(path))

    def node(self, path: str, test_file: str) -> Node:
        return self._node(path, self.vantage(path, test_file))

    def _read_node(self, path: str, vantage: str) -> Node:
        links = self.resolver(path).links(path, vantage)
        named, absent = self._data(path)
        files = dict.fromkeys([*named, *(file for link in links for file in link.files)])
        return Node(links, tuple(files), absent)


def _vantage(resolver: Resolver, test_file: str, for_product: bool) -> str:
    """A file in the nearest folder that counts. Product code does not look among the tests."""
    files = (join(folder, "_") for folder in ancestors(test_file) if resolver.looks_in(folder))
    return next((file for file in files if not for_product or is_product(file)), "")


class Walked(Struct, frozen=True):
    #: Each with its distance in imports.
    files: dict[str, int]
    direct: frozenset[str]
    setup: tuple[str, ...]
    code: list[str]
    manifests: frozenset[str]
    #: Whether the test itself, not just its setup, imports product code.
    imports_product: bool
    drives_application: bool


class Graph:
    """One test file's part of the project. It is walked only if the cache lacks it."""

    def __init__(self, project: Project, test_file: str) -> None:
        self.project, self.tree, self.test_file = project, project.tree, test_file
        self.resolver = project.resolver(test_file)
        self.walked = self.tree.derived(Graph._walked, self, about=test_file)
        self.files = self.walked.files

    def links(self, path: str) -> list[Link]:
        return self.project.node(path, self.test_file).links

    @cached_property
    def absent(self) -> dict[str, int]:
        """Modules (without extension) and file names that were looked for in vain."""
        return self.tree.derived(Graph._absent, self, about=self.test_file)

    def _absent(self) -> dict[str, int]:
        absent: dict[str, int] = {}
        for path in self.walked.code:
            node = self.project.node(path, self.test_file)
            for name in (*node.absent, *(name for link in node.links for name in link.absent)):
                absent.setdefault(name, self.files[path] + 1)
        return absent

    def _walked(self) -> Walked:
        test_file, resolver = self.test_file, self.resolver
        setup = tuple(resolver.setup_files(test_file) if test_file else ())
        direct = frozenset({test_file, *self._direct()} if test_file else ())
        files: dict[str, int] = {}
        self._spread(files, {path: int(path != test_file) for path in sorted(direct)})
        imports_product = type(resolver) is not Resolver and any(
            is_code(path) and is_product(path) for path in (files if resolver.explicit else direct)
        )
        self._spread(files, dict.fromkeys(setup, 1))
        drives_application = any(
            link.module.startswith(DRIVERS)
            for path in files
            if not is_product(path)
            for link in self.links(path)
        )
        code = list(filter(is_code, files))
        manifests = self._manifests(code)
        snapshots = join(parent(test_file), "__snapshots__", f"{basename(test_file)}.snap")
        for path in (*sorted(manifests), *filter(self.tree.key, [snapshots])):
            files.setdefault(path, 3)
        return Walked(files, direct, setup, code, manifests, imports_product, drives_application)

    def _direct(self) -> set[str]:
        found = {self._namesake()} - {""}
        queue = [
            (link, set(link.names) or self.tree.parsed(self.test_file, vocabulary))
            for link in self.links(self.test_file)
            if link.files and not link.incidental
        ]
        seen = set()
        for link, wanted in queue:  # grows as barrels are opened
            for path in () if link.incidental else link.files:
                found.add(path)
                if (path, link) not in seen:
                    seen.add((path, link))
                    passed = (each for each in self.links(path) if each.reexport)
                    queue += [(each, wanted) for each in passed if self._passes_on(each, wanted)]
        return found

    def _passes_on(self, link: Link, wanted: set[str]) -> bool:
        if link.names:
            return not wanted.isdisjoint(link.names)
        return any(
            basename(stem(path)) in wanted
            or not wanted.isdisjoint(self.tree.parsed(path, _defined))
            or any(
                inner.reexport and inner.files and (not inner.names or wanted & set(inner.names))
                for inner in self.links(path)
            )
            for path in link.files
        )

    def _namesake(self) -> str:
        """Where imports are not followed, `cart.rb` is taken to be what `cart_spec.rb` tests."""
        if type(self.resolver) is not Resolver:
            return ""
        name = basename(stem(self.test_file)).removeprefix("test_")
        for suffix in ("_spec", "_test", "Tests", "Test"):
            name = name.removesuffix(suffix)
        return nearest(self.tree.ending(f"{name}.{extension(self.test_file)}"), self.test_file)

    def _spread(self, files: dict[str, int], starts: dict[str, int]) -> None:
        fresh = {path: distance for path, distance in starts.items() if path not in files}
        queue = deque(sorted(fresh.items(), key=lambda start: start[1]))
        seen = {*files, *fresh}
        while queue and len(files) < MOST_FILES:
            path, distance = queue.popleft()
            files[path] = distance
            node = self.project.node(path, self.test_file)
            if not seen.issuperset(node.files):
                queue += [(file, distance + 1) for file in node.files if file not in seen]
                seen.update(node.files)

    def _manifests(self, code: list[str]) -> frozenset[str]:
        one_per_folder = {parent(path): path for path in code}.values()
        around = partial(self.project.manifests, self.resolver)
        return frozenset(file for path in one_per_folder for file in around(path))
