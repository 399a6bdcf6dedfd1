"""Formal marks that a test is known to be flaky: lists, decorators and tags, never comments."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct

from whyred_store.git import display
from whyred_store.records import Case
from whyred_triage.checkout.files import Files
from whyred_triage.checkout.memory import kept
from whyred_triage.checkout.model import Quarantine, Reach
from whyred_triage.checkout.outline.model import Mark
from whyred_triage.checkout.paths import ancestors, extension, join, parent
from whyred_triage.checkout.testfile import SEPARATOR, bare_name, find_place, outline_for

CATEGORIES = ("async-wait", "race", "order", "network", "timeout")
CATEGORY = re.compile(r"(async[-_ ]?wait|race|order|network|timeout)\b", re.IGNORECASE)
TAGS = frozenset({"flaky", "quarantine", "quarantined"})
TAG_KEYS = frozenset(
    {"tag", "tags", "marker", "markers", "label", "category", "testcategory", "group"}
)
DENIALS = frozenset({"false", "no", "0", "off", "none"})
TITLE_TAG = re.compile(r"(?<!\S)@(?:flaky|quarantined?)(?!\S)", re.IGNORECASE)
NOTE = re.compile(r"\s#(?!\d)")


class ListedTest(Struct, frozen=True):
    #: A file, or a class name as the runner reports it.
    owner: str
    mark: Quarantine


class Quarantines:
    def __init__(self, list_files: tuple[str, ...], warnings: list[str]) -> None:
        self._list_files = [join(name.replace("\\", "/")) for name in list_files]
        self._warnings = warnings
        self._around = lru_cache(8)(self._lists_around)
        self._lists: dict[tuple[str, str], dict[str, list[ListedTest]]] = {}

    def find(self, tree: Files, case: Case, reach: Reach) -> Quarantine | None:
        # A list comes first, as only it is sure to record a category.
        return self._listed(tree, case, reach) or _marked(tree, case, reach) or _tagged(case)

    def _listed(self, tree: Files, case: Case, reach: Reach) -> Quarantine | None:
        for folder, path in self._around(tree, reach.test_file):
            entries = self._entries(tree, path)
            for title in _titles(case, tree, reach) if entries else ():
                for entry in entries.get(title, ()):
                    if _is_owner(entry.owner, folder, case, reach):
                        return entry.mark
        return None

    def _lists_around(self, tree: Files, test_file: str) -> list[tuple[str, str]]:
        return [
            (folder, join(folder, name))
            for folder in dict.fromkeys((*ancestors(test_file), tree.home))
            for name in self._list_files
            if name.partition("/")[0] in tree.listing(folder)
        ]

    def _entries(self, tree: Files, path: str) -> dict[str, list[ListedTest]]:
        slot = tree.key(path), path
        if slot not in self._lists:
            entries = self._lists[slot] = {}
            for number, line in enumerate(self._lines(tree, path), start=1):
                if line.strip() and not line.lstrip().startswith("#"):
                    for title, entry in self._parse(line.strip(), display(f"{path}:{number}")):
                        entries.setdefault(title, []).append(entry)
        return self._lists[slot]

    def _lines(self, tree: Files, path: str) -> list[str]:
        text = tree.text(path) or ""
        if "\0" in text:
            self._warn(f"{path} is not UTF-8 text, so it quarantines nothing. Save it as UTF-8.")
            return []
        if "\ufffd" in text:
            self._warn(f"{path} is not all UTF-8, so some lines match no test. Save it as UTF-8.")
        return text.splitlines()

    def _parse(self, line: str, source: str) -> list[tuple[str, ListedTest]]:
        test, *notes = NOTE.split(line)
        owner, _, title = test.partition("::")
        if not title.strip():
            self._warn(f"{source} names no test. Write it as path::name  # category.")
            return []
        note = notes[-1].strip() if notes else ""
        category = _category([note])
        # Text hard against the `#` is more likely the rest of a title.
        if note and not category and notes[-1][0].isspace():
            known = ", ".join(CATEGORIES)
            self._warn(f"{source}: {note[:40]!r} is not a category, so none applies. Use {known}.")
        entry = ListedTest(join(owner.strip().replace("\\", "/")), Quarantine(source, category))
        # The title itself may hold a `#`, as in "Cart #total adds up".
        longer = " #".join([title, *notes[:-1]])
        titles = [longer] if category else [" #".join([title, *notes]), longer, title]
        return [(_plain(each), entry) for each in dict.fromkeys(titles)]

    def _warn(self, warning: str) -> None:
        if display(warning) not in self._warnings:
            self._warnings.append(display(warning))


def _plain(title: str) -> str:
    """A title, whichever separators its runner or its author put between suites."""
    return " ".join(SEPARATOR.sub(" ", title).split())


def _titles(case: Case, tree: Files, reach: Reach) -> list[str]:
    """The ways in which a list may name this test, the most exact first."""
    names = [case.name, case.name.partition("[")[0], case.name.partition("(")[0]]
    names.append(case.name.partition(" with data set ")[0])
    if case.name.startswith("Test"):  # a Go test covers its subtests
        names.append(case.name.partition("/")[0])
    parts = case.classname.split(".")
    classes = " ".join(part for part in parts[1:] if part[:1].isupper())
    # A method may be listed without its class, unless that names a function beside it.
    parsed = outline_for(tree, reach.test_file, bare_name(case))
    shadowed = classes and (names[1],) in parsed.units
    scopes = dict.fromkeys((classes, classes if shadowed else "", case.classname))
    titles = [f"{scope} {name}" for name in dict.fromkeys(names) for scope in scopes]
    titles.append(f"{case.classname}.{case.name}")
    if "::" in case.classname:  # an entry's owner ends at the first of these
        titles.append(f"{case.classname.partition('::')[2]} {case.name}")
    # As its file spells it, and by its own name where no other test there has that.
    if not shadowed and (place := find_place(parsed, case)):
        titles += [" ".join(place), ".".join(place)]
        titles += place[-1:] if len(parsed.named[place[-1]]) == 1 else ()
    return list(map(_plain, titles))


def _is_owner(owner: str, folder: str, case: Case, reach: Reach) -> bool:
    if owner in (case.classname, case.classname.partition("::")[0], case.file):
        return True
    spellings = (reach.test_file, parent(reach.test_file)) if reach.test_file else ()
    if owner in spellings or (reach.test_file and join(folder, owner) == reach.test_file):
        return True
    module = owner.removesuffix(f".{extension(owner)}").replace("/", ".")
    return f"{case.classname}.".startswith(f"{module}.") and (not folder or not reach.test_file)


def _marked(tree: Files, case: Case, reach: Reach) -> Quarantine | None:
    path = reach.test_file
    if not tree.parsed(path, _names_a_tag):
        return None
    parsed = outline_for(tree, path, bare_name(case))
    place = find_place(parsed, case)
    for unit in parsed.around(place) if place else ():
        for mark in unit.marks:
            if label := _label(mark):
                return Quarantine(
                    display(f"{label} in {path}:{mark.line}"), _category(mark.arguments)
                )
    return None


@kept
def _names_a_tag(text: str, _: str) -> bool:
    return any(map(text.lower().__contains__, TAGS))


def _label(mark: Mark) -> str:
    if mark.name.lower().removesuffix("test").rstrip("_") in TAGS:
        return f"@{mark.name}"
    tags = (
        [text for text in mark.arguments if _is_tag(text)] if mark.name.lower() in TAG_KEYS else []
    )
    return f"the tag {tags[0]}" if tags else ""


def _tagged(case: Case) -> Quarantine | None:
    for name, value in case.properties:
        key = name.strip().lower()
        if key in TAG_KEYS and any(map(_is_tag, re.split(r"[,\s]", value))):
            return Quarantine(display(f"the report's tag {value}"))
        if _is_tag(key) and value.strip().lower() not in DENIALS:
            return Quarantine(display(f"the report's property {name}"), _category([value]))
    if tag := TITLE_TAG.search(case.name):
        return Quarantine(f"{tag[0]} in the test's title")
    return None


def _is_tag(text: str) -> bool:
    return text.strip().lstrip("@").lower() in TAGS


def _category(notes: Iterable[str]) -> str:
    words = (match[1].lower() for note in notes if (match := CATEGORY.match(note.strip())))
    word = next(words, "")
    return "async-wait" if word.startswith("async") else word
