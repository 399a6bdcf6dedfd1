"""What keeps or changes a signature and a cause, and what a team's settings do."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whyred_store.records import Case, Failure
from whyred_triage.diagnosis.reading import diagnose
from whyred_triage.settings import ModeRule, Settings

RUNNERS = ["", "pytest", "jest", "surefire", "go", "rspec", "dotnet"]


def read(*traces, name="draws", runner="", **team):
    failures = tuple(Failure(trace=trace) for trace in traces)
    return diagnose(Case("map", name, "failed", failures=failures, runner=runner), Settings(**team))


def thrown(message, place="/ci/test/map.test.js:4:9"):
    return f"{message}\n    at {place}"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("connect ECONNREFUSED 127.0.0.1:40001", "connect ECONNREFUSED ::1:51234"),
        ("no '/tmp/maps-abcdef/a.png'", "no '/tmp/maps-Xy12Zq/a.png'"),
        (r"no C:\Users\a\AppData\Local\Temp\qwe\a", r"no C:\Users\b\AppData\Local\Temp\rty\a"),
        ("no /home/ci/work/maps/a.png", "no /builds/7/maps/a.png"),
        ("stale at 2026-01-05T10:00:00Z", "stale at 2026-02-06T11:30:00+01:00"),
        ("stale at Mon Jan 05 2026", "stale at Fri Feb 06 2026"),
        ("took 950ms", "took 1.2s"),
        ("tile_9f3a77c1 is torn", "tile_0b1c22de is torn"),
        ("key qZxTvbNwKpLrAy expired", "key e1fYgPJ-sNy9Vb expired"),
        ("tiles 1, 2 are torn", "tiles -7 are torn"),
    ],
)
def test_what_varies_by_night_is_masked(one, other):
    moved = thrown(f"Error: {other}", "/builds/x/test/renamed.test.js:40:9")
    assert read(thrown(f"Error: {one}")).signature == read(moved).signature


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Error: no field 'zoom'", "Error: no field 'scale'"),
        ("Error: status code 404", "Error: status code 500"),
        ("TypeError: torn", "RangeError: torn"),
        ("AssertionError: expected 1 to be 2", "AssertionError: expected 1 to be 3"),
        ("AssertionError: expected 1 to be 2", "AssertionError: expected undefined to be 2"),
        ("AssertionError: expected 1 to be 2", "AssertionError: expected 1 to be above 2"),
    ],
)
def test_another_way_to_fail_has_another_signature(one, other):
    assert read(thrown(one)).signature != read(thrown(other)).signature


def test_the_value_that_a_race_produced_does_not_count():
    one, other = (read(thrown(f"AssertionError: expected '{v}' to be 'c'")) for v in "ab")
    assert one.signature == other.signature


def test_like_assertions_in_one_test_differ_by_column():
    said = "AssertionError: expected false to be true"
    one, other = (read(thrown(said, f"/ci/test/map.test.js:4:{column}")) for column in (20, 31))
    assert one.signature != other.signature


def share_a_cause(one, other):
    return read(one, name="first").cause == read(other or one, name="second").cause


@pytest.mark.parametrize(
    ("shared", "one", "other"),
    [
        (True, thrown("TypeError: x is null", "zoom (/ci/src/map.js:2:1)"), None),
        (True, thrown("Error: Cannot find module 'geo'"), None),
        (True, thrown("TypeError: map.zoom is not a function"), None),
        (True, thrown("Error: ENOTFOUND db.test"), thrown("Error: http://db.test: bad gateway")),
        (False, thrown("Error: ENOTFOUND db.test"), thrown("Error: ENOTFOUND mail.test")),
        (False, thrown("Error: ECONNREFUSED ::1:5432"), thrown("Error: ECONNREFUSED ::1:6379")),
        (False, thrown("TypeError: Cannot read properties of undefined (reading 'id')"), None),
        (False, thrown("AssertionError: expected 1 to be 2"), None),
        (False, thrown("AssertionError: expected 1 to be 2", "same (/ci/lib/a.js:1:1)"), None),
        (False, thrown("Error: Timed out in waitFor!", "waitFor (/ci/src/wait.js:1:1)"), None),
        (False, "exit code 1", None),
    ],
)
def test_cause(shared, one, other):
    assert share_a_cause(one, other) == shared


@pytest.mark.parametrize(
    ("trace", "mode"),
    [
        ("", None),
        ("Failed", None),
        ("=== RUN   TestMap\n--- FAIL: TestMap (0.01s)\n    --- FAIL: TestMap/a (0.00s)", None),
        ("Process completed with exit code 1.", "exception"),
        ("exit status 2", "exception"),
    ],
)
def test_a_log_that_says_nothing_is_generic(trace, mode):
    found = read(trace)
    assert (found.generic, found.mode) == (True, mode)


def test_a_later_error_stands_in_for_a_generic_one():
    assert read("Failed", thrown("TypeError: torn")).error_type == "TypeError"


def test_a_time_limit_takes_the_place_of_the_step_it_cut_short():
    step = thrown("Error: locator.click: Test timeout of 900ms exceeded.")
    found = read("Test timeout of 900ms exceeded.", step)
    assert (found.mode, found.pattern, found.frames[0].line) == ("timeout", "async-wait", 4)


def test_a_teams_mask_joins_signatures_and_leaves_the_message():
    one, other = (thrown(f"Error: tenant {name} is full") for name in ("elm", "oak"))
    assert read(one).signature != read(other).signature
    masked = [read(trace, masks=(r"tenant \w+",)) for trace in (one, other)]
    assert masked[0].signature == masked[1].signature
    assert masked[0].message == "tenant elm is full"


def test_a_teams_first_matching_rule_wins():
    rules = (
        ModeRule("^Other", "crash"),
        ModeRule("^QuotaError: slow", "timeout"),
        ModeRule("slow", "network", "race"),
    )
    found = read(thrown("QuotaError: slow down"), modes=rules)
    assert (found.mode, found.pattern, found.ran_out_of_time) == ("timeout", "race", True)


def test_a_team_can_say_that_a_status_is_no_outage():
    trace = thrown("Error: status code 503")
    assert read(trace).outage
    assert not read(trace, modes=(ModeRule("503", "exception"),)).outage


def test_colour_and_windows_line_ends_change_nothing():
    plain = thrown("Error: expect(a).toBe(b)\n\nExpected: 2\nReceived: 1")
    assert read(plain.replace("\n", "\r\n").replace("2", "\x1b[32m2\x1b[39m")) == read(plain)


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_huge_log_gives_a_small_diagnosis(runner):
    found = read("Error: " + "a.b " * 2_500_000, runner=runner)
    assert len(found.message) <= 2000
    assert 0 < len(found.headline) <= 200


PIECES = [
    *("\n", "\n", " ", "\t", ": ", "1", "(", ")", "'", "|", ">", "^", "a.py:1:", " in f", "E   "),
    *("at ", "a.js:1:2", "a.B.c(B.java:1)", "Caused by: ", "a_test.go:1: ", "panic: ", "Error"),
    *("Traceback (most recent call last):\n", '  File "a", line 1', "+-+---- 1 ----", "assert "),
    *("Failure/Error:", "a.rb:1", "\ngoroutine ", "WARNING: DATA RACE\n", "ECONNREFUSED a:"),
]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join))
def test_any_text_is_diagnosed(trace):
    for runner in RUNNERS:
        found = read(trace, runner=runner)
        assert len(found.signature) == 16
        assert "\n" not in found.headline
