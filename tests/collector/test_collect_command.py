import signal
import subprocess
import sys
import time

import psutil
import pytest
from click.testing import CliRunner

from repos import Repo
from whyred.cli import main
from whyred_store.importing import append
from whyred_triage import Workspace

PYTEST = ["--", sys.executable, "-m", "pytest"]
SUITE = """
    import os, pathlib, time

    def test_alternates():
        with open("../counter", "a") as counter:
            counter.write("x")
            turn = counter.tell()
        if turn == int(os.environ.get("HANG_AT", 0)):
            pathlib.Path("../pid.new").write_text(str(os.getpid()))
            os.rename("../pid.new", "../pid")
            time.sleep(60)
        assert turn % 2

    def test_steady():
        pass
"""


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("WHYRED_STORE", str(tmp_path / "store"))
    monkeypatch.chdir(tmp_path)
    repo = Repo(tmp_path / "repo")
    repo.commit("Start", {"test_it.py": SUITE})
    return repo


def collect(*words):
    return CliRunner().invoke(main, ["collect", "--repo", "repo", *words], catch_exceptions=False)


def runs():
    with Workspace(repo="repo") as workspace:
        return workspace.runs


def test_a_flip_is_told_once_and_suspects_widen_every_fourth_run(repo):
    done = collect("--runs", "5", "--suspects", "--image", "ci:1", *PYTEST)
    nothing, newly = "Nothing newly flaky.", "Newly flaky: test_it::test_alternates"
    said = [line.partition(" (")[0] for line in done.stdout.splitlines()]
    assert (done.exit_code, said) == (0, [nothing, newly, nothing, nothing, nothing])
    full, narrow = ("full", 2), ("suspects", 1)
    assert [(run.coverage, run.total) for run in runs()] == [full, full, narrow, full, narrow]
    assert runs()[0].batches[0].environment.image == "ci:1"
    assert collect(*PYTEST).stdout == f"{nothing}\n"


def test_an_edit_between_runs_is_no_flip_and_one_test_is_not_the_suite(repo):
    collect(*PYTEST)
    repo.write({"notes.py": "x"})
    done = collect(*PYTEST, "test_it.py::test_alternates")
    assert (done.stdout, "Uncommitted: notes.py" in done.stderr) == ("Nothing newly flaky.\n", True)
    assert [(run.coverage, run.failed) for run in runs()] == [("full", 0), ("suspects", 1)]


def test_a_command_that_gives_nothing_is_recorded_and_given_up(repo):
    done = collect("--runs", "9", "--", sys.executable, "-c", "print('hello')")
    assert (done.exit_code, done.stdout) == (2, "")
    assert "name it with --report" in done.stderr
    assert "| hello" in done.stderr
    assert [run.status for run in runs()] == ["INCOMPLETE"] * 3


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "Name the test command"),
        (["--", "no-such-runner"], "could not be started"),
        (["--suspects", "--", "no-such-runner"], "Name the runner itself"),
        (["--every", "0s", *PYTEST], "longer than zero"),
    ],
)
def test_what_never_ran_is_not_recorded(repo, words, said):
    done = collect(*words)
    assert (done.exit_code, said in done.stderr, runs()) == (2, True, [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_ends_the_runner_and_keeps_the_finished_runs(repo, tmp_path, monkeypatch, number):
    monkeypatch.setenv("HANG_AT", "2")
    with (repo.path / "collect.log").open("w") as log:
        collector = subprocess.Popen(
            [sys.executable, "-m", "whyred", "collect", "--repo", "repo", "--for", "1h", *PYTEST],
            stdout=log,
            stderr=log,
            # Started in the background, the tests themselves ignore Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )
    try:
        while not (tmp_path / "pid").exists():
            assert collector.poll() is None
            time.sleep(0.05)
        append([], tmp_path / "store")  # would wait for ever if the collector held the lock
    finally:
        collector.send_signal(number)
    assert collector.wait() == 128 + number
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
    assert [(run.status, run.tree) for run in runs()] == [("GREEN", "")]
    assert "Stopped. 1 run kept." in (repo.path / "collect.log").read_text()
