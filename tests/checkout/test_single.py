import pytest

from checkout_support import TESTS, UNITS, blamed, changes_since, failing, opened
from whyred_triage.checkout.files import Contents, Files
from whyred_triage.checkout.outline import outline, plain_tests
from whyred_triage.checkout.testfile import LONG, outline_for
from whyred_triage.diagnosis.model import Diagnosis

SOURCE = f"""\
import pytest
{"#" * LONG}
def helper():
    return 1

@pytest.fixture
def test_data():
    return helper()

@pytest.mark.flaky(reason="race")
def test_postage(test_data):
    from shop.units import kilos
    assert kilos(1200) == 2

def test_other():
    assert "other"

def test_wrapped(): pass
test_wrapped = slow(test_wrapped)

class TestCart:
    def test_twin(self): assert 1
    def test_base(self): assert 2
    class TestInner:
        async def test_twin(self):
            self.test_base()

class TestAlone:
    def test_twin(self): assert 3
    def test_twin(self): assert 4
"""


def read(repo, text, test):
    repo.write({TESTS: text})
    return outline_for(Files(Contents(repo.path, None), "", ""), TESTS, test)


def facts(unit):
    return unit.place, unit.kind, unit.line, unit.tokens, unit.marks, unit.implicit


@pytest.mark.parametrize("test", ["test_postage", "test_twin", "test_base", "test_wrapped"])
def test_a_test_and_all_it_can_use_read_as_in_the_whole_file(repo, test):
    part, whole = read(repo, SOURCE, test), outline(SOURCE, "py")
    assert "test_other" not in part.named
    for name in (test, "helper", "test_data", "test_base", "TestCart", "TestInner"):
        assert sorted(map(facts, part.named[name])) == sorted(map(facts, whole.named[name]))


@pytest.mark.parametrize(
    ("text", "test"),
    [
        (SOURCE, "test_unknown"),
        (SOURCE, ""),
        (SOURCE.replace("#", ""), "test_postage"),
        (SOURCE.replace("kilos(1200)", "kilos(\n1200)"), "test_postage"),
    ],
    ids=["not found", "no name", "short", "a line at the margin"],
)
def test_otherwise_the_whole_file_is_read(repo, text, test):
    assert "test_other" in read(repo, text, test).named


def test_a_test_of_a_long_file_has_its_calls_and_marks(shop):
    green = shop.commit("More tests", {TESTS: SOURCE})
    culprit = shop.edit("Round down", UNITS, "-(-grams // 1000)", "grams // 1000")
    changes = changes_since(shop, green)
    assert (blamed(changes), changes.suspects[0].tie) == ([culprit], "test_postage → kilos")
    with opened(shop.path) as checkout:
        reach = checkout.reach(shop.head, failing(), Diagnosis())
        assert checkout.quarantine(shop.head, failing(), reach).category == "race"


@pytest.mark.parametrize("broken", ["return 1", "== 2", 'assert "other"'])
def test_a_long_file_that_a_commit_broke_is_warned_of_every_time(shop, broken):
    green = shop.commit("More tests", {TESTS: SOURCE})
    shop.edit("Break it", TESTS, broken, f"{broken} +")
    for _ in range(2):
        with opened(shop.path) as checkout:
            checkout.changes(checkout.reach(shop.head, failing(), Diagnosis()), green, shop.head)
            assert checkout.unparsed()[0].startswith(f"{TESTS} could not be parsed")


def test_a_plain_test_is_located_where_the_parser_finds_it():
    whole = outline(SOURCE, "py")
    found = plain_tests(SOURCE, "py")
    assert set(found) == {"test_postage", "test_other"}
    for name, (place, line) in found.items():
        assert [(unit.place, unit.line) for unit in whole.named[name]] == [(place, line)]
