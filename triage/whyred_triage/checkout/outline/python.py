"""Outlines of Python files."""

from __future__ import annotations

import ast
import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from whyred_triage.checkout.outline.model import BUILDERS, MEMBER, NUMBER, TEXT, Mark, Outline, Unit

Function = ast.FunctionDef | ast.AsyncFunctionDef
TYPING = frozenset({"typing", "typing_extensions", "__future__", "collections.abc"})
#: Decorators that neither register what they wrap nor read its annotations.
INERT = frozenset(
    {"staticmethod", "classmethod", "property", "setter", "cached_property", "cache", "lru_cache"}
    | {"contextmanager", "asynccontextmanager", "dataclass", "fixture", "wraps", "overload"}
)
HOOKS = ("__", "pytest_", "setup", "teardown", "setUp", "tearDown", "asyncSetUp", "asyncTearDown")
UNREAD = frozenset({"ctx", "type_comment", "kind", "returns", "annotation", "simple"})
#: For each kind of node, its token and the fields that are read, with theirs.
FIELDS: dict[type, tuple[str, list[tuple[str, str]]]] = {}
SPECIAL = frozenset(
    {ast.arg, ast.AnnAssign, ast.If, ast.Expr, ast.Pass, ast.Import, ast.ImportFrom}
)


def outline(text: str) -> Outline:
    return pruned(read(text))


def pruned(result: Outline) -> Outline:
    if not (idle := for_annotations(result)):
        return result
    return Outline({p: unit for p, unit in result.units.items() if unit not in idle}, result.steps)


def read(text: str) -> Outline:
    with warnings.catch_warnings(action="ignore"):  # such as for odd escapes in the user's code
        module = ast.parse(text)
    result = Outline()
    _PythonReader(result).block(module.body, result.body)
    return result


def for_annotations(result: Outline) -> set[Unit]:
    """The imports that serve annotations alone."""
    units = result.units.values()
    typing = {unit.name: unit for unit in units if unit.origin[0] in TYPING}
    idle = set(typing)
    for unit in units if idle else ():
        idle -= idle.intersection(unit.tokens)
    return {unit for name, unit in typing.items() if name in idle}


def is_test_name(name: str) -> bool:
    return name.startswith("test") and not name.startswith("testing")


class _PythonReader:
    def __init__(self, result: Outline) -> None:
        self._outline = result

    def block(self, statements: list[ast.stmt], owner: Unit, inherits: bool = False) -> None:
        for node in statements:
            start = len(owner.tokens)
            if isinstance(node, Function):
                self._function(node, owner, inherits)
            elif isinstance(node, ast.ClassDef):
                self._class(node, owner)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                self._import(node)
                self._outline.steps += _loaded_by(node)
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                self._assignment(node, owner)
            elif not _is_inert(node):
                self._read(node, owner)
            self._outline.note_statement(owner, start)

    def _function(self, node: Function, owner: Unit, inherits: bool) -> None:
        marks = list(_marks(node.decorator_list))
        is_fixture = any(mark.name == "fixture" for mark in marks)
        is_test = is_test_name(node.name) and not is_fixture
        unit = self._outline.unit(
            (*owner.place, node.name), "test" if is_test else "function", node.lineno
        )
        unit.marks += marks
        self._read(node, unit)
        defaults = filter(None, (*node.args.defaults, *node.args.kw_defaults))
        acts = is_fixture or any(mark.name not in INERT for mark in marks)
        if acts or not all(isinstance(default, ast.Constant) for default in defaults):
            self._outline.steps.append(unit.place)
        registered = not is_test and any(mark.name not in INERT for mark in unit.marks)
        unit.implicit = not is_test and (
            registered or inherits or node.name.startswith(HOOKS) or ".autouse" in unit.tokens
        )
        parameters = (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)
        unit.local_names -= {parameter.arg for parameter in parameters}
        if registered:  # web and command-line frameworks act on annotations
            for annotation in filter(None, [node.returns, *(p.annotation for p in parameters)]):
                self._read(annotation, unit)

    def _class(self, node: ast.ClassDef, owner: Unit) -> None:
        unit = self._outline.unit((*owner.place, node.name), "class", node.lineno)
        self._outline.steps.append(unit.place)
        unit.marks += _marks(node.decorator_list)
        for part in (*node.decorator_list, *node.bases, *node.keywords):
            self._read(part, unit)
        unit.implicit = bool(node.bases) or any(mark.name not in INERT for mark in unit.marks)
        self.block(node.body, unit, inherits=bool(node.bases))
        unit.local_names.clear()

    def _assignment(self, node: ast.Assign | ast.AnnAssign, owner: Unit) -> None:
        target, *others = node.targets if isinstance(node, ast.Assign) else [node.target]
        name = target.id if isinstance(target, ast.Name) and not others else ""
        if name == "pytestmark" and node.value:
            owner.marks += _marks(getattr(node.value, "elts", [node.value]))
        if owner.place and isinstance(node, ast.AnnAssign) and (owner.implicit or owner.marks):
            # A model's fields, their order and their types are behaviour.
            self._read(node.annotation, owner)
            owner.tokens.append(MEMBER + name)
        if not node.value:
            return
        if name and not owner.place:
            unit = self._outline.unit((name,), "value", node.lineno)
            self._outline.steps.append(unit.place)
            self._read(node.value, unit)
            acts = "<Call" in unit.tokens and _acts(node.value)
            unit.implicit = acts or name.startswith(("pytest", "__"))
        elif name:
            owner.tokens.append(MEMBER + name)
            self._read(node.value, owner)
        else:
            self._read(node, owner)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                origin = "." * node.level + (node.module or ""), alias.name
            else:
                origin = alias.name, ""
            name = alias.asname or alias.name.partition(".")[0]
            unit = self._outline.unit((name,), "import", node.lineno)
            unit.origin = origin
            unit.tokens.append(TEXT + " ".join(origin))
            unit.implicit = origin[0].partition(".")[0] not in sys.stdlib_module_names

    def _read(self, node: ast.AST, unit: Unit) -> None:
        self._read_all((node,), unit)

    def _read_all(self, nodes: Iterable[Any], unit: Unit) -> None:
        """Most of a first run is spent here, so the commonest nodes cost no call."""
        add = unit.tokens.append
        for node in nodes:
            kind = type(node)
            if kind is ast.Name:
                add(node.id)
                if type(node.ctx) is ast.Store:
                    unit.local_names.add(node.id)
            elif kind is ast.Constant:
                value = node.value
                add(TEXT + value if type(value) is str else NUMBER + _spell(value))
            elif kind is str:
                add(MEMBER + node)
            elif kind is int or node is None or kind is bool:
                add(f"{NUMBER}{node}")
            elif kind not in SPECIAL or self._has_fields_to_read(node, unit):
                opening, fields = FIELDS.get(kind) or _fields_of(kind)
                add(opening)
                for field, token in fields:
                    if value := getattr(node, field, None):
                        add(token)
                        self._read_all(value if type(value) is list else (value,), unit)
                add("<end")

    def _has_fields_to_read(self, node: ast.arg | ast.stmt, unit: Unit) -> bool:
        if isinstance(node, ast.arg):
            unit.tokens.append(node.arg)
            return False
        if isinstance(node, ast.AnnAssign) and node.value:
            self._read(ast.Assign([node.target], node.value), unit)
            return False
        if isinstance(node, ast.Import | ast.ImportFrom):
            self._import(node)
        return not _is_inert(node)


def _fields_of(kind: type[ast.AST]) -> tuple[str, list[tuple[str, str]]]:
    fields = [(name, f"<{name}") for name in kind._fields if name not in UNREAD]
    return FIELDS.setdefault(kind, (f"<{kind.__name__}", fields))


def _loaded_by(node: ast.Import | ast.ImportFrom) -> list[str]:
    """The modules, but for the standard library's, whose order of loading does not matter."""
    if isinstance(node, ast.ImportFrom):
        dots = "." * node.level
        modules = [dots + node.module] if node.module else [dots + a.name for a in node.names]
    else:
        modules = [alias.name for alias in node.names]
    return [
        m for m in modules if m.partition(".")[0] not in sys.stdlib_module_names and m not in TYPING
    ]


def _spell(value: object) -> str:
    return hex(value) if isinstance(value, int) and value.bit_length() > 999 else repr(value)


def _is_inert(node: ast.stmt) -> bool:
    """A docstring, `pass`, or a block for type checkers alone."""
    if isinstance(node, ast.If):
        return not node.orelse and _last_name(node.test) == "TYPE_CHECKING"
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_text or isinstance(node, ast.Pass)


def _acts(value: ast.expr) -> bool:
    calls = (node for node in ast.walk(value) if isinstance(node, ast.Call))
    return any(_last_name(call.func) not in BUILDERS for call in calls)


def _last_name(node: ast.expr) -> str:
    return getattr(node, "attr", "") or getattr(node, "id", "")


def _marks(decorators: list[ast.expr]) -> Iterator[Mark]:
    for node in decorators:
        if isinstance(node, ast.Call):
            values = (*node.args, *(keyword.value for keyword in node.keywords))
            texts = (v.value for v in values if isinstance(v, ast.Constant))
            yield Mark(_last_name(node.func), tuple(map(_text, texts)), node.lineno)
        else:
            yield Mark(_last_name(node), (), node.lineno)


def _text(value: object) -> str:
    return value if isinstance(value, str) else _spell(value)
