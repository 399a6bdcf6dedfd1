"""Jenkins as a `Service`. `access` settles whom to ask, and `builds` asks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote, unquote

from whyred_store.errors import WhyredError
from whyred_store.pull.jenkins.builds import Item, list_builds, read_item
from whyred_store.pull.jenkins.fetching import BuildFetch, FoundBuild
from whyred_store.pull.jenkins.origins import repositories, repository, tested_code
from whyred_store.pull.loop import Fetched, Id, ListedRun, PullLedger, Wanted
from whyred_store.refs import TAG
from whyred_store.text import clean
from whyred_store.web import Api, GoneError


class Jenkins:
    event_kind = "jenkins-pull"

    def __init__(self, api: Api, origin: str) -> None:
        """`origin` is the checkout's, to tell the project's commit from a shared library's."""
        self._api, self._repository = api, repository(origin)
        self._found: dict[Id, FoundBuild] = {}

    def find_runs(self, wanted: Wanted) -> list[ListedRun]:
        since = datetime.now(UTC) - timedelta(days=wanted.days)
        for path, job, branch in self._jobs(wanted.branch, since):
            builds = list(list_builds(self._api, path, job, since))
            cloned = {name for b in builds for each in b.checkouts for name in repositories(each)}
            own = self._repository if self._repository in cloned else ""
            project = job.full_name.rpartition("/")[0] if job.branch else job.full_name
            for build in builds:
                code = tested_code(build, own, branch)
                found = FoundBuild(build, f"{path}{build.number}/", job.full_name, project, code)
                # A build that failed to check out names no branch, and must not be lost for that.
                is_chosen = not wanted.branch or code.branch in ("", wanted.branch)
                if is_chosen and build.result != "NOT_BUILT":
                    self._found[found.listed.id] = found
        return [found.listed for found in self._found.values()]

    def fetch(self, run: ListedRun, wanted: Wanted, ledger: PullLedger, folder: Path) -> Fetched:
        found = self._found[run.id]
        fetched = BuildFetch(self._api, found, wanted, ledger, folder).make()
        if len(found.build.checkouts) > 1 and not found.code.commit and fetched.batches:
            fetched.warnings.append(
                f"Run {clean(str(run.id))} checked out several commits, so none is stored as the "
                "tested one. Pull in a checkout of the project, whose `origin` tells them apart."
            )
        return fetched

    def _jobs(self, branch: str, since: datetime) -> Iterator[tuple[str, Item, str]]:
        """The named job, or those of a multibranch project, each with its path and branch."""
        item = read_item(self._api, "")
        if item.all_builds is not None:
            yield "", item, item.branch
            return
        if not item.is_multibranch:
            names = ", ".join(job.name for job in item.jobs[:20]) or "none"
            raise WhyredError(
                clean(f"{item.full_name} is a folder. Give --project one of its jobs: {names}.")
            )
        for child in item.jobs:
            name = TAG * (child.name in item.tags) + unquote(child.name)
            if branch in ("", name) and child.last_build and child.last_build.started_at >= since:
                path = f"job/{quote(child.name, safe='')}/"
                with suppress(GoneError):  # its branch was deleted meanwhile
                    yield path, read_item(self._api, path), name
