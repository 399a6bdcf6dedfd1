"""The installed packages around a failure: which moved, and which of those the test uses."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import get_args

from msgspec import Struct

from whyred_store.history import History
from whyred_store.log.schema import BatchRow
from whyred_store.records import Installer
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.checkout.model import Reach
from whyred_triage.checkout.paths import INSTALLED, extension, is_code, is_product
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.languages import language_of

#: Its installer, and its name as that compares names.
PackageId = tuple[Installer, str]

TRACED, IMPORTED, MISSING = "in its trace", "which its code imports", "which it finds missing"
#: Python packages whose module's name cannot be told from their own.
_MODULES = {
    "attrs": "attr",
    "beautifulsoup4": "bs4",
    "djangorestframework": "rest-framework",
    "grpcio": "grpc",
    "opencv-python": "cv2",
    "opencv-python-headless": "cv2",
    "pillow": "pil",
    "protobuf": "google-protobuf",
    "pycryptodome": "crypto",
    "scikit-image": "skimage",
    "scikit-learn": "sklearn",
}
#: By `Language.resolver`.
_INSTALLERS: dict[str, Installer] = {
    "python:Python": "pip",
    "script:Script": "npm",
    "packages:Go": "go",
}
_AFFIXES = re.compile(r"^python-|^py-?|-(?:python|py|binary)$")


class Installed(Struct, frozen=True):
    #: As its list spells it.
    name: str
    versions: tuple[str, ...]


class Stock(Struct, frozen=True):
    """What was installed over one test's runs."""

    #: By batch, for those that have a list.
    lists: Mapping[int, Mapping[PackageId, Installed]] = {}
    #: Those that ever moved and that the failure uses, the nearest first, each with how.
    used: Mapping[PackageId, str] = {}

    def versions(self, batch: BatchRow, package: PackageId) -> tuple[str, ...]:
        """Empty if it is not listed."""
        found = self.lists.get(batch.batch, {}).get(package)
        return found.versions if found else ()


class StockReader:
    """Reads each distinct list once, and no code unless some package moved."""

    def __init__(self, history: History, checkout: Checkout) -> None:
        self._checkout = checkout
        self._legs = cache(history.packages)
        self._list = cache(self._read_list)
        self._moving = cache(self._read_moving)

    def read(
        self, batches: Sequence[BatchRow], variant: str, reach: Reach, diagnosis: Diagnosis
    ) -> Stock:
        names = {row.batch: row.origin.packages for row in batches if row.origin.packages}
        if not names:
            return Stock()
        used: dict[PackageId, str] = {}
        if moving := self._moving(frozenset(names.values()), variant):
            for module, how in self._modules(reach, diagnosis):
                for package in next((moving[n] for n in _owners(module) if n in moving), ()):
                    used.setdefault(package, how)
        return Stock({batch: self._list(name, variant) for batch, name in names.items()}, used)

    def _read_list(self, name: str, variant: str) -> dict[PackageId, Installed]:
        legs = self._legs(name)
        own = (leg for leg in legs if f"{variant} ".startswith(f"{leg} "))
        return {
            (installer, _plain(name) if installer == "pip" else name): Installed(name, versions)
            for installer, listed in legs.get(max(own, key=len, default=""), {}).items()
            for name, versions in listed.items()
        }

    def _read_moving(self, names: frozenset[str], variant: str) -> dict[PackageId, list[PackageId]]:
        """By each name that code may know them by. One that stood still hides a shorter name."""
        lists = [self._list(name, variant) for name in names]
        found: dict[PackageId, list[PackageId]] = {}
        for package in sorted(set().union(*lists)):
            installer, name = package
            states = {each[package].versions if package in each else () for each in lists}
            aliases = {_MODULES.get(name, _AFFIXES.sub("", name))} if installer == "pip" else set()
            for alias in {name, *aliases}:
                found.setdefault((installer, alias), []).extend([package] * (len(states) > 1))
        return found if any(found.values()) else {}

    def _modules(self, reach: Reach, diagnosis: Diagnosis) -> Iterator[tuple[PackageId, str]]:
        """Other people's modules that the failure uses, the nearest first."""
        checkout, frames = self._checkout, diagnosis.frames
        absent = diagnosis.missing
        if (
            absent
            and absent.kind == "module"
            and not checkout.owns_module(reach.commit, absent.name)
        ):
            yield from (((installer, absent.name), MISSING) for installer in get_args(Installer))
        # The frames outside the project's first are the runner's, and in every trace.
        start = next((at for at, frame in enumerate(frames) if not frame.library), 0)
        for frame in reversed(frames[start:]):
            if (module := _module_at(frame.path)) and not checkout.find(reach.commit, frame.path):
                yield module, TRACED
        project = checkout.project(reach.commit)
        # What the product imports goes before the tools that its tests import.
        files = sorted(
            filter(is_code, reach.files), key=lambda f: (not is_product(f), reach.files[f])
        )
        for path in files:
            installer = _INSTALLERS.get(language_of(extension(path)).resolver)
            for link in project.node(path, reach.test_file).links:
                if installer and link.module and not link.files:
                    yield (installer, link.module), IMPORTED


def _plain(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _module_at(path: str) -> PackageId | None:
    if INSTALLED.search(path):
        return "pip", INSTALLED.split(path)[-1].removesuffix(".py").replace("/", ".")
    if "node_modules/" in path:
        return "npm", path.rpartition("node_modules/")[2]
    if found := re.search(r"(?:^|/)(?:pkg/mod|vendor)/([^@]+)|^([^@/.]+\.[^@]+)@v", path):
        # The module cache spells a capital as ! and the small letter.
        return "go", re.sub(r"!(.)", lambda letter: letter[1].upper(), found[1] or found[2])
    return None


def _owners(module: PackageId) -> Iterator[PackageId]:
    """The names that a module's package may have, the longest first."""
    installer, name = module
    steps = name.split("." if installer == "pip" else "/")
    for length in range(len(steps), 0, -1):
        start = steps[:length]
        yield installer, _plain("-".join(start)) if installer == "pip" else "/".join(start)
