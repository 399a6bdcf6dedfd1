"""Each runner's output. The samples of the JVM, Ruby, PHP and nextest are written, not recorded."""

import re
import time
from pathlib import Path

import pytest
from msgspec.structs import astuple

from whyred_store.readers.consoles import ConsoleReader, Printed
from whyred_triage.diagnosis.reading import diagnose
from whyred_triage.settings import Settings

SAMPLES = {path.stem: path.read_text() for path in Path(__file__).with_name("samples").iterdir()}
GO = {
    "example.com/shop/a::TestTable": "",
    "example.com/shop/a::TestTable/two": "got two",
    "example.com/shop/b::TestPanic": "panic: assignment to entry in nil map",
    "example.com/shop/b::TestPanic/sub": "",
    "example.com/shop/c, load": "undefined: gone",
    "example.com/shop/d::TestSlow": "test timed out after 1s",
    "example.com/shop/e, setup": "no database",
}
UNEQUAL = "expected:<3> but was:<2>"
JVM = {
    "org.acme.StockTest::adds": UNEQUAL,
    "org.acme.ShelfTest::holds": "NullPointerException in ShelfTest.holds",
}
#: Each sample's summary, and the headline of each of its tests.
EXPECTED = {
    "ant": (("junit", 2, 2, 0, True), JVM),
    "cargo": (
        ("cargo", 1, 5, 0, True),
        {
            "my-shop::tests::boom": "note: test did not panic as expected at",
            "my-shop::tests::err": '"no"',
            "my-shop::tests::adds": "got 1, expected 2",
            "my-shop::check-out::pays": "no stock",
            "my_shop::src/lib.rs - one (line 1)": "got 1, expected 2",
        },
    ),
    "ctest": (
        ("ctest", 2, 4, 1, True),
        {
            "adds up": "expected 3, got 2",
            "slow": "Timeout",
            "flaky, retried": "",
            "aborts": "",
            "absent": "Unable to find executable",
        },
    ),
    "go": (("go", 1, 7, 0, False), GO),
    "go-verbose": (("go", 3, 7, 0, False), GO),
    "gradle": (
        ("junit", 2, 3, 1, True),
        JVM
        | {"StockTest$Refills::reserves()": "IllegalStateException in StockTest$Refills.reserves"},
    ),
    "jest": (
        ("jest", 3, 6, 1, False),
        {
            "src/price.test.js::price adds": "got 2, expected 3",
            "src/price.test.js::price throws": "no stock",
            "src/price.test.js::price slow": "Exceeded timeout of 20 ms for a test.",
            "src/price.test.js::price custom": "Gone: x",
            "src/price.test.js::price node assert": "got 1, expected 2",
            "src/price.test.js::db reads": "TypeError: no db",
            "src/cart.test.js::flaky, retried": "got 0, expected 1",
            "src/after.test.js, load": "bye",
            "src/broken.test.js, load": "Missing module: ./gone",
        },
    ),
    "maven": (
        ("junit", 2, 1, 1, True),
        {
            "org.acme.StockTest::adds(int)[2]": "expected: <3> but was: <2>",
            "org.acme.StockTest::reserves, retried": "IllegalStateException: the shelf is empty",
        },
    ),
    "maven-2": (
        ("junit", 1, 2, 0, True),
        {
            "org.acme.StockTest::adds[1: a.b]": UNEQUAL,
            "org.acme.ShelfTest::holds": "NullPointerException in ShelfTest.holds",
        },
    ),
    "maven-lists": (
        ("junit", 1, 2, 0, True),
        {"org.acme.StockTest::adds": UNEQUAL, "org.acme.StockTest::reserves": ""},
    ),
    "mocha": (
        ("mocha", 1, 4, 1, False),
        {
            "test/price.js::top": "TypeError: no stock",
            "test/price.js::price with tax: high adds": "got 1, expected 2",
            "test/price.js::price with tax: high deep": "got a: 1, expected a: 2",
            'test/price.js::db "before all" hook for "reads", setup': "no db",
        },
    ),
    "nextest": (
        ("nextest", 2, 2, 1, True),
        {
            "stock::api::reserves, retried": "the shelf is empty",
            "stock::tests::adds": "one is not two",
            "stock::api::waits": "Timeout",
        },
    ),
    "phpunit": (
        ("phpunit", 2, 3, 1, True),
        {
            "Acme.ShelfTest::testHolds": "the shelf is empty",
            "Acme.StockTest::testAdds with data set #1": (
                "Failed asserting that 2 is identical to 3."
            ),
            'Acme.StockTest::testAdds with data set "two dozen"': (
                "Failed asserting that 24 is identical to 25."
            ),
        },
    ),
    "playwright": (
        ("playwright", 1, 2, 0, True),
        {
            "cart.spec.js::cart › adds @fast (chromium)": "got 1, expected 2",
            "cart.spec.js::cart › tagged (chromium)": "no",
            "cart.spec.js::cart › flaky (chromium), retried": "got 0, expected 1",
        },
    ),
    "rspec": (
        ("rspec", 1, 2, 1, True),
        {
            "spec.stock_spec::Stock adds": "got 2, expected 3",
            "spec.models.shelf_spec::Shelf behaves like a store reserves": (
                "ArgumentError: the shelf is empty"
            ),
        },
    ),
    "vitest": (
        ("vitest", 2, 3, 1, False),
        {
            "broken.test.js, load": "Missing module: ./gone",
            "price.test.js, setup": "TypeError: no db",
            "price.test.js::price adds 1": "no stock",
            "price.test.js::price adds 2": "no stock",
            "price.test.js::price soft": "expected 1 to be 2",
        },
    ),
}
each_sample = pytest.mark.parametrize("name", EXPECTED)


def read(*pieces: str) -> Printed:
    reader = ConsoleReader()
    for piece in pieces:
        reader.feed(piece)
    return reader.finish()


def lines_of(text: str) -> list[str]:
    return re.findall(".*\n", text)


def headlines(printed: Printed) -> dict[str, str]:
    found = {}
    for case in printed.cases:
        phase = case.failures[0].phase if case.failures else ""
        label = [str(case.test), phase, "retried" * (case.outcome == "retried")]
        found[", ".join(filter(None, label))] = diagnose(case, Settings()).headline
    return found


def is_all_clear(printed: Printed) -> bool:
    summaries = printed.summaries
    return bool(summaries) and not printed.unfinished and all(s.adds_up for s in summaries)


@each_sample
def test_a_sample_gives_its_tests(name):
    printed = read(SAMPLES[name])
    summary, tests = EXPECTED[name]
    assert headlines(printed) == tests
    assert ([astuple(each) for each in printed.summaries], printed.unfinished) == ([summary], [])
    assert all(case.output and case.runner == summary[0] for case in printed.cases)


@each_sample
def test_a_log_can_be_cut_at_any_line(name):
    lines, whole = lines_of(SAMPLES[name]), read(SAMPLES[name])
    assert read(*lines) == whole
    for cut in range(len(lines)):
        assert read("".join(lines[:cut]), "".join(lines[cut:])) == whole


@pytest.mark.parametrize("name", sorted(set(EXPECTED) - {"cargo", "go", "go-verbose"}))
def test_a_log_that_stops_early_clears_no_test_that_failed(name):
    lines = lines_of(SAMPLES[name])
    red = sum(case.outcome == "failed" for case in read(SAMPLES[name]).cases)
    for cut in range(len(lines)):
        printed = read("".join(lines[:cut]))
        assert not is_all_clear(printed) or len(printed.cases) >= red, lines[cut]


def test_one_log_holds_every_runner():
    names = [name for name in EXPECTED if name not in ("go-verbose", "maven-lists")]
    printed = read(*(SAMPLES[name] for name in names))
    assert set(headlines(printed)) == {test for name in names for test in EXPECTED[name][1]}
    assert sorted(map(astuple, printed.summaries)) == sorted(EXPECTED[name][0] for name in names)


@each_sample
def test_a_test_that_fails_in_two_starts_is_one_case(name):
    assert headlines(read(SAMPLES[name] * 2)) == EXPECTED[name][1]


@pytest.mark.parametrize(
    "prefixes",
    [
        ("web:test: ", "@shop/api:test:unit: "),
        ("packages/web test: ", "packages/api test: "),
        ("@shop/web: ", "@shop/api: "),
        ("#12 0.512 ", "#13 14.20 "),
        ("web-1  | ", "api_1 | "),
    ],
)
def test_interleaved_tasks_are_read_apart(prefixes):
    tasks = zip(prefixes, ("jest", "maven"), strict=True)
    numbered = [
        (n, p + line) for p, name in tasks for n, line in enumerate(lines_of(SAMPLES[name]))
    ]
    lines = [line for _, line in sorted(numbered)]
    printed = read("".join(lines))
    assert headlines(printed) == EXPECTED["jest"][1] | EXPECTED["maven"][1]
    assert read(*lines) == printed


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("ant", "Some tests failed", "Test org.acme.ShelfTest failed"),
        ("ant", "Caused an ERROR", ""),
        ("cargo", "error: 3 targets failed:", ""),
        ("ctest", "/8 Test", "/9 Test"),
        ("gradle", ":test", ":stock:test"),
        ("gradle", "3 failed", "4 failed"),
        ("maven", "[INFO] BUILD", "[INFO] shelf ........ SKIPPED\n[INFO] BUILD"),
        ("maven", "There are test failures.", "The forked VM terminated without saying goodbye."),
        ("maven", "[INFO] BUILD FAILURE", ""),
        ("maven", "StockTest.adds(int)[2] --", "StockTest --"),
        ("gradle", "> adds FAILED", "> initializationError FAILED"),
        ("maven", "4, Failures: 1", "4, Failures: 2"),
        ("nextest", "4 tests run", "4/9 tests run"),
        ("phpunit", "6 / 6 (100%)", "6 / 9 ( 66%)"),
        ("playwright", "  1 passed", "  3 did not run\n  1 passed"),
        ("rspec", "1 pending", "1 pending, 1 error occurred outside of examples"),
    ],
)
def test_a_run_that_stopped_or_hid_a_failure_does_not_add_up(name, old, new):
    assert old in SAMPLES[name]
    (summary,) = read(SAMPLES[name].replace(old, new)).summaries
    assert summary.failed
    assert not summary.adds_up


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        ("ok  \tshop/a\t0.1s\n?   \tshop/b\t[no test files]\nok  \tshop/c\t(cached)", ("go", 2, 0)),
        (
            "PASS a.test.js\nTest Suites: 1 passed, 1 total\nTests: 2 passed, 2 total",
            ("jest", 2, 0),
        ),
        (" Test Files  1 passed (1)\n      Tests  2 passed | 1 todo (3)", ("vitest", 2, 1)),
        ("  2 passing (4ms)\n  1 pending\n", ("mocha", 2, 1)),
        ("Running 2 tests using 1 worker\n  2 passed (1.0s)", ("playwright", 2, 0)),
        ("> Task :a:test\n> Task :b:test NO-SOURCE\nBUILD SUCCESSFUL in 2s", ("junit", 1, 0)),
        ("Finished in 0.1 seconds\n2 examples, 0 failures", ("rspec", 2, 0)),
        ("OK (2 tests, 2 assertions)", ("phpunit", 2, 0)),
        ("100% tests passed, 0 tests failed out of 2", ("ctest", 2, 0)),
        ("Ran 3 tests in 0.1s\n\nOK (skipped=1)", ("unittest", 2, 1)),
        ("2 passed, 1 skipped in 0.01s", ("pytest", 2, 1)),
    ],
)
def test_a_green_run_adds_up(text, summary):
    runner, passed, skipped = summary
    printed = read(f"{text}\n")
    assert [astuple(each) for each in printed.summaries] == [(runner, passed, 0, skipped, True)]
    assert not printed.cases + printed.unfinished


def test_ordinary_text_gives_nothing():
    text = """FAIL: the disk is full
ERROR: pip (the installer) failed
FAILED tests are listed below
FAIL
OK
Failures:
  1) Read the manual
Error: no such file
fatal error: stdio.h: No such file or directory
> Task :compileJava FAILED
BUILD FAILED in 2s
[ERROR] Failed to execute goal on project shop
[INFO] BUILD FAILURE
ok 1 0.5s
12 files checked in 0.3s
  3 failed
  ● a bullet
"""
    assert read(text) == Printed([], [], [])


def test_long_output_keeps_both_ends():
    lines = [f"    stock_test.go:7: line {number}\n" for number in range(50_000)]
    pieces = ["--- FAIL: TestAdds (0.00s)\n", "".join(lines), "FAIL\nFAIL\tshop\t0.1s\n"]
    (case,) = read(*pieces).cases
    assert read(pieces[0], *lines, pieces[2]).cases == [case]
    assert case.output.startswith("--- FAIL: TestAdds")
    assert case.output.endswith("line 49999")
    assert case.output.count("\n") == 400


def test_a_flood_of_failures_is_cut_short_and_does_not_add_up():
    flood = "".join(f"  ● adds {number}\n\n    no\n\n" for number in range(100_000))
    green = "2 passed in 0.01s\n"
    end = "Test Suites: 1 failed, 1 total\nTests: 100000 failed, 100000 total\n"
    printed = read(green, "FAIL a.test.js\n", flood, end)
    assert 5000 <= len(printed.cases) <= 20_000
    assert not any(summary.adds_up for summary in printed.summaries)


@each_sample
@pytest.mark.parametrize("filler", [" ", "\n", "a.", "1", "(", "_ "])
def test_no_long_run_of_one_thing_takes_long(name, filler):
    started = time.process_time()
    for width in (3, 25):
        lines = lines_of(SAMPLES[name])[:60]
        read("".join(f"{line[:-1][:width]}{filler * 3000}{line[width:]}\n" for line in lines))
    assert time.process_time() - started < 3
