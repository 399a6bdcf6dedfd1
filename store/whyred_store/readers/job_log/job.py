"""One job's steps, how it ended, and what that makes of its tests."""

from __future__ import annotations

import re
from functools import cache

from whyred_store.readers.consoles import ConsoleReader, Printed
from whyred_store.readers.job_log import signs
from whyred_store.readers.job_log.excerpt import cause, excerpt, line_digest
from whyred_store.readers.job_log.services import TRAVIS_STEP, Service
from whyred_store.readers.job_log.step import Step
from whyred_store.readers.report import Report
from whyred_store.records import FROM_A_LOG, JOB, Case, Failure, JobEnding, LogNote
from whyred_store.text import clean, redact

_MARKS = ("begins", "passes", "fails", "tidies", "ends", "ends_badly", "noise")
#: GitHub repeats a step's script and variables before its output.
_ECHO = re.compile(r"\A(?s:.{0,20000}?)\n##\[endgroup\]")
_ENDS_IN_AN_ERROR = re.compile(r"(?m)^##\[error\].*\n(?:.*\n){0,10}\Z")
_MOST_FAILED_STEPS, _MOST_STEPS_NAMED = 3, 60
#: Of a green log, the lines of so many characters at the end of each step are remembered.
_USUAL_CHARACTERS, _MOST_USUAL = 200_000, 2_000_000
_LAST_LINES = 8
_STEPS_LOOKED_BACK = 3
_NO_VERDICT = "the log stops before the job ends, or has no verdict of its own"
_ENDINGS = {"cancelled": "cancelled", "timed-out": "timed out"}


class Job:
    def __init__(self, name: str, service: Service) -> None:
        self._name, self._service = name, service
        self._tests = ConsoleReader()
        self._step, self._stated_step = Step(), ""
        self._failed: list[Step] = []
        self._passed: list[Step] = []
        #: The step that was running as the tidying began.
        self._last: Step | None = None
        self._has_ended = self._has_ended_badly = False

    def feed(self, step: str, text: str) -> None:
        """`step` is the name that the log gives these lines, if it gives one."""
        if step != self._stated_step:
            self._stated_step = step
            self._begin(step)
        position, text = 1, f"\n{text}"
        for found in _marks(self._service).finditer(text) if self._service.name else ():
            if found.start() >= position - 1:
                self._add(text[position : found.start() + 1])
                position = found.end() + 1 + self._take(found, text)
        self._add(text[position:])

    def finish(self, report: Report, ending: JobEnding) -> bool:
        """Add its failures, gaps and note. False if nothing in it reads like a job's output."""
        printed, last = self._tests.finish(), self._last or self._step
        tail = [line for line in last.text().split("\n") if line.strip()][-_LAST_LINES:]
        is_red = self._is_red(printed, tail, ending)
        if is_red and not self._failed:
            # No mark says which step failed, and a script may dump its logs before it exits.
            steps = (last, *reversed(self._passed[-_STEPS_LOOKED_BACK:]))
            self._failed.append(next(filter(_states_an_error, steps), last))
        tests = [_marked(case, self._name) for case in printed.cases]
        steps = [s for s in self._failed if is_red and not _names_any(s, tests)]
        steps = [step for step in steps if step.text().count("\n") > 1] or steps
        failures = [self._failure(step, ending) for step in steps[:_MOST_FAILED_STEPS]]
        report.cases += tests + failures
        has_failed = bool(failures) or any(case.outcome == "failed" for case in tests)
        gaps = self._gaps(printed, tail, ending, is_red=is_red)
        report.gaps += (f"{self._name}: {gap}".removeprefix(": ") for gap in gaps)
        is_green = not (has_failed or gaps)
        passed, skipped = (
            sum(getattr(s, n) for s in printed.summaries) for n in ("passed", "skipped")
        )
        report.logs.append(
            LogNote(
                leg=self._name,
                is_green=is_green,
                vouches=() if gaps else _runners_that_add_up(printed),
                steps=() if is_green else self._steps_that_passed(),
                passed=max(passed - sum(case.outcome == "retried" for case in tests), int(is_green)),
                skipped=skipped,
            )
        )
        if is_green:
            report.usual.update(self._usual_lines())
        return bool(has_failed or is_green or printed.summaries or printed.unfinished)

    def _add(self, text: str) -> None:
        if text:
            text = text.replace(TRAVIS_STEP, "")
            self._tests.feed(text)
            self._step.add(text)

    def _take(self, found: re.Match[str], text: str) -> int:
        """Act on one of the service's marks. Returns how many characters after it are its own."""
        mark, line = found.lastgroup, found[0][1:]
        named = re.fullmatch(getattr(self._service, mark or ""), line)
        name = next(filter(None, named.groups()), "") if named else ""
        if mark == "begins":
            self._begin(self._stated_step or name)
            echo = _ECHO.match(text[found.end() : found.end() + 20_020]) if "##" in line else None
            return echo.end() if echo else 0
        if mark == "fails":
            self._step.add(f"{line}\n")
            self._step.name = name or self._step.name
            self._failed.append(self._step)
            self._step = Step()
        elif mark == "passes":
            self._begin("")
        elif mark == "tidies" and not self._last:
            self._last = self._step
            self._begin("", may_fail_unmarked="@" in self._step.name)
        elif mark in ("ends", "ends_badly"):
            self._has_ended, self._has_ended_badly = True, mark == "ends_badly"
            self._last = self._last or self._step
            self._last.add(f"{line}\n" * self._has_ended_badly)
            self._begin("")
        return 0

    def _begin(self, name: str, *, may_fail_unmarked: bool = False) -> None:
        # One of GitHub's actions fails with no exit code, and one in a container with no mark.
        end = self._step.end if self._service.name == "github" else ""
        last = end.split("\n")[-_LAST_LINES:] if may_fail_unmarked else ()
        if _ENDS_IN_AN_ERROR.search(end) or signs.STRONG in map(signs.weight, last):
            self._failed.append(self._step)
        elif len(self._passed) < 10 * _MOST_STEPS_NAMED:
            self._passed.append(self._step)
        self._step = Step(name)

    def _is_red(self, printed: Printed, tail: list[str], ending: JobEnding) -> bool:
        if any(each.failed for each in printed.summaries) and not printed.cases:
            return True
        if ending or self._has_ended:
            by_log = self._has_ended_badly or (self._service.name == "github" and self._failed)
            return ending != "passed" if ending else bool(by_log)
        if self._failed or _ENDS_IN_AN_ERROR.search(self._step.end):
            return True
        is_error = (signs.AFTERWORD.match(line) or signs.weight(line) for line in tail[-2:])
        states_one = any(signs.weight(line) == signs.STRONG for line in tail)
        return (states_one or (any(is_error) and self._is_a_log)) and not self._ends_well(tail[-3:])

    @property
    def _is_a_log(self) -> bool:
        lines = self._step.text().split("\n")
        return bool(self._service.name) or any(
            signs.AFTERWORD.match(line) or signs.weight(line) == signs.STRONG for line in lines
        )

    def _ends_well(self, tail: list[str]) -> bool:
        return bool(signs.ENDS_WELL.search("\n".join(tail)))

    def _gaps(
        self, printed: Printed, tail: list[str], ending: JobEnding, *, is_red: bool
    ) -> list[str]:
        gaps = [f"{runner} began and did not finish" for runner in printed.unfinished]
        gaps += [
            f"{each.runner} stopped early, or counts failures that its log does not name"
            for each in printed.summaries
            if not each.adds_up
        ]
        # Buildkite does not mark a good end, and with no service the runner's own word must do.
        is_by_runner = not self._service.ends and (
            self._ends_well(tail) or (printed.summaries and printed.cases)
        )
        has_failed_a_step = (
            is_red and self._failed and (self._step not in self._failed or not self._service.name)
        )
        if not (ending or self._has_ended or has_failed_a_step or is_by_runner):
            gaps.append(_NO_VERDICT)
        return list(dict.fromkeys(gaps))

    def _failure(self, step: Step, ending: JobEnding) -> Case:
        text = redact(clean(step.text()))
        lines = excerpt(text)
        kind = _ENDINGS.get(ending) or signs.kind_of("\n".join([step.name, *lines, text[-1000:]]))
        said = cause(lines).strip() or f"The job {kind or 'failed'}."
        name = " ".join(step.name.split())[:100] or kind or "failed"
        failure = Failure(kind, said.removeprefix("##[error]"), "\n".join(lines))
        return _marked(
            Case(JOB, name, "failed", failures=(failure,), output=text, runner=JOB), self._name
        )

    def _steps_that_passed(self) -> tuple[str, ...]:
        ended = (step for step in self._passed if step not in self._failed and step.name)
        names = dict.fromkeys(redact(clean(" ".join(step.name.split())[:100])) for step in ended)
        return tuple(names)[-_MOST_STEPS_NAMED:]

    def _usual_lines(self) -> set[int]:
        text = "".join(step.text()[-_USUAL_CHARACTERS:] for step in (*self._passed, self._step))
        return set(map(line_digest, set(clean(text[-_MOST_USUAL:]).split("\n"))))


@cache
def _marks(service: Service) -> re.Pattern[str]:
    patterns = ((mark, getattr(service, mark)) for mark in _MARKS)
    return re.compile("\n(?:" + "|".join(f"(?P<{m}>{p})" for m, p in patterns if p) + ")(?=\n)")


def _marked(case: Case, leg: str) -> Case:
    case.properties = (*case.properties, FROM_A_LOG)
    case.variant = f"{leg} {case.variant}".strip()
    return case


def _states_an_error(step: Step) -> bool:
    return signs.STRONG in map(signs.weight, step.text().split("\n"))


def _names_any(step: Step, tests: list[Case]) -> bool:
    """Whether failed tests are why it failed."""
    text = step.text()
    headings = (
        case.output.strip().partition("\n")[0] for case in tests if case.outcome == "failed"
    )
    titles = (case.name.rpartition(" ")[2] for case in tests if case.outcome == "failed")
    return any(each in text for each in headings if each) or any(
        len(each) > 5 and each in text for each in titles
    )


def _runners_that_add_up(printed: Printed) -> tuple[str, ...]:
    return tuple(sorted({each.runner for each in printed.summaries if each.passed}))
