"""Ant's `junit` task with the brief or the plain formatter, named as in its XML."""

from __future__ import annotations

import re
from collections.abc import Iterator

from whyred_store.readers.consoles.gradle import BUILD_ENDED
from whyred_store.readers.consoles.marks import on
from whyred_store.readers.consoles.maven import THROWN, java_case
from whyred_store.readers.consoles.scanning import Runner
from whyred_store.records import Case

_TAG = r" *\[junit\] "
_TRACE_END = rf"(?! *\[junit\])|{_TAG}(?:Test(?:case:|suite:|s run:| \S+ FAILED)|Running )"


class Ant(Runner):
    name = "junit"
    suite = counted = ""

    @on(rf"{_TAG}(?:Running|Testsuite:) ([\w.$]+)(?: in thread \d+)?")
    def start(self, suite: str) -> None:
        self.begin()
        self.suite = suite

    @on(
        rf"{_TAG}Tests run: (\d{{1,9}}), Failures: (\d{{1,9}}), Errors: (\d{{1,9}}),"
        r"(?: Skipped: (\d{1,9}),)? Time elapsed: .*"
    )
    def totals(self, *counts: str) -> None:
        self.begin()
        said = f"{self.suite} {counts}"
        if said != self.counted:  # `printsummary` and a formatter each say it
            ran, failures, errors, skipped = (int(count or 0) for count in counts)
            self.count(ran - failures - errors - skipped, failures + errors, skipped)
        self.counted = said

    @on(rf"{_TAG}Testcase: (.+)\(([\w.$]+)\):[ \t]+(?:FAILED|Caused an ERROR)")
    def brief(self, name: str, owner: str) -> None:
        self.begin()
        self.record(owner, name, until=_TRACE_END)

    @on(rf"{_TAG}[ \t]+(?:FAILED|Caused an ERROR)")
    def plain(self) -> None:
        before = self.log.before()
        heading = before[before.rfind("\n", 0, max(before.rfind("] Testcase: "), 0)) :]
        if test := re.match(r"\n.*?Testcase: (.+) took [\d.,]+ sec", heading):
            self.begin()
            self.record(self.suite, test[1], until=_TRACE_END).add(test[0])

    @on(BUILD_ENDED)
    def build_ended(self, result: str) -> None:
        if self.has_begun and not self.has_ended:
            self.was_stopped = result == "FAILED" and not self.failed
            self.end()

    @on(r"\S+\.xml:\d+: (?:Test \S+ failed|Process fork failed).*", cue=".xml:")
    def halted(self) -> None:
        self.was_stopped |= self.has_begun

    def accounts_for(self, failed: list[Case]) -> bool:
        is_cut_short = any("Forked Java VM exited" in case.output for case in failed)
        return super().accounts_for(failed) and not is_cut_short

    def cases(self) -> Iterator[Case]:
        for part in self.parts:
            text = re.sub(r"(?m)^ *\[junit\] ?", "", part.body)
            thrown = THROWN.search(text)  # the message comes first, on its own
            trace = text[thrown.start() if thrown else 0 :].strip()
            yield java_case(part.title[0], part.title[1], [trace], part.text)
