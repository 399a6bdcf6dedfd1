"""What one job's log comes to: its failures, its gaps, and what it vouches for."""

from __future__ import annotations

from itertools import chain

from whyred_store.readers.consoles import ConsoleReader, Printed
from whyred_store.readers.job_log import signs
from whyred_store.readers.job_log.excerpt import excerpt, line_digest, step_error
from whyred_store.readers.job_log.installers import installed_in
from whyred_store.readers.job_log.services import Service
from whyred_store.readers.job_log.step import Step
from whyred_store.readers.job_log.steps import LAST_LINES, Steps
from whyred_store.readers.report import Report
from whyred_store.records import FROM_A_LOG, JOB, SCRIPT, Case, Installer, JobEnding, LogNote
from whyred_store.text import clean, redact

_MOST_FAILED_STEPS, _MOST_STEPS_NAMED = 3, 60
#: Of a green log, the lines of so many characters at its end are remembered.
_USUAL_CHARACTERS = 2_000_000
_STEPS_LOOKED_BACK = 3
_MOST_PACKAGES = 5000
_NO_VERDICT = "the log stops before the job ends, or has no verdict of its own"
_ENDINGS = {"cancelled": "cancelled", "timed-out": "timed out"}


class Job:
    def __init__(self, name: str, service: Service) -> None:
        self._name, self._service = name, service
        self._tests = ConsoleReader()
        self._steps = Steps(service, self._read)
        self._packages: dict[tuple[Installer, str], str] = {}
        self.feed = self._steps.feed

    def _read(self, printed: str) -> None:
        self._tests.feed(printed)
        if len(self._packages) < _MOST_PACKAGES:
            self._packages.update(installed_in(printed))

    def finish(self, report: Report, ending: JobEnding) -> bool:
        """Add its failures, gaps and note. False if nothing in it reads like a job's output."""
        self._steps.close()
        printed = self._tests.finish()
        failed = self._failed_steps() if self._is_red(printed, ending) else []
        tests = [_marked(case, self._name) for case in printed.cases]
        others = [rest for step in failed if (rest := _apart_from(tests, step))]
        others = [step for step in others if step.text().count("\n") > 1] or others
        cases = tests + [self._failure(step, ending) for step in others[:_MOST_FAILED_STEPS]]
        gaps = self._gaps(printed, has_verdict=self._has_verdict(printed, ending, failed))
        is_green = not (gaps or any(case.outcome == "failed" for case in cases))
        passed = sum(each.passed for each in printed.summaries)
        passed -= sum(case.outcome == "retried" for case in tests)
        report.cases += cases
        report.gaps += (f"{self._name}: {gap}".removeprefix(": ") for gap in gaps)
        report.logs.append(
            LogNote(
                leg=self._name,
                is_green=is_green,
                vouches=() if gaps else _runners_that_add_up(printed),
                steps=() if is_green else self._names_of_passed_steps(failed),
                # A green job with no tests is one thing that passed.
                passed=max(passed, int(is_green)),
                skipped=sum(each.skipped for each in printed.summaries),
            )
        )
        report.packages[self._name] = [(*key, each) for key, each in self._packages.items()]
        if is_green:
            report.usual.update(self._usual_lines())
        return bool(cases or is_green or printed.summaries or printed.unfinished)

    def _is_red(self, printed: Printed, ending: JobEnding) -> bool:
        """By the best witness: the service's API, its marks in the log, or the last lines."""
        steps = self._steps
        if any(each.failed for each in printed.summaries) and not printed.cases:
            return True
        if ending:
            return ending != "passed"
        if steps.has_ended:
            # Where a bad end has a mark of its own, a failed step may have been allowed to fail.
            return steps.has_ended_badly if self._service.ends_badly else bool(steps.failed)
        return bool(steps.failed) or self._ends_in_an_error()

    def _ends_in_an_error(self) -> bool:
        tail = self._tail()
        well = [at for at, line in enumerate(tail) if signs.ENDS_WELL.search(line)]
        tail = tail[max(well, default=-1) + 1 :]
        if any(map(signs.is_failure, tail)):
            return True
        # Prose complains too, so a mere complaint counts only in what is known to be a log.
        is_a_log = bool(self._service.name) or _states_an_error(self._steps.last.text())
        return is_a_log and any(map(signs.weight, tail[-2:]))

    def _tail(self) -> list[str]:
        return [line for line in self._steps.last.text().split("\n") if line.strip()][-LAST_LINES:]

    def _failed_steps(self) -> list[Step]:
        steps = self._steps
        # If no mark says which step failed: a script may dump its logs before it exits.
        latest = (steps.last, *reversed(list(steps.passed)[-_STEPS_LOOKED_BACK:]))
        ends_so = (step for step in latest if _states_an_error(step.end))
        says_so = (step for step in latest if _states_an_error(step.text()))
        return list(steps.failed) or [next(chain(ends_so, says_so), steps.last)]

    def _has_verdict(self, printed: Printed, ending: JobEnding, failed: list[Step]) -> bool:
        if ending or self._steps.has_ended or self._steps.failed:
            return True
        if self._service.ends:
            return False
        # Buildkite does not mark a good end, and with no service the tool's own word must do.
        tail = self._tail()
        is_calm = signs.STRONG not in map(signs.weight, tail) and not any(
            map(signs.weight, tail[-1:])
        )
        ends_well = is_calm and signs.ENDS_WELL.search("\n".join(tail))
        return bool(failed or ends_well or (printed.summaries and printed.cases))

    def _gaps(self, printed: Printed, *, has_verdict: bool) -> list[str]:
        gaps = [f"{runner} began and did not finish" for runner in printed.unfinished]
        gaps += [
            f"{each.runner} stopped early, or counts failures that its log does not name"
            for each in printed.summaries
            if not each.adds_up
        ]
        return list(dict.fromkeys(gaps if has_verdict else [*gaps, _NO_VERDICT]))

    def _failure(self, step: Step, ending: JobEnding) -> Case:
        text = redact(clean(step.text()))
        kind = _ENDINGS.get(ending) or signs.kind_of(text[-1000:])
        failure = step_error(step.name, excerpt(text), kind)
        name = _name(step) or failure.type or "failed"
        case = Case(JOB, name, "failed", failures=(failure,), output=text, runner=JOB)
        case.properties = ((SCRIPT, redact(clean(step.script))),) if step.script else ()
        return _marked(case, self._name)

    def _names_of_passed_steps(self, failed: list[Step]) -> tuple[str, ...]:
        names = (_name(step) for step in self._steps.passed if step.name and step not in failed)
        return tuple(dict.fromkeys(names))[-_MOST_STEPS_NAMED:]

    def _usual_lines(self) -> set[int]:
        text = "".join(step.text() for step in (*self._steps.passed, self._steps.last))
        return set(map(line_digest, set(clean(text[-_USUAL_CHARACTERS:]).split("\n"))))


def _name(step: Step) -> str:
    return redact(clean(" ".join(step.name.split())))[:100]


def _marked(case: Case, leg: str) -> Case:
    case.properties = (*case.properties, FROM_A_LOG)
    case.variant = f"{leg} {case.variant}".strip()
    return case


def _states_an_error(text: str) -> bool:
    return signs.STRONG in map(signs.weight, text.split("\n"))


def _apart_from(tests: list[Case], step: Step) -> Step | None:
    """The step, unless failed tests are why it failed. Then only what went wrong after them."""
    if not _names_any(step, tests):
        return step
    *before, after = signs.SUMMARY.split(step.text())
    rest = Step(step.name, step.script)
    rest.add(after)
    is_more = before and any(map(signs.is_grave, after.split("\n")))
    return rest if is_more and not _names_any(rest, tests) else None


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
