"""The stored proof that bears on a failure, and what it does to the suspects."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from whyred_triage.checkout.model import Closeness, Suspect
from whyred_triage.evidence.record import Record
from whyred_triage.proofs import Proof

#: A test that was not run itself is as sure of the culprit as a good suspect is.
_PEERS_SHARE = 0.8


class Proofs:
    def __init__(self, oldest_first: Iterable[Proof]) -> None:
        self._by_test: dict[int, list[Proof]] = defaultdict(list)
        for proof in oldest_first:
            for test in (proof.streak.test, *proof.peers):
                self._by_test[test].append(proof)

    def of(self, test: int, record: Record) -> Proof | None:
        """The latest, while its streak lasts. An answer outlives a later try that found none."""
        if test not in self._by_test:
            return None
        streak = record.timeline.streak
        runs = {(e.run.suite, e.run.label) for e in streak[streak.index(record.first_red) :]}
        found = [p for p in self._by_test[test] if (p.streak.suite, p.streak.first_red) in runs]
        return max(
            reversed(found),
            key=lambda proof: (proof.is_answer, proof.streak.test == test),
            default=None,
        )


def after_proof(
    suspects: Sequence[Suspect], proof: Proof, test: int, owners: Callable[[str], tuple[str, ...]]
) -> tuple[Suspect, ...]:
    """Those that the trials leave, with a proved culprit first."""
    if proof.conclusion == "not-reproduced":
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
