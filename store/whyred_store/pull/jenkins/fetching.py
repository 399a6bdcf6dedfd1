"""What one build has: a single job, with a test report or only a log."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from whyred_store.pull.downloads import Upload, file_name
from whyred_store.pull.fetching import RunFetch
from whyred_store.pull.jenkins.builds import REPORT, Build, ParsedReport, ReportedSuite
from whyred_store.pull.jobs import Job
from whyred_store.pull.loop import ListedRun, PullLedger, Wanted
from whyred_store.pull.results import write_junit
from whyred_store.records import JobEnding, Origin, RunFacts, overlay, split
from whyred_store.web import Api, GoneError

_ENDINGS: dict[str | None, JobEnding] = {"SUCCESS": "passed", "ABORTED": "cancelled"}


@dataclass(frozen=True)
class FoundBuild:
    build: Build
    #: The API's path for it.
    path: str
    #: The job's full name, and the same less the branch that a multibranch project adds.
    job: str
    project: str
    code: RunFacts

    @property
    def listed(self) -> ListedRun:
        build = self.build
        state = build.is_finished, build.result == "SUCCESS"
        return ListedRun(f"{self.job}-{build.number}", build.started_at, *state, self.project)


class BuildFetch(RunFetch):
    def __init__(
        self, api: Api, found: FoundBuild, wanted: Wanted, ledger: PullLedger, folder: Path
    ) -> None:
        super().__init__(api, found.listed, wanted.suite, wanted, ledger, folder)
        self._found, self._id = found, found.listed.id
        self._is_imported = ledger.holds_from_elsewhere(self._id, 1)
        self._job = Job(
            id=self._id,
            name=found.project,
            variant=found.project.rpartition("/")[2],
            origin=Origin(ending=_ENDINGS.get(found.build.result, "failed")),
            log=f"{found.path}consoleText",
        )

    @property
    def is_red(self) -> bool:
        return not self._job.has_passed

    def offer_uploads(self) -> None:
        if self._is_imported or not self._found.build.has_report:
            return
        path, file = self._found.path + REPORT, self.folder / "parsed.json"
        try:
            is_whole = self.api.download(path, file, self.wanted.most_bytes)
        except GoneError:
            return
        if not is_whole:
            self.offer(self._upload(""), lambda target, limit: False)
            return
        # Stages that ran the same tests are legs, as artifacts would be.
        placed = self.api.decode(file.read_bytes(), ParsedReport).placed()
        for stage in split(placed, lambda each: each[0]):
            self.offer(self._upload(stage[0][0]), partial(_save, [suite for _, suite in stage]))

    def list_jobs(self) -> Sequence[Job]:
        return [self._job]

    def makers(self, upload: Upload) -> Sequence[Job]:
        return [self._job]

    def facts(self, attempt: int) -> RunFacts:
        found = self._found
        own = RunFacts(
            id=str(self._id),
            suite=self.suite,
            started_at=found.build.started_at,
            url=found.build.url,
            origin=Origin(job=found.job),
        )
        return overlay(own, found.code)

    def _upload(self, stage: str) -> Upload:
        name = file_name(stage or "tests")
        return Upload(id=f"{self._id}/{stage}", title="testReport", name=name, holds_reports=True)


def _save(suites: Sequence[ReportedSuite], target: Path, limit: int) -> bool:
    write_junit(target, [(suite.name, (case.result for case in suite.cases)) for suite in suites])
    return True
