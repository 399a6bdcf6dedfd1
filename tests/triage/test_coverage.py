"""What real coverage.py measured, and LCOV, as the functions that a test ran."""

import shutil
import subprocess
import sys

import pytest

from nightly import wrong

TILL = """\
import functools

RATE = 2


class Till:
    @functools.cache
    def total(self):
        def doubled():
            return RATE

        return doubled()

    def unused(self):
        return 0


LIMIT = 3


def after():
    return 1
"""
TEST = """\
import importlib

import pytest


@pytest.mark.parametrize("size", [1])
def test_till(size):
    till = importlib.import_module("app" + "." + "till")
    assert till.Till().total() == 2
    till.after()


def test_other():
    assert importlib.import_module("app" + "." + "till").Till().unused() == 0
"""
CONTEXTS = ("--cov=app", "--cov-context=test")
TOTAL, AFTER = ("Till", "total"), ("after",)


@pytest.fixture
def till(fresh):
    fresh.commit("Add a till", {"app/till.py": TILL, "tests/test_till.py": TEST})
    return fresh


def python(project, *words):
    command = [sys.executable, "-B", "-m", *map(str, words)]
    subprocess.run(command, cwd=project.repo.path, capture_output=True, check=False)


def measured(project, *flags, as_json=None):
    """A night on which pytest really runs."""
    folder = project.runs / project.night()
    python(project, "pytest", "tests/test_till.py", f"--junitxml={folder}/report.xml", *flags)
    if as_json is not None:
        python(project, "coverage", "json", "-o", folder / "coverage.json", *as_json)
    else:
        shutil.move(project.repo.path / ".coverage", folder / "coverage.db")
    (project.repo.path / ".coverage").unlink(missing_ok=True)
    return folder


def covered(project):
    """The reach that the ranking is given, and the warnings."""
    with project.open() as workspace:
        triage = workspace.classify()
        [evidence] = triage.failures[0].make_sparkline.args
        return evidence.reach, " ".join(triage.warnings)


def break_it(project, text=TILL):
    project.commit("Raise the rate", {"app/till.py": text.replace("RATE = 2", "RATE = 3")})


@pytest.mark.parametrize(
    ("flags", "as_json"), [((), None), (("--cov-branch",), None), ((), ["--show-contexts"])]
)
def test_it_ran_what_tonight_and_the_last_green_show(till, flags, as_json):
    green = measured(till, *CONTEXTS, *flags, as_json=as_json)
    break_it(till, f"# Every line moves.\n\n\n{TILL}")
    measured(till, *CONTEXTS, *flags, as_json=as_json)
    reach, warnings = covered(till)
    assert (reach.covered["app/till.py"], warnings) == ({TOTAL, AFTER}, "")
    assert "app/till.py" in reach.files
    next(green.glob("coverage.*")).unlink()
    assert covered(till)[0].covered["app/till.py"] == {TOTAL}


def test_contexts_that_coverage_names_after_the_test_function(till):
    till.commit("Measure", {".coveragerc": "[run]\ndynamic_context = test_function\n"})
    break_it(till)
    folder = till.runs / till.night()
    data, report = f"--data-file={folder}/.coverage", f"--junitxml={folder}/report.xml"
    python(till, "coverage", "run", "--context=linux", data, "-m", "pytest", "-k", "till", report)
    assert covered(till)[0].covered["app/till.py"] == {TOTAL}


def test_coverage_of_another_commit_is_left_out_and_told(till):
    old = measured(till, *CONTEXTS)
    till.commit("Explain", {"app/till.py": f"# Every line moves.\n\n\n{TILL}"})
    till.night(cases={("tests.test_till", "test_till[1]"): None})
    tonight = till.night(cases={("tests.test_till", "test_till[1]"): wrong()})
    shutil.copy(old / "coverage.db", till.runs / tonight)
    reach, warnings = covered(till)
    assert reach.covered is None
    assert "does not fit app/till.py, and so seems to be of another commit" in warnings


@pytest.mark.parametrize("as_json", [None, []])
def test_coverage_without_contexts_says_how_to_get_them(till, as_json):
    break_it(till)
    measured(till, "--cov=app", as_json=as_json)
    reach, warnings = covered(till)
    assert reach.covered is None
    assert "--cov-context=test" in warnings


def test_a_data_file_that_was_cut_short_stops_nothing(till):
    break_it(till)
    data = measured(till, *CONTEXTS) / "coverage.db"
    data.write_bytes(data.read_bytes()[:5000])
    reach, warnings = covered(till)
    assert reach.covered is None
    assert "coverage.db was not used: it is damaged" in warnings
    assert till.triage().run.complete


CART = """\
export class Cart {
  total() {
    return [1].map((n) => n);
  }
  clear() {
    return 0;
  }
}
export const tax = (n) => n;
"""


@pytest.mark.parametrize(
    ("name", "record", "places"),
    [
        ("cart_adds_up", "FN:2,total\nFN:5,clear\nFNDA:1,total\nFNDA:0,clear", {("Cart", "total")}),
        ("adds up", "FN:3,3,(anonymous_1)\nFNDA:2,(anonymous_1)", {("Cart", "total")}),
        ("cart_test_js", "FNL:0,9,9\nFNA:0,1,tax", {("tax",)}),
        ("cart adds up", "DA:3,0\nDA:6,1", {("Cart", "clear")}),
        ("basket adds up", "DA:6,1", None),
        ("adds up", "FN:2,subtotal\nFNDA:1,subtotal", None),
    ],
)
def test_lcov(fresh, name, record, places):
    fresh.commit("Add a cart", {"web/cart.js": CART, "web/cart.test.js": "test('adds up', f);\n"})
    folder = fresh.runs / fresh.night(cases={("web/cart.test.js", "adds up"): "Error: no"})
    (folder / "coverage").mkdir()
    other = "TN:clears\nSF:/ci/web/cart.js\nDA:6,1\nend_of_record\n"
    text = f"{other}TN:{name}\nSF:/ci/web/cart.js\n{record}\nend_of_record\n"
    (folder / "coverage" / "lcov.info").write_text(text)
    reach, warnings = covered(fresh)
    assert reach.covered == (places and {"web/cart.js": places})
    assert ("was not used" in warnings) == (places is None)
