"""What the outlines of Rust, Ruby, PHP, C and C++ share: from a syntax tree to units of tokens."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from tree_sitter import Node

from whyred_triage.checkout.outline.grouped import used_paths
from whyred_triage.checkout.outline.model import MEMBER, NUMBER, SYNTAX, TEXT, Kind, Outline, Unit
from whyred_triage.checkout.outline.syntax import descendants, field, line_of, text_of

IGNORED = frozenset("comment line_comment block_comment , ' \"".split())
TEXTS = frozenset(
    "string_content raw_string_content heredoc_content nowdoc_string text simple_symbol "
    "hash_key_symbol system_lib_string".split()
)
NAMES = ("identifier", "constant", "name", "instance_variable")
BEFORE_MEMBER = ("<.", "<&.", "<->", "<?->", "<::")
CALLED = re.compile(r"\b(\w++)\s*+\(")


class Outliner:
    """A language's reader overrides `declare`."""

    #: The nodes that bind a local name, and the field that holds it.
    binders: ClassVar[Mapping[str, str]] = {}

    def __init__(self) -> None:
        self.outline = Outline()

    def outline_of(self, root: Node) -> Outline:
        self.declare_all(root.named_children, self.outline.body)
        return self.outline

    def declare_all(self, nodes: Sequence[Node], owner: Unit, lead: Sequence[Node] = ()) -> None:
        """`lead` stands outside the declarations and bears on each: an attribute, an `#if`."""
        for node in nodes:
            if node.type not in IGNORED:
                self.declare(node, owner, lead)

    def declare(self, node: Node, owner: Unit, lead: Sequence[Node]) -> None:
        """A statement that defines nothing is part of its owner."""
        if node.is_error and node.child_count:  # whole definitions may lie among the pieces
            self.declare_all(node.children, owner, lead)
            return
        start = len(owner.tokens)
        self.read([*lead, node], owner)
        self.outline.note_statement(owner, start)

    def define(self, node: Node, owner: Unit, name: str, kind: Kind, parts: Iterable[Node]) -> Unit:
        unit = self.outline.unit((*owner.place, name), kind, line_of(node))
        self.read(parts, unit)
        if kind in ("function", "test"):
            unit.implicit |= kind == "function" and owner.kind == "class" and owner.implicit
            binding = (inner for inner in descendants(node) if inner.type in self.binders)
            bound = {field(inner, self.binders[inner.type]) for inner in binding}
            unit.local_names |= bound - set(CALLED.findall(text_of(node)))
        return unit

    def enclose(self, node: Node, owner: Unit, name: str, lead: Sequence[Node]) -> Unit:
        """A class or module with its heading. Its members are still to be declared."""
        body = node.child_by_field_name("body")
        heading = [child for child in node.children if child != body]
        return self.define(node, owner, name, "class", [*lead, *heading])

    def use(self, node: Node, owner: Unit, clause: str, lead: Sequence[Node]) -> None:
        for name, path in used_paths(clause):
            module = "::".join(path)
            unit = self.define(node, owner, module if name == "*" else name, "import", lead)
            unit.origin, unit.implicit = (module, path[-1]), True
            unit.tokens.append(TEXT + module)

    def read(self, nodes: Iterable[Node], unit: Unit) -> None:
        tokens = unit.tokens
        for node in nodes:
            kind = node.type
            if kind in IGNORED:
                continue
            if kind in TEXTS:
                tokens.append(TEXT + text_of(node).removeprefix(":" * (kind == "simple_symbol")))
            elif node.child_count and kind != "variable_name":
                tokens.append(SYNTAX + kind)
                self.read(node.children, unit)
                tokens.append("<end")
            elif text := text_of(node):
                tokens += self.leaf(node, text, bool(tokens) and tokens[-1] in BEFORE_MEMBER)

    def leaf(self, node: Node, text: str, is_member: bool) -> list[str]:
        if node.type.endswith(NAMES):
            return [MEMBER + text if is_member else text]
        return [(NUMBER if node.is_named else SYNTAX) + text]


def members(node: Node) -> list[Node]:
    body = node.child_by_field_name("body")
    return body.named_children if body else []
