"""The packages that a test command finds installed. They are read from disk; nothing is run."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from whyred_store.ingest.packages import Listed, tabulate
from whyred_store.records import Packages

_PYTHON = re.compile(r"(?:python|pypy|pytest|py\.test|coverage)[-\d.]*(?:\.exe)?")
_INSTALLED = re.compile(r"(\w[\w.]*)-(\d[\w.!+]*)\.dist-info")


class _Module(msgspec.Struct):
    version: str = ""


class _Modules(msgspec.Struct):
    packages: dict[str, _Module]


def installed(command: Sequence[str], folder: Path) -> Packages:
    return tabulate([*_python(command[0], folder), *_node(folder)])


def _python(program: str, folder: Path) -> Iterator[Listed]:
    """Those of the program's own environment. A wrapper such as `make` has the project's."""
    found = shutil.which(folder / program if Path(program).name != program else program)
    if found and _PYTHON.fullmatch(Path(program).name):
        prefix = Path(found).parent.parent
    else:
        prefix = folder / os.environ.get("VIRTUAL_ENV", ".venv")
    for home in ("lib/*/site-packages", "Lib/site-packages"):
        for path in prefix.glob(f"{home}/*.dist-info"):
            if match := _INSTALLED.fullmatch(path.name):
                yield "pip", match[1], match[2]


def _node(folder: Path) -> Iterator[Listed]:
    with suppress(OSError, msgspec.MsgspecError):
        record = (folder / "node_modules" / ".package-lock.json").read_bytes()
        for path, module in msgspec.json.decode(record, type=_Modules).packages.items():
            if module.version and "node_modules/" in path:
                yield "npm", path.rpartition("node_modules/")[2], module.version
