"""benchmarks/accuracy.py, on the demo's real replay."""

import subprocess
import sys
from pathlib import Path

import pytest

from nightly import whyred

ROOT = Path(__file__).parent.parent
LABELS = (ROOT / "benchmarks" / "demo-labels.csv").read_text()


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    folder = tmp_path_factory.mktemp("accuracy")
    whyred("demo", "--to", "demo", cwd=folder)
    return whyred("classify", "demo/runs", "--repo", "demo/repo", "--replay", cwd=folder).stdout


def score(labels, replay, folder):
    (folder / "labels.csv").write_bytes(labels.encode())
    command = [sys.executable, "-m", "benchmarks.accuracy", folder / "labels.csv"]
    done = subprocess.run(command, cwd=ROOT, input=replay, capture_output=True, text=True)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def test_the_demo_gets_its_planted_verdicts_however_the_labels_are_saved(replay, tmp_path):
    code, said = score(LABELS, replay, tmp_path)
    assert code == 0
    assert "acceptable verdict 100% The best verdict 100% Defects told to wait 0" in said
    assert "culprit ranked first 100%" in said
    saved = "\ufeff" + LABELS.replace("incident,test", "Incident, TEST").replace("\n", "\r\n\r\n")
    assert score(saved, replay, tmp_path) == (code, said)


def test_wrong_answers_lower_each_figure(replay, tmp_path):
    labels = (
        "incident,test,runs,verdicts,culprit\n"
        "a,test_legs_add_up,nightly-428,defect,\n"
        "b,test_cart_holds_a_day_pass,nightly-428,timeout defect,1c5c1de\n"
        "c,test_rider_can_open,nightly-428,defect,5b4acd8\n"
    )
    _, said = score(labels, replay, tmp_path)
    assert "test_legs_add_up: flaky-pre-incident, not defect" in said
    assert "acceptable verdict 67% The best verdict 33% Defects told to wait 1" in said
    assert "culprit ranked first 50%" in said
    assert said.endswith("F1 0.00")


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (LABELS.replace(",", ";"), "should start with incident,test"),
        (LABELS.replace("timeout", "slow"), "labels.csv:17 needs"),
        (LABELS.replace("nightly-405", "nightly-404"), "no failure of run nightly-404"),
    ],
    ids=["semicolons", "verdict", "run"],
)
def test_bad_labels_are_named(labels, words, replay, tmp_path):
    code, said = score(labels, replay, tmp_path)
    assert code == 2
    assert words in said
