"""Readers for test reports: a module per format, chosen by content and imported when needed.

Each has a row in `formats.py`. An XML format's has `read(root)`, a JSON one's `read(documents)`.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import IO, Any

from whyred_store.errors import WhyredError
from whyred_store.readers import documents
from whyred_store.readers.formats import EXPORTS, HEAD_BYTES, decode, detect, format_of, xml_root
from whyred_store.readers.report import NotAReportError, Report
from whyred_store.readers.tidy import tidy
from whyred_store.records import JobEnding

__all__ = ["EXPORTS", "NotAReportError", "Report", "parse", "parse_log"]


def parse(stream: IO[bytes]) -> list[Report]:
    """Read a seekable file into one cleaned and redacted report for each run that it holds.

    A `WhyredError` gives the cause as a clause, for the caller to put after the file's name.
    """
    head = decode(stream.read(HEAD_BYTES))
    stream.seek(0)
    kind = detect(head)
    if kind in ("", "github"):
        raise _refusal(kind, head)
    row, read = format_of(kind), import_module(f"{__name__}.{kind}").read
    if row.roots:
        return [tidy(_parse_xml(read, stream, streams=row.streams))]
    with documents.lines(stream) as source:
        reports = read(source if row.streams else documents.json_documents(source.read()))
    return [tidy(report) for report in reports]


def parse_log(stream: IO[bytes], ending: JobEnding = "") -> Report:
    """As `parse`, for a job's log. `ending` is the service's word on the job."""
    from whyred_store.readers.job_log.reading import read

    return tidy(read(stream, ending))


def _parse_xml(read: Callable[[Any], Report], stream: IO[bytes], *, streams: bool) -> Report:
    build = documents.growing_tree if streams else documents.whole_tree
    try:
        return read(build(documents.raw_chunks(stream)))
    except documents.IllFormedError:
        report = read(build(documents.mended_chunks(stream)))
        report.warnings.append("text around the XML, or characters that it forbids, were dropped")
        return report


def _refusal(kind: str, head: str) -> WhyredError:
    start = head.lstrip()[:1]
    if kind == "github":
        return NotAReportError("it describes a GitHub run, and holds no test results")
    if not start:
        return WhyredError("it is empty")
    if start == "<":
        if root := xml_root(head):
            return NotAReportError(f"it is XML with the root <{root[:40]}>, not a test report")
        return WhyredError("its XML is cut off or damaged before the first element")
    if start in "{[":
        if len(head) < HEAD_BYTES // 4 or head.startswith("[" * 10):
            documents.json_documents(head)
        return NotAReportError("it is JSON, but not a test report")
    return NotAReportError("it is neither XML nor JSON, so not a test report")
