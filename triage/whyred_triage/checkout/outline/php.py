"""Outlines of PHP files, with the tests of PHPUnit and Pest."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tree_sitter import Node

from whyred_triage.checkout.outline.model import NUMBER, Mark, Unit
from whyred_triage.checkout.outline.reader import Outliner, members
from whyred_triage.checkout.outline.syntax import descendants, field, line_of, strings_in, text_of

CLASSES = ("class_declaration", "interface_declaration", "trait_declaration", "enum_declaration")
INHERITANCE = ("base_clause", "class_interface_clause")
#: The lines of a doc comment that PHPUnit obeys.
ANNOTATION = re.compile(r"@(test|group|dataProvider|depends|before|after)\b[ \t]*([\w:\\-]*)")
PEST = re.compile(r"(it|test)\(\s*(['\"])(.*?)\2")
USE = re.compile(r"\Ause\s+(?:(?:function|const)\s+)?")


class PhpReader(Outliner):
    def declare(self, node: Node, owner: Unit, lead: Sequence[Node]) -> None:
        kind, name = node.type, field(node, "name")
        if kind in ("method_declaration", "function_definition"):
            self._function(node, owner, name)
        elif kind in CLASSES:
            unit = self.enclose(node, owner, name, ())
            unit.marks += _marks(node)
            unit.implicit = any(child.type in INHERITANCE for child in node.children)
            self.declare_all(members(node), unit)
        elif kind in ("const_declaration", "property_declaration"):
            elements = [child for child in node.children if child.type.endswith("_element")]
            for element in elements:
                parts = [c for c in node.children if c == element or c not in elements]
                self.define(
                    element, owner, text_of(element.children[0]).lstrip("$"), "value", parts
                )
        elif kind == "namespace_use_declaration":
            self.use(node, owner, USE.sub("", text_of(node)), ())
        elif kind == "namespace_definition" and members(node):
            self.read(node.children[:-1], owner)
            self.declare_all(members(node), owner)
        elif kind == "expression_statement" and (test := PEST.match(text_of(node))):
            self.define(node, owner, test[3], "test", [node])
        else:
            super().declare(node, owner, lead)

    def _function(self, node: Node, owner: Unit, name: str) -> None:
        marks = _marks(node)
        is_marked = any(mark.name.lower() == "test" for mark in marks)
        is_test = is_marked or (name.startswith("test") and "private" not in _modifiers(node))
        is_test &= owner.kind == "class"
        unit = self.define(node, owner, name, "test" if is_test else "function", [node])
        unit.marks += marks
        unit.tokens += [NUMBER + " ".join((mark.name, *mark.arguments)) for mark in marks]
        unit.implicit |= not is_test and (name.startswith("__") or bool(marks))
        unit.local_names |= {token for token in unit.tokens if token[0] == "$"} - {"$this"}


def _modifiers(node: Node) -> list[str]:
    return [text_of(child) for child in node.children if child.type.endswith("_modifier")]


def _marks(node: Node) -> list[Mark]:
    marks = [
        Mark(text_of(each.children[0]).rpartition("\\")[2], tuple(strings_in(each)), line_of(each))
        for attributes in node.children_by_field_name("attributes")
        for each in descendants(attributes)
        if each.type == "attribute"
    ]
    before = node.prev_named_sibling
    if before and text_of(before).startswith("/**"):
        found = ANNOTATION.findall(text_of(before))
        marks += [Mark(name, (value,), line_of(before)) for name, value in found]
    return marks
