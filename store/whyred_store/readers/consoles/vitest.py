"""Vitest, named as in its JSON report."""

from __future__ import annotations

import re
from collections.abc import Iterator

from whyred_store.readers.consoles.jest import as_in_report, without_listing
from whyred_store.readers.consoles.marks import on
from whyred_store.readers.consoles.scanning import Runner, total
from whyred_store.readers.report import failure_from_parts, stand_in
from whyred_store.records import Case, Phase

_TEST = r" *+(?:\|[^|]++\| |[^\s>]++(?: \(\w+\))?  )?([^\s>]++)(?: > (.+)| \[ .* \])?"
_FRAME = "\n \N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT} "


class Vitest(Runner):
    name = "vitest"
    section = ""

    @on(r" *RUN  v\d+\.\d+\.\d+\S* .*")
    def start(self) -> None:
        self.begin(afresh=True)
        self.release()

    @on(r"⎯⎯* (Failed Suites|Failed Tests|Unhandled Errors) [\d ]*⎯+")
    def enter(self, section: str) -> None:
        self.begin()
        self.release()
        self.hold()
        self.section = section
        self.was_stopped |= section != "Failed Tests"

    @on(rf" *FAIL ({_TEST})", "held")
    def heading(self, whole: str, file: str, titles: str) -> None:
        self.record(whole, file, titles, self.section, until=r"⎯+\[\d+/\d+\]⎯")

    @on(r" *✓ (?:\|[^|]+\| )?(\S++) > (.+?)(?: \d++m?s)? \(retry x(\d{1,4})\)(?: \d+m?s)?")
    def retried(self, file: str, titles: str, retries: str) -> None:
        self.note(file, titles, said=retries)

    @on(r" *Test Files  (?:\d.* \(\d+\)|no tests)")
    def files(self) -> None:
        self.begin()
        self.release()

    @on(r" *Tests  (?:(\d.*) \((\d{1,9})\)|no tests)")
    def summary(self, counts: str, everyone: str) -> None:
        if self.has_begun and not self.has_ended:
            passed, skipped = total(counts, "passed"), total(counts, "skipped|todo|expected fail")
            self.end(passed, total(counts, "failed"), skipped)
            self.was_stopped |= passed + self.failed + skipped < int(everyone or 0)

    @on(r" *Errors  (\d{1,9}) errors?")
    def unhandled(self, errors: str) -> None:
        if self.has_ended:
            self.failed, self.was_stopped = self.failed + int(errors), True

    def cases(self) -> Iterator[Case]:
        found: dict[str, Case] = {}
        # Tests with the same error share it, under the last of their headings.
        bodies = [""]
        for part in reversed(self.parts):
            bodies.append(part.body or bodies[-1])
        for part, body in zip(self.parts, reversed(bodies), strict=False):
            whole, file, titles, section = part.title
            is_test, owner = section == "Failed Tests", as_in_report(file)
            phase: Phase = "" if is_test else "setup" if titles else "load"
            message = re.split(r"\n\n- Expected|\n\n?Expected: ", body.partition(_FRAME)[0])[0]
            frames = without_listing(body[body.find(_FRAME) :]) if _FRAME in body else ""
            failure = failure_from_parts(message, message.rstrip() + frames, phase=phase)
            case = stand_in(owner, failure, file=file)
            case.name = titles.replace(" > ", " ") if is_test else owner
            first = found.setdefault(whole if is_test else file, case)
            first.failures += (failure,) if first is not case else ()
            heading = part.text.partition("\n")[0]
            first.output = f"{first.output}\n{heading}\n{body}".lstrip("\n")[:100_000]
        yield from found.values()
        for (file, titles), retries in self.listed.items():
            name = titles.replace(" > ", " ")
            yield Case(as_in_report(file), name, "retried", file=file, attempts=int(retries) + 1)
