"""The six rules: pure functions of the evidence, which return every condition as data."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from whyred_triage.evidence.model import Evidence
from whyred_triage.judgement import Condition, RuleResult, Verdict
from whyred_triage.rules import defect, environment, flakes
from whyred_triage.rules.trials import with_trials

#: R3 goes before R2, so that a broken image is never filed as a bug.
_ORDER: tuple[tuple[str, Verdict, Callable[[Evidence], tuple[Condition, ...]]], ...] = (
    ("R1", "flaky-known", flakes.known_flake),
    ("R3", "environment-drift", environment.drift),
    ("R2", "defect", defect.defect),
    ("R4", "timeout", environment.timeout),
    ("R5", "flaky-pre-incident", flakes.new_flake),
)


def apply_rules(evidence: Evidence) -> tuple[Verdict, tuple[RuleResult, ...]]:
    """The verdict, and how every rule fared. With too little history none may fire."""
    asked = [with_trials(evidence, verdict, ask(evidence)) for _, verdict, ask in _ORDER]
    return _decide(tuple(asked), evidence.record.timeline.new_since is not None)


@lru_cache(256)  # tests that broke together meet the same conditions, and so share one record
def _decide(
    asked: tuple[tuple[Condition, ...], ...], refused: bool
) -> tuple[Verdict, tuple[RuleResult, ...]]:
    results: list[RuleResult] = []
    for (rule, verdict, _), conditions in zip(_ORDER, asked, strict=True):
        results.append(_result(rule, verdict, conditions, results, refused))
    held = next((result for result in results if result.holds), None)
    fact = f"{held.rule} explains it" if held else "R1 to R5 each lack a condition"
    leftover = Condition("No other rule holds", "unmet" if held else "met", fact)
    results.append(_result("R6", "flake-of-unknown-cause", (leftover,), results, refused))
    fired = (result.verdict for result in results if result.fired)
    return next(fired, "INSUFFICIENT_HISTORY"), tuple(results)


def _result(
    rule: str,
    verdict: Verdict,
    conditions: tuple[Condition, ...],
    earlier: list[RuleResult],
    refused: bool,
) -> RuleResult:
    lacking = [c for state in ("unmet", "unknown") for c in conditions if c.state == state]
    winner = next((result for result in earlier if result.fired), None)
    if lacking:
        why_not = lacking[0].evidence
    elif refused:
        why_not = "too little history for any verdict"
    else:
        why_not = f"it holds too, but {winner.rule} is tried first" if winner else ""
    return RuleResult(rule, verdict, conditions, fired=not why_not, why_not=why_not)
