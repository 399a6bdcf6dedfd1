"""A job's output, cut into steps by its service's marks, and how each of them ended."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable
from functools import cache

from whyred_store.readers.job_log.services import TRAVIS_STEP, Service
from whyred_store.readers.job_log.signs import STRONG, weight
from whyred_store.readers.job_log.step import Step

_MARKS = ("begins", "passes", "fails", "tidies", "ends", "ends_badly", "noise")
#: GitHub repeats a step's script and variables before its output, up to this line.
_END_OF_ECHO = re.compile(r"(?m)^##\[endgroup\]")
_ENDS_IN_AN_ERROR = re.compile(r"(?m)^##\[error\].*\n(?:.*\n){0,10}\Z")
_MOST_STEPS = 200
LAST_LINES = 8


class Steps:
    def __init__(self, service: Service, printed: Callable[[str], None]) -> None:
        """`printed` is given all that the steps themselves printed."""
        self._service, self._printed = service, printed
        self._running, self._stated = Step(), ""
        self._before_tidying: Step | None = None
        self.failed: deque[Step] = deque(maxlen=_MOST_STEPS)
        self.passed: deque[Step] = deque(maxlen=_MOST_STEPS)
        self.has_ended = self.has_ended_badly = False

    @property
    def last(self) -> Step:
        """The last step of the job's own."""
        return self._before_tidying or self._running

    def feed(self, stated: str, text: str) -> None:
        """`stated` is the name that the log gives the step of these lines, if it gives one."""
        if stated != self._stated:
            self._stated = stated
            self._begin(stated)
        position, text, printed = 1, f"\n{text}", []
        for found in _marks(self._service).finditer(text) if self._service.name else ():
            if found.start() >= position - 1:
                printed.append(self._add(text[position : found.start() + 1]))
                is_echoed = found.lastgroup == "begins" and self._service.name == "github"
                echo = is_echoed and _END_OF_ECHO.search(text, found.end(), found.end() + 20_000)
                position = (echo or found).end() + 1
                self._take(found.lastgroup or "", found[0][1:], text[found.end() : position])
        self._printed("".join([*printed, self._add(text[position:])]))

    def close(self) -> None:
        if self._has_failed_unmarked(self._running):
            self.failed.append(self._running)

    def _add(self, text: str) -> str:
        if text := text.replace(TRAVIS_STEP, ""):
            self._running.add(text)
        return text

    def _take(self, mark: str, line: str, echo: str) -> None:
        named = re.fullmatch(getattr(self._service, mark), line)
        name = next(filter(None, named.groups()), "") if named else ""
        if mark == "begins":
            if self.has_ended and not self.has_ended_badly:  # another job's log follows
                self.has_ended, self._before_tidying = False, None
            self._begin(self._stated or name, self._script(name, echo))
        elif mark == "fails":
            self._running.add(f"{line}\n")
            self._running.name = name or self._running.name
            self.failed.append(self._running)
            self._running = Step()
        elif mark == "passes":
            self._begin("")
        elif mark == "tidies" and not self._before_tidying:
            self._before_tidying = self._running
            self._begin("")
        elif mark in ("ends", "ends_badly"):
            self.has_ended, self._before_tidying = True, self.last
            if mark == "ends_badly":
                self.has_ended_badly = True
                self.last.add(f"{line}\n")
            self._begin("")

    def _script(self, name: str, echo: str) -> str:
        """An action has none, and GitLab shows only the first line of a long one."""
        if self._service.name == "github":
            return echo.partition("\nshell: ")[0].strip() if "\nshell: " in echo else ""
        return "" if name.endswith("# collapsed multi-line command") else name

    def _begin(self, name: str, script: str = "") -> None:
        ended, self._running = self._running, Step(name, script)
        if self._has_failed_unmarked(ended):
            self.failed.append(ended)
        elif ended.end or ended.name:
            self.passed.append(ended)

    def _has_failed_unmarked(self, step: Step) -> bool:
        """One of GitHub's actions fails with no exit code, and one in a container with no mark."""
        if self._service.name != "github":
            return False
        is_last_action = step is self._before_tidying and "@" in step.name
        last = step.end.split("\n")[-LAST_LINES:] if is_last_action else ()
        return bool(_ENDS_IN_AN_ERROR.search(step.end)) or STRONG in map(weight, last)


@cache
def _marks(service: Service) -> re.Pattern[str]:
    patterns = ((mark, getattr(service, mark)) for mark in _MARKS)
    return re.compile("\n(?:" + "|".join(f"(?P<{m}>{p})" for m, p in patterns if p) + ")(?=\n)")
