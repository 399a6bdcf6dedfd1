"""Which runs stand for a branch, and what it takes to call it green."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from nightly import ABSENT, NAMES, SKIP, junit, whyred, wrong
from whyred_triage import Workspace

ONLY_PRICE = dict.fromkeys(NAMES[1:], ABSENT)


def standing(project, **options):
    """The stored branch's triage, after importing every run."""
    assert whyred("import", "runs", cwd=project.folder).returncode == 0
    with Workspace(repo=project.repo.path, store=project.store) as workspace:
        return workspace.classify(**options)


def is_shut(triage):
    return "needs-you" in triage.triggers


def break_two(project):
    project.change("price")
    project.change("mail")
    return project.night(price=wrong(), mail=wrong(name="mail"))


def test_a_green_run_says_what_it_rests_on(project):
    triage = standing(project)
    assert (triage.run.status, triage.triggers) == ("GREEN", set())
    assert "usually ran on the last 7 days with runs are accounted for" in triage.assurance


def test_a_rerun_of_one_test_excuses_that_test_alone(project):
    red = break_two(project)
    rerun = project.rerun(**ONLY_PRICE)
    triage = standing(project)
    assert triage.run.id == red
    assert {each.name: each.lane for each in triage.failures} == {
        "test_price": "can-wait",
        "test_mail": "needs-you",
    }
    assert f"Run {rerun} is later, but does not repeat all" in triage.warnings[-1]
    assert standing(project, run=rerun).run.status == "INCOMPLETE"


def test_a_second_attempt_at_the_only_failure_is_green(project):
    project.touch_docs()
    red = project.night(price=wrong())
    project.rerun(facts={"id": red, "attempt": 2}, **ONLY_PRICE)
    assert not is_shut(standing(project))
    assert standing(project, run=f"{red}#2").run.status == "GREEN"


def test_a_failure_in_a_rerun_of_a_green_run_shuts_the_gate(project):
    rerun = project.rerun(price=wrong(), **ONLY_PRICE)
    triage = standing(project)
    assert (triage.run.id, is_shut(triage)) == (rerun, True)


@pytest.mark.parametrize("was_run_before", [True, False])
def test_a_build_of_an_old_commit_replaces_nothing(project, was_run_before):
    old = project.head if was_run_before else project.touch_docs()
    red = break_two(project)
    project.rerun(facts={"commit": old})
    triage = standing(project)
    assert triage.run.id == red
    assert "of older code" in triage.warnings[-1]


def test_a_branch_that_was_reset_stands_on_its_old_commit(project):
    old = project.head
    project.change("price")
    project.night()
    project.repo.git("reset", "--hard", old)
    red = project.night(price=wrong(), facts={"commit": old})
    assert standing(project).run.id == red


@pytest.mark.parametrize(
    "facts",
    [
        {"branch": "refs/tags/v2"},
        {"branch": "guest:main"},
        {"branch": "gh-readonly-queue/main/pr-4-0badc0de"},
        {"started_at": "2098-05-05T00:00:00Z"},
        {"suite": "lint"},
        {"environment": {"image": "ci:trial"}},
        {"environment": {"runner": "local"}},
    ],
    ids=str,
)
def test_a_later_green_run_of_another_kind_replaces_nothing(project, facts):
    red = break_two(project)
    if "branch" in facts:
        project.touch_docs()
    project.rerun(
        facts=facts,
        **dict.fromkeys(NAMES, ABSENT if "suite" in facts else None),
        cases={("lint", "all"): None} if "suite" in facts else {},
    )
    triage = standing(project)
    assert (triage.run.id, is_shut(triage)) == (red, True)


def test_a_clock_that_is_ahead_hides_no_failure(project):
    project.change("price")
    soon = (datetime.now(UTC) + timedelta(hours=9)).isoformat()
    red = project.night(price=wrong(), facts={"started_at": soon})
    assert standing(project).run.id == red


@pytest.mark.parametrize(
    "branch", ["origin/main", "refs/remotes/upstream/main", "*/main", "heads/main"]
)
def test_a_remotes_name_for_the_branch_is_the_branch(project, branch):
    project.change("price")
    red = project.night(price=wrong(), facts={"branch": branch})
    assert standing(project).run.id == red


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"commit": "${GIT_SHA}"}, "is no SHA"),
        ({"commit": "0" * 40}, "is no SHA"),
        ({"branch": "$BRANCH"}, "was not expanded"),
    ],
)
def test_a_run_that_cannot_be_placed_is_not_green(project, facts, words):
    project.night(facts=facts)
    triage = standing(project)
    assert triage.run.status == "INCOMPLETE"
    assert words in triage.run.gaps[0]
    assert "report.xml" in triage.run.gaps[0]


def test_legs_that_arrive_as_runs_all_count(fresh):
    def legs(*names, **results):
        for name in names:
            fresh.night(hours=24 if name == "a" else 0.1, facts={"variant": name}, **results)

    for _ in range(8):
        legs("a", "b")
    assert standing(fresh).run.status == "GREEN"
    fresh.change("price")
    legs("a")
    assert "test_mail (b)" in standing(fresh).run.gaps[0]
    legs("b", price=wrong())
    fresh.rerun(facts={"variant": "a"})
    assert [each.test for each in standing(fresh).failures] == ["tests.test_price::test_price (b)"]


@pytest.mark.parametrize("result", [ABSENT, SKIP], ids=["absent", "skipped"])
def test_a_usual_test_that_did_not_run_is_missed_for_days(project, result):
    project.commit("Tune pytest", {"pytest.ini": "[pytest]\n"})
    project.nights(3, mail=result)
    triage = standing(project)
    assert is_shut(triage)
    assert "1 test that usually ran did not" in triage.run.gaps[0]
    assert "tests.test_mail::test_mail" in triage.run.gaps[0]
    listed = whyred("runs", cwd=project.folder).stdout
    assert "fewer tests" in listed
    project.repo.write({"whyred.toml": "missing_share = 0.25\n"})
    assert not is_shut(standing(project))


@pytest.mark.parametrize(
    ("text", "result", "is_green"),
    [
        (None, ABSENT, True),
        ("def test_post():\n    pass\n", ABSENT, True),
        ("class TestMail:\n    def test_mail(self):\n        pass\n", ABSENT, True),
        ("import pytest\n\n@pytest.mark.skip\ndef test_mail():\n    pass\n", SKIP, True),
        ("def test_mail():\n    assert 2\n", ABSENT, False),
        ("def test_mail():\n    assert 2\n", SKIP, False),
    ],
    ids=["deleted", "renamed", "moved", "marked", "edited", "edited and skipped"],
)
def test_git_can_show_that_a_test_is_meant_to_be_gone(project, text, result, is_green):
    project.commit("Rework the mail test", {"tests/test_mail.py": text})
    project.night(mail=result)
    assert (standing(project).run.status == "GREEN") == is_green


def test_a_leg_or_a_parameter_is_gone_if_a_removed_line_names_it(fresh):
    def night(legs, cities):
        fresh.now += timedelta(days=1)
        cases = {("tests.test_route", f"test_route[{city}]"): None for city in cities}
        facts = {"commit": fresh.head, "started_at": fresh.now.isoformat()}
        folder = fresh.runs / f"{fresh.now:%d}"
        for leg in legs:
            (folder / leg).mkdir(parents=True)
            (folder / leg / "report.xml").write_text(junit(cases))
            (folder / leg / "run.json").write_text(
                json.dumps(facts | {"id": folder.name, "variant": leg})
            )
        return standing(fresh).run.status

    fresh.commit("Add data", {"cities.txt": "oslo\nrome\n", "ci.yml": "- 3.11\n- 3.12\n"})
    for _ in range(4):
        night(["py3.11", "py3.12"], ["oslo", "rome"])
    fresh.commit("Drop a city", {"cities.txt": "oslo\n"})
    assert night(["py3.11", "py3.12"], ["oslo"]) == "GREEN"
    assert night(["py3.12"], ["oslo"]) == "INCOMPLETE"
    fresh.commit("Drop a version", {"ci.yml": "- 3.12\n"})
    assert night(["py3.12"], ["oslo"]) == "GREEN"


def test_a_file_that_loads_again_is_not_missed(project):
    broken = {
        ("", "tests.test_mail"): "ImportError while importing test module\nE   ImportError: x"
    }
    project.nights(7, mail=ABSENT, cases=broken)
    assert standing(project).run.complete
    project.night()
    assert standing(project).run.status == "GREEN"


def test_a_run_in_which_every_test_is_skipped_is_incomplete(fresh):
    fresh.night(**dict.fromkeys(NAMES, SKIP))
    assert standing(fresh).run.gaps == ("Every test was skipped.",)


def test_reports_older_than_their_commit_are_not_green(project):
    stamp = f'<testsuite timestamp="{project.now.isoformat()}" '
    project.change("price")
    report = project.runs / project.night() / "report.xml"
    report.write_text(report.read_text().replace("<testsuite ", stamp))
    assert "older than its commit" in standing(project).run.gaps[0]


def test_a_damaged_segment_shuts_the_gate_only_if_it_may_hide_this_code(project):
    standing(project)
    [old] = (project.store / "segments").iterdir()
    project.touch_docs()
    project.night()
    standing(project)
    project.touch_docs()
    project.night(price=wrong())
    standing(project)
    shutil.rmtree(project.runs)

    def gate(segment):
        (segment / "results.parquet").write_bytes(b"damaged")
        words = "classify", "--repo", "repo", "--fail-on", "incomplete"
        return whyred(*words, cwd=project.folder).returncode

    assert gate(old) == 0
    assert gate(max((project.store / "segments").iterdir())) == 1


def test_going_back_to_the_old_image_answers_a_run_on_the_new_one(project):
    project.night(price=wrong(), facts={"environment": {"image": "ci:2"}})
    project.rerun()
    assert standing(project).run.status == "GREEN"


def test_many_small_runs_do_not_push_a_red_one_out(project):
    red = break_two(project)
    for _ in range(22):
        project.night(hours=2, cases={("smoke", "up"): None}, **dict.fromkeys(NAMES, ABSENT))
    triage = standing(project)
    assert red in [each.run.id for each in (triage, *triage.beside)]


def test_a_rerun_may_list_the_other_tests_as_skipped(project):
    project.touch_docs()
    project.night(price=wrong())
    project.rerun(**dict.fromkeys(NAMES[1:], SKIP))
    assert not is_shut(standing(project))


def test_a_new_test_that_failed_and_vanished_is_not_forgotten(project):
    project.night(cases={("tests.test_price", "test_new"): wrong()})
    project.nights(2)
    assert "test_new" in standing(project).run.gaps[0]


def test_a_run_whose_facts_cannot_be_read_keeps_the_gate_shut(project):
    (project.runs / project.night(price=wrong()) / "run.json").write_text('{"id": "n0')
    assert "run.json" in project.triage().run.gaps[0]


def test_a_shallow_clone_knows_its_parent_for_older(project):
    parent = project.touch_docs()
    project.change("price")
    red = project.night(price=wrong())
    project.rerun(facts={"commit": parent})
    project.repo.git("clone", "-q", "--depth=1", f"file://{project.repo.path}", "../shallow")
    assert project.triage(repo=project.folder / "shallow").run.id == red


def test_a_job_that_stored_a_run_is_gated_on_its_own_branch(project):
    project.night(price=wrong(), facts={"id": "77", "branch": "fix"})
    standing(project)
    gate = "classify", "--repo", "repo", "--fail-on", "needs-you"
    assert whyred(*gate, cwd=project.folder).returncode == 0
    job = {"GITLAB_CI": "true", "CI_PIPELINE_ID": "77"}
    assert whyred(*gate, cwd=project.folder, env=job).returncode == 1


def test_one_jenkins_job_does_not_answer_another(project):
    project.repo.git("remote", "add", "forge", "../nowhere")
    project.change("price")
    for job, result in (("windows", wrong()), ("linux", None)):
        report = project.folder / f"{job}.xml"
        report.write_text(junit({("tests.test_price", "test_price"): result}))
        env = {"JENKINS_URL": "x", "JOB_NAME": job, "BUILD_NUMBER": "4", "GIT_BRANCH": "forge/main"}
        whyred("import", report, "--repo", "repo", cwd=project.folder, env=env)
    with Workspace(repo=project.repo.path, store=project.store) as workspace:
        run = workspace.classify().run
    assert (run.id, run.branch) == ("windows-4", "main")
