"""What a proof does to the verdict, the lane and the confidence."""

import pytest

from given import CLEAN, DIRECT, FLAKY, NEW_IMAGE, NO_MODULE, evidence, suspect, tried
from whyred_triage.rules import apply_rules
from whyred_triage.rules.confidence import rate_confidence
from whyred_triage.rules.lanes import route

KNOWN = {"quarantine": "race", "pattern": "race"}
CHANGED, DRIFTED = {"change": DIRECT}, NO_MODULE | NEW_IMAGE
UNSURE = {"change": suspect(DIRECT, share=0.3)}


@pytest.mark.parametrize(
    ("history", "facts", "conclusion", "own", "expected"),
    [
        (CLEAN, {}, "culprit", True, "defect needs-you high"),
        (FLAKY, KNOWN, "culprit", True, "defect needs-you high"),
        (CLEAN, DRIFTED, "culprit", True, "defect needs-you high"),
        (CLEAN, CHANGED, "culprit", False, "defect needs-you high"),
        (CLEAN, {"change": suspect(DIRECT, share=0.9)}, "culprit", False, "defect needs-you high"),
        (CLEAN, UNSURE, "culprit", False, "defect needs-you medium"),
        (CLEAN, {"new": True}, "culprit", True, "INSUFFICIENT_HISTORY needs-you None"),
        (CLEAN, CHANGED, "flaky", True, "flaky-pre-incident can-wait high"),
        (CLEAN, DRIFTED, "flaky", True, "flaky-pre-incident can-wait high"),
        (CLEAN, KNOWN, "flaky", True, "flaky-known can-wait high"),
        (CLEAN, CHANGED, "flaky", False, "flake-of-unknown-cause needs-you low"),
        (FLAKY, {}, "flaky", False, "flaky-pre-incident can-wait medium"),
        ("ppppp f f f", {}, "flaky", True, "flake-of-unknown-cause needs-you low"),
        ("pfpfpfp f f", CHANGED, "flaky", True, "flaky-pre-incident can-wait high"),
        (CLEAN, CHANGED, "outside-the-code", True, "environment-drift hand-off high"),
        (FLAKY, KNOWN, "outside-the-code", True, "environment-drift hand-off high"),
        (CLEAN, CHANGED, "outside-the-code", False, "environment-drift hand-off medium"),
        (CLEAN, CHANGED, "order", True, "defect needs-you medium"),
        ("ppppp ff", CHANGED, "not-reproduced", True, "defect needs-you medium"),
        ("ppppp ff", CHANGED, "inconclusive", True, "defect needs-you high"),
    ],
)
def test_trials_outweigh_reading(history, facts, conclusion, own, expected):
    found = tried(evidence(history, **facts), conclusion, own=own)
    verdict = apply_rules(found)[0]
    said = verdict, route(found, verdict).lane, rate_confidence(found, verdict)[0]
    assert " ".join(map(str, said)) == expected


@pytest.mark.parametrize(("own", "whose"), [(True, "it"), (False, "test_other")])
def test_a_rule_that_trials_overrule_says_so(own, whose):
    _, results = apply_rules(tried(evidence(CLEAN, **CHANGED), "flaky", own=own))
    [defect] = [each for each in results if each.rule == "R2"]
    assert defect.why_not == f"trials show that {whose} is flaky"


@pytest.mark.parametrize(
    ("facts", "own", "fact"),
    [
        ({}, True, "in trials, it did so"),
        ({}, False, "in trials of test_other, it did so"),
        (DRIFTED, True, "the environment changed: image a → b"),
    ],
)
def test_the_lane_gives_its_evidence(facts, own, fact):
    found = tried(evidence(CLEAN, **facts), "outside-the-code", own=own)
    assert route(found, "environment-drift").fact == fact


@pytest.mark.parametrize(("reproduced", "confidence"), [(True, "high"), (False, "medium")])
def test_a_failure_that_trials_reproduced_needs_no_re_run(reproduced, confidence):
    found = tried(evidence(CLEAN, **CHANGED), "inconclusive", reproduced=reproduced)
    assert rate_confidence(found, "defect")[0] == confidence
