"""Parsing XML and JSON within the limits."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from whyred_store.errors import WhyredError
from whyred_store.readers.formats import XML_START, from_root
from whyred_store.readers.report import MAX_DEPTH, TOO_DEEP
from whyred_store.text import clean

_CHUNK = 256 * 1024
#: The elements made from so much are still in the processor's cache when they are read.
_QUICK_CHUNK = 12 * 1024
_REFERENCE = re.compile(r"&#(?:x([0-9a-fA-F]{1,6})|([0-9]{1,7}));")
_JSON_START = re.compile(r"^[ \t]*+(?:\{|\[\s*+[\[\]{])", re.MULTILINE)
_END_TAG = re.compile(r"</[\w:-]++>")
_VISIBLE = re.compile(r"\S")


class IllFormedError(WhyredError):
    """The XML parser gave up."""


def raw_chunks(stream: IO[bytes]) -> Iterator[bytes]:
    size = _QUICK_CHUNK
    while chunk := stream.read(size):
        yield chunk
        # Expat reads an unfinished tag from its start again with each chunk.
        size = _QUICK_CHUNK if b"<" in chunk else min(2 * size, 16 * _CHUNK)


def lines(stream: IO[bytes]) -> io.TextIOWrapper:
    """The stream as text, from its start."""
    stream.seek(0)
    encoding = json.detect_encoding(stream.read(4))
    stream.seek(0)
    return io.TextIOWrapper(stream, encoding, errors="replace")


def mended_chunks(stream: IO[bytes]) -> Iterator[str]:
    """The text without what XML forbids: control codes, and lines before and after the root."""
    with lines(stream) as source:
        pending = from_root(source.read(_CHUNK))
        while pending:
            following = source.read(_CHUNK)
            # Cut after a tag or a line where possible, so that no reference is split.
            cut = max(following.find(">", 0, 4096), following.find("\n", 0, 4096)) + 1
            chunk = clean(_REFERENCE.sub(_expose_forbidden, pending + following[:cut]))
            pending = following[cut:] or source.read(_CHUNK)
            yield chunk if pending else _without_trailer(chunk)


def _without_trailer(last: str) -> str:
    """The start of a second report is left in, so that it is refused and not lost."""
    end = max((tag.end() for tag in _END_TAG.finditer(last)), default=len(last))
    return last if "<?xml" in last[end:] or re.search(XML_START, last[end:]) else last[:end]


def _expose_forbidden(reference: re.Match[str]) -> str:
    code = int(reference[1], 16) if reference[1] else int(reference[2])
    is_forbidden = (code < 32 and chr(code) not in "\t\n\r") or 0xD800 <= code < 0xE000
    return chr(code) if is_forbidden or code in (0xFFFE, 0xFFFF) else reference[0]


def growing_tree(chunks: Iterable[str | bytes]) -> Iterator[tuple[Element, bool]]:
    """Yield the root after each chunk, and whether it is whole. Finished parts may be removed.

    The whole root's `tail` holds the document's comments, one a line.
    """
    comments: list[str] = []
    builder = TreeBuilder(comment_factory=comments.append)  # type: ignore[arg-type]
    holder = builder.start("document", {})
    parser = XMLParser(target=builder)
    try:
        for chunk in chunks:
            parser.feed(chunk)
            element, depth = holder, 0
            while len(element):
                element, depth = element[-1], depth + 1
            if depth > MAX_DEPTH:
                raise WhyredError(TOO_DEEP)
            if depth:
                yield holder[0], False
        parser.close()
    except (ParseError, ValueError, LookupError) as error:
        raise IllFormedError(f"its XML is cut off or damaged ({error})") from error
    holder[0].tail = "\n".join(comments)
    yield holder[0], True


def whole_tree(chunks: Iterable[str | bytes]) -> Element:
    """The root, with namespaces dropped."""
    root = next(root for root, is_whole in growing_tree(chunks) if is_whole)
    level = [root]
    for _ in range(MAX_DEPTH):
        for element in level:
            element.tag = element.tag.rpartition("}")[2]
        level = [child for element in level for child in element]
    if level:
        raise WhyredError(TOO_DEEP)
    return root


def json_documents(source: str) -> list[Any]:
    """Every JSON value in the text: one, one a line, or pages written one after another."""
    decoder, documents = json.JSONDecoder(strict=False), []
    start = _JSON_START.search(source) or _VISIBLE.search(source)
    try:
        while start:
            document, end = decoder.raw_decode(source, _first_visible(start))
            documents.append(document)
            start = _VISIBLE.search(source, end)
            if start and start[0] not in "{[":
                start = _JSON_START.search(source, end)
    except RecursionError:
        raise WhyredError(TOO_DEEP) from None
    except ValueError as error:
        raise WhyredError(f"its JSON is cut off or damaged ({error})") from error
    _check_depth(documents)
    return documents


def _first_visible(match: re.Match[str]) -> int:
    return match.end() - len(match[0].lstrip())


def _check_depth(level: list[Any]) -> None:
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if type(child) is dict or type(child) is list
        ]
    if level:
        raise WhyredError(TOO_DEEP)
