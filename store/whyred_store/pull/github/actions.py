"""Workflows, runs, artifacts and jobs, with the fields that whyred uses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from itertools import chain

from msgspec import Struct

from whyred_store.ingest.github_facts import fork_prefix
from whyred_store.pull.loop import ListedRun, Time
from whyred_store.web import Api

#: A filtered listing ends after this many runs, whatever its pages.
LISTING_CAP = 1000


class Workflow(Struct, frozen=True):
    id: int
    name: str
    path: str

    def answers_to(self, text: str) -> bool:
        file = self.path.rpartition("/")[2]
        names = (str(self.id), self.name, self.path, file, file.rpartition(".")[0])
        return text.strip().casefold() in map(str.casefold, names)


class Repository(Struct, frozen=True):
    full_name: str


class WorkflowRun(Struct, frozen=True):
    """A run as its latest attempt left it."""

    id: int
    workflow_id: int
    head_sha: str
    created_at: Time
    repository: Repository
    head_repository: Repository | None = None
    head_branch: str | None = None
    name: str | None = None
    event: str = ""
    status: str | None = None
    conclusion: str | None = None
    html_url: str = ""
    run_attempt: int = 1
    run_started_at: Time | None = None

    @property
    def started_at(self) -> datetime:
        return self.run_started_at or self.created_at

    @property
    def listed(self) -> ListedRun:
        state = self.status == "completed", self.conclusion == "success"
        return ListedRun(self.id, self.created_at, *state, self.workflow_id, self.run_attempt)

    @property
    def branch(self) -> str:
        """A fork's branch is OWNER:BRANCH, so that its `main` stays out of the project's."""
        head, branch = self.head_repository, self.head_branch or ""
        if head is None and self.event.startswith("pull_request"):
            return f"deleted-fork:{branch}"
        return fork_prefix(head.full_name, self.repository.full_name) + branch if head else branch


class Artifact(Struct, frozen=True):
    id: int
    name: str
    size_in_bytes: int = 0
    expired: bool = False
    created_at: Time | None = None


class Work(Struct, frozen=True):
    """A job, or a step of one."""

    name: str
    started_at: Time | None = None
    completed_at: Time | None = None


class WorkflowJob(Work, frozen=True, kw_only=True):
    id: int
    run_attempt: int = 1
    conclusion: str | None = None
    labels: tuple[str, ...] = ()
    steps: tuple[Work, ...] = ()


class _Runs(Struct):
    total_count: int
    workflow_runs: list[WorkflowRun]


def list_workflows(api: Api) -> list[Workflow]:
    return api.rows("workflows", "workflows", Workflow)


def list_runs(
    api: Api, path: str, query: Mapping[str, str], start: datetime, end: datetime
) -> Iterator[WorkflowRun]:
    """The runs created between two UTC times. Some may come twice."""
    created = f"{start:%Y-%m-%dT%H:%M:%SZ}..{end:%Y-%m-%dT%H:%M:%SZ}"
    pages = api.pages(path, _Runs, {**query, "created": created, "exclude_pull_requests": "true"})
    first = next(pages)
    if first.total_count >= LISTING_CAP and end - start > timedelta(seconds=1):
        middle = start + (end - start) / 2
        yield from list_runs(api, path, query, middle, end)
        yield from list_runs(api, path, query, start, middle)
    else:
        yield from (run for page in chain([first], pages) for run in page.workflow_runs)


def list_artifacts(api: Api, run: WorkflowRun) -> list[Artifact]:
    """Those of all attempts, since the API does not tell them apart."""
    artifacts = api.rows(f"runs/{run.id}/artifacts", "artifacts", Artifact)
    return list({each.id: each for each in artifacts}.values())


def list_jobs(api: Api, run: WorkflowRun) -> list[WorkflowJob]:
    return api.rows(f"runs/{run.id}/jobs", "jobs", WorkflowJob, {"filter": "all"})


def attempt_starts(api: Api, run: WorkflowRun) -> dict[int, datetime]:
    starts = {1: run.created_at, run.run_attempt: run.started_at}
    for attempt in range(2, run.run_attempt):
        starts[attempt] = api.one(f"runs/{run.id}/attempts/{attempt}", WorkflowRun).started_at
    return starts
