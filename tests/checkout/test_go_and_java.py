import pytest

from checkout_support import blamed, changes_since, failing

MONEY, CART = "src/main/java/shop/money/Money.java", "src/main/java/shop/cart/Cart.java"
FEES, CART_TEST = "src/main/java/shop/fees/Fees.java", "src/test/java/shop/cart/CartTest.java"
JAVA = {
    MONEY: """
        package shop.money;
        public class Money { public String toString() { return "amount"; } }
        """,
    FEES: """
        package shop.fees;
        public class Fees { public static int flat() { return 5; } }
        """,
    CART: """
        package shop.cart;
        import shop.money.Money;
        public class Cart {
            static String show() { return "" + new Money() + shop.fees.Fees.flat(); }
            static String name() { return "cart"; }
        }
        """,
    CART_TEST: """
        package shop.cart;
        class CartTest {
            @BeforeTest void prepare() { System.setProperty("zone", "EU"); }
            @Test void shows() { check(Cart.show()); }
        }
        """,
}
GO = {
    "go.mod": "module example.com/shop",
    "cart/cart.go": """
        //go:build linux

        package cart

        // The list of prices.
        //go:embed prices.txt
        var prices string

        func Show() string { return prices }
        """,
    "cart/cart_test.go": "package cart\nfunc TestShow(t *testing.T) { Show() }",
}


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [(FEES, "5", "6"), (MONEY, "amount", "sum"), (CART_TEST, "EU", "US")],
    ids=["class named in full", "toString", "TestNG hook"],
)
def test_java_that_runs_without_an_import_or_a_call_is_blamed(repo, path, old, new):
    green = repo.commit("Start", JAVA)
    culprit = repo.edit("Break", path, old, new)
    repo.edit("Innocent", CART, '"cart"', '"basket"')
    changes = changes_since(repo, green, failing("shop.cart.CartTest", "shows()"))
    assert blamed(changes)[0] == culprit


@pytest.mark.parametrize(
    ("old", "new", "used"),
    [
        ("prices.txt", "old.txt", True),
        ("linux", "darwin", True),
        ("package cart", 'package cart\nimport _ "example.com/shop/plugin"', True),
        ("The list of", "All", False),
    ],
    ids=["embed", "build constraint", "blank import", "comment"],
)
def test_go_directives_and_blank_imports_are_code(repo, old, new, used):
    green = repo.commit("Start", GO)
    repo.edit("Change", "cart/cart.go", old, new)
    [suspect] = changes_since(repo, green, failing("example.com/shop/cart", "TestShow")).suspects
    assert suspect.used == used


def test_a_name_that_every_file_of_a_go_package_has_is_followed_once(repo):
    kind = "package cart\ntype T{0} int\nfunc (t T{0}) Set() int {{ return {0} }}\n"
    kinds = {f"cart/kind{n}.go": kind.format(n) for n in range(600)}
    test = "package cart\nfunc TestShow(t *testing.T) { T7(0).Set() }"
    green = repo.commit("Start", GO | kinds | {"cart/cart_test.go": test})
    culprit = repo.edit("Break", "cart/kind7.go", "return 7", "return 0")
    changes = changes_since(repo, green, failing("example.com/shop/cart", "TestShow"))
    assert (blamed(changes), changes.suspects[0].tie) == ([culprit], "TestShow → Set")
