"""RSpec, named as rspec_junit_formatter does."""

from __future__ import annotations

import re
from collections.abc import Iterator
from textwrap import dedent

from whyred_store.readers.consoles.marks import on
from whyred_store.readers.consoles.scanning import Runner, total
from whyred_store.readers.report import stand_in
from whyred_store.records import Case, Failure, Phase

_SPEC = re.compile(r"# (\S+_spec\.rb):\d")
_RAISED = re.compile(r"^([A-Z][\w:]*):\n  ", re.MULTILINE)
_UNMET = "RSpec::Expectations::ExpectationNotMetError"


class RSpec(Runner):
    name = "rspec"
    is_timed = False

    @on(r"  1\)(?<=\nFailures:\n\n  1\)) (.*)", "free")
    @on(r"  \d+\) (.*)", "held")
    def heading(self, description: str) -> None:
        self.begin()
        self.hold()
        self.record(description, "", until=r"Top \d+ slowest")

    @on(r"An error occurred (?:while loading (\S+)|in an? `(before|after)\(:\w+\)` hook)\.")
    def outside(self, file: str, hook: str) -> None:
        self.begin()
        self.was_stopped = True
        self.record(file or "RSpec run", hook or "load", until=r"No examples found|Run options")

    @on(r"Finished in [\d.]+ (?:second|minute).*")
    def timed(self) -> None:
        if self.log.holder is self or not self.has_ended:
            self.release()
        self.is_timed = True

    @on(r"(\d{1,9}) examples?, (\d+ failures?.*)")
    def summary(self, ran: str, counts: str) -> None:
        # parallel_tests adds its own total, without the time.
        if self.is_timed:
            self.begin()
            failed, skipped = total(counts, "failures?"), total(counts, "pending")
            self.end(int(ran) - failed - skipped, failed + total(counts, "errors?"), skipped)
            self.is_timed, self.was_stopped = False, self.was_stopped or "outside" in counts

    @on(r"rspec '?([^\s:\[']++)[:\[][\d:\]']++ # (.*)")
    def rerun(self, file: str, description: str) -> None:
        if self.has_ended:
            self.note(description, file)

    def cases(self) -> Iterator[Case]:
        files: dict[str, list[str]] = {}
        for description, file in self.listed:
            files.setdefault(description, []).append(file)
        for part in self.parts:
            title, outside = part.title
            failure = _failure(dedent(part.body), outside)
            if outside:
                case = stand_in(title, failure, file=title if outside == "load" else "")
            else:
                name = title.removesuffix(" FIXED")
                file = (files.get(name) or _SPEC.findall(part.text)[-1:] or [""]).pop(0)
                case = _case(name, file, failure)
            case.output = part.text
            yield case
        for name, left in files.items():
            yield from (_case(name, file, Failure()) for file in left)


def _case(name: str, file: str, failure: Failure) -> Case:
    owner = file.removesuffix(".rb").replace("/", ".").strip(".")
    return Case(owner, name, "failed", file=file, failures=(failure,))


def _failure(text: str, outside: str) -> Failure:
    phases: dict[str, Phase] = {"load": "load", "before": "setup", "after": "teardown"}
    raised = _RAISED.search(text)
    said = text[raised.end(1) + 1 :] if raised else text.partition("\n")[2]
    message = dedent(said.partition("\n# ")[0]).strip()
    trace = re.sub(r"(?m)^# (?=\S+:\d)", "", text)
    return Failure(raised[1] if raised else _UNMET, message, trace, phases.get(outside, ""))
