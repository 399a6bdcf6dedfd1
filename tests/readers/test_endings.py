"""Red summaries, tests that were not run, allowed failures, and text around a report."""

import json

import pytest

from readers.samples import SAMPLES, junit, one, outcomes, playwright
from whyred_store.errors import WhyredError

FLAKY = '<testcase name="a"><flakyFailure/></testcase>'
FAILED = '<testcase name="a"><failure/></testcase>'
TODO = '<testcase name="a"><skipped type="todo"/><failure/></testcase>'
PLAYWRIGHT = '<testsuites id=""><testsuite><testcase classname="a.spec.ts" name="a">{}<skipped/>'
PLAYWRIGHT += "</testcase></testsuite></testsuites>"


def ctrf(failed, **test):
    tests = [{"name": "a", "status": "passed"} | test]
    return json.dumps({"results": {"tool": {}, "summary": {"failed": failed}, "tests": tests}})


@pytest.mark.parametrize(
    "content",
    [
        f'<testsuites><testsuite errors="1"/><testsuite>{FAILED}</testsuite></testsuites>',
        f'<testsuites errors="1" failures="1"><testsuite>{FLAKY}</testsuite></testsuites>',
        '<testsuites><testcase name="a"/><!-- pass 1 --><!-- fail 1 --></testsuites>',
        ctrf(1, retries=1),
        ctrf(1, status="failed") + ctrf(1, name="b"),
        '<test-run result="Failed"><test-case name="a" result="Passed"/></test-run>',
        '<assemblies><assembly errors="1"/><assembly><test result="Fail"/></assembly></assemblies>',
        playwright({"status": "skipped", "expectedStatus": "passed"}),
        PLAYWRIGHT.format(""),
    ],
    ids=range(9),
)
def test_something_is_missing(content):
    assert one(content).gaps


@pytest.mark.parametrize(
    "content",
    [
        f'<testsuites failures="1"><testsuite failures="1">{FLAKY}</testsuite></testsuites>',
        f'<testsuites failures="5"><testsuite>{FAILED}</testsuite></testsuites>',
        f'<testsuites><testsuite failures="1">{TODO}</testsuite><!-- fail 0 --></testsuites>',
        playwright({"status": "skipped", "expectedStatus": "skipped"}),
        PLAYWRIGHT.format('<properties><property name="fixme"/></properties>'),
    ],
    ids=range(5),
)
def test_nothing_is_missing(content):
    assert one(content).gaps == []


@pytest.mark.parametrize(
    ("attributes", "body", "expected"),
    [
        ('status="notrun"', '<skipped message="Required Files Missing"/>', "failed"),
        ('status="notrun"', '<skipped message="SKIP_REGULAR_EXPRESSION_MATCHED"/>', "skipped"),
        ('status="notrun" result="suppressed"', "", "skipped"),
        ('status="run" result="interrupted"', "", "failed"),
        ("", '<skipped type="todo"/><failure/>', "skipped"),
        ("", '<skipped type="todo"/><error/>', "failed"),
        ("", "<skipped/><failure/>", "failed"),
    ],
)
def test_a_skip_or_a_failure(attributes, body, expected):
    content = f'<testsuite><testcase name="a" {attributes}>{body}</testcase></testsuite>'
    (case,) = one(content).cases
    assert (case.outcome, bool(case.failures)) == (expected, expected == "failed")


@pytest.mark.parametrize("kind", ["junit", "trx", "nunit3", "jest"])
@pytest.mark.parametrize("line", ["$ yarn test\n", "[INFO] up\n", '{"level": 30}\n'])
def test_text_around_a_report(kind, line):
    assert one(f"{line * 400}{SAMPLES[kind]}\nDone.\n").cases == one(SAMPLES[kind]).cases


@pytest.mark.parametrize("second", [junit("!b"), junit("!b")[:40]])
def test_a_second_report_is_not_dropped_as_text(second):
    with pytest.raises(WhyredError, match="damaged"):
        one(f"> test\n{junit('a')}{second}")


def test_an_xdist_group_is_no_part_of_a_name():
    names = ["test_a@db", "test_b[x@y]@db_net", "test_c[x@y]", "test_d[x]@y]"]
    expected = ["test_a", "test_b[x@y]", *names[2:]]
    assert list(outcomes(one(junit(*names)))) == expected
    assert list(outcomes(one(junit(*names, suite="renamed")))) == expected
    assert list(outcomes(one(junit("test_a@db", suite="jest tests")))) == ["test_a@db"]
