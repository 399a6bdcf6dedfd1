"""Pulled runs and runs imported by their own job form one history."""

import pytest

from pull.support import FAILS, PASSES


@pytest.fixture
def tonight(hub, monkeypatch, tmp_path):
    run = hub.run(0.01).job("test", {"junit": hub.junit(fails=True)})
    (tmp_path / "junit.xml").write_text(hub.junit(fails=True)["junit.xml"])
    variables = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_RUN_ID": str(run.id),
        "GITHUB_RUN_ATTEMPT": "1",
        "GITHUB_WORKFLOW": "Nightly",
        "GITHUB_SHA": run.json["head_sha"],
        "GITHUB_REF_NAME": "main",
        "GITHUB_SERVER_URL": "https://github.example",
        "RUNNER_OS": "Linux",
        "ImageOS": "ubuntu24",
        "ImageVersion": "20260301.1.0",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return run


@pytest.mark.parametrize("suite", [(), ("--suite", "Nightly")])
def test_a_run_that_its_job_imported_is_not_pulled(hub, tonight, whyred, pull, stored, suite):
    whyred("import", "junit.xml", *suite)
    assert "1 imported before" in pull().stdout
    assert [run.total for run in stored()] == [2]
    assert not hub.downloads


def test_a_pulled_report_is_not_imported_again(tonight, whyred, pull, stored):
    pull()
    whyred("import", "junit.xml", "--suite", "Nightly")
    assert [run.total for run in stored()] == [2]


def test_both_ways_spell_the_facts_alike(hub, tonight, whyred, pull, stored):
    hub.run(1).job("test", {"junit": hub.junit()})
    whyred("import", "junit.xml", "--suite", "Nightly")
    pull()

    def spelling(run):
        [row] = run.batches
        place = row.environment
        return run.suite, run.branch, row.variant, place.os, place.runner, place.image

    pulled, imported = stored()
    assert spelling(pulled) == spelling(imported)
    assert imported.url == tonight.json["html_url"]


def test_a_job_can_pull_its_own_run_and_the_rest_comes_later(hub, tonight, pull, stored):
    tonight.json.update(status="in_progress", conclusion=None)
    pull("--this-run")
    assert [run.total for run in stored()] == [2]
    tonight.job("e2e", {"e2e": {"e2e.xml": '<testsuite><testcase name="buys"/></testsuite>'}})
    tonight.json["status"] = "completed"
    pull()
    assert [run.total for run in stored()] == [3]
    assert len(hub.downloads) == 2


def test_no_days_means_only_the_jobs_own_run_however_old(hub, monkeypatch, pull, stored):
    hub.run(0.01).job("test", {"junit": hub.junit()})
    own = hub.run(25, status="in_progress", conclusion=None).job("test", {"junit": hub.junit()})
    monkeypatch.setenv("GITHUB_RUN_ID", str(own.id))
    assert "without --this-run" in pull("--days", "0", status=2).stderr
    pull("--days", "0", "--this-run")
    assert [run.id for run in stored()] == [str(own.id)]


@pytest.mark.parametrize("name", ["whyred", "checks / whyred"])
def test_whyreds_own_job_and_artifact_are_no_part_of_a_run(hub, pull, stored, name):
    run = hub.run(conclusion="failure").job("test", {"junit": hub.junit()})
    run.job(name, {"whyred": {"lock": ""}}, conclusion="failure", says=("pip install", "ERROR"))
    run.again().job(name, conclusion="failure")
    pull()
    assert [(each.attempt, each.status) for each in stored()] == [(1, "GREEN")]
    assert len(hub.downloads) == 1


def test_this_run_is_never_another_run(hub, monkeypatch, whyred, pull):
    hub.run(1).job("test", {"junit": hub.junit()})
    pull()
    assert "only in a CI job" in whyred("classify", "--this-run", status=2).stderr
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_RUN_ID", "5")
    assert "Run 5 is not stored" in whyred("classify", "--this-run", status=2).stderr


@pytest.mark.parametrize(("repeated", "status"), [("whyred", 1), ("test", 0)])
def test_this_run_is_the_attempt_that_stands(hub, tonight, whyred, pull, repeated, status):
    tonight.again().job(repeated, {"junit": hub.junit()} if repeated == "test" else None)
    pull()
    whyred("classify", "--this-run", "--fail-on", "needs-you", status=status)


def test_a_green_log_answers_the_try_before_it(hub, whyred, pull):
    run = hub.run().job("test", says=FAILS, conclusion="failure")
    run.again().job("test", says=PASSES)
    pull()
    assert whyred("classify", "--fail-on", "needs-you").stdout.startswith("GREEN")


def test_a_branch_named_like_a_variable_is_not_the_default_branch(hub, pull, stored):
    run = hub.run(head_branch="$(id)").job("test", {"junit": hub.junit()})
    pull()
    assert [each.branch for each in stored()] == [f"detached/{run.json['head_sha'][:7]}"]
