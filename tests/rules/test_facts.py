"""Phrases that the rules share."""

import pytest

from given import CLEAN, FLAKY, as_read, evidence
from whyred_triage.rules import facts


@pytest.mark.parametrize(
    ("history", "given", "said"),
    [
        (CLEAN, {}, ""),
        ("ppppp ff", {"hours": 23}, ""),
        ("ppppp ff", {}, "24 hours, 2 runs in a row"),
        ("ppppp ffff", {}, "3 days, 4 runs in a row"),
        ("ppppp xxfff", {}, "2 days, 3 runs in a row"),
        (FLAKY + "f", {}, ""),
        (FLAKY + "fff", {}, "3 days, 4 runs in a row"),
    ],
)
def test_a_failure_has_lasted_from_its_second_night_unless_it_is_a_usual_flake(
    history, given, said
):
    assert facts.lasted(evidence(history, **given)) == said


@pytest.mark.parametrize(
    ("classname", "kind", "said"),
    [
        ("job", "Compile", "it did not compile"),
        ("job", "Out of disk", "the runner ran out of disk"),
        ("job", "", "a step of the job failed"),
        ("a", "Compile", "an assertion failed (Compile)"),
    ],
)
def test_a_step_is_said_to_fail_by_its_kind(classname, kind, said):
    found = evidence(CLEAN, classname=as_read(classname), error_type=kind)
    assert facts.how_it_failed(found) == said
