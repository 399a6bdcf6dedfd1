"""Pipelines, jobs, merge requests and test reports, with the fields that whyred uses."""

from __future__ import annotations

import re
from datetime import datetime

from msgspec import Struct

from whyred_store.pull.loop import ListedRun, Time
from whyred_store.pull.results import Detail, Result
from whyred_store.records import JobEnding
from whyred_store.web import Api, DeniedError, GoneError

#: A pipeline that waits for a person or a timer may never go on. If it does, its revision changes.
_AT_REST = ("success", "failed", "canceled", "manual", "scheduled")
_ENDINGS: dict[str, JobEnding] = {"success": "passed", "failed": "failed", "canceled": "cancelled"}
_REQUEST_REF = re.compile(r"refs/merge-requests/(\d+)/(head|merge|train)")
_SHARD = re.compile(r"(.+) (\d+)/\d+")
_TAGS = {"failed": "failure", "error": "error", "skipped": "skipped"}


class Pipeline(Struct, frozen=True):
    id: int
    sha: str
    ref: str
    status: str
    created_at: Time
    updated_at: str | None = None
    web_url: str = ""

    @property
    def listed(self) -> ListedRun:
        state = self.status in _AT_REST, self.status == "success"
        revision = f"{self.status} {self.updated_at}"
        return ListedRun(self.id, self.created_at, *state, revision=revision)

    @property
    def merge_request(self) -> str:
        found = _REQUEST_REF.fullmatch(self.ref)
        return found[1] if found else ""

    @property
    def is_of_merge(self) -> bool:
        found = _REQUEST_REF.fullmatch(self.ref)
        return bool(found and found[2] != "head")


class Artifact(Struct, frozen=True):
    file_type: str
    size: int | None = None


class Commit(Struct, frozen=True):
    parent_ids: tuple[str, ...] | None = None


class Machine(Struct, frozen=True):
    platform: str | None = None


class PipelineJob(Struct, frozen=True):
    id: int
    name: str
    status: str
    tag: bool | None = None
    allow_failure: bool | None = None
    failure_reason: str | None = None
    started_at: str | None = None
    artifacts: tuple[Artifact, ...] = ()
    commit: Commit | None = None
    runner_manager: Machine | None = None

    @property
    def ending(self) -> JobEnding:
        if self.failure_reason == "job_execution_timeout":
            return "timed-out"
        return _ENDINGS.get(self.status, "")

    @property
    def group(self) -> str:
        """The name that its shards share."""
        found = _SHARD.fullmatch(self.name)
        return found[1] if found else self.name

    @property
    def shards(self) -> tuple[str, ...]:
        found = _SHARD.fullmatch(self.name)
        return (found[2],) if found else ()

    def artifact(self, file_type: str) -> Artifact | None:
        return next((each for each in self.artifacts if each.file_type == file_type), None)


class ReportedCase(Struct, frozen=True):
    status: str
    name: str | None = None
    classname: str | None = None
    file: str | None = None
    execution_time: float | None = None
    system_output: object = None

    @property
    def result(self) -> Result:
        # GitLab gives an element with attributes and no text as an object.
        output = self.system_output
        text = output.get("message") if isinstance(output, dict) else output
        tag = None if self.status == "success" else _TAGS.get(self.status, "error")
        details = [Detail(tag, str(text or ""))] if tag else []
        return Result(self.classname, self.name, self.execution_time, details, self.file)


class ReportedSuite(Struct, frozen=True):
    """The last try of a job, or of all its shards."""

    name: str
    test_cases: list[ReportedCase] = []


class ParsedReport(Struct, frozen=True):
    test_suites: list[ReportedSuite]


class _Author(Struct):
    username: str


class _MergeRequest(Struct):
    source_branch: str
    source_project_id: int | None
    target_project_id: int
    author: _Author | None = None


def list_pipelines(api: Api, since: datetime, ref: str, source: str) -> list[Pipeline]:
    query = {"updated_after": f"{since:%Y-%m-%dT%H:%M:%SZ}", "ref": ref, "source": source}
    pages = api.pages("pipelines", list[Pipeline], {k: v for k, v in query.items() if v})
    return [pipeline for page in pages for pipeline in page]


def list_jobs(api: Api, pipeline: Pipeline) -> list[PipelineJob]:
    """Every try, oldest first."""
    path, query = f"pipelines/{pipeline.id}/jobs", {"include_retried": "true"}
    jobs = {job.id: job for page in api.pages(path, list[PipelineJob], query) for job in page}
    return [jobs[number] for number in sorted(jobs)]


def source_branch(api: Api, merge_request: str) -> str:
    """A fork's is AUTHOR:BRANCH, so that its `main` stays out of the project's."""
    try:
        request = api.one(f"merge_requests/{merge_request}", _MergeRequest)
    except (GoneError, DeniedError):
        return f"refs/merge-requests/{merge_request}/head"
    if request.source_project_id == request.target_project_id:
        return request.source_branch
    return f"{request.author.username if request.author else 'fork'}:{request.source_branch}"
