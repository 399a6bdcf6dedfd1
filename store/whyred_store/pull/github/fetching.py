"""What one workflow run has, in all its attempts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from whyred_store.ingest.github_facts import merged
from whyred_store.pull.downloads import Upload
from whyred_store.pull.fetching import RunFetch
from whyred_store.pull.github import actions
from whyred_store.pull.github.actions import Artifact, WorkflowRun
from whyred_store.pull.github.jobs import Jobs
from whyred_store.pull.github.uploads import place
from whyred_store.pull.jobs import Job
from whyred_store.pull.loop import PullLedger, Wanted
from whyred_store.records import Environment, RunFacts
from whyred_store.web import Api, GoneError


class WorkflowFetch(RunFetch):
    def __init__(
        self,
        api: Api,
        run: WorkflowRun,
        suite: str,
        wanted: Wanted,
        ledger: PullLedger,
        folder: Path,
    ) -> None:
        super().__init__(api, run.listed, suite, wanted, ledger, folder)
        self._run = run
        self._starts = actions.attempt_starts(api, run)
        self._artifacts = place(actions.list_artifacts(api, run), run, self._starts)

    @property
    def is_red(self) -> bool:
        return self._run.conclusion in ("failure", "timed_out", "startup_failure")

    def offer_uploads(self) -> None:
        for upload, artifact in self._artifacts.items():
            self.offer(upload, partial(self._save, artifact))

    def list_jobs(self) -> Sequence[Job]:
        return list(self._workflow_jobs.ended.values())

    def makers(self, upload: Upload) -> Sequence[Job]:
        jobs = self._workflow_jobs
        makers = jobs.makers(self._artifacts[upload], upload.attempt)
        return [jobs.ended[each.id] for each in makers if each.id in jobs.ended]

    def facts(self, attempt: int) -> RunFacts:
        run = self._run
        base = self.wanted.own_base if str(run.id) == self.wanted.own_run else ""
        return RunFacts(
            id=str(run.id),
            attempt=attempt,
            suite=self.suite,
            commit=run.head_sha,
            branch=run.branch,
            started_at=self._starts[attempt],
            url=run.html_url,
            origin=replace(merged(run.event, run.head_sha), base=base),
        )

    def environment(self, source: Upload | Job, log: str = "") -> Environment:
        if isinstance(source, Job):
            return self._workflow_jobs.runner_of(source, log)
        return self._workflow_jobs.environment(self._artifacts[source], source.attempt)

    def _save(self, artifact: Artifact, target: Path, limit: int) -> bool:
        if artifact.expired:
            raise GoneError(f"{artifact.name} has expired.")
        path = f"artifacts/{artifact.id}/zip"
        return artifact.size_in_bytes <= limit and self.api.download(path, target, limit)

    @cached_property
    def _workflow_jobs(self) -> Jobs:
        return Jobs(self.api, self._run, self._starts)
