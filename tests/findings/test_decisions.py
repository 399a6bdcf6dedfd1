"""People's decisions, and all that they have to outlive."""

from datetime import UTC, datetime, timedelta

import pytest

from findings_support import BUG
from nightly import raised
from whyred_store.errors import WhyredError
from whyred_store.history import History
from whyred_store.importing import archive, import_plan
from whyred_store.ingest import plan
from whyred_store.log.schema import Event
from whyred_store.log.writer import writing


def test_a_move_says_who_when_and_why(story, bug):
    story.repo.git("config", "user.name", "Dev B")
    story.mark("wontfix", note="See password=hunter2hunter2")
    [finding] = story.listed()
    [move] = finding.moves
    assert (finding.status, move.by, move.note) == ("wontfix", "Dev B", "See password=[REDACTED]")
    assert datetime.now(UTC) - move.at < timedelta(minutes=5)


def test_a_batch_is_all_or_nothing(story, bug):
    story.break_("mail", price=BUG)
    with story.findings() as findings:
        [other] = {each.id for each in findings} - {bug}
        with pytest.raises(WhyredError, match="No finding has the id 'F-00000000'"):
            findings.mark([other, "F-00000000"], "fixed")
        findings.mark([bug], "wontfix", by="Dev A")
        with pytest.raises(WhyredError, match=f"{bug} was marked wontfix by Dev A"):
            findings.mark([other, bug], "fixed")
        with pytest.raises(WhyredError, match="'withdrawn' is no status to move to"):
            findings.mark([bug], "withdrawn")
    assert {each.id: each.status for each in story.listed()} == {bug: "wontfix", other: "open"}


def test_an_id_may_be_shortened_and_typed_in_any_case(story, bug):
    with story.findings() as findings:
        assert findings.get(f" {bug[2:7].upper()} ").id == findings.get(bug.lower()).id == bug
        assert len(findings.mark([bug, bug[:6]], "fixed")[0].moves) == 1
        with pytest.raises(WhyredError, match="No finding"):
            findings.get("")


def test_a_move_made_meanwhile_by_another_process_is_seen(story, bug):
    with story.findings() as early:
        assert early.get(bug).status == "open"
        story.mark("wontfix")
        with pytest.raises(WhyredError, match="was marked wontfix"):
            early.mark([bug], "fixed")


def test_a_fixed_bug_that_returns_is_a_new_finding_linked_to_the_old(story, bug):
    story.mark("fixed")
    story.mend(nights=6)
    story.break_()
    new, old = story.listed()
    assert (old.id, old.status, len(old.observations)) == (bug, "fixed", 1)
    assert (new.status, new.returned_from) == ("open", bug)
    assert new.id != bug


def test_a_run_from_before_the_fix_does_not_reopen_it_but_one_from_after_does(story, bug):
    story.mark("fixed")
    story.touch_docs()
    story.night(price=BUG)
    assert [each.status for each in story.listed()] == ["fixed"]

    story.change("price")
    story.now = datetime.now(UTC)
    story.night(price=BUG)
    story.night(price=BUG)
    new, old = story.listed()
    assert (new.status, new.returned_from, len(new.runs), old.id) == ("open", bug, 2, bug)
    assert new.id != bug


@pytest.mark.parametrize("status", ["false_positive", "wontfix"])
def test_a_dismissed_bug_stays_closed(story, bug, status):
    story.mark(status)
    story.mend(nights=6)
    story.break_()
    [finding] = story.listed()
    assert (finding.id, finding.status, len(finding.observations)) == (bug, status, 2)


def test_a_dismissed_bug_hides_no_other_test_that_a_new_commit_breaks(story, bug):
    story.mark("wontfix")
    story.mend(nights=6)
    story.commit("Both", {f"app/{n}.py": f"def {n}():\n    return 9\n" for n in ("price", "mail")})
    story.night(price=BUG, mail=raised("KeyError: 'to'", "mail"))
    new, dismissed = story.listed()
    assert (new.status, [test.name for test in new.tests]) == ("open", ["test_mail"])
    assert [test.name for test in dismissed.tests] == ["test_price"]


def test_a_decision_outlives_a_changed_signature(story, bug):
    story.mark("wontfix")
    [before] = story.listed()
    story.repo.write({"whyred.toml": "masks = ['currency']"})
    [after] = story.listed()
    assert after.fingerprints != before.fingerprints
    assert (after.id, after.status) == (bug, "wontfix")


def test_a_decision_outlives_a_changed_verdict(story, bug):
    story.mark("wontfix")
    story.repo.write({"whyred.toml": "history_days = 300"})
    assert [(each.id, each.status) for each in story.listed()] == [(bug, "wontfix")]


def test_a_decision_and_the_id_outlive_a_late_run_that_moves_the_blame(story):
    greens = [f"n{number:03}" for number in range(1, 9)]
    story.change("price")
    story.night()
    culprit = story.commit("Round", {"app/rounding.py": "def nearest(value):\n    return 5\n"})
    story.load(*greens, story.night(price=BUG))
    with story.findings(load=False) as findings:
        [before] = findings.mark([findings.select()[0].id], "wontfix")
    [after] = story.listed()
    assert before.suspect != culprit == after.suspect
    assert (after.id, after.status) == (before.id, "wontfix")


def test_decisions_travel_with_a_merged_store(story, bug, tmp_path):
    story.mark("wontfix", store=tmp_path / "other", by="Dev B")
    story.mark("false_positive", by="Dev A")
    import_plan(plan([tmp_path / "other"]), story.store)
    [finding] = story.listed()
    assert [move.by for move in finding.moves] == ["Dev B", "Dev A"]
    assert (finding.id, finding.status) == (bug, "false_positive")


def test_a_decision_outlives_the_archiving_of_its_run_while_the_test_still_fails(story, bug):
    story.mark("wontfix")
    story.nights(2, price=BUG)
    story.load()
    archive(story.store, story.now - timedelta(hours=30), story.folder / "old")
    [kept] = story.listed(load=False)
    assert (kept.id, kept.status) == (bug, "wontfix")
    assert [run.id for run in kept.runs] == ["n010", "n011"]
    [archived] = story.listed(load=False, store=story.folder / "old")
    assert (archived.id, archived.status) == (bug, "wontfix")


@pytest.mark.parametrize("status", ["wontfix", "fixed"])
def test_an_archived_bug_is_known_when_it_comes_back(story, bug, status):
    story.mark(status)
    cut = story.now + timedelta(hours=1)
    story.mend(nights=8)
    story.break_()
    story.load()
    archive(story.store, cut, story.folder / "old")
    [finding] = story.listed(load=False)
    if status == "fixed":
        assert (finding.status, finding.returned_from) == ("open", bug)
    else:
        assert (finding.status, finding.id) == ("wontfix", bug)


def test_the_stored_shape_of_a_move(story, bug):
    story.mark("wontfix", by="Dev A", note="Old API")
    history = History(story.store)
    [event] = history.events()
    history.close()
    assert event.kind == "finding.marked"
    assert event.body == {
        "finding": bug,
        "anchor": {
            "run": "n009",
            "attempt": 1,
            "suite": "",
            "commit": story.head,
            "started_at": "2026-03-10T02:00:00Z",
            "classname": "tests.test_price",
            "name": "test_price",
            "variant": "",
            "suspect": story.head,
            "fingerprints": story.listed()[0].fingerprints,
        },
        "by": "Dev A",
        "status": "wontfix",
        "note": "Old API",
    }


def test_an_event_that_cannot_be_read_is_skipped_with_a_warning(story, bug):
    now = datetime.now(UTC)
    with writing(story.store) as writer:
        writer.add_events([Event(now, "finding.marked", {}), Event(now, "finding.later", {})])
    with story.findings() as findings:
        assert findings.get(bug).status == "open"
        [warning] = findings.warnings
    assert "finding.marked" in warning
