"""R3 for a package that moved."""

import pytest
from msgspec.structs import replace

from given import CLEAN, DIRECT, FLAKY, FLAKY_SUITE, NEW_IMAGE, REFUSED, evidence, suspect
from whyred_triage.evidence.packages import MISSING
from whyred_triage.rules import apply_rules
from whyred_triage.rules.lanes import route

DRIFT, UNKNOWN, FLAKE = "environment-drift", "flake-of-unknown-cause", "flaky-pre-incident"
MOVED = {"versions": "111112"}
TIED = replace(suspect(DIRECT), tie="test_app → total (changed in beefbee)")


@pytest.mark.parametrize(
    ("history", "facts", "verdict", "lane"),
    [
        (CLEAN, MOVED, DRIFT, "hand-off"),
        (CLEAN, MOVED | {"mode": "timeout"}, DRIFT, "hand-off"),
        (CLEAN, {"versions": "111111"}, UNKNOWN, "needs-you"),
        (CLEAN, MOVED | {"uses": ""}, UNKNOWN, "needs-you"),
        (CLEAN, {"versions": "1111-2"}, UNKNOWN, "needs-you"),
        # A commit must be tied to outweigh it, and git must be able to say.
        (CLEAN, MOVED | {"change": suspect(DIRECT, tie="")}, DRIFT, "hand-off"),
        (CLEAN, MOVED | {"change": TIED}, "defect", "needs-you"),
        (CLEAN, MOVED | {"change": DIRECT, "changed_raiser": True}, "defect", "needs-you"),
        (CLEAN, MOVED | {"dirty": True}, "defect", "needs-you"),
        (CLEAN, MOVED | {"unknown": "shallow"}, UNKNOWN, "needs-you"),
        # It has passed on the new version, or still fails on the old.
        (CLEAN, {"versions": "121112"}, UNKNOWN, "needs-you"),
        ("ppppp ff", {"versions": "1111121"}, UNKNOWN, "needs-you"),
        ("ppppp ff", {"versions": "1111123"}, DRIFT, "hand-off"),
        # Added or removed.
        (CLEAN, {"versions": "000001"}, UNKNOWN, "needs-you"),
        (CLEAN, {"versions": "111110"}, UNKNOWN, "needs-you"),
        (CLEAN, {"versions": "111110", "uses": MISSING}, DRIFT, "hand-off"),
        # On a commit that had passed.
        ("pppppf", FLAKY_SUITE | {"versions": "111111"}, FLAKE, "can-wait"),
        ("pppppf", FLAKY_SUITE | MOVED, DRIFT, "hand-off"),
        ("pppppf", FLAKY_SUITE | {"versions": "123456"}, DRIFT, "hand-off"),
        # A pass with the pin is no recovery, then or later.
        (CLEAN, {"later": "p", "versions": "1111121"}, DRIFT, "hand-off"),
        (CLEAN, {"later": "p", "versions": "1111122"}, FLAKE, "can-wait"),
        (FLAKY, {"versions": "121 11111 3"}, DRIFT, "hand-off"),
        (FLAKY, {"versions": "111 11111 3"}, FLAKE, "can-wait"),
        (FLAKY, {"versions": "123 45678 9"}, FLAKE, "can-wait"),
        (FLAKY + "ffff", {"versions": "111 11111 33333"}, DRIFT, "hand-off"),
    ],
)
def test_a_moved_package_is_drift_unless_something_says_otherwise(history, facts, verdict, lane):
    given = evidence(history, **facts)
    found, _ = apply_rules(given)
    assert (found, route(given, found).lane) == (verdict, lane)


@pytest.mark.parametrize(("facts", "first"), [({}, "tzkit"), (REFUSED, "image")])
def test_a_new_image_leads_only_where_the_failure_is_of_its_kind(facts, first):
    assert evidence(CLEAN, **MOVED | NEW_IMAGE | facts).drift.field == first
