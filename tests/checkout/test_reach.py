import pytest

from checkout_support import (
    CART,
    SHOP,
    TESTS,
    UNITS,
    blamed,
    changes_since,
    failing,
    opened,
    reach_of,
)
from whyred_triage.checkout.model import Closeness
from whyred_triage.diagnosis.model import Diagnosis, Frame


def test_python_imports_are_followed_with_their_distance(shop):
    reach = reach_of(shop)
    assert (reach.test_file, reach.test_line, reach.weak) == (TESTS, 3, False)
    assert (reach.files[CART], reach.files[UNITS]) == (1, 2)
    assert reach.direct == {TESTS, CART}


def test_a_package_that_reexports_is_seen_through(shop):
    shop.commit(
        "Export",
        {
            "src/shop/__init__.py": "from .cart import Cart\nfrom .mail import send\n",
            "src/shop/mail.py": "def send(): ...\n",
            TESTS: "from shop import (\n    Cart,  # the basket\n)\ndef test_postage(): Cart()\n",
        },
    )
    reach = reach_of(shop)
    assert CART in reach.direct
    assert "src/shop/mail.py" in reach.files.keys() - reach.direct


def test_conftests_plugins_data_and_manifests_are_reached(shop):
    reached = {
        "conftest.py": 'pytest_plugins = ["support"]\n',
        "support.py": "",
        "tests/conftest.py": "import shop.tax\n",
        "src/shop/tax.py": 'A = HERE / "rates.json"\nB = f"locales/{lang}.yml"\nC = HERE / "mails"',
        "src/shop/rates.json": "{}",
        "src/shop/locales/de.yml": "",
        "src/shop/mails/welcome.html": "",
        "pyproject.toml": "",
    }
    apart = {"other/conftest.py": "", "src/shop/other.json": "", "README.md": ""}
    shop.commit("Grow", reached | apart)
    files = reach_of(shop).files.keys()
    assert files >= reached.keys()
    assert files.isdisjoint(apart)


def test_newer_python_syntax_hides_no_import_and_clears_no_commit(shop):
    green = shop.edit("Alias", CART, "class Cart:", "lazy type ?? = 1\nclass Cart:")
    culprit = shop.edit("Round down", UNITS, "-(-grams // 1000)", "grams // 1000")
    [suspect] = changes_since(shop, green).suspects
    assert (suspect.commit, suspect.used) == (culprit, True)


def test_the_commit_is_read_and_the_working_tree_only_without_one(shop):
    shop.write({TESTS: "from shop.units import kilos\n"})
    with opened(shop.path) as checkout:
        assert CART in checkout.reach(shop.head[:8], failing(), Diagnosis()).files
        assert CART not in checkout.reach("f" * 40, failing(), Diagnosis()).files


def test_the_sub_folder_settles_which_project_of_a_monorepo_is_meant(repo):
    repo.commit("Start", {f"{p}/{path}": text for p in ("a", "b") for path, text in SHOP.items()})
    with opened(repo.path / "b") as checkout:
        assert checkout.reach(repo.head, failing(), Diagnosis()).direct == {
            f"b/{TESTS}",
            f"b/{CART}",
        }
    assert reach_of(repo, frames=(Frame(f"/ci/work/b/{TESTS}", 4),)).test_file == f"b/{TESTS}"


@pytest.mark.parametrize(
    ("spelled", "found"),
    [
        ("/home/runner/work/shop/shop/src/shop/cart.py", CART),
        ("D:\\a\\shop\\src\\shop\\cart.py", CART),
        ("file:///app/src/shop/cart.py?t=1", CART),
        ("../src/shop/cart.py", CART),
        ("shop/cart.py", CART),
        ("/venv/lib/python3.12/site-packages/shop/cart.py", CART),
        ("/venv/lib/python3.12/site-packages/other/cart.py", ""),
        ("/venv/lib/python3.12/site-packages/cart.py", ""),
        ("/opt/elsewhere/cart.py", ""),
        ("", ""),
    ],
)
def test_paths_of_other_machines(shop, spelled, found):
    with opened(shop.path) as checkout:
        assert checkout.find(shop.head, spelled) == found


def test_a_load_error_names_its_module(shop):
    assert reach_of(shop, failing("", "tests.test_cart"), load_error=True).test_file == TESTS


def test_a_black_box_test_reaches_product_files_weakly(shop):
    green = shop.commit("Add", {TESTS: "import requests\ndef test_postage(): requests.get(URL)\n"})
    shop.commit("Rest", {"docs/a.md": "x", ".github/ci.yml": "x", "tests/test_b.py": "x = 1"})
    culprit = shop.edit("Cheaper", CART, "250", "200")
    shop.edit("Other", UNITS, "1000", "1024")
    changes = changes_since(shop, green)
    assert reach_of(shop).weak
    assert (len(changes.suspects), blamed(changes)[0]) == (2, culprit)
    assert changes.closeness is Closeness.WEAK


def test_a_fixture_that_hands_over_product_code_makes_no_black_box(shop):
    conftest = "import pytest, shop.cart\n@pytest.fixture\ndef cart(): return shop.cart.Cart()\n"
    tests = "def test_postage(cart): cart.postage()\ndef test_site(): get('/')\n"
    shop.commit("Fixture", {"tests/conftest.py": conftest, TESTS: tests})
    assert not reach_of(shop).weak
    assert reach_of(shop, failing(name="test_site")).weak


WEB = {
    "package.json": '{"workspaces": ["packages/*"]}',
    "packages/kit/package.json": '{"name": "@acme/kit", "main": "dist/index.js"}',
    "packages/kit/src/index.ts": "export const pad = (s: string) => ` ${s}`;",
    "web/package.json": '{"jest": {"moduleNameMapper": {"^~/(.*)$": "<rootDir>/lib/$1"}}}',
    "web/tsconfig.json": '{"extends": "./base.json", /* strict */ }',
    "web/base.json": '{"compilerOptions": {"baseUrl": ".", "paths": {"@/*": ["src/*"],}}}',
    "web/vite.config.ts": """
        export default { resolve: { alias: { util: path.resolve(__dirname, './src/util') } },
          test: { setupFiles: ['./test/setup.ts'] } };
        """,
    "web/test/setup.ts": "require('../src/session');",
    "web/src/session.js": "exports.start = () => import('./lazy.js');",
    "web/src/lazy.ts": "",
    "web/src/types.ts": "",
    "web/src/util/trim.ts": "export default function trim(s) { return s.trim(); }",
    "web/lib/old.js": "",
    "web/src/ui/index.ts": "export * from './card';\nexport { link } from './link';",
    "web/src/ui/link.ts": "export const link = () => 'a';",
    "web/src/ui/card.tsx": """
        import { pad } from '@acme/kit';
        import tidy from 'util/trim';
        import type { T } from '../types';
        // import '../types';
        import '~/old';
        export const card = (title: string) => <h2>{pad(tidy(title))}</h2>;
        """,
    "web/test/card.test.ts": """
        import { card } from '@/ui';
        describe('cards', () => {
          it.each([1, 2])('shows %i titles', (n) => { expect(card(n)).toBe(1); });
        });
        """,
}
CARD = failing("test/card.test.ts", "cards > shows 2 titles")


def test_script_barrels_aliases_workspaces_and_setup_files(repo):
    repo.commit("Start", WEB)
    reach = reach_of(repo, CARD)
    assert reach.direct == {"web/test/card.test.ts", "web/src/ui/index.ts", "web/src/ui/card.tsx"}
    assert WEB.keys() - reach.files.keys() == {"web/src/types.ts", "web/base.json"}
    assert reach.test_line == 3


def test_script_calls_are_followed_through_barrels_and_default_exports(repo):
    green = repo.commit("Start", WEB)
    culprit = repo.edit("Trim less", "web/src/util/trim.ts", "s.trim()", "s.trimEnd()")
    unused = repo.edit("Link", "web/src/ui/link.ts", "'a'", "'b'")
    typed = repo.edit("Type", "web/src/ui/card.tsx", "(title: string) =>", "(title?: T): U =>")
    suspects = changes_since(repo, green, CARD).suspects
    assert [(s.commit, s.used) for s in suspects] == [
        (culprit, True),
        (unused, False),
        (typed, False),
    ]
    assert suspects[2].closeness is Closeness.COMMENTS


def test_a_browser_test_is_weak_whatever_it_imports(repo):
    test = "import { test } from '@playwright/test';\nimport { link } from '../src/ui';"
    repo.commit("Start", WEB | {"web/e2e/home.spec.ts": test})
    assert reach_of(repo, failing("home.spec.ts", "opens")).weak


@pytest.mark.parametrize(
    ("files", "case", "frame"),
    [
        (
            {
                "src/main/java/shop/Cart.java": """
                    package shop;
                    import shop.tax.Vat;
                    class Cart { int total() { return Vat.rate(); } int size() { return 7; } }
                    """,
                "src/main/java/shop/tax/Vat.java": """
                    package shop.tax;
                    public class Vat { /* note */ static int rate() { return 19; } }
                    """,
                "src/test/java/shop/CartTest.java": """
                    package shop;
                    class CartTest { @Test void adds() { assertEquals(19, new Cart().total()); } }
                    """,
            },
            failing("shop.CartTest", "adds()"),
            Frame("shop/tax/Vat.java", 2, "shop.tax.Vat.rate"),
        ),
        (
            {
                "src/main/kotlin/shop/Cart.kt": """
                    package shop
                    import shop.tax.rate
                    class Cart {
                        fun total() = rate()
                        fun size() = 7
                    }
                    """,
                "src/main/kotlin/shop/tax/Vat.kt": "package shop.tax\n// note\nfun rate() = 19\n",
                "src/test/kotlin/shop/CartTest.kt": """
                    package shop
                    class CartTest {
                        @Test
                        fun `adds up`() { assertEquals(19, Cart().total()) }
                    }
                    """,
            },
            failing("shop.CartTest", "adds up()"),
            Frame("shop/tax/Vat.kt", 3, "shop.tax.VatKt.rate"),
        ),
        (
            {
                "cart/cart.go": """
                    package cart
                    import (
                        "example.com/shop/tax"
                    )
                    func (c *Cart) Total() int { return tax.Rate() }
                    func Size() int { return 7 }
                    """,
                "tax/tax.go": "package tax\n/* note */\nfunc Rate() int { return 19 }\n",
                "cart/cart_test.go": "package cart\nfunc TestAdds(t *testing.T) { c.Total() }\n",
                "cart/a_test.go": "package cart\nfunc TestOther(t *testing.T) {}\n",
                "go.mod": "module example.com/shop\n",
            },
            failing("example.com/shop/cart", "TestAdds/empty"),
            Frame("/src/tax/tax.go", 3, "example.com/shop/tax.Rate"),
        ),
    ],
    ids=["java", "kotlin", "go"],
)
def test_languages_with_packages(repo, files, case, frame):
    cart, tax, test, *_ = files
    green = repo.commit("Start", files)
    culprit = repo.edit("Rate", tax, "19", "21")
    uncalled = repo.edit("Size", cart, "7", "8")
    comment = repo.edit("Note", tax, "note", "remark")
    reach = reach_of(repo, case)
    assert (reach.test_file, reach.direct, reach.files[tax]) == (test, {test, cart}, 2)
    assert reach.test_path
    changes = changes_since(repo, green, case)
    assert blamed(changes) == [culprit, uncalled, comment]
    assert changes.suspects[2].closeness is Closeness.COMMENTS
    assert changes_since(repo, green, case, frames=(frame,)).changed_raiser


def test_any_other_language_is_reached_by_trace_and_by_name(repo):
    files = {"CartTests.swift": "", "lib/Cart.swift": "", "Tax.swift": "a = 1", "B.swift": "b = 1"}
    green = repo.commit("Start", files)
    culprit = repo.commit("Tax", {"Tax.swift": "a = 2"})
    repo.commit("Other", {"B.swift": "b = 2"})
    case = failing("CartTests", "adds", file="./CartTests.swift")
    assert reach_of(repo, case).direct == {"CartTests.swift", "lib/Cart.swift"}
    assert blamed(changes_since(repo, green, case, frames=(Frame("./Tax.swift", 1),)))[0] == culprit


def test_which_missing_modules_are_the_repositorys_own(shop):
    shop.commit("Grow", WEB | {"go.mod": "module example.com/shop", "legacy.py": "x = 1"})
    shop.commit("Delete", {"legacy.py": None})
    own = ["shop.gone", "./keys", "@/gone", "@acme/kit/x", "example.com/shop/x", "legacy"]
    foreign = ["yaml", "dayjs", "@acme/other", "/app/node_modules/a/b.js", "org.junit.Test", ""]
    with opened(shop.path) as checkout:
        assert [name for name in own + foreign if checkout.owns_module(shop.head, name)] == own


def test_a_star_export_is_direct_only_if_it_defines_a_name_in_use(shop):
    files = {
        "src/shop/__init__.py": "from .cart import *\nfrom .units import *\n",
        TESTS: "import shop\ndef test_postage(): return shop.Cart().grams\n",
    }
    shop.commit("Export", files)
    assert reach_of(shop).direct == {TESTS, "src/shop/__init__.py", CART}
