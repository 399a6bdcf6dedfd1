"""pytest and unittest: what Python's errors mean."""

from __future__ import annotations

import re

from whyred_store.records import Case, Failure, Phase
from whyred_triage.diagnosis.ecosystem import CueTable, Ecosystem, Log, Raised, split_head
from whyred_triage.diagnosis.ecosystems.python_traces import read_chain

_FIXTURE = re.compile(r'failed on (setup|teardown) with "(.*?)"?$', re.DOTALL)
_NOT_LOADED = ("ImportError while importing test module", "ImportError: Failed to import test")
_WAITING_ASSERT = re.compile(
    r"(?:assert |self\.assertTrue\()(?:await )?(?:[\w.()]{1,80}\.)?_?(?:wait|eventually|poll)\w*\("
)


def _read(failure: Failure, case: Case) -> Log:
    trace, message = failure.trace, failure.message
    phase: Phase = ""
    if fixture := _FIXTURE.match(message):
        phase, message = "setup" if fixture[1] == "setup" else "teardown", fixture[2]
    if message == "collection failure" or trace.startswith(_NOT_LOADED):
        phase = "load"
    chain = read_chain(trace)
    if not chain[0].type and not chain[0].message:
        chain[0].type, chain[0].message = split_head(message or trace)
    for error in chain:
        _note(error, trace)
    by_pytest = "\nE   " in trace or "_pytest" in trace or fixture
    return Log(chain, phase, "pytest" if by_pytest else "unittest" if "unittest" in trace else "")


def _note(error: Raised, trace: str) -> None:
    if not error.type and error.message.startswith("assert "):
        error.type = "AssertionError"
    last = error.frames[-1] if error.frames else None
    if last and _WAITING_ASSERT.match(last.source) and error.type == "AssertionError":
        error.cues.add("wait")
    if last and last.function == "_execute_child" and error.name == "FileNotFoundError":
        program = error.message.rpartition(": ")[2] if "'" in error.message else ""
        # A missing working directory is reported in the same words.
        if not program.startswith("PosixPath") and f"cwd = {program or '?'}" not in trace:
            error.absent_program = program.strip("'") or "a program"


ECOSYSTEM = Ecosystem(
    read=_read,
    types=CueTable(
        assertion=r"(?:^|\.)Failed$",
        bug=r"^(?:Key|Index|Type|Attribute|Name|UnboundLocal|ZeroDivision|Syntax|Indentation"
        r"|Recursion|Unicode\w+|FileNotFound)Error$|(?:ValidationError|JSONDecodeError)$",
        expiry=r"(?:asyncio|futures|multiprocessing)\.[\w.]*TimeoutError$|queue\.(?:Empty|Full)$"
        r"|^Empty$|BrokenBarrierError$",
        wait=r"tenacity\.RetryError$|selenium\.[\w.]*TimeoutException$|^waiting\.|^polling2?\.",
        early=r"asyncio\.[\w.]*InvalidStateError$",
        timeout=r"socket\.timeout$|DeadlineExceeded$",
        outage=r"(?:gaierror|NameResolutionError|NewConnectionError|ClientConnector\w*Error"
        r"|EndpointConnectionError|ServerSelectionTimeoutError|http\w+\.ConnectError)$",
        network=r"(?:RemoteDisconnected|IncompleteRead|ChunkedEncodingError|RemoteProtocolError"
        r"|ServerDisconnectedError|ProxyError|SSL\w*Error|httpx\.ReadError)$",
        crash=r"(?:^|\.)_?(?:Array)?MemoryError$|BrokenProcessPool$|WorkerLostError$",
        race=r"StaleDataError$|SerializationFailure$",
        order=r"FileExistsError$|UniqueViolation$|AlreadyRegistered$|MultipleObjectsReturned$",
        setup=r"FixtureLookupError$|ImproperlyConfigured$",
    ),
    wording=CueTable(
        race=r"changed size during iteration|keys changed during iteration|mutated during iter"
        r"|release unlocked lock|un-acquired lock|generator already executing|reentrant call"
        r"|can only be used in that same thread|another operation is in progress",
        order=r"event loop is closed|(?:attached|bound) to a different (?:event )?loop"
        r"|has already been set|duplicated timeseries|is already defined for this metadata"
        r"|can only be started once|on a closed database|after shutdown|already been called",
        early=r"was never awaited|destroyed but it is pending|result is not (?:set|ready)",
        setup=r"^fixture +not found|^scopemismatch",
    ),
    layout=CueTable(
        assertion=r"\A\[XPASS\(strict\)\]|\AUnexpected success|^Differences \(|^Expected:\n    ",
        limit=r"\ATimeout (?:\(>[\d.]+s\) from pytest-timeout|>[\d.]+s)|\ATest took [\d.]+ms, wh",
        crash=r"\A(?:worker|Worker|Slave) '?gw\d+'? crashed|\AFatal Python error"
        r"|\ACommand .* died with <Signals\.SIG(?:KILL|SEGV|ABRT|BUS|ILL)",
        wait=r"\A(?:Locator|Page|Page URL|Page title) expected (?:not )?to ",
        expiry=r"^ *- waiting for (?:locator|get_by_)",
    ),
    frames=CueTable(
        setup=r"\A(?:call_fixture_func|pytest_fixture_setup|pytest_runtest_setup|_callSetUp) "
        r"|\A(?:setUp|asyncSetUp|setUpClass|setUpModule|setUpTestData"
        r"|setup_(?:method|class|module|function)) \S*test",
        teardown=r"\A(?:_teardown_yield_fixture|pytest_runtest_teardown|_callTearDown) "
        r"|\A(?:tearDown|asyncTearDown|tearDownClass|tearDownModule"
        r"|teardown_(?:method|class|module|function)) \S*test",
        load=r"\Aimporttestmodule ",
        expiry=r"\A(?:wait_for|__aexit__) .*/asyncio/|\Aresult .*/futures/",
    ),
    comparisons=(
        r"^assert (?P<actual>.+?) (?P<verb>[=!<>]=|[<>]|(?:not )?in|is(?: not)?) (?P<expected>.+)",
        r"^assert (?P<verb>not )?(?P<actual>.+)",
        r"\A(?P<verb>DID NOT (?:RAISE|WARN).*|Regex pattern did not match|\w+ not raised)",
        r"\A(?:\w+ differ: )?(?P<actual>.+?) (?P<verb>!=|==|(?:not|unexpectedly) found in"
        r"|not (?:less|greater) than(?: or equal to)?|is not) (?P<expected>.+?)(?= : |$)",
    ),
    missing=(
        r"^(?:ModuleNotFound|Import)Error: No module named '?(?P<module>[\w.]+)",
        r"PackageNotFoundError: (?:No package metadata was found for )?(?P<module>[\w.-]+)",
        r"DLL load failed while importing (?P<library>\w+)",
        r"(?:no library called|cannot load library) [\"'](?P<library>[^\"']+)",
    ),
)
