"""A stand-in for GitHub's Actions API and its download host, answering as the REST docs say."""

import re
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count
from urllib.parse import urlencode

from loopback import Reply, serve
from pull.support import hooked, junit, zipped

TOKEN = "stand-in-token"
PROJECT = "acme/shop"
WORKFLOWS = [
    {"id": 1, "name": "Nightly", "path": ".github/workflows/nightly.yml"},
    {"id": 2, "name": "Docs", "path": ".github/workflows/docs.yml"},
]
IMAGE = "ubuntu-24.04:20260301.1.0"
LOG = """\ufeff{at} Current runner version: '2.330.0'
{at} ##[group]Runner Image Provisioner
{at} Version: 20260101.1
{at} ##[endgroup]
{at} ##[group]Runner Image
{at} Image: {image}
{at} Version: {version}
{at} ##[endgroup]
"""


def stamp(time):
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def _step(at, command, output, conclusion):
    ending = {
        "failure": ["##[error]Process completed with exit code 1."],
        "cancelled": ["##[error]The operation was canceled."],
    }
    lines = [f"##[group]Run {command}", "##[endgroup]", *output.splitlines()]
    lines += [*ending.get(conclusion, []), "Post job cleanup.", "Cleaning up orphan processes"]
    return "".join(f"{at} {line}\n" for line in lines)


class Run:
    """Every job of an attempt runs at the same time and ends by uploading."""

    def __init__(self, hub, start, fields):
        self.hub, self.start, self.id = hub, start, next(hub.ids)
        self.artifacts, self.jobs, self.earlier = [], [], {}
        self.json = {
            "id": self.id,
            "name": f"A title for run {self.id}",
            "workflow_id": 1,
            "head_sha": f"{self.id:07x}".ljust(40, "c"),
            "head_branch": "main",
            "event": "schedule",
            "status": "completed",
            "conclusion": "success",
            "run_attempt": 1,
            "created_at": stamp(start),
            "run_started_at": stamp(start),
            "html_url": f"https://github.example/{PROJECT}/actions/runs/{self.id}",
            "repository": {"full_name": PROJECT},
            "head_repository": {"full_name": PROJECT},
            **fields,
        }

    def job(self, name="test", uploads=None, *, image=IMAGE, says=None, **fields):
        """`uploads` maps an artifact's name to its files, or to its raw bytes.

        `says` is a command and its output. Without it the log has only its first lines.
        """
        end = self.start + timedelta(minutes=10)
        step = {"name": "Run actions/upload-artifact@v4", "started_at": stamp(end)}
        label, _, version = image.partition(":")
        job = {
            "id": next(self.hub.ids),
            "name": name,
            "run_attempt": self.json["run_attempt"],
            "conclusion": "success",
            "started_at": stamp(self.start),
            "completed_at": stamp(end),
            "labels": [label],
            "steps": [{**step, "completed_at": stamp(end)}],
            **fields,
        }
        self.jobs.append(job)
        log = LOG.format(at=stamp(self.start), image=label, version=version)
        log += _step(stamp(self.start), *says, job["conclusion"]) if says else ""
        self.hub.files[job["id"]] = log.encode()
        for artifact, content in (uploads or {}).items():
            number = next(self.hub.ids)
            body = self.hub.files[number] = (
                content if isinstance(content, bytes) else zipped(content)
            )
            made = {"expired": False, "created_at": stamp(end), "size_in_bytes": len(body)}
            self.artifacts.append({"id": number, "name": artifact, **made})
        return self

    def again(self):
        self.earlier[self.json["run_attempt"]] = dict(self.json)
        self.start += timedelta(hours=1)
        self.json["run_attempt"] += 1
        self.json["run_started_at"] = stamp(self.start)
        return self


class Hub:
    def __init__(self):
        self.ids, self.runs, self.files = count(9_000_000_001), {}, {}
        #: Each may answer a request, to the API or the download host, in their place.
        self.hooks = []

    def run(self, days_ago=1, **fields):
        run = Run(self, datetime.now(UTC) - timedelta(days=days_ago), fields)
        self.runs[run.id] = run
        return run

    junit = staticmethod(junit)

    @property
    def logs(self):
        """The names of the jobs whose logs were asked for."""
        names = {job["id"]: job["name"] for run in self.runs.values() for job in run.jobs}
        found = (re.search(r"jobs/(\d+)/logs", each.path) for each in self.api.requests)
        return [names[int(each[1])] for each in found if each]

    @property
    def downloads(self):
        found = (re.search(r"artifacts/(\d+)/zip", each.path) for each in self.api.requests)
        return [int(each[1]) for each in found if each]

    @contextmanager
    def serving(self):
        with serve(hooked(self.hooks, self._answer)) as self.api:  # noqa: SIM117
            with serve(hooked(self.hooks, self._file)) as self.blobs:
                yield self

    def _file(self, request):
        return Reply(self.files[int(request.path.rpartition("/")[2])])

    def _answer(self, request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return Reply({"message": "Bad credentials"}, 401)
        match request.path.partition(f"/repos/{PROJECT}/actions/")[2].split("/"):
            case ["workflows"]:
                return self._page(request, "workflows", WORKFLOWS)
            case ["runs"]:
                return self._runs(request, None)
            case ["workflows", number, "runs"]:
                return self._runs(request, int(number))
            case ["runs", number] if int(number) in self.runs:
                return Reply(self.runs[int(number)].json)
            case ["runs", number, "artifacts"]:
                return self._page(request, "artifacts", self.runs[int(number)].artifacts)
            case ["runs", number, "attempts", attempt]:
                return Reply(self.runs[int(number)].earlier[int(attempt)])
            case ["runs", number, "jobs"]:
                run, wants_all = self.runs[int(number)], request.query.get("filter") == "all"
                latest = [job for job in run.jobs if job["run_attempt"] == run.json["run_attempt"]]
                return self._page(request, "jobs", run.jobs if wants_all else latest)
            case ["artifacts" | "jobs", number, "zip" | "logs"] if int(number) in self.files:
                return Reply(status=302, headers={"Location": f"{self.blobs.url}/files/{number}"})
            case ["artifacts" | "jobs", _, _]:
                return Reply({"message": "Artifact has expired"}, 410)
        return Reply({"message": "Not Found"}, 404)

    def _runs(self, request, workflow):
        start, end = request.query["created"].split("..")
        runs = [
            run.json
            for run in self.runs.values()
            if start <= run.json["created_at"] <= end
            and workflow in (None, run.json["workflow_id"])
            and request.query.get("branch") in (None, run.json["head_branch"])
        ]
        runs.sort(key=lambda run: run["created_at"], reverse=True)
        return self._page(request, "workflow_runs", runs[:1000], len(runs))

    def _page(self, request, key, items, total=None):
        size = min(int(request.query.get("per_page", 30)), 100)
        page, headers = int(request.query.get("page", 1)), {}
        if page * size < len(items):
            query = urlencode({**request.query, "page": page + 1})
            headers["Link"] = f'<{self.api.url}{request.path}?{query}>; rel="next"'
        body = {"total_count": total or len(items), key: items[(page - 1) * size : page * size]}
        return Reply(body, headers=headers)
