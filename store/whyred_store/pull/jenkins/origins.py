"""Which code a build tested, of all that it checked out."""

from __future__ import annotations

import re

from whyred_store.pull.access import split_remote
from whyred_store.pull.jenkins.builds import Action, Build, Revision
from whyred_store.records import Origin, RunFacts
from whyred_store.refs import TAG, branch_name


def repository(address: str | None) -> str:
    """Only the name, since Jenkins may clone a mirror, and the user a fork."""
    return split_remote(address or "")[1].rpartition("/")[2].lower()


def repositories(checkout: Action) -> set[str]:
    return set(map(repository, checkout.remote_urls)) - {""}


def tested_code(build: Build, project: str, branch: str) -> RunFacts:
    """Shared libraries are checked out too. `project` and `branch`, where known, tell which."""
    checkouts = [each for each in build.checkouts if not project or project in repositories(each)]
    checkouts = [each for each in checkouts if branch and _branch(each) == branch] or checkouts
    if len({_revision(each).sha for each in checkouts}) != 1:
        return RunFacts(branch=branch)
    checkout = checkouts[0]
    commit = _revision(checkout).sha
    # For a pull request, the commit is a merge that was made on the agent.
    own = (b for b in checkout.builds_by_branch_name.values() if b.build_number == build.number)
    heads = {each.marked.sha for each in own if each.marked}
    head = heads.pop() if len(heads) == 1 and commit not in heads else ""
    return RunFacts(commit=commit, branch=branch or _branch(checkout), origin=Origin(head=head))


def _revision(checkout: Action) -> Revision:
    return checkout.last_built_revision or Revision()


def _branch(checkout: Action) -> str:
    name = next((each.name for each in _revision(checkout).branch if each.name), "")
    return branch_name(re.sub(r"^(?:refs/remotes/)?origin/tags/", TAG, name))
