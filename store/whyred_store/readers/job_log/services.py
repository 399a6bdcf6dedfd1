"""The marks that each CI service puts in a job's log."""

from __future__ import annotations

import re
from datetime import datetime
from typing import NamedTuple

from whyred_store import refs
from whyred_store.readers.job_log.github_runner import runner_in
from whyred_store.readers.values import moment
from whyred_store.records import RunFacts


class Service(NamedTuple):
    """Patterns. Those after `sign` each match a whole line, once the wrapping is off."""

    name: str = ""
    #: Found near the start of its logs, as they are.
    sign: str = ""
    #: A step begins, or has ended well, or has failed. The group, if any, is its name.
    begins: str = ""
    passes: str = ""
    fails: str = ""
    #: What follows is tidying up.
    tidies: str = ""
    #: The job has ended: well unless a step failed, or badly.
    ends: str = ""
    ends_badly: str = ""
    #: Its own chatter.
    noise: str = ""


#: Stands before a command that Travis itself ran. Tools echo theirs with `$` too.
TRAVIS_STEP = "\u2402"
NO_SERVICE = Service()
SERVICES = (
    Service(
        "github",
        r"##\[(?:group|error|section)\]|(?m:^\ufeff?\d{4}-[\d-]+T[\d:.]+Z Current runner version)"
        r"|(?m:^[^\t\n]+\t[^\t\n]+\t\ufeff?\d{4}-[\d-]+T[\d:.]+Z )",
        begins=r"##\[group\]Run (.*)",
        fails=r"##\[error\](?:Process completed with exit code|The (?:action|operation|job|runner"
        r"|hosted runner|self-hosted runner)\b).*",
        tidies=r"Post job cleanup\.",
        ends=r"Cleaning up orphan processes",
        noise=r"##\[(?:endgroup|debug|warning|notice|start-action|end-action)\b.*",
    ),
    Service(
        "travis",
        r"travis_(?:fold|time):",
        begins=rf"{TRAVIS_STEP}\$ (.*)",
        passes=r'(?:The command "(.*)|.*)" exited with 0\.',
        fails=r'(?:The command "(.*)|.*)" (?:failed and )?exited with [1-9]\d*(?: during .*|\.)',
        tidies=r"store build cache",
        ends=r".{0,9}Done\. Your build exited with 0\.",
        ends_badly=r".{0,9}Done\. Your build exited with [1-9].*|Your build has been stopped\."
        r"|No output has been received in the last.*|The job exceeded the maximum .*",
    ),
    Service(
        "gitlab",
        r"Running with gitlab-(?:ci-multi-)?runner|section_start:\d+:",
        begins=r"\$ (.*)",
        tidies=r"Running after[_ ]script.*|Uploading artifacts for .*|Saving cache for .*"
        r"|Cleaning up (?:project directory and )?file based variables",
        ends=r"Job succeeded",
        ends_badly=r"ERROR: Job failed.*",
    ),
    Service(
        "jenkins",
        r"(?m)^(?:\[[\d:.TZ-]+\] |[\d:]{8} +)?(?:Started by |Running as SYSTEM|\[Pipeline\] )",
        begins=r"Started by .*",
        tidies=r"\[Pipeline\] \{ \(Declarative: Post Actions\)",
        ends=r"Finished: SUCCESS",
        ends_badly=r"Finished: (?:FAILURE|UNSTABLE|ABORTED|NOT_BUILT)",
        noise=r'\[Pipeline\].*|Stage ".*" skipped due to .*',
    ),
    Service(
        "buildkite",
        r"\x1b_bk;t=|(?m:^~~~ (?:Preparing|Running) )",
        begins=r"\$ (.*)",
        fails=r"\W{0,4}Error: The command (?:exited with status|was interrupted).*",
        tidies=r"~~~ (?:Running .*(?:post-command|pre-exit) hook|Uploading artifacts)",
        noise=r"~~~ .*|\^\^\^ \+\+\+",
    ),
)

_COMMIT = re.compile(
    r"git(?:\.exe\"?)? log -1 --format=['\"]?%H.*\n(?:.*Z )?'?([0-9a-f]{40})"  # actions/checkout
    r"|\$ git checkout -qf ([0-9a-f]{40})|Checking out (?:Revision )?([0-9a-f]{8,40}) (?:\(|as )"
)
_BRANCH = re.compile(
    r"(?:git.* checkout .*refs/remotes/|fetch origin \+refs/)(pull/\d+)/(?:merge|head)"
    r"|git.* checkout .* -B (\S+) refs/remotes/|git clone .*--branch=(\S+)"
    r"|Checking out Revision \w+ \(([^\s,)]+)\)|as detached HEAD \(ref is (\S+)\)"
)
_START = re.compile(
    r"(?m)(?:^|\t)[\ufeff\[]?(\d{4}-\d\d-\d\dT[\d:.]+Z)|:start=(\d{10})|_start:(\d{10})|_bk;t=(\d{10})"
)


def service_of(head: str) -> Service:
    """The one whose sign comes first, since a job's output may quote another's."""
    found = ((match.start(), each) for each in SERVICES if (match := re.search(each.sign, head)))
    return min(found, default=(0, NO_SERVICE))[1]


def start_in(head: str) -> datetime | None:
    found = _START.search(head) if service_of(head).name else None
    return moment(found[1] or int(found[found.lastindex or 0])) if found else None


def facts_in(head: str) -> RunFacts:
    """What the service's own checkout and set-up printed."""
    if not service_of(head).name:
        return RunFacts()
    commits = {found[found.lastindex or 0] for found in _COMMIT.finditer(head)}
    branches = [found[found.lastindex or 0] for found in _BRANCH.finditer(head)]
    pulls = [branch for branch in branches if branch.startswith("pull/")]
    return RunFacts(
        # With several repositories checked out, any of them may be the one that was tested.
        commit=commits.pop() if len(commits) == 1 else "",
        branch=refs.branch_name(next(iter(pulls + branches), "")),
        started_at=start_in(head),
        environment=runner_in(head),
    )
