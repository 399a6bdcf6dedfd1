"""PHPUnit's default printer, named as in its JUnit XML."""

from __future__ import annotations

import re
from collections.abc import Iterator

from whyred_store.readers.consoles.marks import on
from whyred_store.readers.consoles.scanning import Runner
from whyred_store.records import Case, Failure

_DATA_SET = re.compile(
    r'(\w+)(?: with data set (#\d+|".*?"(?= \(|$))|(#\d+)|@(.*?)(?= with data|$))'
)
_PROGRESS = re.compile(r" \d+ / (\d{1,9}) \( *\d+%\)\n")
_THROWN = re.compile(r"([A-Z][\w\\]*+): ")


class PHPUnit(Runner):
    name = "phpunit"
    kind = ""
    planned = 0

    @on(r"PHPUnit \d+\.\d\S* .*by Sebastian Bergmann.*", "free")
    def start(self) -> None:
        self.begin(afresh=True)

    @on(r"Time: [\w:. ]+, Memory: .*", "free")
    def timed(self) -> None:
        before = self.log.before()[-2000:]
        self.planned = int(["0", *_PROGRESS.findall(before)][-1])
        # A run that stops at a failure leaves its last row of dots without a count.
        self.was_stopped = bool(re.search(r"\n[.FEWSIRDN]*[FE]\s*\Z", before))

    @on(r"There w(?:as|ere) \d+ (failure|error)s?:", "free")
    @on(r"There w(?:as|ere) \d+ ([\w ]+?)s?:", "held")
    @on(r"\d+ tests? (triggered) \d+ .*:", "held")
    def enter(self, kind: str) -> None:
        self.begin()
        self.release()
        self.hold()
        self.kind = kind

    @on(r"\d+\) ([\w\\]++)(?:::(.+))?", "held")
    @on(r"\d+\) ()(\S+\.phpt)", "held")
    def heading(self, owner: str, test: str) -> None:
        if self.kind in ("failure", "error"):
            self.record(owner, test, self.kind, until=r"--$|(?:FAILURES|ERRORS)!$")

    @on(r"OK \((\d{1,9}) tests?, \d+ assertions?\)()")
    @on(r"Tests: (\d{1,9}), Assertions: \d+(.*)\.")
    def summary(self, ran: str, rest: str) -> None:
        said = {word: int(n) for word, n in re.findall(r", (\w+): (\d{1,9})", rest)}
        failed = said.get("Failures", 0) + said.get("Errors", 0)
        skipped = said.get("Skipped", 0) + said.get("Incomplete", 0)
        self.begin()
        is_class_lost = any(not part.title[1] for part in self.parts)
        self.was_stopped |= is_class_lost or (bool(failed) and int(ran) < self.planned)
        self.end(int(ran) - failed - skipped, failed, skipped)

    @on(r"No tests executed!")
    def nothing_ran(self) -> None:
        self.has_begun = self.has_ended

    def cases(self) -> Iterator[Case]:
        for part in self.parts:
            owner, name, kind = part.title
            if data := _DATA_SET.match(name):
                name = f"{data[1]} with data set " + (data[2] or data[3] or f'"{data[4]}"')
            trace = f"{owner}::{name}\n{part.body}"
            failure = Failure(_type_of(part.body, kind), "", trace, "" if name else "setup")
            own = re.escape(owner.rpartition("\\")[2])
            file = re.search(rf"^(\S*[/\\]{own}\.php):\d+$", trace, re.MULTILINE)
            case = Case(owner.replace("\\", "."), name or owner, "failed", failures=(failure,))
            case.file, case.output = file[1] if file else "", part.text
            yield case


def _type_of(error: str, kind: str) -> str:
    """PHPUnit prints the type of an error, but not that of a failure."""
    if kind == "error":
        return thrown[1] if (thrown := _THROWN.match(error)) else ""
    name = "ExpectationFailedException" if "Failed asserting" in error else "AssertionFailedError"
    return f"PHPUnit\\Framework\\{name}"
