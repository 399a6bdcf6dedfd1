"""Which rule gives the verdict, and what the others say of themselves."""

import pytest

from given import CLEAN, DIRECT, FLAKY, NEW_IMAGE, NO_MODULE, OVERLOADED, WEAK, evidence
from whyred_triage.rules import apply_rules

KNOWN = {"quarantine": "race", "pattern": "race"}


@pytest.mark.parametrize(
    ("history", "facts", "fired", "verdict"),
    [
        (CLEAN, KNOWN, "R1", "flaky-known"),
        (CLEAN, KNOWN | NO_MODULE | NEW_IMAGE, "R1", "flaky-known"),
        (CLEAN, NO_MODULE | NEW_IMAGE, "R3", "environment-drift"),
        (CLEAN, NO_MODULE | NEW_IMAGE | {"change": DIRECT}, "R3", "environment-drift"),
        (CLEAN, NO_MODULE | {"change": DIRECT}, "R2", "defect"),
        (CLEAN, OVERLOADED | {"change": WEAK, "failed_unloaded": True}, "R2", "defect"),
        (CLEAN, OVERLOADED | {"change": WEAK}, "R4", "timeout"),
        (FLAKY, OVERLOADED | {"pattern": "async-wait"}, "R4", "timeout"),
        (FLAKY, {"change": DIRECT}, "R5", "flaky-pre-incident"),
        ("pppppf", {}, "R6", "flake-of-unknown-cause"),
        (CLEAN, {}, "R6", "flake-of-unknown-cause"),
        (CLEAN, {"change": DIRECT, "mode": None}, "R6", "flake-of-unknown-cause"),
        (CLEAN, {"change": DIRECT, "new": True}, None, "INSUFFICIENT_HISTORY"),
    ],
)
def test_the_first_rule_to_hold_fires(history, facts, fired, verdict):
    given, results = apply_rules(evidence(history, **facts))
    assert given == verdict
    assert [each.rule for each in results if each.fired] == ([fired] if fired else [])


@pytest.mark.parametrize(
    ("facts", "rule", "why_not"),
    [
        ({"change": DIRECT}, "R2", ""),
        ({"change": DIRECT}, "R1", "it is not quarantined"),
        ({"change": DIRECT}, "R6", "R2 explains it"),
        ({"change": DIRECT} | KNOWN, "R2", "it holds too, but R1 is tried first"),
        ({"change": DIRECT, "new": True}, "R2", "too little history for any verdict"),
        # What is known to be unmet says more than an earlier condition that is unknown.
        ({"unknown": "shallow", "later": "p"}, "R2", "it also passed on c000001"),
        ({"unknown": "shallow"}, "R2", "shallow"),
    ],
)
def test_a_rule_says_why_it_did_not_fire(facts, rule, why_not):
    _, results = apply_rules(evidence(CLEAN, **facts))
    assert [each.why_not for each in results if each.rule == rule] == [why_not]
