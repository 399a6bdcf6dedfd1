"""Playwright's list, line, dot and github reporters, named as in its JSON."""

from __future__ import annotations

import re
from collections.abc import Iterator
from textwrap import dedent

from whyred_store.readers.consoles.marks import on
from whyred_store.readers.consoles.scanning import INDENTED, Part, Runner
from whyred_store.readers.report import failure_from_text, stand_in
from whyred_store.records import Case

_TEST = r"(?:\[([^\]]++)\] › )?([^\s:][^:]*+):(\d{1,9}):\d++ › (.+?)(?: [─=]++)?"
_RETRY = re.compile(r"\n +Retry #\d+ [─-]+\n")
_AFTERWORD = re.compile(r"\n {4}(?:Error Context: |attachment #)")
_RESULTS = re.compile(r"test-results[/\\]([\w-]+)")
_USUAL_FOLDER = re.compile(r"^(?:.*?/)??(?:(?:e2e|tests?|specs?|playwright|e2e-tests)/)+")


class Playwright(Runner):
    name = "playwright"
    section = ""

    @on(r"Running \d+ tests? using \d+ workers?.*")
    def start(self) -> None:
        self.begin(afresh=True)

    @on(rf"  \d+\) {_TEST}")
    def heading(self, *test: str) -> None:
        self.has_begun, self.section = True, ""
        self.record(*test, until=INDENTED)

    @on(r"  (\d{1,9}) (failed|flaky|skipped|interrupted|did not run|passed(?= \())(?: \(.*\))?")
    @on(r"  (\d{1,9}) (error)s? w\w+ not a part of any test.*")
    def counted(self, number: str, kind: str) -> None:
        if self.has_begun:
            self.section = kind
            self.was_stopped |= kind in ("interrupted", "did not run", "error")
            if kind in ("passed", "failed", "skipped"):  # the github reporter says them twice
                setattr(self, kind, int(number))
            self.end()

    @on(rf"    (?! ){_TEST}")
    def entry(self, *test: str) -> None:
        if self.section in ("failed", "flaky", "interrupted"):
            self.note(*test, said=self.section)

    @on(r"Error: (?:Process|Timed out waiting \d+ms) from config\.webServer.*")
    def no_server(self) -> None:
        self.begin(afresh=True)
        self.record(until=INDENTED)

    def cases(self) -> Iterator[Case]:
        parts: dict[tuple[str, ...], Part] = {}
        for part in self.parts:
            if not part.title:
                case = stand_in("Playwright run", failure_from_text(part.text, "load"))
                case.output = part.text
                yield case
                continue
            # A heading goes on to name the step that failed.
            *place, titles = part.title
            steps = titles.split(" › ", 20)
            tests = ((*place, " › ".join(steps[:n])) for n in range(len(steps), 0, -1))
            parts.setdefault(next((t for t in tests if t in self.listed), part.title), part)
        for test in {**parts, **self.listed}:
            project, path, line, name = test
            said, output = self.listed.get(test), parts[test].text if test in parts else ""
            attempts = _RETRY.split(output.partition("\n")[2])
            errors = (dedent(_AFTERWORD.split(attempt)[0]).rstrip() for attempt in attempts)
            file = _within_test_folder(path.replace("\\", "/"), output)
            name = _without_tags(name, output)
            case = Case(file, name, "failed", None, project, file, int(line), output=output)
            case.failures, case.attempts = tuple(map(failure_from_text, errors)), len(attempts)
            if said == "flaky":
                case.outcome, case.attempts = "retried", len(attempts) + 1
            if said != "interrupted":
                yield case


def _without_tags(name: str, output: str) -> str:
    """Tags are printed after a title. One that is part of it is in its results' name too."""
    results = _RESULTS.search(output)
    while results and (tag := re.search(r" @([\w-]+)$", name)) and tag[1] not in results[1]:
        name = name[: tag.start()]
    return name


def _within_test_folder(path: str, output: str) -> str:
    """A report leaves out `testDir`. So does the name of the folder for a test's results."""
    results, folders = _RESULTS.search(output), path.split("/", 20)
    for start in range(len(folders)) if results else ():
        inner = "/".join(folders[start:])
        stem = re.sub(r"(?:\.spec|\.test)?\.\w+$", "", inner)
        if results and results[1].startswith(re.sub(r"[^\w-]+", "-", stem)[:24]):
            return inner
    return _USUAL_FOLDER.sub("", path)
