"""unittest, and the runners that print like it: Django's and nose."""

from __future__ import annotations

import re
from collections.abc import Iterator

from whyred_store.readers.consoles.marks import on
from whyred_store.readers.consoles.scanning import Runner
from whyred_store.readers.report import hook_phase
from whyred_store.records import Case, Failure, split

_TITLE = re.compile(r"(\S++) \(([\w.]++)\)(?: .*)?")
_DOTTED = re.compile(r"([\w.]+)\.(\w++(?:\(.*)?)")
_AFTER_WORD = r"(?: \[[\d.]+s\])?: (.+)"
_DASHES = "-" * 70


class Unittest(Runner):
    name = "unittest"
    ran = -1

    @on(rf"(FAIL)(?<=={{70}}\nFAIL){_AFTER_WORD}")
    @on(rf"(ERROR)(?<=={{70}}\nERROR){_AFTER_WORD}")
    @on(rf"(UNEXPECTED SUCCESS){_AFTER_WORD}")
    def heading(self, word: str, title: str) -> None:
        self.begin()
        self.hold()
        self.record(*_split(title), word, until="={70}$")

    @on(r"(test\w*+ \([\w.]++\)) \.\.\. (FAIL|ERROR)", "free")
    def ran_one(self, title: str, word: str) -> None:
        self.begin()
        self.note(*_split(title), said=f"{title} ... {word}")

    @on(r"Ran (\d{1,9}) tests? in [\d.]+s")
    def timed(self, ran: str) -> None:
        self.begin()
        self.release()
        self.ran = int(ran)

    @on(r"OK(?: \(([a-zA-Z].*=\d+)\))?")
    @on(r"FAILED \((.*=\d+)\)")
    @on(r"NO TESTS RAN(?: \((.*)\))?")
    def verdict(self, counts: str) -> None:
        if self.ran >= 0 and not self.has_ended:
            said = {word: int(n) for word, n in re.findall(r"\b(\w[\w ]{0,30})=(\d{1,9})", counts)}
            failed = sum(said.get(w, 0) for w in ("failures", "errors", "unexpected successes"))
            skipped = sum(said.get(w, 0) for w in ("skipped", "SKIP", "expected failures"))
            tests = {part.title[:2] for part in self.parts if not hook_phase(part.title[1])}
            self.end(self.ran - skipped - (len(tests) if self.parts else failed), failed, skipped)

    def accounts_for(self, failed: list[Case]) -> bool:
        return self.failed == len(self.parts)

    def cases(self) -> Iterator[Case]:
        for parts in split(self.parts, lambda part: part.title[:2]):
            owner, name, word = parts[0].title
            is_unloaded = owner.startswith("unittest.loader.") or name.startswith("Failure: ")
            phase = "load" if is_unloaded else hook_phase(name)
            said = "Unexpected success" if word.startswith("UNEXPECTED") else ""
            texts = [part.text.removesuffix(_DASHES).rstrip() for part in parts]
            traces = (text.partition(f"\n{_DASHES}\n")[2] for text in texts)
            failures = tuple(Failure("", said, trace, phase) for trace in traces)
            yield Case(owner, name, "failed", failures=failures, output="\n\n".join(texts))
        headed = {part.title[:2] for part in self.parts}
        for (owner, name), line in () if self.has_ended else self.listed.items():
            if (owner, name) not in headed:
                yield Case(owner, name, "failed", failures=(Failure(),), output=line)


def _split(title: str) -> tuple[str, str]:
    """The class and the method. Python 3.11 repeats the method, and nose joins the two."""
    if usual := _TITLE.fullmatch(title):
        return usual[2].removesuffix(f".{usual[1]}"), usual[1]
    joined = _DOTTED.fullmatch(title)
    return (joined[1], joined[2]) if joined else ("", title)
