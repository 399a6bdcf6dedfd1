"""GitHub Actions as a `Service`. `access` settles whom to ask, and `actions` asks."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from whyred_store.errors import WhyredError
from whyred_store.pull.github.actions import Workflow, WorkflowRun, list_runs, list_workflows
from whyred_store.pull.github.fetching import WorkflowFetch
from whyred_store.pull.loop import Fetched, Id, ListedRun, PullLedger, Wanted
from whyred_store.web import Api


class GitHub:
    event_kind = "github-pull"

    def __init__(self, api: Api) -> None:
        self._api = api
        self._names: dict[Id, str] = {}
        self._runs: dict[Id, WorkflowRun] = {}

    def find_runs(self, wanted: Wanted) -> list[ListedRun]:
        now, workflows = datetime.now(UTC), list_workflows(self._api)
        # A run's own `name` can be its title, which changes with every commit.
        self._names = {workflow.id: workflow.name for workflow in workflows}
        paths = [f"workflows/{each.id}/runs" for each in _choose(workflows, wanted.workflows)]
        query = {"branch": wanted.branch.rpartition(":")[2]} if wanted.branch else {}
        period = now - timedelta(days=wanted.days), now + timedelta(hours=1)
        if wanted.is_own_run_only:
            own = self._api.one(f"runs/{wanted.own_run}", WorkflowRun)
            self._runs = {own.id: own}
            return [own.listed]
        for path in paths or ["runs"]:
            self._runs |= {run.id: run for run in list_runs(self._api, path, query, *period)}
        return [run.listed for run in self._runs.values() if wanted.branch in ("", run.branch)]

    def fetch(self, run: ListedRun, wanted: Wanted, ledger: PullLedger, folder: Path) -> Fetched:
        whole = self._runs[run.id]
        suite = wanted.suite or self._names.get(run.workflow) or whole.name or ""
        return WorkflowFetch(self._api, whole, suite, wanted, ledger, folder).make()


def _choose(workflows: Sequence[Workflow], names: Sequence[str]) -> list[Workflow]:
    for name in names:
        if not any(workflow.answers_to(name) for workflow in workflows):
            known = ", ".join(sorted({workflow.name for workflow in workflows})) or "none"
            raise WhyredError(f"No workflow is called {name!r}. The project's are: {known}.")
    return [workflow for workflow in workflows if any(map(workflow.answers_to, names))]
