"""What a test run reported, in one shape for every runner."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import datetime, timedelta
from hashlib import blake2b
from operator import attrgetter
from typing import Literal, NamedTuple, TypeVar

from msgspec import Struct

#: `retried` failed at first and passed on a retry within the run. It counts as passed.
Outcome = Literal["passed", "failed", "skipped", "retried"]
#: The mildest first.
OUTCOMES: tuple[Outcome, ...] = ("skipped", "passed", "retried", "failed")
#: Where the report says the failure arose. `load` is an import, collection or build error.
Phase = Literal["", "setup", "teardown", "load"]
#: Only a `full` run says how the whole suite stands. `failures-only` exports omit the passes.
Scope = Literal["full", "suspects", "verify", "failures-only"]
Installer = Literal["pip", "npm", "go"]
#: The versions of each installed package, of which npm can have several.
Packages = dict[Installer, dict[str, tuple[str, ...]]]
#: How a CI service says that a job ended.
JobEnding = Literal["", "passed", "failed", "cancelled", "timed-out"]
#: The class name and the runner of a failure that is no test.
JOB = "job"
#: The property of each case that was read from a job's log.
FROM_A_LOG = ("source", "job log")
#: The property of a failed step that holds its script.
SCRIPT = "script"
#: The runner of a run that the collector made outside CI.
LOCAL = "local"
#: The variable that each known CI service sets.
CI_MARKS = ("GITHUB_ACTIONS", "GITLAB_CI", "BUILDKITE", "CIRCLECI", "JENKINS_URL")
#: A little less than from one night to the next.
ONE_NIGHT = timedelta(hours=20)
#: How `RunFacts.tree` starts when the tree changed under the run. Such a run proves nothing.
CHANGED_TREE = "changed-"

T = TypeVar("T")
S = TypeVar("S", bound=Struct)


def digest(*parts: str) -> int:
    """A signed 64-bit digest. Stores hold these, so the recipe must never change."""
    return digest_bytes("\0".join(parts).encode("utf-8", "replace"))


def digest_bytes(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest(), "big", signed=True)


def unread(file: object) -> str:
    """How the gap left by an unreadable report begins. Stores hold these too."""
    return f"{file} was not read"


def absent(path: object) -> str:
    """The same, for a path that was given and is not there."""
    return f"{path} does not exist"


def overlay(first: S, *others: S) -> S:
    """Each field from the first record that knows it."""
    blank = type(first)()
    telling = [each for each in (first, *others) if each != blank]
    if len(telling) < 2:
        return telling[0] if telling else blank
    values = {}
    for name in first.__struct_fields__:
        offers, unknown = [getattr(each, name) for each in telling], getattr(blank, name)
        if isinstance(unknown, Struct):
            values[name] = overlay(*offers)
        else:
            values[name] = next((offer for offer in offers if offer != unknown), unknown)
    return type(first)(**values)


def split(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


class Failure(Struct, frozen=True, gc=False):
    """One error of a test. All three texts are empty when the report gave no log."""

    type: str = ""
    message: str = ""
    trace: str = ""
    phase: Phase = ""


class Attachment(Struct, frozen=True, gc=False):
    """A file that belongs to a result, such as a screenshot or a trace."""

    name: str
    media_type: str = ""
    #: As the report spells it.
    path: str = ""
    #: Inline or loaded content, until the store takes it over.
    content: bytes | None = None
    #: Its file name under the store's `attachments` folder; empty if it was not found.
    stored_as: str = ""


class TestId(Struct, frozen=True, order=True, gc=False):
    """What makes a test the same test from run to run."""

    __test__ = False  # not a test class, despite its name

    classname: str
    name: str
    variant: str = ""

    @property
    def key(self) -> int:
        return digest(self.classname, self.name, self.variant)

    def __str__(self) -> str:
        redundant = not self.classname or self.classname == self.name
        label = self.name if redundant else f"{self.classname}::{self.name}"
        return f"{label} ({self.variant})" if self.variant else label


class Case(Struct, gc=False):
    """A test's final result in one run. Fields after `file` are kept only if it ever failed."""

    classname: str
    name: str
    outcome: Outcome
    seconds: float | None = None
    variant: str = ""
    file: str = ""
    line: int | None = None
    #: The main error first. For `retried`, the errors of the failed attempts, where known.
    failures: tuple[Failure, ...] = ()
    attempts: int = 1
    #: Captured output and logs.
    output: str = ""
    #: Properties, labels and tags. A bare tag is ("tag", its text).
    properties: tuple[tuple[str, str], ...] = ()
    attachments: tuple[Attachment, ...] = ()
    shard: str = ""
    #: Lower case, where the report shows it: pytest, jest, vitest, playwright, go, rspec...
    runner: str = ""

    @property
    def test(self) -> TestId:
        return TestId(self.classname, self.name, self.variant)


#: A case's test as a plain tuple, for the loops that see every result.
identity_of: Callable[[Case], tuple[str, str, str]] = attrgetter("classname", "name", "variant")


class Roster(NamedTuple):
    """The same by column. Most reports repeat the one before, and comparing spares hashing."""

    classnames: list[str]
    names: list[str]
    variants: list[str]

    @classmethod
    def of(cls, cases: Sequence[Case]) -> Roster:
        return cls(
            [c.classname for c in cases], [c.name for c in cases], [c.variant for c in cases]
        )


class Environment(Struct, frozen=True):
    os: str = ""
    runner: str = ""
    labels: tuple[str, ...] = ()
    image: str = ""
    base_build: str = ""


class Resources(Struct, frozen=True):
    cpu_percent: float | None = None
    memory_percent: float | None = None


class LogNote(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a job's log says of the tests and steps that it does not name as failed."""

    leg: str = ""
    is_green: bool = False
    #: The runners whose summaries add up, so that their other tests passed.
    vouches: tuple[str, ...] = ()
    #: In a log that is not green, the steps that ended well.
    steps: tuple[str, ...] = ()
    passed: int = 0
    skipped: int = 0


class Origin(Struct, frozen=True, omit_defaults=True):
    """Where a batch came from. Format 1 has no column for this, so an event holds it."""

    #: The branch's own commit, where its merge with a base was tested. It equals the run's commit
    #: if the merge's SHA is not known.
    head: str = ""
    base: str = ""
    #: The CI job, less its shard's number, and the shards that the batch holds.
    job: str = ""
    shards: tuple[str, ...] = ()
    #: Higher for a later try of the same job and shards.
    retry: int | None = None
    #: When the newest report was written, if all are far older than the run.
    written_at: datetime | None = None
    #: Shared by the runs of one `collect`.
    session: str = ""
    ending: JobEnding = ""
    logs: tuple[LogNote, ...] = ()
    #: The files under the store's `attachments` that hold the parts of its `Supplement`.
    packages: str = ""
    covered: str = ""
    usual: str = ""


class RunFacts(Struct, frozen=True, kw_only=True):
    """What is known about a run besides its results. Empty or None means unknown."""

    id: str = ""
    attempt: int | None = None
    suite: str = ""
    commit: str = ""
    #: A digest of uncommitted changes; empty for a clean tree.
    tree: str = ""
    branch: str = ""
    #: Always with a zone.
    started_at: datetime | None = None
    variant: str = ""
    #: How many shards should report.
    shards: int | None = None
    url: str = ""
    coverage: Scope = "full"
    environment: Environment = Environment()
    resources: Resources = Resources()
    origin: Origin = Origin()


class Ran(Struct, frozen=True, array_like=True, gc=False):
    """What a test ran of one file."""

    #: As the coverage spells it.
    path: str
    #: Each with its first line, or 0.
    functions: tuple[tuple[str, int], ...] = ()
    #: Only where the coverage names no function: bit N, from the low end, stands for line N.
    lines: bytes = b""


class Coverage(Struct, frozen=True, eq=False):
    #: Most tests run a file just as some other test does, so each way is held once.
    parts: list[Ran]
    #: By the coverage's name for a test, positions in `parts`. "" is what ran outside any test.
    tests: dict[str, list[int]]


class Supplement(Struct, frozen=True):
    """What is kept of a batch beside its results."""

    #: By matrix leg.
    packages: dict[str, Packages] = {}
    coverage: Coverage | None = None
    #: Digests of the lines of its green logs.
    usual: list[int] = []


class Batch(Struct, kw_only=True):
    """Results that arrive together. Batches with one id, attempt and suite form one run."""

    #: `id` and `started_at` are always set.
    facts: RunFacts
    #: One for each test and variant, cleaned and redacted.
    cases: list[Case]
    #: Digests by which the same reports are recognised when they are offered again.
    reports: tuple[int, ...]
    shards_seen: int = 1
    #: Why results may be missing: an unreadable report, a dead runner. Empty when complete.
    gaps: tuple[str, ...] = ()
    #: Reports that join a run already stored. Each closes the gap that its absence left.
    late_files: tuple[str, ...] = ()
    supplement: Supplement = Supplement()
