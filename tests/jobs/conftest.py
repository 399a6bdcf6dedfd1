import os
import shutil
import sys
from datetime import UTC, datetime, timedelta

import pytest

from jobs.threads import Comments
from loopback import Reply, serve
from pull import github_stand_in, gitlab_stand_in
from pull.support import TESTS
from repos import Repo

#: Its environments hold the whyred under test, and its pip only notes what was asked of it.
_PYTHON = """#!/bin/sh
case "$*" in
"-I -m venv "*) mkdir -p "$4/bin" && cp "$0" "$4/bin/python" ;;
"-I -m pip "*) echo "$0 $*" >> "{asked}" ;;
*) exec "{real}" "$@" ;;
esac
"""
_QUIET = {
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_TELEMETRY": "false",
    "GLAB_CHECK_UPDATE": "false",
    "GLAB_SEND_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
}


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch, tmp_path):
    """A request for any other host comes to a proxy that refuses it, and fails the test."""
    for name in list(os.environ):
        if name.startswith(("WHYRED_", "AWS_", "GL")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with serve(lambda request: Reply(status=403)) as proxy:
        proxies = {"HTTP_PROXY": proxy.url, "HTTPS_PROXY": proxy.url, "NO_PROXY": "127.0.0.1"}
        homes = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
        for name, value in (_QUIET | proxies | homes).items():
            monkeypatch.setenv(name, value)
        yield
    assert not proxy.requests


@pytest.fixture
def installs(monkeypatch, tmp_path):
    """The file that lists pip's calls."""
    folder, asked = tmp_path / "bin", tmp_path / "pip.txt"
    folder.mkdir()
    programs = {"python3": _PYTHON.format(asked=asked, real=sys.executable)}
    programs["apt-get"] = "#!/bin/sh\nexit 100\n"
    for name, text in programs.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    return asked


@pytest.fixture
def needs():
    def check(program):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")

    return check


@pytest.fixture
def shop(tmp_path):
    repo = Repo(tmp_path / "shop")
    files = {"tests/test_cart.py": TESTS, "cart.py": "def total():\n    return 2\n"}
    # The job must import nothing from the code under test.
    files |= dict.fromkeys(("whyred.py", "json.py", "judging.py"), "raise SystemExit(9)\n")
    repo.commit("Add a cart", files, at=datetime.now(UTC) - timedelta(days=20))
    return repo


@pytest.fixture
def hub():
    with github_stand_in.Hub().serving() as hub:
        hub.comments = Comments(hub.api, "user")
        hub.hooks.append(_only_for(hub.api, hub.comments))
        yield hub


@pytest.fixture
def lab():
    with gitlab_stand_in.Lab().serving() as lab:
        lab.comments = Comments(lab.api, "author")
        lab.hooks.append(_only_for(lab.api, lab.comments))
        yield lab


def _only_for(server, hook):
    return lambda request: hook(request) if server.url.endswith(request.headers["Host"]) else None
