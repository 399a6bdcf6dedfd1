"""What every language's resolver of imports provides."""

from __future__ import annotations

from msgspec import Struct

from whyred_triage.checkout.files import Files
from whyred_triage.checkout.paths import ancestors, join


class Link(Struct, frozen=True, gc=False, array_like=True):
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
    manifests: tuple[str, ...] = ()

    def __init__(self, tree: Files) -> None:
        self.tree = tree

    def links(self, path: str, test_file: str) -> list[Link]:
        return []

    def names_bound(self, path: str) -> set[str]:
        """The names that the file may define or import. Empty if they cannot be told unparsed."""
        return set()

    def looks_in(self, folder: str) -> bool:
        """Whether imports may start from this folder because a test lies under it."""
        return False

    def setup_files(self, test_file: str) -> list[str]:
        """What the runner loads before the test, unasked."""
        return []

    def owns(self, module: str) -> bool:
        return False

    def tests_named(self, classname: str, name: str) -> list[str]:
        """The files that may hold a test, where its report names no file."""
        return []

    def around(self, path: str, *names: str) -> list[str]:
        """The files of these names in the folders around `path`, nearest first."""
        return [
            join(folder, name)
            for folder in ancestors(path)
            for name in names
            if name in self.tree.listing(folder)
        ]
