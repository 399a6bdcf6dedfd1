"""Jest, named as in its `--json` report."""

from __future__ import annotations

import re
from collections.abc import Iterator
from textwrap import dedent

from whyred_store.readers.consoles.marks import on
from whyred_store.readers.consoles.scanning import INDENTED, Runner, total
from whyred_store.readers.jest import _FAILED_TO_RUN, _file_failure
from whyred_store.readers.paths import portable
from whyred_store.readers.report import failure_from_text, stand_in
from whyred_store.records import Case, split

_FILE = r" ++(?:(\S.{0,60}?) ++)??(\S+\.(?:[cm]?[jt]sx?|coffee|vue))(?: \(.*\))?"
_NO_TEST = re.compile(r"Console$|process\.exit called| |(?:Validation|Deprecation) Warning")
_RETRY = re.compile(r"^ RETRY \d+ *\n", re.MULTILINE)
_LISTING = re.compile(r"\n(?:[> ] {0,9}\d{1,7} ?| {3,12})\|.*")
_TYPED = re.compile(r"[\w.]*(?:Error|Exception)\b|assert[.(]|Jest encountered")


def without_listing(error: str) -> str:
    """A report shows no source, and the source would change the failure's signature."""
    return _LISTING.sub("", error)


def as_in_report(path: str) -> str:
    """A report has the absolute path, of which its reader keeps only a part."""
    return portable(path if path.startswith("/") else f"/repo/{path}")


class Jest(Runner):
    name = "jest"
    project = file = ""
    is_repeating = False
    #: The parts before this one know their file.
    placed = 0

    @on(rf"(PASS){_FILE}")
    @on(rf"(FAIL){_FILE}")
    @on(rf" (PASS|FAIL){_FILE}")
    def suite(self, word: str, project: str, file: str) -> None:
        self.begin()
        self.project, self.file = project, file.replace("\\", "/") if word == "FAIL" else ""
        for part in self.parts[self.placed :]:
            part.title = part.title if part.title[1] else (project, file, *part.title[2:])
        self.placed = len(self.parts)
        self.is_repeating = (project, self.file) in self.listed
        if self.file:
            self.note(project, self.file)

    @on(r"  ● (.+)")
    def heading(self, title: str) -> None:
        if self.file and not self.is_repeating and not _NO_TEST.match(title):
            self.record(self.project, self.file, title, "failed", until=INDENTED)

    @on(r" LOGGING RETRY ERRORS  (.+)")
    def retry(self, name: str) -> None:
        self.begin()
        self.record("", "", name, "retried", until=r"(?! RETRY \d) {0,3}\S")

    @on(r"Test Suites: (.* total)")
    def suites(self, counts: str) -> None:
        self.begin()
        files = total(counts, "failed")
        # With --bail, the files that ran are fewer than the total.
        ran = total(counts, "failed|passed|skipped")
        self.was_stopped = ran < total(counts, "total") or files != len(self.listed)

    @on(r"Tests: +(\d.* total)")
    def summary(self, counts: str) -> None:
        if self.has_begun and not self.has_ended:
            self.file = ""
            skipped = total(counts, "skipped|todo")
            self.end(total(counts, "passed"), total(counts, "failed"), skipped)

    @on(r"Test run was interrupted\.")
    def stop(self) -> None:
        self.was_stopped = True

    def cases(self) -> Iterator[Case]:
        for parts in split(self.parts, lambda part: part.title):
            _, file, title, outcome = parts[0].title
            if title == _FAILED_TO_RUN:
                failure = _file_failure(parts[0].text, has_tests=False)
                case = stand_in(as_in_report(file), failure, file=file)
            else:
                texts = (text for part in parts for text in _RETRY.split(part.body) if text)
                errors = (without_listing(dedent(text)) for text in texts)
                # The console drops the word `Error` from a plain error.
                typed = (text if _TYPED.match(text) else f"Error: {text}" for text in errors)
                case = Case(as_in_report(file), title.replace(" › ", " "), "failed", file=file)
                case.failures = tuple(map(failure_from_text, typed))
            if outcome == "retried":
                case.outcome, case.attempts = "retried", len(case.failures) + 1
            case.output = "\n\n".join(part.text for part in parts)
            yield case
