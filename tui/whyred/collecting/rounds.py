"""Run, store, report what is newly flaky, wait, and again."""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from secrets import token_hex

from msgspec.structs import replace

from whyred import output
from whyred.collecting import commentary
from whyred.live import live
from whyred.options import Inputs
from whyred_store import runners
from whyred_store.collector import Collected, Interrupted, interrupts, run_once
from whyred_store.collector.schedule import Schedule, wait_until
from whyred_store.errors import WhyredError
from whyred_store.importing import append
from whyred_store.records import Origin, Scope, TestId
from whyred_triage.flaky import FlakyTest, find_suspects
from whyred_triage.flaky.report import identity
from whyred_triage.wording import count

WHOLE_SUITE_EVERY = 4
#: A command that gives nothing this many times from the start will not begin to.
_FRUITLESS_TRIES = 3


@dataclass
class Collection:
    inputs: Inputs
    command: Sequence[str]
    schedule: Schedule
    suspects: bool
    reports: Sequence[str]
    timeout: float | None
    _origin: Origin = field(default_factory=lambda: Origin(session=token_hex(8)))
    _last: Collected | None = None
    _done: int = 0
    _fruitful: int = 0
    _incomplete: int = 0
    _newly_flaky: int = 0
    _flaky: set[TestId] = field(default_factory=set)
    _suspected: set[TestId] = field(default_factory=set)

    def run(self) -> None:
        if self.suspects and runners.find_runner(self.command)[0] is runners.UNKNOWN:
            raise WhyredError(
                f"--suspects can select tests for {', '.join(runners.BY_PROGRAM)}. "
                "Name the runner itself in the command, as in `npx vitest run`, or drop --suspects."
            )
        store = self.inputs.places().store
        try:
            with interrupts.held():
                append([], store)  # a store that cannot be written should not cost a whole run
                self._read_history()
                self._rounds()
        except Interrupted as interrupted:
            output.tell(f"Stopped. {self._summary()}")
            sys.exit(interrupted.exit_code)
        if not self._fruitful:
            recorded = count(self._done, "incomplete run")
            raise WhyredError(f"The command gave no test results. {recorded} recorded.")
        output.tell(self._summary())

    def _rounds(self) -> None:
        while True:
            started = time.time()
            fruitful = bool(self._round().batch.cases)
            start = self.schedule.next_start(self._done, started, time.time(), fruitful=fruitful)
            if start is None or (not self._fruitful and self._done == _FRUITLESS_TRIES):
                return
            commentary.tell_pause(start)
            wait_until(start)

    def _round(self) -> Collected:
        places, last = self.inputs.places(), self._last
        command, coverage = self._choose_tests()
        title = f"Run {self._done + 1}" + (f" of {self.schedule.runs}" * bool(self.schedule.runs))
        title += " (suspects)" * (command != self.command)
        with live(title) as on_pulse:
            run = run_once(
                command,
                places.repo,
                facts=replace(self.inputs.facts(), coverage=coverage, origin=self._origin),
                reports=self.reports,
                timeout=self.timeout,
                store=places.store,
                # A file that every run writes, always the same, is generated and not edited.
                regenerated=last.rewritten if last else (),
                on_pulse=on_pulse,
            )
        append([run.batch], places.store)
        self._last = run
        self._done += 1
        self._fruitful += bool(run.batch.cases)
        self._incomplete += bool(run.batch.gaps)
        commentary.tell_run(title, run, last)
        if run.batch.cases:
            newly = self._read_history()
            self._newly_flaky += len(newly)
            commentary.show_newly_flaky(newly)
        return run

    def _choose_tests(self) -> tuple[Sequence[str], Scope]:
        # Suspects that matched no test belong to another suite, or are gone.
        missed = self._last is not None and all(
            case.outcome == "skipped" for case in self._last.batch.cases
        )
        if self._suspected and not missed and (self._done + 1) % WHOLE_SUITE_EVERY:
            if narrowed := runners.narrow(self.command, self._suspected):
                return narrowed, "suspects"
            if not self._done:
                output.tell("The suspects cannot be selected, so the command runs as it is given.")
        return self.command, "suspects" if runners.selects_tests(self.command) else "full"

    def _read_history(self) -> list[FlakyTest]:
        """Returns the tests that were not flaky when it was last read."""
        with self.inputs.open() as workspace:
            flaky = workspace.flaky(suite=self.inputs.suite)
            if self.suspects:
                self._suspected = find_suspects(
                    workspace.history, workspace.settings, self.inputs.suite
                )
            if not self._done:
                output.warn(workspace.warnings)
        newly = [test for test in flaky if identity(test) not in self._flaky]
        self._flaky = set(map(identity, flaky))
        return newly

    def _summary(self) -> str:
        kept = f"{count(self._done, 'run')} kept"
        kept += f", {self._incomplete:,} incomplete" if self._incomplete else ""
        if self._flaky:
            total = f"{len(self._flaky):,} in all; `whyred flaky` lists them"
            return f"{kept}. {count(self._newly_flaky, 'test')} newly flaky, {total}."
        return f"{kept}." + " A flip takes two runs: try --runs 10." * (self.schedule.runs == 1)
