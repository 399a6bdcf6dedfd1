"""A proof in words, as markdown and as JSON."""

from __future__ import annotations

from typing import Any

from whyred_triage.proofs import Proof, Tally
from whyred_triage.wording import count, duration, short, some

_MOST_NAMED = 8


def proof_document(proof: Proof) -> dict[str, Any]:
    return {
        "test": proof.test,
        "problem": proof.problem,
        "conclusion": proof.conclusion,
        "why": proof.why,
        "commit": proof.culprit.commit if proof.culprit else None,
        "candidates": list(proof.candidates),
        "polluters": list(proof.polluters),
        "trials": [
            {"commit": t.commit, "passed": t.passed, "failed": t.failed, "unusable": t.unusable}
            for t in proof.trials
        ],
        "seconds": proof.seconds,
    }


def effort(proof: Proof) -> str:
    return f"{count(proof.trial_count, 'trial')} in {duration(proof.seconds)}"


def results(tally: Tally) -> str:
    counts = {"passed": tally.passed, "failed": tally.failed, "unusable": tally.unusable}
    return ", ".join(f"{number} {word}" for word, number in counts.items() if number)


def role(tally: Tally, proof: Proof) -> str:
    if proof.culprit and tally.commit == proof.culprit.commit:
        return "culprit"
    return {proof.line[0]: "start", proof.line[-1]: "red"}.get(tally.commit, "")


def named(proof: Proof) -> list[tuple[str, str]]:
    """Labels, and what the proof points at."""
    culprit = proof.culprit
    rows = {
        "Commit": culprit and f"{short(culprit.commit)} {culprit.subject}, by {culprit.author}",
        "After": ", ".join(proof.polluters),
        "Left": some([short(each) for each in proof.candidates], _MOST_NAMED),
    }
    return [(label, text) for label, text in rows.items() if text]
