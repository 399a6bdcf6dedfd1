"""What one pipeline has, with every try of its jobs."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path

from whyred_store.pull.downloads import Upload, file_name, has_reports
from whyred_store.pull.fetching import RunFetch
from whyred_store.pull.gitlab import gzipped
from whyred_store.pull.gitlab.pipelines import ParsedReport, Pipeline, PipelineJob, list_jobs
from whyred_store.pull.jobs import Job
from whyred_store.pull.loop import Id, PullLedger, Wanted
from whyred_store.pull.results import write_junit
from whyred_store.records import Environment, Origin, RunFacts, split
from whyred_store.refs import TAG
from whyred_store.web import Api, GoneError

_IMAGE = re.compile(r"Using (?:Docker|Kubernetes) executor with image (\S+) \.\.\.")


class PipelineFetch(RunFetch):
    def __init__(
        self,
        api: Api,
        pipeline: Pipeline,
        branch_of: Callable[[str], str],
        wanted: Wanted,
        ledger: PullLedger,
        folder: Path,
    ) -> None:
        super().__init__(api, pipeline.listed, wanted.suite, wanted, ledger, folder)
        self._pipeline, self._branch_of = pipeline, branch_of
        self._all = list_jobs(api, pipeline)
        self._last = {job.name: job for job in self._all}
        counted = [j for j in self._all if j.ending and not self._last[j.name].allow_failure]
        # A pipeline that was cancelled while it queued tested nothing.
        is_void = pipeline.status == "canceled" and not any(job.started_at for job in counted)
        self._tries: dict[Id, PipelineJob] = {} if is_void else {job.id: job for job in counted}
        self._ended = {job.id: self._job(job) for job in self._tries.values()}
        self._made_by: dict[Upload, list[PipelineJob]] = {}

    @property
    def is_red(self) -> bool:
        return self._pipeline.status == "failed"

    def offer_uploads(self) -> None:
        for group in split(self._tries.values(), lambda job: job.group):
            unserved = [job for job in group if not self._offer_files(job)]
            if last := [job for job in unserved if job is self._last[job.name]]:
                self._offer_parsed(last)

    def list_jobs(self) -> Sequence[Job]:
        return list(self._ended.values())

    def makers(self, upload: Upload) -> Sequence[Job]:
        return [self._ended[job.id] for job in self._made_by[upload]]

    def facts(self, attempt: int) -> RunFacts:
        pipeline, job = self._pipeline, next(iter(self._all), None)
        parents = job.commit.parent_ids if job and job.commit and pipeline.is_of_merge else None
        base, head = parents if parents and len(parents) == 2 else ("", "")
        ref = TAG + pipeline.ref if job and job.tag else pipeline.ref
        return RunFacts(
            id=str(pipeline.id),
            suite=self.suite,
            commit=pipeline.sha,
            branch=self._branch_of(pipeline.merge_request) if pipeline.merge_request else ref,
            started_at=pipeline.created_at,
            url=pipeline.web_url,
            origin=Origin(head=head, base=base),
        )

    def environment(self, source: Upload | Job, log: str = "") -> Environment:
        job = self._tries[source.id] if isinstance(source, Job) else self._made_by[source][0]
        image, machine = _IMAGE.search(log), job.runner_manager
        system = machine.platform if machine else None
        return Environment(os=system or "", image=image[1] if image else "")

    def _job(self, job: PipelineJob) -> Job:
        before = [each for each in self._all if each.name == job.name and each.id < job.id]
        return Job(
            id=job.id,
            name=job.name,
            variant=job.group,
            origin=Origin(job=job.group, shards=job.shards, retry=job.id, ending=job.ending),
            log=f"jobs/{job.id}/trace" if job.started_at else "",
            retries=before[-1].id if before else None,
        )

    def _offer_files(self, job: PipelineJob) -> bool:
        """False if it has a JUnit report that the server does not hand over as a file."""
        is_junit = bool(job.artifact("junit"))
        if not is_junit and not job.artifact("archive"):
            return True
        upload = self._upload(job.id, [job], job.shards)
        save = partial(self._save_junit if is_junit else self._save_archive, job)
        is_last = job is self._last[job.name]
        # An earlier try's log will do in place of its report.
        return self.offer(upload, save, has_substitute=is_junit) or not (is_junit and is_last)

    def _offer_parsed(self, shards: list[PipelineJob]) -> None:
        upload = self._upload(f"report-{shards[-1].id}", shards, ())
        self.offer(upload, partial(self._save_parsed, shards[0].group))

    def _upload(self, number: Id, jobs: list[PipelineJob], shards: tuple[str, ...]) -> Upload:
        job = jobs[-1]
        upload = Upload(
            id=number,
            title=job.name if shards else job.group,
            name=file_name(" shard-".join((job.group, *shards))),
            origin=Origin(job=job.group, shards=shards, retry=job.id),
            holds_reports=bool(job.artifact("junit")),
        )
        self._made_by[upload] = jobs
        return upload

    def _save_archive(self, job: PipelineJob, target: Path, limit: int) -> bool:
        archive = job.artifact("archive")
        is_small = not archive or (archive.size or 0) <= limit
        return is_small and self.api.download(f"jobs/{job.id}/artifacts", target, limit)

    def _save_junit(self, job: PipelineJob, target: Path, limit: int) -> bool:
        served = self.folder / "served.zip"
        if not self.api.download(f"jobs/{job.id}/artifacts?file_type=junit", served, limit):
            return False
        if gzipped.is_gzip(served):
            return gzipped.as_zip(served, target)
        # An older server ignores the parameter, and sends what `artifacts:paths` lists.
        if not has_reports(served):
            raise GoneError("The archive holds no report.")
        served.replace(target)
        return True

    def _save_parsed(self, name: str, target: Path, limit: int) -> bool:
        if not self._parsed:
            return False
        suites = [each for each in self._parsed.test_suites if each.name == name]
        if not any(suite.test_cases for suite in suites):
            raise GoneError("The pipeline's test report does not have it.")
        write_junit(target, [(None, (case.result for case in s.test_cases)) for s in suites])
        return True

    @cached_property
    def _parsed(self) -> ParsedReport | None:
        """None if it is too large."""
        path, file = f"pipelines/{self._pipeline.id}/test_report", self.folder / "parsed.json"
        if not self.api.download(path, file, self.wanted.most_bytes):
            return None
        return self.api.decode(file.read_bytes(), ParsedReport)
