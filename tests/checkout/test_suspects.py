import pytest
from msgspec.structs import replace

from checkout_support import CART, TESTS, UNITS, blamed, changes_since, failing, opened
from whyred_triage.checkout.model import Closeness
from whyred_triage.diagnosis.model import Diagnosis, Frame, Missing


def break_units(shop):
    return shop.edit("Round down", UNITS, "-(-grams // 1000)", "grams // 1000")


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (CART, "    def label", "    def clear(self):\n        self.grams = 0\n\n    def label"),
        (CART, '{"total": self.grams}', '{"total": self.grams, "v": 2}'),
        (CART, "class Cart", "import re\nCODE = re.compile('x')\nclass Cart"),
        (TESTS, "== 1200", "== 1201"),
    ],
    ids=["new method", "uncalled method", "new constant", "other test"],
)
def test_a_nearer_change_that_the_test_cannot_run_comes_second(shop, path, old, new):
    green, culprit = shop.head, break_units(shop)
    innocent = shop.edit("Innocent", path, old, new)
    first, second = changes_since(shop, green).suspects
    assert (first.commit, first.closeness, first.used) == (culprit, Closeness.INDIRECT, True)
    assert (second.commit, second.closeness, second.used) == (innocent, Closeness.DIRECT, False)
    assert first.why == f"edits kilos in {UNITS}, which the test reaches indirectly"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("rate = 250", "rate = 250\n        log.debug('postage for %s', self.grams)"),
        ("return kilos(self.grams) * rate", "due = kilos(self.grams) * rate\n        return due"),
    ],
    ids=["logging", "named result"],
)
def test_a_harmless_edit_of_called_code_comes_second(shop, old, new):
    green = shop.head
    culprit = shop.edit("Add a margin", UNITS, "// 1000)", "// 1000) + 1")
    innocent = shop.edit("Innocent", CART, old, new)
    assert blamed(changes_since(shop, green)) == [culprit, innocent]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("rate = 250", "rate = 250  # cents"),
        ("def postage(self):", 'def postage(self):\n        """In cents."""'),
        ("def postage(self):", "def postage(self) -> int:"),
        ("rate = 250", "rate: int = 250"),
        ("class Cart:", "from typing import Any\nclass Cart:"),
        (
            "kilos(self.grams) * rate",
            "(\n            kilos(self.grams,)\n            * rate\n        )",
        ),
        ("rate", "price"),
        ("\n", "\r\n"),
    ],
)
def test_changes_that_alter_no_behaviour(shop, old, new):
    green = shop.head
    shop.edit("Tidy", CART, old, new)
    assert [s.closeness for s in changes_since(shop, green).suspects] == [Closeness.COMMENTS]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("def kilos(g):\n  if g:\n    a()\n    b()\n", "def kilos(g):\n  if g:\n    a()\n  b()\n"),
        ("def kilos(g): return g[1:]", "def kilos(g): return g[:1]"),
        ("def kilos(g):\n  a = 1\n  return a", "def kilos(g):\n  b = 1\n  return a"),
        ("from typing import cast\ndef kilos(g): cast(int, g)", "def kilos(g): cast(int, g)"),
        ("class M(Base):\n  a: int\nkilos = M", "class M(Base):\n  a: str\nkilos = M"),
        ("class A:\n  x = 1\nkilos = A", "class A:\n  x = 1\n  def __eq__(s, o): 0\nkilos = A"),
        (
            "class H(Base):\n  def on(s): 1\nkilos = H",
            "class H(Base):\n  def on(s): f()\nkilos = H",
        ),
        ("DEBUG = True", "DEBUG = False"),
        ("@route\ndef a(): return 1", "@route\ndef a(): return 2"),
        (
            "def kilos(g): getattr(M, g)()\ndef a(): f(1)",
            "def kilos(g): getattr(M, g)()\ndef a(): f(2)",
        ),
        ("def a(): f(1)\nregister(a)", "def a(): f(2)\nregister(a)"),
        ("def kilos(g): a()\ndef a(): f()", "def kilos(g): a()"),
    ],
)
def test_subtle_changes_are_never_cleared(shop, before, after):
    green = shop.commit("Before", {UNITS: before})
    shop.commit("After", {UNITS: after})
    [suspect] = changes_since(shop, green).suspects
    assert (suspect.used, suspect.closeness) == (True, Closeness.INDIRECT)


def test_an_annotation_that_stops_a_file_loading_is_a_suspect(shop):
    green = shop.head
    shop.edit("Type", UNITS, "(grams)", "(grams: Weight)")
    frames = (Frame(UNITS, 1, "<module>"),)
    changes = changes_since(
        shop, green, failing("", "tests.test_cart"), load_error=True, frames=frames
    )
    assert changes.closeness is Closeness.TRACED_FILE


def test_the_function_that_raised_comes_first(shop):
    green, culprit = shop.head, break_units(shop)
    shop.edit("Rate", CART, "250", "260")
    frames = (Frame(TESTS, 4, "test_postage"), Frame(CART, 9, "postage"), Frame(UNITS, 2, "kilos"))
    changes = changes_since(shop, green, frames=frames)
    assert (blamed(changes)[0], changes.changed_raiser) == (culprit, True)
    assert changes.closeness is Closeness.TRACED_FUNCTION


def test_a_value_in_the_failure_picks_between_called_functions(shop):
    green = shop.head
    culprit = shop.edit("Cap", UNITS, "-(-grams // 1000)", "777")
    shop.edit("Rate", CART, "250", "125 * 2")
    assert blamed(changes_since(shop, green, message="assert 777 == 500"))[0] == culprit


def test_an_edited_key_beats_an_added_one_and_a_version_bump_is_unused(shop):
    green = shop.commit(
        "Rates",
        {
            UNITS: 'RATES = load("rates.json")\ndef kilos(g): return RATES[g]',
            "src/shop/rates.json": '{"NL": 21}',
            "pyproject.toml": '[project]\nversion = "1"',
        },
    )
    culprit = shop.commit("Edit", {"src/shop/rates.json": '{"NL": 12}'})
    added = shop.commit("Add", {"src/shop/rates.json": '{"NL": 12, "BE": 21}'})
    bump = shop.edit("Release", "pyproject.toml", '"1"', '"2"')
    suspects = changes_since(shop, green).suspects
    assert [(s.commit, s.used) for s in suspects] == [(culprit, True), (added, True), (bump, False)]


@pytest.mark.parametrize("moved", [False, True])
def test_a_file_that_is_still_imported_is_deleted_or_moved(shop, moved):
    green = shop.head
    copy = {"src/shop/weights.py": (shop.path / UNITS).read_bytes()} if moved else {}
    culprit = shop.commit("Clean up", {UNITS: None} | copy)
    shop.edit("Rate", CART, "250", "260")
    changes = changes_since(shop, green, missing=Missing("module", "shop.units"))
    assert (blamed(changes)[0], changes.suspects[0].files) == (culprit, (UNITS,))


def test_an_edit_is_followed_through_a_later_rename(shop):
    green, culprit = shop.head, break_units(shop)
    shop.git("mv", UNITS, "src/shop/weights.py")
    shop.edit("Move", CART, ".units", ".weights")
    assert culprit in blamed(changes_since(shop, green))


def test_a_reverted_change_is_no_suspect(shop):
    green, undone = shop.head, break_units(shop)
    culprit = shop.edit("Rate", CART, "250", "260")
    shop.revert(undone)
    changes = changes_since(shop, green)
    assert (blamed(changes), changes.commits) == ([culprit], 3)


def test_a_revert_of_a_revert_is_the_suspect(shop):
    green = shop.head
    again = shop.revert(shop.revert(break_units(shop)))
    assert blamed(changes_since(shop, green)) == [again]


def test_a_merged_commit_is_blamed_and_not_the_merge(shop):
    shop.git("switch", "-qc", "topic")
    culprit = shop.edit("Rate", CART, "250", "260")
    shop.git("switch", "-q", "main")
    green = shop.edit("Label", CART, '"total"', '"sum"')
    shop.merge("topic")
    assert blamed(changes_since(shop, green)) == [culprit]


def test_a_merge_is_blamed_for_what_it_changed_itself(shop):
    shop.git("switch", "-qc", "topic")
    shop.commit("Docs", {"README.md": "x"})
    shop.git("switch", "-q", "main")
    green = shop.commit("Notes", {"NOTES.md": "x"})
    shop.git("merge", "--no-commit", "topic")
    merge = break_units(shop)
    assert blamed(changes_since(shop, green)) == [merge]


def test_a_suspect_carries_clean_text_and_its_owners(shop):
    green = shop.commit("Own", {"CODEOWNERS": "* @all\n/src/shop/units.py @acme/post\n"})
    shop.edit(":Round \x1b[31mdown\n\nBody", UNITS, "1000", "999", author="Dev B")
    [suspect] = changes_since(shop, green).suspects
    assert (suspect.subject, suspect.author, suspect.at) == (":Round down", "Dev B", shop.now)
    assert suspect.owners == ("@acme/post",)


def test_a_module_that_is_handed_on_whole_may_run_any_function(shop):
    shop.edit("Register", CART, "class Cart", "from . import hooks\nplug(hooks)\nclass Cart")
    green = shop.commit("Hook", {"src/shop/hooks.py": "def on_save(): return 1"})
    shop.edit("Change", "src/shop/hooks.py", "1", "2")
    assert [suspect.used for suspect in changes_since(shop, green).suspects] == [True]


def test_a_lazily_loaded_page_may_run(repo):
    files = {
        "src/app.js": "const a = 1\nexport { a }\nexport const App = lazy(() => import('./page'))",
        "src/page.js": "export default function Page() { return 1 }",
        "app.test.js": "import { App } from './src/app'\nit('opens', () => render(App))",
    }
    green = repo.commit("Start", files)
    repo.edit("Change", "src/page.js", "1", "2")
    [suspect] = changes_since(repo, green, failing("app.test.js", "opens")).suspects
    assert suspect.used


def test_coverage_outweighs_a_guess_at_what_is_called(shop):
    green, culprit = shop.head, break_units(shop)
    shop.edit("Postage rate", CART, "250", "260")
    with opened(shop.path) as checkout:
        reach = checkout.reach(shop.head, failing(), Diagnosis())
        assert blamed(checkout.changes(reach, green, shop.head))[0] != culprit
        covered = replace(reach, covered={UNITS: frozenset({("kilos",)})})
        first = checkout.changes(covered, green, shop.head).suspects[0]
    assert (first.commit, first.tie) == (culprit, "coverage shows that the test runs kilos")


def test_no_failure_is_given_the_suspects_of_one_judged_before_it(shop):
    green = shop.head
    shop.edit("Dearer", CART, "250", "260")
    shop.edit("Version", CART, '{"total": self.grams}', '{"total": self.grams, "v": 2}')
    shop.edit("Expect more", TESTS, "== 500", "== 520")
    break_units(shop)
    postage, label = Frame(CART, 8, "postage"), Frame(CART, 11, "label")
    traces = [(), (postage,), (label,), (postage, label), (label, postage)]
    failures = [
        (failing(name=name), {"frames": frames, "message": message})
        for name in ("test_postage", "test_label")
        for frames in traces
        for message in ("", "assert 260 == 500")
    ]
    alone = [changes_since(shop, green, case, **said) for case, said in failures]
    with opened(shop.path) as checkout:
        reaches = [checkout.reach(shop.head, case, Diagnosis(**said)) for case, said in failures]
        assert [checkout.changes(reach, green, shop.head) for reach in reaches] == alone
    assert len(set(alone)) > len(traces)


def test_tests_that_broke_together_share_one_suspect(shop):
    green, culprit = shop.head, break_units(shop)
    raised = Diagnosis(frames=(Frame(UNITS, 2, "kilos"),))
    with opened(shop.path) as checkout:
        cases = failing(), failing(name="test_label")
        reaches = [checkout.reach(shop.head, case, raised) for case in cases]
        [one], [other] = (checkout.changes(reach, green, shop.head).suspects for reach in reaches)
    assert one is other
    assert (one.commit, one.tie) == (culprit, "kilos raised")
