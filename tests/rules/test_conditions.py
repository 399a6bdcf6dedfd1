"""Every condition of every rule, turned both ways. A row is: history, facts, state, words."""

import re

import pytest

from given import (
    BUSY,
    CLEAN,
    COMMENTS,
    DIRECT,
    FLAKY,
    GAVE_UP,
    INDIRECT,
    NEW_IMAGE,
    NO_IMAGE,
    NO_MODULE,
    OVERLOADED,
    REFUSED,
    TIMED_OUT,
    TWO_CHANGES,
    WEAK,
    evidence,
    suspect,
)
from whyred_triage.diagnosis.model import Missing
from whyred_triage.rules import apply_rules

NO_LOG = [(CLEAN, {"mode": None}, "unknown", "the log is missing")]
PLAUSIBLE = [
    (CLEAN, {}, "met", "one failure, straight after a pass"),
    ("f", {}, "met", "one failure$"),
    (CLEAN, {"plausible_odds": 1}, "met", "one failure"),
    ("pxp ff", {}, "met", "2 failures in a row, at a usual fail rate of 33%$"),
    ("pxp fff", {}, "unmet", "3 failures in a row, at a usual fail rate of 33%: too many"),
    ("pxp fff", {"plausible_streak": 3}, "met", "3 failures in a row"),
    ("pxpp fff", {"plausible_streak": 3}, "unmet", "too many"),
    ("pxppppppp f f", {}, "met", "11%"),
    ("pxpppppppp f f", {}, "unmet", "10%: too many"),
    ("pxp ff", {"change": INDIRECT}, "unmet", "failed again on a re-run after its code changed"),
    ("pxp ff", {"change": WEAK}, "met", "2 failures"),
    ("pxp ff", {"dirty": True}, "unmet", "failed again on a re-run"),
    ("pxp f f", {"change": INDIRECT}, "met", "2 failures"),
    ("pxp f", {"later": "f"}, "met", "2 failures"),
    ("ppp fff", {"later": "p", "change": DIRECT}, "met", "3 failures"),
    ("pfppppppppppff", {}, "met", "2 failures in a row, at a usual fail rate of 8%$"),
    ("pxppppppppppff", {}, "unmet", "too many"),
    ("pfpppppppppp ff", {}, "unmet", "too many"),
    ("pfppppppppppfff", {}, "unmet", "too many"),
]

TABLES = {
    ("R1", "It is formally quarantined"): [
        (CLEAN, {"quarantine": ""}, "met", ".flaky:1"),
        (CLEAN, {}, "unmet", "it is not quarantined"),
    ],
    ("R1", "The failure fits the quarantine"): [
        (CLEAN, {}, "unmet", "no entry"),
        (CLEAN, {"quarantine": "race", "mode": None}, "unknown", "the log is missing"),
        (CLEAN, {"quarantine": "network", "mode": "network"}, "met", "listed as network, and a"),
        (CLEAN, {"quarantine": "network", "outage": True}, "met", "listed as network"),
        (FLAKY, {"quarantine": "network"}, "unmet", "listed as network, but an assertion"),
        (CLEAN, {"quarantine": "network", "mode": "setup"}, "unmet", "but its setup failed"),
        (CLEAN, {"quarantine": "timeout", **GAVE_UP}, "met", "and a wait gave up"),
        (CLEAN, {"quarantine": "timeout"}, "unmet", "but an assertion failed"),
        (CLEAN, {"quarantine": "async-wait", **GAVE_UP, "change": DIRECT}, "met", "gave up$"),
        (CLEAN, {"quarantine": "race", **GAVE_UP, "change": DIRECT}, "unmet", "but a wait"),
        (CLEAN, {"quarantine": "order", "pattern": "race", "change": WEAK}, "unmet", "but an"),
        (FLAKY, {"quarantine": "race", "mode": "crash"}, "met", "failed this way 1 time before"),
        (CLEAN, {"quarantine": "order"}, "met", "in unchanged code"),
        (CLEAN, {"quarantine": "order", "change": WEAK}, "unmet", "but an assertion"),
        (CLEAN, {"quarantine": "order", "unknown": "shallow"}, "unmet", "but an assertion"),
        (CLEAN, {"quarantine": "order", "generic": True}, "unmet", "but an assertion"),
        (CLEAN, {"quarantine": "order", "mode": "exception"}, "unmet", "but an exception"),
        (FLAKY, {"quarantine": "", "mode": "crash"}, "met", "as it did in its earlier flakes"),
        (CLEAN, {"quarantine": "", "pattern": "race"}, "met", "the race pattern"),
        (CLEAN, {"quarantine": ""}, "unmet", "has not come and gone"),
    ],
    ("R1", "The streak is plausible"): PLAUSIBLE,
    ("R2", "It had a clean record"): [
        (CLEAN, {}, "met", "^5 passes in a row before"),
        ("pppppp f", {}, "met", "^6 passes in a row before"),
        ("pppp f", {}, "unmet", "only 4 passes before, of 5 needed"),
        ("pppp f", {"clean_greens": 4}, "met", "4 passes in a row"),
        ("pppxpp f", {}, "met", "5 passes before, and no failure like this one among them"),
        ("p f ppppp f", {"changes": {2: DIRECT}}, "met", "the same failure in run n1 was fixed"),
        ("p f p f ppppp f", {"changes": {2: DIRECT, 4: DIRECT}}, "met", "in run n3 was fixed"),
        ("p f p f ppppp f", {"changes": {2: DIRECT}, "images": "aaaba"}, "met", "no failure like"),
        ("p f p f ppppp f", {"changes": {4: DIRECT}, "images": "aba"}, "met", "n3 was fixed"),
        ("p ff ppppp f", {"changes": {2: DIRECT}}, "met", "in run n2 was fixed"),
        ("p f ppppp f", {"unknown": "shallow"}, "met", "^5 passes in a row before"),
        ("pp f pppp f", {"unknown": "shallow"}, "unmet", "failed this way only 4 passes ago"),
        ("p f ppppp f", {"images": "a b a"}, "met", "6 passes before, and no failure like"),
        (FLAKY, {}, "unmet", "failed this way 1 time before and passed again with no fix"),
        ("pfpfp ppppp f", {}, "unmet", "2 times before .* last in run n3"),
        (FLAKY + "ff", {}, "met", "earlier flakes do not count: 3 failures in a row"),
    ],
    ("R2", "Code that it reaches changed"): [
        (CLEAN, {"change": WEAK}, "met", "^beefbee edits app.py$"),
        ("ppppp p f f", {"changes": {2: suspect(WEAK, file="a"), 3: WEAK}}, "met", "edits a$"),
        (CLEAN, {"change": WEAK, "named": False}, "met", "in the last 7 days"),
        ("ppppp  f", TWO_CHANGES, "met", "edits a.py"),
        (CLEAN, {"dirty": True}, "met", "uncommitted changes"),
        (CLEAN, {"unknown": "a shallow clone"}, "unknown", "a shallow clone"),
        ("pppppf", {}, "unmet", "no commit since its last green"),
        ("pppppf", {"named": False}, "unmet", "no commit in the last 7 days"),
        (CLEAN, {}, "unmet", "1 commit in the range changed nothing that it reaches"),
        (CLEAN, {"change": COMMENTS}, "unmet", "only comments"),
        (CLEAN, {"change": suspect(WEAK, used=False)}, "unmet", "code that the test does not use"),
        ("ppppp f f", {"change": DIRECT}, "unmet", "nothing that it reaches"),
        (FLAKY + " f", {"change": DIRECT}, "met", "edits app.py"),
        (FLAKY + " f", {"change": DIRECT, "exact": False}, "unmet", "nothing that it reaches"),
    ],
    ("R2", "It fails as broken code does"): [
        *NO_LOG,
        (CLEAN, {"error_type": "AssertionError"}, "met", "^an assertion failed$"),
        (CLEAN, {"mode": "exception", "error_type": "a.b.Bad"}, "met", r"was raised \(Bad\)$"),
        (CLEAN, {"mode": "setup", "load_error": True}, "met", "its file did not load"),
        (CLEAN, {"mode": "network"}, "unmet", "need not be the code's doing"),
        (CLEAN, {"mode": "crash"}, "unmet", "need not be the code's doing"),
        (CLEAN, {"outage": True}, "unmet", "need not be the code's doing"),
        (CLEAN, BUSY, "met", "an assertion failed"),
        (CLEAN, GAVE_UP | {"stray_timeouts": 1}, "met", "^a wait gave up$"),
        (CLEAN, OVERLOADED | {"change": DIRECT}, "unmet", "under overload: runner CPU at 99%"),
        (CLEAN, OVERLOADED | {"failed_unloaded": True}, "met", "it timed out"),
        ("ppppp ff", OVERLOADED | {"change": DIRECT}, "met", "2 times in a row"),
        ("ppppp ff", OVERLOADED | {"change": INDIRECT}, "unmet", "under overload"),
        (CLEAN, TIMED_OUT, "met", "only tests that reach a change did"),
        (CLEAN, TIMED_OUT | {"stray_timeouts": 1}, "unmet", "once, as did 1 test that no"),
        ("ppppp ff", TIMED_OUT | {"stray_timeouts": 1}, "met", "2 times in a row"),
        ("ppppp xf", TIMED_OUT | {"stray_timeouts": 1}, "unmet", "once"),
    ],
    ("R2", "It never passed on this commit"): [
        (CLEAN, {}, "met", "^no re-run yet"),
        (CLEAN, {"attempts": 2}, "met", "it failed all 2 attempts"),
        ("ppppp f f", {}, "met", "this way for 2 runs"),
        ("ppppp ff", {}, "met", "it failed 2 of 2 runs on c000001"),
        ("ppppp fff", {"later": "f"}, "met", "it failed 4 of 4 runs"),
        ("ppppp ff", {"images": "aaaaa ba"}, "met", "this way for 2 runs"),
        ("ppppp pf", {}, "unmet", "it also passed on c000001$"),
        (CLEAN, {"later": "p"}, "unmet", "it also passed on c000001$"),
        (CLEAN, {"later": "p", "images": "aaaaa a b"}, "unmet", "in another environment"),
        (CLEAN, {"later": "p", "images": "aaaaa a L"}, "met", "no re-run yet"),
        (CLEAN, {"side": "p"}, "met", "no re-run yet"),
    ],
    ("R3", "The environment changed"): [
        (CLEAN, NEW_IMAGE, "met", "image a → b"),
        (CLEAN, {}, "unmet", "same environment"),
        (CLEAN, NO_IMAGE, "unknown", "do not state their environment"),
        (CLEAN, {"images": "abcdef"}, "unknown", "do not state their environment"),
        ("f", {}, "unknown", "no green run"),
    ],
    ("R3", "It passed on the old one only"): [
        (CLEAN, NEW_IMAGE, "met", "it passed on a and never on b"),
        (CLEAN, {"images": "baaaa b"}, "unmet", "it has passed on b, or fails on a too"),
        ("ppppp ff", {"images": "aaaaa ba"}, "unmet", "or fails on a too"),
        (CLEAN, {}, "unmet", "no new environment"),
        (CLEAN, NO_IMAGE, "unknown", "no new environment"),
    ],
    ("R3", "It fails as a broken environment does"): [
        *NO_LOG,
        (CLEAN, NO_MODULE, "met", "the module babel is missing"),
        (CLEAN, {"mode": "setup"}, "met", "its setup failed"),
        (CLEAN, {"mode": "network"}, "met", "a network call failed"),
        (CLEAN, {"mode": "crash"}, "met", "the process crashed"),
        (CLEAN, {"mode": "exception"}, "unmet", "no setup, network or crash error"),
    ],
    ("R3", "The code is innocent"): [
        (CLEAN, {}, "met", "the function that raised is unchanged"),
        (CLEAN, NO_MODULE | {"own_module_missing": True}, "unmet", "the repository's own"),
        (CLEAN, NO_MODULE | {"named_missing": suspect(WEAK)}, "unmet", "a change names babel"),
        (CLEAN, REFUSED | {"change": WEAK, "changed_raiser": True}, "unmet", "was changed: beef"),
        (CLEAN, {"mode": "setup", "change": INDIRECT}, "unmet", "nothing is missing or down"),
        (CLEAN, {"mode": "crash", "change": INDIRECT}, "unmet", "nothing is missing or down"),
        ("p  f", TWO_CHANGES | {"mode": "setup"}, "unmet", "or down, and beefbee edits a.py"),
        ("p  f", TWO_CHANGES | {"changed_raiser": True}, "unmet", "changed: beefbee edits a.py"),
        (CLEAN, {"mode": "setup", "change": WEAK}, "met", "unchanged"),
        (CLEAN, {"mode": "network", "change": DIRECT}, "met", "unchanged"),
        (CLEAN, {"outage": True, "change": DIRECT}, "met", "unchanged"),
        (CLEAN, {"missing": Missing("binary", "node"), "change": DIRECT}, "met", "unchanged"),
        (CLEAN, NO_MODULE | {"unknown": "shallow"}, "met", "no change is known to: shallow"),
        (CLEAN, {"mode": "setup", "unknown": "shallow"}, "unknown", "shallow"),
    ],
    ("R4", "It ran out of time"): [
        *NO_LOG,
        (CLEAN, TIMED_OUT, "met", "it timed out"),
        (CLEAN, GAVE_UP, "met", "a wait gave up"),
        (CLEAN, {}, "unmet", "did not run out of time"),
    ],
    ("R4", "The run shows overload"): [
        (CLEAN, BUSY, "met", "^runner CPU at 99%"),
        (CLEAN, {"earlier_timeout": "test_b timed out"}, "met", "not in this run, but test_b"),
        (CLEAN, {"cpus": {5: 40}}, "unmet", "no overload: runner CPU at 40%"),
        (CLEAN, {}, "unmet", "no overload: no CPU figure"),
    ],
    ("R5", "It has failed and recovered before"): [
        ("pxprp f", {}, "met", "it failed in 2 of the 5 runs before, and recovered"),
        (CLEAN, {"later": "p"}, "met", "it also passed on c000001"),
        (CLEAN, {"side": "xp"}, "met", "it flipped on another branch"),
        (CLEAN, {"side": "x"}, "unmet", "it never failed in the 5 runs before"),
        ("ff", {}, "unmet", "it never passed"),
    ],
    ("R5", "The changes are innocent"): [
        (CLEAN, {}, "met", "changed nothing that it reaches"),
        (CLEAN, {"change": WEAK}, "unmet", "edits app.py"),
        (CLEAN, {"unknown": "shallow"}, "unknown", "shallow"),
        (CLEAN, {"change": DIRECT, "later": "p"}, "met", "it also passed"),
        (FLAKY, {"change": DIRECT}, "met", "passed again with no fix"),
    ],
    ("R5", "It fails as flakes do"): [
        *NO_LOG,
        (CLEAN, {"pattern": "order", "mode": "setup"}, "met", "the order pattern"),
        (FLAKY, {}, "met", "as it did in its earlier flakes"),
        (FLAKY, {"mode": "exception"}, "met", "as it did in its earlier flakes"),
        (FLAKY, {"mode": "crash"}, "unmet", "with no flake pattern"),
        (FLAKY, {"generic": True}, "unmet", "says nothing of the cause"),
        (CLEAN, {"later": "p"}, "met", "on code that also passes"),
        ("pfffffp f", {}, "unmet", "has lasted for days before"),
        (CLEAN, {}, "unmet", "has not come and gone"),
    ],
    ("R5", "The streak is plausible"): PLAUSIBLE[:5],
}


@pytest.mark.parametrize(
    ("rule", "name", "history", "facts", "state", "words"),
    [(*condition, *row) for condition, rows in TABLES.items() for row in rows],
)
def test_condition(rule, name, history, facts, state, words):
    _, results = apply_rules(evidence(history, **facts))
    [found] = [c for r in results for c in r.conditions if (r.rule, c.name) == (rule, name)]
    assert found.state == state, found.evidence
    assert re.search(words, found.evidence)


def test_the_tables_turn_every_condition_both_ways():
    _, (*rules, _) = apply_rules(evidence(CLEAN))
    assert set(TABLES) == {(rule.rule, each.name) for rule in rules for each in rule.conditions}
    assert all({"met", "unmet"} <= {row[2] for row in rows} for rows in TABLES.values())
