"""One start of a test command, and what it reported."""

from __future__ import annotations

import signal
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from whyred_store import runners
from whyred_store.collector.process import Process, Pulse
from whyred_store.collector.reports import Reports, Results, read_results
from whyred_store.records import Resources, RunFacts
from whyred_store.text import clean

_TAIL_LINES = 12


class Ended(NamedTuple):
    #: Negative for a signal; None if it ran out of time.
    exit_code: int | None
    seconds: float
    #: The last lines that the command printed, redacted.
    tail: tuple[str, ...]
    resources: Resources
    reports: list[Path]
    results: Results
    #: What went wrong, in sentences. Failing tests are nothing wrong.
    gaps: list[str]


class Execution:
    """`reports` are globs from `folder`. With none, the runner is asked for one in `scratch`."""

    def __init__(
        self,
        command: Sequence[str],
        folder: Path,
        environ: Mapping[str, str],
        reports: Sequence[str],
        scratch: Path,
    ) -> None:
        self._command, self._folder, self._reports = command, folder, reports
        self.log = scratch / "output.log"
        words, variables, own = runners.ask_for_report(command, environ, scratch / "report")
        self._words, self._environ = (command, environ) if reports else (words, variables)
        self._own_report = str(own or self.log)
        self.files = Reports(reports or [self._own_report], folder)

    def run(
        self, facts: RunFacts, timeout: float | None, on_pulse: Callable[[Pulse], None]
    ) -> Ended:
        with Process(self._words, self._folder, self._environ, self.log) as process:
            exit_code = process.wait(timeout, on_pulse)
            seconds, tail = process.seconds, tuple(process.tail(_TAIL_LINES))
            # Read before a hanging runner is ended: tests that fail of that did not fail.
            fresh = self.files.fresh()
            results = read_results(fresh, facts)
        gaps = _ending(self._command, exit_code, seconds, results)
        gaps += results.gaps if fresh else [self._no_report(exit_code)]
        gaps = [storable(gap.replace(self._own_report, "The report")) for gap in gaps]
        told = [w for w in results.warnings if not any(gap in w for gap in results.gaps)]
        results = results._replace(warnings=told)
        return Ended(exit_code, seconds, tail, process.resources, fresh, results, gaps)

    def _no_report(self, exit_code: int | None) -> str:
        if not self._reports:
            remedy = " Have the runner write one, and name it with --report."
            return f"It wrote no report.{remedy if exit_code == 0 else ''}"
        stale = " The one from before the run does not count." if self.files.before else ""
        return f"It wrote no report at {', '.join(self._reports)}.{stale}"


def storable(gap: str) -> str:
    return clean(gap).removesuffix(".") + "."


def _ending(
    command: Sequence[str], exit_code: int | None, seconds: float, results: Results
) -> list[str]:
    if exit_code is None:
        return [f"The command was still running after {seconds:.0f} s, and was stopped."]
    if exit_code < 0:
        cause = signal.strsignal(-exit_code) or "unknown"
        return [f"The command crashed with signal {-exit_code} ({cause.lower()})."]
    if meaning := runners.find_runner(command)[0].exits.get(exit_code):
        return [f"{meaning} (exit code {exit_code})."]
    failed = sum(case.outcome == "failed" for case in results.cases)
    if exit_code and not failed:
        return [f"The command exited with code {exit_code}, but reported no failed test."]
    # A wrapper passes a signal on as 128 and its number. Mocha exits with its count of failures.
    if 128 < exit_code < 160 and exit_code != failed:
        return [f"The command crashed with exit code {exit_code}."]
    return []
