import itertools
import os
import random
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from batches import batch, contents, files, segments, stored, whole
from whyred_store.history import History
from whyred_store.importing import append
from whyred_store.log.writer import COMPACT_AT
from whyred_store.records import Case

ENV = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
APPEND = """
import sys
from pathlib import Path
from batches import batch
from whyred_store.errors import WhyredError
from whyred_store.importing import append
{prelude}
try:
    for number in sys.argv[2:]:
        append([batch(int(number))], Path(sys.argv[1]))
except WhyredError as error:
    sys.exit(str(error))
"""
# Dies just before the nth step that changes what the store's folder holds.
KILL_AT_STEP = """
import itertools, os
steps = itertools.count(1)
def hook(event, args):
    if event in ("os.rename", "shutil.rmtree") and next(steps) == {step}:
        os.kill(os.getpid(), 9)
sys.addaudithook(hook)
"""


def appender(store, numbers, prelude="", **options):
    command = [sys.executable, "-c", APPEND.format(prelude=prelude), store, *map(str, numbers)]
    return subprocess.Popen(command, env=ENV, stderr=subprocess.PIPE, text=True, **options)


def finish(process):
    return process.communicate()[1], process.returncode


@pytest.fixture
def nearly_full(tmp_path):
    """A store that the next append will compact."""
    for number in range(COMPACT_AT - 1):
        append([batch(number)], tmp_path)
    return tmp_path


@pytest.mark.parametrize("step", [2, 3, 4, 5, 12])
def test_a_kill_while_appending_or_compacting_loses_nothing(nearly_full, step):
    last = COMPACT_AT - 1
    killed = appender(nearly_full, [last], KILL_AT_STEP.format(step=step))
    assert finish(killed)[1] == -signal.SIGKILL
    history = History(nearly_full)
    assert contents(history) == whole(range(last + (step > 2)))
    assert history.snapshot.warnings == []
    append([batch(last)], nearly_full)
    assert stored(nearly_full) == whole(range(COMPACT_AT))
    assert len(segments(nearly_full)) == 1


def test_several_writers_and_readers_at_once(tmp_path):
    numbers = range(2 * COMPACT_AT + 2)
    writers = [appender(tmp_path, order) for order in (numbers, numbers[::-1], numbers[::2])]
    for _ in itertools.takewhile(lambda _: any(w.poll() is None for w in writers), range(10_000)):
        history = History(tmp_path)
        seen = contents(history)
        assert seen == whole(int(run_id[1:]) for run_id, _, _ in seen)
        assert history.snapshot.warnings == []
        history.close()
    assert [finish(writer) for writer in writers] == [("", 0)] * 3
    assert stored(tmp_path) == whole(numbers)


def test_a_full_disk_is_reported_and_harms_nothing(nearly_full):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    before = files(nearly_full / "segments")
    message, status = finish(appender(nearly_full, [99], preexec_fn=no_room))
    assert (status, "Traceback" in message, "{" in message) == (1, False, False)
    assert f"Cannot write to the store {nearly_full}" in message
    assert files(nearly_full / "segments") == before


def test_a_disk_too_full_only_to_compact_is_no_error(tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    for number in range(COMPACT_AT - 1):
        noise = Case(
            "suite", "noisy", "failed", output=random.Random(number).randbytes(30_000).hex()
        )
        append([batch(number, noise)], tmp_path)
    tell = """
from whyred_store.log.writer import Writer
close = Writer.close
Writer.close = lambda self: (print(*self.warnings, file=sys.stderr), close(self))
"""
    message, status = finish(appender(tmp_path, [COMPACT_AT - 1], tell, preexec_fn=little_room))
    assert (status, "{" in message) == (0, False)
    assert re.search("could not be compacted: .*File too large", message)
    assert stored(tmp_path) == whole(range(COMPACT_AT))
    append([], tmp_path)
    assert len(segments(tmp_path)) == 1


def test_a_read_only_store_can_be_read_and_says_why_it_cannot_be_written(nearly_full):
    for path in (nearly_full, *nearly_full.rglob("*")):
        path.chmod(0o555)
    # Permissions do not bind root, so it gives up its rights once inside the folder.
    unprivileged = """
import filelock, os  # while it can still read them
from batches import stored
os.chdir(sys.argv[1]); sys.argv[1] = "."
stored(Path("."))
if os.geteuid() == 0:
    os.setuid(65534)
print(len(stored(Path("."))), file=sys.stderr)
"""
    message, status = finish(appender(nearly_full, [99], unprivileged))
    assert message.startswith(f"{COMPACT_AT - 1}\nCannot write to the store .: Permission denied")
    assert status == 1
