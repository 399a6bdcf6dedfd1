"""The command itself, in a pseudo-terminal."""

import base64
import os
import re
import select
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from console_driver import program
from nightly import Project, raised, whyred

pty = pytest.importorskip("pty")
termios = pytest.importorskip("termios")


class Terminal:
    def __init__(self, keys, process):
        self.keys, self.process, self.seen = keys, process, b""

    def press(self, keys, *, until):
        """Returns the match of `until` in what the program wrote next."""
        start, deadline = len(self.seen), time.monotonic() + 30
        os.write(self.keys, keys)
        while not (found := re.search(until, self.seen[start:])):
            assert time.monotonic() < deadline, self.seen[-2000:]
            if select.select([self.keys], [], [], 0.05)[0]:
                self.seen += os.read(self.keys, 1 << 16)
        return found

    def status(self):
        with suppress(OSError):  # Linux's way of saying that the other side has closed
            while select.select([self.keys], [], [], 30)[0] and (more := os.read(self.keys, 9999)):
                self.seen += more
        return self.process.wait(30)


@contextmanager
def terminal(*args, cwd, stderr=None, **env):
    keys, side = pty.openpty()
    termios.tcsetwinsize(side, (36, 160))
    inherited = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
    with subprocess.Popen(
        [sys.executable, "-m", "whyred", *args],
        cwd=cwd,
        env=inherited | {"TERM": "xterm-256color"} | env,
        stdin=side,
        stdout=side,
        stderr=stderr or side,
        start_new_session=True,
    ) as process:
        os.close(side)
        try:
            yield Terminal(keys, process)
        finally:
            process.kill()
            os.close(keys)


def contents(*folders):
    return {p: p.is_file() and p.read_bytes() for each in folders for p in each.rglob("*")}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project")
    project.nights()
    project.change("price")
    project.night(price=raised("KeyError: 'vat'"))
    return project


def test_the_demo_opens_copies_what_a_burst_of_keys_reached_and_prints_it(tmp_path):
    with terminal("demo", "--no-mouse", cwd=tmp_path) as ui:
        ui.press(b"", until=b"NEEDS YOU")
        sent = ui.press(b"j/api/\ry", until=rb"\x1b\]52;c;([\w+/=]+)\x07")
        assert b"test_rider_can_open[/api/cart]" in base64.b64decode(sent[1])
        ui.press(b"R/-409\r\r", until=b"3 of 144 tests failed")
        ui.press(b"Qjj", until=rb"\*\*Verdict:\*\* defect")
        assert ui.status() == 0
        assert b"\x1b[?1000h" not in ui.seen


def test_pager_and_editor_and_only_the_cache_is_written(project, tmp_path):
    pager = program(tmp_path, "pager", 'printf "$1 "; head -n 1')
    editor = program(tmp_path, "editor", 'echo "editing $*"')
    project.repo.write({"app/price.py": "def price():\n    return 2\n"})
    home = Path(os.environ["XDG_CACHE_HOME"]).parent
    before = contents(project.folder, home)
    tools = {"PAGER": f"{pager} paging", "EDITOR": str(editor)}
    with terminal("./runs", "--repo", "repo", cwd=project.folder, **tools) as ui:
        ui.press(b"", until=b"finding: new")
        assert b"\x1b[?1000h" in ui.seen
        ui.press(b"o", until=rb"(?s)paging \S+ Error.*NEEDS YOU")
        ui.press(b"P", until=rb"(?s)paging ## Failure classification.*NEEDS YOU")
        ui.press(b"e", until=rb"Your app/price.py differs")
        ui.press(b"e", until=rb"(?s)editing \+\d+ /\S+/repo/app/price.py.*NEEDS YOU")
        ui.press(b"d", until=b"Diff of")
        ui.press(b"o", until=rb"(?s)paging \S+ Suspect 1.*Diff of")
        os.write(ui.keys, b"q")
        assert ui.status() == 0
    cache = home / "cache" / "whyred" / "parsed"
    written = contents(project.folder, home).items() ^ before.items()
    assert all(path.is_relative_to(cache) or path in cache.parents for path, _ in written)


def test_a_missing_pager_is_named_and_the_console_goes_on(project):
    with terminal("./runs", cwd=project.folder, PAGER="no-such-pager") as ui:
        ui.press(b"", until=b"NEEDS YOU")
        ui.press(b"o", until=rb"Could not run `no-such-pager`")
        os.write(ui.keys, b"\x03")
        assert ui.status() == 0


@pytest.mark.parametrize("args", [["nope.xml"], ["./runs", "--run", "nope"]], ids=["path", "flag"])
def test_a_bad_command_line_ends_with_its_message(project, tmp_path, args):
    with (tmp_path / "err").open("w") as err, terminal(*args, cwd=project.folder, stderr=err) as ui:
        assert ui.status() == 2
    assert re.search(r"whyred: .*nope", (tmp_path / "err").read_text())


def test_piped_it_prints_the_table(project):
    done = whyred("./runs", "--no-mouse", cwd=project.folder)
    assert done.stdout.startswith("RED  1 of 4 tests failed")


def test_the_frame_needs_neither_duckdb_nor_git():
    code = "import sys, whyred.commands.open_console, whyred.console.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"_duckdb", "whyred_triage.workspace"} & set(loaded)
