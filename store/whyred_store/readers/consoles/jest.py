"""Jest, named as in its `--json` report."""

from __future__ import annotations

import re
from collections.abc import Iterator
from textwrap import dedent

from whyred_store.readers.consoles.scanning import Runner, on, total
from whyred_store.readers.jest import _FAILED_TO_RUN, _file_failure
from whyred_store.readers.paths import portable
from whyred_store.readers.report import failure_from_text, stand_in
from whyred_store.records import Case, split

_FILE = r" ++(?:(\S.{0,60}?) ++)??(\S+\.(?:[cm]?[jt]sx?|coffee|vue))(?: \(.*\))?"
_NO_TEST = re.compile(r"Console$|process\.exit called| |(?:Validation|Deprecation) Warning")
_TYPED = re.compile(r"[\w.]*(?:Error|Exception)\b|Jest encountered")


def as_in_report(path: str) -> str:
    """A report has the absolute path, of which its reader keeps only a part."""
    return portable(path if path.startswith("/") else f"/repo/{path}")


class Jest(Runner):
    name = "jest"
    project = file = ""
    is_repeating = False

    @on(rf" *(PASS|FAIL){_FILE}")
    def suite(self, word: str, project: str, file: str) -> None:
        self.begin()
        self.project, self.file = project, file.replace("\\", "/") if word == "FAIL" else ""
        self.is_repeating = (project, self.file) in self.listed
        if self.file:
            self.note(project, self.file)

    @on(r"  ● (.+)")
    def heading(self, title: str) -> None:
        if self.file and not self.is_repeating and not _NO_TEST.match(title):
            self.record(self.project, self.file, title, until=r" ?\S|  ● ")

    @on(r"Test Suites: (.* total)")
    def suites(self, counts: str) -> None:
        self.begin()
        files = total(counts, "failed")
        # With --bail it says `1 of 9 total`, as it does when it skips whole files.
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

    def accounts_for(self, failed: list[Case]) -> bool:
        return len(failed) == self.failed and all(c.name != c.classname for c in failed)

    def cases(self) -> Iterator[Case]:
        for parts in split(self.parts, lambda part: part.title):
            _, file, title = parts[0].title
            if title == _FAILED_TO_RUN:
                failure = _file_failure(parts[0].text, has_tests=False)
                case = stand_in(as_in_report(file), failure, file=file)
            else:
                errors = (dedent(part.body) for part in parts)
                # The console drops the word `Error` from a plain error.
                typed = (text if _TYPED.match(text) else f"Error: {text}" for text in errors)
                case = Case(as_in_report(file), title.replace(" › ", " "), "failed", file=file)
                case.failures = tuple(map(failure_from_text, typed))
            case.output = "\n\n".join(part.text for part in parts)
            yield case
