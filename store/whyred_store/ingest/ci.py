"""Run facts from the variables of the CI service that whyred runs in."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from whyred_store import git
from whyred_store.ingest.github_facts import fork_prefix, github_facts
from whyred_store.readers.values import at, text, whole
from whyred_store.records import CI_MARKS, Environment, Origin, RunFacts, overlay
from whyred_store.refs import TAG, sha

Variables = Mapping[str, str]


class _Told(NamedTuple):
    """What a service says of its job."""

    facts: RunFacts
    #: The job is for a pull request, whose branch stands whatever it checked out.
    is_request: bool = False
    #: A checkout of this commit says nothing, as the reports were made elsewhere.
    idle_at: str = ""


def ci_facts(environ: Variables, checkout: Path | None = None) -> RunFacts:
    """Machine names are left out: they change on every run, so they explain nothing."""
    variables = defaultdict(str, environ)
    for marker, service in _SERVICES.items():
        if variables[marker].lower() not in ("", "false"):
            told = service(variables)
            return _as_checked_out(told, checkout) if checkout else told.facts
    return RunFacts()


def without_remote(facts: RunFacts, checkout: Path | None) -> RunFacts:
    """Jenkins puts the remote's name before the branch's. Only the checkout can tell them apart."""
    remote, _, name = facts.branch.partition("/")
    with suppress(git.GitError, OSError):
        if checkout and name and remote not in ("refs", "origin"):
            is_remote = remote in git.run(checkout, "remote").split()
            return replace(facts, branch=name) if is_remote else facts
    return facts


def _as_checked_out(told: _Told, checkout: Path) -> RunFacts:
    """A job can check out anything, so its HEAD outranks every variable."""
    facts, origin = told.facts, told.facts.origin
    try:
        tested, branch = git.run(checkout, "rev-parse", "HEAD", "--abbrev-ref", "HEAD").split()
        # From the object itself, since a shallow clone's log hides the parents.
        header, _, message = git.run(checkout, "cat-file", "commit", tested).partition("\n\n")
    except (git.GitError, OSError):
        return facts
    if tested == told.idle_at:
        return facts
    parents = re.findall(r"^parent (\w+)$", header, re.MULTILINE)
    named = sha(origin.head or facts.commit)
    if told.is_request and len(parents) == 2 and re.match(r"Merge commit '\w+' into HEAD", message):
        named = parents[0]  # Jenkins merges the base into the head, and names only the merge
    others = [parent for parent in parents if not parent.startswith(named)]
    if told.is_request and len(parents) == 2 and len(others) == 1:
        return replace(facts, commit=tested, origin=replace(origin, head=named, base=others[0]))
    if tested == facts.commit and tested != origin.head:
        return facts
    if not told.is_request and not tested.startswith(named):
        facts = replace(facts, branch=f"detached/{tested[:7]}" if branch == "HEAD" else branch)
    return replace(facts, commit=tested, origin=replace(origin, head=""))


def _github(env: Variables) -> _Told:
    event: object = None
    with suppress(OSError, ValueError, RecursionError):
        event = json.loads(Path(env["GITHUB_EVENT_PATH"]).read_bytes())
    run, server, project = (
        env[f"GITHUB_{name}"] for name in ("RUN_ID", "SERVER_URL", "REPOSITORY")
    )
    job = RunFacts(
        id=run,
        attempt=whole(env["GITHUB_RUN_ATTEMPT"]),
        suite=env["GITHUB_WORKFLOW"],
        url=f"{server}/{project}/actions/runs/{run}" if server and project and run else "",
        environment=Environment(
            os=env["RUNNER_OS"].lower(),
            runner=env["ImageOS"],
            image=":".join(filter(None, (env["ImageOS"], env["ImageVersion"]))),
        ),
    )
    code = _github_code(env, event)
    return code._replace(facts=overlay(job, code.facts))


def _github_code(env: Variables, event: object) -> _Told:
    """For several events, GITHUB_SHA and the ref are only those of the workflow's file."""
    commit, project = env["GITHUB_SHA"], env["GITHUB_REPOSITORY"]
    head, base = (at(event, "pull_request", side) for side in ("head", "base"))
    if env["GITHUB_HEAD_REF"] or head:
        branch = env["GITHUB_HEAD_REF"] or text(head, "ref")
        is_deleted = isinstance(head, dict) and head.get("repo", "") is None
        source = "deleted-fork" if is_deleted else text(head, "repo", "full_name")
        branch = fork_prefix(source, project) + branch
        origin = Origin(head=text(head, "sha"), base=text(base, "sha"))
        if env["GITHUB_EVENT_NAME"] == "pull_request_target":
            commit = origin.head
        return _Told(RunFacts(commit=commit, branch=branch, origin=origin), True)
    if at(event, "issue", "pull_request") is not None:
        return _Told(RunFacts(branch=f"refs/pull/{text(event, 'issue', 'number')}/head"), True)
    if isinstance(run := at(event, "workflow_run"), dict):
        tested = github_facts([{"repository": {"full_name": project}} | run])
        origin = replace(tested.origin, job=text(run, "name"))
        facts = RunFacts(commit=tested.commit, branch=tested.branch, origin=origin)
        return _Told(facts, text(run, "event").startswith("pull_request"), commit)
    name = env["GITHUB_REF_NAME"]
    branch = env["GITHUB_REF"] or (TAG + name if env["GITHUB_REF_TYPE"] == "tag" else name)
    before = sha(text(event, "merge_group", "base_sha") or text(event, "before"))
    return _Told(RunFacts(commit=commit, branch=branch, origin=Origin(base=before)))


def _gitlab(env: Variables) -> _Told:
    def request(name: str) -> str:
        return env[f"CI_MERGE_REQUEST_{name}"] or env[f"CI_EXTERNAL_PULL_REQUEST_{name}"]

    source = request("SOURCE_PROJECT_PATH") or request("SOURCE_REPOSITORY")
    target = request("PROJECT_PATH") or request("TARGET_REPOSITORY")
    if request("SOURCE_PROJECT_ID") not in ("", request("PROJECT_ID")):
        source, target = source or "fork", "upstream"
    branch = request("SOURCE_BRANCH_NAME")
    commit, head = env["CI_COMMIT_SHA"], request("SOURCE_BRANCH_SHA")
    base = request("TARGET_BRANCH_SHA") or request("DIFF_BASE_SHA") or env["CI_COMMIT_BEFORE_SHA"]
    shards = _shards(env["CI_NODE_TOTAL"])
    tags = env["CI_RUNNER_TAGS"].strip("[]").replace('"', "").split(",")
    facts = RunFacts(
        id=env["CI_PIPELINE_ID"],
        commit=commit,
        branch=(branch and fork_prefix(source, target) + branch)
        or _tag(env["CI_COMMIT_TAG"])
        or env["CI_COMMIT_BRANCH"]
        or env["CI_COMMIT_REF_NAME"],
        shards=shards,
        url=env["CI_PIPELINE_URL"],
        environment=Environment(
            os=env["CI_RUNNER_EXECUTABLE_ARCH"].partition("/")[0],
            labels=tuple(filter(None, map(str.strip, tags))),
            image=env["CI_JOB_IMAGE"],
        ),
        origin=Origin(
            head="" if head == commit else head,
            base=sha(base),
            job=re.sub(r" \d+/\d+$|: \[.*\]$", "", env["CI_JOB_NAME"])
            if shards
            else env["CI_JOB_NAME"],
            shards=_shard(env["CI_NODE_INDEX"], shards),
            # A retry is a new job with a higher id. Only new servers count them.
            retry=whole(env["CI_JOB_RETRY_COUNT"] or env["CI_JOB_ID"]),
        ),
    )
    return _Told(facts, bool(branch))


def _buildkite(env: Variables) -> _Told:
    is_request = env["BUILDKITE_PULL_REQUEST"] not in ("", "false")
    branch, commit = env["BUILDKITE_BRANCH"], sha(env["BUILDKITE_COMMIT"])
    if is_request and ":" not in branch:
        source, target = (_project(env[f"BUILDKITE_{n}"]) for n in ("PULL_REQUEST_REPO", "REPO"))
        # Nothing asks to be merged into itself, so a branch of that name is a fork's.
        if branch == env["BUILDKITE_PULL_REQUEST_BASE_BRANCH"]:
            source, target = source or "fork", "upstream"
        branch = fork_prefix(source, target) + branch
    is_merged = is_request and env["BUILDKITE_PULL_REQUEST_USING_MERGE_REFSPEC"] == "true"
    shards = _shards(env["BUILDKITE_PARALLEL_JOB_COUNT"])
    step = env["BUILDKITE_STEP_ID"] or env["BUILDKITE_STEP_KEY"]
    facts = RunFacts(
        id=_numbered(env["BUILDKITE_PIPELINE_SLUG"], env["BUILDKITE_BUILD_NUMBER"])
        or env["BUILDKITE_BUILD_ID"],
        commit=commit,
        branch=_tag(env["BUILDKITE_TAG"]) or branch,
        shards=shards,
        url=env["BUILDKITE_BUILD_URL"],
        environment=Environment(runner=env["BUILDKITE_AGENT_META_DATA_QUEUE"]),
        origin=Origin(
            head=commit if is_merged else "",
            base=sha(env["BUILDKITE_MERGE_QUEUE_BASE_COMMIT"]),
            job=step if shards else step + env["BUILDKITE_LABEL"],
            shards=_shard(env["BUILDKITE_PARALLEL_JOB"], shards),
            retry=whole(env["BUILDKITE_RETRY_COUNT"]),
        ),
    )
    return _Told(facts, is_request)


def _circleci(env: Variables) -> _Told:
    fork, shards = env["CIRCLE_PR_USERNAME"], _shards(env["CIRCLE_NODE_TOTAL"])
    facts = RunFacts(
        id=env["CIRCLE_WORKFLOW_ID"] or env["CIRCLE_BUILD_NUM"],
        commit=env["CIRCLE_SHA1"],
        branch=_tag(env["CIRCLE_TAG"]) or f"{fork}:" * bool(fork) + env["CIRCLE_BRANCH"],
        shards=shards,
        url=env["CIRCLE_BUILD_URL"],
        origin=Origin(job=env["CIRCLE_JOB"], shards=_shard(env["CIRCLE_NODE_INDEX"], shards)),
    )
    return _Told(facts, bool(fork or env["CIRCLE_PULL_REQUEST"]))


def _jenkins(env: Variables) -> _Told:
    branch = env["CHANGE_BRANCH"] or env["ghprbSourceBranch"]
    fork = env["CHANGE_FORK"].partition("/")[0]
    if branch and branch == (env["CHANGE_TARGET"] or env["ghprbTargetBranch"]):
        fork = fork or env["ghprbPullAuthorLogin"] or "fork"
    head, commit = env["ghprbActualCommit"], env["GIT_COMMIT"]
    facts = RunFacts(
        id=_numbered(env["JOB_NAME"], env["BUILD_NUMBER"]) or env["BUILD_TAG"],
        commit=commit or head,
        branch=(branch and f"{fork}:" * bool(fork) + branch)
        or _tag(env["TAG_NAME"])
        or env["BRANCH_NAME"]
        or re.sub(r"^(?:refs/remotes/)?origin/tags/", TAG, env["GIT_BRANCH"]),
        url=env["BUILD_URL"],
        environment=Environment(
            labels=tuple(name for name in env["NODE_LABELS"].split() if name != env["NODE_NAME"])
        ),
        origin=Origin(head="" if head == commit else head, job=env["JOB_NAME"]),
    )
    return _Told(facts, bool(branch or env["CHANGE_ID"]))


def _numbered(name: str, number: str) -> str:
    return f"{name}-{number}".lstrip("-") if number else ""


def _tag(name: str) -> str:
    return name and TAG + name


def _project(address: str) -> str:
    """OWNER/NAME, from any spelling of a clone's address."""
    return "/".join(re.split("[:/]", address.lower().removesuffix(".git"))[-2:])


def _shards(total: str) -> int | None:
    count = whole(total)
    return count if count and count > 1 else None


def _shard(index: str, shards: int | None) -> tuple[str, ...]:
    return (index,) if index and shards else ()


_SERVICES = dict(zip(CI_MARKS, (_github, _gitlab, _buildkite, _circleci, _jenkins), strict=True))
