"""Any other runner, such as those of Rust, PHP and C++: a message, and `path:line` places."""

from __future__ import annotations

import re
from itertools import islice

from msgspec.structs import replace

from whyred_store.records import Case, Failure
from whyred_triage.diagnosis.ecosystem import CueTable, Ecosystem, Log, Raised, forward, split_head
from whyred_triage.diagnosis.model import Frame

_SUFFIX = "rs|php|c|cc|cpp|cxx|h|hpp|m|mm|swift|dart|exs?|erl|lua|pl|t|sh|bats|feature|R|zig"
_PLACE = re.compile(
    rf"(?<![\w./\\@+-])((?:[A-Z]:)?[\w./\\@+-]{{1,300}}\.(?:{_SUFFIX}))[:(](\d{{1,9}})(?::\d+|\))?"
)
_LIBRARY = re.compile(r"(?:^|/)(?:vendor|third_party|_deps|deps|\.cargo|rustc|usr/include)/")
_PREAMBLE = re.compile(
    r"thread '.*' (?:\(\d+\) )?panicked at|^note: run with .*|^[\w\\]+Test::\w+(?: with data .*)?$"
    r"|^(?:unknown file: )?Failure$|^stack backtrace:|^\d+: .*|^at$|^#\d+.*"
)

#: GoogleTest's line at the start or the end of a test.
_STEP = re.compile(r"^\[ *(RUN|OK|FAILED|SKIPPED) *\] (\S*)", re.MULTILINE)
_DEATH = re.compile(
    r"^.{0,300}?(?:\bSIG(?:SEGV|BUS|FPE|ILL)\b|Segmentation fault|ERROR: \w+Sanitizer"
    r"|has overflowed its stack).*",
    re.MULTILINE,
)
_COMPLAINT = re.compile(
    r"^(?!\[[ =-]).{0,500}?(?:\b(?i:fail(?:ed|ure|s)?|error|fatal|assert\w*|panicked|expected"
    r"|exception|abort(?:ed)?|timed out|timeout|terminate called)\b|[a-z](?:Error|Exception)\b)",
    re.MULTILINE,
)


def _read(failure: Failure, case: Case) -> Log:
    output = failure.trace
    steps = list(_STEP.finditer(output))
    if failure.type or not (steps or case.classname == case.name):
        return Log([_error(failure)])
    # CTest and Bazel give all that the program printed, and its first words are a banner.
    unfinished = steps[-1][2] if steps and steps[-1][1] == "RUN" else ""
    complaints = [output[found.start() :] for found in islice(_COMPLAINT.finditer(output), 20)]
    placed = (text for text in complaints if _PLACE.search(text[:500].partition("\n")[0]))
    error = _error(replace(failure, trace=next(placed, complaints[0] if complaints else "")))
    if death := _DEATH.search(output):
        error.message = death[0].strip()
        error.cues.add("crash")
    elif unfinished:
        error.message = f"The process ended in the middle of {unfinished}\n{error.message}".strip()
        error.cues.add("crash")
    return Log([error])


def _error(failure: Failure) -> Raised:
    frames, said = [], []
    for raw in (failure.trace or failure.message).split("\n")[:200]:
        line = raw[:500]
        if place := _PLACE.search(line):
            path = forward(place[1])
            frames.append(Frame(path, int(place[2]), library=bool(_LIBRARY.search(path))))
            line = (line[: place.start()] + line[place.end() :]).strip(" \t:")
        if line := _PREAMBLE.sub("", line.strip()).lstrip(" :"):
            said.append(line)
    # Without places, the trace is as likely to be the test's chatter as its error.
    text = "\n".join(said) if frames or not failure.message else failure.message
    kind, message = split_head(text or failure.message)
    return Raised(kind, message, frames[::-1])


ECOSYSTEM = Ecosystem(
    read=_read,
    wording=CueTable(crash=r"addresssanitizer|has overflowed its stack|allowed memory size of"),
    layout=CueTable(
        assertion=r"\A(?:[Aa]ssert(?:ion)?\b|Failed asserting|Expected\b|Value of:|expected\b"
        r"|XCTAssert|(?:FAILED:\s+)?(?:REQUIRE|CHECK)\w*\()",
        limit=r"\A(?:Timeout|TIMEOUT)$|\AExecution aborted after \d|\AMaximum execution time of",
    ),
    comparisons=(
        r"^left: (?P<actual>.*)\nright: (?P<expected>.*)",
        r"Failed asserting that (?P<actual>.+?) (?P<verb>matches expected|is identical to"
        r"|is equal to|contains|is) (?P<expected>.+)",
        r"\AExpected equality of these values:?\n(?P<verb>.*)",
        r"\AValue of: (?P<verb>.*)",
    ),
    missing=(r"Class [\"'](?P<module>[\w\\]+)[\"'] not found",),
)
