import json
import shutil
from datetime import timedelta, timezone

import duckdb
import pytest
from msgspec import structs

from batches import START, TESTS, batch, contents, files, segments, stored, whole
from whyred_store.errors import WhyredError
from whyred_store.history import History
from whyred_store.importing import append, archive, import_plan
from whyred_store.ingest import plan
from whyred_store.log.schema import Event
from whyred_store.log.writer import COMPACT_AT, writing
from whyred_store.records import Attachment, Case, Environment, Failure, Resources

SHOT = Attachment("screenshot", "image/png", "shots/a.png", b"\x89PNG")


def fill(store, numbers):
    for number in numbers:
        append([batch(number)], store)


@pytest.mark.parametrize("name", ["store", "p[1] it's *", "year=2026", "$results"])
def test_everything_comes_back_as_it_went_in(tmp_path, name):
    case = Case(
        "a'; DROP TABLE results; --",
        "名前[/api/cart] $tests",
        "retried",
        seconds=1.5,
        variant="win",
        file="a.py",
        line=3,
        failures=(Failure("E", "m", "t\n\\n", "setup"), Failure()),
        attempts=2,
        output="out",
        properties=(("tag", "x"),),
        shard="2",
        runner="pytest",
    )
    facts = {
        "environment": Environment(os="linux", labels=("a", "b")),
        "resources": Resources(cpu_percent=12.5),
        "started_at": START.astimezone(timezone(timedelta(hours=-8))),
    }
    append([batch(1, case, **facts)], tmp_path / name)
    history = History(tmp_path / name)
    [run] = history.runs
    assert (run.started_at, run.failed, run.passed, run.retried) == (START, 1, TESTS, 1)
    assert run.batches[0].environment == facts["environment"]
    assert run.batches[0].resources == facts["resources"]
    assert structs.asdict(history.failures(run)[0]).items() >= structs.asdict(case).items()


def test_batches_of_one_run_are_joined_and_attempts_are_not(tmp_path):
    append([batch(1), batch(2, id="r1", shards=3), batch(3, id="r1", attempt=2)], tmp_path)
    first, second = History(tmp_path).runs
    assert (first.label, first.total, first.complete) == ("r1", 2 * TESTS, False)
    assert (second.label, second.total, second.complete) == ("r1#2", TESTS, True)


def test_reading_creates_nothing(tmp_path):
    assert History(tmp_path / "absent").runs == []
    assert not (tmp_path / "absent").exists()


def test_small_segments_are_compacted(tmp_path):
    fill(tmp_path, range(COMPACT_AT + 1))
    assert len(segments(tmp_path)) == 2
    assert stored(tmp_path) == whole(range(COMPACT_AT + 1))


def test_an_open_history_outlives_compaction_and_keeps_its_view(tmp_path):
    fill(tmp_path, range(3))
    history = History(tmp_path)
    fill(tmp_path, range(3, COMPACT_AT + 1))
    assert contents(history) == whole(range(3))
    assert history.snapshot.warnings == []


def test_segments_copied_between_stores_count_each_run_once(tmp_path):
    append([batch(1), batch(2)], tmp_path / "a")
    append([batch(2), batch(3)], tmp_path / "b")
    shutil.copytree(tmp_path / "b/segments", tmp_path / "a/segments", dirs_exist_ok=True)
    assert stored(tmp_path / "a") == whole([1, 2, 3])
    fill(tmp_path / "a", range(4, 4 + COMPACT_AT))
    assert stored(tmp_path / "a") == whole(range(1, 4 + COMPACT_AT))


def test_importing_a_store_merges_runs_attachments_and_decisions_once(tmp_path):
    mine, theirs = tmp_path / "mine", tmp_path / "theirs"
    fill(mine, [1, 2])
    append([batch(2), batch(3, Case("ui", "shows", "failed", attachments=(SHOT,)))], theirs)
    decision = Event(START, "note", {"text": "seen"})
    with writing(theirs) as writer:
        writer.add_events([decision])
    first, again = (import_plan(plan([theirs]), mine) for _ in range(2))
    assert (first.runs, first.events, again.runs, again.already) == (1, 1, 0, 2)
    history = History(mine)
    assert contents(history) == whole([1, 2, 3])
    assert history.events() == [decision]
    assert history.attachment(history.failures(history.runs[-1])[-1].attachments[0]) == SHOT.content


def test_archive_moves_old_runs_and_import_brings_them_back(tmp_path):
    live, old = tmp_path / "live", tmp_path / "old"
    append([batch(1, Case("ui", "shows", "failed", attachments=(SHOT,))), batch(2), batch(3)], live)
    with writing(live) as writer:
        writer.add_events([Event(START, "note", {})])
    assert archive(live, START + timedelta(days=3), old).runs == 2
    assert (stored(old), stored(live)) == (whole([1, 2]), whole([3]))
    assert [len(list((store / "attachments").iterdir())) for store in (old, live)] == [1, 0]
    assert History(live).events() == History(old).events() != []
    import_plan(plan([old]), live)
    assert stored(live) == whole([1, 2, 3])


def test_a_store_is_not_archived_into_itself(tmp_path):
    fill(tmp_path, [1])
    with pytest.raises(WhyredError, match="the store itself"):
        archive(tmp_path, START + timedelta(days=9), tmp_path / ".")


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    fill(tmp_path, [1])
    (segments(tmp_path)[0] / "manifest.json").write_text(json.dumps({"format": 2}))
    before = files(tmp_path)
    for attempt in (lambda: History(tmp_path), lambda: fill(tmp_path, [2])):
        with pytest.raises(WhyredError, match=r"format 2.*Upgrade whyred"):
            attempt()
    assert files(tmp_path) == before


def test_plain_sql_reads_the_store(tmp_path):
    fill(tmp_path, [1, 2])
    query = """SELECT DISTINCT run_id, name FROM '{0}/*/results.parquet'
               JOIN '{0}/*/tests.parquet' USING (test) JOIN '{0}/*/batches.parquet' USING (batch)
               WHERE outcome = 'failed' ORDER BY ALL"""
    rows = duckdb.connect().execute(query.format(tmp_path / "segments")).fetchall()
    assert rows == [("r1", "test_red"), ("r2", "test_red")]
