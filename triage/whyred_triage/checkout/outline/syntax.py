"""Tree-sitter's parsers, each loaded when first needed."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser

STRINGS = frozenset(
    {"string", "template_string", "string_literal", "interpreted_string_literal"}
    | {"raw_string_literal"}
)


def parse(text: str, grammar: str) -> Node:
    return Parser(_language(grammar)).parse(text.encode()).root_node


@cache
def _language(grammar: str) -> Language:
    package = import_module(f"tree_sitter_{'typescript' if grammar == 'tsx' else grammar}")
    # A package with several grammars has a function for each.
    return Language((getattr(package, f"language_{grammar}", None) or package.language)())


def is_sound(root: Node) -> bool:
    """Whether all of it was understood. The parser adds a `;` after a macro, and loses nothing."""
    stack = [root]
    while stack:
        node = stack.pop()
        if node.is_error or (node.is_missing and node.type != ";"):
            return False
        stack += [child for child in node.children if child.has_error or child.is_missing]
    return True


def text_of(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def field(node: Node, name: str) -> str:
    """The text of a named part, without quotes."""
    return text_of(node.child_by_field_name(name)).strip("'\"`")


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def descendants(node: Node) -> Iterator[Node]:
    stack = [node]
    while stack:
        current = stack.pop()
        yield current
        stack += reversed(current.named_children)


def strings_in(node: Node) -> list[str]:
    return [text_of(inner)[1:-1] for inner in descendants(node) if inner.type in STRINGS]
