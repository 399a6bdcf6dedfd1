"""What a pull stores, as the command's user sees it."""

import json
from contextlib import closing

import filelock
import pytest

from loopback import Reply
from whyred_store.history import History
from whyred_store.records import Environment


def failed_variants(store):
    with closing(History(store)) as history:
        return [[row.variant for row in history.failures(run)] for run in history.runs]


def test_a_run_is_stored_with_its_facts(hub, pull, stored):
    run = hub.run(conclusion="failure").job("test", {"junit": hub.junit(fails=True)})
    assert "Imported 1 run (2 results)" in pull().stdout
    [got] = stored()
    assert (got.id, got.attempt, got.suite, got.branch) == (str(run.id), 1, "Nightly", "main")
    assert (got.commit, got.url) == (run.json["head_sha"], run.json["html_url"])
    assert got.started_at == run.start.replace(microsecond=0)
    assert (got.failed, got.passed, got.complete) == (1, 1, True)
    assert got.batches[0].environment == Environment(
        "linux", "ubuntu24", ("ubuntu-24.04",), "ubuntu24:20260301.1.0"
    )


def test_days_workflow_and_branch_choose_runs(hub, pull, stored):
    wanted = hub.run(3)
    for run in (wanted, hub.run(6), hub.run(workflow_id=2), hub.run(head_branch="topic")):
        run.job("test", {"junit": hub.junit()})
    pull("--days", "5", "--workflow", "NIGHTLY.yml", "--branch", "main")
    assert [run.id for run in stored()] == [str(wanted.id)]


def test_an_unknown_workflow_lists_the_known(pull):
    assert "Docs, Nightly" in pull("--workflow", "nighty", status=2).stderr


def test_nothing_is_fetched_twice(hub, pull, stored):
    hub.run().job("test", {"junit": hub.junit(), "dist": {"shop.whl": "x"}})
    docs = hub.run(workflow_id=2).job("build", {"site": {"index.html": "x", "odd.json": "{"}})
    del hub.files[docs.jobs[0]["id"]]
    assert "No reports in" in pull().stderr
    hub.api.requests.clear()
    assert "1 imported before, 1 with no report" in pull().stdout
    assert [each.path.rpartition("/")[2] for each in hub.api.requests] == ["workflows", "runs"]
    assert len(stored()) == 1


def test_a_stopped_pull_keeps_its_work_and_goes_on(hub, pull, stored):
    runs = [hub.run(days).job("test", {"junit": hub.junit()}) for days in (1, 2, 3)]
    limit = Reply({"message": "slow down"}, 429, {"Retry-After": 3000})
    hub.hooks.append(lambda request: str(runs[2].id) in request.path and limit)
    assert "Try again in 50 min" in pull(status=2).stderr
    assert len(stored()) == 2
    hub.hooks.clear()
    pull()
    assert len(stored()) == len(hub.downloads) == 3


def test_the_store_is_not_locked_during_downloads(hub, pull, store):
    hub.run(1).job("test", {"junit": hub.junit()})
    pull()
    hub.run(2).job("test", {"junit": hub.junit()})
    free = []

    def try_lock(request):
        if request.path.startswith("/files"):
            with filelock.FileLock(store / "lock", timeout=0):
                free.append(True)

    hub.hooks.append(try_lock)
    pull()
    assert len(free) == 2  # the artifact and the job's log


def test_a_run_in_progress_waits_for_the_next_pull(hub, pull, stored):
    run = hub.run(status="in_progress", conclusion=None).job("test", {"junit": hub.junit()})
    assert "1 still in progress" in pull().stdout
    assert not stored()
    run.json["status"] = "completed"
    pull()
    assert len(stored()) == 1


def test_each_leg_has_its_variant_and_runner(hub, pull, stored, store):
    run = hub.run()
    run.job("test (ubuntu)", {"junit-ubuntu": hub.junit()})
    run.job("test (windows)", {"junit-windows": hub.junit(fails=True)}, image="windows-2025:7.1")
    pull()
    assert failed_variants(store) == [["windows"]]
    images = {row.failed: row.environment.image for row in stored()[0].batches}
    assert images == {0: "ubuntu24:20260301.1.0", 1: "win25:7.1"}


def test_jobs_that_cannot_be_told_apart_lend_only_what_they_share(hub, pull, stored):
    hub.run().job("a", {"junit": hub.junit()}).job("b", image="ubuntu-24.04:20260308.1.0")
    pull()
    assert stored()[0].batches[0].environment == Environment("linux", "ubuntu24", ("ubuntu-24.04",))


def test_an_artifact_dated_after_its_job_goes_by_name(hub, pull, stored):
    run = hub.run()
    run.job("test (macos)", {"junit-macos": hub.junit()}, image="macos-15-arm64:3.1")
    run.job("test (windows)", image="windows-2025:7.1")
    run.artifacts[0]["created_at"] = hub.run(0).json["created_at"]
    pull()
    assert stored()[0].batches[0].environment.image == "macos15:3.1"


@pytest.mark.parametrize(("conclusion", "is_green"), [("failure", False), ("success", True)])
def test_another_jobs_failure_counts_unless_allowed(hub, pull, stored, conclusion, is_green):
    run = hub.run(conclusion=conclusion)
    run.job("shard", conclusion="failure", steps=[]).job("merge", {"junit": hub.junit()})
    pull()
    assert (stored()[0].status == "GREEN") == is_green


@pytest.mark.parametrize("status", [403, 410])
def test_a_lost_log_costs_only_the_image(hub, pull, stored, status):
    hub.run().job("test", {"junit": hub.junit()})
    hub.hooks.append(lambda request: request.path.endswith("/logs") and Reply(status=status))
    pull()
    assert stored()[0].batches[0].environment == Environment("linux", labels=("ubuntu-24.04",))


@pytest.mark.parametrize(
    "name", ["junit-{leg}", "junit-{leg}-{attempt}", "junit-{id}-{leg}-attempt{attempt}-{sha}"]
)
@pytest.mark.parametrize("legs", [("linux", "windows"), ("postgres", "mysql")])
def test_a_rerun_of_one_leg_is_a_flip_of_that_leg(hub, pull, whyred, stored, name, legs):
    run = hub.run()

    def job(leg, attempt, fails):
        artifact = name.format(leg=leg, attempt=attempt, id=run.id, sha=run.json["head_sha"][:7])
        run.job(f"test ({leg})", {artifact: hub.junit(fails=fails)})

    job(legs[0], 1, False)
    job(legs[1], 1, True)
    for attempt in (2, 3):
        run.again()
        job(legs[1], attempt, attempt == 2)
    pull()
    counts = [(each.attempt, each.failed, each.passed) for each in stored()]
    assert counts == [(1, 1, 3), (2, 1, 1), (3, 0, 2)]
    [flaky] = json.loads(whyred("flaky", "--format", "json").stdout)["flaky"]
    assert (flaky["test"], flaky["failed"], flaky["passed"]) == (
        f"cart::test_total ({legs[1]})",
        2,
        1,
    )


def test_a_later_rerun_is_added_under_the_same_leg(hub, pull, store):
    run = hub.run()
    for leg in ("linux", "windows"):
        run.job(f"test ({leg})", {f"junit-{leg}": hub.junit(fails=leg == "windows")})
    pull()
    run.again().job("test (windows)", {"junit-windows": hub.junit(fails=True)})
    pull()
    assert failed_variants(store) == [["windows"], ["windows"]]
    assert len(hub.downloads) == 3


def test_numbered_shards_stay_one_run_with_no_variant(hub, pull, stored, store):
    run = hub.run()
    for number in (1, 2):
        report = hub.junit(fails=True)["junit.xml"].replace("cart", f"part{number}")
        run.job(f"test ({number})", {f"junit-{number}": {"junit.xml": report}})
    pull()
    assert failed_variants(store) == [["", ""]]
    assert sum(row.shards_seen for row in stored()[0].batches) == 2


def test_a_dead_leg_is_a_gap_and_the_other_keeps_its_variant(hub, pull, stored, store):
    green, red = hub.run(2), hub.run(1, conclusion="failure")
    for leg in ("linux", "windows"):
        green.job(f"test ({leg})", {f"junit-{leg}": hub.junit()})
    red.job("test (linux)", {"junit-linux": hub.junit(fails=True)}, conclusion="failure")
    red.job("test (windows)", conclusion="timed_out")
    del hub.files[red.jobs[1]["id"]]
    pull()
    assert failed_variants(store) == [[], ["linux"]]
    [gap] = stored()[1].gaps
    assert gap.startswith("The job test (windows) timed out")


@pytest.mark.parametrize(
    ("files", "gap"),
    [
        (None, "The job test failed and left no report."),
        ({"junit.xml": ""}, "junit.zip/junit.xml was not read"),
        (b"PK\x03\x04 cut short", "junit.zip was not read"),
        ({"junit.xml": '<testsuite><testcase name="a"/></testsuite>'}, "The job test failed, but"),
    ],
)
def test_a_red_run_is_never_stored_as_green_or_left_out(hub, pull, stored, files, gap):
    hub.run(2).job("test", {"junit": hub.junit()})
    hub.run(1, conclusion="failure").job("test", files and {"junit": files}, conclusion="failure")
    pull("--no-logs")
    assert [run.status == "GREEN" for run in stored()] == [True, False]
    assert any(each.startswith(gap) for each in stored()[1].gaps)


def test_expired_artifacts_are_named_and_leave_a_gap(hub, pull, stored):
    run = hub.run()
    for leg in ("linux", "macos", "windows"):
        run.job(f"test ({leg})", {f"junit-{leg}": hub.junit()})
    run.artifacts[1]["expired"] = True
    del hub.files[run.artifacts[2]["id"]]  # it expires after the listing
    assert "2 artifacts had expired" in pull().stderr
    assert run.artifacts[1]["id"] not in hub.downloads
    assert "The artifact junit-macos has expired." in stored()[0].gaps


@pytest.mark.parametrize("listed_size", [2_000_000, 10])
def test_a_huge_artifact_waits_for_a_higher_limit(hub, pull, stored, listed_size):
    run = hub.run().job("test", {"all": {**hub.junit(), "video.webm": "x" * 2_000_000}})
    run.artifacts[0]["size_in_bytes"] = listed_size
    assert "larger than 1 MB: all" in pull("--max-size", "1", "--no-logs").stderr
    assert not stored()
    assert len(hub.downloads) == (listed_size == 10)
    pull()
    assert len(stored()) == 1


def test_a_pattern_limits_downloads_until_it_is_widened(hub, pull, stored):
    run = hub.run().job("test", {"junit": hub.junit(), "dist": {"a.whl": "x"}})
    assert "left out junit, dist" in pull("--artifact", "report*").stderr
    pull("--artifact", "JUnit*")
    assert hub.downloads == [run.artifacts[0]["id"]]
    assert len(stored()) == 1


def test_a_run_stored_as_empty_still_gains_reports_found_later(hub, pull, stored):
    hub.run(2).job("test", {"junit": hub.junit()})
    hub.run(1, conclusion="failure").job("test", {"renamed": hub.junit(fails=True)})
    pull("--artifact", "junit")
    assert [run.status for run in stored()] == ["GREEN", "INCOMPLETE"]
    pull()
    assert [(run.failed, run.gaps) for run in stored()] == [(0, ()), (1, ())]


@pytest.mark.parametrize("name", ["junit.xml", "../../a b:\x1b[31m", "é" * 255, "..."])
def test_an_unzipped_artifact_is_read_whatever_its_name(hub, pull, stored, name):
    hub.run().job("test", {name: hub.junit()["junit.xml"].encode()})
    pull()
    assert stored()[0].passed == 2


def test_a_forks_main_is_not_the_projects(hub, pull, stored):
    claims = {**hub.junit(), "run.json": '{"branch": "main", "id": "1"}'}
    hub.run(3).job("test", {"junit": hub.junit()})
    for days, fork in ((2, {"full_name": "dev-a/shop"}), (1, None)):
        hub.run(days, event="pull_request", head_repository=fork).job("test", {"junit": claims})
    pull("--branch", "main")
    assert len(stored()) == 1
    pull()
    assert [run.branch for run in stored()] == ["main", "dev-a:main", "deleted-fork:main"]


def test_runs_that_keep_failing_do_not_block_the_others(hub, pull, stored):
    bad = hub.run(1).job("test", {"junit": hub.junit()})
    hub.run(2).job("test", {"junit": hub.junit()})
    refused = f"/files/{bad.artifacts[0]['id']}"
    hub.hooks.append(lambda request: request.path == refused and Reply(status=403))
    assert f"Run {bad.id} was not pulled" in pull(status=2).stderr
    assert len(stored()) == 1
    hub.hooks.clear()
    pull()
    assert len(stored()) == 2


def test_a_wrong_project_or_token_is_explained(pull, monkeypatch, store):
    assert "acme/shoq was not found" in pull("--project", "acme/shoq", status=2).stderr
    monkeypatch.setenv("GH_TOKEN", "stale-token")
    message = pull(status=2).stderr
    assert "Bad credentials" in message
    assert "GH_TOKEN" in message
    assert "stale-token" not in message
    assert not store.exists()


def test_the_stored_note_keeps_its_shape(hub, pull, store):
    run = hub.run().job("test", {"junit": hub.junit()})
    pull()
    with closing(History(store)) as history:
        [event] = history.events()
    assert event.kind == "github-pull"
    assert list(event.body.items()) == [
        ("run", run.id),
        ("attempt", 1),
        ("suite", "Nightly"),
        ("stored", [1]),
        ("artifacts", [run.artifacts[0]["id"]]),
        ("legs", {"junit": ""}),
        ("is_settled", True),
        ("logs", []),
        ("are_logs_settled", True),
        ("revision", ""),
        ("job_legs", {"test": ""}),
    ]
