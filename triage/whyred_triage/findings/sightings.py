"""What the findings need of each judged run of the default branch, small enough to cache."""

from __future__ import annotations

from datetime import datetime
from functools import lru_cache

from msgspec import Struct, msgpack
from msgspec.structs import replace

from whyred_store.log.schema import FailureRow
from whyred_store.records import JOB, TestId, digest, digest_bytes
from whyred_store.runs import Run
from whyred_triage.diagnosis.digests import exact_words
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.findings.exchange import find_exchange, find_place
from whyred_triage.findings.exhibits import has_proof
from whyred_triage.findings.marks import source_marks
from whyred_triage.findings.model import Aside
from whyred_triage.findings.severity import Rating, rate
from whyred_triage.judge import Judge
from whyred_triage.judgement import Judgement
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
    test_file: str
    #: Zero until the failure has settled.
    gist: int

    @property
    def fingerprint(self) -> str:
        declared = self.rating.severity if self.rating.source == "declared" else None
        return _fingerprint(self.place, self.signature, declared or "", self.rating.category)


@lru_cache(8192)  # a bug has the same ones night after night
def _fingerprint(*parts: str) -> str:
    return f"{digest(*parts) % 2**64:016x}"


class Seen(Struct, frozen=True):
    #: Problem by problem, the most telling first.
    sightings: tuple[Sighting, ...] = ()
    asides: tuple[Aside, ...] = ()


def is_mainline(run: Run, judge: Judge) -> bool:
    """Whether it ran committed code of the default branch."""
    return not run.tree and run.branch in ("", judge.default_branch)


def code_read(run: Run, judge: Judge) -> str:
    """The commit whose source stands for the run's: its own, or else what is checked out."""
    checkout = judge.checkout
    if commit := checkout.resolve(run.commit):
        return commit
    branch = checkout.default_branch
    return " ".join(map(checkout.resolve, ("HEAD", branch, f"origin/{branch}")))


def may_be_a_bug(judgement: Judgement) -> bool:
    is_grave = judgement.lane == "needs-you" or judgement.origin == "inherited"
    return is_grave and judgement.kind in ("REAL_BUG", None)


def sight(judgement: Judgement, run: Run, judge: Judge) -> Sighting:
    case, diagnosis = judgement.case, judgement.diagnosis
    read, recording = judge.history.attachment, diagnosis.recording
    exchange = find_exchange(case, read, recording)
    suspect = judgement.culprit if judgement.kind else None
    files, proof = suspect.files if suspect else (), judgement.proof
    file, line = _origin(judgement, run, judge)
    has_settled = _has_settled(judgement, judge)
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
        test_file=judgement.file,
        gist=gist(case, diagnosis, judgement.file, run, judge) if has_settled else 0,
    )


def _origin(judgement: Judgement, run: Run, judge: Judge) -> tuple[str, int | None]:
    """The innermost frame that is in the repository, else the test."""
    for frame in reversed(judgement.diagnosis.frames):
        if not frame.library and (file := judge.checkout.find(run.commit, frame.path)):
            return file, frame.line
    return judgement.file, judgement.line


def gist(case: FailureRow, diagnosis: Diagnosis, test_file: str, run: Run, judge: Judge) -> int:
    """Changes with anything that could set a failure apart from the others of its file."""
    exchange = find_exchange(case, judge.history.attachment)
    source = judge.checkout.project(run.commit).tree.key(test_file)
    said = replace(diagnosis, message="", headline=exact_words(diagnosis))
    shown = find_place(case, exchange), bool(exchange.response), bool(case.attachments)
    parts = said, shown, source, case.file, case.line, case.properties
    return digest_bytes(msgpack.encode(parts))


def _has_settled(judgement: Judgement, judge: Judge) -> bool:
    """It has lasted too long for a flake, and no other failure or machine can explain it."""
    case, diagnosis = judgement.case, judgement.diagnosis
    may_be_shared = diagnosis.ran_out_of_time or diagnosis.cut_off or diagnosis.outage
    return (
        judgement.repeats > judge.settings.plausible_streak
        and judgement.verdict in ("defect", "flake-of-unknown-cause")
        and not (may_be_shared or diagnosis.generic or case.attachments or case.classname == JOB)
    )
