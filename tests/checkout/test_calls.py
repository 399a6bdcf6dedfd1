import pytest

from checkout_support import CART, TESTS, UNITS
from whyred_triage.checkout.files import Contents, Files
from whyred_triage.checkout.reach import Reaches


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
    usage = Reaches(Files(Contents(shop.path, None), "", "")).usage(TESTS)
    assert usage.calls(("test_postage",)).path_to(path, place) == names
