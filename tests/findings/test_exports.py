import json

import pytest
from markdown_it import MarkdownIt

from findings_support import BUG
from nightly import raised, whyred

HOSTILE = "KeyError: <img src=x> [a](http://127.0.0.1/) {0} | ``` **b**"


def run(story, *words):
    return whyred("findings", *words, "--repo", story.repo.path, cwd=story.folder)


def test_sarif_has_what_github_requires_and_a_result_for_each_finding(story):
    story.break_("mail")
    story.mark("wontfix", note="Old API")
    story.annotate(story.break_(), cwe="89")
    with story.findings() as findings:
        ids = [each.id for each in findings]
        log = json.loads(findings.export("sarif"))
        only_open = json.loads(findings.export("sarif", ["open"]))
    [sarif] = log["runs"]
    rules = {rule["id"]: rule for rule in sarif["tool"]["driver"]["rules"]}
    assert (log["version"], bool(log["$schema"])) == ("2.1.0", True)
    for rule in rules.values():
        assert all(rule[part]["text"] for part in ("shortDescription", "fullDescription", "help"))
    grave, closed = sarif["results"]
    hashes = [each["partialFingerprints"]["primaryLocationLineHash"] for each in (grave, closed)]
    assert hashes == [f"{each}:1" for each in ids]
    assert grave["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "app/price.py"},
        "region": {"startLine": 2},
    }
    assert (grave["level"], "suppressions" in grave) == ("error", False)
    assert rules[grave["ruleId"]]["properties"]["security-severity"] == "9.5"
    assert closed["suppressions"][0]["justification"] == "wontfix: Old API"
    assert only_open["runs"][0]["results"] == [grave]


def test_a_reports_text_stays_text(story):
    story.annotate(story.break_(error=raised(HOSTILE)), response="```\n# Title\n<script>")
    with story.findings() as findings:
        html = MarkdownIt().enable("table").render(findings.export("markdown"))
        [result] = json.loads(findings.export("sarif"))["runs"][0]["results"]
    assert "&lt;img src=x&gt;" in html
    assert not any(tag in html for tag in ("<img", "<a ", "<script", "<strong>b", "<h1>Title"))
    assert r"\[a\](http://127.0.0.1/) {{0}}" in result["message"]["text"]


@pytest.mark.parametrize("form", ["table", "markdown", "json"])
def test_an_absent_store_lists_nothing_and_is_not_created(story, form):
    done = run(story, "list", "--format", form)
    assert (done.returncode, story.store.exists()) == (0, False)
    assert "No runs in" in done.stderr
    assert form != "json" or json.loads(done.stdout) == {"schema": 1, "findings": [], "apart": []}


def test_the_reading_commands_leave_the_store_and_repository_alone(story, bug):
    def state():
        return {path: path.stat().st_mtime_ns for path in story.folder.rglob("*")}

    before = state()
    for words in (["list"], ["show", bug], ["export"], ["file", bug, "--to", "jira"]):
        done = run(story, *words)
        assert (done.returncode, bug in done.stdout) == (0, True), done.stderr
    assert "Nothing was sent" in done.stderr
    assert state() == before


def test_the_table_names_held_and_related_findings(story, bug):
    story.mend(nights=6)
    story.annotate(story.break_(), cwe="89")
    held, _ = story.listed()
    assert f"Held\n  {held.id}: the failing" in (shown := run(story, "list").stdout)
    assert f"Related\n  {held.id}, {bug}" in shown


def test_marking_from_the_command_line(story, bug):
    story.rerun(price=BUG)
    story.load()
    assert run(story, "mark", bug, "False-Positive", "--by", "Dev B").returncode == 0
    again = run(story, "mark", bug, "fixed")
    assert (again.returncode, "Nothing changed" in again.stderr) == (2, True)
    assert "is marked open" in run(story, "mark", bug, "open", "--by", "Dev C").stdout
    assert "then one of: open, fixed" in run(story, "mark", bug).stderr
    [finding] = json.loads(run(story, "list", "--format", "json").stdout)["findings"]
    assert [(each["status"], each["by"]) for each in finding["moves"]] == [
        ("false_positive", "Dev B"),
        ("open", "Dev C"),
    ]
    assert [(each["run"], each["classname"], each["name"]) for each in finding["observations"]] == [
        (run_id, "tests.test_price", "test_price") for run_id in ("n009", "n010")
    ]


def test_a_secret_header_in_the_error_stays_out_of_exports_and_tickets(story):
    call_log = "\n  - → GET http://127.0.0.1/pay\n    - x-session: s3cr3t\n  - ← 500 Error"
    story.break_(error=raised(f"AuthError: no such user{call_log}"))
    with story.findings() as findings:
        [draft] = findings.file([findings.select()[0].id], "jira")
        texts = [draft.body, findings.export("json"), findings.export("markdown")]
        assert "AuthError: no such user" in findings.evidence(draft.finding).error
    for text in texts:
        assert "x-session: [REDACTED]" in text
        assert "s3cr3t" not in text
