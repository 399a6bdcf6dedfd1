"""Each command that reads or writes a store, on a bucket."""

import json
import sys
from datetime import timedelta

import pytest
from click.testing import CliRunner

from batches import START, batch, stored, whole
from console_driver import console
from findings_support import BUG, JIRA_TOKEN, FakeJira, Story
from loopback import serve
from nightly import junit
from proving import Shop
from pull.jenkins_stand_in import TOKEN, USER, Server, suite
from whyred.cli import main
from whyred.options import Inputs
from whyred_store.errors import WhyredError
from whyred_store.history import History
from whyred_store.importing import append, archive
from whyred_store.log.address import Bucket
from whyred_store.records import Attachment, Case
from whyred_triage import Workspace

SHOT = Attachment("screenshot", "image/png", "shots/a.png", b"\x89PNG")
WRITE = "import pathlib, sys; pathlib.Path(sys.argv[1]).write_text(sys.argv[2])"


def whyred(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def story(tmp_path, bucket, monkeypatch, new_machine):
    """Nine nights in the bucket, the last of them red, which this machine has not seen."""
    story = Story(tmp_path)
    story.break_()
    monkeypatch.chdir(story.repo.path)
    monkeypatch.setenv("WHYRED_STORE", str(bucket))
    assert f"Imported 9 runs (36 results) into {bucket}." in whyred("import", story.runs)
    new_machine()
    yield story
    assert not (story.repo.path / "s3:").exists()


@pytest.fixture
def jira(monkeypatch):
    fake = FakeJira()
    with serve(fake) as server:
        told = {"URL": server.url, "EMAIL": "dev@example.com", "TOKEN": JIRA_TOKEN, "PROJECT": "QA"}
        for name, value in told.items():
            monkeypatch.setenv(f"WHYRED_JIRA_{name}", value)
        yield fake


def test_reading_needs_no_right_to_write_and_answers_as_a_folder_does(story, bucket, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "reader")
    assert "Imported 9 runs" in whyred("import", bucket, "--store", story.store)
    for question in ("runs", "classify", "flaky", "digest", "findings list"):
        words = (*question.split(), "--format", "json")
        remote, local = (whyred(*words, "--store", each) for each in (bucket, story.store))
        assert remote.replace(f"'{bucket}'", str(bucket)) == local.replace(
            str(story.store), str(bucket)
        )
    with Workspace([str(bucket)], store=story.folder / "empty") as laid_over:
        assert (len(laid_over.runs), laid_over.warnings) == (9, [])
    with Workspace(store=str(bucket)) as workspace:
        assert [each.verdict for each in workspace.classify().failures] == ["defect"]


async def test_the_console_shows_it_and_spells_its_address(story, bucket):
    async with console(Inputs(repo=story.repo.path, store=bucket)) as driver:
        assert "KeyError: 'currency'" in driver.text
        assert driver.app._session.command("runs").endswith(f"--store '{bucket}'")


def test_a_finding_is_verified_filed_and_marked(story, bucket, jira, new_machine):
    [bug] = story.listed(load=False, store=bucket)
    report = story.folder / "verified.xml"
    command = [
        sys.executable,
        "-c",
        WRITE,
        report,
        junit({("tests.test_price", "test_price"): BUG}),
    ]
    whyred("findings", "verify", bug.id, "--report", report, "--", *command)
    whyred("findings", "file", bug.id, "--to", "jira", "--yes")
    whyred("findings", "mark", bug.id, "fixed")
    new_machine()
    [bug] = story.listed(load=False, store=bucket)
    assert (bug.status, bug.ticket.key, bug.verifications[0].result) == (
        "fixed",
        "QA-1",
        "reproduced",
    )


def test_two_machines_that_file_at_once_make_one_ticket(story, bucket, jira, monkeypatch):
    from whyred_triage.findings.filing import Filer

    jira.lagging, find = True, Filer._find
    with story.findings(load=False, store=bucket) as findings:
        [bug] = findings.select()

        def overtaken(*arguments):
            monkeypatch.setattr(Filer, "_find", find)
            whyred("findings", "file", bug.id, "--to", "jira", "--yes")
            return find(*arguments)

        monkeypatch.setattr(Filer, "_find", overtaken)
        with pytest.raises(WhyredError, match="Someone else is filing"):
            findings.file([bug.id], "jira", send=True)
        assert [each.outcome for each in findings.file([bug.id], "jira", send=True)] == ["already"]
    assert len(jira.issues) == 1


def test_a_note_and_a_retraction_reach_other_machines(story, new_machine):
    whyred("note", "--test", "test_price", "--owner", "Dev B", "On it")
    whyred("forget", "n001")
    new_machine()
    [failure] = json.loads(whyred("classify", "--format", "json"))["failures"]
    assert failure["notes"][0]["owner"] == "Dev B"
    assert "Imported 1 run " in whyred("import", story.runs)


def test_collect(story, bucket):
    report = story.folder / "collected.xml"
    command = [sys.executable, "-c", WRITE, report, junit({("tests.test_mail", "test_mail"): None})]
    whyred("collect", "--runs", 2, "--report", report, "--", *command)
    assert len(History(bucket).runs) == 11


def test_pull(bucket, monkeypatch, tmp_path, new_machine):
    monkeypatch.chdir(tmp_path)
    with Server().serving() as ci:
        for name, value in {"URL": ci.url, "USER": USER, "TOKEN": TOKEN}.items():
            monkeypatch.setenv(f"JENKINS_{name}", value)
        ci.build("shop", 1, report={"suites": [suite(test_add="PASSED")]})
        words = ("pull", "jenkins", "--project", "shop", "--store", bucket)
        assert f"Imported 1 run (1 result) into {bucket}" in whyred(*words)
        new_machine()
        assert "Imported 0 runs" in whyred(*words)


def test_prove(bucket, tmp_path):
    shop = Shop(tmp_path)
    shop.start()
    shop.tune(body="0")
    shop.go_red()
    assert shop.prove("--store", bucket)
    assert History(bucket).events()


def test_runs_and_attachments_go_from_folder_to_bucket_to_bucket_and_back(
    bucket, tmp_path, new_machine, fetched
):
    folder, attic = tmp_path / "folder", Bucket(bucket.name, f"{bucket.prefix}/attic")
    append([batch(0, Case("ui", "shows", "failed", attachments=(SHOT,))), batch(1)], folder)
    moved = whyred("archive", "--before", "1d", bucket, "--store", folder)
    assert moved.startswith("Moved 2 runs")
    assert moved.endswith(f"to {bucket}.\n")
    new_machine()
    assert archive(bucket, START + timedelta(days=1), attic).runs == 1
    new_machine()
    assert (stored(attic), stored(bucket)) == (whole([0]), whole([1]))
    fetched.clear()
    history = History(attic)
    [shot] = history.failures(history.runs[0])[-1].attachments
    assert [history.attachment(shot) for _ in range(2)] == [SHOT.content] * 2
    assert fetched == [f"attachments/{shot.stored_as}"]
    assert history.attachment(Attachment("lost", stored_as="lost.png")) is None
    new_machine()
    whyred("import", attic, bucket, "--store", folder)
    assert (stored(folder), History(folder).attachment(shot)) == (whole([0, 1]), SHOT.content)
    with pytest.raises(WhyredError, match="is the store itself"):
        archive(bucket, START, bucket)
