"""The report formats, and telling them apart by a file's first bytes."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from xml.parsers import expat

from whyred_store.errors import WhyredError

HEAD_BYTES = 128 * 1024
#: The kind of a job's log. `detect` never gives it: where the file lies and its name matter too.
LOG = "job_log"


class Format(NamedTuple):
    #: Its reader in this package, and the `kind` of its files.
    module: str
    #: JSON: sets of keys, any one of which shows it. `a b|c` needs `a`, and `b` or `c`.
    keys: tuple[str, ...] = ()
    #: XML: root elements. One that other tools use too maps to a pattern that only a report has.
    roots: Mapping[str, str] = {}
    #: Otherwise: a pattern that one of its lines matches.
    line: str = ""
    #: Its files grow large, so the reader gets a growing tree or lines, not the parsed whole.
    streams: bool = False
    holds_many_runs: bool = False
    #: Finds the tests in JSON, to see whether two files ran the same ones.
    test_name: str = r'"name": ?"([^"]*+)'
    #: Where a runner wrote its results in two formats, the richer counts.
    richness: int = 0


#: The first match wins.
FORMATS = (
    Format("junit", roots={"testsuites": "", "testsuite": ""}, streams=True, richness=-2),
    Format("trx", roots={"TestRun": "TeamTest|<Results"}),
    Format(
        "nunit", roots={"test-run": "", "test-results": "", "test-suite": r"\b(?:result|success)="}
    ),
    Format("xunit", roots={"assemblies": "", "assembly": r"\btotal="}),
    Format("testng", roots={"testng-results": ""}),
    Format(
        "gotest",
        line=r'^\{[^\n]{0,400}?"Action": ?"[a-z-]+"',
        streams=True,
        test_name=r'"Package": ?"([^"]*+)", ?"Test": ?"([^"]*+)',
    ),
    Format("ctrf", ("results tool|reportFormat tests", "reportFormat specVersion"), richness=-1),
    Format(
        "jest",
        ("numTotalTestSuites|numFailedTestSuites|assertionResults",),
        test_name=r'"fullName": ?"([^"]*+)',
    ),
    Format(
        "playwright",
        ("config forbidOnly|specs", "config rootDir suites"),
        test_name=r'(?s)"title": ?"([^"]*+)",\s*+"ok".{0,2000}?"projectName": ?"([^"]*+)',
    ),
    Format("datadog", ("attributes test_level|test_session",), holds_many_runs=True),
    Format("buildkite", ("execution_id test_name",), holds_many_runs=True),
    Format(
        "buildkite_upload",
        ("history name start_at|section|scope", "scope name result file_name|location"),
    ),
    Format("result_log", ("test_id outcome",), holds_many_runs=True),
    Format("circleci", ("run_time result name",)),
    Format("mocha", ("stats passes failures",), test_name=r'"fullTitle": ?"([^"]*+)'),
    Format(
        "allure",
        (
            "uuid|historyId status stage|fullName|labels|stop name",
            "historyId name",
            "statusDetails status name",  # its ids can follow a long trace
            "errors attachments timestamp message|trace",
        ),
        test_name=r'"(?:historyId|fullName)": ?"([^"]*+)',
    ),
)
EXPORTS = frozenset(each.module for each in FORMATS if each.holds_many_runs)
#: Describes a run and holds no results, so it has no reader.
_GITHUB = Format("github", ("head_sha run_id|workflow_id|run_attempt", "headSha databaseId"))
_ROOTS = "|".join(root for each in FORMATS for root in each.roots)
XML_START = rf"(?m)^[ \t]*+(?:<\?xml [^>]*+>[ \t]*+)?(<(?:{_ROOTS})[\s>])"
_KEY = re.compile(r'"(\w{1,24})"\s{0,4}:')


class _RootFoundError(Exception):
    """Stops the XML parser at the first element."""


def decode(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), errors="replace")


def xml_root(head: str) -> str:
    """The root element's local name, or nothing if the text does not start as XML."""

    def found(name: str, _attributes: object) -> None:
        raise _RootFoundError(name.rpartition(":")[2])

    def refuse(*_declaration: object) -> None:
        raise WhyredError("it declares XML entities, which no test report needs")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EntityDeclHandler = found, refuse
    try:
        with suppress(expat.ExpatError):
            parser.Parse(head.lstrip())
    except _RootFoundError as root:
        return str(root)
    return ""


def from_root(head: str) -> str:
    """XML without the lines that a package manager or a server printed before it."""
    head = head.lstrip()
    found = None if head.startswith("<") else re.search(XML_START, head)
    return head[found.start(1) :] if found else head


def detect(head: str, *, may_be_log: bool = False) -> str:
    """The name of the module that reads a file starting so, or nothing.

    A report that went to stdout can follow other lines. In a log, it is more likely a quotation.
    """
    start = head.lstrip() if may_be_log else from_root(head)
    if start.startswith("<"):
        return _xml_format(start)
    return _json_format(head, 2000 if may_be_log else len(head))


def _xml_format(head: str) -> str:
    root = xml_root(head)
    found = (f for f in FORMATS if root in f.roots and re.search(f.roots[root], head))
    return next((each.module for each in found), "")


def _json_format(head: str, longest_banner: int) -> str:
    for each in FORMATS:
        if each.line and re.search(each.line, head, re.MULTILINE):
            return each.module
    if head.lstrip().startswith(("{", "[")) or "\n{" in head[:longest_banner]:
        keys = set(_KEY.findall(head))
        for each in (*FORMATS, _GITHUB):
            for wanted in each.keys:
                if not any(keys.isdisjoint(choice.split("|")) for choice in wanted.split()):
                    return each.module
    return ""


def format_of(kind: str) -> Format:
    return next((each for each in FORMATS if each.module == kind), Format(kind))
