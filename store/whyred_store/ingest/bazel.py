"""Bazel's `test.log`, which alone shows how a target ended when its report lists no failure."""

from __future__ import annotations

import os
import re

from whyred_store.ingest.files import File
from whyred_store.readers import Report
from whyred_store.readers.formats import decode
from whyred_store.readers.report import stand_in
from whyred_store.readers.tidy import tidy
from whyred_store.records import Failure

_END = 64 * 1024
_TARGET = re.compile(r"^Executing tests from (\S+)", re.MULTILINE)
_TIMED_OUT = re.compile(r"-- Test timed out at .* --")
#: How the runners of Go, JUnit, unittest, GoogleTest and Rust sign off a run that passed.
_PASSED = re.compile(r"^(?:PASS$|OK\b|\[  PASSED  \]|test result: ok).*", re.MULTILINE)
_TROUBLE = re.compile(r"(?i)fail|error|panic|signal|killed|fault")


def add_ending(report: Report, file: File) -> None:
    """A target that timed out has failed. One that lists no tests needs a log that shows a pass."""
    if file.name != "test.xml" or report.is_red:
        return
    log = file.beside("test.log")
    target = _TARGET.search(log.head(1000)) if log else None
    if not (log and target):
        # A Go target that passes names no suite unless it is verbose.
        if not report.cases and "testlogs" in str(file) and "<testsuite " in file.head():
            report.add_gap("it lists no tests, and no test.log shows that its target passed")
        return
    end = _end_of(log)
    if timeout := _TIMED_OUT.search(end):
        report.cases += tidy(Report([stand_in(target[1], Failure("", timeout[0], end))])).cases
    elif not report.cases and not _shows_pass(end):
        report.add_gap("it lists no tests, and test.log does not show that its target passed")


def _shows_pass(log: str) -> bool:
    *before, after = _PASSED.split(log)
    return bool(before) and not _TROUBLE.search(after)


def _end_of(log: File) -> str:
    with log.open() as stream:
        start = stream.seek(max(stream.seek(0, os.SEEK_END) - _END, 0))
        end = decode(stream.read())
    # Whole lines only, so that no secret is parted from the word that marks it.
    return end.partition("\n")[2] if start else end
