"""What the findings need of each judged run of the default branch, small enough to cache."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import partial

from msgspec import Struct

from whyred_store.records import TestId, digest
from whyred_store.runs import Run
from whyred_triage.findings.cache import Cache
from whyred_triage.findings.exchange import find_exchange, find_place
from whyred_triage.findings.exhibits import has_proof
from whyred_triage.findings.marks import source_marks
from whyred_triage.findings.model import Aside
from whyred_triage.findings.severity import Rating, rate
from whyred_triage.judge import Judge
from whyred_triage.judgement import Judgement, Triage
from whyred_triage.proofs import statement


class Sighting(Struct, frozen=True, gc=False, array_like=True, kw_only=True):
    """A failure that is a real bug, or may be one that is already known."""

    test: TestId
    key: int
    batch: int
    #: Only a REAL_BUG opens a finding. Any other failure can only join one that its test has.
    is_bug: bool
    problem: str
    title: str
    signature: str
    place: str
    rating: Rating
    #: It has a response, a screenshot or a snapshot.
    proof: bool
    suspect: str
    suspect_subject: str
    suspect_files: tuple[str, ...]
    owners: tuple[str, ...]
    file: str
    line: int | None
    rerun: str
    red_since: datetime
    was_green: bool
    repeated: bool
    load_error: bool
    raised: bool
    #: What trials of its test showed, in a sentence.
    trials: str

    @property
    def fingerprint(self) -> str:
        declared = self.rating.severity if self.rating.source == "declared" else None
        parts = self.place, self.signature, declared or "", self.rating.category
        return f"{digest(*parts) % 2**64:016x}"


class Seen(Struct, frozen=True):
    #: Problem by problem, the most telling first.
    sightings: tuple[Sighting, ...] = ()
    asides: tuple[Aside, ...] = ()


def is_mainline(run: Run, judge: Judge) -> bool:
    """Whether it ran committed code of the default branch."""
    return not run.tree and run.branch in ("", judge.default_branch)


def judge_mainline(judge: Judge, cache: Cache) -> Iterator[tuple[Run, Seen]]:
    """Oldest first, each on what was known that day, so that later runs never change it."""
    past, proofs = 0, defaultdict(list)
    for at, proof in judge.proofs:
        proofs[proof.streak.suite, proof.streak.first_red].append(str(at))
    for run in judge.history.runs:
        # A verdict depends on all earlier runs, their proofs, and which commits the clone has.
        commit = judge.checkout.resolve(run.commit)
        batches = (str(row.batch) for row in run.batches)
        past = digest(str(past), commit, *batches, *proofs[run.suite, run.label])
        if run.coverage == "verify" or not is_mainline(run, judge):
            continue
        if not run.failed:
            yield run, Seen()
            continue
        key = f"run {past} {judge.default_branch} {code_read(run, judge)}"
        yield run, cache.get(key, Seen, partial(_look_at, run, judge))


def code_read(run: Run, judge: Judge) -> str:
    """The commit whose source stands for the run's: its own, or else what is checked out."""
    checkout = judge.checkout
    if commit := checkout.resolve(run.commit):
        return commit
    branch = checkout.default_branch
    return " ".join(map(checkout.resolve, ("HEAD", branch, f"origin/{branch}")))


def _look_at(run: Run, judge: Judge) -> Seen:
    triage = judge.judge(run, hindsight=False, all_proofs=True)
    wanted = [each for each in triage.failures if may_be_a_bug(each)]
    sightings = tuple(sight(each, triage.run, judge) for each in wanted)
    return Seen(sightings, tuple(_asides(triage)))


def may_be_a_bug(judgement: Judgement) -> bool:
    return judgement.lane == "needs-you" and judgement.kind in ("REAL_BUG", None)


def sight(judgement: Judgement, run: Run, judge: Judge) -> Sighting:
    case, diagnosis = judgement.case, judgement.diagnosis
    read, recording = judge.history.attachment, diagnosis.recording
    exchange = find_exchange(case, read, recording)
    suspect = judgement.culprit if judgement.kind else None
    files, proof = suspect.files if suspect else (), judgement.proof
    file, line = _origin(judgement, run, judge)
    return Sighting(
        test=case.test,
        key=case.key,
        batch=case.batch,
        is_bug=judgement.kind == "REAL_BUG",
        problem=judgement.problem,
        title=diagnosis.headline or f"{case.name} fails",
        signature=judgement.signature,
        place=find_place(case, exchange, recording) or (files[0] if files else file),
        rating=rate(case, source_marks(judge.checkout, run.commit, judgement.file, case)),
        proof=has_proof(case, exchange, read, recording),
        suspect=suspect.commit if suspect else "",
        suspect_subject=suspect.subject if suspect else "",
        suspect_files=files,
        owners=judgement.owners,
        file=file,
        line=line,
        rerun=judgement.rerun,
        red_since=judgement.first_red.started_at,
        was_green=judgement.last_green is not None,
        repeated=judgement.repeats > 1 or bool(proof and (proof.reproduced or proof.culprit)),
        load_error=diagnosis.load_error,
        raised=diagnosis.mode != "assertion",
        trials=statement(proof, own=False) if proof else "",
    )


def _origin(judgement: Judgement, run: Run, judge: Judge) -> tuple[str, int | None]:
    """The innermost frame that is in the repository, else the test."""
    for frame in reversed(judgement.diagnosis.frames):
        if not frame.library and (file := judge.checkout.find(run.commit, frame.path)):
            return file, frame.line
    return judgement.file, judgement.line


def _asides(triage: Triage) -> Iterator[Aside]:
    for problem in triage.problems:
        for kind in ("STALE_TEST", "ENVIRONMENT_ISSUE"):
            if members := [each for each in problem.failures if each.kind == kind]:
                lead, tests = members[0], tuple(each.test for each in members)
                yield Aside(kind, lead.diagnosis.headline, lead.why, lead.first_red.label, tests)
