"""Each ecosystem's wording and trace layout, told from the text alone."""

import pytest

from whyred_store.records import Case, Failure
from whyred_triage.diagnosis.model import Frame, Missing
from whyred_triage.diagnosis.reading import diagnose
from whyred_triage.settings import Settings

NODE = "\n    at /ci/web/test/map.test.js:4:9"
JVM = "\n\tat com.maps.TileTest.draws(TileTest.java:9)"
NET = "\n   at Maps.Tests.TileTests.Draws() in C:\\ci\\Maps.Tests\\TileTests.cs:line 9"
RUBY = "\n./spec/tile_spec.rb:9:in `block (2 levels) in <top (required)>'"
GO = "    tile_test.go:9: "
TESTIFY = GO + "\n        \tError Trace:\t/ci/maps/tile_test.go:9\n        \tError:      \t"
MORE = "\n        \t            \t"
RSPEC = "Failure/Error: tile.draw\n\n"
HOOK = "\n    at _callCircusHook (/ci/node_modules/jest-circus/build/run.js:1:1)"
VITEST = "\n \u276f "


def read(trace, classname="com.maps.TileTest", name="draws"):
    return diagnose(Case(classname, name, "failed", failures=(Failure(trace=trace),)), Settings())


@pytest.mark.parametrize(
    ("expected", "trace"),
    [
        ("assertion", f'Error: expect(a).toBe(b)\n\nExpected: "ECONNRESET"\nReceived: 1{NODE}'),
        ("assertion", f"AssertionError: expected 'timed out waiting for x' to equal 'y'{NODE}"),
        ("assertion", f"expected 1 to equal 2\nAssertionError: expected 1 to equal 2{NODE}"),
        ("assertion", f"assert.strictEqual(received, expected){NODE}"),
        ("exception", f"RangeError: timeout must be positive{NODE}"),
        ("exception", f"Error: at most 500 tiles, got 503{NODE}"),
        ("exception", f"Error: could not draw after 3 attempts{NODE}"),
        ("exception", f"Error: Request failed with status code 500{NODE}"),
        ("network", f"Error: Request failed with status code 502{NODE}"),
        ("network", f"Error: no tile{NODE}\n\n[cause]: Error: read ECONNRESET"),
        ("network", f"Error: expect(a).resolves.toBe()\n\nRejected to value: [ENOTFOUND]{NODE}"),
        ("network", "AggregateError\n    at internalConnectMultiple (node:net:1:1)"),
        ("timeout", f'Error: thrown: "Exceeded timeout of 50 ms for a test.\nAdd one."{NODE}'),
        ("timeout", f"Error: Timeout of 2000ms exceeded. For async tests and hooks, ...{NODE}"),
        ("timeout async-wait", f"TimeoutError: locator.fill: Timeout 900ms exceeded.{NODE}"),
        ("assertion async-wait", f"Error: expect(locator).toBeHidden()\n\nTimeout: 90ms{NODE}"),
        ("assertion async-wait", f"Error: Timed out in waitFor!{VITEST}test/map.test.ts:1:1"),
        ("assertion async-wait", f"TimeoutError: 9 ms\n    at awaitTile (/ci/a.js:1:1){NODE}"),
        ("exception", f"Error: torn tile\n    at poll (/ci/src/map.js:1:1){NODE}"),
        ("setup", f"Error: no seed{NODE}{HOOK}"),
        ("setup", f"Error: no seed\n\n  3 | test.beforeEach(() => {{\n> 4 |   seed();{NODE}"),
        ("exception", f"Error: no seed\n\n  3 | beforeAll(seed);\n> 4 | test(() => a());{NODE}"),
        ("crash", f"Error: worker process exited unexpectedly (code=1, signal=null){NODE}"),
        ("exception order", f"Error: listen EADDRINUSE: address already in use :::80{NODE}"),
        ("assertion", f"java.lang.AssertionError: expected:<deadlock> but was:<timed out>{JVM}"),
        ("network", f"a.b.Oops: x{JVM}\nCaused by: java.net.ConnectException\n\t... 1 more"),
        ("timeout", f"org.junit.runners.model.TestTimedOutException: test timed out{JVM}"),
        ("assertion async-wait", f"org.awaitility.core.ConditionTimeoutException: tile{JVM}"),
        ("timeout", f"kotlinx.coroutines.TimeoutCancellationException: 5 ms{JVM}"),
        ("exception race", f"java.util.ConcurrentModificationException{JVM}"),
        ("exception order", f"java.net.BindException: Address already in use{JVM}"),
        ("crash", f"java.lang.OutOfMemoryError: Metaspace{JVM}"),
        ("setup", f"a.b.Oops{JVM}\n\tat org.testng.T.invokeConfigurationMethod(T.java:1)"),
        ("assertion", f"{GO}state = connection refused, want deadline exceeded"),
        ("assertion", f"{GO}retry: connection refused\n{GO}got 1, want 2\n{GO}closing: the map"),
        ("assertion", f"{GO}wrong zoom: 4"),
        ("exception", f"{GO}open timeout.json: no such file or directory"),
        ("network", f"{GO}Draw() error = dial tcp: connection refused, want nil"),
        ("network", f"{TESTIFY}Received unexpected error:{MORE}lookup maps: no such host"),
        ("assertion", f'{TESTIFY}Not equal:{MORE}expected: "i/o timeout"{MORE}actual  : "x"'),
        ("assertion async-wait", f"{TESTIFY}Condition never satisfied"),
        ("crash race", "fatal error: concurrent map writes\n\ngoroutine 1:\nm.F()\n\t/m/f.go:1"),
        ("assertion", f'{RSPEC}  expected: "Net::ReadTimeout"\n       got: nil{RUBY}'),
        ("network", f"{RSPEC}Oops:\n  x{RUBY}\n--- Caused by: ---\nSocketError:\n  y"),
        ("timeout", f"{RSPEC}Timeout::Error:\n  execution expired{RUBY}"),
        ("assertion async-wait", f"{RSPEC}Capybara::ElementNotFound:\n  Unable to find{RUBY}"),
        ("exception order", f"{RSPEC}ActiveRecord::RecordNotUnique:\n  x{RUBY}"),
        ("setup", f"Failure/Error: before(:all) {{ seed }}\n\nKeyError:\n  x{RUBY}"),
        ("assertion", f"Assert.Equal() Failure\nExpected: timed out\nActual:   503{NET}"),
        ("assertion", f"  Expected: 2\n  But was:  1{NET}"),
        ("network", f"Maps.TileException : x\n---- System.IO.IOException : Broken pipe{NET}"),
        ("timeout", f"Test exceeded Timeout value of 100ms{NET}"),
        ("exception race", f"System.InvalidOperationException: Collection was modified;{NET}"),
        ("setup", f"OneTimeSetUp: System.FormatException : x{NET}"),
        ("assertion", "thread 'a' panicked at src/a.rs:1:5:\nassertion `left == right` failed"),
        ("assertion", "MapTest::testDraws\nFailed asserting that 1 is 2.\n\n/ci/MapTest.php:9"),
        ("assertion", "tile.cc:9\nExpected equality of these values:\n  zoom\n  2"),
        ("crash", "Segmentation fault (core dumped)"),
    ],
)
def test_mode_and_pattern(expected, trace):
    found = read(trace)
    assert f"{found.mode} {found.pattern or ''}".strip() == expected


@pytest.mark.parametrize(
    ("trace", "own"),
    [
        (
            "TypeError: x\n    at Object.zoom (file:///ci/src/map.js:2:7)\n"
            f"    at async run (/ci/node_modules/a/b.js:1:1){NODE}",
            [
                Frame("/ci/web/test/map.test.js", 4, column=9),
                Frame("/ci/src/map.js", 2, "zoom", column=7),
            ],
        ),
        (
            "a.b.Oops\n\tat java.base/java.util.List.get(List.java:1)\n"
            "\tat org.some.Library.call(Library.java:1)\n"
            f"\tat app//com.maps.geo.Tile$Cache.load(Tile.kt:3){JVM}",
            [
                Frame("com/maps/TileTest.java", 9, "TileTest.draws"),
                Frame("com/maps/geo/Tile.kt", 3, "Tile$Cache.load"),
            ],
        ),
        (
            "panic: x\n\ngoroutine 7 [running]:\nexample.test/maps.(*Tile).Draw(0x1)\n"
            "\t/ci/maps/tile.go:3 +0x1d\ntesting.tRunner(0x2)\n"
            "\t/usr/local/go/src/testing/testing.go:1 +0x2",
            [Frame("/ci/maps/tile.go", 3, "Tile.Draw")],
        ),
        (
            f"{RSPEC}KeyError:\n  x\n/usr/lib/ruby/a.rb:1:in `get'\n./lib/tile.rb:3:in 'Tile#draw'",
            [Frame("lib/tile.rb", 3, "Tile#draw", "tile.draw")],
        ),
        (
            "System.Exception: x\n   at System.Linq.Enumerable.First()\n"
            "   at Maps.Tile.<Draw>d__4.MoveNext() in C:\\ci\\Tile.cs:line 3",
            [Frame("C:/ci/Tile.cs", 3, "Tile.Draw")],
        ),
        ("thread 'a' panicked at src/tile.rs:3:5:\nno tile", [Frame("src/tile.rs", 3)]),
    ],
)
def test_the_projects_own_frames(trace, own):
    assert [frame for frame in read(trace).frames if not frame.library] == own


@pytest.mark.parametrize(
    ("trace", "missing"),
    [
        (f"Error: Cannot find module 'geo'{NODE}", Missing("module", "geo")),
        (f"Error: spawn gdal ENOENT{NODE}", Missing("binary", "gdal")),
        (f"Error: Command failed\n/bin/sh: 1: gdal: not found{NODE}", Missing("binary", "gdal")),
        ("Error: libz.so.1: cannot open shared object file", Missing("library", "libz.so.1")),
        (f"Error: ENOENT: no such file or directory, open 'a'{NODE}", None),
        (f"java.lang.ClassNotFoundException: a.Geo{JVM}", Missing("module", "a.Geo")),
        (f'{GO}exec: "gdal": executable file not found in $PATH', Missing("binary", "gdal")),
        (f"{RSPEC}LoadError:\n  cannot load such file -- geo{RUBY}", Missing("module", "geo")),
        (f"System.DllNotFoundException: Unable to load DLL 'z'{NET}", Missing("library", "z")),
        (f"AssertionError: expected 'spawn gdal ENOENT' to be ''{NODE}", None),
    ],
)
def test_what_is_missing(trace, missing):
    assert read(trace).missing == missing


@pytest.mark.parametrize(
    ("name", "trace"),
    [
        ("map.test.js", "● Test suite failed to run\n\n  SyntaxError: Unexpected token"),
        ("test/map.test.ts", f"Error: no key{VITEST}test/map.test.ts:1:1"),
        ("maps", "# maps\n./tile.go:3:2: undefined: Zoom\nFAIL\tmaps [build failed]"),
        ("tile", f"An error occurred while loading ./spec/tile_spec.rb.\n{RSPEC}NameError:\n  x"),
    ],
)
def test_a_whole_file_that_fails_is_a_load_error(name, trace):
    found = read(trace, name, name)
    assert (found.load_error, found.mode) == (True, "setup")


@pytest.mark.parametrize(
    ("trace", "headline"),
    [
        (f"Error: expect(a).toBe(b)\n\nExpected: 2\nReceived: 1{NODE}", "got 1, expected 2"),
        (
            f"Error: expect(a).toEqual(b)\n\n- Expected\n+ Received\n\n-  z: 2,\n+  z: 1,{NODE}",
            "got z: 1, expected z: 2",
        ),
        (f"com.maps.geo.TileException: torn{JVM}", "TileException: torn"),
        (f"java.lang.AssertionError{JVM}", "AssertionError in TileTest.draws"),
        (f"{GO}load the map: lookup db: no such host", "no such host: load the map: lookup db"),
    ],
)
def test_headline(trace, headline):
    assert read(trace).headline == headline


def test_a_data_race_has_one_signature_whichever_access_came_second():
    first = "Write at 0x1 by goroutine 7:\n  maps.Put()\n      /ci/maps/a.go:1 +0x1\n\n"
    second = "Read at 0x1 by goroutine 8:\n  maps.Get()\n      /ci/maps/a.go:5 +0x1\n\n"
    one, other = (read(f"WARNING: DATA RACE\n{a}") for a in (first + second, second + first))
    assert (one.pattern, one.signature) == ("race", other.signature)


@pytest.mark.parametrize(
    ("code", "log", "mode"),
    [
        (1, f"drawing{JVM}\n-- Test timed out at 2026-03-04 05:06:07 UTC --\nbye", "timeout"),
        (142, "drawing", "timeout"),
        (139, "drawing", "crash"),
    ],
)
def test_how_bazel_says_that_a_target_was_stopped(code, log, mode):
    failure = Failure("", f"exited with error code {code}", log)
    assert diagnose(Case("t", "t", "failed", failures=(failure,)), Settings()).mode == mode


GTEST = "Running main() from gtest_main.cc\n[ RUN      ] Tile.Draws\n"
CHECK = "/ci/tile_test.cc:9: Failure\nValue of: drawn\n  Actual: false\n"
ENDED = "[  FAILED  ] Tile.Draws (1 ms)"
CATCH = "Randomness seeded to: 7\n/ci/tile_test.cc:9: FAILED:\n  REQUIRE( drawn )\n"


@pytest.mark.parametrize(
    ("flake", "tonight", "mode"),
    [
        (GTEST + CHECK + ENDED, GTEST, "crash"),
        (GTEST + CHECK + ENDED, GTEST + CHECK, "crash"),
        (GTEST + CHECK + ENDED, f"{GTEST}unknown file: Failure\nIt threw.\n{ENDED}", "exception"),
        (CATCH, f"{CATCH}due to a fatal error condition:\n  SIGSEGV - Segmentation", "crash"),
        ("tiles 1.0\nFAIL: not drawn", "tiles 1.0\n==7==ERROR: AddressSanitizer: SEGV", "crash"),
        ("tiles 1.0\nFAIL: not drawn", "tiles 1.0", None),
    ],
)
def test_a_programs_banner_does_not_make_two_failures_one(flake, tonight, mode):
    before, now = (read(output, "Tile.Draws", "Tile.Draws") for output in (flake, tonight))
    assert now.mode == mode
    assert now.signature != before.signature
    assert not before.generic
