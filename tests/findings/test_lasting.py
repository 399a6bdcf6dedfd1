"""A failure that merely goes on is not judged again, and the findings are none the different."""

import pytest

from findings_support import BUG
from nightly import Project, raised, wrong
from whyred_triage import Workspace
from whyred_triage.findings import sightings

TESTS = [("tests.test_price", f"test_price[{number}]") for number in range(8)]
RED = dict.fromkeys(TESTS, BUG)


@pytest.fixture
def lasting(tmp_path):
    project = Project(tmp_path)
    project.nights(cases=dict.fromkeys(TESTS))
    project.change("price")
    project.nights(4, cases=RED)
    return project


def surveyed(project):
    """The findings, and how many failures were judged in each red run."""
    judged = []
    with Workspace([project.runs], repo=project.repo.path, store=project.store) as workspace:
        workspace.on_failures = lambda run, cases: judged.append(len(cases))
        return workspace.findings().export("json"), judged


def test_one_test_is_judged_for_its_file_once_they_have_settled(lasting):
    lasting.change("price")
    lasting.night(cases=RED, stock=wrong(name="stock"))
    assert surveyed(lasting)[1] == [8, 8, 8, 1, 2]


def marked(project):
    path = "tests/test_price.py"
    text = (project.repo.path / path).read_text()
    project.commit("Mark it", {path: text.replace("def test", "@pytest.mark.critical\ndef test")})


def flipped_elsewhere(project):
    project.touch_docs()
    project.night(hours=1, cases=RED | {TESTS[5]: None}, facts={"branch": "topic"})


@pytest.mark.parametrize(
    ("event", "changed"),
    [
        (Project.touch_docs, {}),
        (Project.touch_docs, {TESTS[5]: None}),
        (Project.touch_docs, {TESTS[5]: raised("TypeError: no price")}),
        (Project.touch_docs, {("tests.test_mail", "test_mail"): wrong(name="mail")}),
        (lambda p: p.change("mail"), {("tests.test_mail", "test_mail"): wrong(name="mail")}),
        (lambda p: p.commit("Hand over", {"CODEOWNERS": "/app/ @platform\n"}), {}),
        (marked, {}),
        (flipped_elsewhere, {}),
    ],
)
def test_the_findings_are_those_of_judging_every_failure(lasting, monkeypatch, event, changed):
    event(lasting)
    lasting.night(cases=RED | changed)
    sparing, fewer = surveyed(lasting)
    monkeypatch.setattr(sightings, "_has_settled", lambda judgement, judge: False)
    whole, more = surveyed(lasting)
    assert sparing == whole
    assert fewer != more
