"""CTest, named as in its `--output-junit`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from whyred_store.readers.consoles.marks import on
from whyred_store.readers.consoles.scanning import Runner
from whyred_store.records import Case, Failure, split

_REASONS = {"Timeout": "Timeout", "Not Run": "Unable to find executable"}
_RESULT = re.compile(r"^ *+(?:\d+/\d+ )?Test +#\d+: .*", re.MULTILINE)
_NO_PASS = r"(?:\*\*\*|(?=Subprocess|Child|Exit code))"
_OUTPUT_END = r" *+(?:Start +\d+: |(?:\d+/\d+ )?Test +#\d+: )|test \d+$"


class CTest(Runner):
    name = "ctest"
    planned = 0
    is_listing = False

    @on(r"Test project \S.*", "free")
    def start(self) -> None:
        self.begin(afresh=True)
        self.hold()

    @on(r"(?:No tests were found!!!|Total Tests: \d+)", "held")
    def nothing_ran(self) -> None:
        self.has_begun = False
        self.release()

    @on(rf" *(?:\d++/(\d{{1,9}}) )?Test ++#(\d++): (.+?) \.*+ *+{_NO_PASS}(.+)", cue="Test ")
    def heading(self, planned: str, number: str, test: str, result: str) -> None:
        self.begin()
        self.hold()
        self.planned = int(planned or self.planned)
        if result.startswith("Skipped"):
            self.skipped += 1
        elif "(Disabled)" in result:
            self.note(test, said="Disabled")
        else:
            # With --verbose, the output comes first, after the test's number.
            before = self.log.before()
            start = before.rfind(f"\n{number}: Test timeout computed to be: ")
            verbose = before[start:].split(f"\n{number}: ") if start >= 0 else []
            part = self.record(test, result, until=_OUTPUT_END)
            part.add("".join(f"\n{line}" for line in verbose[2:]))

    @on(r"\d+% tests passed(?:, (\d{1,9}) tests? failed)? out of (\d{1,9})")
    def summary(self, failed: str, ran: str) -> None:
        self.begin()
        self.was_stopped = int(ran) + len(self.listed) < self.planned
        self.end(int(ran) - int(failed or 0) - self.skipped, int(failed or 0))

    @on(r"The following tests FAILED:")
    def listing(self) -> None:
        self.is_listing = self.has_ended

    @on(r"\t *\d+ - (.+) \(([A-Z][\w ]*+)\)(?: .*)?")
    @on(r" *\d+ - (.+) \(([A-Z][\w ]*+)\)(?: .*)?")
    def entry(self, test: str, result: str) -> None:
        if self.is_listing:
            self.note(test, said=result)

    def cases(self) -> Iterator[Case]:
        red = {test: said for (test,), said in self.listed.items() if said != "Disabled"}
        is_settled = self.has_ended and len(red) == self.failed
        for parts in split(self.parts, lambda part: part.title[0]):
            test, result = parts[0].title
            said = _REASONS.get(result[:7], "")
            failure = Failure("", said, _RESULT.sub("", parts[0].text).strip())
            case = Case(test, test, "failed", failures=(failure,), output=parts[0].text)
            case.attempts = len(parts)
            if red.pop(test, None) is None and is_settled:  # --repeat until-pass
                case.outcome, case.attempts = "retried", len(parts) + 1
            yield case
        for test, said in red.items():
            yield Case(
                test, test, "failed", failures=(Failure("", said),), output=f"{test} ({said})"
            )
