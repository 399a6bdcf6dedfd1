"""GitLab CI as a `Service`. `access` settles whom to ask, and `pipelines` asks."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from functools import cache, partial
from pathlib import Path

from whyred_store.pull.gitlab.fetching import PipelineFetch
from whyred_store.pull.gitlab.pipelines import Pipeline, list_pipelines, source_branch
from whyred_store.pull.loop import Fetched, Id, ListedRun, PullLedger, Wanted
from whyred_store.web import Api


class GitLab:
    event_kind = "gitlab-pull"

    def __init__(self, api: Api) -> None:
        self._api = api
        self._pipelines: dict[Id, Pipeline] = {}
        self._branch_of = cache(partial(source_branch, api))

    def find_runs(self, wanted: Wanted) -> list[ListedRun]:
        if wanted.is_own_run_only:
            own = self._api.one(f"pipelines/{wanted.own_run}", Pipeline)
            self._pipelines = {own.id: own}
            return [own.listed]
        since = datetime.now(UTC) - timedelta(days=wanted.days)
        # Child pipelines are listed only when they are asked for.
        for source in wanted.workflows or ("", "parent_pipeline"):
            listed = list_pipelines(self._api, since, wanted.branch, source)
            self._pipelines |= {each.id: each for each in listed if each.status != "skipped"}
        return [pipeline.listed for pipeline in self._pipelines.values()]

    def fetch(self, run: ListedRun, wanted: Wanted, ledger: PullLedger, folder: Path) -> Fetched:
        pipeline = self._pipelines[run.id]
        return PipelineFetch(self._api, pipeline, self._branch_of, wanted, ledger, folder).make()
