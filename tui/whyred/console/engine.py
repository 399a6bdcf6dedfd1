"""The process that holds the workspace, so that judging and drawing each have a core."""

from __future__ import annotations

import gc
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from whyred.console.line import HUNG_UP, Line
from whyred.options import Inputs
from whyred.output import unexpected
from whyred_store.errors import WhyredError

if TYPE_CHECKING:
    from socket import socket

    from whyred_store.log.schema import FailureRow
    from whyred_store.runs import Run
    from whyred_triage.findings import Findings
    from whyred_triage.findings.model import Standing
    from whyred_triage.judgement import Triage
    from whyred_triage.workspace import Workspace

RunKey = tuple[object, ...]
MOST_LISTED_EARLY = 200


class GaveWayError(Exception):
    """The console had something more urgent. The job can be given again."""


class Unjudged(Struct, frozen=True):
    """What failed in a run whose verdicts are still to come."""

    run: str
    failed: int
    #: The first of them: each test's id, and the first line of its error.
    tests: list[tuple[str, str]]


#: A step's name, or what has been found so far.
Progress = str | Unjudged


class Shown(Struct, frozen=True):
    triage: Triage
    #: Every run known, oldest first.
    runs: list[Run]
    #: How the given reports were grouped.
    notes: list[str]

    @property
    def series(self) -> list[Run]:
        """The runs of this suite and branch."""
        shown = self.triage.run
        return [run for run in self.runs if (run.suite, run.branch) == (shown.suite, shown.branch)]


def run_key(run: Run) -> RunKey:
    """Equal for one run, however often the history is read."""
    return run.label, run.suite, run.code


class Engine:
    workspace: Workspace

    def __init__(
        self, inputs: Inputs, run_id: str | None, tell: Callable[[Progress], None]
    ) -> None:
        self._inputs, self._run_id, self._tell = inputs, run_id, tell

    def open(self, keep: RunKey | None) -> Shown:
        """Read everything afresh. If that fails, the workspace stays as it was."""
        fresh = self._inputs.open(self._tell)
        fresh.on_failures = self._list_early
        try:
            loaded = self._judge(fresh, keep)
        except BaseException:
            fresh.close()
            raise
        if stale := vars(self).get("workspace"):
            stale.close()
        vars(self).pop("findings", None)
        self.workspace = fresh
        return loaded

    def judge(self, wanted: RunKey) -> Shown:
        return self._judge(self.workspace, wanted)

    def with_workspace(self, job: Callable[..., Any], *arguments: object) -> Any:
        return job(self.workspace, *arguments)

    def with_findings(self, job: Callable[..., Any], *arguments: object) -> Any:
        return job(self.findings, *arguments)

    def standings(self) -> dict[int, Standing]:
        """How the failures of the run last judged stand among the findings, by test."""
        run = self._triage.run
        pairs = ((each, self.findings.standing(each, run)) for each in self._triage.failures)
        return {judgement.case.key: standing for judgement, standing in pairs if standing}

    @cached_property
    def findings(self) -> Findings:
        """The same object each time, since it remembers the runs that it has judged."""
        return self.workspace.findings()

    def _list_early(self, run: Run, cases: list[FailureRow]) -> None:
        if cases and "workspace" not in vars(self):  # later, a judged run is on screen
            tests = [(str(case.test), _first_line(case)) for case in cases[:MOST_LISTED_EARLY]]
            self._tell(Unjudged(run.label, len(cases), tests))

    def _judge(self, workspace: Workspace, wanted: RunKey | None) -> Shown:
        """`wanted` may come from an earlier workspace, and may have been archived since."""
        runs, inputs = workspace.runs, self._inputs
        if run := next((run for run in runs if run_key(run) == wanted), None):
            self._triage = workspace.judge(run, hindsight=True)
        else:
            self._triage = workspace.classify(
                self._run_id, suite=inputs.suite, branch=inputs.branch
            )
        workspace.checkout.save_cache()  # this process is killed, not closed
        return Shown(self._triage, runs, workspace.notes)


def _first_line(case: FailureRow) -> str:
    error = next(
        (text for each in case.failures for text in (each.message, each.trace) if text), ""
    )
    return error.strip().partition("\n")[0][:300]


def serve(end: socket, far_end: socket, inputs: Inputs, run_id: str | None) -> None:
    """Do each job that comes down the line, until the console hangs up.

    A job is answered with ("step", its progress) any number of times, and then with
    ("done", the result) or ("failed", the error). A job that may give way waits after each step.
    """

    def on_step(step: Progress) -> None:
        line.send(("step", step))
        if may_give_way and not line.receive():
            raise GaveWayError

    far_end.close()
    line = Line(end)
    # Errors go down the line. What helper processes say when this one is killed is only noise.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C in a pager is not meant for this process
    gc.disable()  # until the first verdicts are on their way
    engine = Engine(inputs, run_id, on_step)
    with suppress(*HUNG_UP):
        while True:
            job, arguments, may_give_way = line.receive()
            line.finish()
            try:
                answer = "done", job(engine, *arguments)
            except (WhyredError, GaveWayError) as error:
                answer = "failed", error
            except Exception as error:
                answer = "failed", WhyredError(unexpected(error))
            line.send(answer)
            gc.set_threshold(100_000, 20, 100)
            gc.enable()
