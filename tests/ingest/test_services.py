"""Inside a CI job: the code, branch and shard that a run is filed under."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from ingest.folders import lay
from nightly import Project, whyred, wrong
from readers.samples import junit
from repos import Repo
from whyred_store.history import History
from whyred_store.importing import archive, import_plan
from whyred_store.ingest import plan
from whyred_store.ingest.ci import ci_facts
from whyred_store.ingest.facts import cleaned

HEAD, BASE, MERGE = "a1" * 20, "b2" * 20, "c3" * 20
GITHUB = f"GITHUB_ACTIONS=true GITHUB_REPOSITORY=team/app GITHUB_SHA={MERGE}"
ON_MAIN = f"{GITHUB} GITHUB_REF=refs/heads/main"
GITLAB = f"GITLAB_CI=true CI_PIPELINE_ID=9 CI_COMMIT_SHA={MERGE}"
REQUEST = f"{GITLAB} CI_MERGE_REQUEST_PROJECT_ID=1 CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=main"
BUILDKITE = f"BUILDKITE=true BUILDKITE_BUILD_NUMBER=9 BUILDKITE_COMMIT={HEAD}"
JENKINS = f"JENKINS_URL=x BUILD_NUMBER=9 GIT_COMMIT={HEAD}"
PULL = {
    "head": {"sha": HEAD, "ref": "fix", "repo": {"full_name": "team/app"}},
    "base": {"sha": BASE},
}
UPSTREAM = {"event": "pull_request", "head_sha": HEAD, "head_branch": "main", "id": 3}


def environ(text, folder, event=None):
    (folder / "event.json").write_text(json.dumps(event))
    return dict(pair.split("=") for pair in text.split()) | {
        "GITHUB_EVENT_PATH": str(folder / "event.json")
    }


@pytest.mark.parametrize(
    ("variables", "event", "expected"),
    [
        (ON_MAIN, {"before": BASE}, ("main", MERGE, "", BASE)),
        (ON_MAIN, {"before": "0" * 40}, ("main", MERGE, "", "")),
        (GITHUB, {"pull_request": PULL}, ("fix", MERGE, HEAD, BASE)),
        (
            f"{ON_MAIN} GITHUB_EVENT_NAME=pull_request_target",
            {"pull_request": PULL},
            ("fix", HEAD, HEAD, BASE),
        ),
        (ON_MAIN, {"issue": {"number": 4, "pull_request": {}}}, ("refs/pull/4/head", "", "", "")),
        (
            ON_MAIN,
            {"workflow_run": UPSTREAM | {"head_repository": {"full_name": "guest/app"}}},
            ("guest:main", HEAD, HEAD, ""),
        ),
        (
            f"{GITHUB} GITHUB_REF=refs/heads/gh-readonly-queue/main/pr-4-{BASE}",
            {"merge_group": {"base_sha": BASE}},
            ("gh-readonly-queue/main", MERGE, "", BASE),
        ),
        (f"{GITHUB} GITHUB_REF=refs/tags/v1", None, ("refs/tags/v1", MERGE, "", "")),
        (f"{GITLAB} CI_COMMIT_TAG=v1 CI_COMMIT_REF_NAME=v1", None, ("refs/tags/v1", MERGE, "", "")),
        (
            f"{REQUEST} CI_MERGE_REQUEST_SOURCE_PROJECT_ID=2 "
            "CI_MERGE_REQUEST_SOURCE_PROJECT_PATH=guest/app "
            f"CI_MERGE_REQUEST_SOURCE_BRANCH_SHA={HEAD} "
            f"CI_MERGE_REQUEST_TARGET_BRANCH_SHA={BASE}",
            None,
            ("guest:main", MERGE, HEAD, BASE),
        ),
        (f"{BUILDKITE} BUILDKITE_TAG=v1 BUILDKITE_BRANCH=v1", None, ("refs/tags/v1", HEAD, "", "")),
        (
            f"{BUILDKITE} BUILDKITE_BRANCH=main BUILDKITE_PULL_REQUEST=4 "
            "BUILDKITE_REPO=git@host:team/app.git "
            "BUILDKITE_PULL_REQUEST_REPO=https://host/guest/app.git",
            None,
            ("guest:main", HEAD, "", ""),
        ),
        (
            f"{BUILDKITE} BUILDKITE_BRANCH=fix BUILDKITE_PULL_REQUEST=4 "
            "BUILDKITE_REPO=git@host:team/app.git "
            "BUILDKITE_PULL_REQUEST_REPO=https://host/team/app",
            None,
            ("fix", HEAD, "", ""),
        ),
        (f"CIRCLECI=true CIRCLE_SHA1={HEAD} CIRCLE_TAG=v1", None, ("refs/tags/v1", HEAD, "", "")),
        (
            f"CIRCLECI=true CIRCLE_SHA1={HEAD} CIRCLE_BRANCH=main CIRCLE_PR_USERNAME=guest",
            None,
            ("guest:main", HEAD, "", ""),
        ),
        (f"{JENKINS} TAG_NAME=v1 BRANCH_NAME=v1", None, ("refs/tags/v1", HEAD, "", "")),
        (f"{JENKINS} CHANGE_BRANCH=main CHANGE_FORK=guest", None, ("guest:main", HEAD, "", "")),
    ],
)
def test_what_each_service_says(variables, event, expected, tmp_path):
    facts = cleaned(ci_facts(environ(variables, tmp_path, event)))
    assert (facts.branch, facts.commit, facts.origin.head, facts.origin.base) == expected


def test_the_checkout_outranks_the_variables(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit("Start")
    repo.git("switch", "-qc", "fix")
    head = repo.commit("Fix")
    repo.git("switch", "-q", "main")
    base = repo.commit("Move on")

    def filed(variables):
        facts = ci_facts(environ(variables, tmp_path), repo.path)
        return facts.branch, facts.commit, facts.origin.head, facts.origin.base

    push = f"GITLAB_CI=true CI_COMMIT_BRANCH=main CI_COMMIT_SHA={base}"
    assert filed(push) == ("main", base, "", "")
    assert filed("BUILDKITE=true BUILDKITE_COMMIT=HEAD BUILDKITE_BRANCH=main")[:2] == ("main", base)
    repo.git("switch", "-q", "fix")
    assert filed(push) == ("fix", head, "", "")
    repo.git("switch", "-q", "--detach")
    assert filed(push) == (f"detached/{head[:7]}", head, "", "")
    merge = repo.merge(base)
    request = (
        f"BUILDKITE=true BUILDKITE_PULL_REQUEST=4 BUILDKITE_BRANCH=fix BUILDKITE_COMMIT={head}"
    )
    assert filed(request) == ("fix", merge, head, base)
    assert filed(f"JENKINS_URL=x CHANGE_BRANCH=fix GIT_COMMIT={merge}") == (
        "fix",
        merge,
        head,
        base,
    )


class Pipeline:
    def __init__(self, folder):
        self.folder, self.store, self.jobs = folder, folder / "store", 0

    def job(self, name, *tests, total=2):
        self.jobs += 1
        index = name.partition(" ")[2].partition("/")[0]
        variables = environ(f"{GITLAB} CI_COMMIT_BRANCH=main CI_JOB_ID={self.jobs}", self.folder)
        variables |= {"CI_JOB_NAME": name, "CI_NODE_INDEX": index, "CI_NODE_TOTAL": str(total)}
        files = {f"{n}.xml": junit(test, start="") for n, test in enumerate(tests)}
        import_plan(plan([lay(self.folder / str(self.jobs), files)], environ=variables), self.store)
        return self.runs()

    def runs(self, store=None):
        history = History(store or self.store)
        return [(run.attempt, run.status, run.failed, run.passed) for run in history.runs]


def test_each_job_has_its_own_shards_and_a_retry_replaces_its_try(tmp_path):
    pipeline = Pipeline(tmp_path)
    assert pipeline.job("unit 1/2", "a", "b") == [(1, "INCOMPLETE", 0, 2)]
    assert pipeline.job("lint", "c", total=1) == [(1, "INCOMPLETE", 0, 3)]
    assert pipeline.job("unit 2/2", "!d") == [(1, "RED", 1, 3)]
    both = [(1, "RED", 1, 0), (2, "GREEN", 0, 4)]
    assert pipeline.job("unit 2/2", "d") == both
    # What format 1 has no column for still travels with its batch.
    archive(pipeline.store, datetime.now(UTC) + timedelta(days=1), tmp_path / "attic")
    assert (pipeline.runs(), pipeline.runs(tmp_path / "attic")) == ([], both)
    assert History(tmp_path / "attic").events() == []


def test_a_shard_named_by_a_flag_counts_once(tmp_path):
    for name, shard in (("a", 1), ("b", 1), ("c", 2)):
        lay(tmp_path, {f"{name}.xml": junit(name)})
        whyred(
            "import", f"{name}.xml", "--run-id=7", "--shards=2", f"--shard={shard}", cwd=tmp_path
        )
        assert History(tmp_path / "store").runs[0].complete == (shard == 2)


def test_a_report_that_a_cache_restored_joins_the_job_and_flips_no_more(tmp_path):
    now = datetime.now(UTC)
    old = junit("a", start=(now - timedelta(days=3)).isoformat()).replace(
        "</testcase>", '<flakyFailure message="x"/></testcase>'
    )
    assert "flakyFailure" in old
    reports = lay(tmp_path / "out", {"old.xml": old, "new.xml": junit("b", start=now.isoformat())})
    import_plan(plan([reports], environ=environ(GITLAB, tmp_path)), tmp_path / "store")
    [run] = History(tmp_path / "store").runs
    assert (run.id, run.passed, run.retried) == ("9", 2, 0)
    assert now - run.started_at < timedelta(minutes=1)


def test_a_merge_that_the_clone_lacks_is_read_as_its_head_and_base(tmp_path):
    project = Project(tmp_path)
    project.nights()
    project.repo.git("switch", "-qc", "fix")
    head = project.touch_docs()
    project.repo.git("switch", "-q", "main")
    base = project.change("price")
    project.night(
        price=wrong(), facts={"branch": "fix", "commit": MERGE, "head": head, "base": base}
    )
    triage = project.triage()
    assert triage.failures[0].next_steps[0].command == f"git show {base[:12]}"
    assert f"the head of that merge, {head[:7]}" in triage.warnings[0]
