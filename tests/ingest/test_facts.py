import json
import os
from datetime import UTC, datetime

import pytest

from ingest.folders import Importer, lay
from readers.samples import START, junit, playwright
from whyred_store.records import Environment
from whyred_store.refs import STANDARD_INPUT

SHA = "ab" * 20
SERVICES = {
    "github": "GITHUB_ACTIONS=true GITHUB_RUN_ID=7 GITHUB_SHA={} GITHUB_REF_NAME=main",
    "gitlab": "GITLAB_CI=true CI_PIPELINE_ID=7 CI_COMMIT_SHA={} CI_COMMIT_BRANCH=main",
    "buildkite": "BUILDKITE=1 BUILDKITE_BUILD_NUMBER=7 BUILDKITE_COMMIT={} BUILDKITE_BRANCH=main",
    "circleci": "CIRCLECI=true CIRCLE_WORKFLOW_ID=7 CIRCLE_SHA1={} CIRCLE_BRANCH=main",
    "jenkins": "JENKINS_URL=x BUILD_NUMBER=7 GIT_COMMIT={} GIT_BRANCH=origin/main",
}


def variables(service):
    return dict(pair.split("=") for pair in SERVICES[service].format(SHA).split())


def fresh():
    return junit("a", start=datetime.now(UTC).isoformat())


def facts_of(folder, files, **options):
    (batch,) = Importer()(lay(folder, files), **options)
    return batch.facts


def test_flags_then_run_json_then_the_report(tmp_path):
    metadata = {"gitCommit": {"hash": "report", "branch": "report"}, "ci": {"buildHref": "report"}}
    files = {
        "r.json": playwright({"status": "expected"}, config={"metadata": metadata}),
        "run.json": '{"commit": "file", "branch": "file"}',
    }
    facts = facts_of(tmp_path, files, commit=SHA)
    assert (facts.commit, facts.branch, facts.url) == (SHA, "file", "report")


def test_run_json_as_people_type_it_also_beside_a_named_report(tmp_path):
    typed = {"ID": 26, "Commit": f" {SHA.upper()} ", "startedAt": "4 March 2026 05:06:07 UTC"}
    typed |= {"attempt": "2", "shards": None, "environment": {"Image": "ci:1", "labels": "a, b"}}
    lay(tmp_path, {"r.xml": junit("a", start=""), "run.json": json.dumps(typed).encode("utf-16")})
    facts = Importer()(tmp_path / "r.xml")[0].facts
    assert (facts.id, facts.commit, facts.attempt) == ("26", SHA, 2)
    assert facts.started_at == datetime.fromisoformat(START)
    assert facts.environment == Environment(image="ci:1", labels=("a", "b"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"id": "x",}', "line 1"),
        ("", "one object"),
        ('{"attempt": "two"}', "attempt"),
        ('{"started_at": "01/02/2026"}', "day first or month first"),
        ('{"started_at": "soon"}', "not a time"),
    ],
)
def test_a_bad_run_json_holds_back_only_its_own_run(tmp_path, content, cause):
    load = Importer()
    files = {"x/run.json": content, "x/r.xml": junit("a"), "y/r.xml": junit("b")}
    (batch,) = load(lay(tmp_path, files))
    assert batch.cases[0].name == "b"
    assert "run.json" in load.warnings[0]
    assert cause in load.warnings[0]


def test_a_misspelt_field_is_pointed_out(tmp_path):
    load = Importer()
    assert load(lay(tmp_path, {"run.json": '{"comit": "x"}', "r.xml": junit("a")}))
    assert "comit ignored" in load.warnings[0]


def test_githubs_run_and_jobs(tmp_path):
    run = {"id": 7, "run_attempt": 2, "head_sha": SHA, "head_branch": "main", "workflow_id": 1}
    jobs = [{"run_id": 7, "run_attempt": n, "head_sha": SHA, "labels": [f"l{n}"]} for n in (1, 2)]
    files = {"run.json": json.dumps(run), "jobs.json": json.dumps({"jobs": jobs})}
    facts = facts_of(tmp_path, files | {"r.xml": junit("a")})
    assert (facts.id, facts.attempt, facts.commit) == ("7", 2, SHA)
    assert facts.environment.labels == ("l2",)


def test_time_from_a_name_and_last_from_the_file(tmp_path):
    load = Importer()
    lay(tmp_path, {"2026-03-04/r.xml": junit("a", start=""), "x/r.xml": junit("b", start="")})
    assert load(tmp_path / "2026-03-04")[0].facts.started_at == datetime(2026, 3, 4, tzinfo=UTC)
    assert not load.notes
    os.utime(tmp_path / "x/r.xml", (1e9, 1e9))
    assert load(tmp_path / "x")[0].facts.started_at.timestamp() == 1e9
    assert "modification time" in load.notes


def test_what_was_piped_is_not_told_of_a_file(tmp_path):
    load = Importer()
    lay(tmp_path, {STANDARD_INPUT: junit("a", start="")})
    load(tmp_path / STANDARD_INPUT)
    assert "so the present time stands in. To set it, use --started-at." in load.notes


@pytest.mark.parametrize("service", SERVICES)
def test_ci_fills_the_gaps_of_a_fresh_run(tmp_path, service):
    facts = facts_of(tmp_path, {"r.xml": fresh()}, environ=variables(service))
    assert (facts.id, facts.commit, facts.branch) == ("7", SHA, "main")


def test_ci_lends_nothing_to_an_old_run_or_another_commit(tmp_path):
    environ = variables("github")
    old = {"r.xml": junit("a", start="2020-01-01T00:00:00Z")}
    other = {"r.xml": fresh(), "run.json": '{"commit": "1234567"}'}
    assert facts_of(tmp_path / "old", old, environ=environ).commit == ""
    assert facts_of(tmp_path / "other", other, environ=environ).branch == ""


def test_ci_lends_nothing_to_a_history_that_was_just_fetched(tmp_path):
    lay(tmp_path, {"1.xml": junit("a", start=""), "2.xml": junit("!a", start="")})
    assert [b.facts.commit for b in Importer()(tmp_path, environ=variables("github"))] == ["", ""]


def test_a_load_that_was_not_measured_is_unknown(tmp_path):
    stated = '{"resources": {"cpu_percent": NaN, "memory_percent": "93%"}}'
    resources = facts_of(tmp_path, {"r.xml": junit("a"), "run.json": stated}).resources
    assert (resources.cpu_percent, resources.memory_percent) == (None, 93)
