import io
import json

import pytest

from readers.samples import (
    SAMPLES,
    STACK,
    START,
    allure,
    datadog_event,
    go,
    jest,
    lines,
    named,
    one,
    outcomes,
    playwright,
)
from whyred_store.readers import parse
from whyred_store.readers.paths import portable

QUARANTINED = ("quarantined", "true")


def failed(report):
    return [
        (case.name, case.failures[0].phase) for case in report.cases if case.outcome == "failed"
    ]


@pytest.mark.parametrize(
    "root",
    [
        "/home/runner/work/shop/shop",
        "/Users/dev/src/shop",
        "/usr/src/app",
        "D:/a/shop/shop",
        "/x/y",
    ],
)
def test_a_script_has_one_name_on_every_machine(root):
    assert portable(f"{root}/packages/cart/src/a.test.ts") == "packages/cart/src/a.test.ts"


@pytest.mark.parametrize("sign", [{"invocations": 2}, {"failureMessages": [STACK]}])
def test_jest_and_vitest_retries(sign):
    (case,) = one(jest({"fullName": "a", "status": "passed"} | sign)).cases
    assert (case.outcome, case.attempts, case.file) == ("retried", 2, "src/cart.test.js")


def test_a_jest_file_that_did_not_load():
    message = "  ● Test suite failed to run\n\n    Cannot find module 'x'\n\n    > 1 | require('x')"
    report = one(jest(status="failed", message=message))
    assert failed(report) == [("src/cart.test.js", "load")]
    assert report.cases[0].failures[0].message == "Cannot find module 'x'"


def test_playwright_flake_keeps_the_failed_attempt():
    attempt = {
        "status": "timedOut",
        "error": {"message": "Test timeout"},
        "errors": [{"message": "Test timeout"}, {"message": "Error: waiting for #pay"}],
        "attachments": [{"name": "log", "contentType": "text/plain", "body": "aGk="}],
    }
    test = {"status": "flaky", "projectName": "webkit", "results": [attempt, {"status": "passed"}]}
    (case,) = one(playwright(test)).cases
    assert (case.outcome, case.variant, case.attachments[0].content) == ("retried", "webkit", b"hi")
    assert "waiting for #pay" in case.failures[0].trace


def test_playwright_run_errors_and_facts():
    config = {"metadata": {"gitCommit": {"hash": "abc1234"}}, "shard": {"total": 4}}
    report = one(playwright(errors=[{"message": "no server"}], config=config))
    assert failed(report) == [("Playwright run", "load")]
    assert (report.facts.commit, report.facts.shards) == ("abc1234", 4)


def test_go_timeout_fails_the_running_test():
    panic = go("output", Output="panic: test timed out after 1s\n")
    (case,) = one(lines(go("run", "TestA"), panic, go("fail"))).cases
    assert (case.outcome, case.failures[0].message) == ("failed", "panic: test timed out after 1s")


def test_go_rerun():
    first = go("run", "TestA"), go("fail", "TestA"), go("fail")
    second = go("run", "TestA"), go("pass", "TestA"), go("pass")
    assert outcomes(one(lines(*first, *second))) == {"TestA": "retried"}
    assert outcomes(one(lines(*second, *first))) == {"TestA": "failed"}


def test_go_build_failures_new_and_old():
    built, error = "example.com/cart [example.com/cart.test]", "cart.go:3: undefined: x\n"
    verdict = "FAIL\texample.com/cart [build failed]\n"
    new = lines(
        {"ImportPath": built, "Action": "build-output", "Output": error},
        {"ImportPath": built, "Action": "build-fail"},
        go("output", Output=verdict),
        go("fail", FailedBuild=built),
    )
    old = error + verdict + lines(go("pass", package="example.com/other"))
    for report in map(one, (new, old)):
        assert failed(report) == [("example.com/cart", "load")]
        assert report.cases[0].failures[0].message == error.strip()


def test_trx_counts_rows_and_not_their_parent():
    rows = "".join(f'<UnitTestResult testName="{o}" outcome="{o}"/>' for o in ("Passed", "Failed"))
    parent = (
        f'<UnitTestResult outcome="Failed"><InnerResults>{rows}</InnerResults></UnitTestResult>'
    )
    report = one(f"<TestRun><Results>{parent}</Results></TestRun>")
    assert outcomes(report) == {"Passed": "passed", "Failed": "failed"}


def test_trx_dead_test_host():
    info = '<RunInfo outcome="Error"><Text>Test host process crashed</Text></RunInfo>'
    summary = f"<ResultSummary><RunInfos>{info}</RunInfos></ResultSummary>"
    report = one(f"<TestRun><Results/>{summary}</TestRun>")
    assert failed(report) == [("Test run", "load")]
    assert report.gaps


def test_nunit_fixture_failures():
    fixture = (
        '<test-run><test-suite fullname="Cart" result="Failed" site="{}"><failure><message>down'
        "</message><stack-trace>at Cart.Open()</stack-trace></failure>"
        '<test-case name="a" fullname="Cart.a" {}/></test-suite></test-run>'
    )
    blocked = one(fixture.format("SetUp", 'result="Failed" site="Parent"'))
    assert failed(blocked) == [("a", "setup")]
    assert "Cart.Open" in blocked.cases[0].failures[0].trace
    assert failed(one(fixture.format("TearDown", 'result="Passed"'))) == [("Cart", "teardown")]


def test_xunit_errors_outside_tests():
    errors = '<errors><error type="test-class-cleanup" name="Shop.Cart"><failure/></error></errors>'
    report = one(SAMPLES["xunit"].replace("<collection>", errors + "<collection>"))
    assert ("Shop.Cart", "teardown") in failed(report)


def test_testng_retries_and_fixtures():
    content = SAMPLES["testng"].replace('true" status="PASS"', 'true" status="FAIL"')
    retry = '<test-method name="adds" status="SKIP" retried="true"/></class>'
    report = outcomes(one(content.replace("</class>", retry)))
    assert (report["adds"], report["prepare"]) == ("retried", "failed")


def test_a_failed_mocha_hook():
    hook = {"fullTitle": 'cart "before all" hook', "err": {"message": "down"}}
    report = one(json.dumps({"stats": {}, "tests": [], "passes": [], "failures": [hook]}))
    assert failed(report) == [(hook["fullTitle"], "setup")]


def test_ctrf_retries_and_facts():
    test = {"name": "a", "status": "passed", "suite": ["x", "y"], "labels": {"cwe": 79}}
    test["retryAttempts"] = [{"status": "failed", "message": "slow"}, {"status": "passed"}]
    results = {"tool": {}, "tests": [test], "environment": {"commit": "abc1234"}}
    report = one(json.dumps({"results": results}))
    (case,) = report.cases
    assert (case.classname, case.outcome, case.failures[0].message) == ("x > y", "retried", "slow")
    assert (case.properties, report.facts.commit) == ((("cwe", "79"),), "abc1234")


def test_allure_labels():
    labels = [{"name": "severity", "value": "critical"}, {"name": "host", "value": "box"}]
    (case,) = one(allure("a", "failed", labels=labels, statusDetails={"muted": True})).cases
    assert case.properties == (("severity", "critical"), QUARANTINED)


def test_datadog_pipelines_are_runs_and_marked_repeats_are_retries():
    events = [
        datadog_event("a", "pass", second=1, is_retry=True),
        datadog_event("a", "fail", test_management={"is_quarantined": "true"}),
        datadog_event("a", "fail", pipeline="8", second=9),
    ]
    pages = lines({"data": events[:2]}, {"data": events[1:]})
    first, second = parse(io.BytesIO(pages.encode()))
    assert [(r.facts.id, outcomes(r)["a"]) for r in (first, second)] == [
        ("7", "retried"),
        ("8", "failed"),
    ]
    assert (named(first, "a").attempts, named(first, "a").properties) == (2, (QUARANTINED,))


def test_exports_of_failures_say_so():
    execution = {"execution_id": "1", "run_id": "r", "test_name": "a", "location": "./a.rb:23"}
    buildkite = one(json.dumps([execution | {"created_at": START, "commit_sha": "abc1234"}]))
    circleci = one(lines({"name": "a", "result": "failure", "run_time": 1}))
    assert buildkite.facts.coverage == circleci.facts.coverage == "failures-only"
    assert (buildkite.cases[0].file, buildkite.cases[0].line) == ("a.rb", 23)


def test_a_log_parts_a_pass_and_a_failure_on_one_commit():
    row = {"test_id": "tests/test_a.py::Cart::test_b[x::y]", "commit_sha": "c1", "timestamp": START}
    log = lines(row | {"outcome": "pass"}, row | {"outcome": "FAIL"})
    first, second = parse(io.BytesIO(log.encode()))
    assert first.facts.id != second.facts.id
    assert [(c.classname, c.name, c.outcome) for c in first.cases + second.cases] == [
        ("tests.test_a.Cart", "test_b[x::y]", "passed"),
        ("tests.test_a.Cart", "test_b[x::y]", "failed"),
    ]


@pytest.mark.parametrize(
    "document",
    [
        [{"scope": "Cart", "name": "a", "file_name": "cart.rb", "result": "failed"}],
        {"uuid": "1", "name": "a", "status": "failed", "stop": 2},
        {"name": "a", "status": "failed", "statusDetails": {}},
    ],
)
def test_results_without_their_optional_fields(document):
    assert outcomes(one(json.dumps(document))) == {"a": "failed"}


def test_mochawesome_of_a_file_with_no_tests():
    report = one(json.dumps({"stats": {"passes": 0, "failures": 0}, "results": [False]}))
    assert report.cases == []


def test_testng_with_only_a_short_trace():
    error = "<exception><short-stacktrace>at Cart.sum</short-stacktrace></exception>"
    method = f'<test-method name="a" status="FAIL">{error}</test-method>'
    suite = f"<suite><test><class>{method}</class></test></suite>"
    (case,) = one(f"<testng-results>{suite}</testng-results>").cases
    assert "at Cart.sum" in case.failures[0].trace


def test_a_duration_too_large_to_add_up_is_unknown():
    assert one(lines(go("pass", "TestA", Elapsed=1e308), go("pass"))).cases[0].seconds is None


def test_a_datadog_pass_in_another_job_is_no_retry():
    events = [datadog_event("a", "fail"), datadog_event("a", "pass", second=1)]
    for event, job in zip(events, ("mysql", "sqlite"), strict=True):
        event["attributes"]["attributes"]["ci"]["job"] = {"name": job}
    cases = one(json.dumps({"data": events})).cases
    assert [(c.variant, c.outcome) for c in cases] == [("mysql", "failed"), ("sqlite", "passed")]
