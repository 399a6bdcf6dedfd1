"""Turning one workflow run into batches, a set for each of its attempts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from msgspec import structs

from whyred_store.github import actions
from whyred_store.github.actions import WorkflowRun
from whyred_store.github.api import Api, GoneError
from whyred_store.github.jobs import Jobs
from whyred_store.github.ledger import Entry, Ledger
from whyred_store.github.reports import Downloads
from whyred_store.github.uploads import Upload, place
from whyred_store.ingest.facts import cleaned
from whyred_store.ingest.source import Part
from whyred_store.records import Batch, RunFacts, overlay
from whyred_store.text import clean

_RED = ("failure", "timed_out", "startup_failure")


@dataclass(frozen=True)
class Choice:
    """Which artifacts to download."""

    patterns: Sequence[str] = ()
    most_bytes: int = 200_000_000

    def takes(self, name: str) -> bool:
        return any(fnmatchcase(name.casefold(), each.casefold()) for each in self.patterns or "*")


@dataclass
class Haul:
    """What a visit brought. The lists of names are of artifacts."""

    batches: list[Batch] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    expired: list[str] = field(default_factory=list)
    too_large: list[str] = field(default_factory=list)
    not_chosen: list[str] = field(default_factory=list)
    no_reports: list[str] = field(default_factory=list)


class Visit:
    def __init__(
        self, api: Api, run: WorkflowRun, suite: str, ledger: Ledger, folder: Path
    ) -> None:
        self._api, self._run, self._suite, self._ledger = api, run, suite, ledger
        self._downloads = Downloads(folder, ledger.legs(suite))
        self._starts = actions.attempt_starts(api, run)
        self._uploads = place(actions.list_artifacts(api, run), run, self._starts)
        self._fetched: list[Upload] = []
        #: Those that could not be had, and why.
        self._lost: dict[Upload, str] = {}
        self._left: list[Upload] = []
        self._haul = Haul()

    def make(self, choice: Choice) -> tuple[Haul, Entry]:
        run, haul = self._run, self._haul
        for upload in self._new_uploads():
            self._fetch(upload, choice)
        reports = self._downloads.find_reports(self._facts(run.run_attempt))
        haul.no_reports = [upload.name for upload in self._fetched if upload not in reports]
        for attempt in sorted({upload.attempt for upload in reports}):
            self._read(attempt, {u: parts for u, parts in reports.items() if u.attempt == attempt})
        if self._is_red_without_reports():
            gap = "The workflow failed and left no report."
            facts = self._facts(run.run_attempt)
            haul.batches.append(Batch(facts=facts, cases=[], reports=(), gaps=(gap,)))
        done = [u.artifact.id for u in (*self._fetched, *self._lost) if u not in self._left]
        legs = {upload.name: self._downloads.legs[upload.name] for upload in reports}
        is_settled = run.status == "completed" and not self._left
        stored = sorted({batch.facts.attempt or 1 for batch in haul.batches})
        return haul, Entry(run.id, run.run_attempt, self._suite, stored, done, legs, is_settled)

    def _new_uploads(self) -> list[Upload]:
        return [
            each
            for each in self._uploads
            if each.artifact.id not in self._ledger.artifacts
            and not self._ledger.holds_from_elsewhere(self._run, each.attempt)
        ]

    def _fetch(self, upload: Upload, choice: Choice) -> None:
        artifact, haul, target = upload.artifact, self._haul, self._downloads.incoming
        if not choice.takes(artifact.name):
            haul.not_chosen.append(upload.name)
            self._left.append(upload)
            return
        try:
            if artifact.expired:
                raise GoneError
            path, limit = f"artifacts/{artifact.id}/zip", choice.most_bytes
            is_saved = artifact.size_in_bytes <= limit and self._api.download(path, target, limit)
        except GoneError:
            haul.expired.append(upload.name)
            self._lost[upload] = "has expired"
            return
        if is_saved:
            self._downloads.keep(upload)
            self._fetched.append(upload)
        else:
            haul.too_large.append(upload.name)
            self._lost[upload] = "was too large to download"
            self._left.append(upload)

    def _read(self, attempt: int, reports: dict[Upload, list[Part]]) -> None:
        parts = []
        for upload, own in reports.items():
            runner = RunFacts(environment=self._jobs.environment(upload))
            for part in own:
                stated = overlay(self._facts(attempt), part.stated, runner)
                # A job cannot know the start, and its reports must have the same digests there.
                parts.append(replace(part, stated=structs.replace(stated, started_at=None)))
        reading = self._downloads.read(parts)
        self._haul.warnings += [f"Run {self._run.id}: {text}" for text in reading.warnings]
        batches = reading.batches
        for batch in batches:
            shards = batch.facts.shards if attempt == 1 else None  # a re-run may take only some
            batch.facts = structs.replace(
                batch.facts, started_at=self._starts[attempt], shards=shards
            )
        gaps = self._gaps(attempt, list(reports), batches)
        if not batches:
            unread = tuple(reading.warnings)
            batches = [Batch(facts=self._facts(attempt), cases=[], reports=(), gaps=unread)]
        batches[0].gaps += tuple(map(clean, gaps))
        self._haul.batches += batches

    def _gaps(self, attempt: int, reports: list[Upload], batches: list[Batch]) -> list[str]:
        gaps = [
            f"The artifact {upload.artifact.name} {reason}."
            for upload, reason in self._lost.items()
            if upload.attempt == attempt and self._downloads.is_expected(upload)
        ]
        # Reports that were not read in this visit may explain a job's failure.
        unread = [
            upload
            for upload in self._uploads
            if upload not in self._fetched and self._downloads.is_expected(upload)
        ]
        has_failures = any(case.outcome == "failed" for batch in batches for case in batch.cases)
        is_green = self._run.conclusion == "success" and attempt == self._run.run_attempt
        is_explained = has_failures or is_green  # a green run's failed jobs were allowed to fail
        return [*gaps, *self._jobs.gaps(reports, unread, is_explained=is_explained)]

    def _is_red_without_reports(self) -> bool:
        """Leaving such a run out would show the night before, perhaps green, as the latest."""
        run = self._run
        unread = [u for u in self._uploads if u not in self._fetched]
        return (
            run.conclusion in _RED
            and run.run_attempt == 1  # a re-run may have had no test job in it
            and bool(self._downloads.legs)
            and not (self._haul.batches or self._ledger.holds(run, 1))
            and not any(map(self._downloads.is_expected, unread))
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
        )
        return cleaned(facts)

    @cached_property
    def _jobs(self) -> Jobs:
        return Jobs(self._api, actions.list_jobs(self._api, self._run))
