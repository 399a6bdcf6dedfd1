"""Whose a branch's failure is: its own, or inherited from its base."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from whyred_store.log.schema import FailureRow
from whyred_store.records import JOB
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.checkout.model import Changes, Closeness
from whyred_triage.diagnosis.digests import exact_words
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.diagnosis.reading import diagnose
from whyred_triage.evidence.inference import is_from_a_log
from whyred_triage.evidence.model import Comparison, Evidence
from whyred_triage.evidence.proximity import live
from whyred_triage.evidence.spellings import same_test
from whyred_triage.lineage import Base
from whyred_triage.settings import Settings


class Origins:
    def __init__(
        self,
        base: Base,
        failures: Sequence[FailureRow],
        diagnose: Callable[[Sequence[FailureRow]], list[Diagnosis]],
        checkout: Checkout,
    ) -> None:
        """`failures` are the base's."""
        self._base, self._diagnose, self._checkout = base, diagnose, checkout
        self._failed = {case.key: case for case in failures if case.outcome == "failed"}
        self._has_logs = any(map(is_from_a_log, failures))

    def compare(self, failure: Evidence) -> Evidence:
        """Before suspects are weighed: for a new failure, the branch's commits are in question."""
        run, proximity = failure.record.timeline.now.run, failure.proximity
        start = self._base.run.commit or self._base.fork
        changes = self._checkout.changes(failure.reach, start, run.commit)
        then = self._counterpart(failure.case)
        if then and self._is_same(then, failure):
            words = exact_words(self._diagnose([then])[0]) == exact_words(failure.diagnosis)
            if not self._may_be_another(failure, changes, same_words=words):
                return replace(failure, comparison=Comparison(self._base, "inherited", True, words))
        failure = replace(failure, comparison=Comparison(self._base, "new", bool(then), False))
        green = failure.record.last_green
        is_narrow = green and green.run.commit in {start, *self._base.own_commits}
        if (is_narrow and proximity.exact) or not (start and run.commit):
            return failure
        wide = replace(proximity, range=changes, since_green=changes, blamed=changes, exact=True)
        return replace(failure, proximity=wide)

    def _counterpart(self, case: FailureRow) -> FailureRow | None:
        if case.key in self._failed or not (self._has_logs or is_from_a_log(case)):
            return self._failed.get(case.key)
        return next(iter(same_test(case.test, list(self._failed.values()))), None)

    def _is_same(self, then: FailureRow, now: Evidence) -> bool:
        """A signature is of one error, and a branch may add its own behind that."""
        [error] = self._diagnose([then])
        if now.case.classname == JOB:
            if not _error_lines(now.case) <= _error_lines(then):
                return False
        elif len(now.case.failures) > 1 and not (
            _signatures(now.case, now.settings) <= _signatures(then, now.settings)
        ):
            return False
        if error.signature == now.diagnosis.signature:
            return True
        # A log and a report may give one error with other frames.
        is_mixed = is_from_a_log(then) != is_from_a_log(now.case)
        return (
            is_mixed and error.headline == now.diagnosis.headline and error.is_like(now.diagnosis)
        )

    def _may_be_another(self, failure: Evidence, changes: Changes, *, same_words: bool) -> bool:
        """Where the branch changed the test's code, only a steady, identical failure is not its."""
        near = {each.commit for each in live(changes, Closeness.INDIRECT)}
        if near.isdisjoint(self._base.own_commits):
            return False
        record, base = failure.record, self._base.run
        there = (each for each in record.timeline.everything if each.run.code == base.code)
        has_passed = any(not e.failed and e.run.started_at >= base.started_at for e in there)
        may_be_mended = bool(near - self._base.own_commits)
        return not same_words or may_be_mended or has_passed or record.come_and_gone


def _error_lines(step: FailureRow) -> Counter[int]:
    from whyred_store.readers.job_log.excerpt import line_digest
    from whyred_store.readers.job_log.signs import weight

    return Counter(map(line_digest, filter(weight, step.output.split("\n"))))


def _signatures(case: FailureRow, settings: Settings) -> Counter[str]:
    """Of each of its errors. Attempts repeat theirs."""
    errors = (diagnose(replace(case, failures=(each,)), settings) for each in case.failures)
    signatures = [error.signature for error in errors]
    return Counter(set(signatures) if case.attempts > 1 else signatures)


def with_own_suspects(failure: Evidence) -> Evidence:
    """A new failure's suspects are the branch's. Others keep their share, which no one gains."""
    comparison = failure.comparison
    if not (comparison and comparison.origin == "new" and comparison.base.own_commits):
        return failure
    own = tuple(each for each in failure.suspects if each.commit in comparison.base.own_commits)
    rival = next((each for each in failure.suspects[:1] if each not in own), None)
    return replace(failure, suspects=own, comparison=replace(comparison, rival=rival))
