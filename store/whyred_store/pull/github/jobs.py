"""A run's jobs: how each ended, which made an artifact, and on what runner."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec.structs import astuple

from whyred_store.pull.github.actions import Artifact, Work, WorkflowJob, WorkflowRun, list_jobs
from whyred_store.pull.jobs import Job, without_shards
from whyred_store.pull.logs import HEAD_BYTES
from whyred_store.pull.loop import Id
from whyred_store.readers.job_log.github_runner import runner_in
from whyred_store.records import Environment, JobEnding, Origin
from whyred_store.web import Api, DeniedError, GoneError, UnavailableError

#: The runner's clock times the steps, and GitHub's the artifact.
_SLACK = timedelta(seconds=2)
#: How soon after one job of a matrix fails `fail-fast` has stopped the others.
_FAIL_FAST = timedelta(minutes=2)
_ENDINGS: dict[str | None, JobEnding] = {
    "success": "passed",
    "failure": "failed",
    "cancelled": "cancelled",
    "timed_out": "timed-out",
}


class Jobs:
    def __init__(self, api: Api, run: WorkflowRun, starts: Mapping[int, datetime]) -> None:
        self._api, self._run = api, run
        listed = list_jobs(api, run)
        self._steady = without_shards(job.name for job in listed)
        self._jobs = {
            job.id: job
            for job in sorted(listed, key=lambda job: job.run_attempt)
            if job.conclusion != "skipped" and _is_of_its_attempt(job, starts)
        }
        self._environments: dict[int, Environment] = {}
        self._makers: dict[int, list[WorkflowJob]] = {}
        self.ended = {job.id: self._job(job) for job in self._jobs.values() if self._counts(job)}
        # A run that was cancelled while it queued, as when a newer one replaces it, tested nothing.
        if run.conclusion == "cancelled" and not any(job.log for job in self.ended.values()):
            self.ended = {}

    def environment(self, artifact: Artifact, attempt: int) -> Environment:
        """What all the jobs that could have made the artifact agree on."""
        offers = [astuple(self._environment(job)) for job in self.makers(artifact, attempt)]
        fields = zip(Environment.__struct_fields__, zip(*offers, strict=True), strict=False)
        return Environment(**{name: each[0] for name, each in fields if len(set(each)) == 1})

    def runner_of(self, job: Job, log: str) -> Environment:
        return runner_in(log, self._jobs[int(job.id)].labels)

    def makers(self, artifact: Artifact, attempt: int) -> list[WorkflowJob]:
        """The API does not say, so go by who was running, who was uploading, and names."""
        made, words = artifact.created_at, _words(artifact.name)

        def fit(job: WorkflowJob) -> tuple[bool, int]:
            is_uploading = any(
                _spans(step, made) and re.search(r"(?i)upload|artifact", step.name)
                for step in job.steps
            )
            return is_uploading, len(words & _words(job.name))

        if artifact.id not in self._makers:
            # Before upload-artifact v4, an artifact appears only when its run has ended.
            jobs = [job for job in self._jobs.values() if job.run_attempt == attempt]
            running = [job for job in jobs if _spans(job, made)] or jobs
            best = max(map(fit, running), default=None)
            self._makers[artifact.id] = [job for job in running if fit(job) == best]
        return self._makers[artifact.id]

    def _counts(self, job: WorkflowJob) -> bool:
        """Only a green run shows that a job was allowed to fail."""
        run = self._run
        is_in_green = run.conclusion == "success" and job.run_attempt == run.run_attempt
        return job.conclusion == "success" or (job.conclusion in _ENDINGS and not is_in_green)

    def _job(self, job: WorkflowJob) -> Job:
        variant, shards = self._steady[job.name]
        ending = _ENDINGS[job.conclusion]
        is_untold = ending == "cancelled" and (not job.steps or self._fell_with_another(job))
        return Job(
            id=job.id,
            name=job.name,
            variant=variant,
            # A try's number tells that the job is one of a run's, and no run of its own.
            origin=Origin(job=variant, shards=shards, retry=0, ending=ending),
            log="" if is_untold else f"jobs/{job.id}/logs",
            attempt=job.run_attempt,
            retries=self._failed_before(job),
        )

    def _failed_before(self, job: WorkflowJob) -> Id | None:
        tries = (each for each in self._jobs.values() if each.name == job.name)
        earlier = [each for each in tries if each.run_attempt < job.run_attempt]
        return earlier[-1].id if earlier and earlier[-1].conclusion != "success" else None

    def _fell_with_another(self, job: WorkflowJob) -> bool:
        return any(
            (other.conclusion, _matrix(other)) == ("failure", _matrix(job))
            and job.completed_at
            and other.completed_at
            and abs(job.completed_at - other.completed_at) <= _FAIL_FAST
            for other in self._jobs.values()
        )

    def _environment(self, job: WorkflowJob) -> Environment:
        if job.id not in self._environments:
            log = ""
            with suppress(GoneError, DeniedError, UnavailableError):
                log = self._api.beginning(f"jobs/{job.id}/logs", HEAD_BYTES)
            self._environments[job.id] = runner_in(log, job.labels)
        return self._environments[job.id]


def _is_of_its_attempt(job: WorkflowJob, starts: Mapping[int, datetime]) -> bool:
    """A partial re-run lists the jobs that it did not repeat again, with their old times."""
    start = starts.get(job.run_attempt)  # none for an attempt that began after the listing
    return bool(start and (job.run_attempt == 1 or (job.completed_at or start) >= start))


def _spans(work: Work, time: datetime | None) -> bool:
    if not time or not work.started_at:
        return False
    return work.started_at - _SLACK <= time <= (work.completed_at or time) + _SLACK


def _words(name: str) -> set[str]:
    return set(re.findall(r"\d+(?:\.\d+)*|[^\W\d_]+", name.casefold()))


def _matrix(job: WorkflowJob) -> str:
    """GitHub names a matrix's jobs `test (linux, 3.12)`."""
    return job.name.partition(" (")[0]
