"""RSpec and Minitest."""

from __future__ import annotations

import re
from textwrap import dedent

from msgspec.structs import replace

from whyred_store.records import Case, Failure, Phase
from whyred_triage.diagnosis.ecosystem import CueTable, Ecosystem, Log, Raised, forward, split_head
from whyred_triage.diagnosis.model import Frame

_CAUSE = re.compile(r"-{3} Caused by: -{3}\n")
_FRAME = re.compile(r"(?:# |from )?((?:\w:)?[^\s:]+|<[^>]+>):(\d{1,9})(?::in [`'](.*)')?$")
_TYPE_LINE = re.compile(r"((?:[A-Z]\w*::)*[A-Z]\w*):$")
_BLOCK = re.compile(r"^(?:(?:block(?: \(\d+ levels\))?|rescue|ensure) in )*(?:<[^>]*>)?")
_LIBRARY = re.compile(r"/gems/|/lib/ruby/|/vendor/bundle/|^<|/bin/(?:rspec|bundle|rake)")
_HOOK = re.compile(r"(?:(before|around|let!)|after)(?:\([^)]*\))? *(?:\{|do\b)")
_UNWANTED = re.compile(r"expected no Exception, got #<([\w:]+): ?(.*)>")
_NOT_LOADED = "An error occurred while loading"


def _read(failure: Failure, case: Case) -> Log:
    trace = failure.trace
    chain = [_read_error(text) for text in _CAUSE.split(trace)]
    if not chain[0].message:
        kind, chain[0].message = split_head(failure.message)
        chain[0].type = chain[0].type or kind
    if not chain[0].type and not failure.type and "Failure/Error:" in trace:
        chain[0].type = "RSpec::Expectations::ExpectationNotMetError"
    if unwanted := _UNWANTED.match(chain[-1].message[:1000]):
        chain.append(Raised(unwanted[1], unwanted[2]))
    for error in chain[1:]:
        error.incidental = True  # Ruby links whatever error was being rescued
    phase: Phase = "load" if _NOT_LOADED in trace[:200] else ""
    return Log(chain, phase, "rspec" if "Failure/Error:" in trace else "")


def _read_error(text: str) -> Raised:
    error = Raised()
    said: list[str] = []
    source, lines = _failing_source(text)
    for raw in lines:
        line = raw.strip()
        if place := _FRAME.match(line[:500]):
            path = forward(place[1]).removeprefix("./")
            function = _BLOCK.sub("", place[3] or "")
            library = bool(_LIBRARY.search(path))
            error.frames.append(Frame(path, int(place[2]), function, "", library))
        elif not said and not error.type and (named := _TYPE_LINE.match(line[:300])):
            error.type = named[1]
        elif not error.frames and (said or line):
            said.append(raw)
    error.message = dedent("\n".join(said)).strip()
    for index, frame in enumerate(error.frames):
        if not frame.library:
            error.frames[index] = replace(frame, source=source)
            break
    if hook := _HOOK.match(source):
        error.cues.add("setup" if hook[1] else "teardown")
    error.frames.reverse()
    return error


def _failing_source(text: str) -> tuple[str, list[str]]:
    """The source that RSpec quotes, and the lines after it."""
    _, quoted, rest = text.partition("Failure/Error:")
    if not quoted:
        return "", text.split("\n")
    source, _, after = rest.partition("\n\n" if rest.startswith("\n") else "\n")
    return " ".join(source.split())[:500], after.split("\n")


ECOSYSTEM = Ecosystem(
    read=_read,
    types=CueTable(
        assertion=r"^Minitest::Assertion$|ExpectationNotMet",
        bug=r"^(?:NoMethod|Name|Key|Type|Index|ZeroDivision|Frozen|Syntax)Error$",
        timeout=r"^Timeout::|Errno::ETIMEDOUT",
        wait=r"^Capybara::(?:ElementNotFound|ExpectationNotMet)$|WebDriver::Error::TimeoutError",
        outage=r"^(?:SocketError|Socket::ResolutionError|Faraday::ConnectionFailed)$"
        r"|CannotConnectError$",
        network=r"^Net::OpenTimeout$|^OpenSSL::SSL::",
        crash=r"^NoMemoryError$",
        race=r"StaleObjectError$|LockWaitTimeout$|^ClosedQueueError$",
        order=r"RecordNotUnique$|UniqueViolation$|ExpiredTestDoubleError$",
    ),
    wording=CueTable(
        race=r"during iteration|no live threads left",
        order=r"leaked into another example",
    ),
    layout=CueTable(
        outage=r"\A50[234] \"",
        wait=r"\Aexpected (?:not )?to find (?:visible )?(?:css|text|xpath|field|link|button) ",
    ),
    frames=CueTable(
        setup=r"^(?:\S+#)?run_before_(?:example|context_hooks) |^(?:\S+#)?setup \S*_test\.rb",
        teardown=r"^(?:\S+#)?run_after_(?:example|context_hooks) ",
    ),
    comparisons=(
        r"^ *[Ee]xpected:? (?P<expected>.*)\n *(?:got|Actual):? (?P<actual>.*)",
        r"\Aexpected (?P<actual>(?:[\"'\[{#:`\d-]|nil|true|false).*?) (?P<verb>(?:not )?to \w+)"
        r"(?P<expected>.*)",
        r"\Aexpected (?P<expected>[A-Z][\w:]*.*?)(?: but nothing was raised|, got (?P<actual>.*))",
    ),
    missing=(
        r"cannot load such file -- (?P<module>\S+)",
        r"Could not find (?:gem )?'(?P<module>[\w-]+)",
        r"^ENOENT: No such file or directory - (?P<binary>[\w+-]+)$",
        r"Could not open library '(?P<library>[^']+)'",
    ),
)
