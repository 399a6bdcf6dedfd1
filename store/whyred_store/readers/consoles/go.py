"""`go test`, with or without `-v`, named as in its `-json` stream."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from textwrap import dedent

from whyred_store.readers.consoles.marks import on
from whyred_store.readers.consoles.scanning import Runner
from whyred_store.readers.gotest import _CRASH, _PLACE, _failure
from whyred_store.readers.report import stand_in
from whyred_store.records import Case

_TURN = r"=== (?:RUN|PAUSE|CONT|NAME) | *--- (?:PASS|FAIL|SKIP): |(?:PASS|FAIL)$"
_NEXT_TURN = re.compile(rf"\n(?:{_TURN}|=== (?:RUN|PAUSE|CONT|NAME) *$)", re.MULTILINE)
_HAS_THE_TURN = ("=== RUN ", "=== CONT", "=== NAME")
_PACKAGE_LINE = re.compile(r"\n(?:ok  |FAIL|\?   )\t.*")
_RUNNING = re.compile(r"^\t\t(\S+) \(\d[\w.]*\)$", re.MULTILINE)


class Go(Runner):
    """Go prints no totals, so all its packages in a log count as one start."""

    name = "go"
    is_verbose = has_verdict = False
    #: Where the parts of the current package start, and the passes before it.
    first = passed_before = 0

    @on(r"=== RUN   \S+", "free")
    def run(self) -> None:
        self._enter()
        self.is_verbose = True

    @on(r"--- FAIL: (\S+) \([\d.]+ ?s(?:econds)?\)")
    @on(r"[ \t]+--- FAIL: ([^\s/]++/\S*+) \([\d.]+ ?s(?:econds)?\)", "held")
    def fail(self, test: str) -> None:
        self._enter()
        self.record("", test, until=_TURN).add(self._printed_by(test))

    @on(r"panic: .*")
    @on(r"fatal error: .*")
    def crash(self) -> None:
        last = self.log.recording[-1] if self.log.recording else None
        if not (last and last.is_open):
            self.record("", "", until=_TURN)
        elif self.log.holder is self and "/" in last.title[1]:
            # The stream gives a subtest's panic to the test that holds it.
            top = last.title[1].partition("/")[0]
            own = [part for part in self.parts[self.first :] if part.title[1] == top]
            self.log.recording = own[-1:] or [last]

    @on(r"PASS", "held")
    @on(r"FAIL")
    def verdict(self) -> None:
        self.has_verdict = self.log.holder is self
        if self.has_verdict:
            self.release()

    @on(r"ok(?:  |\t)[ \t]*+\S++[ \t]++(?:[\d.]++s|\(cached\))(?:[ \t].*)?")
    def passed_package(self) -> None:
        self.passed += self.passed == self.passed_before
        del self.parts[self.first :]
        self._leave()

    @on(r"FAIL[ \t]++(\S++)[ \t]++(?:[\d.]++s|\[(build|setup) failed\])")
    def failed_package(self, package: str, unbuilt: str) -> None:
        own = self.parts[self.first :]
        crash = next((part.text for part in own if not part.title[1]), "")
        tests = [part for part in own if part.title[1]]
        self.parts[self.first :] = tests
        for part in tests:
            part.title = package, part.title[1]
        self.was_stopped |= not self.has_verdict or not tests
        if not self.has_verdict and not any(_CRASH.search(part.text) for part in tests):
            for test in _RUNNING.findall(crash)[:100] or self._left_running():
                self.record(package, test).add(f"{self._printed_by(test)}\n{crash}")
        if len(self.parts) == self.first:
            text = self._build_errors(package) if unbuilt else crash or self._package_output()
            line = f"FAIL\t{package}" + (f" [{unbuilt} failed]" if unbuilt else "")
            self.record(package, "", unbuilt).add(f"\n{text.strip()}\n{line}")
        self.failed += len(self.parts) - self.first
        self._leave()

    def pass_over(self, text: str) -> None:
        if self.is_verbose:
            self.count(text.count("--- PASS: "), 0, text.count("--- SKIP: "))

    def _enter(self) -> None:
        self.has_begun, self.has_ended, self.has_verdict = True, False, False
        self.hold()

    def _leave(self) -> None:
        self.first, self.passed_before = len(self.parts), self.passed
        self.is_verbose = self.has_verdict = False
        self.end()

    def _package_output(self) -> str:
        return _PACKAGE_LINE.split(self.log.before())[-1]

    def _build_errors(self, package: str) -> str:
        before = self.log.before()
        start = max(before.rfind(f"\n# {package}{end}") for end in " \n_")
        start = before.rfind("\n# ") if start < 0 else start
        errors = re.match(r"\n.*(?:\n(?:[ \t]|\S+:\d).*)*+", before[start:]) if start >= 0 else None
        return errors[0] if errors else ""

    def _left_running(self) -> list[str]:
        output = self._package_output() if self.is_verbose else ""
        ended = set(re.findall(r"--- \w+: (\S+)", output))
        return [t for t in re.findall(r"\n=== RUN   (\S+)", output) if t not in ended][-100:]

    def _printed_by(self, test: str) -> str:
        """With -v, a test's lines come before its verdict. A data race always does."""
        before = self.log.before()
        if self.is_verbose:
            before = before[max(before.rfind(f"\n=== RUN   {test}\n"), 0) :]
            turns = pairwise(before.split(f"  {test}\n"))
            own = (f"\n{text}" for last, text in turns if last.endswith(_HAS_THE_TURN))
            return "".join(_NEXT_TURN.split(text, maxsplit=1)[0] for text in own)
        since = before[max(before.rfind("--- FAIL: "), before.rfind("\nFAIL\t"), 0) :]
        race = since.find("\n==================\nWARNING: DATA RACE")
        return since[race:] if race >= 0 else ""

    def cases(self) -> Iterator[Case]:
        for part in self.parts:
            package, test, *unbuilt = part.title
            if test:
                trace = dedent(part.text)
                case = Case(package, test, "failed", failures=(_failure(trace),))
                if place := _PLACE.search(trace):
                    case.file, case.line = place[1], int(place[2])
            elif package:
                case = stand_in(package, _failure(part.text, "load" if unbuilt[0] else "setup"))
            else:
                continue
            case.output = part.text
            yield case
