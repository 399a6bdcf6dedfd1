import pytest

from checkout_support import SHOP, TESTS, failing, opened
from whyred_triage.checkout.model import Quarantine
from whyred_triage.diagnosis.model import Diagnosis


def ask(repo, case=None, at=None):
    case = case or failing()
    with opened(repo.path) as checkout:
        reach = checkout.reach(repo.head, case, Diagnosis())
        return checkout.quarantine(at or repo.head, case, reach), checkout.warnings


@pytest.mark.parametrize(
    "line",
    [
        "tests/test_cart.py::test_postage  # async-wait",
        "./tests\\test_cart.py::test_postage\t#Async Wait, since March ",
        "tests/test_cart.py::test_postage[eur] # ASYNC_WAIT",
        "tests.test_cart::test_postage # async-wait",
    ],
)
def test_a_list_as_people_save_it(shop, line):
    shop.commit("List", {".flaky": f"\ufeff# known\r\n\r\n{line}\r\n".encode()})
    assert ask(shop, failing(name="test_postage[eur]")) == (
        Quarantine(".flaky:3", "async-wait"),
        [],
    )


@pytest.mark.parametrize(
    "line",
    [
        "# tests/test_cart.py::test_postage",
        "tests/test_cart.py::test_post",
        "tests/test_cart.py::test_postage[usd]",
        "tests/test_cart.py::TestOther::test_postage",
        "other/test_cart.py::test_postage",
    ],
)
def test_entries_for_other_tests(shop, line):
    shop.commit("List", {".flaky": line})
    assert ask(shop, failing(name="test_postage[eur]"))[0] is None


def test_node_ids_in_a_sub_projects_list_and_when_they_arrived(repo):
    before = repo.commit("Start", {f"api/{path}": text for path, text in SHOP.items()})
    repo.commit("List", {"api/quarantine.txt": f"{TESTS}::TestCart::test_postage\n"})
    case = failing("tests.test_cart.TestCart")
    assert ask(repo, case)[0] == Quarantine("api/quarantine.txt:1")
    assert ask(repo, case, at=before)[0] is None


def test_an_entry_for_a_function_does_not_cover_a_method_of_the_same_name(shop):
    shop.commit("List", {".flaky": f"{TESTS}::test_postage"})
    assert ask(shop, failing("tests.test_cart.TestCart"))[0] is None


@pytest.mark.parametrize("name", ["cart > #total adds #2", "cart › #total adds #2"])
def test_a_title_with_suites_and_hashes(repo, name):
    repo.commit("List", {"a.test.ts": "", ".flaky": "a.test.ts::cart > #total adds #2  # race"})
    assert ask(repo, failing("a.test.ts", name)) == (Quarantine(".flaky:1", "race"), [])


@pytest.mark.parametrize(
    ("content", "listed", "warning"),
    [
        (f"{TESTS}::test_postage # netwrok".encode(), True, "'netwrok' is not a category"),
        (f"{TESTS}::test_postage".encode("utf-16"), False, "Save it as UTF-8"),
        (b"test_postage", False, ".flaky:1 names no test"),
    ],
)
def test_a_faulty_list_is_warned_of(shop, content, listed, warning):
    shop.commit("List", {".flaky": content})
    found, [said] = ask(shop)
    assert bool(found) == listed
    assert warning in said


PYTHON = """
    @flaky(max_runs=3)
    def test_a(): ...
    # @pytest.mark.flaky
    def test_b():
        "flaky on CI"
    @pytest.mark.flaky(reruns=2, reason="network")
    class TestC:
        def test_b(self): ...
    class TestD:
        pytestmark = [pytest.mark.slow, pytest.mark.flaky]
        def test_b(self): ...
    class TestE:
        def test_a(self): ...
    """
JAVA = """
    class CartTest {
        @Test @Tag("flaky") void a() {}
        // @FlakyTest
        @Test @Tag("slow") void b() {}
        @FlakyTest @Test void c() {}
        @Nested @Tag("flaky") class Inner { @Test void b() {} }
    }
    """
KOTLIN = """
    class CartTest {
        @Test
        @Tag("flaky")
        fun a() {}
        @Test
        fun b() {}
    }
    """
PLAYWRIGHT = """
    test('a', { tag: ['@slow', '@flaky'] }, async () => {});
    // @flaky
    test('b', async () => { log('@flaky'); });
    test.describe('group', { tag: '@flaky' }, () => { test('b', async () => {}); });
    """


@pytest.mark.parametrize(
    ("path", "source", "marked", "unmarked"),
    [
        (
            "test_x.py",
            PYTHON,
            [("test_x", "test_a[1]"), ("test_x.TestC", "test_b"), ("test_x.TestD", "test_b")],
            [("test_x", "test_b"), ("test_x.TestE", "test_a")],
        ),
        (
            "test_x.py",
            "pytestmark = pytest.mark.flaky\ndef test_a(): ...",
            [("test_x", "test_a")],
            [],
        ),
        (
            "CartTest.java",
            JAVA,
            [("CartTest", "a()"), ("CartTest", "c"), ("CartTest$Inner", "b")],
            [("CartTest", "b")],
        ),
        ("CartTest.kt", KOTLIN, [("CartTest", "a()")], [("CartTest", "b()")]),
        (
            "x.spec.ts",
            PLAYWRIGHT,
            [("x.spec.ts", "a"), ("x.spec.ts", "group › b"), ("x.spec.ts", "new @flaky")],
            [("x.spec.ts", "b"), ("x.spec.ts", "mails ann@flaky.example")],
        ),
    ],
    ids=["python", "pytestmark", "java", "kotlin", "playwright"],
)
def test_marks_in_source(repo, path, source, marked, unmarked):
    repo.commit("Start", {path: source})
    assert [test for test in marked + unmarked if ask(repo, failing(*test))[0]] == marked


def test_a_mark_gives_its_place_and_category(repo):
    repo.commit("Start", {"test_x.py": PYTHON})
    found, _ = ask(repo, failing("test_x.TestC", "test_b"))
    assert found == Quarantine("@flaky in test_x.py:6", "network")


def test_report_properties(shop):
    marked = [("tag", "@flaky"), ("tags", "slow, Quarantine"), ("quarantined", "true")]
    unmarked = [("quarantined", "false"), ("tag", "not-flaky"), ("note", "flaky")]
    assert [p for p in marked + unmarked if ask(shop, failing(properties=(p,)))[0]] == marked


def test_a_title_with_a_hash_and_no_category(repo):
    repo.commit("Start", {"cart.test.js": "", ".flaky": "cart.test.js::Cart #total adds up\n"})
    case = failing("cart.test.js", "Cart #total adds up")
    assert ask(repo, case) == (Quarantine(".flaky:1"), [])
