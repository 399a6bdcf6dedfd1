"""action.yml, with real whyred, git and gh against a stand-in for GitHub."""

import json
import re
from datetime import UTC, datetime, timedelta
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from jobs.steps import ROOT, GitHubRunner
from loopback import Reply
from pull.github_stand_in import PROJECT, TOKEN
from pull.support import FAILS, PASSES, junit
from whyred.cli import main
from whyred_triage import Workspace

RUNNING = {"status": "in_progress", "conclusion": None}
HOSTILE = "@everyone&#10;/merge&#10;::stop-commands::x&#10;##[add-mask]a"


@pytest.fixture
def runner(tmp_path):
    return GitHubRunner(tmp_path)


@pytest.fixture
def act(hub, runner, shop, installs, tmp_path):
    def run_action(run, *, target="main", **inputs):
        facts, event = run.json, {"repository": {"default_branch": "main"}}
        if facts["event"] == "pull_request":
            head = {"sha": facts["head_sha"], "ref": facts["head_branch"]}
            head["repo"] = facts["head_repository"]
            event["pull_request"] = {"number": 7, "head": head, "base": {"ref": target}}
            hub.comments.head = facts["head_sha"]
        (tmp_path / "event.json").write_text(json.dumps(event))
        told = {
            "ACTIONS": "true",
            "API_URL": hub.api.url,
            "GRAPHQL_URL": f"{hub.api.url}/graphql",
            "SERVER_URL": "https://github.example",
            "REPOSITORY": PROJECT,
            "TOKEN": TOKEN,
            "EVENT_NAME": facts["event"],
            "EVENT_PATH": str(tmp_path / "event.json"),
            "WORKFLOW": "Nightly",
            "WORKFLOW_REF": f"{PROJECT}/.github/workflows/nightly.yml@refs/heads/main",
            "JOB": "whyred",
            "RUN_ID": str(run.id),
            "RUN_ATTEMPT": str(facts["run_attempt"]),
            "SHA": shop.head,
            "REF_NAME": "7/merge" if "pull_request" in event else "main",
        }
        return runner.run(shop.path, {f"GITHUB_{k}": v for k, v in told.items()}, inputs)

    return run_action


def propose(hub, shop, target="main", **fields):
    """A pull request's run, with its merge checked out. Its branch began at the first commit."""
    shop.git("checkout", "-q", "-b", "$(id)", shop.git("rev-list", "--max-parents=0", "HEAD"))
    head = shop.commit("Describe it", {"README.md": "A shop.\n"})
    shop.git("checkout", "-q", "--detach", target)
    shop.git("merge", "-q", "--no-ff", "-m", f"Merge {head} into {shop.head}", head)
    facts = {"event": "pull_request", "head_sha": head, "head_branch": "$(id)"}
    return hub.run(0.1, **RUNNING, **facts, **fields)


def test_a_night_from_logs_is_judged_again_when_only_whyred_is_rerun(hub, shop, act, runner):
    for age in range(2, 10):
        night = hub.run(age, head_sha=shop.head).job("test", says=PASSES)
        night.job("whyred", {"whyred": {"lock": ""}}, says=("github.py", "Imported 1 run"))
    then = datetime.now(UTC) - timedelta(days=1)
    bad = shop.edit("Round down", "cart.py", "return 2", "return 1", at=then)
    run = hub.run(0.1, head_sha=bad, **RUNNING).job("test", says=FAILS, conclusion="failure")
    first = act(run)
    assert first.status == 1, first.log
    assert first.summary.startswith(Path(first.brief).read_text())
    assert all(text in first.summary for text in ("defect", bad[:7], "<details>"))
    assert "\n::error file=tests/test_cart.py,line=9," in first.log
    with Workspace(repo=shop.path, store=runner.artifacts["whyred"]) as published:
        assert len(published.runs) == 9

    run.job("whyred", says=("github.py", first.log), conclusion="failure").again()
    hub.blobs.requests.clear()
    second = act(run)
    assert (second.status, second.summary) == (1, first.summary)
    assert not hub.blobs.requests
    assert not shop.git("status", "--porcelain")


def test_what_the_target_broke_after_the_branch_began_is_let_through(hub, shop, act, needs):
    needs("gh")
    target = "release"
    hub.run(3, event="push", head_sha=shop.head).job("test", {"junit": junit()})
    shop.git("checkout", "-q", "-B", target)
    bad = shop.edit("Round down", "cart.py", "return 2", "return 1")
    red = {"uploads": {"junit": junit(fails=True)}, "conclusion": "failure"}
    hub.run(1, event="push", head_sha=bad, head_branch=target, conclusion="failure").job(**red)
    run = propose(hub, shop, target).job(**red)
    store = shop.path.with_name("a store")
    done = act(run, target=target, store=str(store))
    assert (done.status, (store / "segments").is_dir()) == (0, True), done.log
    [comment] = hub.comments.own
    assert "Inherited" in comment
    assert f"For commit {run.json['head_sha']}" in comment


def test_a_fork_gets_the_summary_and_its_text_gives_no_order(hub, shop, act, installs):
    hub.comments.may_write = False
    hub.run(3, event="push", head_sha=shop.head).job("test", {"junit": junit()})
    report = {"junit.xml": junit(fails=True)["junit.xml"].replace("assert 1 == 2", HOSTILE)}
    run = propose(hub, shop, head_repository={"full_name": "stranger/shop"})
    done = act(run.job("test", {"junit": report}, conclusion="failure"), store="s3://shop/history")
    assert done.status == 1, done.log
    assert "New on this branch" in done.summary
    assert "No comment was written" in done.log
    assert re.findall(r"(?m)^\s*::[\w-]+|##\[", done.log) == ["::error"]
    brief = Path(done.brief).read_text()
    assert not re.search(r"(?m)^/|@everyone", re.sub(r"`.*?`", "", brief))
    assert re.fullmatch(rf".*/whyred/venv/.* {re.escape(str(ROOT))}\[s3]\n", installs.read_text())


def test_an_earlier_attempt_does_not_pass_for_one_that_cannot_be_pulled(hub, shop, act, tmp_path):
    run = hub.run(0.1, head_sha=shop.head).job("test", {"junit": junit()})
    store = str(tmp_path / "a store")
    access = {"GITHUB_API_URL": hub.api.url, "GH_TOKEN": TOKEN, "WHYRED_STORE": store}
    pulled = CliRunner().invoke(main, ["pull", "github", "--project", PROJECT], env=access)
    assert "Imported 1 run" in pulled.stdout
    run.again().job("test", {"junit": junit(fails=True)}, conclusion="failure")
    hub.hooks.insert(0, lambda request: Reply({"message": "Bad credentials"}, 401))
    done = act(run, store=store)
    assert (done.status, "could not judge" in done.summary) == (2, True)


def test_given_reports_are_judged_with_no_store_and_no_past(hub, shop, act):
    shop.write({"my reports/junit.xml": junit(fails=True)["junit.xml"]})
    run = hub.run(0.1, head_sha=shop.head, **RUNNING)
    hub.hooks.insert(0, lambda request: Reply({"message": "Bad credentials"}, 401))
    done = act(run, reports="my reports\n", store="cart.py", **{"fail-on": "never"})
    assert done.status == 0, done.log
    assert all(text in done.summary for text in ("RED", "store could not", "Some past runs"))


def test_a_summary_stays_within_githubs_limit(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "jobs")
    judged = SimpleNamespace(brief="RED\n", full="×" * 600_000, is_green=False)
    assert import_module("github").summary(judged).startswith("RED\n\nThe verdicts are too long")
