"""Flips, what ended each earlier failure, and the counts that the rules read."""

import pytest
from msgspec.structs import astuple, replace

from given import COMMENTS, DIRECT, INDIRECT, TIMED_OUT, WEAK, evidence, result, suspect
from whyred_triage.checkout.model import Reach
from whyred_triage.evidence.first_failures import count_first_failures
from whyred_triage.evidence.flips import is_flip
from whyred_triage.settings import Settings

ELSEWHERE = suspect(INDIRECT, file="other.py")
SATURATED = {"cpus": {0: 40, 1: 99, 2: 40, 3: 40}}


@pytest.mark.parametrize(
    ("history", "facts", "endings"),
    [
        ("ppp f", {}, []),
        ("pxp f", {}, []),
        ("pfp f", {"generic": True}, []),
        ("pfp f", {}, ["flipped"]),
        ("fp f", {}, ["flipped"]),
        ("pvp f", {}, ["flipped"]),
        ("p r p f", {}, ["flipped"]),
        ("p f", {"side": "fp"}, ["flipped"]),
        ("p f", {"side": "xp"}, []),
        ("p f", {"side": "f"}, []),
        ("p f", {"side": "pf"}, []),
        ("pf p f", {"changes": {1: DIRECT}}, ["cured"]),
        ("p f p f", {}, ["recovered"]),
        ("f p f", {}, ["recovered"]),
        ("p f p f", {"changes": {2: COMMENTS}}, ["recovered"]),
        ("p f p f", {"changes": {2: suspect(DIRECT, used=False)}}, ["recovered"]),
        ("p f p f", {"changes": {2: DIRECT}}, ["cured"]),
        ("p f f p f", {"changes": {2: DIRECT}}, ["recovered"]),
        ("p f p p f", {"changes": {3: DIRECT}}, ["recovered"]),
        # A change further away is a cure only if the failure also came with one.
        ("p f p f", {"changes": {2: INDIRECT}}, ["recovered"]),
        ("f p f", {"changes": {1: INDIRECT}}, ["recovered"]),
        ("p f p f", {"changes": {1: WEAK, 2: WEAK}}, ["cured"]),
        ("p p f p f", {"changes": {1: WEAK, 3: WEAK}}, ["recovered"]),
        ("p f f p f", {"changes": {2: WEAK, 3: WEAK}}, ["recovered"]),
        ("p ff p f", {"changes": {1: ELSEWHERE, 2: INDIRECT}}, ["recovered"]),
        ("p fff p f", {"changes": {1: ELSEWHERE, 2: INDIRECT}}, ["cured"]),
        ("p fff p f", {"changes": {2: INDIRECT}}, ["recovered"]),
        ("p f p f", {"changes": {1: ELSEWHERE, 2: INDIRECT}}, ["recovered"]),
        ("p f p f p f", {"changes": {1: WEAK, 4: WEAK}}, ["recovered", "recovered"]),
        ("p f p f", {"unknown": "shallow"}, ["unverified"]),
        ("p f p f", {"commits": 0}, ["unverified"]),
        ("p f p f", {"commits": 0, "named": False}, ["recovered"]),
        ("p f p f", {"images": "a b a"}, ["machine"]),
        ("p f p f", {"images": "a b"}, ["recovered"]),
        ("p f p f", {"images": "a a b"}, ["recovered"]),
        ("pp ff pp f", {"images": "aa bc dd"}, ["machine"]),
        ("pp ff pp f", {"images": "aa ab aa"}, ["recovered"]),
        ("pp ff pp f", {"images": "aa ba aa"}, ["recovered"]),
        ("f p f", {"images": "b a"}, ["recovered"]),
        ("p f p f", TIMED_OUT | SATURATED, ["machine"]),
        ("p ff p f", TIMED_OUT | SATURATED, ["recovered"]),
        ("p f p f", SATURATED, ["recovered"]),
        ("p f p f p f p f", {"changes": {4: DIRECT}}, ["recovered", "cured", "recovered"]),
    ],
)
def test_what_ended_each_earlier_failure(history, facts, endings):
    assert [each.ending for each in evidence(history, **facts).record.episodes] == endings


@pytest.mark.parametrize(
    ("history", "facts", "come_and_gone"),
    [
        ("p f p f", {}, True),
        ("p f p f", {"changes": {2: DIRECT}}, False),
        ("p f p f", {"images": "a b a"}, False),
        ("p f p f p f", {"changes": {2: DIRECT, 4: DIRECT}}, False),
        # Where git cannot say, it takes two brief ones.
        ("p f p f", {"unknown": "shallow"}, False),
        ("p f p ff p f", {"unknown": "shallow"}, True),
        ("p f p f p f p f", {"unknown": "shallow"}, True),
        ("p f p fff p f", {"unknown": "shallow"}, False),
        # What once lasted five runs and a day was a breakage.
        ("pffffp f", {}, True),
        ("p r p f", {}, True),
        ("pfffffp f", {}, False),
        ("pffffffp f", {}, False),
        ("pfpxxxxfp f", {}, False),
        ("pfffffp f", {"hours": 6}, False),
        ("pfffffp f", {"hours": 5}, True),
        ("pfffffp f", {"lasting_streak": 6}, True),
    ],
)
def test_come_and_gone(history, facts, come_and_gone):
    assert evidence(history, **facts).record.come_and_gone == come_and_gone


@pytest.mark.parametrize(
    ("history", "facts", "flipped", "commits"),
    [
        ("p f", {}, False, []),
        ("pf", {}, True, [0]),
        ("p f", {"later": "p"}, True, [1]),
        ("p f", {"later": "r"}, True, [1]),
        ("p f", {"later": "f"}, False, []),
        ("px r f", {}, False, [0, 1]),
        ("pf", {"images": "ab"}, False, []),
        ("pf", {"images": "La"}, False, []),
        ("pf", {"images": "-a"}, True, [0]),
        ("pf", {"named": False}, False, []),
    ],
)
def test_a_strict_flip_needs_one_code_and_one_environment(history, facts, flipped, commits):
    record = evidence(history, **facts).record
    assert record.flipped == flipped
    assert sorted(int(commit[1:]) for commit, _ in record.strict_flips) == commits


@pytest.mark.parametrize(
    ("history", "facts", "expected"),
    [
        ("f", {}, {"streak": 1, "passes": 0, "fail_rate": 0, "flakiness": 0, "last_green": None}),
        ("p f f", {"side": "f"}, {"failures_here": 0}),
        ("r f", {}, {"passes": 1, "fail_rate": 0, "flakiness": 1, "earlier_failures": 1}),
        ("xprp xfvf", {}, {"streak": 4, "repeats": 3, "fail_rate": 0.25, "flakiness": 0.5}),
        ("xprp f", {}, {"passes": 3, "passes_in_a_row": 3, "earlier_failures": 2}),
        ("xxppxp f", {"flakiness_runs": 4}, {"flakiness": 0.25, "passes_in_a_row": 1}),
        ("p ff", {"later": "xfp"}, {"streak": 4, "repeats": 3, "failures_here": 3}),
        ("pppfppxp f", {}, {"clean_greens": 3, "same_words": True}),
        ("pvp f", {}, {"same_words": False}),
        ("p ppf", {}, {"passes_here": 2, "passed_elsewhere": False, "passed_locally": False}),
        ("p pf", {"images": "a ab"}, {"passed_elsewhere": True, "passed_locally": False}),
        ("p pf", {"images": "a La"}, {"passed_elsewhere": False, "passed_locally": True}),
        ("p pf", {"images": "a aL"}, {"passed_elsewhere": False, "passed_locally": False}),
    ],
)
def test_counts(history, facts, expected):
    record = evidence(history, **facts).record
    assert {name: getattr(record, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("histories", "expected"),
    [
        (["pfp", "pffffp"], (2, 0, 1, 0, 2)),
        (["pfppp", "ppfpp", "pppfp"], (3, 0, 3, 0, 1)),
        (["pfpfp"], (2, 0, 1, 0, 1)),
        (["pfffffp", "pffffff"], (0, 2, 0, 0, 0)),
        (["pf p", "p fp", "fp", "pff"], (0, 0, 0, 0, 0)),
        (["pf fp", "pfp p"], (2, 0, 1, 0, 2)),
        (["pppppppf", "pppppppf", "ppppppff", "ppppppp f"], (0, 0, 0, 2, 0)),
    ],
)
def test_the_suites_first_failures(histories, expected):
    """Each history is one test's; the eighth night is the one judged."""
    nights = {}

    def results(key, history):
        letters = [(at, each) for at, runs in enumerate(history.split(" ")) for each in runs]
        for night, (commit, letter) in enumerate(letters):
            made = result(night, commit, letter)
            yield replace(made, key=key, run=nights.setdefault((night, commit), made.run))

    tests = [list(results(*each)) for each in enumerate(histories)]
    assert astuple(count_first_failures(tests, nights.get((7, 0)), Settings())) == expected


def test_results_on_other_code_are_no_flip():
    first, second, third = evidence("p x p f").record.timeline.before
    assert not is_flip(second, first)
    assert not is_flip(second, third)


def test_a_failure_is_alone_until_its_run_is_looked_at():
    found = evidence("p f")
    assert not any(astuple(found.company))
    assert found.home == "tests/test_app.py"
    assert replace(found, reach=Reach()).home == "tests.test_app"


def test_evidence_cannot_be_changed_and_two_alike_stay_two():
    found = evidence("pfp f")
    assert len({found, replace(found)}) == 2
    for record in (found, found.record, found.company, found.record.episodes[0]):
        with pytest.raises(AttributeError):
            setattr(record, record.__struct_fields__[0], None)


def test_the_first_red_is_the_first_of_the_streak_that_failed_this_way():
    record = evidence("pfp xfxf").record
    assert (record.last_green.run.id, record.first_red.run.id) == ("n2", "n4")
