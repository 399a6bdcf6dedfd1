"""Who owns a file, by CODEOWNERS."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cache
from typing import Any

from whyred_store.text import clean
from whyred_triage.checkout.files import Files

PLACES = (
    ".github/CODEOWNERS",
    "CODEOWNERS",
    "docs/CODEOWNERS",
    ".gitlab/CODEOWNERS",
    ".bitbucket/CODEOWNERS",
)
FIELD = re.compile(r"(?:\\.|\S)+")
#: GitLab's `[Section][approvals] @default-owners`.
SECTION = re.compile(r"\^?\[[^\]]+\](?:\[\d+\])?(?=\s|$)")
#: Matching time grows steeply with a pattern's wildcards.
MOST_WILDCARDS = 6


class Owners:
    def __init__(self, text: str, _: str) -> None:
        self._sections: list[list[tuple[str, tuple[str, ...]]]] = [[]]
        self.is_utf8 = "\0" not in text
        self.of = cache(self._of)
        defaults: tuple[str, ...] = ()
        for line in map(str.strip, text.splitlines()):
            pattern, *rest = FIELD.findall(line.partition(" #")[0]) or ["#"]
            owners = tuple(clean(owner) for owner in rest if "@" in owner)
            if SECTION.match(line):
                self._sections.append([])
                defaults = owners
            elif not pattern.startswith("#") and pattern.count("*") <= MOST_WILDCARDS:
                self._sections[-1].append((pattern, owners or defaults))

    def _of(self, path: str) -> tuple[str, ...]:
        """In each section, the last rule that matches decides."""
        last = (
            next((owners for rule, owners in reversed(rules) if _matches(rule, path)), ())
            for rules in self._sections
        )
        return tuple(dict.fromkeys(owner for owners in last for owner in owners))


def _matches(rule: str, path: str) -> bool:
    # Unlike in .gitignore, `docs/*` stops at the folder's own files.
    is_shallow = rule.endswith("/*") and "**" not in rule
    too_deep = is_shallow and path.count("/") > rule.lstrip("/").count("/")
    return not too_deep and any(each.include and each.match_file(path) for each in _patterns(rule))


@cache
def _patterns(rule: str) -> list[Any]:
    from pathspec import GitIgnoreSpec

    with suppress(ValueError, re.error):
        return list(GitIgnoreSpec.from_lines([rule]).patterns)
    return []


def owners_of(tree: Files, path: str, warnings: list[str] | None = None) -> tuple[str, ...]:
    file = next((place for place in PLACES if tree.key(place)), "")
    if not file:
        return ()
    owners = tree.parsed(file, Owners)
    if owners.is_utf8:
        return owners.of(path)
    warning = f"{file} is not UTF-8 text, so it names no owners. Save it as UTF-8."
    if warnings is not None and warning not in warnings:
        warnings.append(warning)
    return ()
