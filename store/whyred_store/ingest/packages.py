"""Lists of installed packages, as `pip freeze`, `npm ls --json` and `go list -m all` print them."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from whyred_store.errors import WhyredError
from whyred_store.records import Installer, Packages
from whyred_store.text import clean, redact

Listed = tuple[Installer, str, str]

_NPM_NAME = r"(?:@[\w.-]+/)?\w[\w.-]*"
#: Each gives a name and a version. A `file:` address is a build's own folder, and no version.
_LINES: tuple[tuple[Installer, str], ...] = (
    ("pip", r"(\w[\w.-]*)(?:\[[^\]]*\])?\s*===?\s*(\w[\w.!+-]*)"),
    ("pip", r"(\w[\w.-]*)(?:\[[^\]]*\])? @ (?!file:)(\S+)"),
    ("go", r"(\w[\w-]*\.[\w./~-]+)\s(?:.*=>\s+\S+\s)?\s*(v\d[\w.+-]*)"),
    ("npm", rf"[\s│├└─┬|+`-]*({_NPM_NAME})@(\d[\w.+-]*)(?:\s+[a-z].*)?$"),
)
_JSON_START = re.compile(r"^(?:\{|\[(?=\s*\{))", re.MULTILINE)
_GROUPS = ("dependencies", "devDependencies", "optionalDependencies")


def parse_packages(text: str) -> list[Listed]:
    """One file may hold several tools' lists, and their warnings."""
    found: list[Listed] = []
    while start := _JSON_START.search(text):
        try:
            document, end = json.JSONDecoder().raw_decode(text, start.start())
            found += _in_json(document)
        except (ValueError, RecursionError) as error:
            raise WhyredError(f"its JSON is damaged ({error})") from error
        text = text[: start.start()] + text[end:]
    patterns = [(installer, re.compile(pattern)) for installer, pattern in _LINES]
    for line in clean(text).splitlines():
        for installer, pattern in patterns:
            if match := pattern.match(line.strip()[:1000]):
                found.append((installer, match[1], redact(match[2])))
    if not found:
        raise WhyredError("it names no package with its version")
    return found


def _in_json(node: object) -> Iterator[Listed]:
    """The tree of npm or pnpm, or the rows of `pip list --format json`."""
    for each in node if isinstance(node, list) else [node]:
        if not isinstance(each, dict):
            continue
        groups = [each[name] for name in _GROUPS if isinstance(each.get(name), dict)]
        if isinstance(node, list) and not groups and "path" not in each:
            yield from _versioned("pip", each.get("name"), each)
        for name, inner in (pair for group in groups for pair in group.items()):
            yield from _versioned("npm", name, inner)
            yield from _in_json(inner)


def _versioned(installer: Installer, name: object, entry: object) -> Iterator[Listed]:
    version = entry.get("version") if isinstance(entry, dict) else None
    if found := re.fullmatch(rf"({_NPM_NAME}) (\d[\w.!+-]*)", f"{name or ''} {version}"):
        yield installer, found[1], found[2]


def tabulate(listed: Iterable[Listed]) -> Packages:
    table: Packages = defaultdict(dict)
    for installer, name, version in sorted(set(listed)):
        table[installer][name] = (*table[installer].get(name, ()), version)
    return dict(table)
