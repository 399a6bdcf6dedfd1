"""Outlines of C and C++ files, with the tests of GoogleTest, Catch2, doctest and Boost.Test."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from tree_sitter import Node

from whyred_triage.checkout.outline.model import SYNTAX, Kind, Mark, Unit
from whyred_triage.checkout.outline.reader import IGNORED, Outliner, members
from whyred_triage.checkout.outline.syntax import field, line_of, strings_in, text_of

CONDITIONS = ("preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif", "preproc_elifdef")
CLASSES = ("class_specifier", "struct_specifier", "union_specifier")
DECLARATIONS = ("function_definition", "declaration", "field_declaration", "type_definition")
TEST_MACRO = re.compile(
    r"(?:(?:TYPED_)?TEST(?:_[FP])?|Test|(?:[A-Z_]+_)?TEST_CASE[A-Z_]*|SCENARIO|START_TEST)\s*\("
)
TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")
#: A name or one other character, in the text of a macro.
PIECE = re.compile(r"([A-Za-z_]\w*)|\w+|\S")


class CReader(Outliner):
    binders: ClassVar[Mapping[str, str]] = dict.fromkeys(
        ("init_declarator", "parameter_declaration"), "declarator"
    )

    def declare_all(self, nodes: Sequence[Node], owner: Unit, lead: Sequence[Node] = ()) -> None:
        queue = [node for node in reversed(nodes) if node.type not in IGNORED]
        while queue:
            node = queue.pop()
            # `TEST_CASE("adds") {}` is no C++, and is parsed as a call and then a block.
            has_block = bool(queue) and queue[-1].type == "compound_statement"
            is_whole = node.type == "function_definition"
            if (is_whole or has_block) and TEST_MACRO.match(text_of(node)):
                self._test(node, owner, [*lead, node, *([] if is_whole else [queue.pop()])])
            else:
                self.declare(node, owner, lead)

    def declare(self, node: Node, owner: Unit, lead: Sequence[Node]) -> None:
        kind, name = node.type, field(node, "name")
        if kind in CONDITIONS:
            heading = node.children[: 1 if kind == "preproc_else" else 2]
            inside = [child for child in node.named_children if child not in heading]
            self.declare_all(inside, owner, [*lead, *heading])
        elif kind == "template_declaration":
            declared = [child for child in node.named_children if child.type not in IGNORED][-1]
            self.declare(declared, owner, [*lead, *node.children[: node.children.index(declared)]])
        elif kind in ("namespace_definition", "linkage_specification") and _has_list(node):
            self.declare_all(members(node), owner, [*lead, *node.children[:-1]])
        elif kind in CLASSES and name and members(node):
            unit = self.enclose(node, owner, _steps(name)[-1], lead)
            unit.implicit = any(child.type == "base_class_clause" for child in node.children)
            self.declare_all(members(node), unit)
        elif kind == "preproc_include":
            included = f"#include {field(node, 'path')}"
            self.define(node, owner, included, "import", [*lead, node]).implicit = True
        elif kind in ("preproc_def", "preproc_function_def", "alias_declaration"):
            self.define(node, owner, name, "value", [*lead, node])
        elif kind in DECLARATIONS and len(node.children_by_field_name("declarator")) == 1:
            self._declared(node, owner, lead)
        else:
            super().declare(node, owner, lead)

    def leaf(self, node: Node, text: str, is_member: bool) -> list[str]:
        if node.type == "preproc_arg":
            return [piece[1] or SYNTAX + piece[0] for piece in PIECE.finditer(text)]
        return super().leaf(node, text, is_member) if text.strip() else []

    def _declared(self, node: Node, owner: Unit, lead: Sequence[Node]) -> None:
        kind: Kind = "value"
        inner = node
        while below := inner.child_by_field_name("declarator") or _referred(inner):
            inner = below
            kind = "function" if inner.type == "function_declarator" else kind
        *scopes, name = _steps(text_of(inner))
        for scope in scopes:
            owner = self.define(node, owner, scope, "class", ())
        unit = self.define(node, owner, name, kind, [*lead, node])
        # A global's initialiser runs as the program starts, and may register anything.
        is_run = kind == "value" and not owner.place and "<argument_list" in unit.tokens
        unit.implicit |= is_run or name == owner.name or name.startswith(("~", "operator"))

    def _test(self, node: Node, owner: Unit, parts: Sequence[Node]) -> None:
        heading = node.child_by_field_name("declarator") or node
        if texts := strings_in(heading):
            name, scopes = texts[0], []
        else:
            *scopes, name = re.findall(r"\w+", text_of(heading))[1:3] or [""]
            if "BOOST_FIXTURE" in text_of(heading) and scopes:
                scopes, name = [name], scopes[0]
        for scope in scopes:
            owner = self.define(node, owner, scope, "class", ())
        unit = self.define(node, owner, name, "test", parts)
        tags = re.findall(r"\w+", " ".join(texts[1:]))
        unit.marks.append(Mark("tag", tuple(tags), line_of(node)))


def _has_list(node: Node) -> bool:
    return node.children[-1].type == "declaration_list"


def _referred(node: Node) -> Node | None:
    """The grammar gives no field to what follows `&` or stands in brackets."""
    is_wrapper = node.type in ("reference_declarator", "parenthesized_declarator")
    return node.named_children[-1] if is_wrapper and node.named_children else None


def _steps(name: str) -> list[str]:
    return [step.strip() for step in TEMPLATE_ARGUMENTS.sub("", name).split("::")]
