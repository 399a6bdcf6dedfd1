"""JavaScript's and TypeScript's imports."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cache, cached_property

from whyred_triage.checkout.files import Files
from whyred_triage.checkout.imports.model import Link, Resolver
from whyred_triage.checkout.imports.script_config import Config, read_config
from whyred_triage.checkout.memory import kept
from whyred_triage.checkout.paths import ancestors, basename, join, parent, stem

COMMENT = re.compile(r"^[ \t]*+(?://.*|/\*(?:[^*]|\*(?!/))*+)", re.MULTILINE)
STATEMENT = re.compile(
    r"\b(import|export)\b((?:(?!\b(?:import|export)\b)[\w\s{},*$])*?)"
    r"""\bfrom\s*+["']([^"'\n]{1,300})["']"""
)
CALL = re.compile(
    r"""\b(?:import|require|importActual|requireActual|mock)[\s(]++["'`]([^"'`\n$]{1,300})["'`]"""
)
TRAILING_COMMENT = re.compile(r"[ \t]//.*")
TOOLS = ("vitest", "vite", "jest", "playwright", "cypress")
CONFIGS = (
    *(f"{tool}.config.{end}" for tool in TOOLS for end in ("ts", "js", "mts", "mjs", "cjs")),
    *("jest.config.json", "tsconfig.json", "jsconfig.json", "tsconfig.app.json"),
    *(".mocharc.json", ".mocharc.js", ".mocharc.cjs", "package.json"),
)
#: What an import may leave out, in the order tried.
ENDINGS = ("ts", "tsx", "js", "jsx", "mts", "mjs", "cts", "cjs", "vue", "svelte", "json")
BUILT = re.compile(r"^(?:\./)?(?:dist|lib|build)/")


@kept
def scan(text: str, _: str) -> list[Link]:
    code = TRAILING_COMMENT.sub("", COMMENT.sub("", text))
    links = [Link(module) for module in CALL.findall(code)]
    for verb, clause, module in STATEMENT.findall(code):
        if clause.split()[:1] != ["type"]:
            items = [item.split() for item in clause.partition("{")[2].partition("}")[0].split(",")]
            # An importer asks a barrel for the name after `as`.
            names = tuple(words[-1 if verb == "export" else 0] for words in items if words)
            links.append(Link(module, names=names, reexport=verb == "export"))
    return links


def _package(text: str, _: str) -> dict[str, object]:
    try:
        manifest = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


class Script(Resolver):
    explicit = True
    manifests = (*CONFIGS, "package-lock.json", "yarn.lock", "pnpm-lock.yaml", "babel.config.js")

    def __init__(self, tree: Files) -> None:
        super().__init__(tree)
        self._configs = cache(self._read_configs)

    def links(self, path: str, test_file: str) -> list[Link]:
        links = []
        for link in self.tree.parsed(path, scan):
            places = list(self._places(link.module.partition("?")[0], path))
            file = next(filter(None, map(self._file, places)), "")
            files, absent = (
                ((file,), ()) if file else ((), tuple(map(stem, places)) + tuple(places))
            )
            links.append(Link(link.module, files, link.names, link.reexport, absent=absent))
        return links

    def setup_files(self, test_file: str) -> list[str]:
        configs = self._configs(parent(test_file))
        places = [join(folder, name) for folder, each in configs for name in each.setup]
        places += [join(folder, "setupTests") for folder in ancestors(test_file)]
        return [file for file in map(self._file, places) if file]

    def owns(self, module: str) -> bool:
        manifests = self.tree.by_name.get("package.json", [])
        if manifests and (module.startswith(("@/", "~/", "#")) or self._in_workspace(module)):
            return True
        for folder, config in (pair for path in manifests for pair in self._configs(parent(path))):
            if any(name != "*" and _fill(name, module) is not None for name, _ in config.aliases):
                return True
            top = module.partition("/")[0]
            if any(self.tree.listing(join(folder, base, top)) for base in config.bases):
                return True
        return False

    def _places(self, module: str, path: str) -> Iterator[str]:
        if module.startswith("."):
            yield join(parent(path), module)
            return
        for folder, config in self._configs(parent(path)):
            bases = [join(folder, base) for base in config.bases]
            for pattern, targets in config.aliases:
                if (rest := _fill(pattern, module)) is not None:
                    filled = [target.replace("*", rest) for target in targets]
                    yield from (join(base, each) for base in (*bases, folder) for each in filled)
            yield from (join(base, module) for base in bases)
        yield from self._in_workspace(module)

    def _read_configs(self, folder: str) -> list[tuple[str, Config]]:
        """The settings that govern a folder's files, nearest first, each with its own folder."""
        files = self.around(join(folder, "*"), *CONFIGS)
        for file in files:  # grows with the files that these extend
            for base in self.tree.parsed(file, read_config).extends:
                found = self._file(join(parent(file), base))
                files += [found] if found and found not in files else []
        return [(parent(file), self.tree.parsed(file, read_config)) for file in files]

    @cached_property
    def _workspaces(self) -> dict[str, str]:
        manifests = self.tree.by_name.get("package.json", [])
        return {str(self.tree.parsed(m, _package).get("name")): m for m in manifests}

    def _in_workspace(self, module: str) -> list[str]:
        parts = module.split("/")
        length = 2 if module.startswith("@") else 1
        manifest = self._workspaces.get("/".join(parts[:length]))
        if not manifest:
            return []
        inner = "/".join(parts[length:])
        package = self.tree.parsed(manifest, _package)
        exports = package.get("exports")
        entry = (
            exports.get(f"./{inner}" if inner else ".") if isinstance(exports, dict) else exports
        )
        options = list(entry.values()) if isinstance(entry, dict) else [entry]
        options += [] if inner else [package.get(key) for key in ("source", "module", "main")]
        # Built files are seldom committed, so their sources are tried first.
        entries = [BUILT.sub("src/", e) for e in options if isinstance(e, str) and ".d." not in e]
        return [join(parent(manifest), each) for each in (*entries, f"src/{inner}", inner)]

    def _file(self, place: str) -> str:
        if self.tree.key(place):
            return place
        bare = place.rpartition(".")[0] if basename(place).endswith(("js", "jsx")) else place
        starts = (place, bare, join(place, "index"))
        options = (f"{start}.{end}" for start in starts for end in ENDINGS)
        return next((path for path in options if self.tree.key(path)), "")


def _fill(pattern: str, module: str) -> str | None:
    """What the pattern's `*` stands for in `module`, or None if they do not match."""
    start, star, end = pattern.partition("*")
    if not star:
        return "" if pattern == module else None
    fits = module.startswith(start) and module.endswith(end)
    return module[len(start) : len(module) - len(end)] if fits else None
