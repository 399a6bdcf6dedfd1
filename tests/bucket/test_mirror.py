"""What a machine fetches, and what happens when its copy or the bucket's is damaged."""

import json
import shutil
from pathlib import Path

import pytest
from platformdirs import user_cache_path

from batches import batch, contents, stored, whole
from whyred_store.errors import WhyredError
from whyred_store.history import History
from whyred_store.importing import append
from whyred_store.log.bucket import mirror


@pytest.fixture
def keys(bucket, client, new_machine):
    """Two segments that this machine has not seen, and the newer one's keys by file name."""
    for number in range(2):
        append([batch(number)], bucket)
    new_machine()
    return {Path(key).name: key for key in sorted(client.sizes("segments"))}


def mirrored(pattern):
    return sorted(user_cache_path("whyred").glob(f"buckets/*/segments/{pattern}"))


def flipped(content):
    return content[:40] + bytes([content[40] ^ 1]) + content[41:]


def test_a_file_is_fetched_when_first_needed_and_only_once(bucket, keys, fetched):
    history = History(bucket)
    assert len(history.runs) == 2
    assert sorted(Path(key).stem for key in fetched) == ["batches"] * 2 + ["manifest"] * 2
    history.failures(history.runs[-1])
    assert fetched[4:] == [keys["failures.parquet"]]
    again = History(bucket)
    assert again.failures(again.runs[-1])
    assert len(fetched) == 5


def test_the_mirror_may_be_deleted_even_while_it_is_read(bucket, keys):
    history = History(bucket)
    shutil.rmtree(user_cache_path("whyred"))
    assert contents(history) == whole(range(2))


def test_a_damaged_mirror_mends_itself(bucket, keys):
    assert stored(bucket)
    for path in (mirrored("*/results.parquet")[0], mirrored("*/manifest.json")[1]):
        path.write_bytes(flipped(path.read_bytes()))
    history = History(bucket)
    assert (contents(history), history.snapshot.warnings) == (whole(range(2)), [])


def test_what_left_the_bucket_is_not_read_and_later_not_kept(bucket, keys, client, monkeypatch):
    assert stored(bucket)
    client.delete(list(keys.values()))
    assert (stored(bucket), len(mirrored("*"))) == (whole([0]), 2)
    monkeypatch.setattr(mirror, "KEPT_SECONDS", -5)
    assert (stored(bucket), len(mirrored("*"))) == (whole([0]), 1)


def test_a_segment_that_lost_a_file_is_named_by_its_address(bucket, keys, client):
    client.delete([keys["results.parquet"]])
    history = History(bucket)
    [warning] = history.snapshot.warnings
    assert f"{bucket}/{Path(keys['results.parquet']).parent}: results.parquet is missing" in warning
    assert (contents(history), len(history.snapshot.hidden)) == (whole([0]), 1)
    append([batch(1)], bucket)
    assert (stored(bucket), History(bucket).snapshot.hidden) == (whole(range(2)), {})
    assert client.get(keys["failures.parquet"])


def test_a_changed_file_stops_the_reader_that_meets_it_and_is_then_skipped(bucket, keys, client):
    client.put(keys["results.parquet"], flipped(client.get(keys["results.parquet"])))
    with pytest.raises(WhyredError, match="damaged while it was read"):
        stored(bucket)
    history = History(bucket)
    assert (contents(history), len(history.snapshot.hidden)) == (whole([0]), 1)


def test_a_damaged_manifest_is_rebuilt_and_the_next_writer_saves_it(bucket, keys, client):
    client.put(keys["manifest.json"], b"{")
    history = History(bucket)
    assert contents(history) == whole(range(2))
    assert history.snapshot.warnings[0].startswith(f"Rebuilt the lost or damaged {bucket}/")
    append([], bucket)
    history = History(bucket)
    assert (contents(history), history.snapshot.warnings) == (whole(range(2)), [])


def test_a_newer_format_is_neither_read_nor_written(bucket, client):
    client.put("segments/later/manifest.json", json.dumps({"format": 2}).encode())
    for attempt in (lambda: History(bucket), lambda: append([batch(0)], bucket)):
        with pytest.raises(WhyredError, match=f"The store {bucket} has format 2"):
            attempt()
    assert len(client.sizes("")) == 1


def test_a_cache_that_cannot_be_written_is_named(bucket, keys, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    with pytest.raises(WhyredError, match="XDG_CACHE_HOME"):
        History(bucket)


def test_a_bucket_copied_to_a_folder_and_back_is_the_same_store(bucket, keys, client, tmp_path):
    folder = tmp_path / "copy"
    for key in client.sizes("segments"):
        (folder / key).parent.mkdir(parents=True, exist_ok=True)
        (folder / key).write_bytes(client.get(key))
    append([batch(2)], folder)
    for path in folder.glob("segments/*/*"):
        client.put(path.relative_to(folder).as_posix(), path.read_bytes())
    assert stored(folder) == stored(bucket) == whole(range(3))
