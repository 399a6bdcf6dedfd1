"""What a path says about a file, and which file of the repository a foreign path means."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection
from functools import lru_cache
from urllib.parse import unquote

from whyred_triage.checkout.files import Files
from whyred_triage.languages import language_of

TEST_FILE = re.compile(r"[._-](?:test|spec|cy|e2e)\.\w+$|/__tests__/[^/]+$")
TEST_AREA = re.compile(
    r"(?:^|/)(?:tests?|specs?|e2e|cypress|testdata|__\w+__|\w+Test|[\w.]+\.Tests?)/|conftest\.py$"
)
PROSE = re.compile(
    r"\.(?:md|mdx|rst|adoc)$|^(?:docs?|changelog\.d|\.changeset)/"
    r"|(?:^|/)(?:readme|change(?:s|log)|history|news|licen[cs]e|notice|authors)(?:\.txt)?$",
    re.IGNORECASE,
)
HOUSEKEEPING = re.compile(
    r"(?:^|/)(?:\.(?!env|babelrc|swcrc)|CODEOWNERS$|Jenkinsfile$|azure-pipelines|renovate\.json"
    r"|whyred\.toml$|quarantine\.txt$|mkdocs\.yml$|eslint\.config|ruff\.toml$|codecov\.yml$)"
)
INSTALLED = re.compile(r"(?:^|/)(?:site|dist)-packages/")
FOREIGN = re.compile(r"(?:^|/)(?:node_modules|lib/python[\d.]+|pkg/mod|gems)/|^node:|^<")


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def basename(path: str) -> str:
    return path.rpartition("/")[2]


def extension(path: str) -> str:
    return posixpath.splitext(path)[1][1:].lower()


@lru_cache(65536)
def is_code(path: str) -> bool:
    return language_of(extension(path)).is_code


def stem(path: str) -> str:
    """The path as an import spells it: no extension, and a package by its folder."""
    return posixpath.splitext(path)[0].removesuffix("/__init__").removesuffix("/index")


def join(*parts: str) -> str:
    path = posixpath.normpath("/".join(part for part in parts if part)).lstrip("/")
    return "" if path == "." else path


def ancestors(path: str) -> list[str]:
    """The folders around a file, from its own to the root."""
    parts = path.split("/")
    return ["/".join(parts[:length]) for length in reversed(range(len(parts)))]


def is_test(path: str) -> bool:
    name, _, suffix = path.rpartition(".")
    own = language_of(suffix).test_file
    return bool(TEST_FILE.search(path) or (own and re.search(f"(?:{own})$", name)))


@lru_cache(65536)
def is_product(path: str) -> bool:
    """Whether the file may be part of what is tested."""
    return not is_test(path) and not any(k.search(path) for k in (TEST_AREA, PROSE, HOUSEKEEPING))


def nearest(paths: Collection[str], to: str) -> str:
    """The path that shares most leading folders with `to`, then the shortest."""
    if len(paths) < 2:
        return "".join(paths)
    return min(paths, key=lambda p: (-_shared(p.split("/"), to.split("/")), len(p), p))


def matches(tree: Files, spelled: str) -> list[str]:
    """The files that fit a foreign path equally well."""
    path = spelled[-1000:].strip().replace("\\", "/")
    if "://" in path:
        path = unquote(path.partition("://")[2].partition("?")[0])
    if INSTALLED.search(path):  # the project itself may have been installed before the run
        tail = INSTALLED.split(path)[-1]
        return [found for found in tree.ending(tail) if _is_import_root(tree, found, tail)]
    if not path or FOREIGN.search(path):
        return []
    parts = [part for part in join(path).split("/") if part != ".."]
    absolute = path.startswith("/") or path[1:3] == ":/"
    for direct in (join(tree.home, path), "/".join(parts)):
        if not absolute and tree.key(direct):
            return [direct]
    return _by_suffix(tree, parts) if parts else []


def _by_suffix(tree: Files, parts: list[str]) -> list[str]:
    fits: dict[int, list[str]] = {}
    for candidate in tree.by_name.get(parts[-1], ()):
        own = candidate.split("/")
        shared = _shared(own[::-1], parts[::-1])
        if shared > 1 or shared in (len(own), len(parts)) or parent(candidate) == tree.home:
            fits.setdefault(shared, []).append(candidate)
    return fits[max(fits)] if fits else []


def _is_import_root(tree: Files, found: str, tail: str) -> bool:
    return is_product(found) and not tree.key(join(found.removesuffix(tail), "__init__.py"))


def _shared(one: list[str], other: list[str]) -> int:
    unequal = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unequal, min(len(one), len(other)))
