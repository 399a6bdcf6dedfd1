"""C and C++: what a file includes, and the sources that the linker then brings in."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cached_property

from whyred_triage.checkout.imports.model import Link, Resolver
from whyred_triage.checkout.imports.packages import vocabulary
from whyred_triage.checkout.paths import (
    basename,
    extension,
    is_product,
    is_test,
    join,
    nearest,
    parent,
    stem,
)

SOURCES = ("c", "cc", "cpp", "cxx", "c++", "cu", "m", "mm")
#: In a larger project, sources are found only by their header's name.
MOST_INDEXED = 3000
INCLUDE = re.compile(r'^[ \t]*#[ \t]*(?:include|import)[ \t]*["<]([^">\n]+)', re.MULTILINE)
#: A function that other files can call, or the class of a method.
DEFINITION = re.compile(
    r"^(?![ \t]*+static\b)[ \t]{0,4}+(?:[\w:<>,*&]++[ \t]++){0,6}[*&]*(?:\w++::)*?"
    r"(?:(\w++)(?:<[^<>\n]*>)?::[~\w]++|(\w++))[ \t]*+\([^;{}]{0,600}?\)[\w\s]{0,40}+[{:]",
    re.MULTILINE,
)
NOT_DEFINED = frozenset({"main", "if", "for", "while", "switch", "catch", "std"})
#: GoogleTest's `Instance/Suite.Name/0`, as CTest reports it.
SUITE_AND_NAME = re.compile(r"(?:\w+/)?(\w+)(?:/\d+)?\.(\w+)(?:[/<].*)?")


def _includes(text: str, _: str) -> list[str]:
    return INCLUDE.findall(text)


def _definitions(text: str, _: str) -> set[str]:
    names = {owner or function for owner, function in DEFINITION.findall(text)}
    return {name for name in names - NOT_DEFINED if not name.isupper()}


class C(Resolver):
    manifests = ("CMakeLists.txt", "Makefile", "meson.build", "conanfile.txt", "vcpkg.json")

    def links(self, path: str, test_file: str) -> list[Link]:
        links = []
        for name in self.tree.parsed(path, _includes):
            beside = join(parent(path), name)
            found = [beside] if self.tree.key(beside) else self.tree.ending(join(name))
            file = nearest(found, path)
            gone = () if file else (basename(name),)
            links.append(Link(name, (file,) if file else (), reexport=True, absent=gone))
        if extension(path) not in SOURCES:
            names = (f"{basename(stem(path))}.{suffix}" for suffix in SOURCES)
            sources = [f for name in names for f in self.tree.ending(name) if not is_test(f)]
            links.append(Link("", tuple(sources), reexport=True))
        named = self.tree.parsed(path, vocabulary) & self._definers.keys()
        definers = {file for name in named for file in self._definers[name]}
        return [*links, Link("", tuple(sorted(definers)))]

    def tests_named(self, classname: str, name: str) -> list[str]:
        """The file with a test of that name, or else the program's, if CTest names only that."""
        tests = [file for file in self._sources if not is_product(file)]
        dotted = SUITE_AND_NAME.fullmatch(name if classname == name else f"{classname}.{name}")
        if dotted:
            heading = rf"\(\s*{dotted[1]}\s*,\s*{dotted[2]}\s*\)"
        else:
            title = re.escape(name.removeprefix("Scenario: "))
            heading = rf'(?:TEST_CASE\w*|SCENARIO)\s*\((?:\w+,)?\s*"?{title}["),]'
        programs = (name, f"test_{name}", f"{name}_test")
        return [f for f in tests if re.search(heading, self.tree.text(f) or "")] or [
            file for file in tests if classname == name and basename(stem(file)) in programs
        ]

    @cached_property
    def _sources(self) -> list[str]:
        named = self.tree.by_name.items()
        return [file for name, files in named if extension(name) in SOURCES for file in files]

    @cached_property
    def _definers(self) -> dict[str, list[str]]:
        files = [file for file in self._sources if not is_test(file)]
        definers = defaultdict(list)
        for file in files if len(files) <= MOST_INDEXED else ():
            for name in self.tree.parsed(file, _definitions):
                definers[name].append(file)
        return definers
