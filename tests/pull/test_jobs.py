"""Which numbers in the names of jobs count shards."""

import pytest

from whyred_store.pull.jobs import without_shards


@pytest.mark.parametrize(
    ("names", "variants"),
    [
        (["test (1)", "test (2)", "lint"], {"test", "lint"}),
        (["test (0, linux)", "test (1, linux)"], {"test (linux)"}),
        (["e2e (1, 2)", "e2e (2, 2)"], {"e2e"}),
        (["e2e (3.12, 1/2)", "e2e (3.12, 2/2)"], {"e2e (3.12)"}),
        (["Tests / shard 1 of 2", "Tests / shard 2 of 2"], {"Tests"}),
        (["unit-1", "unit-2"], {"unit"}),
        (["rspec 3/4"], {"rspec"}),
        (["t (20, 1)", "t (20, 2)", "t (22, 1)", "t (22, 2)"], {"t (20)", "t (22)"}),
        (["node (20)", "node (21)"], {"node (20)", "node (21)"}),
        (["go (1.24)", "go (1.25)"], {"go (1.24)", "go (1.25)"}),
    ],
)
def test_shards_share_a_variant_and_versions_do_not(names, variants):
    steady = without_shards(names)
    assert {variant for variant, _ in steady.values()} == variants
    assert len(set(steady.values())) == len(names)
