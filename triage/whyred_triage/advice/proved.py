"""The advice once a test has been tried. Nothing that the trials settled is asked for again."""

from __future__ import annotations

from msgspec.structs import replace

from whyred_triage.advice.model import Advice
from whyred_triage.evidence.model import Evidence
from whyred_triage.judgement import Lane, Step
from whyred_triage.proofs import statement
from whyred_triage.wording import count

LOOK_OUTSIDE = Step("Look outside the repository: a service, a package, the date.")


def after_trials(advice: Advice, evidence: Evidence, lane: Lane, prove: str) -> Advice:
    """`advice` is what reading alone gives for the verdict, and `prove` the command to go on."""
    proof = evidence.proof
    assert proof
    is_asked = not evidence.proved and proof.conclusion == "flaky"
    steps = tuple(step for step in advice.steps if is_asked or step.command != prove)
    said = statement(proof, own=bool(evidence.proved))
    match proof.conclusion:
        case "culprit":
            return replace(advice, why=said, steps=steps)
        case "outside-the-code":
            steps = steps if evidence.drift else (LOOK_OUTSIDE,)
            brief = advice.brief_next if evidence.drift else "Look outside the code"
            return Advice(said, "proved outside the code", brief, steps, advice.handoff)
        case "order":
            first = proof.polluters[0]
            text = f"Find what {first}, or code that it calls, leaves behind. To see it fail:"
            steps = (Step(text, proof.command), *_reading(steps))
            brief = f"Look at {first.rpartition('::')[2]}"
            return Advice(said, "fails after another test", brief, steps, advice.handoff)
        case "flaky" if lane == "can-wait" or is_asked:
            return replace(advice, why=said, brief_why="proved flaky", steps=steps)
        case "flaky":
            why = f"{said} That does not explain {count(evidence.record.streak, 'red run')}."
            step = Step("Mend the flake: until then it can hide a real break.")
            return Advice(why, "flaky, but still red", "Mend the flake", (step,), advice.handoff)
        case "not-reproduced":
            step = Step(
                "Find how CI differs from where it was tried, or try it in CI's image:", prove
            )
            why, steps = f"{advice.why} {said}", (step, *_reading(steps))
            return replace(advice, why=why, brief_next="Compare with CI", steps=steps)
    step = Step(proof.remedy.rstrip(".:") + ":", proof.command or prove)
    left = len(proof.candidates)
    brief = f"Prove: {count(left, 'commit')} left" if left else "Prove it again"
    return replace(
        advice, why=f"{advice.why} {said}", brief_next=brief, steps=(step, *_reading(steps))
    )


def _reading(steps: tuple[Step, ...]) -> list[Step]:
    return [step for step in steps if step.command.startswith("git show")]
