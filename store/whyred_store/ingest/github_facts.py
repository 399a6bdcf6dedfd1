"""Run facts from GitHub's JSON for a workflow run and its jobs."""

from __future__ import annotations

from typing import Any

from whyred_store.readers.values import Json, at, earliest, moment, text, texts, whole
from whyred_store.records import Environment, Origin, RunFacts, overlay


def github_facts(documents: list[Any]) -> RunFacts:
    """From REST replies, webhooks or `gh run view --json`. A list of several runs says nothing."""
    objects = [found for document in documents for found in _unwrap(document)]
    jobs = [found for found in objects if "run_id" in found]
    runs = [_of_run(found) for found in objects if "run_id" not in found]
    if len({run.id for run in runs} | {text(job, "run_id") for job in jobs}) != 1:
        return RunFacts()
    run = max(runs, key=lambda run: run.attempt or 0, default=RunFacts())
    attempt = run.attempt or max((whole(job.get("run_attempt")) or 0 for job in jobs), default=0)
    jobs = [job for job in jobs if (whole(job.get("run_attempt")) or attempt) == attempt]
    return overlay(run, _of_jobs(jobs, attempt)) if jobs else run


def fork_prefix(head: str, base: str) -> str:
    """What goes before a fork's branch, so that its `main` stays out of the project's history."""
    return f"{head.partition('/')[0]}:" if head and base and head != base else ""


def merged(event: str, head: str) -> Origin:
    """A pull request's run tests a merge, of which the API names only the head."""
    return Origin(head=head) if event.startswith("pull_request") else Origin()


def _unwrap(document: object) -> list[Json]:
    if isinstance(document, list):
        return [found for item in document for found in _unwrap(item)]
    if not isinstance(document, dict):
        return []
    if "head_sha" in document or "headSha" in document:
        return [document]
    keys = ("workflow_run", "workflow_runs", "workflow_job", "jobs")
    return _unwrap([at(document, key) for key in keys])


def _of_run(run: Json) -> RunFacts:
    def first(*keys: str) -> str:
        return next(filter(None, (text(run, key) for key in keys)), "")

    fork = fork_prefix(*(text(run, key, "full_name") for key in ("head_repository", "repository")))
    return RunFacts(
        id=first("id", "databaseId"),
        attempt=whole(first("run_attempt", "attempt")),
        commit=first("head_sha", "headSha"),
        branch=fork + first("head_branch", "headBranch"),
        started_at=moment(first("run_started_at", "startedAt", "created_at", "createdAt")),
        url=first("html_url", "url"),
        origin=merged(first("event"), first("head_sha", "headSha")),
    )


def _of_jobs(jobs: list[Json], attempt: int) -> RunFacts:
    # Which job wrote a report is unknown, so labels count only where all jobs agree.
    choices = {tuple(texts(job, "labels")) for job in jobs}
    labels = choices.pop() if len(choices) == 1 else ()
    return RunFacts(
        id=text(jobs[0], "run_id"),
        attempt=attempt or None,
        commit=text(jobs[0], "head_sha"),
        branch=text(jobs[0], "head_branch"),
        started_at=earliest(moment(job.get("started_at")) for job in jobs),
        environment=Environment(labels=labels),
    )
