"""What a checkout has installed and git does not hold, lent to a clone that asks for the same."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

#: Each thing that is lent, with the files beside it that say what it should hold.
_MANIFESTS = {
    "node_modules": "package.json package-lock.json yarn.lock pnpm-lock.yaml bun.lock",
    "vendor": "composer.json composer.lock Gemfile.lock go.mod",
    "_version.py": "",  # written as a Python package is built
}
#: The first of these files that is there says how to install.
_INSTALLERS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install",
    "bun.lock": "bun install",
    "package-lock.json": "npm ci",
    "package.json": "npm install",
    "composer.json": "composer install",
    "Gemfile.lock": "bundle install",
    "go.mod": "go mod vendor",
}
_CACHES = shutil.ignore_patterns(".cache", ".vite", ".vite-temp")


class Loans:
    """They are copies, since runners write into them and a workspace's links must lead home."""

    def __init__(self, checkout: Path, clone: Path, untracked: Iterable[str]) -> None:
        self._checkout, self._clone = checkout, clone
        self._offered = [path for path in untracked if Path(path).name in _MANIFESTS]

    def renew(self, kept: Iterable[str]) -> tuple[list[str], str]:
        """Lend what fits the clone's commit. Returns that, and why something does not fit.

        `kept` is what was lent for the commit before, and is still there.
        """
        lent, differing, present = [], "", set(kept)
        for path in self._offered:
            target = self._clone / path
            if reason := self._differing(path):
                differing = differing or reason
                shutil.rmtree(target, ignore_errors=True)
            elif target.parent.is_dir() and (path in present or not target.exists()):
                lent.append(path)
                if not target.exists():
                    self._copy(self._checkout / path, target)
        return lent, differing

    def _differing(self, path: str) -> str:
        files = {name: Path(path).with_name(name) for name in _MANIFESTS[Path(path).name].split()}
        for file in files.values():
            wanted = _demands(self._clone / file)
            if wanted is not None and not _is_met(wanted, _demands(self._checkout / file)):
                present = (
                    n for n in _INSTALLERS if n in files and (self._clone / files[n]).is_file()
                )
                install = _INSTALLERS.get(next(present, ""), "COMMAND")
                return (
                    f"Its {file.as_posix()} is not the checkout's, so it needs --setup '{install}'."
                )
        return ""

    def _copy(self, source: Path, target: Path) -> None:
        if not source.is_dir():
            shutil.copy(source, target)
            return
        shutil.copytree(source, target, symlinks=True, ignore=_CACHES)
        for link in (*target.glob("*"), *target.glob("@*/*")):
            original = source / link.relative_to(target)
            if link.is_symlink():
                aim = original.resolve()
                inside = aim.is_relative_to(self._checkout)
                link.unlink()
                link.symlink_to(self._clone / aim.relative_to(self._checkout) if inside else aim)


def _is_met(wanted: object, present: object) -> bool:
    """Packages that were added since do no harm."""
    if isinstance(wanted, dict) and isinstance(present, dict):
        return all(_is_met(each, present.get(name)) for name, each in wanted.items())
    return wanted == present


def _demands(manifest: Path) -> object:
    """What it asks to have installed, without its own version or scripts. None if it is absent."""
    if not manifest.is_file():
        return None
    content = manifest.read_bytes()
    with suppress(ValueError, AttributeError):
        stated = json.loads(content)
        if manifest.name == "package-lock.json":
            installed = stated.get("packages") or stated.get("dependencies") or {}
            return {name: entry for name, entry in installed.items() if name}
        if manifest.name == "package.json":
            return {key: each for key, each in stated.items() if key.endswith("ependencies")}
    return content.splitlines()
