"""Tests whose label moves, and entries that stand in for tests."""

import pytest

from nightly import wrong
from whyred_store.records import Case, Failure, TestId
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.evidence.former_ids import masked, stands_in


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("books a dock", "books a dock @slow @owner:maps"),
        ("books a dock", "@smoke books a dock"),
        ("books a dock", "books [flaky] a dock"),
        ("test_dock[a]", "test_dock[a]@serial-db"),
        ("Firefox_127_0_(Mac_OS_10_15).Dock", "Firefox_128_0_(Mac_OS_14_1).Dock"),
        ("Dock (net8.0)", "Dock (net9.0)"),
        ("test_dock[py311]", "test_dock[py312]"),
        ("docks on Redis 7.2.4", "docks on Redis 7.4.0"),
        ("9 - books a dock", "10 - books a dock"),
        ("[3] books a dock", "[4] books a dock"),
        ("Docks Example #1.2", "Docks Example #2.2"),
        ("src/lib.rs - dock (line 12)", "src/lib.rs - dock (line 19)"),
        ("example at ./dock_spec.rb:12", "example at ./dock_spec.rb:140"),
        ("GET localhost:40123/docks", "GET localhost:5871/docks"),
        ("due[2026-03-01T02:00:07.120Z]", "due[2026-03-02T02:01:00Z]"),
        ("Due(3/9/2026 9:05:01 AM)", "Due(3/10/2026 10:05:01 PM)"),
        ("due(Sat Feb 28 02:00:00 UTC 2026)", "due(Sun Mar 01 02:00:09 UTC 2026)"),
        ("due_20260301_020000", "due_20260302_020107"),
        ('"before each" hook for "books"', '"before each" hook for "frees"'),
    ],
)
def test_moving_parts_are_masked(old, new):
    assert masked(TestId(old, old)) == masked(TestId(new, new))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("test_dock[1]", "test_dock[2]"),
        ("test_1", "test_2"),
        ("answers 404", "answers 500"),
        ("decodes 16 bits", "decodes 32 bits"),
        ("mails ann@a.example", "mails ann@b.example"),
        ("@maps/dock", "@fares/dock"),
        ("Chrome 120.Dock", "Firefox 120.Dock"),
        ("#1 books", "#1 frees"),
    ],
)
def test_what_tells_tests_apart_is_not(one, other):
    assert masked(TestId(one, one)) != masked(TestId(other, other))


@pytest.mark.parametrize(
    ("classname", "name", "fields", "expected"),
    [
        ("a.DockTest", "classMethod", {}, True),
        ("a.DockTest", "", {}, True),
        ("", "setUpClass (a.DockTest)", {}, True),
        ("A.Docks", "OneTimeSetUp", {}, True),
        ("Docks(1, 2)", "Docks(1, 2)", {"failures": (Failure(phase="teardown"),)}, True),
        ("a.DockTest", "open", {"failures": (Failure(phase="setup"),), "runner": "testng"}, True),
        ("dock.test.ts", "dock.test.ts", {}, True),
        ("tests.test_dock", "test_books", {"failures": (Failure(phase="setup"),)}, False),
        ("tests.test_dock", "test_classmethod", {}, False),
        ("a.BeforeAll", "runsOnce", {}, False),
        ("dock books", "dock books", {}, False),
        ("Dock.Books", "Dock.Books", {}, False),
        ("", "#1 books", {}, False),
    ],
)
def test_which_entries_stand_in(classname, name, fields, expected):
    assert stands_in(Case(classname, name, "failed", **fields), Diagnosis()) is expected


def history_of(project, before, now, beside=()):
    """The length of the history of `now`, which fails after three nights of `before`."""
    project.nights(3, cases=dict.fromkeys(before))
    project.night(cases={**dict.fromkeys(beside), now: wrong()})
    return len(project.judge(now[1]).history)


@pytest.mark.parametrize(
    ("old", "now"),
    [
        (("docks", "books @flaky"), ("docks", "books")),
        (("Safari_17_4.Docks", "books"), ("Safari_18_0.Docks", "books")),
        (("books", "Docks books"), ('"after all" hook: close', 'Docks "after all" hook: close')),
        (("Docks books", "books"), ('Docks "before all" hook', '"before all" hook')),
        (("a.DockTest$Full", "books"), ("a.DockTest", "classMethod")),
        (("a.DockTest", "test_books"), ("", "setUpClass (a.DockTest)")),
        (("a.docks.DockTest", "test_books"), ("", "setUpModule (a.docks)")),
        (("A.Docks", "Books"), ("A.Docks", "OneTimeSetUp")),
    ],
)
def test_history_is_kept(fresh, old, now):
    assert history_of(fresh, [old], now) == 4


@pytest.mark.parametrize(
    ("before", "now", "beside"),
    [
        ([("d", "due[2020-01-01]")], ("d", "due[2020-02-29]"), [("d", "due[2020-01-01]")]),
        ([("d", "due[2020-01-01]"), ("d", "due[2020-01-02]")], ("d", "due[2020-02-29]"), []),
        ([("docks book twice", "docks book twice")], ("docks book", "docks book"), []),
        ([("books", "Docks books")], ('"before all" hook', 'Fares "before all" hook'), []),
        ([("a.DockTest", "initializationError")], ("a.DockTest", "classMethod"), []),
    ],
    ids=["ran beside it", "one of a table", "a longer title", "another suite", "another hook"],
)
def test_history_is_not_borrowed(fresh, before, now, beside):
    assert history_of(fresh, before, now, beside) == 1


def test_a_table_of_moving_ids_shares_a_history_in_which_the_worse_result_stands(fresh):
    def table(night, *results):
        ids = [("d", f"due[2026-04-0{night} 0{n}:00]") for n in range(len(results))]
        fresh.night(cases=dict(zip(ids, results, strict=True)))

    table(1, None, None)
    table(2, None, wrong())
    table(3, wrong(), wrong())
    assert [(len(each.history), each.repeats) for each in fresh.triage().failures] == [(3, 2)] * 2
