"""Jobs, builds and test reports, with the fields that whyred uses."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from typing import Annotated
from urllib.parse import unquote

from msgspec import Meta, Struct, field

from whyred_store.pull.results import Detail, Result
from whyred_store.web import Api

_PAGE = 100
# Without `tree` Jenkins loads far more than is asked for, and some servers ban who omits it.
_ACTIONS = (
    "actions[totalCount,remoteUrls,lastBuiltRevision[SHA1,branch[name]],"
    "buildsByBranchName[buildNumber,marked[SHA1]]]"
)
_ITEM = (
    "name,fullName,property[_class],jobs[name,lastBuild[timestamp]],views[name,jobs[name]],"
    f"allBuilds[number,url,result,building,inProgress,timestamp,{_ACTIONS}]"
)
_SUITES = (
    "suites[name,enclosingBlockNames,cases[className,name,status,duration,errorDetails,"
    "errorStackTrace,skippedMessage,stdout,stderr,flakyFailures[message,stackTrace],"
    "rerunFailures[message,stackTrace]]]"
)
REPORT = f"testReport/api/json?tree={_SUITES},childReports[child[url],result[{_SUITES}]]"


class _Record(Struct, frozen=True, rename="camel"):
    pass


class Named(_Record, frozen=True):
    name: str | None = None


class Revision(_Record, frozen=True):
    sha: str = field(name="SHA1", default="")
    branch: list[Named] = []


class BranchBuild(_Record, frozen=True):
    build_number: int = 0
    marked: Revision | None = None


class Action(_Record, frozen=True):
    """What one plugin knows of a build: a checkout, a test report, or nothing of use."""

    total_count: int | None = None
    remote_urls: list[str | None] = []
    last_built_revision: Revision | None = None
    builds_by_branch_name: dict[str, BranchBuild] = {}


class Dated(_Record, frozen=True):
    #: In milliseconds.
    timestamp: Annotated[int, Meta(ge=0, lt=10**14)]

    @property
    def started_at(self) -> datetime:
        return datetime.fromtimestamp(self.timestamp / 1000, UTC)


class Build(Dated, frozen=True):
    number: int
    url: str = ""
    result: str | None = None
    building: bool = False
    in_progress: bool = False
    actions: list[Action | None] = []

    @property
    def is_finished(self) -> bool:
        return bool(self.result) and not self.building and not self.in_progress

    @property
    def has_report(self) -> bool:
        return any(action and action.total_count for action in self.actions)

    @property
    def checkouts(self) -> list[Action]:
        return [action for action in self.actions if action and action.last_built_revision]


class Child(_Record, frozen=True):
    name: str
    last_build: Dated | None = None


class View(Named, frozen=True):
    jobs: list[Named] = []


class Typed(_Record, frozen=True):
    kind: str = field(name="_class", default="")


class Item(Typed, frozen=True, kw_only=True):
    """A job with a page of its builds, or a folder or multibranch project with its jobs."""

    name: str
    full_name: str
    properties: list[Typed | None] = field(name="property", default_factory=list)
    jobs: list[Child] = []
    views: list[View] = []
    all_builds: list[Build] | None = None

    @property
    def is_multibranch(self) -> bool:
        return "multibranch" in self.kind.lower()

    @property
    def branch(self) -> str:
        """Empty unless it is a job of a multibranch project."""
        kinds = (each.kind for each in self.properties if each)
        return unquote(self.name) if any(k.endswith("BranchJobProperty") for k in kinds) else ""

    @property
    def tags(self) -> set[str | None]:
        return {job.name for view in self.views if view.name == "tags" for job in view.jobs}


class Try(_Record, frozen=True):
    message: str | None = None
    stack_trace: str | None = None


class ReportedCase(_Record, frozen=True):
    status: str
    class_name: str | None = None
    name: str | None = None
    duration: float | None = None
    error_details: str | None = None
    error_stack_trace: str | None = None
    skipped_message: str | None = None
    stdout: str | None = None
    stderr: str | None = None
    flaky_failures: list[Try] | None = None
    rerun_failures: list[Try] | None = None

    @property
    def result(self) -> Result:
        details = []
        if self.status == "SKIPPED":
            details.append(Detail("skipped", message=self.skipped_message))
        elif self.status not in ("PASSED", "FIXED"):
            details.append(Detail("failure", self.error_stack_trace, self.error_details))
        tries = {"flakyFailure": self.flaky_failures, "rerunFailure": self.rerun_failures}
        details += [
            Detail(tag, t.stack_trace, t.message) for tag in tries for t in tries[tag] or ()
        ]
        if details:
            details += [Detail("system-out", self.stdout), Detail("system-err", self.stderr)]
        return Result(self.class_name, self.name, self.duration, details)


class ReportedSuite(_Record, frozen=True):
    name: str | None = None
    #: The stages around it, innermost first.
    enclosing_block_names: list[str] | None = None
    cases: list[ReportedCase] = []


class ChildBuild(_Record, frozen=True):
    url: str = ""


class ChildReport(_Record, frozen=True):
    child: ChildBuild | None = None
    result: ParsedReport | None = None


class ParsedReport(_Record, frozen=True):
    suites: list[ReportedSuite] = []
    child_reports: list[ChildReport] = []

    def placed(self, within: str = "") -> Iterator[tuple[str, ReportedSuite]]:
        """Each suite with its stages, or with the module or matrix cell that ran it."""
        for suite in self.suites:
            yield " ".join([within, *reversed(suite.enclosing_block_names or ())]).strip(), suite
        for each in self.child_reports:
            steps = each.child.url.rstrip("/").split("/") if each.child else []
            # The address ends in the child's name and its build's number.
            yield from each.result.placed(unquote("".join(steps[-2:-1]))) if each.result else ()


def read_item(api: Api, path: str, start: int = 0) -> Item:
    return api.one(f"{path}api/json?tree={_ITEM}{{{start},{start + _PAGE}}}", Item)


def list_builds(api: Api, path: str, job: Item, since: datetime) -> Iterator[Build]:
    """`job` holds the first page. A build that starts meanwhile makes another come twice."""
    seen: set[int] = set()
    for start in count(_PAGE, _PAGE):
        page = job.all_builds or []
        yield from (build for build in page if build.started_at >= since)
        numbers = {build.number for build in page}
        if len(page) < _PAGE or page[-1].started_at < since or numbers <= seen:
            return
        seen |= numbers
        job = read_item(api, path, start)
