"""`go test`, with testify. A failure here is a log, in which the error has to be found."""

from __future__ import annotations

import re
from itertools import pairwise

from whyred_store.records import Case, Failure, Phase
from whyred_triage.diagnosis import wording
from whyred_triage.diagnosis.ecosystem import Cue, CueTable, Ecosystem, Log, Raised, forward
from whyred_triage.diagnosis.model import Frame

_CHATTER = re.compile(
    r"\s{0,40}(?:=== [A-Z]+ |--- (?:FAIL|PASS|SKIP|BENCH): |(?:FAIL|PASS|ok)(?:\s|$)|# |coverage: )"
)
_FATAL = re.compile(r"^(panic|fatal error): (.*)", re.MULTILINE)
_RECOVERED = re.compile(r" \[recovered.*")
_STACK_PLACE = re.compile(r"\s+(\S.*\.(?:go|s)):(\d{1,9})(?: \+0x.*| fp=.*)?$")
_LOGGED = re.compile(
    r"^[ \t]{0,40}(?:Test\S*: )?((?:\w:)?[^\s:]+\.go):(\d{1,9}):(\d+:)?(?: |$)", re.MULTILINE
)
_TESTIFY_FIELD = re.compile(r"^[ \t]{1,40}(Error Trace|Error|Test|Messages): *\t", re.MULTILINE)
_TESTIFY_PLACE = re.compile(r"^\s{0,80}(\S+\.go):(\d{1,9})", re.MULTILINE)
_LIBRARY = re.compile(
    r"/pkg/mod/|/vendor/|_testmain\.go|^testing\.go|/(?:go|golang|goroot)[^/]*/(?:[\w.-]+/){0,2}"
    r"src/(?![^/]*\.\w+/)|/src/(?:runtime|testing|reflect|sync|time|internal/(?:sync|runtime))/"
)
_COMPLAINT = re.compile(r"(?i)\b(?:got|want|expected|unexpected|err|error|fail\w*|timed out)\b")
_ERROR_VALUE = re.compile(
    r"(?i)unexpected err|(?:no|nil) err|\berr(?:or)? = .*want(?:Err)? (?:<?nil|false)"
)
_COMPARES = re.compile(r"(?i)\b(?:want(?:ed)?|expect(?:ed|ing)?|should|mismatch)\b|!=")
_WRAPPED_ERROR = re.compile(r": (?:[A-Za-z][\w./-]*:? \S|EOF)|\berr(?:or)?\b")
_TIMESTAMP = re.compile(r"^\d{4}/\d\d/\d\d [\d:.]+ ")
_FUNCTION_NOISE = re.compile(r"[(*)]|\[\.\.\.\]")


def _read(failure: Failure, case: Case) -> Log:
    text = failure.trace or failure.message
    body = "\n".join(line[:2000] for line in text.split("\n") if not _CHATTER.match(line))
    error = _fatal(body) or _race(body) or _testify(body) or _logged(body) or _last_words(body)
    unbuilt = "[build failed]" in text or "[setup failed]" in text or "load" in error.cues
    whole_package = case.name in ("", "TestMain", case.classname)
    phase: Phase = "load" if unbuilt else ""
    if whole_package and not unbuilt and not error.type and error.message:
        phase = "setup"
    return Log([error], phase, "go")


def _race(body: str) -> Raised | None:
    _, warning, report = body.partition("WARNING: DATA RACE\n")
    if not warning:
        return None
    # Either access may come second, so the order in which they are shown means nothing.
    accesses = [_stack(block) for block in report.split("\n\n")[:2]]
    accesses.sort(key=lambda stack: [frame.function for frame in stack if not frame.library])
    return Raised("", "data race", [frame for stack in accesses for frame in stack], {"race"})


def _fatal(body: str) -> Raised | None:
    found = _FATAL.search(body)
    if not found:
        return None
    stacks = [_stack(block) for block in body[found.end() :].split("\ngoroutine ")[1:200]]
    own = [stack for stack in stacks if not all(frame.library for frame in stack)]
    if found[2].startswith("test timed out"):
        own.sort(key=lambda stack: not any(f.function.startswith("Test") for f in stack))
    frames = next(iter(own or stacks), [])
    cues: set[Cue] = {"crash"} if found[1] == "fatal error" else set()
    return Raised(found[1], _RECOVERED.sub("", found[2]), frames, cues)


def _stack(block: str) -> list[Frame]:
    frames = []
    lines = block.split("\n")
    for call, line in pairwise(lines):
        if not call.startswith("created by ") and (place := _STACK_PLACE.match(line[:400])):
            qualified = call.strip().rpartition("(")[0].rpartition("/")[2]
            function = _FUNCTION_NOISE.sub("", qualified.partition(".")[2])
            frames.append(_frame(place[1], place[2], function))
    return frames[::-1]


def _testify(body: str) -> Raised | None:
    parts = _TESTIFY_FIELD.split(body, maxsplit=5)
    fields: dict[str, str] = {}
    for name, value in zip(parts[1::2], parts[2::2], strict=True):
        fields.setdefault(name, value)
    if "Error" not in fields:
        return None
    places = _TESTIFY_PLACE.findall(fields.get("Error Trace", ""))
    frames = [_frame(path, line) for path, line in reversed(places)]
    said = "\n".join(line.strip() for line in fields["Error"].strip().split("\n"))
    if said.startswith("Received unexpected error:\n"):
        return Raised("", said.partition("\n")[2], frames)
    if authors_words := fields.get("Messages", "").strip().partition("\n")[0]:
        said = f"{authors_words}\n{said}"
    return Raised("", said, frames, {"assertion"})


def _logged(body: str) -> Raised | None:
    places = list(_LOGGED.finditer(body))
    ends = [place.start() for place in places[1:]] + [len(body)]
    entries = [(p, body[p.end() : end].strip()) for p, end in zip(places, ends, strict=False)]
    if not entries:
        return None
    if compiled := next((entry for entry in entries if entry[0][3]), None):
        return Raised("", compiled[1], [_frame(compiled[0][1], compiled[0][2])], {"load", "bug"})
    place, said = entries[_complaint([said[:400] for _, said in entries])]
    said = "\n".join(line.strip() for line in said.split("\n"))
    error = Raised("", said, [_frame(place[1], place[2])])
    first = said[:400].partition("\n")[0]
    if _COMPARES.search(said[:400]) and not _ERROR_VALUE.search(first):
        error.cues.add("assertion")
    elif not _WRAPPED_ERROR.search(first):
        error.cues.add("complaint")
    return error


def _complaint(entries: list[str]) -> int:
    """Which entry failed the test. `t.Log` and `t.Error` print alike, so the words must tell."""
    last = entries[-1]
    if _COMPLAINT.search(last) or wording.ERRORS.cues(last.lower()):
        return -1
    earlier = _COMPARES if _WRAPPED_ERROR.search(last) else _COMPLAINT
    return next((i for i in reversed(range(len(entries))) if earlier.search(entries[i])), -1)


def _last_words(body: str) -> Raised:
    lines = [line.strip() for line in body.split("\n") if line.strip()]
    telling = [line for line in lines if not line.startswith("exit status")] or lines
    return Raised("", _TIMESTAMP.sub("", telling[-1]) if telling else "")


def _frame(path: str, line: str, function: str = "") -> Frame:
    path = forward(path)
    return Frame(path, int(line), function, library=bool(_LIBRARY.search(path)))


ECOSYSTEM = Ecosystem(
    read=_read,
    wording=CueTable(
        race=r"(?:send on|close of) closed channel|negative waitgroup counter"
        r"|waitgroup (?:is reused|misuse)|unlock of unlocked",
        order=r"flag redefined|multiple registrations for|conflicts with pattern|called twice for"
        r"|duplicate metrics collector|reuse of exported var",
        early=r"in goroutine after .* has completed",
        timeout=r"client\.timeout exceeded|code = deadlineexceeded",
        network=r"x509: |(?:get|post|put|delete) *: (?:unexpected )?eof|server misbehaving",
    ),
    layout=CueTable(
        limit=r"\Atest timed out after \d|\A\*\*\* Test killed",
        wait=r"^Condition never satisfied|\ATimed out after [\d.]+s\.$",
    ),
    frames=CueTable(setup=r"^(?:\w+\.)?Setup(?:Test|Suite) ", load=r"^init(?:\.\d+)? "),
    comparisons=(
        r"^expected: (?P<expected>.*)\nactual *: (?P<actual>.*)",
        r"(?:= |\b[Gg]ot:? +|returned )(?P<actual>.*?)[,;]?\s+(?:but )?(?:want(?:ed)?|expected):? +"
        r"(?P<expected>.*)",
        r"\b(?:[Ww]ant(?:ed)?|[Ee]xpected):? +(?P<expected>.*?)[,;]?\s+(?:but )?"
        r"(?:got|was|have):? +(?P<actual>.*)",
    ),
    missing=(
        r"exec: \"(?P<binary>[^\"]+)\": executable file not found",
        r"fork/exec (?P<binary>\S+): no such file",
        r"(?:no required module provides|cannot find(?: module providing)?) package \"?"
        r"(?P<module>[\w./-]+)",
        r"missing go\.sum entry for module providing package (?P<module>[\w./-]+)",
        r"package (?P<module>\S+) is not in (?:std|GOROOT)",
    ),
)
