"""Python's imports."""

from __future__ import annotations

import re
import sys

from whyred_triage.checkout.imports.model import Link, Resolver
from whyred_triage.checkout.paths import ancestors, is_product, join, nearest, parent, stem

STATEMENT = re.compile(
    r"^[ \t]*+(?:from[ \t]++([.\w]++)[ \t]++)?import\b[ \t]*+(\([^()]*+\)|[^\n;]*+)", re.MULTILINE
)
FOR_TYPE_CHECKERS = re.compile(r"^if (?:\w+\.)?TYPE_CHECKING:.*\n(?:[ \t].*\n|\n)*+", re.MULTILINE)
COMMENT = re.compile(r"(?:^|[ \t])#.*", re.MULTILINE)
#: Modules named in strings: `import_module`, `patch`, settings and entry points.
DOTTED = re.compile(r"""["']([a-z_]\w*+(?:\.\w++)++)[:"']|import_module\(["']([\w.]++)""")
PLUGINS = re.compile(r"^pytest_plugins\b[^=\n]*=\s*+([\[(][^\])]{0,5000}|.*)", re.MULTILINE)
QUOTED = re.compile(r"""["']([\w.]++)["']""")
SOURCE_FOLDERS = ("", "src", "lib")


def scan(text: str, _: str) -> list[Link]:
    code = FOR_TYPE_CHECKERS.sub("", COMMENT.sub("", text).replace("\\\n", " "))
    links = []
    for module, listed in STATEMENT.findall(code):
        names = [words[0] for item in listed.strip("()").split(",") if (words := item.split())]
        if module:
            links.append(Link(module, names=tuple(name for name in names if name != "*")))
        else:
            links += map(Link, names)
    named = {a or b for a, b in DOTTED.findall(code)}
    links += [Link(module, incidental=True) for module in sorted(named)[:200]]
    return [link for link in links if len(link.module) < 300]


def _plugins(text: str, _: str) -> list[str]:
    return [name for listed in PLUGINS.findall(text) for name in QUOTED.findall(listed)]


class Python(Resolver):
    explicit = True
    manifests = (
        *("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "Pipfile.lock"),
        *("requirements.txt", "requirements-dev.txt", "requirements-test.txt", "constraints.txt"),
        *("poetry.lock", "uv.lock", "pdm.lock"),
    )

    def links(self, path: str, test_file: str) -> list[Link]:
        roots = self._roots(path, test_file)
        scanned = self.tree.parsed(path, scan)
        return [link for each in scanned for link in self._resolve(each, path, roots)]

    def setup_files(self, test_file: str) -> list[str]:
        files = self.around(test_file, "conftest.py")
        for path in (test_file, *files):
            for plugin in self.tree.parsed(path, _plugins):
                links = self._resolve(Link(plugin), path, self._roots(path, test_file))
                files += [file for link in links for file in link.files]
        return files + self.around(test_file, "__init__.py")

    def owns(self, module: str) -> bool:
        top = module.partition(".")[0]
        roots = self._roots(join(self.tree.home, "_"), "")
        return top.isidentifier() and self._root_of(module.replace(".", "/"), roots) is not None

    def _roots(self, path: str, test_file: str) -> list[str]:
        folders = dict.fromkeys((*ancestors(path), *ancestors(test_file)))
        outside = [f for f in folders if not f or "__init__.py" not in self.tree.listing(f)]
        roots = (join(folder, inner) for folder in outside for inner in SOURCE_FOLDERS)
        return [root for root in roots if self.tree.listing(root)]

    def _root_of(self, module: str, roots: list[str], search: bool = True) -> str | None:
        """The folder from which an absolute import starts."""
        top = module.partition("/")[0]
        for wanted in (module, top):
            for root in roots:
                if self._file(join(root, wanted)):
                    return root
        if top in sys.stdlib_module_names or top == "pytest" or not search:
            return None
        for root in roots:  # a namespace package
            if any(name.endswith(".py") for name in self.tree.listing(join(root, top))):
                return root
        # Another project of a monorepo, or a folder that the runner's settings add.
        for tail in (f"{top}/__init__.py", f"{module}.py"):
            found = [path.removesuffix(tail) for path in self.tree.ending(tail)]
            found = [f for f in found if not self.tree.key(f"{f}__init__.py")]
            if found:
                return join(nearest([f for f in found if is_product(f)] or found, roots[0]))
        return None

    def _resolve(self, link: Link, path: str, roots: list[str]) -> list[Link]:
        module = link.module.lstrip(".").replace(".", "/")
        if level := len(link.module) - len(link.module.lstrip(".")):
            root: str | None = join(parent(path), *[".."] * (level - 1))
        else:
            root = self._root_of(module, roots, search=not link.incidental)
        if root is None:
            absent = () if link.incidental else tuple(join(root, module) for root in roots)
            return [Link(link.module, absent=absent)]
        target = join(root, module)
        own = self._file(target)
        inner = {name: self._file(join(target, name)) for name in link.names}
        links = [
            Link(link.module, (file,), reexport=_is_package(path))
            for file in inner.values()
            if file
        ]
        names = tuple(name for name, file in inner.items() if not file)
        absent = (*(join(target, name) for name in names), *(() if own else (target,)))
        incidental = link.incidental or (bool(links) and not names)
        files = (own,) if own else ()
        links.append(Link(link.module, files, names, _is_package(path), incidental, absent))
        packages = (self._file(join(root, folder)) for folder in ancestors(module) if folder)
        return [*links, Link("", tuple(filter(None, packages)), incidental=True)]

    def _file(self, module: str) -> str:
        options = (join(module, "__init__.py"), f"{module}.py")
        return next((path for path in options if self.tree.key(path)), "")


def _is_package(path: str) -> bool:
    return stem(path) == parent(path)
