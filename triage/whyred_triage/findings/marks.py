"""The decorators and tags in a test's source. pytest and JUnit leave them out of their reports."""

from __future__ import annotations

import re
from functools import lru_cache

from whyred_store.records import Case
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.checkout.outline import outline
from whyred_triage.checkout.outline.model import Outline
from whyred_triage.checkout.paths import extension
from whyred_triage.checkout.testfile import find_place

_WORDS = "security|severity|owasp|cwe|critical|high|medium|low|info"
_WORTH_PARSING = re.compile(rf"(?i)[@.\"'](?:{_WORDS})")
_WITH_ARGUMENTS = ("security", "severity", "owasp", "cwe")
_TAG_HOLDERS = ("tag", "tags", "category")


def source_marks(checkout: Checkout, commit: str, file: str, case: Case) -> list[str]:
    parsed = _outline(checkout, commit, file) if file else None
    place = find_place(parsed, case) if parsed else ()
    found: list[str] = []
    for unit in parsed.around(place) if parsed and place else ():
        for mark in unit.marks:
            if mark.name.lower() in _TAG_HOLDERS:
                found += mark.arguments
            else:
                arguments = mark.arguments if mark.name.lower() in _WITH_ARGUMENTS else ()
                found.append(" ".join([mark.name, *arguments]))
    return found


@lru_cache(16)
def _outline(checkout: Checkout, commit: str, file: str) -> Outline | None:
    text = checkout.source(commit, file) or ""
    return outline(text, extension(file)) if _WORTH_PARSING.search(text) else None
