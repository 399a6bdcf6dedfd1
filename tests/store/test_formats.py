"""Stores as released versions wrote them. Never write these samples again: add new ones."""

import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest

from batches import batch
from whyred_store.history import History
from whyred_store.importing import append, import_plan
from whyred_store.ingest import plan
from whyred_store.log.schema import FORMAT
from whyred_store.log.writer import COMPACT_AT
from whyred_store.pull.github import GitHub
from whyred_store.pull.loop import PullLedger
from whyred_store.records import Environment, Failure, Resources, TestId
from whyred_triage import Workspace

SAMPLES = Path(__file__).parent / "formats"
HEAD = "5ab609bc3f21e734bfb9ff5c67486fd0cf73a5fd"


def test_every_format_has_a_sample():
    assert {int(folder.name) for folder in SAMPLES.iterdir()} == set(range(1, FORMAT + 1))


@pytest.fixture(params=["as it is", "merged", "compacted"])
def store(request, tmp_path):
    store = tmp_path / "store"
    if request.param == "merged":
        import_plan(plan([SAMPLES / "1"]), store)
    else:
        shutil.copytree(SAMPLES / "1", store)
    if request.param == "compacted":
        for number in range(COMPACT_AT):
            append([batch(100 + number, suite="later", branch="later")], store)
    return store


def test_format_1_gives_back_its_runs_results_and_failures(store):
    history = History(store)
    runs = [run for run in history.runs if run.suite != "later"]
    assert [(run.id, run.failed, run.passed, run.skipped) for run in runs] == [
        *((f"n00{night}", 0, 4, 0) for night in range(1, 8)),
        ("n008", 0, 3, 1),
        ("n009", 2, 2, 0),
        ("n010", 2, 2, 0),
        ("e2e-1", 1, 0, 0),
    ]
    nightly, partial = runs[-2:]
    assert (nightly.commit, nightly.url) == (HEAD, "https://ci.example.com/9")
    assert nightly.batches[0].resources == Resources(41.5, 30)
    assert partial.started_at == datetime(2026, 3, 12, tzinfo=UTC)
    assert (partial.label, partial.suite, partial.branch) == ("e2e-1#2", "e2e", "topic")
    assert (partial.tree, partial.coverage) == ("0123abcd", "suspects")
    assert partial.gaps == ("The runner was stopped.", "Only 1 of 2 shards reported.")
    environment = Environment("linux", "large", ("gpu", "x64"), "ci:2", "b7")
    assert partial.batches[0].environment == environment

    mail = TestId("tests.test_mail", "test_mail").key
    found = history.results([mail], runs)[mail]
    results = sorted(zip(found.outcomes, found.seconds, strict=True))
    assert results == [("passed", 0.1)] * 9 + [("retried", 0.1)]

    [case] = history.failures(partial)
    assert case.test == TestId("ui.spec.ts", "shows the cart", "firefox")
    assert case.failures == (Failure("Error", "no cart", "Error: no cart", "setup"),)
    assert (case.seconds, case.file, case.line, case.attempts) == (1.25, "ui.spec.ts", 7, 2)
    assert (case.output, case.shard, case.runner) == ("GET /cart 500", "shard-1", "playwright")
    assert case.properties == (("severity", "high"),)
    assert history.attachment(case.attachments[0]) == b"\x89PNG"
    assert history.snapshot.warnings == []


def test_format_1_gives_back_its_decisions_tickets_and_pulls(store, tmp_path):
    clone = ["git", "clone", "-q", "-b", "main", SAMPLES / "1/repo.bundle", tmp_path / "repo"]
    subprocess.run(clone, check=True)
    with Workspace(repo=tmp_path / "repo", store=store) as workspace:
        findings = workspace.findings()
        filed, dismissed = findings.get("F-43e85f61"), findings.get("F-da5efa25")
    assert (filed.status, filed.ticket.key) == ("open", "QA-1")
    assert [each.result for each in filed.verifications] == ["reproduced"]
    assert [(m.status, m.by, m.note) for m in dismissed.moves] == [
        ("wontfix", "Dev A", "By design.")
    ]
    assert PullLedger(store, GitHub.event_kind).artifacts == {77}


def test_format_1_still_knows_the_reports_that_it_holds(store):
    again = import_plan(plan([SAMPLES / "1/night"]), store)
    assert (again.runs, again.already) == (0, 1)
