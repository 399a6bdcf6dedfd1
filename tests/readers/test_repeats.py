"""Two results with one name are a retry only where the runner says so."""

import json
import subprocess
import sys

import pytest

from readers.samples import datadog_event, go, junit, lines, one

MAVEN = 'schema="https://maven.apache.org/failsafe-test-report.xsd"'
GO_VERSION = '<properties><property name="go.version" value="go1.24"/></properties>'


def thrown(method, caller="org.junit.Runner"):
    frames = f"\tat maps.TileTest.{method}(TileTest.java:9)\n\tat {caller}.run(Runner.java:1)"
    return f"<failure>java.lang.AssertionError\n{frames}</failure>"


def suite(*entries, head="", first=""):
    cases = (f'<testcase classname="maps.TileTest" name="{n}">{b}</testcase>' for n, b in entries)
    return f'<testsuite name="tiles" {head}>{first}{"".join(cases)}</testsuite>'


def results(content):
    return " ".join(case.outcome for case in one(content).cases)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (suite(("a", thrown("a")), ("b", ""), ("a", "")), "retried passed"),
        (suite(("a()", thrown("setUp")), ("a()", "")), "retried"),
        (suite(("a", thrown("a")), ("a", ""), ("b", "")), "failed passed passed"),
        (suite(("is red", thrown("a")), ("b", ""), ("is red", "")), "failed passed passed"),
        (suite(("a", thrown("a", "org.testng.Invoker")), ("a", "")), "failed passed"),
        (suite(("a", thrown("a")), ("a", ""), head=MAVEN), "failed passed"),
        (suite(("a", '<skipped message="torn"/>'), ("a", ""), head=MAVEN), "retried"),
        (suite(("a", '<skipped message="torn"/>'), ("a", thrown("a")), head=MAVEN), "failed"),
        (suite(("a", '<skipped message="Assumption"/>'), ("a", ""), head=MAVEN), "skipped passed"),
        (suite(("a", '<skipped message="torn"/>'), ("a", "")), "skipped passed"),
        (suite(("a", "<rerunFailure/>"), head=MAVEN), "failed"),
        (suite(("A", "<failure/>"), ("B", ""), ("A", ""), first=GO_VERSION), "retried passed"),
        (
            suite(("A", "<failure/>"), ("B", ""), ("A", ""), ("B", ""), first=GO_VERSION),
            "failed passed",
        ),
        (junit("!a", "a", "b"), "failed passed"),
    ],
    ids=range(14),
)
def test_junit(content, expected):
    assert results(content) == expected


@pytest.mark.parametrize(
    ("executions", "expected"),
    [
        (["!A A"], "failed"),
        (["!A B", "A"], "retried passed"),
        (["!A B", "A B"], "failed passed"),
        (["!A B", "!A A"], "failed passed"),
        (["!A/x !A/y !A", "A/x A", "A/y A"], "retried retried retried"),
    ],
)
def test_go(executions, expected):
    events = []
    for tests in executions:
        events += [go("fail" if "!" in t else "pass", t.lstrip("!")) for t in tests.split()]
        events.append(go("fail" if "!" in tests else "pass"))
    assert results(lines(*events)) == expected


@pytest.mark.parametrize(
    ("error", "expected"),
    [("java.lang.AssertionError", "retried"), ("org.testng.SkipException", "skipped passed")],
)
def test_testng_before_it_marked_retries(error, expected):
    skip = f'<test-method name="a" status="SKIP"><exception class="{error}"/></test-method>'
    methods = f'<class>{skip}<test-method name="a" status="PASS"/></class>'
    content = f"<testng-results><suite><test>{methods}</test></suite></testng-results>"
    assert results(content) == expected


def test_a_datadog_pass_that_is_not_marked_as_a_retry():
    events = [datadog_event("a", "fail"), datadog_event("a", "pass", second=1)]
    assert results(json.dumps({"data": events})) == "failed"


def test_real_pytest_repeats_are_no_flips(tmp_path):
    (tmp_path / "test_tile.py").write_text("def test_draws(): pass")
    flags = ["--junitxml=r.xml", "--keep-duplicates", "test_tile.py", "test_tile.py"]
    subprocess.run([sys.executable, "-m", "pytest", *flags], cwd=tmp_path, capture_output=True)
    assert results((tmp_path / "r.xml").read_bytes()) == "passed"
