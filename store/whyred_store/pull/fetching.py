"""Turning one run into batches: its reports, the logs that they leave wanting, and the gaps."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from msgspec import structs

from whyred_store.ingest.facts import cleaned
from whyred_store.ingest.source import Part
from whyred_store.pull import logs
from whyred_store.pull.downloads import Downloads, Upload
from whyred_store.pull.gaps import CUT_SHORT, LOST, RUN_FAILED, Gaps, ended, lost
from whyred_store.pull.jobs import Job
from whyred_store.pull.loop import Fetched, ListedRun, PullLedger, Skip, Wanted
from whyred_store.records import Batch, Environment, RunFacts, overlay, split
from whyred_store.refs import is_unexpanded
from whyred_store.text import clean
from whyred_store.web import Api, DeniedError, GoneError

#: Saves an upload in a file, if it has at most so many bytes. It may raise `GoneError`.
Save = Callable[[Path, int], bool]
#: The name of the job that judges a run, and of its artifact. Neither is part of the run.
_OWN_NAME = "whyred"


def _is_whyreds(name: str) -> bool:
    return name.rpartition(" / ")[2] == _OWN_NAME  # a called workflow's job is `CALLER / NAME`


class RunFetch(ABC):
    """A service says what the run has. What to fetch of it, and what it means, is decided here."""

    def __init__(
        self, api: Api, run: ListedRun, suite: str, wanted: Wanted, ledger: PullLedger, folder: Path
    ) -> None:
        self.api, self.suite, self.wanted, self.folder = api, suite, wanted, folder
        self._listed, self._ledger = run, ledger
        self._downloads = Downloads(folder, ledger.legs[suite])
        #: Every upload, with why this pull did not download it.
        self._uploads: dict[Upload, Skip | None] = {}
        self._downloaded: list[Upload] = []
        self._reports: dict[Upload, list[Part]] = {}
        self._fetched = Fetched(suite=suite)
        self._gaps = Gaps(ledger, run.id)

    @property
    @abstractmethod
    def is_red(self) -> bool: ...

    @abstractmethod
    def offer_uploads(self) -> None:
        """Call `offer` for each."""

    @abstractmethod
    def list_jobs(self) -> Sequence[Job]:
        """Earlier tries first, and none that was allowed to fail."""

    @abstractmethod
    def makers(self, upload: Upload) -> Sequence[Job]:
        """The jobs that may have made it."""

    @abstractmethod
    def facts(self, attempt: int) -> RunFacts: ...

    def environment(self, source: Upload | Job, log: str = "") -> Environment:
        """Where an upload was made, or where a job ran whose log begins so."""
        return Environment()

    def offer(self, upload: Upload, save: Save, *, has_substitute: bool = False) -> bool:
        """False if it is wanted and cannot be had. With a substitute, that leaves no gap."""
        if _is_whyreds(upload.title):
            return True
        skip = None
        if upload.id not in self._ledger.artifacts and self._is_ours(upload.attempt):
            skip = self._download(upload, save)
        if skip not in LOST or not has_substitute:
            self._uploads[upload] = skip
        return skip not in LOST

    def make(self) -> Fetched:
        run, fetched = self._listed, self._fetched
        self.offer_uploads()
        if self._downloaded:
            self._reports = self._downloads.find_reports(self._facts(run.attempt), self._uploads)
        for same in split(self._reports, lambda upload: (upload.attempt, upload.origin)):
            self._read_reports(same)
        skipped = {upload: why for upload, why in self._uploads.items() if why}
        expired = [upload for upload, why in skipped.items() if why == "expired"]
        # Without logs, a suite that never has reports is none of whyred's business.
        is_followed = self.wanted.logs or self._downloads.legs or self._awaited
        if is_followed and (self._downloaded or expired or self._ledger.lacks_logs(run)):
            self._read_logs()
            self._account_for_run()
        self._account_for_uploads()
        fetched.batches += self._gaps.batches
        bare = [upload for upload in self._downloaded if upload not in self._reports]
        fetched.skipped += [(upload.name, why) for upload, why in skipped.items()]
        fetched.skipped += [(upload.name, "no reports") for upload in bare]
        # Other flags may yet fetch the rest of those skipped.
        fetched.is_settled = len(expired) == len(skipped)
        fetched.artifacts = [upload.id for upload in (*self._downloaded, *expired)]
        fetched.legs = {upload.name: self._downloads.legs[upload.name] for upload in self._reports}
        fetched.job_legs = self._new_job_legs
        fetched.are_logs_settled &= self.wanted.logs or not self._ledger.lacks_logs(run)
        return fetched

    def _is_ours(self, attempt: int) -> bool:
        return not self._ledger.holds_from_elsewhere(self._listed.id, attempt)

    def _download(self, upload: Upload, save: Save) -> Skip | None:
        if not self.wanted.takes(upload.title):
            return "not chosen"
        try:
            if not save(self._downloads.incoming, self.wanted.most_bytes):
                return "too large"
        except GoneError:
            return "expired"
        self._downloads.keep(upload)
        self._downloaded.append(upload)
        return None

    def _read_reports(self, uploads: list[Upload]) -> None:
        facts, parts = self._facts_of(uploads[0]), []
        for upload in uploads:
            runner = cleaned(RunFacts(environment=self.environment(upload)))
            for part in self._reports[upload]:
                stated = overlay(facts, part.stated, runner)
                # A job cannot know the start, and its reports must have the same digests there.
                parts.append(replace(part, stated=structs.replace(stated, started_at=None)))
        reading = self._downloads.read(parts)
        self._warn(reading.warnings)
        for batch in reading.batches:
            # A re-run may take only some of the shards.
            shards = batch.facts.shards if uploads[0].attempt == 1 else None
            batch.facts = structs.replace(batch.facts, started_at=facts.started_at, shards=shards)
        self._fetched.batches += reading.batches
        if not reading.batches:
            self._gaps.open(facts, *reading.warnings)

    def _read_logs(self) -> None:
        untold = []
        for job in self._jobs:
            if job.id in self._ledger.logs or not self._is_ours(job.attempt):
                continue
            own = [upload for upload in self._with_reports if job in self.makers(upload)]
            if not own and any(job in self.makers(upload) for upload in self._awaited):
                continue  # reports that a later pull may read can still explain it
            if own and job.origin.ending in ("cancelled", "timed-out"):
                self._gaps.open(self._facts_of(job), ended(job) + CUT_SHORT)
            if not self._needs_log(job, own):
                self._gaps.close(self._facts_of(job), ended(job))
            elif not self.wanted.logs or not self._read_log(job, has_reports=bool(own)):
                untold.append((job, own))
        for job, own in untold:
            if not job.has_passed and not self._has_failures(job.attempt):
                why = ", but no report shows a failed test." if own else " and left no report."
                self._gaps.open(self._facts_of(job), ended(job) + why)

    def _needs_log(self, job: Job, own: list[Upload]) -> bool:
        if not job.has_passed:
            is_owed = self._gaps.still_open(self._facts_of(job), f"{ended(job)}, ")
            return bool(is_owed) or not self._show_failure(own)
        # A retry must be stored like the try before it, or that one would stand.
        is_after_log = job.retries in (*self._fetched.logs, *self._ledger.logs)
        return not self._has_reports or is_after_log or (job.retries is not None and not own)

    def _show_failure(self, uploads: list[Upload]) -> bool:
        if any(upload not in self._reports for upload in uploads):  # an earlier pull read it
            return self._ledger.has_failures(self._listed.id, uploads[0].attempt)
        parts = [part for upload in uploads for part in self._reports[upload]]
        return bool(parts and logs.failed_tests(self._downloads.read(parts).batches))

    def _read_log(self, job: Job, *, has_reports: bool) -> bool:
        """False if the log tells nothing of its own."""
        file, facts = self.folder / "job.log", self._facts_of(job)
        if lack := self._download_log(job, file):
            if not job.has_passed or job.retries is not None:
                self._gaps.open(facts, ended(job) + lack)
            return True
        self._fetched.logs.append(job.id)
        environment = self.environment(job, logs.head_of(file))
        origin = structs.replace(facts.origin, ending=job.origin.ending)
        stated = cleaned(structs.replace(facts, environment=environment, origin=origin))
        reading = logs.read_log(file, job, stated)
        if logs.is_own_verdict(file, reading.batches):
            return False
        self._warn(reading.warnings)
        failed = logs.failed_tests(reading.batches)
        leg = (self._ledger.job_legs[self.suite] | self._new_job_legs).get(job.variant)
        for batch in reading.batches:
            if leg is not None:
                logs.move_tests_to(leg, batch)
            if has_reports:
                logs.leave_passes_to_reports(batch)
        # Shards may leave their reports to a job that merges them.
        if not failed or not failed <= self._lasting_failures(job.attempt):
            self._fetched.batches += reading.batches
        if failed or (job.has_passed and reading.batches):
            self._gaps.close(facts, ended(job))
        elif not job.has_passed or job.retries is not None:
            self._gaps.open(facts, f"{ended(job)}, and its log does not tell how.")
        return True

    def _download_log(self, job: Job, file: Path) -> str:
        """Empty, or why there is none, as the end of a gap."""
        if not job.log:
            return " and left no report."
        try:
            if not self.api.download(job.log, file, self.wanted.most_bytes):
                self._fetched.skipped.append((f"the log of {clean(job.name)}", "too large"))
                self._fetched.are_logs_settled = False
                return ", and its log was too large to download."
            if file.stat().st_size:  # GitLab answers so for a log that was erased
                return ""
        except DeniedError as error:
            self._warn([f"The log of {job.name} was refused: {error}"])
            self._fetched.are_logs_settled = False
            return ", and its log was refused."
        except GoneError:
            pass
        self._fetched.logs.append(job.id)
        return ", and its log has expired or is missing."

    def _account_for_uploads(self) -> None:
        for upload, why in self._uploads.items():
            # Where all the reports have expired, the logs have taken their place.
            is_replaced = why == "expired" and self.wanted.logs and not self._has_reports
            if upload in self._downloaded or is_replaced:
                self._gaps.close(self._facts_of(upload), *(lost(upload, each) for each in LOST))
            elif why and why in LOST and self._downloads.is_expected(upload):
                self._gaps.open(self._facts_of(upload), lost(upload, why))

    def _account_for_run(self) -> None:
        """Leaving a red run out would show the night before, perhaps green, as the latest."""
        attempt = self._listed.attempt
        if not self._is_ours(attempt):
            return
        retried = {job.retries for job in self._jobs}
        last = [job for job in self._jobs if job.attempt == attempt and job.id not in retried]
        is_explained = self._has_failures(attempt) or not all(job.has_passed for job in last)
        is_explained |= any(
            _is_whyreds(job.name) and job.attempt == attempt and not job.has_passed
            for job in self._all_jobs
        )
        if is_explained or not self.is_red:
            self._gaps.close(self._facts(attempt), RUN_FAILED)
        elif last or attempt == 1:  # a re-run can be red by the jobs that it did not repeat
            why = ", but none of its jobs did." if last else " and left no report."
            self._gaps.open(self._facts(attempt), RUN_FAILED + why)

    def _warn(self, warnings: Sequence[str]) -> None:
        self._fetched.warnings += [clean(f"Run {self._listed.id}: {text}") for text in warnings]

    def _facts(self, attempt: int) -> RunFacts:
        facts = self.facts(attempt)
        # A fork can name its branch `$(x)`. With no branch, its run would be the default branch's.
        if is_unexpanded(facts.branch):
            facts = structs.replace(facts, branch=f"detached/{facts.commit[:7]}")
        return cleaned(facts)

    def _facts_of(self, source: Upload | Job) -> RunFacts:
        """With no `ending`, which only a log's batch has."""
        variant = source.variant if isinstance(source, Job) else ""
        own = RunFacts(variant=variant, origin=structs.replace(source.origin, ending=""))
        return cleaned(overlay(own, self._facts(source.attempt)))

    def _batches(self, attempt: int) -> list[Batch]:
        return [batch for batch in self._fetched.batches if (batch.facts.attempt or 1) == attempt]

    def _lasting_failures(self, attempt: int) -> set[tuple[str, str]]:
        """Those in reports that no retry of a single job can replace."""
        reported = [each for each in self._batches(attempt) if each.facts.origin.retry is None]
        return logs.failed_tests(reported)

    def _has_failures(self, attempt: int) -> bool:
        jobs = [job for job in self._jobs if job.attempt == attempt]
        if {job.retries for job in jobs} & {job.id for job in jobs}:
            return False  # they may all be an earlier try's
        is_stored = self._ledger.has_failures(self._listed.id, attempt)
        return is_stored or bool(logs.failed_tests(self._batches(attempt)))

    @cached_property
    def _all_jobs(self) -> Sequence[Job]:
        return self.list_jobs()

    @cached_property
    def _jobs(self) -> Sequence[Job]:
        return [job for job in self._all_jobs if not _is_whyreds(job.name)]

    @cached_property
    def _new_job_legs(self) -> dict[str, str]:
        """Only where it is plain which job made a report, and its reports are all of one leg."""
        legs: dict[str, set[str]] = defaultdict(set)
        for upload, parts in self._reports.items():
            if len(jobs := {job.variant for job in self.makers(upload)}) == 1:
                legs[jobs.pop()] |= {part.stated.variant or part.leg for part in parts}
        return {job: own.pop() for job, own in legs.items() if len(own) == 1}

    @cached_property
    def _with_reports(self) -> list[Upload]:
        """Those that this pull read, or an earlier one."""
        names = self._ledger.reports[self._listed.id]
        old = (u for u in self._uploads if u.id in self._ledger.artifacts and u.name in names)
        return [*self._reports, *old]

    @cached_property
    def _awaited(self) -> list[Upload]:
        """Those that are likely to hold reports, and that other flags would fetch."""
        left = (u for u, why in self._uploads.items() if why in ("not chosen", "too large"))
        return list(filter(self._downloads.is_expected, left))

    @property
    def _has_reports(self) -> bool:
        return bool(self._reports or self._awaited or self._ledger.reports[self._listed.id])
