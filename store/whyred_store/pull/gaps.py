"""What a pull could not get of a run, kept so that a later pull can take it back."""

from __future__ import annotations

from collections.abc import Sequence

from whyred_store.pull.downloads import Upload
from whyred_store.pull.jobs import Job
from whyred_store.pull.loop import Id, PullLedger
from whyred_store.records import Batch, RunFacts, digest
from whyred_store.text import clean

# Stores hold these words, and a later pull finds a gap by how it begins.
RUN_FAILED = "The workflow failed"
LOST = {"expired": "has expired", "too large": "was too large to download"}
#: No later download mends this.
CUT_SHORT = ", so its report may be cut short."
_ENDINGS = {"failed": "failed", "cancelled": "was cancelled", "timed-out": "timed out"}


def ended(job: Job) -> str:
    return f"The job {job.name} {_ENDINGS.get(job.origin.ending, 'passed')}"


def lost(upload: Upload, why: str) -> str:
    return f"The artifact {upload.title} {LOST[why]}."


class Gaps:
    """The log only grows, so each change is a batch with no results. Its facts say whose it is."""

    def __init__(self, ledger: PullLedger, run: Id) -> None:
        self._ledger, self._run = ledger, run
        self.batches: list[Batch] = []

    def open(self, facts: RunFacts, *gaps: str) -> None:
        stored = self._stored(facts)
        self._add(facts, [gap for gap in map(clean, gaps) if gap not in stored], ())

    def close(self, facts: RunFacts, *beginnings: str) -> None:
        self._add(facts, (), self.still_open(facts, *beginnings))

    def still_open(self, facts: RunFacts, *beginnings: str) -> list[str]:
        mendable = (gap for gap in self._stored(facts) if not gap.endswith(CUT_SHORT))
        return [gap for gap in mendable if gap.startswith(tuple(map(clean, beginnings)))]

    def _stored(self, facts: RunFacts) -> list[str]:
        return self._ledger.gaps(self._run, facts.attempt or 1, facts.origin.retry)

    def _add(self, facts: RunFacts, opened: Sequence[str], closed: Sequence[str]) -> None:
        if opened or closed:
            mark = digest(str(facts.origin.retry), *opened, "", *closed)
            batch = Batch(facts=facts, cases=[], reports=(mark,), shards_seen=0)
            batch.gaps, batch.late_files = tuple(opened), tuple(closed)
            self.batches.append(batch)
