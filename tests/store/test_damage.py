import json
import random
import shutil
import zlib
from datetime import timedelta
from pathlib import Path

import duckdb
import pytest

from batches import START, batch, contents, files, segments, stored, whole
from whyred_store.errors import WhyredError
from whyred_store.history import History
from whyred_store.importing import append
from whyred_store.log.listing import list_segments
from whyred_store.log.packing import Packer
from whyred_store.log.schema import Event
from whyred_store.log.segments import read_manifest
from whyred_store.log.writer import COMPACT_AT, writing
from whyred_store.records import Case

TABLES = ["batches", "tests", "results", "failures"]


@pytest.fixture
def victim(tmp_path):
    """The newer of two segments."""
    append([batch(1)], tmp_path)
    append([batch(2), batch(3)], tmp_path)
    return segments(tmp_path)[1]


def cut(path):
    path.write_bytes(path.read_bytes()[:-9])


def flip(path, bit=None):
    content = bytearray(path.read_bytes())
    bit = 4 * len(content) if bit is None else bit
    content[bit // 8] ^= 1 << bit % 8
    path.write_bytes(content)


def rewrite(folder, **fields):
    """Without a checksum, as early versions wrote it."""
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["checksum"]
    (folder / "manifest.json").write_text(json.dumps(manifest | fields, separators=(",", ":")))


@pytest.mark.parametrize("harm", [cut, flip, Path.unlink])
@pytest.mark.parametrize("table", TABLES)
def test_a_damaged_segment_is_named_skipped_and_never_deleted(tmp_path, victim, harm, table):
    harm(victim / f"{table}.parquet")
    left = files(victim)
    history = History(tmp_path)
    [warning] = history.snapshot.warnings
    assert f"{victim}: {table}.parquet is" in warning
    assert history.snapshot.hidden == {victim: START + timedelta(days=3)}
    assert contents(history) == whole([1])
    append([batch(2)], tmp_path)
    assert victim in History(tmp_path).snapshot.hidden
    append([batch(3)], tmp_path)
    assert History(tmp_path).snapshot.hidden == {}
    assert (stored(tmp_path), files(victim)) == (whole([1, 2, 3]), left)


def test_a_flip_in_a_large_file_is_noticed_on_opening(tmp_path):
    noise = Case("suite", "noisy", "failed", output=random.Random(0).randbytes(200_000).hex())
    append([batch(1, noise)], tmp_path)
    flip(segments(tmp_path)[0] / "failures.parquet")
    assert "failures.parquet is not as it was written" in History(tmp_path).snapshot.warnings[0]


def test_damage_to_an_open_store_is_an_error_and_no_smaller_answer(tmp_path, victim):
    history = History(tmp_path)
    assert len(history.runs) == 3
    cut(victim / "results.parquet")
    with pytest.raises(WhyredError, match="damaged while it was read"):
        contents(history)


def test_reports_laid_over_a_damaged_segment_leave_nothing_hidden(tmp_path, victim):
    cut(victim / "results.parquet")
    history, packer = History(tmp_path), Packer()
    for number in (2, 3):
        history.lay_over(packer.pack(batch(number)))
    assert history.snapshot.hidden == {}


def test_lost_events_hide_no_run(tmp_path):
    with writing(tmp_path) as writer:
        writer.add_events([Event(START, "note", {})])
    for number in range(COMPACT_AT - 1):
        append([batch(number)], tmp_path)
    with writing(tmp_path) as writer:
        writer.add_events([Event(START, "note", {"more": 1})])
    for folder in segments(tmp_path):
        cut(folder / "events.parquet")
    append(map(batch, range(COMPACT_AT - 1)), tmp_path)
    snapshot = History(tmp_path).snapshot
    assert (len(snapshot.warnings), snapshot.hidden) == (2, {})


def test_a_renamed_segment_may_hide_a_run_of_any_time(tmp_path, victim):
    cut(victim / "tests.parquet")
    renamed = victim.rename(victim.with_name("copy"))
    assert History(tmp_path).snapshot.hidden == {renamed: None}


@pytest.mark.parametrize("harm", [cut, flip, Path.unlink])
def test_a_manifest_is_rebuilt_in_memory_by_readers_and_on_disk_by_writers(tmp_path, victim, harm):
    sound = files(victim)
    harm(victim / "manifest.json")
    left = files(tmp_path)
    history = History(tmp_path)
    assert (contents(history), history.snapshot.hidden) == (whole([1, 2, 3]), {})
    [warning] = history.snapshot.warnings
    assert f"Rebuilt the lost or damaged {victim / 'manifest.json'}" in warning
    assert files(tmp_path) == left
    append([batch(4)], tmp_path)
    assert (files(victim), History(tmp_path).snapshot.warnings) == (sound, [])


def test_a_rebuilt_manifest_has_the_events_and_the_empty_runs(tmp_path):
    empty = batch(2)
    empty.cases.clear()
    append([batch(1, Case("suite", "again", "retried"), Case("suite", "off", "skipped"))], tmp_path)
    append([empty], tmp_path)
    with writing(tmp_path) as writer:
        writer.add_events([Event(START, "note", {})])
    sound = files(tmp_path)
    for folder in segments(tmp_path):
        (folder / "manifest.json").unlink()
    append([], tmp_path)
    assert files(tmp_path) == sound


def without_a_row(path):
    duckdb.execute(f"CREATE OR REPLACE TABLE kept AS FROM '{path}' OFFSET 1")
    duckdb.execute(f"COPY kept TO '{path}'")


@pytest.mark.parametrize("harm", [cut, without_a_row, Path.unlink])
@pytest.mark.parametrize("table", TABLES)
def test_no_manifest_is_rebuilt_from_files_that_disagree(tmp_path, victim, harm, table):
    (victim / "manifest.json").unlink()
    harm(victim / f"{table}.parquet")
    history = History(tmp_path)
    assert (contents(history), list(history.snapshot.hidden)) == (whole([1]), [victim])


def test_every_flipped_bit_of_a_manifest_is_noticed(victim):
    path = victim / "manifest.json"
    assert read_manifest(victim)
    for bit in range(8 * path.stat().st_size):
        flip(path, bit)
        assert read_manifest(victim) is None
        flip(path, bit)


@pytest.mark.parametrize("fields", [{}, {"batches": [5, 6]}, {"results": 41}, {"format": 3}])
def test_a_manifest_without_a_checksum_is_held_against_the_files(tmp_path, victim, fields):
    rewrite(victim, **fields)
    history = History(tmp_path)
    assert contents(history) == whole([1, 2, 3])
    assert [str(victim) in text for text in history.snapshot.warnings] == [True] * len(fields)


def test_a_newer_format_that_is_one_bit_away_is_still_refused(tmp_path, victim):
    rewrite(victim, format=3)
    fields = json.loads((victim / "manifest.json").read_text())
    checksum = zlib.crc32(json.dumps(fields, sort_keys=True, separators=(",", ":")).encode())
    (victim / "manifest.json").write_text(json.dumps(fields | {"checksum": checksum}))
    with pytest.raises(WhyredError, match=r"format 3.*Upgrade whyred"):
        History(tmp_path)


def test_a_copy_with_its_manifest_is_preferred_to_one_without(tmp_path, victim):
    copy = shutil.copytree(victim, victim.with_name(victim.name + "0"))
    (victim / "manifest.json").unlink()
    assert list_segments(tmp_path).live[-1].folder == copy
