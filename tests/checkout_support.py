"""Asks a checkout about one failure, as the rules do."""

from contextlib import closing

from whyred_store.records import Case
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.settings import Settings

SHOP = {
    "src/shop/__init__.py": "",
    "src/shop/units.py": """
        def kilos(grams):
            return -(-grams // 1000)
        """,
    "src/shop/cart.py": """
        from .units import kilos

        class Cart:
            def __init__(self):
                self.grams = 1200

            def postage(self):
                rate = 250
                return kilos(self.grams) * rate

            def label(self):
                return {"total": self.grams}
        """,
    "tests/test_cart.py": """
        from shop.cart import Cart

        def test_postage():
            assert Cart().postage() == 500

        def test_label():
            assert Cart().label()["total"] == 1200
        """,
}
CART, UNITS, TESTS = "src/shop/cart.py", "src/shop/units.py", "tests/test_cart.py"


def failing(classname="tests.test_cart", name="test_postage", **fields):
    return Case(classname, name, "failed", **fields)


def opened(folder, **settings):
    return closing(Checkout(folder, Settings(**settings)))


def reach_of(repo, case=None, **diagnosis):
    with opened(repo.path) as checkout:
        return checkout.reach(repo.head, case or failing(), Diagnosis(**diagnosis))


def changes_since(repo, green, case=None, **diagnosis):
    with opened(repo.path) as checkout:
        reach = checkout.reach(repo.head, case or failing(), Diagnosis(**diagnosis))
        return checkout.changes(reach, green, repo.head)


def blamed(changes):
    return [suspect.commit for suspect in changes.suspects]
