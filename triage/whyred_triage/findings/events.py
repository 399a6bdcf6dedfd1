"""What is stored of findings. These shapes are a format: add optional fields, and nothing else."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

from whyred_store import events
from whyred_store.errors import WhyredError
from whyred_store.log.address import Bucket, Store
from whyred_store.log.schema import Event
from whyred_store.records import TestId
from whyred_triage.findings.model import Decision, Finding
from whyred_triage.notes import MARKED, REOPENED
from whyred_triage.prove.reading import Result


class Anchor(Struct, frozen=True, kw_only=True):
    """The finding's latest observation when the event happened."""

    run: str
    attempt: int
    suite: str
    commit: str
    started_at: Annotated[datetime, Meta(tz=True)]
    classname: str
    name: str
    variant: str
    #: By these the bug is still known once that run is archived.
    suspect: str = ""
    fingerprints: tuple[str, ...] = ()

    @classmethod
    def of(cls, finding: Finding) -> Anchor:
        run = finding.observations[-1].run
        tests = [each.test for each in finding.observations if each.run is run]
        test = finding.lead.test if finding.lead.test in tests else tests[0]
        return cls(
            run=run.id,
            attempt=run.attempt,
            suite=run.suite,
            commit=run.commit,
            started_at=run.started_at,
            classname=test.classname,
            name=test.name,
            variant=test.variant,
            suspect=finding.suspect,
            fingerprints=tuple(finding.fingerprints),
        )

    @property
    def test(self) -> TestId:
        return TestId(self.classname, self.name, self.variant)


class Body(Struct, frozen=True):
    finding: str
    anchor: Anchor
    by: str


class Marked(Body, frozen=True):
    status: Decision
    note: str = ""


class Reopened(Body, frozen=True):
    """A kind of its own, which versions that cannot reopen pass over."""

    note: str = ""
    status: ClassVar[Literal["open"]] = "open"


class Verified(Body, frozen=True):
    result: Result
    run: str = ""
    commit: str = ""
    detail: str = ""


class Sending(Body, frozen=True):
    """Stored before a ticket is sent, so that no kill can hide that it may exist."""

    tracker: str
    #: What the ticket can be found by on the tracker.
    marker: str


class Refused(Body, frozen=True):
    """The tracker certainly made no ticket."""

    tracker: str


class Filed(Body, frozen=True):
    tracker: str
    key: str
    url: str


_KINDS: dict[type[Body], str] = {
    Marked: MARKED,
    Reopened: REOPENED,
    Verified: "finding.verified",
    Sending: "finding.sending",
    Refused: "finding.refused",
    Filed: "finding.filed",
}
Logged = events.Logged[Body]


def decode(stored: Iterable[Event], warnings: list[str]) -> list[Logged]:
    return events.read(stored, _KINDS, warnings)


@contextmanager
def lock(store: Store) -> Iterator[None]:
    """Not the writers' lock, so that a slow tracker holds up no import. A bucket has none."""
    if isinstance(store, Bucket):
        yield
        return
    from filelock import FileLock

    try:
        held = FileLock(store / "findings.lock").acquire()
    except OSError as error:
        raise WhyredError(
            f"Cannot write to the store {store}: {error.strerror}. Make it writable."
        ) from error
    with held:
        yield


def append(store: Store, bodies: Iterable[Body]) -> None:
    """Store them all or none."""
    from whyred_store.log.writer import writing

    with writing(store) as writer:
        events.append(writer, bodies, _KINDS, datetime.now(UTC))
