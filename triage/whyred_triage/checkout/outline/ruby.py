"""Outlines of Ruby files, with the examples of RSpec and Minitest."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from tree_sitter import Node

from whyred_triage.checkout.outline.model import Kind, Mark, Unit
from whyred_triage.checkout.outline.reader import Outliner, members
from whyred_triage.checkout.outline.syntax import field, line_of, text_of

#: The calls whose block is a unit, named by their first argument.
BLOCKS: dict[str, Kind] = {
    **dict.fromkeys(("describe", "context", "feature"), "suite"),
    **dict.fromkeys(("it", "specify", "example", "scenario", "test"), "test"),
    **dict.fromkeys(("let", "scope", "define_method"), "function"),
}
HOOK = re.compile(
    r"\W|.*=$|(?:to_\w+|initialize\w*|method_missing|each|call|hash|eql\?|inspect|included"
    r"|extended|inherited|setup|teardown)$"
)
#: RSpec's metadata: `:flaky`, or `flaky: true` and any other value that is not false.
TAG = re.compile(r":?(\w+)(?:$|(?::|\s*=>)\s*+(?!false|nil)\W*(.*))")


class RubyReader(Outliner):
    binders: ClassVar[Mapping[str, str]] = {"assignment": "left"}

    def declare(self, node: Node, owner: Unit, lead: Sequence[Node]) -> None:
        kind, name = node.type, field(node, "name")
        target = node.child_by_field_name("left")
        if kind in ("method", "singleton_method"):
            is_test = name.startswith("test_") and owner.kind == "class"
            unit = self.define(node, owner, name, "test" if is_test else "function", [node])
            unit.implicit |= not is_test and bool(HOOK.match(name))
        elif kind in ("class", "module"):
            unit = self.enclose(node, owner, name.rpartition(":")[2], ())
            unit.implicit = bool(field(node, "superclass"))
            self.declare_all(members(node), unit)
        elif kind == "singleton_class":
            self.declare_all(members(node), owner, [node.children[0]])
        elif kind == "assignment" and target and target.type == "constant":
            self.outline.steps.append(
                self.define(node, owner, text_of(target), "value", [node]).place
            )
        elif kind != "call" or not self._call(node, owner):
            super().declare(node, owner, lead)

    def define(self, node: Node, owner: Unit, name: str, kind: Kind, parts: Iterable[Node]) -> Unit:
        unit = super().define(node, owner, name, kind, parts)
        unit.local_names = {each for each in unit.local_names if each[:1].islower()}
        return unit

    def _call(self, node: Node, owner: Unit) -> bool:
        """Read a `require`, a group or an example, if that is what the call is."""
        method, block = field(node, "method"), node.child_by_field_name("block")
        listed = node.child_by_field_name("arguments")
        arguments = listed.named_children if listed else []
        title = text_of(arguments[0]).strip(":'\"") if arguments else ""
        if title and method in ("require", "require_relative"):
            unit = self.define(node, owner, f"require {title}", "import", [node])
            unit.implicit = True
            self.outline.steps.append(unit.place)
            return True
        if not (block and title and method in BLOCKS and field(node, "receiver") in ("", "RSpec")):
            return False
        if method == "test":  # Rails makes a method of it
            title = "_".join(["test", *title.split()])
        is_suite = BLOCKS[method] == "suite"
        title = title.replace("#{", "${")
        unit = self.define(node, owner, title, BLOCKS[method], arguments if is_suite else [node])
        for argument in arguments[1:]:
            if tag := TAG.match(text_of(argument)):
                unit.marks.append(Mark(tag[1], (tag[2] or "",), line_of(argument)))
        if is_suite:
            self.declare_all(members(block), unit)
        return True
