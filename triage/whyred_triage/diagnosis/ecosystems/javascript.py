"""Jest, Vitest, Mocha, Playwright and Cypress: what their errors mean."""

from __future__ import annotations

import re

from whyred_store.records import Case, Failure, Phase
from whyred_triage.diagnosis.ecosystem import CueTable, Ecosystem, Log, split_head
from whyred_triage.diagnosis.ecosystems.javascript_traces import read_chain

_SOURCE_FILE = re.compile(r"\S+\.[cm]?[jt]sx?")
_MOCHA_HOOK = re.compile(r'"(before|after) (?:each|all)" hook')
_RUNNERS = {
    "jest": ("node_modules/jest-", "Test suite failed to run"),
    "vitest": (" ❯ ", "node_modules/@vitest/", "node_modules/vitest/"),  # noqa: RUF001
    "playwright": ("Call log:", "Error Context: ", "node_modules/playwright", "] › "),
    "mocha": ("node_modules/mocha/", "at Context."),
}


def _read(failure: Failure, case: Case) -> Log:
    trace = failure.trace
    chain = read_chain(trace)
    first = chain[0]
    if not first.type and not first.message:
        first.type, first.message = split_head(failure.message)
    # Vitest's JSON has this where a timeout's message should be.
    if first.message == "STACK_TRACE_ERROR":
        first.message = "Timed out"
        first.cues.add("limit")
    if first.message.startswith('thrown: "'):  # how Jest shows a value that is no error
        first.message = first.message.removeprefix('thrown: "').removesuffix('"')
    runner = next((name for name, marks in _RUNNERS.items() if any(m in trace for m in marks)), "")
    return Log(chain, _phase(failure, case), runner)


def _phase(failure: Failure, case: Case) -> Phase:
    if hook := _MOCHA_HOOK.search(case.name):
        return "setup" if hook[1] == "before" else "teardown"
    whole_file = case.classname in ("", case.name) and _SOURCE_FILE.fullmatch(case.name[-300:])
    said_so = "Test suite failed to run" in case.classname + failure.trace[:100]
    return "load" if whole_file or said_so else ""


_VALUE = r"(?:['\"\[{<+/-]|\d|(?:true|false|null|undefined|NaN)\b|[A-Z]\w*(?: ?[{\[(]|Error))"

ECOSYSTEM = Ecosystem(
    read=_read,
    types=CueTable(
        assertion=r"^TestingLibraryElementError$",
        bug=r"^(?:Reference|Syntax|Zod)Error$",
        network=r"^(?:SocketError|Mongo\w*NetworkError|Sequelize\w*ConnectionError)$",
        outage=r"^Mongo\w*ServerSelectionError$",
        order=r"^OverwriteModelError$|UniqueConstraint",
    ),
    wording=CueTable(
        outage=r"\bnet::err_(?:connection_refused|name_not_resolved|address_unreachable"
        r"|internet_disconnected)|ns_error_(?:connection_refused|unknown_host)|^fetch failed",
        network=r"\bnet::err_(?!aborted|file_|invalid_|blocked_|too_many_red|unsafe)|ns_error_net"
        r"|socket hang up|^failed to fetch$|^network ?error|other side closed|^load failed$"
        r"|^network request failed|socket disconnected",
        crash=r"worker process.{0,60}(?:terminated|exited|crashed)|worker exited unexpectedly"
        r"|child process exceptions|(?:page|target|browser|renderer process) (?:just )?crashed"
        r"|allocation failed|err_worker_out_of_memory|process\.exit (?:unexpectedly )?called"
        r"|worker forks emitted error|browser has disconnected|reaching memory limit",
        early=r"context was destroyed|not attached to the dom|detached from (?:the )?dom"
        r"|after tests are done|environment (?:has been|was) torn down|not wrapped in act"
        r"|frame was detached|interrupted by another navigation",
        race=r"done\(\) called multiple times|write after end|headers after they are sent",
        order=r"which is already (?:wrapped|spied|stubbed)|fake timers twice|once compiled"
        r"|listen method has been called more than once|has already been (?:used|declared) with",
        wait=r"^matcher did not succeed in|^timed out in wait(?:for|until)|^timed out retrying",
        setup=r"^browsertype\.launch|^fixture +has unknown|has unknown parameter",
    ),
    layout=CueTable(
        assertion=r"\Aexpect(?:\.\w+)?\(|^ *expect\((?:received|locator|page|jest\.fn\(\))\)\."
        r"|\Aassert(?:\.\w+)?\(|\Aexpected (?:number of|any number of) assertion"
        r"|\ASnapshot .* mismatched|\Aexpected \d{3} \"[^\"]*\", got \d{3}|\AExpected (?:.* )?to "
        r"|\ATimed out \d+ms waiting for expect\(|\Apromise re\w+ .* instead of re",
        limit=r"\AExceeded timeout of \d|\A(?:Test|Hook) timed out in \d"
        r"|\A(?:Test|Fixture \"\w+\"|\"\w+\" hook) timeout of \d|\ATimeout of \d+ms exceeded"
        r"|\A(?:: )?Timeout - Async|\Atest timed out after \d|\ATearing down .* exceeded the test",
        wait=r"^ *Timeout: +\d+ms$|\ATimed out \d+ms waiting for expect\(|^ *- Expect \".* timeout"
        r"|^ *(?:- )?Timeout \d+ms exceeded while waiting on the predicate"
        r"|^ *- expect\.\w+ with timeout",
        expiry=r"\A\w+\.(?!goto|reload|launch|connect|get:|post|put|delete|fetch)\w+: Timeout \d+ms"
        r"|^ *(?:Error: )?(?:locator|page)\.(?!goto|waitForTimeout)\w+: Test timeout of"
        r"|\AWaiting (?:for selector|failed)",
        outage=r"\Aexpect\(response\)\.toBeOK\(\)(?s:.*)^ *(?:- +)?← 50[234] ",
        setup=r"\A.* (?:for a hook\.|while (?:running \"before\w+\" hook|setting up))"
        r"|\AHook timed out|\A\"beforeAll\" hook timeout|\AFixture \"\w+\" timeout of",
        teardown=r"\A.* while running \"after\w+\" hook|\A\"afterAll\" hook|\ATearing down \"",
    ),
    frames=CueTable(
        setup=r"^(?:_callCircusHook|callSuiteHook|callFixture\w*|Hook\.\w+) .*node_modules/"
        r"|^before(?:Each|All) .*/@vitest/",
        teardown=r"^after(?:Each|All) .*/@vitest/|^callCleanupHooks ",
        wait=r"@testing-library/dom/dist/wait-for|^(?:\w+\.)?checkCallback .*/vitest/"
        r"|\bvi\.wait(?:For|Until)\b|/wait-for-expect/",
        # Node tries each address of a host, and reports their refusals with no message.
        outage=r"^(?:internalConnectMultiple|afterConnectMultiple) node:net",
    ),
    comparisons=(
        r"^ *Expected(?P<verb>[a-z ]{0,24}): +(?P<expected>.*)\n+ *Received[a-z ]{0,24}: +"
        r"(?P<actual>.*)",
        rf"\Aexpected (?P<actual>{_VALUE}.*?) (?P<verb>(?:not )?to(?: [a-z]+)+?)"
        rf"(?: (?P<expected>{_VALUE}.*?))?(?: but got .*|, but got .*| // .*)?$",
        r"^Expected value (?P<verb>.*):\n +(?P<expected>.*)\nReceived:\n +(?P<actual>.*)",
        r"\AExpected values to be (?P<verb>[\w -]+):\n+(?P<actual>.*) !== (?P<expected>.*)",
        r"\A(?P<verb>Unable to find .*?)(?:\. This could be.*)?$",
        r"\Aexpected (?P<expected>\d{3}) \"[^\"]*\", got (?P<actual>\d{3}).*",
    ),
    missing=(
        r"Cannot find (?:module|package) '(?P<module>[^']+)'",
        r"(?:Failed to resolve import|Could not resolve) \"(?P<module>[^\"]+)\"",
        r"Could not locate module (?P<module>\S+) mapped as",
        r"Failed to load url (?P<module>\S+)",
        r"\bspawn(?:Sync)? (?P<binary>\S+) ENOENT",
        r"Executable doesn't exist at (?P<binary>\S+)",
        r"Host system is missing (?P<library>dependencies)",
    ),
)
