"""Mocha's closing list, which most of its reporters print. Named as in its JSON."""

from __future__ import annotations

import re
from collections.abc import Iterator

from whyred_store.readers.consoles.jest import as_in_report
from whyred_store.readers.consoles.marks import on
from whyred_store.readers.consoles.scanning import Part, Runner
from whyred_store.readers.paths import location
from whyred_store.readers.report import failure_from_text, hook_phase
from whyred_store.records import Case

#: The last title is the first line that ends in a colon and has no deeper title under it.
_TITLES = re.compile(r"(?s:(.*?)):[ \t]*+\n(?! {7,}\S)")
_DIFF = re.compile(r"\n {6}\+ expected - actual\n(?:(?! {6}at ).*+\n)*+")
_STACK_END = re.compile(r"\n {2,}at .*+(?=\n *+\n(?! *Caused by)|\n\S)|\n\n\n")
_FILE = re.compile(
    r"[( ](?:file://)?((?:[A-Z]:)?[^\s():]{1,300}+)(?<=[jt]s|sx)(?::\d+:\d+|\)$)", re.MULTILINE
)
_TEST_FILE = re.compile(r"(?:^|[/._-])(?:tests?|specs?)[/._-]")


class Mocha(Runner):
    name = "mocha"
    #: While this is open, the log may have been cut before the line with the failures.
    counts: Part | None = None

    @on(r" *(\d{1,9}) passing \(\d+m?[smh]\)")
    def summary(self, passed: str) -> None:
        self.begin()
        self.end(int(passed))
        self.counts = self.record(until=r"(?! *\d+ pending)")
        self.parts.clear()

    @on(r" *(\d{1,9}) (pending|failing)")
    def others(self, number: str, kind: str) -> None:
        if self.has_ended and kind == "pending":
            self.skipped = int(number)
        elif self.has_ended and not self.failed:
            self.failed = int(number)
            self.hold()

    @on(r" *(\d{1,9})\)(?: .*)?", "held")
    def heading(self, number: str) -> None:
        if int(number) == len(self.parts) + 1:
            self.record()
            if len(self.parts) == self.failed:
                self.log.holder = None

    def accounts_for(self, failed: list[Case]) -> bool:
        return self.failed == len(failed) and not (self.counts and self.counts.is_open)

    def cases(self) -> Iterator[Case]:
        for part in self.parts:
            # Nothing marks the end of the last failure.
            end = _STACK_END.search(part.text) if part is self.parts[-1] else None
            output = part.text[: end.end() if end else None].rstrip()
            text = output.partition(")")[2] + "\n"
            titles = _TITLES.match(text)
            said = titles[1] if titles else text.partition("\n")[0]
            name = " ".join(filter(None, map(str.strip, said.split("\n"))))
            error = _DIFF.sub("\n", text[titles.end() if titles else len(said) :]).strip()
            failure, file = failure_from_text(error, hook_phase(name)), _file_of(error)
            owner = as_in_report(file) if file else ""
            yield Case(owner, name, "failed", file=file, failures=(failure,), output=output)


def _file_of(error: str) -> str:
    """Mocha names no file, but the outermost frame in a test file is the test's own."""
    paths = [location(path) for path in _FILE.findall(error) if "node_modules" not in path]
    return next((path for path in reversed(paths) if _TEST_FILE.search(path)), "")
