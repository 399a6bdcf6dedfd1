"""Reading a job's log as the results of that job."""

from __future__ import annotations

import re
from pathlib import Path

from msgspec.structs import replace

from whyred_store.ingest import Reading, plan, read
from whyred_store.pull.downloads import reworded
from whyred_store.pull.jobs import Job
from whyred_store.records import JOB, Batch, RunFacts

#: As much of a log as tells where its job ran.
HEAD_BYTES = 16 * 1024
_OWN_COMMAND = re.compile(rb"whyred (?:pull|classify)\b")


def read_log(file: Path, job: Job, facts: RunFacts) -> Reading:
    """Messages name the job, as the file will be gone."""
    sources = plan([file], facts, group="one").sources
    reading = read(sources[0]) if sources else Reading()
    for batch in reading.batches:
        # The log may show only a shared library's checkout, and the run must stay in one piece.
        batch.facts = replace(batch.facts, commit=facts.commit, branch=facts.branch)
    return reworded(reading, lambda text: text.replace(str(file), f"The log of {job.name}"))


def leave_passes_to_reports(batch: Batch) -> None:
    origin = batch.facts.origin
    notes = tuple(replace(note, vouches=(), passed=0, skipped=0) for note in origin.logs)
    batch.facts = replace(batch.facts, origin=replace(origin, logs=notes))
    batch.cases = [case for case in batch.cases if case.outcome == "failed"]


def move_tests_to(leg: str, batch: Batch) -> None:
    """Give tests the variant that their job's reports give them, and with it their history."""
    for case in batch.cases:
        if case.classname != JOB:
            case.variant = f"{leg}{case.variant.removeprefix(batch.facts.variant)}".strip()


def head_of(file: Path) -> str:
    with file.open("rb") as stream:
        return stream.read(HEAD_BYTES).decode(errors="replace")


def failed_tests(batches: list[Batch]) -> set[tuple[str, str]]:
    cases = (case for batch in batches for case in batch.cases if case.outcome == "failed")
    return {(case.classname, case.name) for case in cases}


def is_own_verdict(file: Path, batches: list[Batch]) -> bool:
    """Whether the job failed as whyred told it to, on account of what other jobs did."""
    if {classname for classname, _ in failed_tests(batches)} != {JOB}:
        return False
    with file.open("rb") as stream:
        return any(map(_OWN_COMMAND.search, iter(lambda: stream.readline(1 << 20), b"")))
