"""Which reorderings are changes, and what only looks like a test or like data."""

import pytest

from checkout_support import TESTS, UNITS, blamed, changes_since, failing
from whyred_triage.checkout.model import Closeness
from whyred_triage.checkout.paths import is_code

CASES = {
    "py": (
        "app/rules.py",
        {"tests/test_rules.py": "from app.rules import run\ndef test_run(): run()"},
        failing("tests.test_rules", "test_run"),
        "def run(): pass\n",
    ),
    "ts": (
        "rules.ts",
        {"rules.test.ts": "import {run} from './rules';\nit('runs', () => run());"},
        failing("rules.test.ts", "runs"),
        "export function run() {}\n",
    ),
    "go": (
        "rules.go",
        {
            "go.mod": "module example.com/r",
            "rules_test.go": 'package r\nimport "testing"\nfunc TestRun(t *testing.T) { Run() }',
        },
        failing("example.com/r", "TestRun"),
        "package r\nfunc Run() {}\n",
    ),
    **{
        suffix: (
            f"src/main/r/Rules.{suffix}",
            {
                "src/test/r/RulesTest.java": "package r;\n"
                "class RulesTest { @Test void a() { Rules.run(); } }"
            },
            failing("r.RulesTest", "a"),
            "package r;\n",
        )
        for suffix in ("java", "kt")
    },
}


def swapped(repo, language, one, other, frame="%s"):
    path, files, case, head = CASES[language]
    green = repo.commit("Start", {**files, path: head + frame % f"{one}\n{other}\n"})
    repo.commit("Sort", {path: head + frame % f"{other}\n{one}\n"})
    [suspect] = changes_since(repo, green, case).suspects
    return suspect


@pytest.mark.parametrize(
    ("language", "one", "other", "frame"),
    [
        ("py", "@rule\ndef a(): pass", "@rule\ndef b(): pass", "%s"),
        ("py", "SIZES.sort()", "LEAST = SIZES[0]", "%s"),
        ("py", "SIZES.sort()", "def a(n=SIZES[0]): pass", "%s"),
        ("py", "import patches", "import client", "%s"),
        ("py", "class A(Rule): pass", "class B(Rule): pass", "%s"),
        ("py", "  @rule\n  def a(s): pass", "  @rule\n  def b(s): pass", "class R:\n%s"),
        ("ts", "sizes.sort();", "const least = sizes[0];", "%s"),
        ("ts", "import './patches';", "import './client';", "%s"),
        ("ts", "@Get() a() {}", "@Get() b() {}", "class R {\n%s}"),
        ("go", "var a = next()", "var b = next()", "%s"),
        ("java", "@Bean void a() {}", "@Bean void b() {}", "class Rules {\n%s}"),
        ("kt", "@Bean fun a() {}", "@Bean fun b() {}", "class Rules {\n%s}"),
    ],
)
def test_a_reordering_is_a_change(repo, language, one, other, frame):
    suspect = swapped(repo, language, one, other, frame)
    assert (suspect.used, suspect.why.split()[0]) == (True, "reorders")
    assert suspect.closeness > Closeness.COMMENTS


@pytest.mark.parametrize(
    ("language", "one", "other", "frame"),
    [
        ("py", "def a(n=1): pass", "SIZES.sort()", "%s"),
        ("py", "# sorted", "SIZES.sort()", "%s"),
        ("py", "import sys", "import os", "%s"),
        ("py", "  @property\n  def a(s): pass", "  def b(s): pass", "class R:\n%s"),
        ("ts", "const a = () => 1;", "function b() {}", "%s"),
        ("go", "func a() {}", "type B struct{}", "%s"),
        ("java", "@Override void a() {}", "int b = 1;", "class Rules {\n%s}"),
        ("kt", "fun a() {}", "fun b() {}", "%s"),
    ],
)
def test_moving_what_does_not_run_is_none(repo, language, one, other, frame):
    assert swapped(repo, language, one, other, frame).closeness is Closeness.COMMENTS


def test_only_the_reordering_that_restores_the_order_takes_one_back(shop):
    def order(names):
        return shop.commit(names, {UNITS: "".join(f"{name} = take()\n" for name in names)})

    green, first, second = order("abc"), order("bac"), order("bca")
    assert blamed(changes_since(shop, green)) == [second, first]
    order("abc")
    assert blamed(changes_since(shop, green)) == []


@pytest.mark.parametrize(
    ("path", "source"),
    [
        (UNITS, "def test_scale(g): return g > 7\ndef kilos(g): return test_scale(g)"),
        (UNITS, "@check\ndef test_scale(): return weigh()\ndef weigh(): return 0 > 7"),
        (TESTS, "@fixture\ndef test_cart(): return 0 > 7\ndef test_postage(test_cart): pass"),
    ],
    ids=["called", "registered", "fixture"],
)
def test_code_that_is_named_like_a_test_is_not_cleared(shop, path, source):
    green = shop.commit("Before", {path: source})
    shop.edit("After", path, "> 7", "> 8")
    [suspect] = changes_since(shop, green).suspects
    assert suspect.used


@pytest.mark.parametrize("suffix", ["h", "cc", "hpp", "cxx", "mm"])
def test_the_c_family_is_code(suffix):
    assert is_code(f"src/cart.{suffix}")
