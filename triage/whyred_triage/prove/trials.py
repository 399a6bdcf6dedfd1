"""Running one test at a commit of the clone, and keeping count."""

from __future__ import annotations

import os
import shlex
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from whyred_store.collector import Pulse, interrupts
from whyred_store.collector.clone import Clone
from whyred_store.collector.execution import Ended, Execution
from whyred_store.collector.process import Process
from whyred_store.errors import WhyredError
from whyred_store.records import Case, RunFacts, digest
from whyred_triage.checkout.paths import is_code, is_product
from whyred_triage.judgement import Judgement
from whyred_triage.proofs import Streak, Tally, Trial
from whyred_triage.prove.odds import Odds
from whyred_triage.prove.outcome import Outcome, by_exit_code, by_report
from whyred_triage.prove.recipe import Selector, Wishes
from whyred_triage.prove.span import Span
from whyred_triage.settings import Settings
from whyred_triage.wording import count, duration, short

OnPulse = Callable[[Pulse], None]
#: The `company` of the trial in which the product's code is spoilt.
SPOILT = "spoilt"
#: A trial hangs once it has taken so many times as long as the slowest, and so many seconds.
_HANG_FACTOR, _HANG_SECONDS = 10, 30


class OutOfTimeError(Exception):
    """The budget is spent."""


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
    watch: Callable[[str], AbstractContextManager[OnPulse]] = lambda _: nullcontext(lambda _: None)

    @property
    def seconds_left(self) -> float:
        return max(0, self.deadline - time.monotonic())


class Trials:
    """The trials of one test. `earlier` are those of a `prove` that was stopped."""

    def __init__(
        self,
        session: Session,
        failure: Judgement,
        span: Span,
        selector: Selector,
        blank: Trial,
        earlier: Sequence[Trial],
    ) -> None:
        self._session, self._failure, self._span, self._selector = session, failure, span, selector
        self._blank = blank
        self._made = [each for each in earlier if not each.company]
        self._unused = [each for each in earlier if each.company]
        #: The commit that the clone is set up for, and why it cannot be tried.
        self._at, self._obstacle = "", ""
        #: What the last trial reported, and printed.
        self.cases: Sequence[Case] = ()
        self.tail: Sequence[str] = ()

    @property
    def made(self) -> list[Trial]:
        """Once the error has been seen in the output, a failure without it is another."""
        if not any(each.result == "failed" and not each.blind for each in self._made):
            return self._made
        other = "It failed without the error in question."
        return [replace(t, result="unusable", detail=other) if t.blind else t for t in self._made]

    @property
    def alone(self) -> list[Trial]:
        return [each for each in self.made if not each.company]

    @property
    def counts(self) -> dict[str, tuple[int, int]]:
        tallies = self.tallies(self.alone)
        return {
            each.commit: (each.passed, each.failed) for each in tallies if each.passed + each.failed
        }

    @property
    def unusable(self) -> set[str]:
        """One unusable trial may be bad luck, at a commit where others were not."""
        return {t.commit for t in self.tallies(self.alone) if t.unusable > t.passed + t.failed}

    @property
    def in_question(self) -> list[str]:
        counts = self.counts
        has_failed = any(failed for _, failed in counts.values())
        return Odds(self._span, self._span.hunch, counts if has_failed else {}).in_question

    def tallies(self, trials: Sequence[Trial]) -> list[Tally]:
        found: dict[str, Tally] = {}
        for each in trials:
            tally = found.get(each.commit) or Tally(each.commit, self._span.subject(each.commit))
            more = {each.result: getattr(tally, each.result) + 1}
            found[each.commit] = replace(tally, detail=each.detail or tally.detail, **more)
        return sorted(found.values(), key=lambda tally: self._span.holds.get(tally.commit, -1))

    def run(self, commit: str) -> Trial:
        return self._try(commit, self._selector.alone, "", "")

    def run_with(self, command: list[str], title: str, *, afresh: bool = False) -> Trial:
        """With other tests, at the red commit. Only a failure `afresh` is sure to leave `cases`."""
        company = f"{digest(*command) % 2**64:016x}"
        for each in self._unused:
            if each.company == company and not (afresh and each.result == "failed"):
                self._unused.remove(each)
                self._made.append(each)
                return each
        return self._try(self._span.red, command, company, title)

    def run_spoilt(self) -> Trial:
        """A test that fares as usual without the product's code is running some other copy."""
        return self._try(self._span.red, self._selector.alone, SPOILT, "with the code spoilt")

    def _try(self, commit: str, command: list[str], company: str, title: str) -> Trial:
        session, began = self._session, time.monotonic()
        name = f"{short(commit)} {title}".strip()
        self.cases, self.tail = (), ()
        with session.watch(f"{len(self._made) + 1:>4}  {name}  {self._outlook()}") as on_pulse:
            self._set_up(commit, on_pulse, spoilt=company == SPOILT)
            outcome = Outcome("unusable", self._obstacle)
            if not self._obstacle:
                outcome = self._start(command, on_pulse, is_alone=not company)
        trial = replace(
            self._blank,
            number=len(self._made) + len(self._unused) + 1,
            commit=commit,
            company=company,
            result=outcome.result,
            blind=outcome.blind,
            detail=outcome.detail[:300],
            seconds=round(time.monotonic() - began, 3),
        )
        self._made.append(trial)
        session.keep(trial)
        said = self.made[-1]
        # With its code spoilt a test ought not to run, so that is no news.
        result, detail = (
            ("stopped", "") if company == SPOILT and said.detail else (said.result, said.detail)
        )
        took = f"{result:<8}  {duration(trial.seconds):>6}"
        session.tell(
            f"{len(self._made):>4}  {short(commit)}  {took}  {self._outlook()}  {title}".rstrip()
        )
        if detail and all(each.detail != detail for each in self.made[:-1]):
            session.tell(f"      {detail}")
        return said

    def _outlook(self) -> str:
        left = f"{timedelta(seconds=int(self._session.seconds_left))} left"
        if not self._span.commits:
            return left
        number = len(self.in_question)
        return f"{count(number, 'commit') if number else 'no commit'} in question, {left}"

    def _set_up(self, commit: str, on_pulse: OnPulse, *, spoilt: bool) -> None:
        interrupts.stop_if_asked()
        session, clone = self._session, self._session.clone
        if not session.seconds_left:
            raise OutOfTimeError
        if commit == self._at and not spoilt:
            clone.tidy()
            return
        differing, self._at = clone.switch(commit), "" if spoilt else commit
        if spoilt:
            clone.spoil(lambda path: is_code(path) and is_product(path) and ".config." not in path)
        self._obstacle = self._run_setup(on_pulse) if session.wishes.setup else differing
        clone.keep_what_was_built()

    def _run_setup(self, on_pulse: OnPulse) -> str:
        session, clone = self._session, self._session.clone
        shell = ["cmd", "/c"] if os.name == "nt" else ["sh", "-c"]
        command, folder = [*shell, session.wishes.setup], clone.root / self._selector.home
        with TemporaryDirectory(prefix="whyred-setup-") as scratch:
            log = Path(scratch, "output.log")
            folder = folder if folder.is_dir() else clone.root
            with Process(command, folder, clone.environ(), log) as process:
                exit_code = process.wait(session.seconds_left, on_pulse)
                self.tail = process.tail(12) if exit_code else ()
        if exit_code is None:
            raise OutOfTimeError
        if exit_code and not self._made:
            raise WhyredError(
                "\n".join(
                    [
                        f"The set-up failed at {short(self._at)} with exit code {exit_code}:",
                        *(f"  | {line[:300]}" for line in self.tail),
                        "It runs in a fresh clone, which lacks what git ignores. Mend --setup.",
                    ]
                )
            )
        return f"The set-up failed with exit code {exit_code}." if exit_code else ""

    def _start(self, command: list[str], on_pulse: OnPulse, *, is_alone: bool) -> Outcome:
        session, clone = self._session, self._session.clone
        folder = clone.root / self._selector.folder
        if not folder.is_dir():
            return Outcome("unusable", f"It has no folder {self._selector.folder}.")
        words = clone.command(command, folder)
        reports = [clone.translate(pattern) for pattern in session.wishes.reports]
        patience = self._patience() if is_alone else session.seconds_left
        with TemporaryDirectory(prefix="whyred-trial-") as scratch:
            execution = Execution(words, folder, clone.environ(), reports, Path(scratch))
            try:
                ended = execution.run(RunFacts(), min(patience, session.seconds_left), on_pulse)
            except WhyredError as error:
                if not self._made:
                    raise
                return Outcome("unusable", str(error).replace(f"{clone.root}", "the clone"))
            self.cases, self.tail = ended.results.cases, ended.tail
            if ended.reports or reports or self._selector.runner.report_flags:
                outcome = by_report(self._failure, ended, session.settings)
            else:
                outcome = by_exit_code(self._failure, ended, execution.log)
        is_hung = ended.exit_code is None and outcome.result == "unusable"
        return self._hung(ended) if is_hung else outcome

    def _patience(self) -> float:
        failure = self._failure
        ended = [each.seconds for each in self.alone if each.result != "unusable"]
        if ended:
            return max(_HANG_SECONDS, _HANG_FACTOR * max(ended))
        # The first trial may have much to build.
        if failure.diagnosis.ran_out_of_time:
            return 2 * (_HANG_SECONDS + (failure.case.seconds or 0))
        return self._session.seconds_left

    def _hung(self, ended: Ended) -> Outcome:
        if not self._session.seconds_left:
            raise OutOfTimeError
        if self._failure.diagnosis.ran_out_of_time:
            return Outcome("failed")
        return Outcome("unusable", f"It was stopped after {duration(ended.seconds)}.")


def blank_trial(failure: Judgement, selector: Selector, wishes: Wishes) -> Trial:
    """What all its trials have in common."""
    recipe = digest(shlex.join(selector.alone), selector.folder, wishes.setup, *wishes.reports)
    streak = Streak(failure.case.key, failure.first_red.suite, failure.first_red.label)
    return Trial(streak=streak, recipe=f"{recipe % 2**64:016x}", commit="", result="unusable")
