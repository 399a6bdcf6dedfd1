"""`whyred pull gitlab`, as its user sees it."""

import gzip
import os
from zipfile import ZipFile

import pytest

from loopback import Reply
from pull.gitlab_stand_in import PROJECT, TOKEN, Lab
from pull.support import (
    CANNOT_INSTALL,
    FAILS,
    PASSES,
    failures,
    junit,
    ten_nights,
    verdicts,
)
from whyred_store.errors import WhyredError
from whyred_store.pull.gitlab import gzipped
from whyred_store.pull.gitlab.access import find_access


@pytest.fixture
def lab(monkeypatch, whyred):
    with Lab().serving() as lab:
        monkeypatch.setenv("CI_API_V4_URL", f"{lab.api.url}/api/v4")
        monkeypatch.setenv("CI_PROJECT_PATH", PROJECT)
        monkeypatch.setenv("GITLAB_TOKEN", TOKEN)
        yield lab


@pytest.fixture
def pull(lab, whyred):
    return lambda *arguments, **options: whyred("pull", "gitlab", *arguments, **options)


def test_ten_nights_of_logs_give_a_verdict(lab, pull, whyred, tmp_path, monkeypatch):
    monkeypatch.delenv("CI_PROJECT_PATH")
    for age, commit, is_red in ten_nights(tmp_path / "shop", f"git@127.0.0.1:{PROJECT}.git"):
        status = "failed" if is_red else "success"
        pipeline = lab.pipeline(age, sha=commit, status=status)
        pipeline.job("test", status, says=FAILS if is_red else PASSES)
    monkeypatch.chdir(tmp_path / "shop")
    assert "10 runs came from job logs" in pull().stdout
    assert len(lab.api.requests) == 2 + 10 * 2
    assert verdicts(whyred) == [("test_total", "defect")]


def test_a_pipeline_is_stored_with_its_facts_and_fetched_once(lab, pull, stored):
    pipeline = lab.pipeline(status="failed").job("lint", says=PASSES)
    pipeline.job("test", "failed", junit=junit(fails=True), says=FAILS)
    pull()
    [run] = stored()
    assert (run.id, run.commit, run.branch) == (str(pipeline.id), pipeline.json["sha"], "main")
    assert (run.failed, run.passed, run.complete) == (1, 1, True)
    assert (run.url, run.batches[0].environment.os) == (pipeline.json["web_url"], "linux")
    assert not lab.asked("/trace")
    assert [request.headers["PRIVATE-TOKEN"] for request in lab.blobs.requests] == [None]
    lab.api.requests.clear()
    assert "1 imported before" in pull().stdout
    assert lab.api.requests == lab.asked("/pipelines")


@pytest.mark.parametrize("is_new", [True, False])
@pytest.mark.parametrize("paths", ["none", "reports", "other"])
def test_reports_come_from_any_version_of_the_server(lab, pull, stored, store, is_new, paths):
    lab.heeds_file_type = is_new
    files = junit(fails=True) | {"more.xml": junit(classname="till")["junit.xml"]}
    archive = {"none": None, "reports": files, "other": {"server.log": "up"}}[paths]
    lab.pipeline(status="failed").job("test", "failed", junit=files, paths=archive)
    pull()
    assert failures(store) == [["cart::test_total"]]
    assert (stored()[0].total, stored()[0].gaps) == (4, ())
    assert len(lab.asked("/test_report")) == (not is_new and paths != "reports")


@pytest.mark.parametrize("is_new", [True, False])
def test_a_shard_that_is_retried_later_turns_the_run_green(lab, pull, stored, store, is_new):
    lab.heeds_file_type = is_new
    pipeline = lab.pipeline(status="failed").job("test 1/2", junit=junit(classname="till"))
    pipeline.job("test 2/2", "failed", junit=junit(fails=True), says=FAILS)
    pull()
    assert failures(store) == [["cart::test_total"]]
    pipeline.job("test 2/2", junit=junit(), says=PASSES).json["status"] = "success"
    pull()
    assert [(run.attempt, run.status) for run in stored()] == [(1, "RED"), (2, "GREEN")]
    assert stored()[1].passed == 4


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"says": CANNOT_INSTALL}, {"junit": junit(), "says": PASSES}),
        ({"junit": junit(fails=True)}, {"says": PASSES}),
        ({"says": FAILS}, {"says": PASSES}),
        ({}, {"junit": junit(), "says": PASSES}),
        ({"started_at": None}, {"junit": junit(), "says": PASSES}),
    ],
)
def test_the_last_try_stands_whatever_each_left(lab, pull, stored, first, second):
    lab.pipeline().job("test", "failed", **first).job("test", **second)
    pull()
    assert [run.status == "GREEN" for run in stored()] == [False, True]
    assert stored()[1].passed == 2


@pytest.mark.parametrize("flags", [(), ("--no-logs",)])
def test_a_retry_of_one_job_does_not_clear_another(lab, pull, stored, flags):
    pipeline = lab.pipeline(status="failed").job("b", "failed", says=FAILS)
    pipeline.job("a", "failed", junit=junit(fails=True, classname="tests.test_cart"))
    pull(*flags)
    pipeline.job("a", junit=junit(classname="tests.test_cart"))
    pull(*flags)
    assert stored()[-1].status == ("INCOMPLETE" if flags else "RED")


def test_matrix_jobs_are_legs(lab, pull, store):
    pipeline = lab.pipeline(status="failed").job("test: [postgres]", junit=junit())
    pipeline.job("test: [mysql]", "failed", junit=junit(fails=True))
    pull()
    assert failures(store) == [["cart::test_total (mysql)"]]


def test_jobs_that_may_fail_or_never_ran_give_nothing(lab, pull, stored):
    pipeline = lab.pipeline().job("test", says=PASSES).job("deploy", "manual").job("x", "skipped")
    pipeline.job("edge", "failed", junit=junit(fails=True), says=FAILS, allow_failure=True)
    lab.pipeline(status="canceled").job("test", "canceled", started_at=None)
    lab.pipeline(status="running").job("test", says=PASSES)
    assert "1 still in progress" in pull().stdout
    assert [run.status for run in stored()] == ["GREEN"]
    assert len(lab.asked("/trace")) == 1


@pytest.mark.parametrize("trace", [None, b""])
def test_an_erased_log_of_a_failed_job_is_a_gap(lab, pull, stored, trace):
    pipeline = lab.pipeline(status="failed").job("lint", says=PASSES).job("test", "failed")
    if trace is not None:
        lab.files[pipeline.jobs[1]["id"], "trace"] = trace
    pull()
    assert stored()[0].gaps == ("The job test failed, and its log has expired or is missing.",)


def test_a_timeout_is_taken_from_the_service(lab, pull, stored):
    reason = {"failure_reason": "job_execution_timeout"}
    lab.pipeline(status="failed").job("test", "failed", says=("make", "working"), **reason)
    pull()
    [row] = stored()[0].batches
    assert (row.failed, row.origin.ending, row.environment.image) == (1, "timed-out", "python:3.12")


def test_a_child_pipeline_is_a_run_and_its_red_parent_is_not_green(lab, pull, stored):
    lab.pipeline(2, status="failed").job("lint", says=PASSES)
    lab.pipeline(1, status="failed", source="parent_pipeline").job("test", "failed", says=FAILS)
    lab.pipeline(0.5, status="failed")  # its YAML was invalid
    pull()
    assert [run.status for run in stored()] == ["INCOMPLETE", "RED", "INCOMPLETE"]


def test_merge_requests_forks_and_tags_stay_off_the_branch(lab, pull, stored):
    own = {"source_branch": "main", "source_project_id": 1, "target_project_id": 1}
    lab.merge_requests[1] = own | {"source_branch": "topic"}
    lab.merge_requests[2] = own | {"source_project_id": 9, "author": {"username": "ada"}}
    for age, ref in enumerate(["3/head", "2/head", "1/train", "1/merge"], 1):
        lab.pipeline(age, ref=f"refs/merge-requests/{ref}").job(junit=junit())
    lab.pipeline(0.5, ref="v1").job(junit=junit(), tag=True)
    pull()
    runs = stored()
    branches = ["topic", "topic", "ada:main", "refs/merge-requests/3/head", "refs/tags/v1"]
    assert [run.branch for run in runs] == branches
    assert (runs[0].base, runs[0].head, runs[2].head) == ("a" * 40, "b" * 40, runs[2].commit)
    assert len(lab.asked("/merge_requests/1")) == 1


def test_flags_choose_pipelines_and_all_pages_are_read(lab, pull, stored):
    wanted = lab.pipeline()
    for number in range(120):
        wanted.job(f"job {number}", "skipped")
    for each in (wanted, lab.pipeline(6), lab.pipeline(ref="topic"), lab.pipeline(source="push")):
        each.job(junit=junit())
    wanted.jobs[0].update(status="failed")
    pull("--days", "5", "--branch", "main", "--source", "schedule", "--suite", "night")
    assert [(r.id, r.suite, r.status) for r in stored()] == [
        (str(wanted.id), "night", "INCOMPLETE")
    ]


def test_a_pipeline_that_its_job_imported_is_left_alone(
    lab, pull, whyred, stored, tmp_path, monkeypatch
):
    pipeline = lab.pipeline(0.01).job(junit=junit())
    (tmp_path / "junit.xml").write_text(junit()["junit.xml"])
    monkeypatch.setenv("GITLAB_CI", "true")
    monkeypatch.setenv("CI_PIPELINE_ID", str(pipeline.id))
    whyred("import", "junit.xml")
    assert "1 imported before" in pull().stdout
    assert [run.total for run in stored()] == [2]


def test_a_long_rate_limit_stops_it_with_its_work_kept(lab, pull, stored):
    _, old = (lab.pipeline(age).job(says=PASSES) for age in (1, 2))
    limit = Reply(b"Retry later", 429, {"Retry-After": 3000})
    lab.hooks.append(lambda request: f"/{old.id}/" in request.path and limit)
    assert "GitLab's rate limit is reached. Try again in 50 min" in pull(status=2).stderr
    assert len(stored()) == 1


def test_the_token_does_not_come_back_from_another_host(lab, pull):
    lab.pipeline().job(junit=junit())
    back = Reply(status=302, headers={"Location": f"{lab.api.url}/api/v4/user"})
    lab.hooks.append(lambda request: request.path.endswith("/junit") and back)
    pull(status=2)
    assert [request.headers["PRIVATE-TOKEN"] for request in lab.asked("/user")] == [None]


def test_a_wrong_project_or_token_is_explained(pull, monkeypatch):
    assert "acme/shoq was not found" in pull("--project", "acme/shoq", status=2).stderr
    monkeypatch.setenv("GITLAB_TOKEN", "stale-token")
    message = pull(status=2).stderr
    assert "GITLAB_TOKEN is current" in message
    assert "stale-token" not in message


@pytest.mark.parametrize("cut", [0, 5])
def test_gzip_members_stay_apart(tmp_path, cut):
    files = [os.urandom(200_000), b"", b"x" * 1_000_000]
    packed = b"".join(map(gzip.compress, files))
    (tmp_path / "in").write_bytes(packed[: len(packed) - cut])
    assert gzipped.as_zip(tmp_path / "in", tmp_path / "out") == (not cut)
    with ZipFile(tmp_path / "out") as archive:
        assert cut or list(map(archive.read, archive.namelist())) == files


@pytest.mark.parametrize(
    ("project", "origin", "variables", "server"),
    [
        (None, "git@gitlab.com:a/b/c.git", {}, "gitlab.com"),
        (None, "https://oauth2:secret@gitlab.com/a/b/c.git\n", {}, "gitlab.com"),
        (None, "ssh://git@git.example:2222/a/b/c", {"GITLAB_HOST": "git.example"}, "git.example"),
        (None, "https://x.example/l/a/b/c", {"GITLAB_URL": "https://x.example/l/"}, "x.example/l"),
        ("a/b/c", "git@git.example:d/e", {}, "gitlab.com"),
        ("https://git.example:8443/a/b/c/-/pipelines", "", {}, "git.example:8443"),
    ],
)
def test_which_server_is_asked(project, origin, variables, server):
    access = find_access(project, origin, {"GITLAB_TOKEN": "secret"} | variables)
    assert access.base == f"https://{server}/api/v4/projects/a%2Fb%2Fc/"
    assert "secret" not in repr(access)


@pytest.mark.parametrize(
    ("project", "origin", "variables", "message"),
    [
        (None, "git@git.example:a/b", {}, "set GITLAB_HOST=git.example"),
        (None, "https://gitlab.com@git.example/a/b", {}, "is on git.example"),
        (None, "git@gitlab.com:a/b", {"GITLAB_HOST": "git.example"}, "no token is sent there"),
        (None, "../mirror", {}, "--project GROUP/NAME"),
        ("a/../b", "", {}, "Write the project as"),
        ("https://git.example", "", {}, "Write the project as"),
        ("http://git.example/a/b", "", {}, "should be an https://"),
        ("a/b", "", {"GITLAB_TOKEN": "", "CI_JOB_TOKEN": "job"}, "No token for gitlab.com"),
    ],
)
def test_refusals(project, origin, variables, message):
    with pytest.raises(WhyredError, match=message):
        find_access(project, origin, {"GITLAB_TOKEN": "secret"} | variables)
