"""What a failure's log says, free of any runner's way of saying it."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from whyred_store.records import Phase
from whyred_triage.diagnosis.recording import Recording
from whyred_triage.settings import Mode, Pattern


class Frame(Struct, frozen=True):
    #: As the trace spells it, with forward slashes. JVM frames give `package/folders/File.java`.
    path: str
    line: int | None = None
    function: str = ""
    #: The source line, where the trace shows it.
    source: str = ""
    #: Part of the runtime, the runner or a dependency.
    library: bool = False
    column: int | None = None


class Missing(Struct, frozen=True):
    """Something that the test needed and that was not there."""

    kind: Literal["module", "binary", "library"]
    name: str


class Diagnosis(Struct, frozen=True, kw_only=True):
    #: None when there is no log.
    mode: Mode | None = None
    pattern: Pattern | None = None
    #: The root cause's type and message, and both on one line for people.
    error_type: str = ""
    message: str = ""
    headline: str = ""
    #: Outermost first: the last one raised.
    frames: tuple[Frame, ...] = ()
    #: A digest of error type, masked message and the project's own functions.
    signature: str = ""
    #: The signature without the callers: equal for different tests that hit one fault.
    cause: str = ""
    #: Says nothing of the cause ("exit code 1", or no log), so it may not group or excuse.
    generic: bool = False
    #: A time limit expired or a wait gave up, whatever the mode.
    ran_out_of_time: bool = False
    #: The target was down: refused, a gateway's 5xx, or DNS.
    outage: bool = False
    #: Its connection was refused, lost or left unanswered, as any may be in an outage.
    cut_off: bool = False
    #: The name of the host that cut it off, if the error gives one.
    host: str = ""
    #: It says that an earlier error broke what it uses, such as a transaction or a browser.
    aftermath: bool = False
    #: A whole file or package failed to import, collect or build.
    load_error: bool = False
    #: Where it arose, by the report or else by the trace. Empty for the test's own body.
    phase: Phase = ""
    missing: Missing | None = None
    #: As `Case.runner`, or else told from the trace.
    runner: str = ""
    #: A browser test's trace.zip. Read only for the run being judged, so in no digest.
    recording: Recording | None = None

    @property
    def error(self) -> str:
        """The whole message, after its type unless it names that itself."""
        is_named = not self.error_type or self.error_type in self.message[:200]
        return (self.message if is_named else f"{self.error_type}: {self.message}").strip()

    def is_like(self, other: Diagnosis) -> bool:
        """Whether both are one failure of a test, perhaps as two reporters or Pythons print it."""
        if self.signature == other.signature or self.cause == other.cause:
            return True
        places = [
            (frame.path.rpartition("/")[2], "".join(frame.source.split()))
            for each in (self, other)
            for frame in [frame for frame in each.frames if not frame.library][-1:]
        ]
        agree = all(len(set(spellings) - {""}) <= 1 for spellings in zip(*places, strict=True))
        return agree and not self.generic and self.headline == other.headline
