"""The code that Playwright's `webServer` loads as it starts."""

from __future__ import annotations

import re
from collections.abc import Iterator

from whyred_triage.checkout.files import Files
from whyred_triage.checkout.graph import Graph, Project
from whyred_triage.checkout.model import Served
from whyred_triage.checkout.outline import outline
from whyred_triage.checkout.paths import is_code, join, parent
from whyred_triage.checkout.site import FADE, LOADED

DID_NOT_START = re.compile(r"config\.webServer")
_COMMAND = re.compile(r"""\bcommand:\s*(["'`])(.+?)\1""")
_ENDINGS = ("", ".js", ".ts", "/index.js", "/index.ts")


def started(project: Project) -> dict[str, list[Served]]:
    """By file. The report holds neither the server's output nor, of several, its command."""
    served = {}
    for entry in _entries(project.tree):
        tie = f"the web server did not start → {entry}"
        for file, distance in Graph(project, entry).files.items():
            near = distance <= 1 and is_code(file)
            strength = FADE ** (distance + 1) if near else LOADED
            served[file] = [Served(None, strength, tie)]
            for link in project.node(file, entry).links:
                if link.module.startswith(".") and link.absent and not link.files:
                    lacks = f"{tie} → {link.module}, which is not in the repository"
                    served[file].append(Served(None, 1.0, lacks, module=link.module))
    return served


def _entries(tree: Files) -> Iterator[str]:
    names = (name for name in tree.by_name if re.fullmatch(r"playwright\b.*config\.\w+", name))
    for config in (path for name in names for path in tree.by_name[name]):
        for _, command in _COMMAND.findall(tree.text(config) or ""):
            yield from _files_in(command, tree, parent(config))


def _files_in(command: str, tree: Files, folder: str) -> Iterator[str]:
    """Through package.json's scripts, and Python's `module:app`."""
    scripts = tree.parsed(join(folder, "package.json"), outline).units
    words = command.split()
    for word in words:  # grows as scripts are opened
        if script := scripts.get(("scripts", word)):
            words += [w for w in re.findall(r"[\w./:-]+", script.tokens[0]) if w not in words]
            continue
        module = word.partition(":")[0].replace(".", "/")
        spellings = (*(word + ending for ending in _ENDINGS), f"{module}.py")
        paths = (join(folder, spelling) for spelling in spellings)
        yield from [path for path in paths if is_code(path) and tree.key(path)][:1]
