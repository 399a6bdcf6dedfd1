"""What job logs show of a test that they do not name: the runs in which it must have passed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

from whyred_store.history import History
from whyred_store.log.schema import BatchRow
from whyred_store.records import FROM_A_LOG, JOB, Case, LogNote
from whyred_store.runners import BY_NAME
from whyred_store.runs import Run
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.checkout.imports.packages import vocabulary
from whyred_triage.checkout.outline.model import words_in
from whyred_triage.checkout.testfile import bare_name
from whyred_triage.evidence.model import FailedTest
from whyred_triage.evidence.timeline import Timeline


def is_from_a_log(case: Case) -> bool:
    return FROM_A_LOG in case.properties


class Inference:
    def __init__(self, history: History, checkout: Checkout) -> None:
        self._history, self._checkout = history, checkout
        self._usual_lines = cache(history.usual_lines)
        self._failed = cache(self._failed_in)

    def passes(self, failure: FailedTest, runs: Sequence[Run]) -> frozenset[int]:
        """The batches whose logs vouch for it. A result of its own still comes first."""
        find = self._of_a_step if failure.case.classname == JOB else self._of_a_test
        return frozenset(row.batch for run in runs for row in find(failure, run))

    def excerpt(self, case: Case, timeline: Timeline) -> str:
        """Without the lines that the last green log of its job has too."""
        if not is_from_a_log(case):
            return ""
        rows = (row for each in reversed(timeline.before) for row in each.run.batches)
        green = (r for r in rows if any(n.is_green and _is_leg(n, case) for n in r.origin.logs))
        name = next((row.origin.usual for row in green), "") if case.classname == JOB else ""
        from whyred_store.readers.job_log.excerpt import excerpt

        return "\n".join(excerpt(case.output, self._usual_lines(name)))

    def _of_a_step(self, failure: FailedTest, run: Run) -> Iterator[BatchRow]:
        case = failure.case
        for row in run.batches:
            notes = [note for note in row.origin.logs if _is_leg(note, case)]
            # Reports alone show that the job went well only if nothing at all went wrong.
            by_reports = not any(each.origin.logs for each in run.batches) and run.status == "GREEN"
            if by_reports or any(note.is_green or case.name in note.steps for note in notes):
                yield row

    def _of_a_test(self, failure: FailedTest, run: Run) -> Iterator[BatchRow]:
        case, runner = failure.case, BY_NAME.get(failure.diagnosis.runner)
        rows = [
            row
            for row in run.batches
            for note in row.origin.logs
            if _is_leg(note, case)
            and any(runner and _language(name) == runner.language for name in note.vouches)
        ]
        # Its log may spell it otherwise, or put it in another leg.
        if rows and _title(case) not in self._failed(run) and self._exists(failure, run):
            yield from rows

    def _failed_in(self, run: Run) -> set[str]:
        return set(map(_title, self._history.failures(run)))

    def _exists(self, failure: FailedTest, run: Run) -> bool:
        """Whether its file, at the run's commit, has the words of its name that it has today."""
        checkout, file = self._checkout, failure.reach.test_file
        if not (file and checkout.resolve(run.commit)):
            return False
        then, now = (checkout.project(each).tree for each in (run.commit, failure.reach.commit))
        if not then.key(file) or then.key(file) == now.key(file):
            return bool(then.key(file))
        named = words_in(f"{failure.case.classname} {failure.case.name}")
        return named & now.parsed(file, vocabulary) <= then.parsed(file, vocabulary)


def _is_leg(note: LogNote, case: Case) -> bool:
    return not (note.leg and case.variant) or f"{case.variant} ".startswith(f"{note.leg} ")


def _language(runner: str) -> str:
    return BY_NAME[runner].language if runner in BY_NAME else ""


def _title(case: Case) -> str:
    return bare_name(case).rpartition(" ")[2]
