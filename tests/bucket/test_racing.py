"""Writers and readers of one bucket, with no lock between them."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from batches import START, batch, contents, stored, whole
from whyred_store.errors import WhyredError
from whyred_store.history import History
from whyred_store.importing import append, archive
from whyred_store.log import writer as writer_module
from whyred_store.log.bucket.client import Client
from whyred_store.log.packing import Packer
from whyred_store.log.shelf import shelf_of
from whyred_store.log.writer import writing


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def _compact_at_three(monkeypatch):
    monkeypatch.setattr(writer_module, "COMPACT_AT", 3)


def fill(store, numbers):
    for number in numbers:
        append([batch(number)], store)


def before(monkeypatch, method, action):
    """Do something once, just before the next such request."""
    original = getattr(Client, method)

    def late(*arguments):
        monkeypatch.setattr(Client, method, original)
        action()
        return original(*arguments)

    monkeypatch.setattr(Client, method, late)


def is_tidy(bucket):
    listing = shelf_of(bucket).listing()
    overlaps = [each for each in listing.live if each.owned != each.manifest.batches]
    return not (listing.covered or listing.warnings or overlaps)


def test_many_write_and_compact_while_one_reads(bucket, new_machine):
    seen = []
    with ThreadPoolExecutor(3) as pool:
        jobs = [pool.submit(fill, bucket, range(start, 6, 2)) for start in (0, 1, 0)]
        while not all(job.done() for job in jobs):
            history = History(bucket)
            assert history.snapshot.warnings == []
            now = contents(history) if history.runs else []
            assert set(seen) <= set(now) <= set(whole(range(6)))
            seen = now
    assert [job.exception() for job in jobs] == [None] * 3
    append([], bucket)
    new_machine()
    assert stored(bucket) == whole(range(6))
    assert is_tidy(bucket)


# Four tables and a manifest, the same for the merged segment, then two deletions for each of three.
@pytest.mark.parametrize("step", [5, 10, 11, 12])
def test_a_writer_that_dies_leaves_nothing_half_visible(bucket, new_machine, monkeypatch, step):
    fill(bucket, range(2))
    steps = itertools.count(1)

    def mortal(request):
        def call(*arguments):
            if next(steps) >= step:
                raise Killed
            request(*arguments)

        return call

    with monkeypatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
        patch.setattr(Client, "put", mortal(Client.put))
        patch.setattr(Client, "delete", mortal(Client.delete))
        fill(bucket, [2])
    new_machine()
    history = History(bucket)
    assert (contents(history), history.snapshot.warnings) == (whole(range(2 + (step > 5))), [])
    fill(bucket, [2])
    assert stored(bucket) == whole(range(3))
    assert is_tidy(bucket)


def test_a_reader_follows_a_compaction_and_sees_no_later_run(bucket, new_machine):
    fill(bucket, range(2))
    new_machine()
    history = History(bucket)
    new_machine()
    fill(bucket, [2])
    assert contents(history) == whole(range(2))


def test_a_segment_that_goes_between_listing_and_download_is_no_damage(
    bucket, new_machine, monkeypatch
):
    append([batch(0)], bucket)
    new_machine()
    shelf = shelf_of(bucket)
    new_machine()
    before(monkeypatch, "get", lambda: fill(bucket, [1, 2]))
    listing = shelf.listing()
    assert (listing.warnings, [len(each.owned) for each in listing.live]) == ([], [3])


def test_a_listing_that_misses_both_sides_of_a_compaction_is_not_believed(bucket, monkeypatch):
    fill(bucket, range(2))
    sizes = Client.sizes
    for blind in (0, 1):
        turn = itertools.count(-blind)
        monkeypatch.setattr(Client, "sizes", lambda *a, turn=turn: sizes(*a) if next(turn) else {})
        assert stored(bucket) == whole(range(2))


def test_two_that_compact_the_same_segments_lose_nothing(bucket, new_machine):
    fill(bucket, range(2))
    with writing(bucket) as slow:
        slow.add(Packer().pack(batch(2)))
        fill(bucket, [3])
    assert (slow.warnings, is_tidy(bucket)) == ([], False)
    new_machine()
    assert stored(bucket) == whole(range(4))
    append([], bucket)
    assert (stored(bucket), is_tidy(bucket)) == (whole(range(4)), True)


def test_a_writer_leaves_compaction_to_one_that_was_faster(bucket, new_machine):
    fill(bucket, range(2))
    new_machine()
    with writing(bucket) as slow:
        slow.add(Packer().pack(batch(2)))
        new_machine()
        fill(bucket, [3])
    assert (slow.warnings, stored(bucket), is_tidy(bucket)) == ([], whole(range(4)), True)


def test_what_an_archive_keeps_survives_a_writer_that_tidies(bucket, tmp_path, monkeypatch):
    """The part that is kept lies wholly within the old segment, which is about to go."""
    append(map(batch, range(4)), bucket)
    before(monkeypatch, "delete", lambda: append([], bucket))
    archive(bucket, START + timedelta(days=2), tmp_path / "attic")
    assert stored(tmp_path / "attic") == whole(range(2))
    assert stored(bucket)[-2:] == whole([2, 3])


def test_an_archive_starts_again_after_a_compaction(bucket, tmp_path, new_machine, monkeypatch):
    fill(bucket, range(2))
    new_machine()

    def opened(*stores):
        history = History(*stores)
        new_machine()
        fill(bucket, [2])
        return history

    monkeypatch.setattr("whyred_store.importing.History", opened)
    assert archive(bucket, START + timedelta(days=1), tmp_path / "attic").runs == 1
    assert (stored(tmp_path / "attic"), stored(bucket)) == (whole([0]), whole([1, 2]))


def test_a_manifest_sent_again_after_its_segment_was_merged_is_harmless(bucket, client):
    fill(bucket, [0])
    [key] = [key for key in client.sizes("segments") if key.endswith(".json")]
    manifest = client.get(key)
    fill(bucket, [1, 2])
    client.put(key, manifest)
    history = History(bucket)
    assert (contents(history), history.snapshot.warnings) == (whole(range(3)), [])


def test_keys_that_may_not_delete_store_their_run_and_pile_up_no_copies(bucket, monkeypatch):
    def refuse(*arguments):
        raise WhyredError("Cannot delete.")

    monkeypatch.setattr(Client, "delete", refuse)
    fill(bucket, range(4))
    with writing(bucket) as writer:
        writer.add(Packer().pack(batch(4)))
    assert writer.warnings == ["Everything was stored, but not compacted. Cannot delete."]
    assert stored(bucket) == whole(range(5))
    assert [len(each.owned) for each in shelf_of(bucket).listing().live] == [3, 1, 1]
