"""Environment drift, overload and outages."""

import pytest

from nightly import NAMES, condition, raised, refused, timed_out, wrong

NO_YAML = "ModuleNotFoundError: No module named 'yaml'"
BUSY = {"resources": {"cpu_percent": 99}}
CALM = {"resources": {"cpu_percent": 40}}
UNRELATED = {name: timed_out(name) for name in NAMES[1:]}


def test_a_new_image_that_lacks_a_module_is_drift(project):
    project.image = "ci:2"
    project.change("rounding")
    project.night(price=raised(NO_YAML), mail=refused("mail"))
    [problem] = project.triage().problems
    assert (problem.verdict, problem.lane) == ("environment-drift", "hand-off")
    assert (len(problem.failures), problem.lead.kind) == (2, "ENVIRONMENT_ISSUE")
    assert "ci:1" in problem.lead.next_steps[0].text
    assert [point.new_environment for point in problem.lead.history[-2:]] == [False, True]


def test_an_assertion_beside_a_new_image_is_still_a_defect(project):
    project.image = "ci:2"
    project.change("price")
    project.nights(2, price=wrong())
    found = project.judge()
    assert (found.verdict, found.confidence) == ("defect", "medium")


@pytest.mark.parametrize("error", [NO_YAML, "ModuleNotFoundError: No module named 'app.tax'"])
def test_a_new_image_does_not_excuse_the_code_that_raised(project, error):
    project.image = "ci:2"
    project.change("price")
    project.night(price=raised(error))
    assert project.judge().verdict == "defect"


def test_an_image_on_which_the_test_has_passed_is_not_blamed(project):
    project.image = "ci:2"
    project.nights(2)
    project.image = "ci:1"
    project.touch_docs()
    project.night(price=raised(NO_YAML))
    assert condition(project.judge(), "R3", "old one only").state == "unmet"


def test_a_field_that_changes_on_most_runs_is_left_out(fresh):
    for night in range(9):
        facts = {"environment": {"image": "ci:1", "runner": f"runner-{night}"}}
        fresh.touch_docs()
        fresh.night(facts=facts, price=raised(NO_YAML) if night == 8 else None)
    assert condition(fresh.judge(), "R3", "environment changed").state == "unmet"


def test_a_failure_that_left_with_a_bad_image_was_no_flake(project):
    project.image = "ci:2"
    project.night(price=wrong())
    project.image = "ci:1"
    project.nights(2)
    project.change("rounding")
    project.night(price=wrong())
    assert project.judge().verdict == "defect"


def test_timeouts_on_a_saturated_runner_are_one_problem(project):
    project.nights(2, facts=CALM)
    project.night(facts=BUSY, price=timed_out(), mail=timed_out("mail"))
    [problem] = project.triage().problems
    assert (problem.verdict, problem.lane, problem.confidence) == ("timeout", "hand-off", "high")


def test_a_suite_that_always_fills_the_cpu_shows_no_overload(project):
    project.nights(3, facts=BUSY)
    project.change("price")
    project.night(facts=BUSY, price=timed_out())
    assert project.judge().verdict == "defect"


def test_overload_does_not_hide_a_hang_that_began_on_a_quiet_night(project):
    project.change("price")
    project.night(facts=CALM, price=timed_out())
    project.night(facts=BUSY, price=timed_out())
    assert project.judge().verdict == "defect"


def test_a_timeout_under_overload_does_not_excuse_a_later_hang(project):
    project.night(facts=BUSY, price=timed_out())
    project.nights(2, facts=CALM)
    project.change("rounding")
    project.night(facts=CALM, price=timed_out())
    assert project.judge().verdict == "defect"


def test_a_wave_of_unrelated_timeouts_shows_overload_without_figures_every_time(project):
    for _ in range(2):
        project.nights(2)
        project.night(**UNRELATED)
        [problem] = project.triage().problems
        assert (problem.verdict, problem.confidence) == ("timeout", "medium")


@pytest.mark.parametrize(("seconds", "lane"), [(0.1, "needs-you"), (0.5, "hand-off")])
def test_two_timeouts_show_overload_only_if_the_rest_were_slow(project, seconds, lane):
    project.touch_docs()
    project.night(seconds=seconds, price=timed_out(), mail=timed_out("mail"))
    assert project.judge().lane == lane


def test_a_hang_that_one_commit_explains_everywhere_is_no_overload(project):
    for name in NAMES[1:]:
        project.repo.write({f"app/{name}.py": f"def {name}():\n    while True:\n        pass\n"})
    project.commit("Spin", {})
    project.night(**UNRELATED)
    [problem] = project.triage().problems
    assert (problem.verdict, len(problem.failures)) == ("defect", 3)


def test_other_timeouts_in_the_week_give_a_timeout_at_low_confidence(project):
    project.night(mail=timed_out("mail"))
    project.touch_docs()
    project.night(price=timed_out())
    found = project.judge()
    assert (found.verdict, found.confidence, found.lane) == ("timeout", "low", "needs-you")


def test_an_outage_is_one_problem_to_hand_off(project):
    project.touch_docs()
    project.night(price=refused(), mail=refused("mail"))
    [problem] = project.triage().problems
    assert (problem.lane, problem.joined_by) == ("hand-off", "one outage")
    assert problem.lead.kind == "ENVIRONMENT_ISSUE"


def test_one_cause_with_two_verdicts_is_one_row_that_either_verdict_can_fail(project):
    project.commit("Quarantine", {".flaky": "tests/test_mail.py::test_mail  # network\n"})
    project.nights(2)
    project.touch_docs()
    project.night(price=refused(), mail=refused("mail"))
    triage = project.triage()
    [problem] = triage.problems
    assert (problem.verdict, problem.lane) == ("flake-of-unknown-cause", "hand-off")
    assert triage.triggers == {"flake-of-unknown-cause", "flaky-known", "hand-off"}


def test_a_pass_on_the_old_image_is_no_flip(project):
    project.image = "ci:2"
    project.night(price=raised("AttributeError: module 'numpy' has no attribute 'float'"))
    found = project.judge()
    assert (found.verdict, found.lane) == ("flake-of-unknown-cause", "needs-you")
    assert "image ci:1 → ci:2" in found.why


def test_a_dependency_that_a_commit_dropped_is_not_the_images_fault(fresh):
    fresh.commit("Pin", {"requirements.txt": "PyYAML==6.0\nrequests\n"})
    fresh.nights()
    fresh.image = "ci:2"
    culprit = fresh.commit("Slim down", {"requirements.txt": "requests\n"})
    fresh.night(price=raised(NO_YAML))
    found = fresh.judge()
    assert (found.verdict, found.suspects[0].commit) == ("defect", culprit)


def test_code_that_spins_is_not_excused_by_the_load_it_makes(project):
    project.nights(2, facts=CALM)
    project.change("price")
    project.night(facts=BUSY, price=timed_out())
    found = project.judge()
    assert (found.verdict, found.lane) == ("timeout", "needs-you")
    project.night(facts=BUSY, price=timed_out())
    assert project.judge().verdict == "defect"


def test_timeouts_on_a_runner_measured_as_calm_are_no_overload(project):
    project.touch_docs()
    project.night(facts=CALM, **UNRELATED)
    assert {problem.lane for problem in project.triage().problems} == {"needs-you"}


def test_a_target_that_stays_down_after_a_commit_needs_you(project):
    project.commit("Move the port", {"server/main.go": "package main\n"})
    project.nights(3, price=refused(), mail=refused("mail"))
    assert {problem.lane for problem in project.triage().problems} == {"needs-you"}


def test_a_pass_on_a_developers_machine_excuses_no_failure_in_ci(project):
    project.change("rounding")
    project.night(price=wrong())
    project.rerun(facts={"environment": {"runner": "local"}})
    project.touch_docs()
    project.night(price=wrong())
    found = project.judge()
    assert (found.verdict, found.repeats) == ("defect", 2)


def test_a_later_local_pass_leaves_a_defect_a_defect_even_with_no_image_stated(fresh):
    fresh.image = ""
    fresh.nights()
    fresh.change("price")
    red = fresh.night(price=wrong())
    fresh.rerun(facts={"environment": {"runner": "local"}})
    found = fresh.judge(run=red)
    assert (found.verdict, found.lane) == ("defect", "needs-you")
    assert any("developer's machine" in caveat for caveat in found.caveats)
    assert fresh.triage().run.id == red


def test_a_flip_on_a_developers_machine_is_lent_to_ci(project):
    local = {"environment": {"runner": "local"}}
    project.rerun(facts=local, price=wrong())
    project.rerun(facts=local)
    project.touch_docs()
    project.night(price=wrong())
    assert project.judge().lane == "can-wait"


def test_a_local_pass_does_not_withdraw_a_finding(project):
    project.change("price")
    project.night(price=wrong())
    project.rerun(facts={"environment": {"runner": "local"}})
    with project.open() as workspace:
        assert [finding.status for finding in workspace.findings()] == ["open"]
