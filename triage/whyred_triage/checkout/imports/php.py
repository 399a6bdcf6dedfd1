"""PHP's namespaces, Composer's autoloading, and `require`."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from functools import cached_property

from whyred_triage.checkout.imports.data import COMMENT_LINE
from whyred_triage.checkout.imports.model import Link, Resolver
from whyred_triage.checkout.outline.grouped import used_paths
from whyred_triage.checkout.paths import is_product, join, nearest, parent

NAMESPACE = re.compile(r"\bnamespace\s+([\w\\]+)\s*[;{]")
USE = re.compile(r"^use\s+(?:(?:function|const)\s+)?([\w\s\\,{}]++);", re.MULTILINE)
CLASS = re.compile(r"(?<![\w\\$>])\\?[A-Z]\w*+(?:\\\w++)*")
REQUIRE = re.compile(r"""\b(?:require|include)(?:_once)?\b[^;'"\n]*["']([^"'\n]+\.(?:php|inc))""")

Steps = tuple[str, ...]


def _scan(text: str, _: str) -> tuple[list[Steps], list[str]]:
    """The classes that it may name, in full, and the files that it requires."""
    text = COMMENT_LINE.sub("", text)
    namespace = NAMESPACE.search(text)
    home = tuple(namespace[1].split("\\")) if namespace else ()
    bound = dict(each for clause in USE.findall(text) for each in used_paths(clause))
    classes = set(bound.values())
    for name in set(CLASS.findall(NAMESPACE.sub("", USE.sub("", text)))):
        first, *rest = name.split("\\")
        classes.add((*(bound.get(first, (*home, first)) if first else ()), *rest))
    return sorted(classes), REQUIRE.findall(text)


def _autoload(text: str, _: str) -> tuple[list[tuple[str, str]], list[str]]:
    """Each PSR-4 prefix with a folder, and the files that are always loaded."""
    prefixes: list[tuple[str, str]] = []
    files: list[str] = []
    with suppress(ValueError, TypeError, AttributeError):
        for section in filter(None, map(json.loads(text).get, ("autoload", "autoload-dev"))):
            files += map(str, section.get("files", ()))
            for prefix, value in section.get("psr-4", {}).items():
                folders = value if isinstance(value, list) else [value]
                prefixes += [(prefix.replace("\\", "/"), str(folder)) for folder in folders]
    return prefixes, files


class Php(Resolver):
    manifests = ("composer.json", "composer.lock", "phpunit.xml", "phpunit.xml.dist")

    def links(self, path: str, test_file: str) -> list[Link]:
        classes, required = self.tree.parsed(path, _scan)
        links = list(map(self._class, classes))
        for name in required:
            beside = join(parent(path), name)
            tail = join(name).replace("../", "")
            file = beside if self.tree.key(beside) else nearest(self.tree.ending(tail), path)
            links.append(Link(name, (file,) if file else (), reexport=True))
        for manifest in self.around(path, "composer.json"):
            always = (join(parent(manifest), f) for f in self.tree.parsed(manifest, _autoload)[1])
            links.append(Link("", tuple(filter(self.tree.key, always))))
        return links

    def setup_files(self, test_file: str) -> list[str]:
        return self.around(test_file, "bootstrap.php", "Pest.php")

    def owns(self, module: str) -> bool:
        return any(prefix and module.startswith(prefix) for prefix, _ in self._prefixes)

    def tests_named(self, classname: str, name: str) -> list[str]:
        files = self._class(tuple(re.split(r"[.\\]", classname))).files
        return [file for file in files if not is_product(file)]

    @cached_property
    def _prefixes(self) -> list[tuple[str, str]]:
        return [
            (prefix, join(parent(manifest), folder))
            for manifest in self.tree.by_name.get("composer.json", [])
            if "vendor/" not in manifest
            for prefix, folder in self.tree.parsed(manifest, _autoload)[0]
        ]

    def _class(self, steps: Steps) -> Link:
        """By PSR-4, or else in a file of the class's name that declares its namespace."""
        name = "/".join(steps)
        homes = [
            join(folder, name.removeprefix(prefix))
            for prefix, folder in self._prefixes
            if name.startswith(prefix)
        ]
        files = [f"{home}.php" for home in homes if self.tree.key(f"{home}.php")] or [
            file
            for file in self.tree.by_name.get(f"{steps[-1]}.php", ())
            if steps in self.tree.parsed(file, _scan)[0] and "vendor/" not in file
        ]
        return Link("::".join(steps), tuple(files), absent=() if files else tuple(homes))
