"""xUnit.net, NUnit and MSTest."""

from __future__ import annotations

import re

from whyred_store.records import Case, Failure
from whyred_triage.diagnosis.ecosystem import CueTable, Ecosystem, Log, Raised, forward, split_head
from whyred_triage.diagnosis.model import Frame

_FRAME = re.compile(r"at ([^\s(]+) ?\([^)]*\)(?: \[0x\w+\])?(?: in (.+):(?:line )?(\d{1,9}))?")
_INNER = re.compile(r"(?:-{3,4}> |^-{4,40} )(?=[\w.]+(?:Exception|Error))", re.MULTILINE)
_THREW = re.compile(
    r"(?:(OneTimeSetUp|SetUp|TearDown) ?: |(?:(Class |Assembly )?Initialization|Test|(TestCleanup))"
    r" method \S+ threw exception[.:]\s*)"
)
_HEAD = re.compile(r"([\w.`+]+(?:Exception|Error))(?: \([^)]*\))? ?(?::\s*|$)")
_STATE_MACHINE = re.compile(r"[.+]<>c\w*|[.+]<+(\w+)>[\w|>]*(?:\.MoveNext)?")
_FRAMEWORK = ("System.", "Microsoft.", "Xunit.", "NUnit.", "FluentAssertions.", "Moq.", "Shouldly.")


def _read(failure: Failure, case: Case) -> Log:
    said, stacks = _split(failure.trace)
    text = (failure.message or said).strip()
    threw = _THREW.match(text)
    chain = [_error(part) for part in _INNER.split(text[threw.end() if threw else 0 :])]
    chain[0].frames = [frame for stack in stacks for frame in reversed(stack)]
    if threw and not threw[0].startswith("Test method"):
        chain[0].cues.add("teardown" if threw[1] == "TearDown" or threw[3] else "setup")
    return Log(chain, runner="dotnet")


def _split(trace: str) -> tuple[str, list[list[Frame]]]:
    """The words before the first frame, and each error's stack, the outer error's first."""
    said: list[str] = []
    stacks: list[list[Frame]] = [[]]
    for raw in trace.split("\n"):
        line = raw.strip()[:600]
        if found := _FRAME.match(line):
            stacks[-1].append(_frame(*found.groups()))
        elif line.startswith("----- Inner Stack Trace") or re.match(r"--\w+Exception", line):
            stacks.append([])
        elif not stacks[0]:
            said.append(raw)
    return "\n".join(said), stacks


def _error(text: str) -> Raised:
    if head := _HEAD.match(text, 0, 300):
        return Raised(head[1], text[head.end() :].strip())
    return Raised(*split_head(text))


def _frame(method: str, path: str | None, line: str | None) -> Frame:
    # The compiler turns `Cart.Pay` into `Cart.<Pay>d__3.MoveNext` when it is async.
    plain = _STATE_MACHINE.sub(lambda found: f".{found[1]}" if found[1] else "", method)
    function = ".".join(plain.replace("..ctor", ".ctor").split(".")[-2:])
    library = method.startswith(_FRAMEWORK) or (path or "").startswith("/_/src/libraries")
    return Frame(forward(path or ""), int(line) if line else None, function, library=library)


ECOSYSTEM = Ecosystem(
    read=_read,
    types=CueTable(
        assertion=r"^Xunit\.Sdk\.(?!TestTimeout|TestClass)|Moq\.MockException$",
        bug=r"\.(?:NullReference|KeyNotFound|InvalidCast|IndexOutOfRange|Format|DivideByZero"
        r"|Argument\w*)Exception$",
        limit=r"TestTimeoutException$",
        wait=r"WebDriverTimeoutException$",
        network=r"\.AuthenticationException$",
        crash=r"\.(?:AccessViolation|StackOverflow|InsufficientMemory)Exception$",
        race=r"\.(?:SynchronizationLock|AbandonedMutex|SemaphoreFull)Exception$",
        setup=r"\.(?:TypeInitialization|TestClass)Exception$",
    ),
    wording=CueTable(
        timeout=r"httpclient\.timeout of",
        outage=r"does not indicate success: 50[234]|network-related or instance-specific error",
        network=r"error occurred while sending the request|ssl connection could not be",
        crash=r"test host process crashed|active test run was aborted",
        race=r"collection was modified|non-concurrent collections|second operation .*started",
        order=r"same key has already been added|same key value .{0,40}is already being tracked",
    ),
    layout=CueTable(
        assertion=r"\A(?:\w*Assert\.\w+|Expected |Multiple failures or warnings)"
        r"|^ *(?:Expected: .*\n *But was: |Assert\.That\()|^ *should (?:be|not|contain)",
        limit=r"\ATest (?:exceeded Timeout value|execution timed out|'.*' (?:exceeded|timed out))",
        wait=r"^ *Expected: .* after \d+ \w+ delay",
    ),
    frames=CueTable(
        setup=r"Tests?\.(?:ctor|Set[uU]p|InitializeAsync) |Fixture\.(?:ctor|InitializeAsync) ",
        teardown=r"Tests?\.(?:Dispose|DisposeAsync|TearDown) ",
    ),
    comparisons=(
        r"^ *Expected: +(?P<expected>.*)\n *(?:Actual|But was): +(?P<actual>.*)",
        r"Expected:<(?P<expected>.*?)>\. Actual:<(?P<actual>.*?)>\.",
        r"\AExpected (?P<verb>.+? to \w+) ?(?P<expected>.*?), but (?:found )?(?P<actual>.*)",
    ),
    missing=(
        r"Could not load file or assembly '(?P<module>[^,']+)[^']*'\. The system cannot find",
        r"Unable to load (?:DLL|shared library) '(?P<library>[^']+)'",
        r"trying to start process '(?P<binary>[^']+)'.*(?:No such file|cannot find the file)",
    ),
)
