"""Data and settings files that code names in its strings."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from itertools import islice

from whyred_triage.checkout.files import Files
from whyred_triage.checkout.memory import kept
from whyred_triage.checkout.paths import (
    ancestors,
    basename,
    is_code,
    is_product,
    join,
    nearest,
    parent,
)

COMMENT_LINE = re.compile(r"\n[ \t]*+(?:#|//(?!go:embed)|/?\*).*")
LITERAL = re.compile(r'"([\w./*${}%-]{3,200}+)(?=["\n])')
PLACEHOLDER = re.compile(r"\$?\{[\w.]*\}|%[sdv]")
FILE_NAME = re.compile(r"\.[a-z][a-z0-9]{1,9}$")
MOST_IN_FOLDER = 200


@kept
def scan(text: str, extension: str) -> list[str]:
    code = COMMENT_LINE.sub("", f"\n{text}")
    # One fixed character is found many times faster than a choice.
    code = code.replace("'", '"').replace("`", '"')
    code = code.replace("go:embed ", '"') if extension == "go" else code
    return sorted({PLACEHOLDER.sub("*", literal) for literal in set(LITERAL.findall(code))})


def named_by(tree: Files, path: str) -> tuple[list[str], list[str]]:
    """The files that the code in `path` names, and the file names in it that lead nowhere."""
    files, absent = [], []
    homes = list(map(tree.listing, ancestors(path)[:3]))
    for literal in tree.parsed(path, scan) if is_code(path) else ():
        start = literal.partition("/")[0]
        if "." not in literal and "*" not in literal and not any(start in each for each in homes):
            continue  # most strings are plain words
        tail = join(literal).replace("../", "").removeprefix("*/")
        if "*" in tail:
            files += _matching(tree, path, tail)
        elif not FILE_NAME.search(tail):
            files += _in_folder(tree, path, literal)
        elif found := _file(tree, path, literal, tail):
            files.append(found)
        else:
            absent.append(basename(tail))
    return files, absent


def _file(tree: Files, path: str, literal: str, tail: str) -> str:
    beside = join(parent(path), literal)
    found = beside if tree.key(beside) else nearest(tree.ending(tail), path)
    # A script that a test starts counts. Product code names source files for other reasons.
    return "" if is_code(found) and is_product(path) else found


def _in_folder(tree: Files, path: str, literal: str) -> list[str]:
    for home in ancestors(path)[:3]:
        if literal.partition("/")[0] not in ("..", ".", *tree.listing(home)):
            continue
        folder = join(home, literal)
        if tree.listing(folder) and not f"{path}/".startswith(f"{folder}/".lstrip("/")):
            files = list(islice(tree.walk(folder), MOST_IN_FOLDER))
            holds_code = any(is_code(file) for file in files)
            return [] if holds_code or basename(folder) in ("doc", "docs") else files
    return []


def _matching(tree: Files, path: str, pattern: str) -> list[str]:
    if not FILE_NAME.search(pattern) or is_code(pattern) or pattern.count("*") > 3:
        return []
    # A bare `*.json` says too little to look beyond the file's own folder.
    for home in ancestors(path)[: 3 if "/" in pattern else 1]:
        files = islice(tree.walk(home), 10 * MOST_IN_FOLDER)
        if found := [file for file in files if fnmatchcase(f"/{file}", f"*/{pattern}")]:
            return found[:MOST_IN_FOLDER]
    return []
