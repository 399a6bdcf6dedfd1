"""The commands that pick a test alone, or with others, for each runner."""

import shlex

import pytest

from whyred_store.records import Case
from whyred_triage.prove.recipe import Selector, Wishes

FILES = {
    "web/jest.config.js": "",
    "web/cart.test.js": "test('adds', () => {})",
    "go/go.mod": "module shop",
    "go/cart_test.go": "package shop\nfunc TestAdd(t *testing.T) {}",
}
TAIL = r"( @\S+)* *$"
JEST = Case("web/cart.test.js", "adds", "failed", runner="jest")
GO = Case("shop", "TestAdd", "failed", runner="go")
PYTHON = Case("tests.test_price", "test_price", "failed", runner="pytest")


def selector(shop, case, command=""):
    commit = shop.commit("Add", FILES)
    shop.night()
    with shop.open() as workspace:
        return Selector(case, commit, workspace._judge, Wishes(tuple(shlex.split(command))))


@pytest.mark.parametrize(
    ("case", "command", "folder", "alone"),
    [
        (JEST, "", "web", f"npx --no-install jest cart.test.js '--testNamePattern=adds{TAIL}'"),
        (GO, "", "go", "go test -count=1 -run ^TestAdd$ shop"),
        (GO, "go test -race ./...", ".", "go test -race -count=1 -run ^TestAdd$ shop"),
        (PYTHON, "uv run pytest -q tests", ".", "uv run pytest -q tests/test_price.py::test_price"),
        (PYTHON, "pytest --cov app", ".", "pytest --cov app tests/test_price.py::test_price"),
        (PYTHON, "pytest -k price", ".", "pytest -k price"),
        (PYTHON, "make test", ".", "make test"),
    ],
)
def test_the_test_alone(shop, case, command, folder, alone):
    chosen = selector(shop, case, command)
    assert (chosen.folder, chosen.alone) == (folder, shlex.split(alone))


@pytest.mark.parametrize(
    ("case", "other", "end"),
    [
        (JEST, "a.b", f"--runInBand '--testNamePattern=a\\.b{TAIL}|adds{TAIL}' cart.test.js"),
        (GO, "TestB", "-p=1 '-run=^TestB$|^TestAdd$' -count=1 shop"),
    ],
)
def test_several_names_make_one_pattern(shop, case, other, end):
    words = selector(shop, case).after([Case(case.classname, other, "passed")])
    assert words[-len(shlex.split(end)) :] == shlex.split(end)
