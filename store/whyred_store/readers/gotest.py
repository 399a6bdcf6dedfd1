"""The event stream of `go test -json`."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from whyred_store.readers.report import Report, by_test, fold_attempts, fold_repeats, stand_in
from whyred_store.readers.values import Json, moment, seconds, text
from whyred_store.records import Case, Failure, Outcome, Phase

_ENDS: dict[str, Outcome] = {
    "pass": "passed",
    "bench": "passed",
    "fail": "failed",
    "skip": "skipped",
}
_FRAMING = re.compile(r"=== (?:RUN|PAUSE|CONT|NAME|ATTR) ")
_VERDICT = re.compile(r"\s*+(?:--- \w+: |(?:FAIL|PASS)\b|exit status |# )")
_CRASH = re.compile(r"^(?:panic: |fatal error: |WARNING: DATA RACE).*", re.MULTILINE)
_PLACE = re.compile(r"\b([\w.-]{1,200}_test\.go):(\d{1,7})")
_UNBUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")


def read(lines: Iterable[str]) -> list[Report]:
    stream = _Stream()
    for line in lines:
        try:
            event = json.loads(line, strict=False)
        except (ValueError, RecursionError):
            event = None
        if isinstance(event, dict) and "Action" in event:
            stream.add(event)
        else:
            stream.add_stray(line)
    return [stream.finish()]


class _Stream:
    def __init__(self) -> None:
        self.report = Report()
        self.results: dict[tuple[str, str], Case] = {}
        #: Output so far, by package and test. The package's own is under the test "".
        self.output: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.running: dict[str, dict[str, None]] = defaultdict(dict)
        #: Packages that have begun, with the tests that have ended in them since.
        self.open: dict[str, list[Case]] = {}
        self.builds: dict[str, list[str]] = defaultdict(list)
        self.unbuilt: dict[str, str] = {}
        self.stray: list[str] = []

    def add(self, event: Json) -> None:
        action, package, test = (text(event, key) for key in ("Action", "Package", "Test"))
        if not self.report.facts.started_at and "Time" in event:
            self.report.facts = replace(self.report.facts, started_at=moment(event["Time"]))
        if action == "build-output":
            self.builds[text(event, "ImportPath")].append(text(event, "Output"))
            return
        if action == "build-fail":
            built = text(event, "ImportPath")
            self.unbuilt[built.partition(" ")[0].removesuffix(".test")] = built
            return
        self.open.setdefault(package, [])
        if action == "output" and not _FRAMING.match(output := text(event, "Output")):
            self.output[package, test].append(output)
        elif action == "run":
            self.running[package][test] = None
        elif action in _ENDS and test:
            self._end_test(package, test, _ENDS[action], seconds(event.get("Elapsed")))
        elif action in _ENDS:
            self._end_package(package, action, text(event, "FailedBuild"))

    def add_stray(self, line: str) -> None:
        """Before Go 1.24, build errors came as plain text."""
        if unbuilt := _UNBUILT.match(line):
            self.builds[unbuilt[1]], self.stray = [*self.stray, line], []
            self.unbuilt[unbuilt[1]] = unbuilt[1]
        elif line.startswith('{"'):
            self.report.gaps[:] = ["an event is cut off or damaged"]
        else:
            self.stray.append(line)

    def _end_test(self, package: str, test: str, outcome: Outcome, took: float | None) -> None:
        self.running[package].pop(test, None)
        output = self.output.pop((package, test), [])
        case = Case(package, test, outcome, took, runner="go")
        if outcome == "failed":
            case.output = "".join(output)
        self.open[package].append(case)

    def _end_package(self, package: str, action: str, failed_build: str = "") -> None:
        for test in list(self.running[package]):
            # Benchmarks have no end event of their own.
            self._end_test(package, test, "passed" if action == "pass" else "failed", None)
        ended = self.open.pop(package)
        failed = [case for case in ended if case.outcome == "failed"]
        own = "".join(self.output.pop((package, ""), []))
        for case in failed:
            # Output can follow a test's end, and a panic that kills the process is the package's.
            trace = case.output + "".join(self.output.pop((package, case.name), []))
            if not _CRASH.search(trace) and (case.seconds is None or not _headline(trace)):
                trace += own if _CRASH.search(own) else ""
            case.output, case.failures = "", (_failure(trace),)
            if place := _PLACE.search(trace):
                case.file, case.line = place[1], int(place[2])
        self._keep(package, ended)
        if action == "fail" and not failed:
            built = failed_build or self.unbuilt.get(package, "")
            self.unbuilt = {name: path for name, path in self.unbuilt.items() if path != built}
            log = "".join(self.builds[built]) + own
            self._add_package_failure(package, log, "load" if _UNBUILT.search(log) else "setup")

    def _keep(self, package: str, ended: list[Case]) -> None:
        """A retry runs the package again for its failed tests only. Anything else is a repeat."""
        before = (self.results.get((package, case.name.partition("/")[0])) for case in ended)
        is_retry = all(case and case.outcome in ("failed", "retried") for case in before)
        fold = fold_attempts if is_retry else fold_repeats
        for case in map(fold_repeats, by_test(ended)):
            earlier = self.results.get((package, case.name))
            self.results[package, case.name] = fold([earlier, case]) if earlier else case

    def _add_package_failure(self, package: str, log: str, phase: Phase) -> None:
        case = stand_in(package or "go test", _failure(log, phase), runner="go")
        self.results[package, ""] = case

    def finish(self) -> Report:
        for package in list(self.open):
            if package or self.open[package]:  # test2json names none
                self.report.gaps.append(f"the stream stops before {package or 'the run'} ends")
            self._end_package(package, "")
        for package, built in self.unbuilt.items():
            self._add_package_failure(package, "".join(self.builds[built]), "load")
        self.report.cases = list(self.results.values())
        return self.report


def _headline(trace: str) -> str:
    return next((s.strip() for s in trace.splitlines() if s.strip() and not _VERDICT.match(s)), "")


def _failure(trace: str, phase: Phase = "") -> Failure:
    crash = _CRASH.search(trace)
    return Failure("", crash[0] if crash else _headline(trace), trace.rstrip(), phase)
