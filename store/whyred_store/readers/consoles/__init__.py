"""The failed tests in what test runners print. Each runner has a module here."""

from __future__ import annotations

from msgspec import Struct

from whyred_store.readers.consoles.ant import Ant
from whyred_store.readers.consoles.ctest import CTest
from whyred_store.readers.consoles.go import Go
from whyred_store.readers.consoles.gradle import Gradle
from whyred_store.readers.consoles.jest import Jest
from whyred_store.readers.consoles.marks import clip_lines
from whyred_store.readers.consoles.maven import Maven
from whyred_store.readers.consoles.mocha import Mocha
from whyred_store.readers.consoles.phpunit import PHPUnit
from whyred_store.readers.consoles.playwright import Playwright
from whyred_store.readers.consoles.pytest import Pytest
from whyred_store.readers.consoles.rspec import RSpec
from whyred_store.readers.consoles.rust import Cargo, Nextest
from whyred_store.readers.consoles.scanning import Scanner, Summary
from whyred_store.readers.consoles.unittest import Unittest
from whyred_store.readers.consoles.vitest import Vitest
from whyred_store.readers.report import by_test, fold_repeats
from whyred_store.records import Case

__all__ = ["ConsoleReader", "Printed", "Summary"]

_RUNNERS = (
    *(Pytest, Unittest, Go, Jest, Vitest, Mocha, Playwright, Cargo, Nextest),
    *(Maven, Gradle, Ant, RSpec, PHPUnit, CTest),
)


class Printed(Struct, frozen=True):
    #: Those that failed, or passed only on a retry. `output` is each one's own part of the log.
    cases: list[Case]
    summaries: list[Summary]
    #: The runners that began and printed no summary.
    unfinished: list[str]


class ConsoleReader:
    """Takes a log in pieces of whole lines, without a CI service's wrapping or any colour."""

    def __init__(self) -> None:
        self._scanner = Scanner(_RUNNERS)

    def feed(self, text: str) -> None:
        if text:
            self._scanner.feed("\n" + clip_lines(text).removesuffix("\n"))

    def finish(self) -> Printed:
        scanner = self._scanner
        scanner.finish()
        cases = [fold_repeats(repeats) for repeats in by_test(scanner.cases)]
        return Printed(cases, scanner.summaries, list(dict.fromkeys(scanner.unfinished)))
