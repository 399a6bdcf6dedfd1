import pytest

from checkout_support import CART, TESTS, UNITS
from whyred_triage.checkout import calls
from whyred_triage.checkout.files import Contents, Files
from whyred_triage.checkout.reach import Reaches


def reaches_in(repo):
    return Reaches(Files(Contents(repo.path, None), "", ""))


@pytest.mark.parametrize(
    ("path", "place", "names"),
    [
        (UNITS, ("kilos",), ["test_postage", "postage", "kilos"]),
        (CART, ("Cart", "__init__"), ["test_postage", "__init__"]),
        (CART, ("Cart",), ["test_postage", "Cart"]),
        (TESTS, ("test_postage",), ["test_postage"]),
        (CART, ("Cart", "label"), []),
    ],
)
def test_the_path_to_a_unit_names_the_functions_on_the_way(shop, path, place, names):
    usage = reaches_in(shop).usage(TESTS)
    assert usage.calls(("test_postage",)).path_to(path, place) == names


def test_one_test_does_not_spend_the_budget_of_the_next(repo, monkeypatch):
    monkeypatch.setattr(calls, "BUDGET", 500)
    tests = "from a import a\nfrom b import b\ndef test_a(): a()\ndef test_b(): b()\n"
    repo.write({TESTS: tests, "a.py": f"def a(): '{'x' * 500}'", "b.py": "def b(): pass"})
    usage = reaches_in(repo).usage(TESTS)
    assert ("a.py", ("a",)) in usage.calls(("test_a",)).reached
    assert ("b.py", ("b",)) in usage.calls(("test_b",)).reached


def test_shared_code_finds_its_imports_beside_each_test(repo):
    repo.write({"lib/core.py": "from config import load\ndef run(): load()"})
    for name in ("one", "two"):
        repo.write({f"apps/{name}/config.py": "def load(): pass"})
        repo.write({f"apps/{name}/tests/test_it.py": "from core import run\ndef test_it(): run()"})
    reaches = reaches_in(repo)
    for name in ("one", "two"):
        reached = reaches.usage(f"apps/{name}/tests/test_it.py").calls(("test_it",)).reached
        assert {path for path, _ in reached if "config" in path} == {f"apps/{name}/config.py"}


@pytest.mark.parametrize(
    "middle",
    [
        "async def run(): pass",
        "class run: pass",
        "run: object = make()",
        "from b import (\n    other,  # (sic)\n    go as run,\n)",
        "from b import other, \\\n    run",
        "from b import *\nrun()",
    ],
)
def test_a_name_is_found_in_a_module_however_it_is_bound(repo, middle):
    repo.write({"a.py": middle, "b.py": "def run(): pass\ndef go(): pass"})
    repo.write({TESTS: "import a\ndef test_it(): a.run()"})
    reached = reaches_in(repo).usage(TESTS).calls(("test_it",)).reached
    assert ("b.py" if "*" in middle else "a.py", ("run",)) in reached


def test_a_module_that_only_uses_a_name_spends_no_budget(repo, monkeypatch):
    monkeypatch.setattr(calls, "BUDGET", 500)
    repo.write({"a.py": f"def f(): abs('{'x' * 500}')", "b.py": "def run(): pass"})
    repo.write({TESTS: "import a, b\ndef test_it(): abs(b.run())"})
    assert ("b.py", ("run",)) in reaches_in(repo).usage(TESTS).calls(("test_it",)).reached
