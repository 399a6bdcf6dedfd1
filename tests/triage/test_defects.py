import pickle
import shlex

import pytest

from nightly import ABSENT, SKIP, condition, raised, refused, timed_out, wrong
from whyred_triage import triage_document


def test_a_first_failure_after_a_related_change_is_a_defect(project):
    project.touch_docs()
    culprit = project.change("price")
    project.change("mail")
    project.night(price=wrong())
    found = project.judge()
    assert (found.verdict, found.confidence, found.lane) == ("defect", "medium", "needs-you")
    assert found.kind == "REAL_BUG"
    assert [suspect.commit for suspect in found.suspects] == [culprit]
    assert found.handoff == ("bug-report-template", "bug-repro-builder", "@billing")
    assert found.next_steps[0].command == "pytest tests/test_price.py::test_price"


def test_every_rule_is_evaluated_in_order_and_only_one_fires(project):
    project.change("price")
    project.night(price=wrong())
    rules = project.judge().rules
    assert [rule.rule for rule in rules] == ["R1", "R3", "R2", "R4", "R5", "R6"]
    assert [rule.rule for rule in rules if rule.fired] == ["R2"]
    assert all(bool(rule.why_not) != rule.fired for rule in rules)


def test_a_failed_rerun_makes_confidence_high_but_only_with_hindsight(project):
    project.change("price")
    first = project.night(price=wrong())
    project.rerun(price=wrong())
    assert project.judge(run=first).confidence == "high"
    with project.open() as workspace:
        on_the_day = {triage.run.id: triage for triage in workspace.replay()}[first]
    assert on_the_day.failures[0].confidence == "medium"


def test_a_pass_on_the_same_commit_rules_out_a_defect(project):
    project.change("price")
    red = project.night(price=wrong())
    project.rerun()
    found = project.judge(run=red)
    assert (found.verdict, found.lane) == ("flaky-pre-incident", "can-wait")
    assert condition(found, "R2", "never passed").state == "unmet"


def test_a_comment_explains_no_failure(project):
    source = (project.repo.path / "app/price.py").read_text()
    project.commit("Explain", {"app/price.py": f"# In whole units.\n{source}"})
    project.night(price=wrong())
    found = project.judge()
    assert (found.verdict, found.confidence) == ("flake-of-unknown-cause", "low")
    assert found.lane == "needs-you"
    offered = shlex.split(found.next_steps[0].command)
    assert offered[:3] + offered[-2:] == [
        "whyred",
        "prove",
        str(project.runs),
        "--test",
        "test_price",
    ]


def test_a_flaky_test_that_fails_in_a_new_way_has_a_defect(project):
    project.flake(price=wrong())
    project.nights(12)
    project.change("price")
    project.night(price=raised("KeyError: 'currency'"))
    found = project.judge()
    assert (found.verdict, found.kind) == ("defect", "REAL_BUG")


def test_high_flakiness_holds_back_real_bug_until_it_repeats(project):
    project.flake(5, price=wrong())
    project.change("price")
    project.night(price=raised("KeyError: 'currency'"))
    found = project.judge()
    assert (found.verdict, found.kind) == ("defect", None)
    project.night(price=raised("KeyError: 'currency'"))
    assert project.judge().kind == "REAL_BUG"


def test_a_flake_that_fails_again_after_its_code_changed_is_a_defect(project):
    project.flake(4, price=wrong())
    project.change("price")
    project.night(price=wrong())
    project.rerun(price=wrong())
    found = project.judge()
    assert (found.verdict, found.confidence) == ("defect", "medium")


def test_a_streak_that_began_as_a_flake_blames_the_commit_that_keeps_it_red(project):
    project.flake(price=wrong())
    project.touch_docs()
    project.night(price=wrong())
    culprit = project.change("price")
    project.nights(2, price=wrong())
    found = project.judge()
    assert (found.verdict, found.suspects[0].commit) == ("defect", culprit)


@pytest.mark.parametrize("module", ["price", "rounding"])
def test_a_bug_that_was_fixed_and_came_back_is_no_flake(project, module):
    project.change(module)
    project.night(price=wrong())
    project.change(module)
    project.nights(2)
    culprit = project.change(module)
    project.night(price=wrong())
    found = project.judge()
    assert (found.verdict, found.suspects[0].commit) == ("defect", culprit)


def test_a_hang_in_changed_code_is_a_defect(project):
    project.change("price")
    project.night(price=timed_out())
    assert project.judge().verdict == "defect"


def test_a_timeout_beside_one_that_no_change_reaches_must_repeat(project):
    project.change("price")
    project.night(price=timed_out(), mail=timed_out("mail"))
    found = project.judge()
    assert (found.verdict, found.lane) == ("flake-of-unknown-cause", "needs-you")
    project.night(price=timed_out())
    assert project.judge().verdict == "defect"


def test_a_refused_connection_after_a_related_change_is_not_handed_off(project):
    project.change("price")
    project.night(price=refused())
    found = project.judge()
    assert (found.verdict, found.lane, found.kind) == ("flake-of-unknown-cause", "needs-you", None)


def test_a_failure_with_no_log_gets_no_guess(project):
    project.change("price")
    project.night(price="")
    found = project.judge()
    assert (found.verdict, found.mode, found.lane) == ("flake-of-unknown-cause", None, "needs-you")
    assert condition(found, "R2", "broken code").state == "unknown"
    assert "the log is missing" in found.caveats


@pytest.mark.parametrize("gap", [SKIP, ABSENT])
def test_a_skipped_or_absent_test_did_not_pass(project, gap):
    culprit = project.change("price")
    project.night(price=wrong())
    project.touch_docs()
    project.night(price=gap)
    project.night(price=wrong())
    found = project.judge()
    assert (found.verdict, found.repeats, found.suspects[0].commit) == ("defect", 2, culprit)


def test_a_streak_longer_than_the_window_still_finds_its_first_red(project):
    (project.repo.path / "whyred.toml").write_text("window_runs = 6\n")
    culprit = project.change("price")
    first = project.night(price=wrong())
    project.nights(40, price=wrong())
    found = project.judge()
    assert (found.first_red.id, found.suspects[0].commit) == (first, culprit)
    assert len(found.history) == 6


def test_a_deliberate_rename_makes_a_stale_test(project):
    project.commit("Rename stock to on_hand", {"app/stock.py": "def on_hand():\n    return 1\n"})
    trace = (
        "tests/test_stock.py:1: in <module>\n    from app.stock import stock\n"
        "E   ImportError: cannot import name 'stock' from 'app.stock'"
    )
    project.night(stock=ABSENT, cases={("", "tests.test_stock"): trace})
    found = project.judge("tests.test_stock")
    assert (found.verdict, found.kind) == ("defect", "STALE_TEST")
    assert (found.rename.old, found.rename.new) == ("stock", "on_hand")
    assert found.rerun == "pytest tests/test_stock.py"


@pytest.mark.parametrize(("greens", "verdict"), [(6, "INSUFFICIENT_HISTORY"), (7, "defect")])
def test_a_verdict_needs_seven_days(fresh, greens, verdict):
    fresh.nights(greens)
    fresh.change("price")
    fresh.night(price=wrong())
    found = fresh.judge()
    assert (found.verdict, found.lane) == (verdict, "needs-you")
    assert (found.confidence is None) == (greens == 6) == (found.fired is None)


def test_age_is_found_beyond_the_window_when_runs_are_frequent(fresh):
    (fresh.repo.path / "whyred.toml").write_text("window_runs = 6\n")
    fresh.nights(60, hours=3)
    fresh.change("price")
    fresh.night(price=wrong(), hours=3)
    assert fresh.judge().verdict == "defect"


def test_a_failure_that_stays_with_no_commit_points_outside_the_repository(project):
    project.nights(3, price=wrong())
    found = project.judge()
    assert (found.verdict, found.lane) == ("flake-of-unknown-cause", "needs-you")
    assert "outside the repository" in found.next_steps[0].text


def test_a_triage_can_be_pickled_with_all_that_it_says(project):
    project.change("price")
    project.night(price=wrong())
    triage = project.triage()
    copy = pickle.loads(pickle.dumps(triage))
    assert triage_document(copy) == triage_document(triage)
    assert copy.failures[0].history[-1].run is copy.run
