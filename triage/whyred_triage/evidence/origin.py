"""Whose a branch's failure is: its own, or inherited from its base."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from whyred_store.log.schema import FailureRow
from whyred_store.readers.job_log.excerpt import line_digest
from whyred_store.readers.job_log.signs import weight
from whyred_store.records import JOB
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.evidence.inference import is_from_a_log
from whyred_triage.evidence.model import Comparison, Evidence
from whyred_triage.evidence.spellings import same_test
from whyred_triage.lineage import Base


class Origins:
    def __init__(
        self,
        base: Base,
        failures: Sequence[FailureRow],
        diagnose: Callable[[FailureRow], Diagnosis],
        checkout: Checkout,
    ) -> None:
        """`failures` are the base's."""
        self._base, self._diagnose, self._checkout = base, diagnose, checkout
        self._failed = {case.key: case for case in failures if case.outcome == "failed"}
        self._has_logs = any(map(is_from_a_log, failures))

    def compare(self, failure: Evidence) -> Evidence:
        """Before suspects are weighed: for a new failure, the branch's commits are in question."""
        then = self.counterpart(failure.case)
        if then and self._is_same(then, failure):
            words = self._diagnose(then).message == failure.diagnosis.message
            return replace(failure, comparison=Comparison(self._base, "inherited", True, words))
        failure = replace(failure, comparison=Comparison(self._base, "new", bool(then), False))
        run, proximity = failure.record.timeline.now.run, failure.proximity
        start = self._base.run.commit or self._base.fork
        green = failure.record.last_green
        is_narrow = green and green.run.commit in {start, *self._base.own_commits}
        if (is_narrow and proximity.exact) or not (start and run.commit):
            return failure
        changes = self._checkout.changes(failure.reach, start, run.commit)
        wide = replace(proximity, range=changes, since_green=changes, blamed=changes, exact=True)
        return replace(failure, proximity=wide)

    def counterpart(self, case: FailureRow) -> FailureRow | None:
        if case.key in self._failed or not (self._has_logs or is_from_a_log(case)):
            return self._failed.get(case.key)
        return next(iter(same_test(case.test, list(self._failed.values()))), None)

    def _is_same(self, then: FailureRow, now: Evidence) -> bool:
        error = self._diagnose(then)
        if now.case.classname == JOB:
            # A step's signature is of one error, and a branch may add its own behind that.
            known = set(map(line_digest, then.output.split("\n")))
            errors = filter(weight, now.case.output.split("\n"))
            if not known.issuperset(map(line_digest, errors)):
                return False
        if is_from_a_log(then) != is_from_a_log(now.case):
            return error.is_like(now.diagnosis)
        return error.signature == now.diagnosis.signature


def with_own_suspects(failure: Evidence) -> Evidence:
    """A new failure's suspects are the branch's. Others keep their share, which no one gains."""
    comparison = failure.comparison
    if not (comparison and comparison.origin == "new" and comparison.base.own_commits):
        return failure
    own = tuple(each for each in failure.suspects if each.commit in comparison.base.own_commits)
    rival = next((each for each in failure.suspects[:1] if each not in own), None)
    return replace(failure, suspects=own, comparison=replace(comparison, rival=rival))
