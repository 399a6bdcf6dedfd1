"""Job logs where reports are wanting, and runs that a later pull completes."""

from datetime import timedelta

import pytest

from loopback import Reply
from pull.support import (
    CANNOT_INSTALL,
    FAILS,
    INSTALLS,
    PASSES,
    failures,
    ten_nights,
    verdicts,
)
from whyred_store import events
from whyred_store.importing import append
from whyred_store.log.writer import writing
from whyred_store.pull.loop import PullNote
from whyred_store.records import Batch, Case, RunFacts

FAILED = {"conclusion": "failure"}
TOTAL = "tests.test_cart::test_total"


def test_ten_nights_of_logs_give_a_verdict(hub, pull, whyred, tmp_path, monkeypatch):
    for age, commit, is_red in ten_nights(tmp_path / "shop", "git@localhost:acme/shop.git"):
        ending = FAILED if is_red else {}
        hub.run(age, head_sha=commit, **ending).job(says=FAILS if is_red else PASSES, **ending)
    monkeypatch.chdir(tmp_path / "shop")
    assert "10 runs came from job logs" in pull().stdout
    assert len(hub.api.requests) == 2 + 10 * 3
    assert {request.headers["Authorization"] for request in hub.blobs.requests} == {None}
    assert verdicts(whyred) == [("test_total", "defect")]
    hub.api.requests.clear()
    assert "10 imported before" in pull().stdout
    assert len(hub.api.requests) == 2


def test_a_log_has_its_jobs_name_ending_and_runner(hub, pull, stored, store):
    run = hub.run(**FAILED).job("test (linux, 1)", says=PASSES).job("deploy", conclusion="skipped")
    run.job("test (linux, 2)", says=FAILS, **FAILED)
    pull()
    assert failures(store) == [[f"{TOTAL} (test (linux))"]]
    rows = stored()[0].batches
    assert {row.origin.ending for row in rows} == {"passed", "failed"}
    assert {row.environment.image for row in rows} == {"ubuntu24:20260301.1.0"}
    assert len(hub.logs) == 2


def test_beside_reports_only_unexplained_failures_need_a_log(hub, pull, stored):
    run = hub.run(**FAILED).job("unit", {"junit-unit": hub.junit(fails=True)}, says=FAILS, **FAILED)
    run.job("e2e", {"junit-e2e": hub.junit(classname="buy")}, says=CANNOT_INSTALL, **FAILED)
    run.job("lint", says=CANNOT_INSTALL, steps=[], **FAILED).job("docs", says=PASSES, steps=[])
    pull()
    [got] = stored()
    assert {row.variant for row in got.batches if row.origin.ending} == {"e2e", "lint"}
    assert (got.failed, got.passed, got.gaps) == (3, 3, ())
    assert "docs" not in hub.logs


def test_a_job_that_usually_reports_keeps_its_tests_variant(hub, pull, store):
    green, red = hub.run(2), hub.run(1, **FAILED)
    for leg in ("linux", "windows"):
        green.job(f"test ({leg})", {f"junit-{leg}": hub.junit(classname="tests.test_cart")})
    red.job("test (windows)", says=FAILS, **FAILED)
    pull()
    assert failures(store) == [[], [f"{TOTAL} (windows)"]]


def test_a_log_among_the_artifacts_is_no_report(hub, pull, store):
    hub.run(**FAILED).job("test", {"out": {"pytest.log": PASSES[1]}}, says=FAILS, **FAILED)
    pull()
    assert failures(store) == [[f"{TOTAL} (test)"]]


def test_a_failure_that_another_job_reported_is_stored_once(hub, pull, store):
    run = hub.run(**FAILED).job("shard", says=FAILS, steps=[], **FAILED)
    run.job("merge", {"junit": hub.junit(fails=True, classname="tests.test_cart")})
    pull()
    assert failures(store) == [[TOTAL]]


def test_the_job_that_runs_whyred_adds_no_failure(hub, pull, stored):
    run = hub.run(**FAILED).job("test", {"junit": hub.junit(fails=True)}, **FAILED)
    run.job("triage", says=("whyred classify --fail-on needs-you", ""), steps=[], **FAILED)
    pull()
    assert [(run.failed, run.gaps) for run in stored()] == [(1, ())]


def test_a_job_that_may_fail_leaves_the_run_green(hub, pull, stored):
    hub.run().job("test", says=PASSES).job("edge", says=FAILS, **FAILED)
    pull()
    assert [run.status for run in stored()] == ["GREEN"]
    assert hub.logs == ["test"]


def test_cancelled_jobs(hub, pull, stored):
    cancelled = {"conclusion": "cancelled"}
    hub.run(3, **cancelled).job(steps=[], **cancelled)
    fast = hub.run(2, **FAILED).job("test (a)", says=FAILS, **FAILED)
    fast.job("test (b)", says=INSTALLS, **cancelled)
    hub.run(1, **cancelled).job(says=INSTALLS, **cancelled)
    pull()
    gap = "The job test (b) was cancelled and left no report."
    assert [(run.failed, run.gaps) for run in stored()] == [(1, (gap,)), (1, ())]


def test_a_rerun_reads_only_the_jobs_that_it_repeated(hub, pull, stored):
    run = hub.run().job("lint", says=INSTALLS).job("test", says=FAILS, **FAILED)
    run.again().job("test", says=PASSES)
    run.jobs.append({**run.jobs[0], "id": next(hub.ids), "run_attempt": 2})
    pull()
    assert [(each.attempt, each.status) for each in stored()] == [(1, "RED"), (2, "GREEN")]
    assert sorted(hub.logs) == ["lint", "test", "test"]


def test_logs_stand_in_for_reports_that_have_all_expired(hub, pull, stored):
    hub.run().job("test", {"junit": hub.junit()}, says=PASSES).artifacts[0]["expired"] = True
    pull()
    assert [(run.status, run.passed) for run in stored()] == [("GREEN", 2)]


def test_an_expired_log_of_a_failed_job_is_a_gap(hub, pull, stored):
    run = hub.run(**FAILED).job("lint", says=PASSES).job("test", says=FAILS, **FAILED)
    del hub.files[run.jobs[1]["id"]]
    pull()
    assert stored()[0].gaps == ("The job test failed, and its log has expired or is missing.",)
    pull()
    assert len(hub.logs) == 2


@pytest.mark.parametrize("obstacle", ["size", "refusal", "flag"])
def test_a_later_pull_completes_a_run_with_its_log(hub, pull, stored, obstacle):
    says = FAILS[0], f"{'x' * 99}\n" * 20_000 + FAILS[1]
    hub.run(**FAILED).job("unit", {"junit": hub.junit()}).job("e2e", says=says, steps=[], **FAILED)
    if obstacle == "refusal":
        hub.hooks.append(lambda request: request.path.endswith("/logs") and Reply(status=403))
    flags = {"size": ["--max-size", "1"], "flag": ["--no-logs"]}.get(obstacle, [])
    pull(*flags)
    assert "1 imported before" in pull(*flags).stdout
    assert [run.status for run in stored()] == ["INCOMPLETE"]
    assert ("e2e" in hub.logs) == (obstacle != "flag")
    hub.hooks.clear()
    pull()
    assert [(run.failed, run.gaps) for run in stored()] == [(1, ())]


def test_a_later_pull_completes_a_run_with_its_report(hub, pull, stored, store):
    large = hub.junit(fails=True) | {"video.webm": "x" * 2_000_000}
    run = hub.run(**FAILED).job("test (linux)", {"junit-linux": hub.junit()})
    run.job("test (windows)", {"junit-windows": large}, **FAILED)
    pull("--max-size", "1")
    assert stored()[0].gaps == ("The artifact junit-windows was too large to download.",)
    pull()
    assert [(run.total, run.gaps) for run in stored()] == [(4, ())]
    assert failures(store) == [["cart::test_total (windows)"]]


def test_an_awaited_report_that_expires_gives_way_to_the_log(hub, pull, stored):
    large = hub.junit(fails=True) | {"video.webm": "x" * 2_000_000}
    run = hub.run(**FAILED).job("test", {"junit": large}, says=FAILS, **FAILED)
    pull("--max-size", "1")
    assert ([each.status for each in stored()], hub.logs) == (["INCOMPLETE"], [])
    run.artifacts[0]["expired"] = True
    pull()
    assert [(each.failed, each.gaps) for each in stored()] == [(1, ())]


def test_what_a_pull_without_logs_noted_is_fetched_again_once(hub, pull, stored, store):
    whole = hub.run(4).job("test", {"junit": hub.junit()})
    bare = hub.run(3).job(says=PASSES)
    red = hub.run(2, **FAILED).job(says=FAILS, **FAILED)
    half = hub.run(1, **FAILED).job("test (a)", {"junit": hub.junit()})
    half.job("test (b)", says=FAILS, steps=[], **FAILED)
    gaps = {
        red: ("The workflow failed and left no report.",),
        half: ("The job test (b) failed and left no report.",),
    }
    for run in (whole, bare, red, half):
        numbers = [each["id"] for each in run.artifacts]
        known = {"suite": "Nightly", "commit": run.json["head_sha"], "attempt": 1}
        facts = RunFacts(id=str(run.id), started_at=run.start - timedelta(seconds=1), **known)
        cases = [Case("cart", "test_add", "passed")] * len(numbers)
        batch = Batch(facts=facts, cases=cases, reports=(), gaps=gaps.get(run, ()))
        append([batch] * (run is not bare), store)
        legs = {"junit": ""} if numbers else {}
        note = PullNote(run.id, 1, "Nightly", [1] * (run is not bare), numbers, legs, True)
        with writing(store) as writer:
            events.append(writer, [note], {PullNote: "github-pull"})
    assert "3 runs came from job logs" in pull().stdout
    assert [(run.failed, run.gaps) for run in stored()] == [(0, ()), (0, ()), (1, ()), (1, ())]
    assert (sorted(hub.logs), hub.downloads) == (["test", "test", "test (b)"], [])
    hub.api.requests.clear()
    pull()
    assert len(hub.api.requests) == 2
