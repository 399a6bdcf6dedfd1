"""Python's imports."""

from __future__ import annotations

import re
import sys
from functools import cache

from whyred_triage.checkout.files import Files
from whyred_triage.checkout.imports.model import Link, Resolver
from whyred_triage.checkout.memory import kept
from whyred_triage.checkout.outline.model import words_in
from whyred_triage.checkout.paths import ancestors, is_product, join, nearest, parent, stem

# A pattern that starts with a plain character is found many times faster than one with `^`
# or a choice, so all quotes are made alike first.
STATEMENT = re.compile(
    r"\n[ \t]*+(?:from[ \t]++([.\w]++)[ \t]++)?import\b[ \t]*+(\([^()]*+\)|[^\n;]*+)"
)
FOR_TYPE_CHECKERS = re.compile(r"\nif (?:\w+\.)?TYPE_CHECKING:.*(?:\n[ \t].*|\n(?=\n))*+")
COMMENT = re.compile(r"#(?<![^ \t\n]#).*")
CONTINUATION = re.compile(r"\\\n")
IMPORT_LIST = re.compile(r"import(?<!\wimport)\b[ \t]*+(\([^()]*+\)|.*+)")
BINDING = re.compile(r"\n(?:[ \t]*+(?:async[ \t]++)?(?:def|class)[ \t]++(\w++)|(\w++)[ \t]*+[:=])")
#: Modules named in strings: `import_module`, `patch`, settings and entry points.
DOTTED = re.compile(r'"([a-z_]\w*+(?:\.\w++)++)[:"]')
IMPORTED = re.compile(r'import_module\("([\w.]++)')
PLUGINS = re.compile(r"^pytest_plugins\b[^=\n]*=\s*+([\[(][^\])]{0,5000}|.*)", re.MULTILINE)
QUOTED = re.compile(r"""["']([\w.]++)["']""")
SOURCE_FOLDERS = ("", "src", "lib")


def _code(text: str) -> str:
    return CONTINUATION.sub(" ", COMMENT.sub("", f"\n{text}"))


@kept
def scan(text: str, _: str) -> list[Link]:
    code = FOR_TYPE_CHECKERS.sub("", _code(text))
    links = []
    for module, listed in STATEMENT.findall(code):
        names = [words[0] for item in listed.strip("()").split(",") if (words := item.split())]
        if module:
            links.append(Link(module, names=tuple(name for name in names if name != "*")))
        else:
            links += map(Link, names)
    code = code.replace("'", '"')
    named = {*DOTTED.findall(code), *IMPORTED.findall(code)}
    links += [Link(module, incidental=True) for module in sorted(named)[:200]]
    return [link for link in links if len(link.module) < 300]


@kept
def _bound(text: str, _: str) -> set[str]:
    code = _code(text)
    imported = IMPORT_LIST.findall(code)
    if any("*" in listed for listed in imported):
        return set()
    return words_in(" ".join(imported + ["".join(found) for found in BINDING.findall(code)]))


@kept
def _plugins(text: str, _: str) -> list[str]:
    return [name for listed in PLUGINS.findall(text) for name in QUOTED.findall(listed)]


class Python(Resolver):
    explicit = True
    manifests = (
        *("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "Pipfile.lock"),
        *("requirements.txt", "requirements-dev.txt", "requirements-test.txt", "constraints.txt"),
        *("poetry.lock", "uv.lock", "pdm.lock"),
    )

    def __init__(self, tree: Files) -> None:
        super().__init__(tree)
        # Thousands of files ask for the same few modules.
        self._file = cache(self._find_file)
        self._root_of = cache(self._find_root)
        self._module = cache(self._find_module)
        self._resolve = cache(self._find_links)
        self._roots_among = cache(self._find_roots)

    def links(self, path: str, test_file: str) -> list[Link]:
        roots, is_package = self._roots(path, test_file), _is_package(path)
        links = []
        for link in dict.fromkeys(self.tree.parsed(path, scan)):
            folder = parent(path) if link.module.startswith(".") else ""
            links += self._resolve(link, folder, roots, is_package)
        return links

    def names_bound(self, path: str) -> set[str]:
        return self.tree.parsed(path, _bound)

    def looks_in(self, folder: str) -> bool:
        return not folder or "__init__.py" not in self.tree.listing(folder)

    def setup_files(self, test_file: str) -> list[str]:
        files = self.around(test_file, "conftest.py")
        for path in (test_file, *files):
            for plugin in self.tree.parsed(path, _plugins):
                links = self._resolve(
                    Link(plugin), parent(path), self._roots(path, test_file), False
                )
                files += [file for link in links for file in link.files]
        return files + self.around(test_file, "__init__.py")

    def owns(self, module: str) -> bool:
        top = module.partition(".")[0]
        roots = self._roots(join(self.tree.home, "_"), "")
        return top.isidentifier() and self._root_of(module.replace(".", "/"), roots) is not None

    def _roots(self, path: str, test_file: str) -> tuple[str, ...]:
        return self._roots_among(tuple(dict.fromkeys((*ancestors(path), *ancestors(test_file)))))

    def _find_roots(self, folders: tuple[str, ...]) -> tuple[str, ...]:
        outside = filter(self.looks_in, folders)
        roots = (join(folder, inner) for folder in outside for inner in SOURCE_FOLDERS)
        return tuple(root for root in roots if self.tree.listing(root))

    def _find_root(self, module: str, roots: tuple[str, ...], search: bool = True) -> str | None:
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

    def _find_links(
        self, link: Link, folder: str, roots: tuple[str, ...], package: bool
    ) -> list[Link]:
        module = link.module.lstrip(".").replace(".", "/")
        if level := len(link.module) - len(link.module.lstrip(".")):
            root: str | None = join(folder, *[".."] * (level - 1))
        else:
            root = self._root_of(module, roots, not link.incidental)
        if root is None:
            absent = () if link.incidental else tuple(join(root, module) for root in roots)
            return [Link(link.module, absent=absent)]
        target, own, packages = self._module(root, module)
        inside = f"{target}/" if target else ""
        has_modules = self.tree.listing(target)
        inner = {name: self._file(inside + name) if has_modules else "" for name in link.names}
        links = [Link(link.module, (file,), reexport=package) for file in inner.values() if file]
        names = tuple([name for name, file in inner.items() if not file])
        absent = (*[inside + name for name in names], *(() if own else (target,)))
        incidental = link.incidental or (bool(links) and not names)
        files = (own,) if own else ()
        return [*links, Link(link.module, files, names, package, incidental, absent), packages]

    def _find_module(self, root: str, module: str) -> tuple[str, str, Link]:
        """Its path without extension, its file, and the packages that load before it."""
        target = join(root, module)
        packages = (self._file(join(root, folder)) for folder in ancestors(module) if folder)
        return target, self._file(target), Link("", tuple(filter(None, packages)), incidental=True)

    def _find_file(self, module: str) -> str:
        options = (join(module, "__init__.py"), f"{module}.py")
        return next((path for path in options if self.tree.key(path)), "")


def _is_package(path: str) -> bool:
    return stem(path) == parent(path)
