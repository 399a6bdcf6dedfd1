"""What was proved by running a test outweighs what is read from its record."""

from __future__ import annotations

from whyred_triage.evidence.model import Evidence
from whyred_triage.judgement import FLAKES, Condition, Verdict
from whyred_triage.proofs import Conclusion, claim
from whyred_triage.rules import facts

VERDICTS: dict[Conclusion, Verdict] = {
    "culprit": "defect",
    "outside-the-code": "environment-drift",
    "flaky": "flaky-pre-incident",
}


def with_trials(
    evidence: Evidence, verdict: Verdict, usual: tuple[Condition, ...]
) -> tuple[Condition, ...]:
    """A rule's conditions: the trials in place of them, the trials against them, or as they are."""
    proof = evidence.proof
    if not proof or proof.conclusion not in VERDICTS:
        return usual
    shown = Condition("Trials show it", "met", facts.trials(evidence))
    if proof.conclusion == "flaky" and verdict in FLAKES:
        # Another test's flake excuses nothing, and a quarantine has its own conditions.
        if not evidence.proved or verdict == "flaky-known":
            return usual
        return shown, Condition("The streak is plausible", *facts.streak_is_plausible(evidence))
    if verdict == VERDICTS[proof.conclusion]:
        return (shown,)
    return Condition("Trials allow it", "unmet", claim(proof, own=bool(evidence.proved))), *usual
