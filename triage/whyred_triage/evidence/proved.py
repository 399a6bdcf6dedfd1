"""The stored proof that bears on a failure, and what it does to the suspects."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from whyred_triage.checkout.model import Closeness, Suspect
from whyred_triage.diagnosis.digests import exact_words
from whyred_triage.evidence.model import Evidence
from whyred_triage.evidence.proximity import live
from whyred_triage.proofs import Proof

#: A test that was not run itself is as sure of the culprit as a good suspect is.
_PEERS_SHARE = 0.8


class Proofs:
    def __init__(self, oldest_first: Iterable[Proof]) -> None:
        self._by_test: dict[int, list[Proof]] = defaultdict(list)
        for proof in oldest_first:
            for test in (proof.streak.test, *proof.peers):
                self._by_test[test].append(proof)

    def of(self, failure: Evidence) -> Proof | None:
        """The latest that still holds. An answer outlives a later try that found none."""
        test, record = failure.case.key, failure.record
        if test not in self._by_test:
            return None
        streak = record.timeline.streak
        runs = {(e.run.suite, e.run.label) for e in streak[streak.index(record.first_red) :]}
        found = [p for p in self._by_test[test] if (p.streak.suite, p.streak.first_red) in runs]
        proof = max(
            reversed(found),
            key=lambda proof: (proof.is_answer and proof.lasts, proof.streak.test == test),
            default=None,
        )
        return proof if proof and (proof.culprit or not _is_overtaken(proof, failure)) else None


def _is_overtaken(proof: Proof, failure: Evidence) -> bool:
    """Trials clear only the commits that they saw. A later one may have broken it anew."""
    if proof.covers(failure.record.timeline.now.run.commit):
        return False
    changes = failure.proximity.since_green
    is_changed = any(each.commit not in proof.line for each in live(changes, Closeness.WEAK))
    return is_changed or bool(changes.unknown) or proof.words != exact_words(failure.diagnosis)


def after_proof(
    suspects: Sequence[Suspect], proof: Proof, test: int, owners: Callable[[str], tuple[str, ...]]
) -> tuple[Suspect, ...]:
    """Those that the trials leave, with a proved culprit first."""
    if proof.conclusion in ("not-reproduced", "order"):
        return tuple(suspects)
    if not (culprit := proof.culprit):
        return tuple(each for each in suspects if each.commit in proof.candidates)
    known = next((each for each in suspects if each.commit == culprit.commit), None)
    first = (
        known
        if known and known.used
        else Suspect(
            commit=culprit.commit,
            author=culprit.author,
            subject=culprit.subject,
            at=culprit.at,
            files=culprit.files,
            why=f"edits {culprit.files[0]}" if culprit.files else "merges what passed apart",
            closeness=Closeness.INDIRECT,
            owners=owners(culprit.files[0]) if culprit.files else (),
        )
    )
    if proof.streak.test == test:
        return (replace(first, tie=f"trials: {proof.why}", share=1),)
    tie = first.tie or f"trials of {proof.test}, in the same problem"
    others = (replace(s, share=min(s.share, 1 - _PEERS_SHARE)) for s in suspects if s is not known)
    return replace(first, tie=tie, share=max(first.share, _PEERS_SHARE)), *others
