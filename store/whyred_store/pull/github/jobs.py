"""What a run's jobs add to its reports: the runner of each, and the results that are missing."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec.structs import astuple, replace

from whyred_store.pull.github.actions import Job, Work
from whyred_store.pull.github.uploads import Upload
from whyred_store.records import Environment
from whyred_store.web import Api, DeniedError, GoneError, UnavailableError

#: The runner's clock times the steps, and GitHub's the artifact.
_SLACK = timedelta(seconds=2)
_LOG_BYTES = 16 * 1024
_IMAGE = re.compile(r"##\[group\]Runner Image\r?\n\S++ Image: (\S++)\r?\n\S++ Version: (\S++)")
#: From an image's name in the log to the `ImageOS` that a job sees.
_SHORT_NAMES = {
    r"ubuntu-(\d\d)\.04": r"ubuntu\1",
    r"windows-20(\d\d)": r"win\1",
    r"macos-(\d\d)(?:-arm64)?": r"macos\1",
}
_SYSTEMS = {"ubuntu": "linux", "linux": "linux", "windows": "windows", "macos": "macos"}
_ENDINGS = {"failure": "failed", "cancelled": "was cancelled", "timed_out": "timed out"}


class Jobs:
    def __init__(self, api: Api, jobs: Sequence[Job]) -> None:
        self._api, self._jobs = api, jobs
        self._environments: dict[int, Environment] = {}

    def environment(self, upload: Upload) -> Environment:
        """What all the jobs that could have made the upload agree on."""
        offers = [astuple(self._environment(job)) for job in self._makers(upload)]
        fields = zip(Environment.__struct_fields__, zip(*offers, strict=True), strict=False)
        return Environment(**{name: each[0] for name, each in fields if len(set(each)) == 1})

    def gaps(
        self, reports: Sequence[Upload], unread: Sequence[Upload], *, is_explained: bool
    ) -> Iterator[str]:
        """Why the reports of one attempt may not tell all that went wrong in it."""
        reporting = {job for upload in reports for job in self._makers(upload)}
        passed_over = {job for upload in unread for job in self._makers(upload)} - reporting
        matrices = set(map(_matrix, reporting))
        for job in self._of_attempt(reports[0].attempt):
            ending = _ENDINGS.get(job.conclusion or "")
            if not ending or job in passed_over:
                continue
            if job not in reporting and _matrix(job) in matrices:
                yield f"The job {job.name} {ending} and left no report."
            elif job in reporting and job.conclusion != "failure":
                yield f"The job {job.name} {ending}, so its report may be cut short."
            elif not is_explained:
                yield f"The job {job.name} {ending}, but no report shows a failed test."

    def _of_attempt(self, attempt: int) -> list[Job]:
        return [j for j in self._jobs if j.run_attempt == attempt and j.conclusion != "skipped"]

    def _makers(self, upload: Upload) -> list[Job]:
        """The API does not say, so go by who was running, who was uploading, and names."""
        made, words = upload.artifact.created_at, _words(upload.artifact.name)

        def fit(job: Job) -> tuple[bool, int]:
            is_uploading = any(
                _spans(step, made) and re.search(r"(?i)upload|artifact", step.name)
                for step in job.steps
            )
            return is_uploading, len(words & _words(job.name))

        # Before upload-artifact v4, an artifact appears only when its run has ended.
        jobs = self._of_attempt(upload.attempt)
        running = [job for job in jobs if _spans(job, made)] or jobs
        best = max(map(fit, running), default=None)
        return [job for job in running if fit(job) == best]

    def _environment(self, job: Job) -> Environment:
        if job.id not in self._environments:
            log = ""
            with suppress(GoneError, DeniedError, UnavailableError):
                log = self._api.beginning(f"jobs/{job.id}/logs", _LOG_BYTES)
            self._environments[job.id] = _describe(job, log)
        return self._environments[job.id]


def _describe(job: Job, log: str) -> Environment:
    """In the words that the job's own variables use, or a mere spelling would look like drift."""
    found = _IMAGE.search(log)
    image, version = found.groups() if found else ("", "")
    systems = (_SYSTEMS.get(name.lower().partition("-")[0]) for name in (image, *job.labels))
    known = Environment(os=next(filter(None, systems), ""), labels=job.labels)
    for pattern, template in _SHORT_NAMES.items():
        if named := re.fullmatch(pattern, image):
            short = named.expand(template)
            return replace(known, runner=short, image=f"{short}:{version}")
    # No variable fills `base_build`, so any spelling is safe there.
    return replace(known, base_build=f"{image}:{version}" if image else "")


def _spans(work: Work, time: datetime | None) -> bool:
    if not time or not work.started_at:
        return False
    return work.started_at - _SLACK <= time <= (work.completed_at or time) + _SLACK


def _words(name: str) -> set[str]:
    return set(re.findall(r"\d+(?:\.\d+)*|[^\W\d_]+", name.casefold()))


def _matrix(job: Job) -> str:
    """GitHub names a matrix's jobs `test (linux, 3.12)`."""
    return job.name.partition(" (")[0]
