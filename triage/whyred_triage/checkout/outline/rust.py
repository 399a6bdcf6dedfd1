"""Outlines of Rust files."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from tree_sitter import Node

from whyred_triage.checkout.outline.model import Mark, Unit
from whyred_triage.checkout.outline.reader import IGNORED, Outliner, members
from whyred_triage.checkout.outline.syntax import field, line_of, strings_in, text_of

TYPES = ("struct_item", "enum_item", "union_item")
VALUES = ("const_item", "static_item", "type_item", "macro_definition")
#: The last name in `#[tokio::test(..)]` or `&mut shop::Cart<T>`.
LAST_NAME = re.compile(r"(\w+)\s*(?:[<(\]=]|$)")


class RustReader(Outliner):
    binders: ClassVar[Mapping[str, str]] = {"let_declaration": "pattern", "parameter": "pattern"}

    def declare_all(self, nodes: Sequence[Node], owner: Unit, lead: Sequence[Node] = ()) -> None:
        attributes = []
        for node in nodes:
            if node.type == "attribute_item":
                attributes.append(node)
            elif node.type not in IGNORED:
                self.declare(node, owner, [*lead, *attributes])
                attributes = []

    def declare(self, node: Node, owner: Unit, lead: Sequence[Node]) -> None:
        kind, name = node.type, field(node, "name")
        if kind in ("function_item", "function_signature_item"):
            marks = _marks(lead)
            is_test = any(mark.name.endswith(("test", "test_case")) for mark in marks)
            unit = self.define(node, owner, name, "test" if is_test else "function", [*lead, node])
            unit.marks += marks
            # An operator, a format or a drop calls a trait's method without naming it.
            in_trait = any(each.type != "attribute_item" for each in lead)
            unit.implicit = not is_test and (in_trait or any(m.name == "ctor" for m in marks))
        elif kind in TYPES or kind in VALUES:
            self.define(node, owner, name, "class" if kind in TYPES else "value", [*lead, node])
        elif kind == "impl_item":
            unit = self.define(node, owner, _last_name(field(node, "type")), "class", ())
            self.declare_all(members(node), unit, [*lead, *node.children_by_field_name("trait")])
        elif kind == "mod_item" and not node.child_by_field_name("body"):
            self.define(node, owner, f"mod {name}", "import", [*lead, node]).implicit = True
        elif kind in ("mod_item", "trait_item"):
            self.declare_all(members(node), self.enclose(node, owner, name, lead))
        elif kind == "use_declaration":
            self.use(node, owner, field(node, "argument"), [*lead, *node.named_children[:-1]])
        else:
            super().declare(node, owner, lead)


def _marks(lead: Sequence[Node]) -> list[Mark]:
    attributes = (node for node in lead if node.type == "attribute_item")
    return [Mark(_last_name(text_of(n)), tuple(strings_in(n)), line_of(n)) for n in attributes]


def _last_name(text: str) -> str:
    found = LAST_NAME.search(text[:200])
    return found[1] if found else text
