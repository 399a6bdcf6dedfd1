"""Finds a test's file, and its place there, from the names that its runner reports."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from whyred_store.records import Case
from whyred_triage.checkout.files import Files
from whyred_triage.checkout.graph import Project
from whyred_triage.checkout.imports.packages import JVM, vocabulary
from whyred_triage.checkout.outline import length, outline, part_of_tests, plain_tests
from whyred_triage.checkout.outline.model import Outline, Place, Unit
from whyred_triage.checkout.paths import is_code, is_test, matches, nearest

DOTTED = re.compile(r"[\w$+-]+(?:\.[\w$+-]+)*")
SEPARATOR = re.compile(r"::| [>›] ")
PLACEHOLDER = re.compile(r"%[sdifjop#]|\$\{[^{}]*\}|\$[\w.]+")
PARAMETERS = re.compile(r"[\[(/{<]| with data set ")
#: GoogleTest's `Instance/Suite.Name/0`. A Go test's name starts with Test.
INSTANCE = re.compile(r"^(?!Test)\w+/(?=\w+\.\w+/)")
#: Characters, below which a test file costs less whole than in parts.
LONG = 8000


def bare_name(case: Case) -> str:
    """The test function's name, without class, parameters or subtest."""
    return _bare(case.name)


@lru_cache(4096)
def _bare(title: str) -> str:
    name = INSTANCE.sub("", title).rpartition("::")[2]
    return PARAMETERS.split(name, maxsplit=1)[0].strip().rpartition(".")[2]


def find_test_file(project: Project, case: Case, frames: Iterable[str]) -> str:
    """`frames` are the paths in its trace, which are read only if its names do not tell."""
    options = _candidates(project, case)
    if len(options) == 1:
        return options[0]
    traced = list(frames)
    options = options or [path for path in traced if is_test(path)][:1]
    if len(options) > 1:
        name = bare_name(case)
        options = (
            [path for path in options if path in traced]
            or [path for path in options if name in project.tree.parsed(path, vocabulary)]
            or options
        )
    return nearest(options, project.tree.home)


def _candidates(project: Project, case: Case) -> list[str]:
    # A load error has no class: its name is the file, module or package.
    names = [name[:500] for name in (case.classname, case.name) if name]
    for spelled in (case.file, *map(_first_title, names)):
        if is_code(spelled) and (found := matches(project.tree, spelled)):
            return found
    if not names:
        return []
    if found := _by_dotted_name(project, names[0]):
        return found
    found_by = (each.tests_named(names[0], names[-1]) for each in project.resolvers())
    return next(filter(None, found_by), [])


@lru_cache(256)
def _first_title(name: str) -> str:
    return SEPARATOR.split(name)[0]


@lru_cache(1)  # the tests of a class are judged one after another
def _by_dotted_name(project: Project, dotted: str) -> list[str]:
    if not DOTTED.fullmatch(dotted):
        return []
    tree = project.tree
    parts = re.split(r"[$+]", dotted)[0].split(".")
    modules = ["/".join(parts[:length]) for length in range(len(parts), 0, -1)][:4]
    for module in modules:
        for path in (f"{tree.home}/{module}.py".lstrip("/"), f"{module}.py"):
            if tree.key(path):
                return [path]
    for module in modules:
        for kind in ("py", *JVM):
            if found := tree.ending(f"{module}.{kind}"):
                return found
    # Kotlin and C# need not keep a class in its package's folder.
    return [path for kind in ("kt", "cs") for path in tree.ending(f"{parts[-1]}.{kind}")]


def outline_for(tree: Files, path: str, test: str) -> Outline:
    """The outline of a file, in which tests of other names may be missing."""
    if test and path.endswith(".py") and tree.parsed(path, length) > LONG:
        shared, own = (tree.parsed(path, part_of_tests, name) for name in ("", test))
        joined = Outline(shared.units | own.units | {(): shared.body})
        if test in joined.named and not (shared.flaw or own.flaw):
            return joined
    return tree.parsed(path, outline)


def locate_test(tree: Files, path: str, case: Case) -> tuple[Place, int | None]:
    """Its place in the file and its line. No place, and the report's line, if it is not found."""
    name = bare_name(case)
    if found := tree.parsed(path, plain_tests).get(name):
        return found
    parsed = outline_for(tree, path, name)
    if parsed.flaw:
        tree.contents.flaws[path] = parsed.flaw
    place = find_place(parsed, case)
    return place, parsed.units[place].line if place else case.line


def find_place(outline: Outline, case: Case) -> Place:
    """Where in the file the test is defined, or () if that cannot be told."""
    units = [unit for unit in outline.named.get(bare_name(case), ()) if unit.kind != "import"]
    if not units or (len(units) > 1 and " " in case.name):
        titled = (u for u in outline.units.values() if u.kind == "test" and _fits(u, case.name))
        units = list(titled) or units
    if len(units) < 2:
        return units[0].place if units else ()
    context = f"{case.classname} {case.name}"
    words = set(re.findall(r"\w+", context))

    def fit(unit: Unit) -> tuple[bool, int]:
        named = (o in words if o.isidentifier() else o in context for o in unit.place[:-1])
        return all(named), sum(len(PLACEHOLDER.sub("", part)) for part in unit.place)

    return max(units, key=fit).place


def _fits(unit: Unit, name: str) -> bool:
    """Whether a reported name ends with this title, its placeholders filled in."""
    if any(name == text for mark in unit.marks for text in mark.arguments):  # a display name
        return True
    *pieces, last = PLACEHOLDER.split(unit.name)
    if not pieces:
        return name == last or name.endswith((f" {last}", f".{last}"))
    position = 0
    for piece in pieces:
        position = name.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return name[position:].endswith(last)
