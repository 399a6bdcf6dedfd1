"""Makes Python load a clone's code in place of the checkout's, however that was installed.

It is copied out as `sitecustomize.py` for the project's own Python, which may be an old one.
"""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import Any

#: Beside the copy: `checkout`, `clone`, the checkout's virtual `environments`, and own `packages`.
PLACES = "places.json"
#: Set while a set-up runs.
IN_SETUP = "WHYRED_SETUP"
OWN_ENVIRONMENT = (
    "--setup 'python -m venv .venv && .venv/bin/pip install -e . pytest' -- .venv/bin/pytest"
)


class OwnCodeFinder:
    def __init__(self, places: dict[str, Any]) -> None:
        self._checkout: str = places["checkout"] + os.sep
        self._clone: str = places["clone"] + os.sep
        self._installed = tuple(self._checkout + path + os.sep for path in places["environments"])
        self._packages: dict[str, str] = places["packages"]

    def twin(self, path: str) -> str:
        """Its place in the clone, if it is one of the checkout's own."""
        real = os.path.realpath(path) + os.sep
        is_own = real.startswith(self._checkout) and not real.startswith(self._installed)
        if not is_own or "site-packages" in real or real.startswith(self._clone):
            return ""
        return (self._clone + real[len(self._checkout) :]).rstrip(os.sep)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in ("pip._internal.commands.install", "pip._internal.commands.uninstall"):
            self._protect_the_environment()
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        origin = spec.origin if spec and spec.has_location else None
        twin = self.twin(origin) if origin else ""
        is_a_copy = not spec or (origin and not os.path.realpath(origin).startswith(self._clone))
        if not twin and is_a_copy and name in self._packages:
            twin = self._packages[name]
        if not twin:
            return spec
        if not Path(twin).is_file():
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec_from_file_location(name, twin)

    def _protect_the_environment(self) -> None:
        is_own = os.path.realpath(sys.prefix).startswith(self._clone)
        is_elsewhere = any(word.startswith(("-t", "--target", "--prefix")) for word in sys.argv)
        if IN_SETUP in os.environ and not (is_own or is_elsewhere):
            sys.exit(
                f"whyred: pip would change {sys.prefix}. Give the clone its own: {OWN_ENVIRONMENT}"
            )


def install() -> None:
    here = Path(__file__).parent
    finder = OwnCodeFinder(json.loads((here / PLACES).read_bytes()))
    sys.path[:] = [finder.twin(entry) or entry for entry in sys.path if entry != str(here)]
    sys.meta_path.insert(0, finder)
    # This file stands in front of any that the installation has.
    own = sys.modules.pop(__name__)
    with suppress(ImportError):
        import_module(__name__)
    sys.modules.setdefault(__name__, own)


if __name__ == "sitecustomize":
    install()
