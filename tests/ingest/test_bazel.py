"""A Bazel target's ending, where only its log shows it."""

import pytest

from ingest.folders import Importer, lay, runs, zipped
from readers.samples import junit

NAMED, BARE = '<testsuites><testsuite name="t" tests="0"/></testsuites>', "<testsuites/>"
LIMIT = "a line of chatter\n" * 9000 + "-- Test timed out at 2026-03-04 05:06:07 UTC --\n"


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize(
    ("report", "log", "tests", "is_whole"),
    [
        (BARE, LIMIT, "!//maps:t z", True),
        (junit("a"), LIMIT, "!//maps:t a z", True),
        (junit("!a"), LIMIT, "!a z", True),
        (BARE, "Killed\n", "z", False),
        (BARE, "PASS\npanic: in TestMain\n", "z", False),
        (BARE, "PASS\ncoverage: 80%\n", "z", True),
        (NAMED, "OK (0 tests)\n", "z", True),
        (NAMED, None, "z", False),
        (BARE, None, "z", True),
    ],
    ids=range(9),
)
def test_ending(tmp_path, as_zip, report, log, tests, is_whole):
    files = {"bazel-testlogs/ok/test.xml": junit("z"), "bazel-testlogs/maps/t/test.xml": report}
    if log:
        files["bazel-testlogs/maps/t/test.log"] = f"Executing tests from //maps:t\n{log}"
    (batch,) = Importer()(lay(tmp_path, {"all.zip": zipped(files)} if as_zip else files))
    assert (runs([batch]), not batch.gaps) == ([tests], is_whole)
