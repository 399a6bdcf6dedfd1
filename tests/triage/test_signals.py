"""How the signals are worded."""

import pytest
from msgspec.structs import replace

from given import CLEAN, evidence
from whyred_triage.evidence.model import Company
from whyred_triage.signals import signals


def signal(name, found):
    return next(each for each in signals(found, ()) if each.name == name)


def test_every_count_of_a_mass_failure_is_spelled_alike():
    company = Company(in_run=2999, in_file=1024, same_cause=2999)
    others = signal("co_failure", replace(evidence(CLEAN), company=company))
    assert others.summary == "2,999 more failed: 1,024 in its file, 2,999 alike"


@pytest.mark.parametrize(
    ("history", "counts"),
    [("ppppp f", (5, 1, 1)), ("fffpp ff", (2, 5, 3)), ("pfpfp fff", (3, 5, 3)), ("ff", (0, 2, 2))],
)
def test_the_record_counts_passes_failures_and_the_longest_streak(history, counts):
    facts = signal("reproducibility", evidence(history)).facts
    assert (facts["passed"], facts["failed"], facts["longest_streak"]) == counts
