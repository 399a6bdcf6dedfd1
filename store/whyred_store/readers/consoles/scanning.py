"""What the runners share: a log's marked lines go to them, and the others into their parts."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from whyred_store.readers.consoles.marks import Mark, searches
from whyred_store.readers.report import hook_phase
from whyred_store.records import Case

#: What is kept of each end of a part: while there is room, and after that.
_END, _SHORT_END, _END_LINES = 32_000, 500, 200
_LOOK_BACK, _BEHIND = 128_000, 100
_COST_OF_LOOKING_BACK = 15
_CUT = "[... lines cut ...]"

#: What a monorepo's tool or Docker puts before each line of a task, by a literal that it holds.
_PREFIXES = {
    ":test": r"[@\w./-]{1,100}+:test[\w-]*+(?::[\w-]++)*+:",  # Turborepo
    " test": r"[\w.-]++/[\w./-]++ test[\w-]*+(?::[\w-]++)*+:",  # pnpm
    "\n@": r"@[\w.-]++/[\w.-]++:",  # Lerna
    "\n#": r"#\d++(?= [\d.]++(?: |$))",  # BuildKit, whose clock follows
    " |": r"[\w.-]{1,100}+(?<=[_-]1) ++\|",  # Compose
}
_PREFIX = re.compile(
    rf"\n({'|'.join(_PREFIXES.values())})(?:(?<=\d) [\d.]++)?(?: |$)(.*)", re.MULTILINE
)
_STREAMS = 50
#: The end of a part whose lines are all indented by four. Nothing in it is a mark.
INDENTED = r" {0,3}\S"


class Summary(Struct, frozen=True):
    """What one start of a runner said of itself at its end."""

    #: As `Case.runner`.
    runner: str
    passed: int
    failed: int
    skipped: int
    #: It ran to its end, and each failure that it counts was read. The other tests then passed.
    adds_up: bool


@dataclass
class Allowance:
    """What a log may still use. Without parts or marks, only its last lines are read."""

    parts: int = 15_000
    marks: int = 200_000
    characters: int = 8_000_000


class Part:
    """A heading and the lines under it, of which both ends are kept."""

    def __init__(self, title: tuple[str, ...], until: str, allowance: Allowance) -> None:
        self.title, self.is_open, self.is_indented = title, True, until == INDENTED
        self._until = re.compile(f"\n(?:{until})", re.MULTILINE) if until else None
        self._allowance, self._end = allowance, _END if allowance.characters > 0 else _SHORT_END
        self._head = self._tail = ""
        self._size, self._has_heading = 0, False

    def follow(self, text: str) -> None:
        """Take the log's next lines, as far as they belong here."""
        if self._has_heading and self._until and (stop := self._until.search(text)):
            text, self.is_open = text[: stop.start()], False
        self._has_heading = True
        self.add(text)

    def add(self, text: str) -> None:
        self._allowance.characters -= min(len(text), max(2 * self._end - self._size, 0))
        self._size += len(text)
        room = self._end - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[max(room, len(text) - self._end) :])[-self._end :]

    @property
    def text(self) -> str:
        if self._size <= 2 * self._end:
            return (self._head + self._tail)[1:].rstrip()
        head, tail = self._head[1:], self._tail.partition("\n")[2]
        return f"{head.rpartition(chr(10))[0] or head}\n{_CUT}\n{tail}".rstrip()

    @property
    def body(self) -> str:
        """The text without its heading."""
        return self.text.partition("\n")[2].strip("\n")


class Runner:
    """One start of a runner. A subclass gives its own state as immutable class attributes."""

    name: ClassVar[str]
    has_begun = has_ended = was_stopped = False
    passed = failed = skipped = 0

    def __init__(self, log: Scanner) -> None:
        self.log = log
        self.parts: list[Part] = []
        #: What the runner said of tests outside their parts, by their names.
        self.listed: dict[tuple[str, ...], str] = {}

    def cases(self) -> Iterable[Case]:
        raise NotImplementedError

    def accounts_for(self, failed: list[Case]) -> bool:
        """Whether these are all the failures that the runner counted."""
        return self.failed in (len(failed), len({case.test for case in failed}))

    def pass_over(self, text: str) -> None:
        """See the lines between marks, while holding the log."""

    def begin(self, *, afresh: bool = False) -> None:
        """Note that tests are running. `afresh` is for a line that only a new start prints."""
        if self.has_ended or (afresh and self.has_begun):
            self.close()
        self.has_begun = True

    def hold(self) -> None:
        """Until `release`, what looks like another runner is a test's own output."""
        self.log.holder = self

    def release(self) -> None:
        self.log.holder, self.log.recording = None, []

    def record(self, *title: str, until: str = "", beside: Part | None = None) -> Part:
        """Start a part at this line. It ends at the next, or before a line that starts `until`."""
        part = Part(title, until, self.log.allowance)
        self.log.allowance.parts -= 1
        self.log.recording = [beside, part] if beside else [part]
        self.parts.append(part)
        return part

    def note(self, *names: str, said: str = "") -> None:
        self.log.allowance.parts -= names not in self.listed
        self.listed[names] = said[:1000] or self.listed.get(names, "")

    def count(self, passed: int, failed: int, skipped: int) -> None:
        self.passed += max(passed, 0)
        self.failed += failed
        self.skipped += skipped

    def end(self, passed: int = 0, failed: int = 0, skipped: int = 0) -> None:
        """The summary. Lines after it may still show that the run was stopped."""
        self.count(passed, failed, skipped)
        self.has_begun = self.has_ended = True
        self.release()

    def close(self) -> None:
        """Hand over what this start showed, and forget it."""
        log = self.log
        if self.has_begun:
            cases = list(self.cases())
            for case in cases:
                case.runner, case.output = self.name, _both_ends(case.output)
            log.cases += cases
            failed = [case for case in cases if case.outcome == "failed"]
            is_whole = (
                self.has_ended and not self.was_stopped and not any(map(_hides_tests, failed))
            )
            adds_up = is_whole and self.accounts_for(failed)
            if self.has_ended or self.failed:
                counts = self.passed, self.failed, self.skipped
                log.summaries.append(Summary(self.name, *counts, adds_up))
            if not self.has_ended:
                log.unfinished.append(self.name)
        vars(self).clear()
        Runner.__init__(self, log)


class Scanner:
    """Reads one stream of lines, each of which has its newline before it."""

    def __init__(self, kinds: tuple[type[Runner], ...], outer: Scanner | None = None) -> None:
        self.allowance: Allowance = outer.allowance if outer else Allowance()
        self.cases: list[Case] = []
        self.summaries: list[Summary] = []
        self.unfinished: list[str] = []
        self.holder: Runner | None = None
        self.recording: list[Part] = []
        #: The last lines, once the allowance is used up.
        self.unread: str | None = None
        self._kinds = kinds
        self._runners: dict[type, Runner] = {kind: kind(self) for kind in kinds}
        #: The tasks whose lines are interleaved here, by their prefix.
        self._tasks: dict[str, Scanner] | None = None if outer else {}
        self._earlier = self._text = ""
        self._at = 0

    def feed(self, text: str) -> None:
        if self.unread is None:
            text = self._scan(text)
        if text:
            self.unread = ((self.unread or "") + text[-_LOOK_BACK:])[-_LOOK_BACK:]

    def _before(self) -> str:
        own = self._text[max(self._at - _LOOK_BACK, 0) : self._at]
        return self._earlier[max(len(self._earlier) + len(own) - _LOOK_BACK, 0) :] + own

    def before(self) -> str:
        """The lines that lead up to the current mark."""
        self.allowance.marks -= _COST_OF_LOOKING_BACK
        return self._before()

    def finish(self) -> None:
        if self.unread is not None:
            self.recording, self._earlier = [], ""
            self.allowance = Allowance(parts=1000, characters=0)
            self._scan(self.unread)
        for runner in self._runners.values():
            runner.close()
        if self.unread is not None:
            self.summaries = [replace(summary, adds_up=False) for summary in self.summaries]
        for _, task in sorted((self._tasks or {}).items()):
            task.finish()
            self.cases += task.cases
            self.summaries += task.summaries
            self.unfinished += task.unfinished

    def _scan(self, text: str) -> str:
        """Returns what the allowance did not reach to."""
        # The end of the last piece comes along, for marks that look behind them.
        self._earlier, behind = self._earlier[:-_BEHIND], self._earlier[-_BEHIND:]
        self._text = text = behind + text
        done = len(behind)
        ahead: dict[int, re.Match[str] | None] = {}
        while self.allowance.parts > 0 and self.allowance.marks > 0:
            found, mark = self._next_mark(done, ahead)
            self._at = found.start() if found else len(text)
            self._pass_over(text[done : self._at])
            if not (found and mark):
                self._earlier, self._text = self._before(), ""
                return ""
            self.allowance.marks -= 1
            line = mark.line.match(text, self._at + 1, found.end())
            if line and not self._is_nested(found[0]):
                groups = [group.rstrip(" ") for group in line.groups("")]
                for kind, handler in mark.handlers:
                    handler(self._runners[kind], *groups)
            self._pass_over(found[0])
            done = found.end()
        self._text = ""
        return text[done:]

    def _next_mark(
        self, start: int, ahead: dict[int, re.Match[str] | None]
    ) -> tuple[re.Match[str] | None, Mark | None]:
        """`ahead` keeps each search's next match, so that none goes over any text twice."""
        first = mark = None
        kinds: tuple[type, ...] = (type(self.holder),) if self.holder else self._kinds
        for search in searches(kinds, "held" if self.holder else "free"):
            found = ahead.get(key := id(search))
            if key not in ahead or (found and found.start() < start):
                at = self._text.find(search.cue, start)
                at = max(self._text.rfind("\n", start, at), start) if at >= 0 else len(self._text)
                found = ahead[key] = search.lines.search(self._text, at)
            if found and (not first or found.start() < first.start()):
                first, mark = found, search.marks[(found.lastindex or 1) - 1]
        return first, mark

    def _is_nested(self, line: str) -> bool:
        """Whether the line is another task's, or is within a failure that its runner indents."""
        if self._tasks is not None and not self.holder and _PREFIX.match(line):
            return True
        is_within = any(part.is_open and part.is_indented for part in self.recording)
        return is_within and line.startswith("\n    ")

    def _pass_over(self, text: str) -> None:
        for part in self.recording:
            if part.is_open and text:
                part.follow(text)
        if self.holder:
            self.holder.pass_over(text)
        elif self._tasks is not None and any(cue in text for cue in _PREFIXES):
            lines = defaultdict(list)
            for prefix, line in _PREFIX.findall(text):
                if prefix not in self._tasks:
                    prefix = prefix if len(self._tasks) < _STREAMS else ""
                    self._tasks[prefix] = self._tasks.get(prefix) or Scanner(self._kinds, self)
                lines[prefix].append(line)
            for prefix, own in lines.items():
                self._tasks[prefix].feed("\n" + "\n".join(own))


def total(text: str, words: str) -> int:
    """The sum of the numbers before any of these words, as in `2 failed, 1 error`."""
    return sum(map(int, re.findall(rf"(?<!\d)(\d{{1,9}}) (?:{words})\b", text)))


def _hides_tests(case: Case) -> bool:
    """When a file does not load, or a class or a suite's hook fails, its tests may not have run."""
    is_unloaded = any(failure.phase == "load" for failure in case.failures)
    return is_unloaded or not case.name or bool(hook_phase(case.name))


def _both_ends(text: str) -> str:
    if len(text) > 2 * _END + len(_CUT) + 2:
        head, tail = text[:_END].rpartition("\n")[0], text[-_END:].partition("\n")[2]
        text = f"{head}\n{_CUT}\n{tail}"
    lines = text.split("\n")
    if len(lines) <= 2 * _END_LINES:
        return text
    return "\n".join([*lines[:_END_LINES], _CUT, *lines[-_END_LINES:]])
