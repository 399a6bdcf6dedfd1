"""Java, Kotlin and Go, where a file sees its whole package without importing it."""

from __future__ import annotations

import re
from functools import cached_property

from whyred_triage.checkout.imports.data import COMMENT_LINE
from whyred_triage.checkout.imports.model import Link, Resolver
from whyred_triage.checkout.memory import kept
from whyred_triage.checkout.outline.model import words_in
from whyred_triage.checkout.paths import basename, extension, is_test, join, parent, stem
from whyred_triage.languages import LANGUAGES

JVM = " ".join(each.suffixes for each in LANGUAGES if each.resolver == "packages:Jvm").split()
JVM_PACKAGE = re.compile(r"^package[ \t]+([\w.]+)", re.MULTILINE)
#: An import, or a class that is named in full where it is used.
JVM_IMPORT = re.compile(
    r"^import[ \t]+(?:static[ \t]+)?([\w.]+)|(?<![\w.])((?:[a-z]\w*+\.){2,20}+[A-Z]\w*)",
    re.MULTILINE,
)
SOURCE_ROOT = re.compile(r"(?:^|/)(?:java|kotlin|scala|groovy)/")
KOTLIN_NAME = re.compile(r"\b(?:fun|class|object|interface|val)[ \t]+(?:\w+\.)?(\w+)")
GO_IMPORTS = re.compile(r"^import[ \t]*(\([^()]*+\)|.*)", re.MULTILINE)
GO_PATH = re.compile(r'^[^"\n/]*"([^"\n]+)"', re.MULTILINE)
GO_MODULE = re.compile(r"^module[ \t]+\"?([^\s\"]+)", re.MULTILINE)


@kept
def vocabulary(text: str, _: str) -> set[str]:
    return words_in(text)


@kept
def _jvm_header(text: str, _: str) -> tuple[str, list[str]]:
    package = JVM_PACKAGE.search(text)
    found = JVM_IMPORT.findall(COMMENT_LINE.sub("", f"\n{text}"))
    names = dict.fromkeys(imported.rstrip(".") or in_full for imported, in_full in found)
    return package[1] if package else "", list(names)


def _kotlin_names(text: str, _: str) -> set[str]:
    return set(KOTLIN_NAME.findall(text))


@kept
def _go_imports(text: str, _: str) -> list[str]:
    return [path for block in GO_IMPORTS.findall(text) for path in GO_PATH.findall(block)]


class Jvm(Resolver):
    manifests = ("pom.xml", "build.gradle", "build.gradle.kts", "gradle.properties")

    def links(self, path: str, test_file: str) -> list[Link]:
        package, imports = self.tree.parsed(path, _jvm_header)
        words = self.tree.parsed(path, vocabulary)
        own = self._packages.get(package, []) if package else []
        neighbours = list(dict.fromkeys([*own, *self._sources(parent(path))]))
        links = [
            Link(package, self._named(neighbours, words), absent=self._homes(neighbours, words)),
            Link(package, tuple(file for file in neighbours if not is_test(file)), incidental=True),
        ]
        for name in imports:
            files = self._packages.get(self._package_of(name), [])
            wanted = words if name in self._packages else set(name.split("."))
            links.append(Link(name, self._named(files, wanted), absent=self._homes(files, wanted)))
        return links

    def setup_files(self, test_file: str) -> list[str]:
        module = test_file.rpartition("src/")[0]
        folders = (join(module, "src", part, "resources") for part in ("main", "test"))
        files = (file for folder in folders for file in self.tree.files_in(folder))
        return [file for file in files if basename(file).startswith("application")]

    def owns(self, module: str) -> bool:
        return bool(self._package_of(module.replace("/", ".")))

    @cached_property
    def _packages(self) -> dict[str, list[str]]:
        packages: dict[str, list[str]] = {}
        for name, paths in self.tree.by_name.items():
            for path in paths if name.rpartition(".")[2] in JVM else ():
                folder = parent(SOURCE_ROOT.split(path, maxsplit=1)[-1].removeprefix("src/"))
                packages.setdefault(folder.replace("/", "."), []).append(path)
        return packages

    def _package_of(self, name: str) -> str:
        parts = name.split(".")
        options = (".".join(parts[: len(parts) - cut]) for cut in range(min(3, len(parts))))
        return next((option for option in options if option in self._packages), "")

    def _sources(self, folder: str) -> list[str]:
        return [file for file in self.tree.files_in(folder) if extension(file) in JVM]

    def _named(self, files: list[str], words: set[str]) -> tuple[str, ...]:
        return tuple(
            file
            for file in files
            if basename(stem(file)) in words
            or (
                file.endswith(".kt")
                and not is_test(file)
                and not words.isdisjoint(self.tree.parsed(file, _kotlin_names))
            )
        )

    def _homes(self, files: list[str], words: set[str]) -> tuple[str, ...]:
        classes = [word for word in words if word[0].isupper()]
        return tuple(f"{folder}/{name}" for folder in set(map(parent, files)) for name in classes)


class Go(Resolver):
    manifests = ("go.mod", "go.sum", "go.work")

    def links(self, path: str, test_file: str) -> list[Link]:
        folders, foreign = {"": parent(path)}, []
        for name in self.tree.parsed(path, _go_imports):
            if (folder := self._folder_of(name)) is not None:
                folders[name] = folder
            else:
                foreign.append(Link(name))
        return foreign + [
            Link(name, self._sources(folder), absent=(join(folder, "*"),))
            for name, folder in folders.items()
        ]

    def setup_files(self, test_file: str) -> list[str]:
        return [f for f in self.tree.files_in(parent(test_file), "_test.go") if f != test_file]

    def owns(self, module: str) -> bool:
        return self._folder_of(module) is not None

    def tests_named(self, classname: str, name: str) -> list[str]:
        folder = self._folder_of(classname.partition(" ")[0])
        return [] if folder is None else self.tree.files_in(folder, "_test.go")

    def _folder_of(self, package: str) -> str | None:
        for module, folder in self._modules:
            if f"{package}/".startswith(f"{module}/"):
                return join(folder, package.removeprefix(module))
        return None

    @cached_property
    def _modules(self) -> list[tuple[str, str]]:
        """Each module's path and folder, the longest path first."""
        files = self.tree.by_name.get("go.mod", [])
        found = ((GO_MODULE.search(self.tree.text(file) or ""), file) for file in files)
        return sorted(((match[1], parent(file)) for match, file in found if match), reverse=True)

    def _sources(self, folder: str) -> tuple[str, ...]:
        return tuple(file for file in self.tree.files_in(folder, ".go") if not is_test(file))
