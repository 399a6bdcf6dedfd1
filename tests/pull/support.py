"""What the stand-ins for all services share: what jobs print and upload, and a user."""

import io
import json
import os
import zipfile
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from repos import Repo
from whyred.cli import main
from whyred_store.history import History

TESTS = """
from cart import total


def test_add():
    pass


def test_total():
    assert total() == 2
"""
_START = """\
============================= test session starts ==============================
platform linux -- Python 3.12.3, pytest-9.0.1, pluggy-1.6.0
collected 2 items

"""
#: Each is a command and its output.
PASSES = (
    "pytest",
    _START
    + """\
tests/test_cart.py ..                                                    [100%]

============================== 2 passed in 0.02s ===============================
""",
)
FAILS = (
    "pytest",
    _START
    + """\
tests/test_cart.py .F                                                    [100%]

=================================== FAILURES ===================================
__________________________________ test_total __________________________________

    def test_total():
>       assert total() == 2
E       assert 1 == 2

tests/test_cart.py:9: AssertionError
=========================== short test summary info ============================
FAILED tests/test_cart.py::test_total - assert 1 == 2
========================= 1 failed, 1 passed in 0.03s ==========================
""",
)
CANNOT_INSTALL = (
    "pip install -r requirements.txt",
    "ERROR: No matching distribution found for leftpad==9.9",
)
INSTALLS = ("pip install -r requirements.txt", "Successfully installed leftpad-1.0")


def junit(*, fails=False, classname="cart"):
    failure = '<failure type="AssertionError" message="assert 1 == 2"/>' if fails else ""
    return {
        "junit.xml": f'<testsuite name="shop"><testcase classname="{classname}" name="test_add"/>'
        f'<testcase classname="{classname}" name="test_total">{failure}</testcase></testsuite>'
    }


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def hooked(hooks, answer):
    """Each of `hooks` may answer a request in the server's place."""
    return lambda request: next(filter(None, (each(request) for each in (*hooks, answer))))


def failures(store):
    """For each run, its failed tests as they are shown."""
    with closing(History(store)) as history:
        return [[str(row.test) for row in history.failures(run)] for run in history.runs]


def ten_nights(folder, origin):
    """A checkout, and for each night its age in days, its commit and whether it is red."""
    repo = Repo(folder)
    repo.git("remote", "add", "origin", origin)
    files = {"tests/test_cart.py": TESTS, "cart.py": "def total():\n    return 2\n"}
    good = repo.commit("Add a cart", files, at=datetime.now(UTC) - timedelta(days=20))
    then = datetime.now(UTC) - timedelta(days=1.5)
    bad = repo.edit("Round down", "cart.py", "return 2", "return 1", at=then)
    return [(10.1 - night, bad if night > 8 else good, night > 8) for night in range(1, 11)]


def verdicts(whyred):
    document = json.loads(whyred("classify", "--format", "json").stdout)
    return [(each["name"], each["verdict"]) for each in document["failures"]]


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def whyred(monkeypatch, tmp_path, store):
    for name in list(os.environ):
        if name.startswith(("GL_", "JOB_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("WHYRED_STORE", str(store))
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def stored(store):
    def runs():
        with closing(History(store)) as history:
            return history.runs

    return runs
