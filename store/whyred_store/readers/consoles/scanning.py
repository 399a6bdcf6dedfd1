"""What the runners share: one search for all their marks, and the parts of the log between them.

A mark is a line that a runner's method asks for with `@on`. Python sees no other line on its own.
Text here has its newline before each line, not after, so that a search can start with a literal.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, Literal, TypeVar

from msgspec import Struct

from whyred_store.records import Case

_LONGEST_LINE = 8000
#: What is kept of each end of a part: while there is room, and after that.
_END, _SHORT_END, _END_LINES = 32_000, 500, 200
_LOOK_BACK, _BEHIND = 128_000, 100
_GROUP = re.compile(r"(?<!\\)\((?!\?)")
_CUT = "[... lines cut ...]"

Handler = TypeVar("Handler", bound=Callable[..., None])
#: `held` is while the runner has the log to itself, and `free` while none has.
When = Literal["free", "held", "always"]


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

    parts: int = 10_000
    marks: int = 200_000
    characters: int = 8_000_000


def on(pattern: str, when: When = "always") -> Callable[[Handler], Handler]:
    """Call a runner's method with the groups of each line that matches as a whole."""

    def mark(handler: Handler) -> Handler:
        vars(handler).setdefault("marks", []).append((pattern, when))
        return handler

    return mark


class Part:
    """A heading and the lines under it, of which both ends are kept."""

    def __init__(self, title: tuple[str, ...], until: str, allowance: Allowance) -> None:
        self.title, self.is_open = title, True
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
            is_whole = self.has_ended and not self.was_stopped and log.unread is None
            adds_up = is_whole and self.accounts_for([c for c in cases if c.outcome == "failed"])
            if self.has_ended or self.failed:
                counts = self.passed, self.failed, self.skipped
                log.summaries.append(Summary(self.name, *counts, adds_up))
            if not self.has_ended:
                log.unfinished.append(self.name)
        vars(self).clear()
        Runner.__init__(self, log)


_Mark = tuple[re.Pattern[str], list[tuple[type[Runner], Callable[..., None]]]]


@cache
def _search_for(kinds: tuple[type[Runner], ...], when: When) -> tuple[re.Pattern[str], list[_Mark]]:
    """One expression for all the marks, whose only group to match is that of the mark."""
    marks: dict[str, _Mark] = {}
    for kind in kinds:
        for handler in vars(kind).values():
            for pattern, wanted in getattr(handler, "marks", ()):
                if wanted in (when, "always"):
                    whole = re.compile(f"(?:{pattern}) *$", re.MULTILINE)
                    marks.setdefault(pattern, (whole, []))[1].append((kind, handler))
    # `re` passes over a branch fastest if it starts with a plain character.
    flush = [pattern for pattern in marks if not pattern.startswith(" *")]
    indented = [pattern for pattern in marks if pattern.startswith(" *")]
    branches = [
        "|".join(f"{_GROUP.sub('(?:', pattern.removeprefix(' *'))} *+$()" for pattern in patterns)
        for patterns in (flush, indented)
    ]
    search = f"\n(?=.)(?:{branches[0] or '(?!)'}| *+(?:{branches[1] or '(?!)'}))"
    return re.compile(search, re.MULTILINE), [marks[pattern] for pattern in (*flush, *indented)]


class Scanner:
    """Gives each mark in a stream of lines to its runner, and the rest to the open parts."""

    def __init__(self, runners: tuple[type[Runner], ...], allowance: Allowance) -> None:
        self.allowance = allowance
        self.cases: list[Case] = []
        self.summaries: list[Summary] = []
        self.unfinished: list[str] = []
        self.holder: Runner | None = None
        self.recording: list[Part] = []
        #: The last lines, once the allowance is used up.
        self.unread: str | None = None
        self._kinds, self._runners = runners, {kind: kind(self) for kind in runners}
        self._earlier = self._text = ""
        self._at = 0

    def feed(self, text: str) -> None:
        if self.unread is None:
            text = self._scan(text)
        if text:
            self.unread = ((self.unread or "") + text[-_LOOK_BACK:])[-_LOOK_BACK:]

    def before(self) -> str:
        """The lines that lead up to the current mark."""
        own = self._text[max(self._at - _LOOK_BACK, 0) : self._at]
        return self._earlier[max(len(self._earlier) + len(own) - _LOOK_BACK, 0) :] + own

    def finish(self) -> None:
        if self.unread is not None:
            self.recording, self._earlier = [], ""
            self.allowance = Allowance(characters=0)
            self._scan(self.unread)
        for runner in self._runners.values():
            runner.close()

    def _scan(self, text: str) -> str:
        """Returns what the allowance did not reach to."""
        # The end of the last piece comes along, for marks that look behind them.
        self._earlier, behind = self._earlier[:-_BEHIND], self._earlier[-_BEHIND:]
        self._text = text = behind + text
        done = len(behind)
        while self.allowance.parts > 0 and self.allowance.marks > 0:
            kinds = (type(self.holder),) if self.holder else self._kinds
            search, marks = _search_for(kinds, "held" if self.holder else "free")
            found = search.search(text, done)
            self._at = found.start() if found else len(text)
            self._pass_over(text[done : self._at])
            if not found:
                self._earlier, self._text = self.before(), ""
                return ""
            pattern, handlers = marks[(found.lastindex or 1) - 1]
            line = pattern.match(text, self._at + 1, found.end())
            self.allowance.marks -= 1
            for kind, handler in handlers if line else ():
                groups = line.groups("") if line else ()
                handler(self._runners[kind], *(group.rstrip(" ") for group in groups))
            self._pass_over(found[0])
            done = found.end()
        return text[done:]

    def _pass_over(self, text: str) -> None:
        if self.holder:
            self.holder.pass_over(text)
        for part in self.recording:
            if part.is_open and text:
                part.follow(text)


def clip_lines(text: str) -> str:
    """Cut very long lines short, which bounds the work that any one line can cause."""
    kept, start, at = [], 0, 0
    while at + _LONGEST_LINE < len(text):
        end = text.rfind("\n", at, at + _LONGEST_LINE + 1)
        if end < 0:
            kept.append(text[start : at + _LONGEST_LINE])
            end = text.find("\n", at)
            start = end = len(text) if end < 0 else end
        at = end + 1
    return "".join([*kept, text[start:]])


def total(text: str, words: str) -> int:
    """The sum of the numbers before any of these words, as in `2 failed, 1 error`."""
    return sum(map(int, re.findall(rf"(?<!\d)(\d{{1,9}}) (?:{words})\b", text)))


def _both_ends(text: str) -> str:
    if len(text) > 2 * _END + len(_CUT) + 2:
        head, tail = text[:_END].rpartition("\n")[0], text[-_END:].partition("\n")[2]
        text = f"{head}\n{_CUT}\n{tail}"
    lines = text.split("\n")
    if len(lines) <= 2 * _END_LINES:
        return text
    return "\n".join([*lines[:_END_LINES], _CUT, *lines[-_END_LINES:]])
