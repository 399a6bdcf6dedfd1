"""Turning one workflow run into batches, a set for each of its attempts."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from msgspec import structs

from whyred_store.ingest.facts import cleaned
from whyred_store.ingest.github_facts import merged
from whyred_store.ingest.source import Part
from whyred_store.pull.github import actions
from whyred_store.pull.github.actions import WorkflowRun
from whyred_store.pull.github.jobs import Jobs
from whyred_store.pull.github.uploads import Downloads, Upload, place
from whyred_store.pull.loop import Fetched, PullLedger, Skip, Wanted
from whyred_store.records import Batch, RunFacts, overlay
from whyred_store.text import clean
from whyred_store.web import Api, GoneError

_RED = ("failure", "timed_out", "startup_failure")
#: The artifacts that could not be had, as a gap words it.
_LOST = {"expired": "has expired", "too large": "was too large to download"}


class RunFetch:
    def __init__(
        self, api: Api, run: WorkflowRun, suite: str, ledger: PullLedger, folder: Path
    ) -> None:
        self._api, self._run, self._suite, self._ledger = api, run, suite, ledger
        self._downloads = Downloads(folder, ledger.legs[suite])
        self._starts = actions.attempt_starts(api, run)
        self._uploads = place(actions.list_artifacts(api, run), run, self._starts)
        self._downloaded: list[Upload] = []
        self._skipped: dict[Upload, Skip] = {}
        self._fetched = Fetched(suite=suite)

    def make(self, wanted: Wanted) -> Fetched:
        run, fetched = self._run, self._fetched
        for upload in filter(self._is_new, self._uploads):
            if skip := self._download(upload, wanted):
                self._skipped[upload] = skip
            else:
                self._downloaded.append(upload)
        reports = self._downloads.find_reports(self._facts(run.run_attempt))
        for attempt in sorted({upload.attempt for upload in reports}):
            self._read(attempt, {u: parts for u, parts in reports.items() if u.attempt == attempt})
        if self._is_red_without_reports():
            gap = "The workflow failed and left no report."
            fetched.batches.append(self._empty_batch(run.run_attempt, gap))
        fetched.skipped = [(upload.name, why) for upload, why in self._skipped.items()]
        fetched.skipped += [(u.name, "no reports") for u in self._downloaded if u not in reports]
        # Other flags may yet fetch the rest of those skipped.
        expired = [upload for upload, why in self._skipped.items() if why == "expired"]
        fetched.is_settled = len(expired) == len(self._skipped)
        fetched.artifacts = [upload.artifact.id for upload in (*self._downloaded, *expired)]
        fetched.legs = {upload.name: self._downloads.legs[upload.name] for upload in reports}
        return fetched

    def _is_new(self, upload: Upload) -> bool:
        is_held = self._ledger.holds_from_elsewhere(self._run.id, upload.attempt)
        return not is_held and upload.artifact.id not in self._ledger.artifacts

    def _download(self, upload: Upload, wanted: Wanted) -> Skip | None:
        artifact, limit, target = upload.artifact, wanted.most_bytes, self._downloads.incoming
        if not wanted.takes(artifact.name):
            return "not chosen"
        if artifact.expired:
            return "expired"
        try:
            path = f"artifacts/{artifact.id}/zip"
            if artifact.size_in_bytes > limit or not self._api.download(path, target, limit):
                return "too large"
        except GoneError:
            return "expired"
        self._downloads.keep(upload)
        return None

    def _read(self, attempt: int, reports: dict[Upload, list[Part]]) -> None:
        parts = []
        for upload, own in reports.items():
            runner = RunFacts(environment=self._jobs.environment(upload))
            for part in own:
                stated = overlay(self._facts(attempt), part.stated, runner)
                # A job cannot know the start, and its reports must have the same digests there.
                parts.append(replace(part, stated=structs.replace(stated, started_at=None)))
        reading = self._downloads.read(parts)
        self._fetched.warnings += [f"Run {self._run.id}: {text}" for text in reading.warnings]
        batches = reading.batches
        for batch in batches:
            shards = batch.facts.shards if attempt == 1 else None  # a re-run may take only some
            batch.facts = structs.replace(
                batch.facts, started_at=self._starts[attempt], shards=shards
            )
        batches = batches or [self._empty_batch(attempt, *reading.warnings)]
        batches[0].gaps += tuple(map(clean, self._gaps(attempt, list(reports), batches)))
        self._fetched.batches += batches

    def _empty_batch(self, attempt: int, *gaps: str) -> Batch:
        return Batch(facts=self._facts(attempt), cases=[], reports=(), gaps=gaps)

    def _unread(self) -> list[Upload]:
        """Those that may hold reports, but were not downloaded this time."""
        rest = (upload for upload in self._uploads if upload not in self._downloaded)
        return list(filter(self._downloads.is_expected, rest))

    def _gaps(self, attempt: int, reports: list[Upload], batches: list[Batch]) -> list[str]:
        gaps = [
            f"The artifact {upload.artifact.name} {_LOST[why]}."
            for upload, why in self._skipped.items()
            if why in _LOST and upload.attempt == attempt and self._downloads.is_expected(upload)
        ]
        has_failures = any(case.outcome == "failed" for batch in batches for case in batch.cases)
        is_green = self._run.conclusion == "success" and attempt == self._run.run_attempt
        is_explained = has_failures or is_green  # a green run's failed jobs were allowed to fail
        # Reports that were not read this time may explain a job's failure.
        return [*gaps, *self._jobs.gaps(reports, self._unread(), is_explained=is_explained)]

    def _is_red_without_reports(self) -> bool:
        """Leaving such a run out would show the night before, perhaps green, as the latest."""
        run = self._run
        return (
            run.conclusion in _RED
            and run.run_attempt == 1  # a re-run may have had no test job in it
            and bool(self._downloads.legs)
            and not (self._fetched.batches or self._ledger.holds(run.id, 1))
            and not self._unread()
        )

    def _facts(self, attempt: int) -> RunFacts:
        run = self._run
        facts = RunFacts(
            id=str(run.id),
            attempt=attempt,
            suite=self._suite,
            commit=run.head_sha,
            branch=run.branch,
            started_at=self._starts[attempt],
            url=run.html_url,
            origin=merged(run.event, run.head_sha),
        )
        return cleaned(facts)

    @cached_property
    def _jobs(self) -> Jobs:
        return Jobs(self._api, actions.list_jobs(self._api, self._run))
