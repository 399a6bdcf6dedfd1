"""Every row of the lanes' table, each clause of the guard, and the kinds."""

import pytest

from given import (
    BUSY,
    CLEAN,
    COMMENTS,
    DIRECT,
    FLAKY,
    FLAKY_SUITE,
    GAVE_UP,
    INDIRECT,
    NEW_IMAGE,
    NO_MODULE,
    OUTAGE,
    OVERLOADED,
    PAGE_GOT_503,
    REFUSED,
    TIMED_OUT,
    TRACED_FUNCTION,
    TWO_CHANGES,
    WEAK,
    evidence,
    suspect,
)
from whyred_store.log.schema import FailureRow
from whyred_triage.evidence.model import Cascade
from whyred_triage.rules import apply_rules
from whyred_triage.rules.lanes import choose_kind, guard, route

KNOWN = {"quarantine": "race", "pattern": "race"}
MARKUP = {"change": suspect(WEAK, file="a.html")}
TOOK_TEXT = {"change": suspect(WEAK, file="a.html", tie='looked for "Go"'), "sought": ("Go",)}
NEW_VALUE = "pvp ppppp f"
LOST = {"mode": "network", "cut_off": True}


def after(*, guessed=False, habitual=False):
    first = FailureRow("tests.test_db", "test_seed", "failed", key=7, batch=1)
    return {"cascade": Cascade(first, 2, guessed, habitual)}


ROWS = {
    ("inherited", "hand-off"): [
        (CLEAN, {"change": DIRECT, "origin": "inherited"}, "the base fails in the same way"),
        (FLAKY, {"origin": "inherited"}, "the base fails in the same way"),
    ],
    ("verdict", "needs-you"): [
        (CLEAN, {"change": DIRECT}, "a change broke it"),
        (CLEAN, {"change": DIRECT} | after(), "a change broke it"),
        (CLEAN, PAGE_GOT_503 | TOOK_TEXT, "a change broke it"),
        (CLEAN, PAGE_GOT_503 | {"change": WEAK}, "a change broke it"),
        (CLEAN, PAGE_GOT_503 | MARKUP | {"served": {"a.html": []}}, "a change broke it"),
        (FLAKY, {"new": True}, "too new to judge"),
        (CLEAN, {"change": DIRECT, "origin": "new"}, "a change broke it"),
    ],
    ("cascade", "needs-you"): [
        (FLAKY, after(), "test_seed has brought it down"),
        (CLEAN, REFUSED | after(guessed=True), "test_seed seems to have brought it down"),
    ],
    ("guarded", "needs-you"): [
        (FLAKY, {"change": DIRECT}, "edits app.py"),
        (CLEAN, KNOWN | {"change": DIRECT}, "edits app.py"),
    ],
    ("proven-flake", "can-wait"): [
        (FLAKY, {}, "passed again with no fix"),
        (FLAKY, {"change": INDIRECT}, "passed again with no fix"),
        (FLAKY, REFUSED, "passed again with no fix"),
        (FLAKY, LOST, "passed again with no fix"),
        (FLAKY, after(habitual=True), "passed again with no fix"),
        (FLAKY, BUSY, "passed again with no fix"),
        (FLAKY, {"quarantine": "network"}, "passed again with no fix"),
        (CLEAN, KNOWN, "quarantined for this (.flaky:1)"),
        (CLEAN, {"later": "p", "change": DIRECT}, "it also passed on c000001"),
        (FLAKY, {"later": "p"}, "it also passed on c000002"),
        (CLEAN, {"later": "p", "sizes": {6: 1}}, "it also passed"),
        ("ppppp fff", {"later": "p", "sizes": {8: 6}}, "it also passed"),
        ("pppf", {"sessions": "--ss"}, "it also passed"),
        ("pfppf", {}, "passed again with no fix"),
        ("pppppf", FLAKY_SUITE, "in this suite 18 of 20 such first failures passed again"),
        ("pppppf", {"first_failures": (9, 1, 5, 1, 1)}, "9 of 10"),
        ("pppppf", {"first_failures": (30, 0, 9, 6, 2)}, "30 of 30"),
        ("pppppf", {"first_failures": (10, 0, 5, 15, 3)}, "10 of 10"),
        ("pxppff", FLAKY_SUITE, "18 of 20"),
    ],
    ("own-load", "needs-you"): [
        (CLEAN, OVERLOADED | {"change": DIRECT}, "edits app.py"),
        (CLEAN, OVERLOADED | {"change": DIRECT, "stray_timeouts": 1}, "edits app.py"),
        (CLEAN, OVERLOADED | {"change": INDIRECT}, "edits app.py"),
        ("ppppp  f", OVERLOADED | TWO_CHANGES, "edits a.py"),
    ],
    ("environment", "hand-off"): [
        (CLEAN, NO_MODULE | NEW_IMAGE, "the environment changed: image a → b"),
        (FLAKY, NO_MODULE | {"images": "aaa aaaaa b"}, "the environment changed"),
        (CLEAN, OVERLOADED | {"change": INDIRECT, "stray_timeouts": 1}, "overloaded"),
        (CLEAN, OVERLOADED | {"change": WEAK}, "overloaded"),
        (CLEAN, OVERLOADED | {"change": DIRECT, "later": "p"}, "overloaded"),
        (FLAKY, OVERLOADED, "overloaded"),
        (FLAKY, OUTAGE, "several tests found their target down"),
        (FLAKY, LOST | {"also_cut_off": 2}, "several tests found their target down"),
        (CLEAN, REFUSED, "its target was down"),
        ("ppppp ff", REFUSED, "its target was down"),
        ("pppppfff", REFUSED, "its target was down"),
        (CLEAN, REFUSED | MARKUP | {"in_browser": True}, "its target was down"),
        (CLEAN, PAGE_GOT_503 | MARKUP, "its target was down"),
        (CLEAN, PAGE_GOT_503 | {"change": WEAK, "other_handlers": {"app.py"}}, "target was down"),
    ],
    ("unproven", "needs-you"): [
        (CLEAN, {}, "nothing shows"),
        (CLEAN, LOST, "nothing shows"),
        (CLEAN, after(habitual=True), "nothing shows"),
        (CLEAN, LOST | {"also_cut_off": 2, "change": WEAK}, "nothing shows"),
        # A pass followed only by failures, unless the suite's own record excuses it.
        ("pppppf", {}, "nothing shows"),
        ("pppf", {"sessions": "--st"}, "nothing shows"),
        ("pppf", {"sessions": "--ts"}, "nothing shows"),
        ("pppppf", {"first_failures": (9, 0, 5, 1, 1)}, "nothing shows"),
        ("pppppf", {"first_failures": (17, 2, 5, 1, 1)}, "nothing shows"),
        ("pppppf", {"first_failures": (18, 2, 4, 1, 1)}, "nothing shows"),
        ("pppppf", {"first_failures": (18, 2, 5, 6, 1)}, "nothing shows"),
        ("pppppf", {"first_failures": (10, 0, 5, 16, 3)}, "nothing shows"),
        ("pppppff", FLAKY_SUITE, "nothing shows"),
        (CLEAN, FLAKY_SUITE, "nothing shows"),
        # A lasting failure that passes only when run alone.
        ("ppppp fff", {"later": "p", "sizes": {8: 1}}, "nothing shows"),
        (CLEAN, {"quarantine": "network"}, "nothing shows"),
        (FLAKY + "ff", {}, "nothing shows"),
        ("pppp f", {"change": DIRECT}, "nothing shows"),
        ("pxp f", {"pattern": "race"}, "nothing shows"),
        ("pxp f", REFUSED | {"pattern": "race"}, "nothing shows"),
        ("ppppp fff", REFUSED, "nothing shows"),
        (CLEAN, REFUSED | {"change": WEAK}, "nothing shows"),
        ("ppppp f f", REFUSED | {"change": WEAK}, "nothing shows"),
        (CLEAN, REFUSED | MARKUP, "nothing shows"),
        (CLEAN, REFUSED | {"change": WEAK, "in_browser": True}, "nothing shows"),
        (CLEAN, REFUSED | {"dirty": True}, "nothing shows"),
        (CLEAN, TIMED_OUT | {"earlier_timeout": "test_b timed out"}, "nothing shows"),
    ],
}


def routing(found):
    return route(found, apply_rules(found)[0])


@pytest.mark.parametrize(
    ("reason", "lane", "history", "facts", "words"),
    [(*key, *row) for key, rows in ROWS.items() for row in rows],
)
def test_the_first_row_to_hold_gives_the_lane(reason, lane, history, facts, words):
    found = routing(evidence(history, **facts))
    assert (found.reason, found.lane) == (reason, lane)
    assert words in found.fact


@pytest.mark.parametrize(
    ("history", "facts", "words"),
    [
        (FLAKY, {}, ""),
        (FLAKY, {"dirty": True}, "uncommitted changes"),
        (FLAKY, {"dirty": True, "later": "p"}, ""),
        (FLAKY, {"unknown": "shallow"}, "what changed is not known: shallow"),
        (FLAKY, {"unknown": "no commits", "exact": False}, ""),
        ("f", {}, "what changed is not known"),
        (FLAKY, {"change": DIRECT}, "edits app.py"),
        (FLAKY, {"change": TRACED_FUNCTION}, "edits app.py"),
        (FLAKY, {"change": suspect(DIRECT, used=False)}, "edits app.py"),
        (FLAKY + " f", {"changes": {2: suspect(DIRECT, file="a.py"), 3: DIRECT}}, "edits a.py"),
        (FLAKY, {"change": INDIRECT}, ""),
        (FLAKY, {"change": WEAK, "newly_quarantined": True}, "edits app.py"),
        (FLAKY, {"change": COMMENTS, "newly_quarantined": True}, ""),
        (NEW_VALUE, {}, ""),
        (NEW_VALUE, {"change": WEAK}, "edits app.py"),
        (NEW_VALUE, {"change": WEAK, "mode": "exception"}, ""),
        (NEW_VALUE, {"change": WEAK} | GAVE_UP, ""),
        (NEW_VALUE, {"unknown": "no commits", "exact": False}, "a value that it never got before"),
    ],
)
def test_each_clause_of_the_guard(history, facts, words):
    reason = guard(evidence(history, **facts))
    assert words in reason if words else not reason


@pytest.mark.parametrize(
    ("history", "facts", "stale", "kind"),
    [
        (CLEAN, {"change": DIRECT}, False, "REAL_BUG"),
        (CLEAN, {"change": DIRECT}, True, "STALE_TEST"),
        (CLEAN, {"change": DIRECT, "flakiness_bias": 0}, False, "REAL_BUG"),
        ("xpppppppxp f", {"change": DIRECT}, False, None),
        ("xppppppxp f", {"change": DIRECT}, False, None),
        ("xppppppppxp f", {"change": DIRECT}, False, "REAL_BUG"),
        ("xpppppppxp ff", {"change": DIRECT}, False, "REAL_BUG"),
        (CLEAN, NO_MODULE | NEW_IMAGE, False, "ENVIRONMENT_ISSUE"),
        (CLEAN, OVERLOADED, False, "ENVIRONMENT_ISSUE"),
        (CLEAN, REFUSED, False, "ENVIRONMENT_ISSUE"),
        (CLEAN, REFUSED | after(), False, None),
        (CLEAN, REFUSED | {"new": True}, False, None),
        (CLEAN, OUTAGE | {"quarantine": "network"}, False, None),
        (FLAKY, {}, False, None),
        (CLEAN, {}, False, None),
    ],
)
def test_kind(history, facts, stale, kind):
    found = evidence(history, **facts)
    assert choose_kind(found, apply_rules(found)[0], stale=stale) == kind
