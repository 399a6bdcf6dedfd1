"""Grouping a run's failures by cause."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from hashlib import sha256

from msgspec import Struct

from whyred_triage.checkout.model import Suspect
from whyred_triage.evidence.model import Evidence
from whyred_triage.judgement import LANES, VERDICT_WORDS, Judgement, Problem, Verdict
from whyred_triage.wording import short

_CONFIDENCES = ("high", "medium", "low", None)
_UNEXPLAINED = ("flake-of-unknown-cause", "INSUFFICIENT_HISTORY")


class Cause(Struct, frozen=True):
    #: The same from run to run while the cause lasts.
    key: str
    joined_by: str

    @property
    def id(self) -> str:
        return sha256(self.key.encode()).hexdigest()[:8]


def find_causes(
    verdicts: Mapping[Evidence, Verdict], suspects: Mapping[Evidence, tuple[Suspect, ...]]
) -> dict[Evidence, Cause]:
    found = {
        each: _named_cause(each, verdict, suspects[each]) for each, verdict in verdicts.items()
    }
    # A test that is too new to judge, or quarantined, still belongs with those it fails like.
    by_error = {
        each.diagnosis.cause: cause for each, cause in found.items() if cause and _specific(each)
    }
    causes = {}
    for each, cause in found.items():
        may_join = verdicts[each] in _UNEXPLAINED or each.diagnosis.outage
        joined = by_error.get(each.diagnosis.cause) if may_join and _specific(each) else None
        causes[each] = cause or joined or _error_as_cause(each)
    return causes


def _named_cause(failure: Evidence, verdict: Verdict, suspects: Sequence[Suspect]) -> Cause | None:
    if verdict == "defect" and suspects and not failure.proximity.dirty:
        commit = suspects[0].commit
        return Cause(f"commit {commit}", f"one suspect commit, {short(commit)}")
    cut_off_by_drift = verdict == "flaky-known" and failure.in_outage
    if failure.drift and (verdict == "environment-drift" or cut_off_by_drift):
        return Cause(
            f"drift {failure.drift.field} {failure.drift.new}", f"one change, {failure.drift}"
        )
    if failure.overloaded:
        batch = failure.record.timeline.now.batch.batch
        return Cause(f"overload {batch}", "one overloaded runner")
    if failure.in_outage:
        return Cause(f"outage {failure.record.first_red.run.label}", "one outage")
    return None


def _specific(failure: Evidence) -> bool:
    """Any two slow tests time out alike, so that says no more than "exit code 1" does."""
    return not failure.diagnosis.generic and not failure.diagnosis.ran_out_of_time


def _error_as_cause(failure: Evidence) -> Cause:
    diagnosis, case = failure.diagnosis, failure.case
    if _specific(failure):
        return Cause(f"error {diagnosis.cause}", "one error, raised at one place")
    if diagnosis.generic:
        return Cause(f"test {case.key}", "one test and its subtests")
    function = case.name.partition("[")[0]
    return Cause(
        f"signature {diagnosis.signature} {case.classname} {function}", "one test, one signature"
    )


def form_problems(judgements: Sequence[Judgement], causes: Mapping[str, Cause]) -> list[Problem]:
    """Sorted by who must act, then by size."""
    groups = defaultdict(list)
    for judgement in judgements:
        groups[judgement.problem, judgement.verdict, judgement.lane].append(judgement)
    problems = [
        Problem(
            id=problem,
            verdict=verdict,
            lane=lane,
            joined_by=causes[problem].joined_by if len(members) > 1 else "",
            failures=_most_telling_first(members),
        )
        for (problem, verdict, lane), members in groups.items()
    ]
    verdicts = list(VERDICT_WORDS)
    return sorted(
        problems,
        key=lambda p: (
            LANES.index(p.lane),
            -len(p.failures),
            verdicts.index(p.verdict),
            p.lead.test,
        ),
    )


def _most_telling_first(members: list[Judgement]) -> tuple[Judgement, ...]:
    sharing = Counter(member.diagnosis.cause for member in members)

    def rank(member: Judgement) -> tuple[bool, bool, int, int, str]:
        return (
            member.diagnosis.generic,
            member.kind == "STALE_TEST",
            _CONFIDENCES.index(member.confidence),
            -sharing[member.diagnosis.cause],
            member.test,
        )

    return tuple(sorted(members, key=rank))
