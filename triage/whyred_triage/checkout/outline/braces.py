"""Outlines of JavaScript, TypeScript, Java, Kotlin and Go files."""

from __future__ import annotations

import re

from tree_sitter import Node

from whyred_triage.checkout.outline.model import (
    BUILDERS,
    DYNAMIC,
    MEMBER,
    NUMBER,
    SYNTAX,
    TEXT,
    Kind,
    Mark,
    Outline,
    Unit,
)
from whyred_triage.checkout.outline.syntax import (
    STRINGS,
    descendants,
    field,
    line_of,
    strings_in,
    text_of,
)


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


IGNORED = _set("comment line_comment block_comment ; , ' \" ` empty_statement")
#: What TypeScript erases before the code runs.
ERASED = IGNORED | _set(
    "type_annotation type_arguments type_parameters interface_declaration type_alias_declaration "
    "accessibility_modifier implements_clause ambient_declaration function_signature readonly "
    "type_predicate_annotation override_modifier"
)
CASTS = _set("as_expression satisfies_expression non_null_expression parenthesized_expression")
PARAMETERS = _set("required_parameter optional_parameter")
FUNCTIONS = _set(
    "function_declaration generator_function_declaration method_definition method_declaration "
    "constructor_declaration"
)
CLASSES = _set(
    "class_declaration abstract_class_declaration interface_declaration enum_declaration "
    "record_declaration object_declaration"
)
VALUES = _set("variable_declarator var_spec const_spec type_spec")
#: Nodes whose children may be declarations of the enclosing unit.
HOLDERS = _set(
    "program source_file export_statement lexical_declaration variable_declaration class_body "
    "interface_body enum_body enum_body_declarations var_declaration var_spec_list "
    "type_declaration expression_statement companion_object"
)
INHERITANCE = _set("class_heritage superclass super_interfaces delegation_specifiers")
MEMBERS = _set(
    "property_identifier field_identifier private_property_identifier "
    "shorthand_property_identifier shorthand_property_identifier_pattern"
)
TEXTS = _set(
    "string_fragment string_content interpreted_string_literal_content raw_string_literal_content "
    "regex_pattern jsx_text multiline_string_fragment"
)
CALLS = _set("call_expression new_expression")
HOOKS = _set("constructor init TestMain toString toJSON equals hashCode String Error then")
TESTNG_HOOKS = _set("BeforeTest AfterTest")
GO_DIRECTIVES = ("//go:build", "//go:embed", "//go:debug", "//go:linkname")
SUITE_CALL = re.compile(r"(?:test\.)?(?:describe|suite|context)\b")
TEST_CALL = re.compile(r"(?:it|test|specify)\b(?!\.(?:before|after|use|extend|step|set))")
EXPORT = re.compile(r"(?:module\.)?exports\.(\w+)")


def outline(root: Node, grammar: str) -> Outline:
    result = Outline()
    reader = _ScriptReader(result) if grammar in ("typescript", "tsx") else _TreeReader(result)
    reader.declare(root, result.body)
    return result


class _TreeReader:
    ignored = IGNORED

    def __init__(self, result: Outline) -> None:
        self.outline = result

    def declare(self, node: Node, owner: Unit) -> None:
        kind = node.type
        if kind == "comment" and text_of(node).startswith(GO_DIRECTIVES):
            owner.tokens.append(NUMBER + text_of(node).strip())
        if kind in self.ignored:
            return
        if kind in HOLDERS:
            for child in node.named_children:
                self.declare(child, owner)
        elif kind in CLASSES:
            self._class(node, owner)
        elif kind in FUNCTIONS:
            self._function(node, owner)
        elif kind in VALUES and field(node, "name").replace("$", "_").isidentifier():
            self.value(node, owner, field(node, "name"))
        elif kind in ("import_declaration", "import"):
            unit = self.outline.unit((" ".join(text_of(node).split())[:200],), "import")
            unit.implicit = True  # it can run a package's `init`, or hide a class of that name
            self.read(node, unit)
        else:
            start = len(owner.tokens)
            self.read(node, owner)
            self.outline.note_statement(owner, start)

    def open(self, node: Node, owner: Unit, name: str, kind: Kind) -> Unit:
        unit = self.outline.unit((*owner.place, name), kind, line_of(node))
        for child in node.children:
            if child.type in ("modifiers", "decorator"):
                unit.marks += [_mark(n) for n in descendants(child) if _is_annotation(n)]
        return unit

    def value(self, node: Node, owner: Unit, name: str) -> None:
        unit = self.open(node, owner, name, "value")
        self.read(node, unit)
        content = node.child_by_field_name("value") or node.child_by_field_name("right")
        if content and "function" in content.type:
            unit.kind = "function"
        else:
            calls = (inner for inner in descendants(node) if inner.type in CALLS)
            callees = (text_of(call.named_children[0]).rpartition(".")[2] for call in calls)
            unit.implicit = not BUILDERS.issuperset(callees)
            if node.type not in ("type_spec", "export_specifier"):
                self.outline.steps.append(unit.place)

    def _class(self, node: Node, owner: Unit) -> None:
        unit = self.open(node, owner, field(node, "name"), "class")
        self.outline.steps.append(unit.place)
        unit.implicit = bool(unit.marks) or any(c.type in INHERITANCE for c in node.children)
        for child in node.children:
            self.declare(child, unit)
        unit.local_names.clear()

    def _function(self, node: Node, owner: Unit) -> None:
        name = field(node, "name")
        unit = self.open(node, owner, name, "function")
        self.read(node, unit)
        before = node.prev_named_sibling  # TypeScript puts a method's decorators beside it
        if any(m.name != "Override" for m in unit.marks) or (before and _is_annotation(before)):
            self.outline.steps.append(unit.place)
        has_receiver = node.child_by_field_name("receiver") is not None
        is_go_test = name.startswith("Test") and "testing.T" in field(node, "parameters")
        marks = {mark.name for mark in unit.marks} - TESTNG_HOOKS
        if is_go_test or any(mark.endswith("Test") for mark in marks):
            unit.kind = "test"
        else:
            is_hook = name in HOOKS or name == owner.name or has_receiver
            unit.implicit = (
                is_hook or bool(unit.marks) or (owner.kind == "class" and owner.implicit)
            )

    def read(self, node: Node, unit: Unit) -> None:
        kind = node.type
        if kind in self.ignored:
            return
        children = node.children
        if not children or kind in TEXTS:
            unit.tokens += _leaf(node)
            return
        if kind == "variable_declarator" and unit.tokens:
            unit.local_names.add(field(node, "name"))
        unit.tokens.append(SYNTAX + ("string" if kind in STRINGS else kind))
        for child in children:
            self.read(child, unit)
        unit.tokens.append("<end")


class _ScriptReader(_TreeReader):
    ignored = ERASED

    def declare(self, node: Node, owner: Unit) -> None:
        kind = node.type
        if kind in ("import_statement", "export_statement") and field(node, "source"):
            self._import(node)
        elif kind == "export_statement" and any(c.type == "default" for c in node.children):
            self._default(node, owner)
        elif kind == "export_specifier":
            self.value(node, owner, field(node, "alias") or field(node, "name"))
        elif kind == "export_clause":
            for child in node.named_children:
                self.declare(child, owner)
        elif kind == "assignment_expression" and (match := EXPORT.fullmatch(field(node, "left"))):
            self.value(node, owner, match[1])
        elif kind != "call_expression" or not self._test(node, owner):
            super().declare(node, owner)
            if kind in (*FUNCTIONS, *CLASSES, *VALUES) and _is_exported(node):
                # Dropping `export` breaks importers, so it is part of the unit.
                place = (*owner.place, field(node, "name"))
                self.outline.units.get(place, Unit((), "body")).tokens.append("<export")

    def read(self, node: Node, unit: Unit) -> None:
        kind = node.type
        if kind in CASTS and (inner := [c for c in node.named_children if c.type != "comment"]):
            self.read(inner[0], unit)
        elif kind in PARAMETERS or kind == "formal_parameters":
            unit.local_names.add(field(node, "pattern"))
            for child in node.named_children:
                self.read(child, unit)
        else:
            if kind == "call_expression" and node.children[0].type == "subscript_expression":
                unit.tokens.append(DYNAMIC)
            super().read(node, unit)

    def _default(self, node: Node, owner: Unit) -> None:
        unit = self.open(node, owner, "default", "value")
        unit.implicit = True  # a dynamic import takes it without naming it
        declaration = node.child_by_field_name("declaration")
        if declaration:
            unit.tokens.append(field(declaration, "name") or "<default")
            self.declare(declaration, owner)
        else:
            self.read(node, unit)
            self.outline.steps.append(unit.place)

    def _import(self, node: Node) -> None:
        module = field(node, "source")
        if any(child.type == "type" for child in node.children):
            return
        self.outline.steps.append(module)
        names = {}
        for inner in descendants(node):
            if inner.type.endswith("_specifier"):
                names[field(inner, "alias") or field(inner, "name")] = (
                    None if inner.children[0].type == "type" else field(inner, "name")
                )
            elif inner.type in ("namespace_import", "namespace_export"):
                names[text_of(inner.children[-1])] = ""
            elif inner.type == "import_clause" and inner.children[0].type == "identifier":
                names[text_of(inner.children[0])] = "default"
        for name, original in (names or {module: ""}).items():
            if original is not None:
                unit = self.outline.unit((name,), "import", line_of(node))
                unit.origin, unit.implicit = (module, original), True
                unit.tokens.append(f"{TEXT}{module} {original}")

    def _test(self, node: Node, owner: Unit) -> bool:
        """Read `describe(title, ...)` or `it(title, ...)`, if that is what the call is."""
        callee, arguments = node.children[0], node.children[-1].named_children
        is_suite = SUITE_CALL.match(text_of(callee))
        titled = len(arguments) > 1 and arguments[0].type in STRINGS
        if not titled or not (is_suite or TEST_CALL.match(text_of(callee))):
            return False
        unit = self.open(node, owner, text_of(arguments[0])[1:-1], "suite" if is_suite else "test")
        self.outline.steps.append(unit.place)
        self.read(callee, unit)
        for argument in arguments[1:]:
            body = argument.child_by_field_name("body")
            if is_suite and body and body.type == "statement_block":
                for statement in body.named_children:
                    self.declare(statement, unit)
                continue
            self.read(argument, unit)
            for pair in argument.named_children if argument.type == "object" else ():
                if field(pair, "key") in ("tag", "tags"):
                    unit.marks.append(Mark("tag", tuple(strings_in(pair)), line_of(pair)))
        return True


def _leaf(node: Node) -> list[str]:
    kind, text = node.type, text_of(node)
    if kind in TEXTS:
        text = " ".join(text.split()) if kind == "jsx_text" else text
        return [TEXT + text] if text else []
    if kind in MEMBERS:
        return [MEMBER + text, text] if kind.startswith("shorthand") else [MEMBER + text]
    if kind.endswith("identifier"):
        return [text] if text else []
    return [(NUMBER if node.is_named else SYNTAX) + text]


def _is_exported(node: Node) -> bool:
    holder = node.parent.parent if node.type in VALUES and node.parent else node.parent
    return holder is not None and holder.type == "export_statement"


def _is_annotation(node: Node) -> bool:
    return node.type in ("annotation", "marker_annotation", "decorator")


def _mark(node: Node) -> Mark:
    name = text_of(node).partition("(")[0].strip("@ \n").rpartition(".")[2]
    return Mark(name, tuple(strings_in(node)), line_of(node))
