"""Real runs of pytest and unittest: the log names and explains what the report does."""

import io
import os
import re
import subprocess
import sys

import pytest

from whyred_store.readers import parse
from whyred_store.readers.consoles import ConsoleReader
from whyred_store.records import TestId
from whyred_triage.diagnosis.reading import diagnose
from whyred_triage.settings import Settings

STOCK = """
import subprocess, sys
import pytest

@pytest.fixture
def database():
    raise ConnectionRefusedError("no database")

@pytest.fixture
def shelf():
    yield
    raise OSError("the shelf is stuck")

def test_passes():
    print("FAILED tests/test_gone.py::test_gone - printed by a test")

def test_prints_a_heading():
    print("____ test_gone ____")
    assert 0

@pytest.mark.parametrize("label", ["a - b", "x::y.z", "[1] (2)"])
def test_labels(label):
    assert label == ""

class TestShelf:
    class TestTop:
        def test_raises(self):
            print("noise\\n" * 20_000)
            try:
                {}["gone"]
            except KeyError as error:
                raise ValueError("no stock") from error

def test_setup(database): ...

def test_teardown(shelf): ...

def test_both(shelf):
    assert 1 == 2

@pytest.mark.parametrize("flag", ["-v", "-q"])
def test_nested(tmp_path, flag):
    (tmp_path / "test_inner.py").write_text("def test_inner(): print(1); assert 0")
    subprocess.run([sys.executable, "-m", "pytest", flag], cwd=tmp_path, check=True)

@pytest.mark.xfail(strict=True)
def test_surprise(): ...

@pytest.mark.xfail
def test_known():
    assert 0

def test_subtests(subtests):
    for number in (1, 2):
        with subtests.test("count", number=number):
            assert number == 0
"""
TWIN = "def test_both():\n    assert 3 == 4\n"
UNITS = '''
import unittest

class Stock(unittest.TestCase):
    def test_passes(self): ...

    def test_adds(self):
        """One and one."""
        self.assertEqual(1 + 1, 3)

    def test_raises(self):
        {}["gone"]

    @unittest.skip("later")
    def test_later(self): ...
'''


@pytest.fixture
def run(tmp_path):
    def run(files, *arguments):
        for name, source in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(source)
        env = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
        env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "NO_COLOR": "1"}
        command = [sys.executable, "-m", *arguments]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        log = subprocess.run(command, cwd=tmp_path, env=env, text=True, **streams).stdout
        whole, by_line = ConsoleReader(), ConsoleReader()
        whole.feed(log)
        for line in re.findall(".*\n", log):
            by_line.feed(line)
        printed = whole.finish()
        assert by_line.finish() == printed
        return printed

    return run


def reported(folder):
    (report,) = parse(io.BytesIO((folder / "report.xml").read_bytes()))
    return [case for case in report.cases if case.outcome == "failed"]


def explained(cases, *fields):
    found = {case.test: diagnose(case, Settings()) for case in cases}
    return {test: [getattr(each, name) for name in fields] for test, each in found.items()}


@pytest.mark.parametrize(
    "flags", ["", "-q", "-v -rA", "--tb=short", "--tb=native", "-p xdist -n2 -v"]
)
def test_pytest_gives_what_its_report_does(run, tmp_path, flags):
    files = {"tests/test_stock.py": STOCK, "tests/test_twin.py": TWIN}
    printed = run(files, "pytest", "--junitxml=report.xml", *flags.split())
    fields = "headline", "frames", "signature", "phase"
    assert explained(printed.cases, *fields) == explained(reported(tmp_path), *fields)
    assert [summary.adds_up for summary in printed.summaries] == [True]
    assert not printed.unfinished


@pytest.mark.parametrize("flag", ["--tb=no", "--tb=line", "-rN"])
def test_pytest_names_its_failures_without_traces_or_without_a_list(run, tmp_path, flag):
    files = {"test_a.py": TWIN, "test_b.py": TWIN}
    printed = run(files, "pytest", "--junitxml=report.xml", flag)
    assert explained(printed.cases, "headline") == explained(reported(tmp_path), "headline")
    assert printed.summaries[0].adds_up


@pytest.mark.parametrize(
    ("source", "flag"),
    [
        ("import gone", "-q"),
        ("import gone", "--continue-on-collection-errors"),
        (TWIN, "-x"),
        (f"{TWIN}def test_stops():\n    raise KeyboardInterrupt", "-v"),
    ],
)
def test_a_pytest_that_left_tests_out_does_not_add_up(run, tmp_path, source, flag):
    files = {"tests/test_a.py": source, "tests/test_b.py": "def test_passes(): ..."}
    printed = run(files, "pytest", "--junitxml=report.xml", flag)
    fields = "headline", "signature", "phase"
    assert explained(printed.cases, *fields) == explained(reported(tmp_path), *fields)
    assert [summary.adds_up for summary in printed.summaries] == [False]


def test_a_pytest_that_dies_is_unfinished(run):
    source = f"{TWIN}def test_dies():\n    import os; os._exit(1)"
    printed = run({"test_a.py": source}, "pytest", "-v")
    assert [str(case.test) for case in printed.cases] == ["test_a::test_both"]
    assert (printed.summaries, printed.unfinished) == ([], ["pytest"])


def test_a_test_that_kills_its_worker_is_one_case(run):
    source = "def test_dies():\n    import os; os._exit(1)"
    printed = run({"test_a.py": source}, "pytest", "-p", "xdist", "-n1")
    assert explained(printed.cases, "mode") == {TestId("test_a", "test_dies"): ["crash"]}


def test_a_pass_on_a_rerun_is_retried(run):
    source = "seen = []\ndef test_flaky():\n    seen.append(1)\n    assert seen[1:]"
    printed = run({"test_a.py": source}, "pytest", "-v", "-p", "rerunfailures", "--reruns=1")
    assert [(case.name, case.outcome) for case in printed.cases] == [("test_flaky", "retried")]
    assert printed.summaries[0].adds_up


@pytest.mark.parametrize("flag", ["-v", "-b"])
def test_unittest_names_its_tests_as_pytest_reports_them(run, tmp_path, flag):
    printed = run({"test_units.py": UNITS}, "unittest", flag)
    run({}, "pytest", "--junitxml=report.xml")
    assert explained(printed.cases, "headline") == explained(reported(tmp_path), "headline")
    (summary,) = printed.summaries
    assert (summary.passed, summary.failed, summary.skipped, summary.adds_up) == (1, 2, 1, True)


def test_unittest_folds_subtests_and_knows_its_phases(run):
    source = """import unittest
class Counts(unittest.TestCase):
    def test_each(self):
        for number in (1, 2):
            with self.subTest(number=number):
                self.fail()
class Shelf(Counts):
    @classmethod
    def setUpClass(cls):
        raise OSError("stuck")
"""
    printed = run({"test_a.py": source, "test_b.py": "import gone"}, "unittest")
    assert {str(case.test): [f.phase for f in case.failures] for case in printed.cases} == {
        "test_a.Counts::test_each": ["", ""],
        "test_a.Shelf::setUpClass": ["setup"],
        "unittest.loader._FailedTest::test_b": ["load"],
    }
    assert not printed.summaries[0].adds_up
