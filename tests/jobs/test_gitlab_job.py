"""jobs/gitlab-ci.yml, with real whyred, git and glab against a stand-in for GitLab."""

import shutil

import pytest

from jobs.steps import ROOT, run_gitlab_job
from pull.gitlab_stand_in import PROJECT, TOKEN
from pull.support import FAILS, PASSES, junit
from repos import Repo
from whyred_triage import Workspace

REQUEST = {"IID": "7", "PROJECT_ID": "42", "SOURCE_PROJECT_ID": "42", "PROJECT_PATH": PROJECT}
REQUEST |= {"SOURCE_BRANCH_NAME": "rounding", "TARGET_BRANCH_NAME": "main"}


@pytest.fixture
def job(lab, shop, installs, tmp_path):
    source = Repo(tmp_path / "source")
    shutil.copytree(ROOT / "jobs", source.path / "jobs")
    source.commit("Add the jobs")

    def run(pipeline, request=(), **variables):
        told = {
            "API_V4_URL": f"{lab.api.url}/api/v4",
            "SERVER_URL": lab.api.url,
            "PROJECT_PATH": PROJECT,
            "DEFAULT_BRANCH": "main",
            "PIPELINE_ID": str(pipeline.id),
            "PIPELINE_SOURCE": pipeline.json["source"],
            "COMMIT_SHA": shop.head,
            "COMMIT_REF_NAME": "rounding" if request else "main",
            "JOB_ID": str(next(lab.ids)),
            "JOB_NAME": "whyred",
            "JOB_URL": "https://gitlab.example/job",
        }
        told |= {f"MERGE_REQUEST_{name}": value for name, value in dict(request).items()}
        given = {"GITLAB_CI": "true", "GITLAB_TOKEN": TOKEN, "WHYRED_SOURCE": str(source.path)}
        given |= {f"CI_{name}": value for name, value in told.items()}
        return run_gitlab_job(shop.path, given | variables)

    return run


def propose(lab, shop):
    shop.git("checkout", "-q", "-b", "rounding")
    lab.comments.head = shop.edit("Round down", "cart.py", "return 2", "return 1")
    lab.merge_requests[7] = {"source_branch": "rounding"}
    lab.merge_requests[7] |= {"source_project_id": 42, "target_project_id": 42}
    facts = {"source": "merge_request_event", "ref": "refs/merge-requests/7/head"}
    return lab.pipeline(0.1, sha=shop.head, status="running", **facts)


def test_a_night_refills_its_history_and_publishes_it(lab, shop, job, installs):
    lab.pipeline(1, sha=shop.head, source="push").job("lint", says=PASSES)
    for age in (3, 9):
        night = lab.pipeline(age, sha=shop.head).job("test", junit=junit())
        night.job("whyred", paths={"whyred-summary/brief.md": "GREEN"}, says=("gitlab.py", ""))
    tonight = lab.pipeline(0.1, sha=shop.head, status="running").job("test", junit=junit())
    done = job(tonight.job("whyred", "failed", says=("git fetch", "fatal: no route")))
    assert (done.status, "GREEN" in done.log) == (0, True), done.log
    with Workspace(repo=shop.path, store=done.kept / "store") as published:
        assert [run.suite for run in published.runs] == ["schedule"] * 3
    assert str(shop.path) not in installs.read_text()


def test_a_merge_request_is_stopped_for_what_it_broke(lab, shop, job, needs):
    needs("glab")
    lab.pipeline(3, sha=shop.head, source="push").job("test", says=PASSES)
    pipeline = propose(lab, shop).job("test", "failed", says=FAILS)
    done = job(pipeline, REQUEST)
    assert done.status == 1, done.log
    assert "New on this branch" in lab.comments.own[0]
    assert "test_total" in (done.kept / "verdicts.md").read_text()


def test_a_fork_with_no_token_gets_the_summary_on_every_try(lab, shop, job):
    pipeline = propose(lab, shop)
    shop.write({"reports/junit.xml": junit(fails=True)["junit.xml"]})
    fork = REQUEST | {"SOURCE_PROJECT_ID": "43"}
    for _ in range(2):
        done = job(pipeline, fork, GITLAB_TOKEN="", WHYRED_STORE="s3://shop/history")
        assert done.status == 1, done.log
        assert "1 of 2 tests failed" in (done.kept / "brief.md").read_text()
    assert not lab.api.requests
