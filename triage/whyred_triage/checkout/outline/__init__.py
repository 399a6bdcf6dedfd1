"""Outlines any file: code by its parser, data by its keys, and the rest line by line."""

from __future__ import annotations

import json
from contextlib import suppress
from pkgutil import resolve_name

from whyred_store.records import digest
from whyred_triage.checkout.memory import kept
from whyred_triage.checkout.outline.model import SYNTAX, TEXT, Outline, Place
from whyred_triage.languages import Language, language_of

LONGEST_PARSED = 400_000
UNPARSED = "could not be parsed in full"
#: For files that are in no `Language`.
COMMENT_STARTS = {
    **dict.fromkeys("sh yml yaml toml ini cfg conf properties env tf ex exs feature".split(), "#"),
    **dict.fromkeys("gradle kts dart scss proto mod".split(), "//"),
    **dict.fromkeys("sql lua".split(), "--"),
}
INDENT_MATTERS = frozenset({"py", "yml", "yaml", "fs"})
_PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)


@kept
def outline(text: str, extension: str) -> Outline:
    if _is_opaque(text):
        return _opaque(text)
    language, flaw = language_of(extension), ""
    try:
        if language.grammar == "python":
            from whyred_triage.checkout.outline import python

            return python.outline(text)
        if language.grammar:
            return _tree(text, language)
        if extension in ("json", "toml"):
            return _keys(text, extension)
    except ModuleNotFoundError as error:
        package = str(error.name).replace("_", "-")
        flaw = f"cannot be parsed until you run `pip install {package}`"
    except _PARSE_ERRORS:
        flaw = UNPARSED if language.is_code else ""  # settings are often JSON with comments
    result = _lines(text, extension)
    result.flaw = flaw
    return result


def _tree(text: str, language: Language) -> Outline:
    from whyred_triage.checkout.outline import braces, syntax

    root = syntax.parse(text, language.grammar)
    result: Outline = (
        resolve_name(f"{__name__}.{language.reader}")().outline_of(root)
        if language.reader
        else braces.outline(root, language.grammar)
    )
    result.flaw = "" if syntax.is_sound(root) else UNPARSED
    return result


def changed_parts(before: str, after: str, extension: str) -> tuple[Outline, Outline] | None:
    """Outlines of two versions that leave out what both share, if that can be told unparsed."""
    if language_of(extension).grammar == "python" and not any(map(_is_opaque, (before, after))):
        from whyred_triage.checkout.outline import excerpts

        with suppress(*_PARSE_ERRORS):
            return excerpts.outlines(before, after)
    return None


@kept
def part_of_tests(text: str, _: str, name: str) -> Outline:
    """A Python file's tests of this name or, with no name, what all its tests share."""
    if not _is_opaque(text):
        from whyred_triage.checkout.outline import single

        with suppress(*_PARSE_ERRORS):
            return single.only(text, name) if name else single.shared(text)
    return Outline(flaw=UNPARSED)


@kept
def plain_tests(text: str, extension: str) -> dict[str, tuple[Place, int]]:
    """The tests whose place and line can be told without parsing, by name."""
    if extension != "py" or _is_opaque(text):
        return {}
    from whyred_triage.checkout.outline import single

    return single.located(text)


@kept
def length(text: str, _: str) -> int:
    return len(text)


def _is_opaque(text: str) -> bool:
    return len(text) > LONGEST_PARSED or "\0" in text or "\ufffd" in text[:8]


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
    import tomllib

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
