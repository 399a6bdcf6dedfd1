"""What every language's resolver of imports provides."""

from __future__ import annotations

from msgspec import Struct

from whyred_triage.checkout.files import Files
from whyred_triage.checkout.paths import ancestors, join
from whyred_triage.languages import LANGUAGES

#: Where no resolver knows better, a test has those of every such language.
MANIFESTS = tuple(name for each in LANGUAGES for name in each.manifests.split())
SETUP_FILES = tuple(name for each in LANGUAGES for name in each.setup_files.split())


class Link(Struct, frozen=True):
    """One import, and where it leads."""

    #: As the importing file spells it.
    module: str
    files: tuple[str, ...] = ()
    #: The names taken from it. Empty for the module as a whole.
    names: tuple[str, ...] = ()
    #: The importing file passes these names on.
    reexport: bool = False
    #: Loaded along the way, such as a parent package, and not asked for.
    incidental: bool = False
    #: Where it was looked for in vain, without extensions: a commit may have deleted it.
    absent: tuple[str, ...] = ()


class Resolver:
    """Stands for any language whose imports are not followed."""

    #: Whether all that a file can call is named by its imports, with no injection or interface.
    explicit = False
    #: Dependency manifests and runner settings, in any folder around the test.
    manifests: tuple[str, ...] = MANIFESTS

    def __init__(self, tree: Files) -> None:
        self.tree = tree

    def links(self, path: str, test_file: str) -> list[Link]:
        return []

    def setup_files(self, test_file: str) -> list[str]:
        """What the runner loads before the test, unasked."""
        return self.around(test_file, *SETUP_FILES)

    def owns(self, module: str) -> bool:
        return False

    def tests_in(self, package: str) -> list[str]:
        """The test files of a package, where reports name nothing closer."""
        return []

    def around(self, path: str, *names: str) -> list[str]:
        """The files of these names in the folders around `path`, nearest first."""
        return [
            join(folder, name)
            for folder in ancestors(path)
            for name in names
            if name in self.tree.listing(folder)
        ]
