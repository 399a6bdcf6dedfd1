"""Red runs whose only sign of trouble is easy to pass over."""

import json

import pytest

from ingest.folders import Importer, lay, runs, zipped
from readers.samples import EPOCH_MS, allure, go, junit, lines

PASSING = {"name": "a", "status": "passed"}
LONG_RESULT = {"name": "b", "status": "failed", "statusDetails": {"trace": "at x\n" * 40_000}}
RED_FILES = {
    "TEST-shop.ConfigTest.xml": "",
    "discovery.xml": "",
    "android.zip": zipped({"junit.xml": junit("!b"), "startup.trace": "x"}),
    "stopped.xml": junit("b").replace("</testsuite>", '<testcase time="0.1"/></testsuite>'),
    "ctrf.json": json.dumps(
        {"results": {"tool": {}, "tests": [PASSING], "errors": [{"message": "no cleanup"}]}}
    ),
    "page.json": json.dumps(
        {"items": [{"name": "b", "result": "success", "run_time": 1}], "next_page_token": "2"}
    ),
    "test2json.out": lines(go("run", "TestB", package=""), go("pass", "TestB", package="")),
    "long-result.json": json.dumps(LONG_RESULT | {"uuid": "1", "historyId": "1"}),
    "unfinished-result.json": json.dumps({"name": "b", "uuid": "1", "historyId": "1"}),
    "1-globals.json": json.dumps(
        {"attachments": [], "errors": [{"message": "no database", "timestamp": EPOCH_MS}]}
    ),
}


@pytest.mark.parametrize("name", RED_FILES)
def test_one_such_file_beside_a_passing_report(tmp_path, name):
    batches = Importer()(lay(tmp_path, {"ok.xml": junit("z"), name: RED_FILES[name]}), group="one")
    assert any(batch.gaps for batch in batches) or "!" in "".join(runs(batches))


def test_other_tools_files_leave_no_gap(tmp_path):
    trace = zipped({"0-trace.trace": "x", "resources/1.xml": junit("!b")})
    files = dict.fromkeys(
        ("coverage.xml", "eslint.json", "tsconfig.json", "cobertura-coverage.xml"), ""
    )
    batches = Importer()(lay(tmp_path, files | {"ok.xml": junit("z"), "trace.zip": trace}))
    assert (runs(batches), batches[0].gaps) == (["z"], ())


@pytest.mark.parametrize(("later", "expected"), [("same", "a"), ("another", "!a")])
def test_only_a_shared_allure_history_makes_a_retry(tmp_path, later, expected):
    files = {
        "1-result.json": allure("a", "failed", historyId="same"),
        "2-result.json": allure("a", "passed", EPOCH_MS + 500, historyId=later),
    }
    assert runs(Importer()(lay(tmp_path, files))) == [expected]


@pytest.mark.parametrize(
    "passing",
    [
        {"labels": [{"name": "host", "value": "other"}]},
        {"parameters": [{"name": "Repetition", "value": "2", "excluded": True}]},
        {"start": EPOCH_MS + 100},
    ],
)
def test_an_allure_pass_elsewhere_or_meanwhile_is_no_retry(tmp_path, passing):
    files = {
        "1-result.json": allure("a", "failed", historyId="h"),
        "2-result.json": allure(
            "a", "passed", historyId="h", **{"start": EPOCH_MS + 500} | passing
        ),
    }
    assert runs(Importer()(lay(tmp_path, files))) == ["!a"]


def test_allure_retries_nothing_that_passed(tmp_path):
    files = {
        f"{n}-result.json": allure("a", status, EPOCH_MS + 500 * n, historyId="h")
        for n, status in enumerate(("passed", "failed", "passed"))
    }
    assert runs(Importer()(lay(tmp_path, files))) == ["!a"]
