"""The facts that a checkout yields."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import IntEnum

from msgspec import Struct

from whyred_triage.diagnosis.recording import PageRequest, Recording


class Served(Struct, frozen=True):
    """Code that a browser test ran through the network."""

    #: The unit, or None for the whole file.
    place: tuple[str, ...] | None
    strength: float
    tie: str
    request: PageRequest | None = None
    #: If given, only a change that adds an import of this module is tied.
    module: str = ""


class Reach(Struct, frozen=True, kw_only=True):
    """The files that a test may run, by path from the repository's root."""

    #: Empty if the test's file was not found.
    test_file: str = ""
    test_line: int | None = None
    #: Its class name and name, as reported, and its name alone.
    title: str = ""
    name: str = ""
    #: Every file reached, with its distance in imports. The test's own file is at 0.
    files: Mapping[str, int] = {}
    #: The test's file and what it imports directly, seen through barrels and re-exports.
    direct: frozenset[str] = frozenset()
    #: Each file in the trace, with its functions there.
    traced: Mapping[str, frozenset[str]] = {}
    #: The file and function of the innermost frame that is in the repository.
    raised_in: tuple[str, str] | None = None
    #: The test imports no product code, or was not found, so it reaches all code, weakly.
    weak: bool = False
    #: The commit that was read; empty for the working tree.
    commit: str = ""
    #: The test's place in its file: classes or suites, then its own name. Empty if not found.
    test_path: tuple[str, ...] = ()
    #: The words and values of the error message alone.
    shown: frozenset[str] = frozenset()
    in_browser: bool = False
    #: For a browser test: its trace, the code behind its requests by file, and the texts and
    #: selectors that it gave up on.
    recording: Recording | None = None
    served: Mapping[str, Sequence[Served]] = {}
    sought: tuple[str, ...] = ()
    #: Where a request found its target down, the files that answer only other routes.
    other_handlers: frozenset[str] = frozenset()
    #: Code that was found failed to load, so even what the test never calls may be at fault.
    loading: bool = False
    #: By file, the places of the functions that coverage saw it run. None without coverage.
    covered: Mapping[str, frozenset[tuple[str, ...]]] | None = None


class Closeness(IntEnum):
    """How near a commit came to a failure. Higher is nearer."""

    COMMENTS = 0  # only comments, docstrings or layout changed
    WEAK = 1  # code that a black-box test may run
    INDIRECT = 2  # further imports, setup files, data files, manifests
    DIRECT = 3  # a direct import, or elsewhere in the test's file
    TRACED_FILE = 4
    TRACED_FUNCTION = 5  # a function in the trace, or the test itself


class Rename(Struct, frozen=True):
    """A name that a commit deliberately replaced, while the test still uses the old one."""

    old: str
    #: Empty if it was removed with no successor.
    new: str
    file: str


class Suspect(Struct, frozen=True, kw_only=True):
    commit: str
    author: str
    subject: str
    at: datetime
    #: The files it changed within the reach, nearest first.
    files: tuple[str, ...]
    #: One short phrase, such as "edits to_cents in cart/pricing.py, in the trace".
    why: str
    closeness: Closeness
    owners: tuple[str, ...] = ()
    #: False only when the commit is known to have changed nothing that the test can run.
    used: bool = True
    #: What ties it to the failure, as a person can check it. Empty if only its file is reached.
    tie: str = ""
    #: Its part of the weight of all the stretch's commits.
    share: float = 0.0

    @property
    def case_against(self) -> str:
        """What it changed, and its tie."""
        return f"{self.why}; {self.tie_words}"

    @property
    def tie_words(self) -> str:
        return f"tie: {self.tie}" if self.tie else "no tie"


class Changes(Struct, frozen=True, kw_only=True):
    """What a stretch of commits did to one test's reach."""

    #: Why the commits could not be read, and what to fetch. Empty when they could.
    unknown: str = ""
    commits: int = 0
    #: Likeliest first. A change that the same stretch reverts is no suspect.
    suspects: tuple[Suspect, ...] = ()
    #: The function that raised is among the code changed.
    changed_raiser: bool = False

    @property
    def closeness(self) -> Closeness:
        return max((s.closeness for s in self.suspects), default=Closeness.COMMENTS)


class Quarantine(Struct, frozen=True):
    """A formal mark that a test is known to be flaky."""

    #: Where it stands, such as ".flaky:3" or "@pytest.mark.flaky in tests/test_a.py:12".
    source: str
    #: async-wait, race, order, network or timeout; empty if none is recorded.
    category: str = ""
