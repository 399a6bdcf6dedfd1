"""Outlines any file: code by its parser, data by its keys, and the rest line by line."""

from __future__ import annotations

import json
import tomllib

from whyred_store.records import digest
from whyred_triage.checkout.outline.model import SYNTAX, TEXT, Outline, Place
from whyred_triage.languages import language_of

LONGEST_PARSED = 400_000
#: For files that are in no `Language`.
COMMENT_STARTS = {
    **dict.fromkeys("sh yml yaml toml ini cfg conf properties env tf ex exs feature".split(), "#"),
    **dict.fromkeys("gradle kts dart scss proto mod".split(), "//"),
    **dict.fromkeys("sql lua".split(), "--"),
}
INDENT_MATTERS = frozenset({"py", "yml", "yaml", "fs"})


def outline(text: str, extension: str) -> Outline:
    if len(text) > LONGEST_PARSED or "\0" in text or "\ufffd" in text[:8]:
        return _opaque(text)
    grammar = language_of(extension).grammar
    try:
        if grammar == "python":
            from whyred_triage.checkout.outline import python

            return python.outline(text)
        if grammar:
            from whyred_triage.checkout.outline import braces

            return braces.outline(text, grammar)
        if extension in ("json", "toml"):
            return _keys(text, extension)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        pass  # a file that does not parse can still be compared line by line
    return _lines(text, extension)


def _opaque(text: str) -> Outline:
    result = Outline()
    result.body.tokens.append(f"{SYNTAX}{digest(text)}")
    return result


def _lines(text: str, extension: str) -> Outline:
    result = Outline()
    comment = language_of(extension).comment or COMMENT_STARTS.get(extension)
    strip = str.rstrip if extension in INDENT_MATTERS else str.strip
    for line in text.split("\n"):
        code = line.strip()
        if not comment:
            result.body.tokens.append(TEXT + line)
        elif code and (not code.startswith(comment) or code.startswith("#!")):
            result.body.tokens.append(TEXT + strip(line))
    return result


def _keys(text: str, extension: str) -> Outline:
    result = Outline()
    _flatten(result, (), json.loads(text) if extension == "json" else tomllib.loads(text))
    return result


def _flatten(result: Outline, place: Place, value: object) -> None:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            _flatten(result, (*place, key), inner)
        return
    items = [len(value), *value] if isinstance(value, list) else [value]
    result.unit(place, "key").tokens.extend(f"{TEXT}{item!r}" for item in items)
