"""Each verdict at high confidence, and each thing that holds it down."""

import pytest

from given import (
    BUSY,
    CLEAN,
    DIRECT,
    FLAKY,
    GAVE_UP,
    INDIRECT,
    NEW_IMAGE,
    NO_IMAGE,
    NO_MODULE,
    OUTAGE,
    OVERLOADED,
    REFUSED,
    TIMED_OUT,
    TWO_CHANGES,
    WAVE,
    WEAK,
    evidence,
    suspect,
)
from whyred_triage.rules.confidence import rate_confidence

TWICE = "ppppp ff"
BROKEN = {"change": INDIRECT}
KNOWN = {"quarantine": "race", "pattern": "race"}

TABLES = {
    "INSUFFICIENT_HISTORY": [(CLEAN, {"unknown": "shallow"}, None)],
    "flake-of-unknown-cause": [
        (CLEAN, {}, "low"),
        (CLEAN, {"unknown": "shallow"}, "low", "shallow"),
        (CLEAN, {"named": False}, "low", "the runs name no commit"),
        ("f", {}, "low", "no green run"),
    ],
    "defect": [
        (TWICE, BROKEN, "high"),
        (CLEAN, BROKEN, "medium", "failed only once"),
        (TWICE, BROKEN | {"inferred": True}, "medium", "inferred from a job's log"),
        (TWICE, {"change": suspect(DIRECT, share=0.9)}, "high"),
        (TWICE, {"change": suspect(DIRECT, share=0.89)}, "medium", "another commit could"),
        (TWICE, {"change": suspect(DIRECT, share=0.6)}, "medium", "another commit could"),
        (TWICE, {"change": suspect(DIRECT, share=0.59)}, "low", "clearly ahead"),
        (TWICE, {"change": suspect(DIRECT, tie="")}, "low", "tied to it"),
        ("ppppp  ff", {"changes": {1: DIRECT, 2: suspect(DIRECT, share=0)}}, "high"),
        (TWICE, {"change": suspect(DIRECT, share=0.7), "dirty": True}, "high"),
        (TWICE, {"change": WEAK}, "medium", "may not run"),
        (CLEAN, {"change": WEAK}, "medium", "failed only once", "may not run"),
        (FLAKY + "f", BROKEN, "medium", "flaked this way before"),
        (FLAKY + "ff", BROKEN, "high"),
        (FLAKY + "fff", BROKEN, "high"),
        (TWICE, BROKEN | NEW_IMAGE, "medium", "the environment changed too: image a → b"),
        (TWICE, BROKEN | OVERLOADED, "medium", "overloaded"),
        (TWICE, BROKEN | {"later": "p", "images": "aaaaa aa L"}, "medium", "developer's machine"),
        (TWICE, BROKEN | NO_IMAGE, "medium", "do not state their environment"),
        (CLEAN, BROKEN | NO_IMAGE, "low", "only once", "do not state"),
        (TWICE, BROKEN | {"exact": False}, "medium", "name no commit"),
        (CLEAN, BROKEN | NO_IMAGE | {"exact": False}, "low", "once", "no commit", "environment"),
    ],
    "environment-drift": [
        (CLEAN, NO_MODULE, "high"),
        (CLEAN, NO_MODULE | NO_IMAGE | {"change": WEAK}, "high"),
        (CLEAN, NO_MODULE | {"dirty": True}, "high"),
        (TWICE, REFUSED, "high"),
        (CLEAN, REFUSED, "medium", "a brief outage"),
        (CLEAN, NO_MODULE | BROKEN, "medium", "its code changed too: beefbee edits app.py"),
        ("ppppp  f", NO_MODULE | TWO_CHANGES, "medium", "edits a.py"),
        (CLEAN, NO_MODULE | {"unknown": "shallow"}, "medium", "shallow"),
    ],
    "timeout": [
        (CLEAN, OVERLOADED | BROKEN, "high"),
        (CLEAN, TIMED_OUT | WAVE, "medium", "inferred from other timeouts"),
        (FLAKY, OVERLOADED, "medium", "on a quiet runner"),
        ("ppppp  f", OVERLOADED | TWO_CHANGES, "medium", "changed too: beefbee edits a.py"),
        (CLEAN, TIMED_OUT, "low", "shows no overload"),
    ],
    "flaky-known": [
        (CLEAN, KNOWN, "high"),
        (FLAKY, {"quarantine": ""}, "high"),
        (CLEAN, {"quarantine": ""}, "medium", "neither the log nor its past"),
        (CLEAN, OUTAGE | {"quarantine": "network"}, "medium", "other tests could not reach"),
        (CLEAN, GAVE_UP | BUSY | {"quarantine": "timeout"}, "medium", "overloaded"),
        (CLEAN, KNOWN | {"newly_quarantined": True}, "medium", "not quarantined at its last"),
        (FLAKY, KNOWN | BROKEN, "medium", "has not passed since"),
        (FLAKY, KNOWN | BROKEN | {"later": "p"}, "high"),
        (FLAKY, KNOWN | {"dirty": True}, "medium"),
        (FLAKY, KNOWN | {"change": DIRECT}, "low", "has not passed since"),
        (TWICE, KNOWN, "medium", "more than once in a row"),
    ],
    "flaky-pre-incident": [
        (FLAKY, {"later": "p"}, "high"),
        (FLAKY, {}, "medium", "has not passed on this commit yet"),
        (FLAKY, {"change": DIRECT}, "low", "has not passed on this commit yet"),
        (CLEAN, {"later": "p"}, "medium", "not been seen to fail this way and recover"),
    ],
}


@pytest.mark.parametrize(
    ("verdict", "history", "facts", "level", "caveats"),
    [(verdict, *row[:3], row[3:]) for verdict, rows in TABLES.items() for row in rows],
)
def test_confidence(verdict, history, facts, level, caveats):
    given, doubts = rate_confidence(evidence(history, **facts), verdict)
    assert given == level
    assert len(doubts) == len(caveats), doubts
    assert all(words in doubt for words, doubt in zip(caveats, doubts, strict=True)), doubts
