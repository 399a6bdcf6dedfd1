"""Who owns a file, by CODEOWNERS."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from whyred_store.text import clean
from whyred_triage.checkout.files import Files

if TYPE_CHECKING:
    from pathspec import Pattern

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
        self._patterns: dict[str, Pattern | None] = {}
        self._known: dict[str, tuple[str, ...]] = {}
        defaults: tuple[str, ...] = ()
        for line in map(str.strip, text.splitlines()):
            pattern, *rest = FIELD.findall(line.partition(" #")[0]) or ["#"]
            owners = tuple(clean(owner) for owner in rest if "@" in owner)
            if SECTION.match(line):
                self._sections.append([])
                defaults = owners
            elif not pattern.startswith("#") and pattern.count("*") <= MOST_WILDCARDS:
                self._sections[-1].append((pattern, owners or defaults))

    def of(self, path: str) -> tuple[str, ...]:
        """In each section, the last rule that matches decides."""
        if path not in self._known:
            last = (
                next((owners for rule, owners in reversed(rules) if self._matches(rule, path)), ())
                for rules in self._sections
            )
            self._known[path] = tuple(dict.fromkeys(owner for owners in last for owner in owners))
        return self._known[path]

    def _matches(self, rule: str, path: str) -> bool:
        if rule not in self._patterns:
            from pathspec import GitIgnoreSpec

            self._patterns[rule] = None
            with suppress(ValueError, re.error):
                self._patterns[rule] = GitIgnoreSpec.from_lines([rule]).patterns[0]
        pattern = self._patterns[rule]
        # Unlike in .gitignore, `docs/*` stops at the folder's own files.
        too_deep = (
            rule.endswith("/*")
            and "**" not in rule
            and path.count("/") > rule.lstrip("/").count("/")
        )
        return bool(pattern and pattern.include and not too_deep and pattern.match_file(path))


def owners_of(tree: Files, path: str) -> tuple[str, ...]:
    file = next((place for place in PLACES if tree.key(place)), "")
    return tree.parsed(file, Owners).of(path) if file else ()
