"""The clone, set up for one commit at a time, and one start of a test command in it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from whyred_store.collector import Pulse, interrupts
from whyred_store.collector.clone import Clone
from whyred_store.collector.execution import Execution
from whyred_store.collector.process import Process
from whyred_store.errors import WhyredError
from whyred_store.records import JOB, Case, RunFacts
from whyred_triage.checkout.paths import is_code, is_product
from whyred_triage.judgement import Judgement
from whyred_triage.proofs import Trial
from whyred_triage.prove.outcome import Outcome, by_exit_code, by_report
from whyred_triage.prove.recipe import Selector, Wishes
from whyred_triage.settings import Settings
from whyred_triage.wording import duration, short

OnPulse = Callable[[Pulse], None]


class OutOfTimeError(Exception):
    """The budget is spent. The text says what was under way, if anything."""


@dataclass(frozen=True)
class Session:
    """What all the trials of one `prove` share."""

    clone: Clone
    wishes: Wishes
    settings: Settings
    #: On `time.monotonic`'s clock.
    deadline: float
    keep: Callable[[Trial], None]
    tell: Callable[[str], None]
    #: Follows a running command, under a title.
    watch: Callable[[str], AbstractContextManager[OnPulse]]

    @property
    def seconds_left(self) -> float:
        return max(0, self.deadline - time.monotonic())


class Rig:
    """Close it, to end what the last set-up left running."""

    def __init__(self, session: Session, failure: Judgement, selector: Selector) -> None:
        self._session, self._failure, self._selector = session, failure, selector
        self._left_running = ExitStack()
        #: The commit that the clone is set up for, and why it cannot be tried.
        self._at, self._obstacle = "", ""
        #: Until something has run, a command that cannot is the user's mistake.
        self._has_run = False
        #: What the last trial reported, and printed.
        self.cases: Sequence[Case] = ()
        self.tail: Sequence[str] = ()

    def close(self) -> None:
        self._left_running.close()

    def run(
        self, commit: str, command: list[str], patience: float, on_pulse: OnPulse, *, spoilt: bool
    ) -> Outcome:
        interrupts.stop_if_asked()
        if not self._session.seconds_left:
            raise OutOfTimeError
        self.cases, self.tail = (), ()
        if commit == self._at and not spoilt:
            self._session.clone.tidy()
        else:
            self._switch(commit, on_pulse, spoilt=spoilt)
        obstacle = Outcome("unusable", self._obstacle)
        outcome = obstacle if self._obstacle else self._start(commit, command, patience, on_pulse)
        self._has_run = True
        return outcome

    def _switch(self, commit: str, on_pulse: OnPulse, *, spoilt: bool) -> None:
        clone = self._session.clone
        self.close()
        differing, self._at = clone.switch(commit), "" if spoilt else commit
        if spoilt:
            clone.spoil(lambda path: is_code(path) and is_product(path) and ".config." not in path)
        has_setup = self._session.wishes.setup
        self._obstacle = self._set_up(commit, on_pulse) if has_setup else differing
        clone.keep_what_was_built()

    def _set_up(self, commit: str, on_pulse: OnPulse) -> str:
        session, clone, keep = self._session, self._session.clone, self._left_running.enter_context
        shell = ["cmd", "/c"] if os.name == "nt" else ["sh", "-c"]
        folder = next(filter(Path.is_dir, (clone.root / self._selector.home, clone.root)))
        log = Path(keep(TemporaryDirectory(prefix="whyred-setup-")), "output.log")
        environ = clone.environ(for_setup=True)
        process = keep(Process([*shell, session.wishes.setup], folder, environ, log))
        exit_code = process.wait(session.seconds_left, on_pulse)
        if exit_code is None:
            raise OutOfTimeError(f"the set-up at {short(commit)}")
        self.tail = process.tail(12) if exit_code else ()
        if exit_code and not self._has_run:
            said = "".join(f"  | {line[:300]}\n" for line in self.tail)
            raise WhyredError(
                f"The set-up failed at {short(commit)} with exit code {exit_code}:\n{said}"
                "It runs in a fresh clone, which lacks what git ignores. Mend --setup."
            )
        return f"The set-up failed with exit code {exit_code}." if exit_code else ""

    def _start(
        self, commit: str, command: list[str], patience: float, on_pulse: OnPulse
    ) -> Outcome:
        session, clone, failure = self._session, self._session.clone, self._failure
        folder = clone.root / self._selector.folder
        if not folder.is_dir():
            return Outcome("unusable", f"It has no folder {self._selector.folder}.")
        reports = [clone.translate(pattern) for pattern in session.wishes.reports]
        with TemporaryDirectory(prefix="whyred-", ignore_cleanup_errors=True) as scratch:
            # What one commit left in the temporary folder must not reach the next.
            environ = clone.environ() | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), scratch)
            words = clone.command(command, folder)
            execution = Execution(words, folder, environ, reports, Path(scratch))
            try:
                ended = execution.run(RunFacts(), min(patience, session.seconds_left), on_pulse)
            except WhyredError as error:
                said = str(error).replace(
                    str(clone.root), "the clone, which lacks what git ignores"
                )
                if not self._has_run:
                    raise WhyredError(said) from error
                return Outcome("unusable", said)
            self.cases, self.tail = ended.results.cases, ended.tail
            has_report = ended.reports or reports or self._selector.runner.report_flags
            if has_report and failure.classname != JOB:
                outcome = by_report(failure, (self.cases, ended.gaps), session.settings)
            else:
                outcome = by_exit_code(failure, ended, execution.log)
        if ended.exit_code is not None or outcome.result != "unusable":
            return outcome
        if not session.seconds_left:
            raise OutOfTimeError(
                f"a trial at {short(commit)} that had run {duration(ended.seconds)}"
            )
        if failure.diagnosis.ran_out_of_time:
            return Outcome("failed", clues=("name", "error"))
        return Outcome("unusable", f"It was stopped after {duration(ended.seconds)}.")
