"""Run facts from the variables of the CI service that whyred runs in."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from whyred_store.ingest.github_facts import fork_prefix
from whyred_store.readers.values import text, whole
from whyred_store.records import Environment, RunFacts

Variables = Mapping[str, str]


def ci_facts(environ: Variables) -> RunFacts:
    """Machine names are left out: they change on every run, so they explain nothing."""
    variables = defaultdict(str, environ)
    for marker, service in _SERVICES.items():
        if variables[marker].lower() not in ("", "false"):
            return service(variables)
    return RunFacts()


def _github(env: Variables) -> RunFacts:
    commit = env["GITHUB_SHA"]
    branch = "" if env["GITHUB_REF_TYPE"] == "tag" else env["GITHUB_REF_NAME"]
    if not branch and env["GITHUB_REF"].startswith("refs/heads/"):
        branch = env["GITHUB_REF"]
    event: object = None
    with suppress(OSError, ValueError, RecursionError):
        event = json.loads(Path(env["GITHUB_EVENT_PATH"]).read_bytes())
    if env["GITHUB_HEAD_REF"] or text(event, "pull_request", "head", "sha"):
        # GITHUB_SHA is then a merge commit that no clone has.
        commit = text(event, "pull_request", "head", "sha")
        branch = env["GITHUB_HEAD_REF"] or text(event, "pull_request", "head", "ref")
        head = text(event, "pull_request", "head", "repo", "full_name")
        branch = fork_prefix(head, env["GITHUB_REPOSITORY"]) + branch
    run = env["GITHUB_RUN_ID"]
    server, repository = env["GITHUB_SERVER_URL"], env["GITHUB_REPOSITORY"]
    return RunFacts(
        id=run,
        attempt=whole(env["GITHUB_RUN_ATTEMPT"]),
        suite=env["GITHUB_WORKFLOW"],
        commit=commit,
        branch=branch,
        url=f"{server}/{repository}/actions/runs/{run}" if server and repository and run else "",
        environment=Environment(
            os=env["RUNNER_OS"].lower(),
            runner=env["ImageOS"],
            image=":".join(filter(None, (env["ImageOS"], env["ImageVersion"]))),
        ),
    )


def _gitlab(env: Variables) -> RunFacts:
    tags = env["CI_RUNNER_TAGS"].strip("[]").replace('"', "").split(",")
    return RunFacts(
        id=env["CI_PIPELINE_ID"],
        commit=env["CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"] or env["CI_COMMIT_SHA"],
        branch=env["CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"]
        or env["CI_COMMIT_BRANCH"]
        or ("" if env["CI_COMMIT_TAG"] else env["CI_COMMIT_REF_NAME"]),
        shards=_shards(env["CI_NODE_TOTAL"]),
        url=env["CI_PIPELINE_URL"],
        environment=Environment(
            os=env["CI_RUNNER_EXECUTABLE_ARCH"].partition("/")[0],
            labels=tuple(filter(None, map(str.strip, tags))),
            image=env["CI_JOB_IMAGE"],
        ),
    )


def _buildkite(env: Variables) -> RunFacts:
    retries = whole(env["BUILDKITE_RETRY_COUNT"])
    return RunFacts(
        id=_numbered(env["BUILDKITE_PIPELINE_SLUG"], env["BUILDKITE_BUILD_NUMBER"])
        or env["BUILDKITE_BUILD_ID"],
        attempt=None if retries is None else retries + 1,
        commit="" if env["BUILDKITE_COMMIT"] == "HEAD" else env["BUILDKITE_COMMIT"],
        branch=env["BUILDKITE_BRANCH"],
        shards=_shards(env["BUILDKITE_PARALLEL_JOB_COUNT"]),
        url=env["BUILDKITE_BUILD_URL"],
        environment=Environment(runner=env["BUILDKITE_AGENT_META_DATA_QUEUE"]),
    )


def _circleci(env: Variables) -> RunFacts:
    return RunFacts(
        id=env["CIRCLE_WORKFLOW_ID"] or env["CIRCLE_BUILD_NUM"],
        commit=env["CIRCLE_SHA1"],
        branch=env["CIRCLE_BRANCH"],
        shards=_shards(env["CIRCLE_NODE_TOTAL"]),
        url=env["CIRCLE_BUILD_URL"],
    )


def _jenkins(env: Variables) -> RunFacts:
    return RunFacts(
        id=_numbered(env["JOB_NAME"], env["BUILD_NUMBER"]) or env["BUILD_TAG"],
        commit=env["ghprbActualCommit"] or env["GIT_COMMIT"],
        branch=env["CHANGE_BRANCH"]
        or env["ghprbSourceBranch"]
        or env["BRANCH_NAME"]
        or env["GIT_BRANCH"].removeprefix("refs/remotes/").removeprefix("origin/"),
        url=env["BUILD_URL"],
        environment=Environment(
            labels=tuple(name for name in env["NODE_LABELS"].split() if name != env["NODE_NAME"])
        ),
    )


def _numbered(name: str, number: str) -> str:
    return f"{name}-{number}".lstrip("-") if number else ""


def _shards(total: str) -> int | None:
    count = whole(total)
    return count if count and count > 1 else None


_SERVICES: dict[str, Callable[[Variables], RunFacts]] = {
    "GITHUB_ACTIONS": _github,
    "GITLAB_CI": _gitlab,
    "BUILDKITE": _buildkite,
    "CIRCLECI": _circleci,
    "JENKINS_URL": _jenkins,
}
