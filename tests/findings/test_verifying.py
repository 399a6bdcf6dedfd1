import sys
from datetime import UTC, datetime

import pytest

from findings_support import BUG
from nightly import ABSENT, SKIP, junit, raised
from whyred_store.errors import WhyredError

TEST = ("tests.test_price", "test_price")
WRITE = "import pathlib, sys; pathlib.Path(sys.argv[1]).write_text(sys.argv[2])"


def verify(story, bug, cases):
    """With a command of the user's that reports these cases."""
    report = str(story.folder / "verified.xml")
    command = [sys.executable, "-c", WRITE, report, junit(cases)]
    with story.findings() as findings:
        return findings.verify(bug, command, reports=[report], by="Dev B")


def test_a_reproduction_ends_the_provisional_state(story, bug):
    done = verify(story, bug, {TEST: BUG})
    [finding] = story.listed()
    assert (done.result, done.by, done.commit) == ("reproduced", "Dev B", story.head)
    assert (finding.provisional, finding.verifications) == (False, (done,))
    with story.open() as workspace:
        assert (workspace.runs[-1].id, workspace.runs[-1].coverage) == (done.run, "verify")


def test_another_error_is_no_reproduction(story, bug):
    done = verify(story, bug, {TEST: raised("ZeroDivisionError: division by zero")})
    assert (done.result, done.detail) == (
        "failed_differently",
        "ZeroDivisionError: division by zero",
    )
    assert [each.provisional for each in story.listed()] == [True]


@pytest.mark.parametrize(
    ("cases", "why"),
    [
        ({TEST: SKIP}, "skipped"),
        ({("tests.test_mail", "test_mail"): None}, "does not hold it"),
        ({("tests.test_mail", "test_price"): None}, "does not hold it"),
        ({}, "no test"),
    ],
)
def test_a_test_that_did_not_run_is_neither_reproduced_nor_fixed(story, bug, cases, why):
    done = verify(story, bug, cases)
    [finding] = story.listed()
    assert (done.result, why in done.detail) == ("not_run", True), done.detail
    assert (finding.status, finding.provisional, finding.passing_since) == ("open", True, None)


def test_a_pass_on_the_same_commit_withdraws_a_provisional_finding(story, bug):
    assert verify(story, bug, {TEST: None}).result == "passed"
    assert [each.id for each in story.listed("withdrawn")] == [bug]


def test_a_pass_here_does_not_outweigh_a_failure_that_ci_repeated(story, bug):
    story.rerun(price=BUG)
    assert verify(story, bug, {TEST: None}).result == "passed"
    assert [each.status for each in story.listed()] == ["open"]
    story.now = datetime.now(UTC)
    story.touch_docs()
    story.night(price=BUG)
    assert story.judge().kind == "REAL_BUG"


def test_other_tests_that_the_command_ran_stay_out_of_the_history(story, bug):
    verify(story, bug, {TEST: BUG, ("tests.test_mail", "test_mail"): None})
    with story.open() as workspace:
        assert (workspace.runs[-1].failed, workspace.runs[-1].passed) == (1, 0)


def test_a_pass_after_a_change_closes_nothing(story, bug):
    story.change("price")
    assert verify(story, bug, {TEST: None}).result == "passed"
    assert [each.status for each in story.listed()] == ["open"]


def test_a_file_that_did_not_load_has_passed_once_its_tests_run(story):
    story.commit("Split", {"app/price.py": "from app.shelf import price\n"})
    error = "ImportError while importing test module 'tests/test_price.py'.\n" + raised(
        "ModuleNotFoundError: No module named 'app.shelf'"
    )
    unloaded = {("", "tests.test_price"): error}
    story.night(price=ABSENT, cases=unloaded)
    [finding] = story.listed()
    reports = (unloaded, {("tests.test_mail", "test_mail"): None}, {TEST: None})
    results = [verify(story, finding.id, cases).result for cases in reports]
    assert results == ["reproduced", "not_run", "passed"]


def test_a_missing_command_records_nothing(story, bug):
    with story.findings() as findings, pytest.raises(WhyredError, match="no-such-runner"):
        findings.verify(bug, [str(story.folder / "no-such-runner")])
    assert story.listed()[0].verifications == ()


def test_where_the_command_cannot_be_guessed_it_is_asked_for(story):
    test = ("shop.PriceTest", "adds")
    files = {
        "src/test/java/shop/PriceTest.java": "package shop; class PriceTest { void adds() {} }"
    }
    story.commit("Add a Java test", files | {"pom.xml": ""})
    story.nights(cases={test: None})
    story.commit(
        "Break it", {path: text.replace("{}", "{ add(); }") for path, text in files.items()}
    )
    error = "java.lang.IllegalStateException: no\n\tat shop.PriceTest.adds(PriceTest.java:1)"
    report = story.runs / story.night(cases={test: error}) / "report.xml"
    report.write_text(report.read_text().replace('name="pytest"', 'name="shop"'))
    with story.findings() as findings, pytest.raises(WhyredError, match="--report GLOB -- mvn"):
        findings.verify(findings.select()[0].id)


def test_a_failure_that_prints_other_frames_here_still_confirms_the_defect(story, bug):
    assert story.judge().confidence == "medium"
    frame = "app/price.py:2: in <genexpr>\n    return work()\n"
    assert verify(story, bug, {TEST: BUG.replace("E   ", f"{frame}E   ")}).result == "reproduced"
    found = story.judge()
    assert (found.confidence, found.next_steps[0].command[:8]) == ("high", "git show")
