"""Gradle's test tasks, named as in their XML. One start is one build."""

from __future__ import annotations

import re
from collections.abc import Iterator
from textwrap import dedent

from whyred_store.readers.consoles.marks import on
from whyred_store.readers.consoles.maven import java_case
from whyred_store.readers.consoles.scanning import INDENTED, Runner
from whyred_store.records import Case, split

#: Ant ends with the same line.
BUILD_ENDED = r"BUILD (SUCCESSFUL|FAILED)(?: in \d.*)?"
_TASK = r"(:(?:[\w.-]++:)*+(?!compile|process|generate|kapt|ksp|lint)(?:test|\w*Test(?:_\w+)?))"
_CLASS = re.compile(r"(?:[a-z_]\w*+\.)*+[A-Z][\w$]*+")
_SHORT_FORM = re.compile(r"^ *((?:Caused by: )?[\w.$]+) at (([\w$]+)\.\w+:\d+)$", re.MULTILINE)


class Gradle(Runner):
    name = "junit"

    @on(rf"> Task {_TASK}(?: (FAILED|FROM-CACHE|UP-TO-DATE))?")
    @on(rf"{_TASK}(?: (FAILED|FROM-CACHE|UP-TO-DATE))?")
    def task(self, path: str, result: str) -> None:
        self.begin()
        self.note(path, said=result)

    @on(r"([^\s>][^>\n]*+(?<= )> .*) FAILED", cue=" FAILED")
    def heading(self, title: str) -> None:
        self.begin()
        self.record(title, until=INDENTED)

    @on(r"(\d{1,9}) tests? completed, (\d{1,9}) failed(?:, (\d{1,9}) skipped)?")
    def totals(self, ran: str, failed: str, skipped: str) -> None:
        self.begin()
        self.count(int(ran) - int(failed) - int(skipped or 0), int(failed), int(skipped or 0))

    @on(r"> Process 'Gradle Test Executor \d+' finished with non-zero .*")
    @on(r"> Timeout has been exceeded")
    def stop(self) -> None:
        self.was_stopped |= self.has_begun

    @on(BUILD_ENDED)
    def build_ended(self, result: str) -> None:
        if self.has_begun and not self.has_ended:
            red = [path for (path,), said in self.listed.items() if said == "FAILED"]
            # A red build leaves out the tasks after the red one, unless it had only that one.
            is_alone = self.failed and list(self.listed) in ([], [(":test",)])
            self.was_stopped |= result == "FAILED" and not is_alone
            self.end(passed=len(self.listed) - len(red) if not self.failed else 0)

    def accounts_for(self, failed: list[Case]) -> bool:
        return self.failed in (len(failed), len(self.parts))

    def cases(self) -> Iterator[Case]:
        for parts in split(self.parts, lambda part: part.title):
            owner, name = _split(parts[0].title[0])
            output = "\n\n".join(part.text for part in parts)
            # The heading leaves out the package, which a full trace shows.
            frame = rf"\bat (?:\S*/)?([a-z][\w.]*\.){re.escape(owner.partition('$')[0])}[.$]"
            package = re.search(frame, output) if "\n        at " in output else None
            owner = package[1] + owner if package else owner
            traces = [_as_stack(dedent(part.body), owner, name) for part in parts]
            yield java_case(owner, name, traces, output)


def _split(title: str) -> tuple[str, str]:
    """The class, with those nested in it, and the test. TestNG puts its suites first."""
    *holders, name = title.split(" > ")
    holders = [each for each in holders if not re.match("Gradle (?:suite|[Tt]est)", each)]
    holders = next(
        (holders[n:] for n, h in enumerate(holders) if "." in h and _CLASS.fullmatch(h)), holders
    )
    if not holders:
        owner, _, name = name.rpartition(".")
        return owner, name
    return "$".join([holders[0], *filter(_CLASS.fullmatch, holders[1:])]), name


def _as_stack(text: str, owner: str, name: str) -> str:
    """By default Gradle gives only an error's type and its line in the test's class."""
    method = re.split(r"[(\[]", name)[0]
    return _SHORT_FORM.sub(lambda m: f"{m[1]}\n\tat {owner}.{method}({m[2]})", text)
