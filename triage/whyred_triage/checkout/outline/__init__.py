"""Parses any file into an outline."""

from __future__ import annotations

from whyred_triage.checkout.outline import plain
from whyred_triage.checkout.outline.model import Outline
from whyred_triage.languages import language_of

LONGEST_PARSED = 400_000


def outline(text: str, extension: str) -> Outline:
    if len(text) > LONGEST_PARSED or "\0" in text or "\ufffd" in text[:8]:
        return plain.opaque(text)
    grammar = language_of(extension).grammar
    try:
        if grammar == "python":
            from whyred_triage.checkout.outline import python

            return python.outline(text)
        if grammar:
            from whyred_triage.checkout.outline import braces

            return braces.outline(text, grammar)
        if extension in ("json", "toml"):
            return plain.keys(text, extension)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        pass  # a file that does not parse can still be compared line by line
    return plain.lines(text, extension)
