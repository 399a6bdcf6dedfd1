"""Collecting the evidence on a run's failures from the history and the checkout."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from itertools import compress, pairwise

from msgspec.structs import replace

from whyred_store.flips import failed_tests
from whyred_store.history import History
from whyred_store.log.schema import FailureRow
from whyred_store.records import JOB
from whyred_store.runs import Run
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.diagnosis.playwright import find_recording
from whyred_triage.diagnosis.reading import diagnose
from whyred_triage.evidence.co_failure import CoFailures
from whyred_triage.evidence.coverage import CoverageReader
from whyred_triage.evidence.diagnoser import Diagnoser
from whyred_triage.evidence.environment import compare_surroundings
from whyred_triage.evidence.first_failures import FirstFailures, count_first_failures
from whyred_triage.evidence.former_ids import find_former_ids, is_whole_file
from whyred_triage.evidence.inference import Inference
from whyred_triage.evidence.machine import Machines
from whyred_triage.evidence.model import Evidence, FailedTest
from whyred_triage.evidence.origin import Origins, with_own_suspects
from whyred_triage.evidence.packages import Stock, StockReader
from whyred_triage.evidence.proved import Proofs, after_proof
from whyred_triage.evidence.proximity import Proximity, between, last_days, measure_proximity
from whyred_triage.evidence.record import Record, read_record
from whyred_triage.evidence.timeline import (
    Identity,
    Timeline,
    TimelineReader,
    results_of,
)
from whyred_triage.evidence.vote import with_suspects
from whyred_triage.lineage import Lineage
from whyred_triage.settings import Settings

_MOST_RUNS_SEARCHED_FOR_TIMEOUTS = 20
_WINDOWS_OF_FIRST_FAILURES = _WINDOWS_OF_LOGS = 4


class Gatherer:
    """Keeps what it has read of earlier failures, so that a replay reads each once."""

    def __init__(self, history: History, checkout: Checkout, settings: Settings) -> None:
        self._history = history
        self._checkout = checkout
        self._settings = settings
        self._diagnoses: dict[tuple[int, int], Diagnosis] = {}
        self._diagnoser = Diagnoser(settings, checkout.memory)
        self._shared_machines: dict[tuple[int, ...], Machines] = {}
        self._timeouts: dict[Run, list[FailureRow]] = {}
        self._coverage = CoverageReader(history, checkout)
        self._stocks = StockReader(history, checkout)
        self._inference = Inference(history, checkout)

    def gather(
        self,
        lineage: Lineage,
        cases: Sequence[FailureRow],
        proofs: Proofs,
        meanwhile: Callable[[], object],
    ) -> list[Evidence]:
        self._shared_machines.clear()
        reader = TimelineReader(self._history, lineage, self._settings)
        run = lineage.run
        lately = last_days(run, self._settings.history_days)
        # DuckDB and git work on another core, while the logs and the code are read here.
        with ThreadPoolExecutor(2) as beside:
            reading = beside.submit(self._read_past, reader, cases)
            period = beside.submit(self._checkout.period, *lately)
            failures = self._failed_tests(run, cases)
            own, errors = reading.result()
            beside.submit(meanwhile)  # if it fails, it fails again where its answer is needed
            self.diagnose(errors)
            period.result()  # or the proximities would start the same `git log` again
            timelines = self._with_former_ids(lineage, failures, reader, own)
            alone = self._alone(failures, timelines)
        if base := lineage.base:
            there = self._history.failures(base.run)
            alone = list(map(Origins(base, there, self.diagnose, self._checkout).compare, alone))
        alone = list(map(with_own_suspects, with_suspects(alone)))
        is_asked = any(each.has_only_passed_before for each in alone)
        past = self._first_failures(lineage) if is_asked else FirstFailures()
        alone = [self._with_proof(replace(each, first_failures=past), proofs) for each in alone]
        others = CoFailures(alone, self._diagnoses, partial(self._earlier_timeout, lineage))
        return [replace(each, company=others.around(each)) for each in alone]

    def fixed(self, base: Run, run: Run) -> list[FailureRow]:
        """The base's failures that passed in the run."""
        cases = [case for case in self._history.failures(base) if case.outcome == "failed"]
        outcomes = self._history.outcomes(run) if cases else {}
        has_logs = any(row.origin.logs for row in run.batches)

        def has_passed(case: FailureRow) -> bool:
            if case.key in outcomes or not (has_logs or case.classname == JOB):
                return outcomes.get(case.key) == "passed"
            return bool(self._inference.passes(self._failed_tests(base, [case])[0], [run]))

        return list(filter(has_passed, cases))

    def _with_proof(self, failure: Evidence, proofs: Proofs) -> Evidence:
        if not (proof := proofs.of(failure)):
            return failure
        owners = partial(self._checkout.owners, failure.record.timeline.now.run.commit)
        suspects = after_proof(failure.suspects, proof, failure.case.key, owners)
        return replace(failure, proof=proof, suspects=suspects)

    def _first_failures(self, lineage: Lineage) -> FirstFailures:
        runs = lineage.line[-_WINDOWS_OF_FIRST_FAILURES * self._settings.window_runs :]
        # Only a run of the same code as the one before can hold such a failure.
        repeats = [run for before, run in pairwise(runs) if run.failed and run.code == before.code]
        keys = [Identity(test.key) for test in failed_tests(self._history, repeats)]
        return count_first_failures(
            results_of(keys, runs, self._history), lineage.run, self._settings
        )

    def _failed_tests(self, run: Run, cases: Sequence[FailureRow]) -> list[FailedTest]:
        diagnoses = list(map(self._with_recording, cases, self.diagnose(cases)))
        reaches = self._checkout.reaches(run.commit, cases, diagnoses)
        return list(map(FailedTest, cases, diagnoses, reaches))

    def _with_recording(self, case: FailureRow, diagnosis: Diagnosis) -> Diagnosis:
        recording = find_recording(case, self._history.attachment)
        return replace(diagnosis, recording=recording) if recording else diagnosis

    def diagnose(self, cases: Sequence[FailureRow]) -> list[Diagnosis]:
        new = {(c.key, c.batch): c for c in cases if (c.key, c.batch) not in self._diagnoses}
        self._diagnoses.update(zip(new, self._diagnoser.diagnose([*new.values()]), strict=True))
        return [self._diagnoses[case.key, case.batch] for case in cases]

    def _read_past(
        self, reader: TimelineReader, cases: Sequence[FailureRow]
    ) -> tuple[dict[Identity, Timeline], list[FailureRow]]:
        timelines = reader.read([Identity(case.key) for case in cases])
        return timelines, self._errors(timelines.values(), but=cases)

    def _errors(
        self, timelines: Iterable[Timeline], but: Sequence[FailureRow] = ()
    ) -> list[FailureRow]:
        """Their failures that have no diagnosis yet."""
        places = {e.place for each in timelines for e in each.everything if e.outcome != "passed"}
        places -= {(case.key, case.batch) for case in but}
        # Taking a dictionary's keys from a set goes through them all.
        return list(self._history.errors(places.difference(self._diagnoses)).values())

    def _with_former_ids(
        self,
        lineage: Lineage,
        failures: Sequence[FailedTest],
        reader: TimelineReader,
        timelines: dict[Identity, Timeline],
    ) -> list[Timeline]:
        identities = {each: Identity(each.case.key) for each in failures}
        if len(lineage.line) > 1:
            orphans = [
                s for s in failures if self._lacks_history(s, timelines[identities[s]], lineage)
            ]
            former = find_former_ids(orphans, self._history, lineage, self._checkout)
            identities |= former
        if any(row.origin.logs for run in (*lineage.line, *lineage.later) for row in run.batches):
            runs = [
                *lineage.line[-_WINDOWS_OF_LOGS * self._settings.window_runs : -1],
                *lineage.later,
            ]
            identities = {
                each: replace(identity, inferred=self._inference.passes(each, runs))
                for each, identity in identities.items()
            }
        others = reader.read([each for each in identities.values() if each not in timelines])
        self.diagnose(self._errors(others.values()))
        timelines |= others
        return [timelines[identities[failure]] for failure in failures]

    def _lacks_history(self, failure: FailedTest, timeline: Timeline, lineage: Lineage) -> bool:
        own = len(timeline.before) + len(timeline.streak)
        brief = len(timeline.before) < self._settings.clean_greens and own < len(lineage.line)
        return (
            timeline.new_since is not None
            or brief
            or (is_whole_file(failure) and not timeline.before)
        )

    def _alone(
        self, failures: Sequence[FailedTest], timelines: Sequence[Timeline]
    ) -> list[Evidence]:
        """The evidence on each, before its company is looked at. Step by step, for speed."""
        excerpts = list(map(self._inference.excerpt, [each.case for each in failures], timelines))
        failures = list(map(self._refined, failures, timelines, excerpts))
        stocks = list(map(self._stock, failures, timelines))
        records = list(map(self._record, failures, timelines, stocks))
        proximities = list(map(self._proximity, failures, records))
        return list(map(self._evidence, failures, excerpts, stocks, records, proximities))

    def _refined(self, failure: FailedTest, timeline: Timeline, excerpt: str) -> FailedTest:
        failure = self._as_excerpted(timeline.now.run, failure, excerpt)
        return replace(failure, reach=self._coverage.widen(failure.reach, failure.case, timeline))

    def _stock(self, failure: FailedTest, timeline: Timeline) -> Stock:
        batches = [entry.batch for entry in timeline.everything]
        return self._stocks.read(batches, failure.case.variant, failure.reach, failure.diagnosis)

    def _record(self, failure: FailedTest, timeline: Timeline, stock: Stock) -> Record:
        compare = partial(between, self._checkout, failure.reach)
        machines = self._machines(timeline, stock)
        return read_record(
            timeline, failure.diagnosis, self._diagnoses, compare, machines, self._settings
        )

    def _proximity(self, failure: FailedTest, record: Record) -> Proximity:
        green = record.last_green.run if record.last_green else None
        return measure_proximity(
            self._checkout,
            failure.reach,
            (green, record.first_red.run, record.timeline.now.run),
            days=self._settings.history_days,
            missing=failure.diagnosis.missing,
        )

    def _evidence(
        self, failure: FailedTest, excerpt: str, stock: Stock, record: Record, proximity: Proximity
    ) -> Evidence:
        checkout, run = self._checkout, record.timeline.now.run
        green = record.last_green.run if record.last_green else None
        quarantine = checkout.quarantine(run.commit, failure.case, failure.reach)
        return Evidence(
            failure.case,
            failure.diagnosis,
            failure.reach,
            settings=self._settings,
            record=record,
            proximity=proximity,
            surroundings=compare_surroundings(record, failure.diagnosis, stock),
            quarantine=quarantine,
            excerpt=excerpt,
            newly_quarantined=quarantine is not None
            and green is not None
            and bool(checkout.resolve(green.commit))
            and checkout.quarantine(green.commit, failure.case, failure.reach) is None,
        )

    def _as_excerpted(self, run: Run, failure: FailedTest, excerpt: str) -> FailedTest:
        """An error that the last green log has too neither names a step's failure nor ties it."""
        case = failure.case
        if case.classname != JOB or excerpt in ("", *(each.trace for each in case.failures)):
            return failure
        from whyred_store.readers.job_log.excerpt import step_error

        errors = (step_error(case.name, excerpt.split("\n"), case.failures[0].type),)
        told = diagnose(replace(case, failures=errors), self._settings)
        # The digests stay, since earlier nights' are made the same way.
        told = replace(told, signature=failure.diagnosis.signature, cause=failure.diagnosis.cause)
        return FailedTest(case, told, self._checkout.reach(run.commit, case, told))

    def _machines(self, timeline: Timeline, stock: Stock) -> Machines:
        batches = [entry.batch for entry in timeline.own]
        fresh = Machines(batches, self._settings.overload_percent, stock)
        if stock.used:
            return fresh
        return self._shared_machines.setdefault(tuple(row.batch for row in batches), fresh)

    def _earlier_timeout(self, lineage: Lineage, failure: Evidence) -> str:
        """An unrelated test that timed out before this one's streak, within the days that count."""
        since = lineage.run.started_at - timedelta(days=self._settings.history_days)
        until = failure.record.timeline.streak[0].run.started_at
        runs = [run for run in lineage.line if run.failed and since <= run.started_at < until]
        for run in reversed(runs[-_MOST_RUNS_SEARCHED_FOR_TIMEOUTS:]):
            if run not in self._timeouts:
                cases = self._history.failures(run)
                is_timeout = [each.mode == "timeout" for each in self.diagnose(cases)]
                self._timeouts[run] = list(compress(cases, is_timeout))
            for case in self._timeouts[run]:
                if case.classname != failure.case.classname:
                    return f"{case.name} timed out in run {run.label}"
        return ""
