"""Rust's crates and modules."""

from __future__ import annotations

import re
import tomllib
from contextlib import suppress
from functools import cached_property

from whyred_triage.checkout.imports.model import Link, Resolver
from whyred_triage.checkout.imports.packages import vocabulary
from whyred_triage.checkout.outline.grouped import used_paths
from whyred_triage.checkout.paths import basename, join, parent

COMMENT = re.compile(r"(?<!\S)//.*")
USE = re.compile(r"(?:^|(?<=[\s{;]))(pub(?:\([\w :]*\))?\s+)?use\s+([\w\s:,*{}]++);")
MOD = re.compile(r"\bmod\s+(\w+)\s*;")
PATH = re.compile(r"(?<![\w:])\w++(?:::\w++)+")
#: Each file in one of these is a crate of its own.
TARGETS = ("tests", "benches", "examples", "bin")

Steps = tuple[str, ...]


def _scan(text: str, _: str) -> tuple[list[str], dict[Steps, str]]:
    """The modules declared, and the paths used, each with the name that passes it on, if any."""
    text = COMMENT.sub("", text)
    uses = [(bool(public), *each) for public, use in USE.findall(text) for each in used_paths(use)]
    bound = {name: steps for _, name, steps in uses}
    written = (path.split("::") for path in PATH.findall(USE.sub("", text)))
    paths = {(*bound.get(first, (first,)), *rest): "" for first, *rest in written}
    return MOD.findall(text), paths | {steps: name * public for public, name, steps in uses}


def _package(text: str, _: str) -> tuple[str, str, str]:
    """A manifest's name, and the name and root file of its library."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        manifest = tomllib.loads(text)
        name, library = manifest["package"]["name"], manifest.get("lib", {})
        root = str(library.get("path", "src/lib.rs"))
        return str(name), library.get("name", name).replace("-", "_"), root
    return "", "", "src/lib.rs"


class Rust(Resolver):
    manifests = ("Cargo.toml", "Cargo.lock", "build.rs", "rust-toolchain.toml")

    def links(self, path: str, test_file: str) -> list[Link]:
        modules, paths = self.tree.parsed(path, _scan)
        # Any file of a crate may implement a trait, and so run unnamed.
        links = [Link("crate", self._roots(path), incidental=True)]
        for name in modules:
            child = self._child(path, name)
            gone = () if child else (join(_folder(path), name),)
            links.append(Link(name, (child,) if child else (), absent=gone))
        for steps, exported in paths.items():
            files = tuple(self._descend(start, steps[1:]) for start in self._starts(path, steps[0]))
            names = (exported,) if exported not in ("", "*") else ()
            links.append(Link("::".join(steps), files, names, reexport=bool(exported)))
        return links

    def tests_named(self, classname: str, name: str) -> list[str]:
        """nextest's class is `crate`, `crate::test` or `crate::bin/name`; libtest's, a module."""
        crate, _, target = classname.partition("::")
        *modules, function = name.split("::")
        folders = [folder for folder, package in self._packages.items() if package[0] == crate]
        if not folders:
            folders, modules, target = list(self._packages), [*classname.split("::"), *modules], ""
        stems = [f"src/{target}"] if "/" in target else [f"tests/{target or crate}"]
        roots = [f"{stem}{ending}" for stem in stems for ending in (".rs", "/main.rs")]
        for folder in folders:
            own = [self._packages[folder][2], "src/main.rs"]
            for root in [*roots, *own] if target else [*own, *roots]:
                file = self._descend(join(folder, root), tuple(modules))
                if function in self.tree.parsed(file, vocabulary):
                    return [file]
        return []

    @cached_property
    def _packages(self) -> dict[str, tuple[str, str, str]]:
        files = self.tree.by_name.get("Cargo.toml", [])
        return {parent(file): self.tree.parsed(file, _package) for file in files}

    @cached_property
    def _libraries(self) -> dict[str, str]:
        return {name: join(folder, root) for folder, (_, name, root) in self._packages.items()}

    def _roots(self, path: str) -> tuple[str, ...]:
        if basename(parent(path)) in TARGETS and "/src/tests/" not in f"/{path}":
            return (path,)
        roots = self.around(path, "lib.rs", "main.rs")
        return tuple(root for root in roots if parent(root) == parent(roots[0]))

    def _starts(self, path: str, first: str) -> tuple[str, ...]:
        if first == "crate":
            return self._roots(path)
        if first == "self":
            return (path,)
        if first == "super":  # in an inline module, that is the file itself
            return path, *self._above(path)
        found = self._child(path, first) or self._libraries.get(first, "")
        return (found,) if self.tree.key(found) else ()

    def _above(self, path: str) -> tuple[str, ...]:
        folder = parent(_folder(path))
        files = (f"{folder}.rs", *(join(folder, f"{name}.rs") for name in ("mod", "lib", "main")))
        return tuple(filter(self.tree.key, files))

    def _descend(self, file: str, steps: Steps) -> str:
        """The file of the innermost module on the path that has one."""
        for step in steps:
            below = (
                next(iter(self._above(file)), "") if step == "super" else self._child(file, step)
            )
            if not below:
                break
            file = below
        return file

    def _child(self, path: str, name: str) -> str:
        folders = (_folder(path), *([parent(path)] if basename(parent(path)) in TARGETS else ()))
        files = (join(folder, name + end) for folder in folders for end in (".rs", "/mod.rs"))
        return next(filter(self.tree.key, files), "")


def _folder(path: str) -> str:
    """Where a module's own modules are."""
    is_index = basename(path) in ("lib.rs", "main.rs", "mod.rs")
    return parent(path) if is_index else path.removesuffix(".rs")
