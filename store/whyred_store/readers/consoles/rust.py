"""`cargo test` and nextest, both named as in nextest's JUnit XML."""

from __future__ import annotations

import re
from collections.abc import Iterator
from textwrap import dedent

from whyred_store.readers.consoles.marks import on
from whyred_store.readers.consoles.scanning import Runner, total
from whyred_store.records import Case, Failure, split

_PANIC = re.compile(
    r"^ *(?:thread '.*' (?:\(\d+\) )?(?:panicked at|has overflowed)|Error: )", re.MULTILINE
)
_TIMED = r" \[[ >\d.]++s\] (?:\([ \d/─]++\) )?"
_RED = r"FAIL(?: \+ LEAK)?|FL\+LK|XFAIL|LEAK-FAIL|LKFAIL|TIMEOUT|TMT|ABORT|ABRT|SEGV|SIG ?\w+"


def _failure(printed: str, said: str = "") -> Failure:
    panic = _PANIC.search(printed)
    trace = dedent(printed[panic.start() if panic else 0 :]).strip()
    return Failure("", said, trace if panic or not said else "")


class Cargo(Runner):
    """One start is all the test binaries of one `cargo test`."""

    name = "cargo"
    package = binary = ""
    is_running = has_lost_one = False

    @on(r" *Running (?:(unittests )?(\S+) \()?\S*deps[/\\](\w+)-[0-9a-f]{16}(?:\.exe)?\)?")
    def target(self, unit: str, source: str, binary: str) -> None:
        if unit or not source:
            is_program = source.endswith("main.rs") or "/bin/" in source
            if not (is_program and self.package):
                # A binary has `_` for each `-` of its package.
                spelled = rf" Compiling ({binary.replace('_', '[_-]')}) v"
                built = re.search(spelled, self.log.before()) if "_" in binary else None
                self.package = built[1] if built else binary
            self.binary = f"{self.package}::bin/{binary}" if is_program else self.package
        else:
            stem = re.split(r"[/\\]", source.removesuffix("/main.rs").removesuffix(".rs"))[-1]
            self.binary = f"{self.package}::{stem}".removeprefix("::")

    @on(r" *Doc-tests (\S+)")
    def documentation(self, crate: str) -> None:
        self.binary = crate

    @on(r"running \d+ tests?", "free")
    def start(self) -> None:
        self.has_begun, self.has_ended = True, False
        self.hold()

    @on(r"test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. FAILED", "held")
    def ran(self, test: str) -> None:
        if not self.log.recording:
            self.note(self.binary, test)

    @on(r"---- (.+) stdout ----", "held")
    def heading(self, test: str) -> None:
        self.record(self.binary, test, until="failures:$")

    @on(r"test result: (?:ok|FAILED)\S*+ (\d+ passed; .*)")
    def summary(self, counts: str) -> None:
        self.end(total(counts, "passed"), total(counts, "failed"), total(counts, "ignored"))

    @on(r"error: test failed, to rerun pass .*")
    def target_failed(self) -> None:
        self.has_lost_one |= self.log.holder is self  # the binary died
        self.was_stopped = True
        self.release()

    @on(r"error: \d+ targets? failed:")
    def went_on(self) -> None:
        self.was_stopped = self.has_lost_one

    def cases(self) -> Iterator[Case]:
        parts = {part.title: part for part in self.parts}
        for binary, test in {**self.listed, **parts}:
            part = parts.get((binary, test))
            output = part.text if part else f"test {test} ... FAILED"
            failure = _failure(part.body if part else "")
            yield Case(binary, test, "failed", failures=(failure,), output=output)


class Nextest(Runner):
    name = "nextest"

    @on(r" *Starting \d+ tests? across \d+ binar.*")
    def start(self) -> None:
        self.begin(afresh=True)
        self.hold()

    @on(rf" *(?:TRY \d+ )?({_RED}){_TIMED} *+(\S++) ++(\S.*)", cue="s] ")
    def heading(self, status: str, binary: str, test: str) -> None:
        self.has_begun = True
        self.hold()
        self.record(
            binary, test, status, until=rf" *+[A-Z][\w /+-]{{1,20}}{_TIMED}|─{{12}}|-{{12}}$"
        )

    @on(rf" *(?:TRY \d+ (?:PASS|LEAK)|FLAKY \d+/\d+){_TIMED} *+(\S++) ++(\S.*)", cue="s] ")
    def recovered(self, binary: str, test: str) -> None:
        self.note(binary, test)

    @on(rf" *Summary{_TIMED}\d+(/\d+)? tests? run: (.*)")
    def summary(self, planned: str, counts: str) -> None:
        self.was_stopped = bool(planned)
        failed = total(counts, "failed|timed out|exec failed")
        self.end(total(counts, "passed"), failed, total(counts, "skipped"))

    @on(r"error: test run failed", "held")
    def over(self) -> None:
        self.release()

    def cases(self) -> Iterator[Case]:
        for parts in split(self.parts, lambda part: part.title[:2]):
            binary, test, status = parts[0].title
            shown = [part for part in parts if part.body] or parts[:1]
            said = {"TIMEOUT": "Timeout", "TMT": "Timeout"}.get(
                status, status * ("FAIL" not in status)
            )
            failures = tuple(_failure(part.body, said) for part in shown)
            case = Case(binary, test, "failed", failures=failures, output=shown[0].text)
            if (binary, test) in self.listed:
                case.outcome, case.attempts = "retried", len(parts) + 1
            yield case
