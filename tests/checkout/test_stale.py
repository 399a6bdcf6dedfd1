import pytest

from checkout_support import CART, TESTS, UNITS, failing, opened
from whyred_triage.checkout.model import Rename
from whyred_triage.diagnosis.model import Diagnosis, Frame

LABEL = failing(name="test_label")
KEY_ERROR = {"message": "'total'", "frames": (Frame(TESTS, 7, "test_label"),)}


def stale(repo, case, **fields):
    diagnosis = Diagnosis(**fields)
    with opened(repo.path) as checkout:
        reach = checkout.reach(repo.head, case, diagnosis)
        [suspect] = checkout.changes(reach, repo.git("rev-parse", "HEAD~"), repo.head).suspects
        return checkout.stale(reach, suspect, case, diagnosis)


@pytest.mark.parametrize(
    ("subject", "also"),
    [
        ("Match the API", {"CHANGELOG.md": "- `total` is now `weight`."}),
        ("Rename a label's field", {}),
        ("Change total to weight", {}),
    ],
)
def test_a_field_renamed_on_purpose(shop, subject, also):
    shop.write(also)
    shop.edit(subject, CART, '"total"', '"weight"')
    assert stale(shop, LABEL, **KEY_ERROR) == Rename("total", "weight", CART)


def test_a_method_renamed_in_all_product_code(shop):
    shop.commit("Use", {"src/shop/quote.py": "def quote(cart): return cart.postage()"})
    shop.write({"src/shop/quote.py": "def quote(cart): return cart.shipping()"})
    shop.edit("Clearer words", CART, "def postage", "def shipping")
    found = stale(shop, failing(), message="'Cart' object has no attribute 'postage'")
    assert found == Rename("postage", "shipping", CART)


def test_a_function_removed_on_purpose(shop):
    shop.commit("Test", {CART: None, TESTS: "from shop.units import kilos\ndef test_a(): kilos(1)"})
    shop.commit("Remove kilos", {UNITS: "GRAMS = 1"})
    case, message = failing("", "tests.test_cart"), "cannot import name 'kilos'"
    assert stale(shop, case, message=message, load_error=True) == Rename("kilos", "", UNITS)


def test_a_selector_that_a_page_object_still_uses(repo):
    files = {
        "src/Form.tsx": 'export const Form = () => <button data-testid="save-btn">Go</button>;',
        "e2e/page.ts": "export const save = (page) => page.getByTestId('save-btn').click();",
        "e2e/form.spec.ts": "import { save } from './page';\ntest('saves', () => save(page));",
    }
    repo.commit("Start", files)
    repo.edit("Adopt the new test ids", "src/Form.tsx", "save-btn", "form-submit")
    found = stale(
        repo,
        failing("form.spec.ts", "saves"),
        message="waiting for getByTestId('save-btn')",
        frames=(Frame("e2e/form.spec.ts", 2), Frame("e2e/page.ts", 1)),
    )
    assert found == Rename("save-btn", "form-submit", "src/Form.tsx")


@pytest.mark.parametrize(
    ("subject", "new"),
    [("Tidy the label", '"weight"'), ("Rename things", '"totl"'), ("Rename things", '"Total"')],
    ids=["no sign of intent", "typo", "letter case"],
)
def test_an_unmeant_change_is_a_bug(shop, subject, new):
    shop.edit(subject, CART, '"total"', new)
    assert stale(shop, LABEL, **KEY_ERROR) is None


def test_a_rename_that_product_code_missed_is_a_bug(shop):
    shop.commit("Use", {"src/shop/post.py": 'def weigh(cart): return cart.label()["total"]'})
    shop.edit("Rename total to weight", CART, '"total"', '"weight"')
    assert stale(shop, LABEL, **KEY_ERROR) is None


def test_a_failure_about_something_else_is_a_bug(shop):
    shop.edit("Rename total to weight", CART, '"total": self.grams', '"weight": self.gram')
    frames = (Frame(TESTS, 7, "test_label"), Frame(CART, 12, "label"))
    assert stale(shop, LABEL, message="no attribute 'gram'", frames=frames) is None


def test_a_name_that_only_another_test_uses_is_no_excuse(shop):
    shop.edit("Rename total to weight", CART, '"total"', '"weight"')
    assert stale(shop, failing(), message="wrong total") is None


def test_a_translated_placeholder_is_a_bug(repo):
    files = {
        "src/de.json": '{"hi": "Hallo {name}"}',
        "src/t.ts": "import de from './de.json';\nexport const t = (k, v) => fill(de[k], v);",
        "t.test.ts": "import { t } from './src/t';\nit('greets', () => t('hi', { name: 'A' }));",
    }
    repo.commit("Start", files)
    repo.edit("Rename name to Vorname in German", "src/de.json", "{name}", "{Vorname}")
    assert (
        stale(repo, failing("t.test.ts", "greets"), message="no name in 'Hallo {Vorname}'") is None
    )


def test_a_function_renamed_with_its_caller_in_one_file(repo):
    source = "def spare(): return 1\ndef is_full(): return spare() == 0\n"
    repo.commit("Start", {"rooms.py": source, TESTS: "import rooms\ndef test_a(): rooms.spare()"})
    repo.edit("Plainer words", "rooms.py", "spare", "vacancies")
    found = stale(repo, failing(name="test_a"), message="module 'rooms' has no attribute 'spare'")
    assert found == Rename("spare", "vacancies", "rooms.py")
