"""A stand-in for GitLab's REST API and its download host, answering as the docs say."""

import gzip
import re
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count
from urllib.parse import urlencode
from xml.etree.ElementTree import fromstring

from loopback import Reply, serve
from pull.support import hooked, zipped

TOKEN = "stand-in-token"
PROJECT = "acme/web/shop"
_TRACE = """\x1b[0KRunning with gitlab-runner 18.5.0 (bda84871)\x1b[0;m
section_start:{at}:prepare_executor\r\x1b[0KPreparing the "docker" executor
\x1b[0KUsing Docker executor with image python:3.12 ...\x1b[0;m
section_end:{at}:prepare_executor\r\x1b[0K
section_start:{at}:step_script\r\x1b[0KExecuting "step_script" stage of the job script
\x1b[32;1m$ {command}\x1b[0;m
{output}
section_end:{at}:step_script\r\x1b[0K
{ending}
"""
_ENDINGS = {"success": "Job succeeded", "failed": "ERROR: Job failed: exit code 1"}


def stamp(time):
    return f"{time:%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"


class Pipeline:
    def __init__(self, lab, start, fields):
        self.lab, self.start, self.id, self.jobs = lab, start, next(lab.ids), []
        self.json = {
            "id": self.id,
            "sha": f"{self.id:07x}".ljust(40, "c"),
            "ref": "main",
            "status": "success",
            "source": "schedule",
            "created_at": stamp(start),
            "updated_at": stamp(start),
            "web_url": f"https://gitlab.example/{PROJECT}/-/pipelines/{self.id}",
            **fields,
        }

    def job(self, name="test", status="success", *, junit=None, paths=None, says=None, **fields):
        """A second job of one name is a retry. `junit` and `paths` map names to contents."""
        number = next(self.lab.ids)
        files = {"archive": paths and zipped(paths)}
        files["junit"] = junit and b"".join(gzip.compress(x.encode()) for x in junit.values())
        files = {kind: body for kind, body in files.items() if body}
        if says:
            words = {"command": says[0], "output": says[1], "ending": _ENDINGS.get(status, "")}
            files["trace"] = _TRACE.format(at=int(self.start.timestamp()), **words).encode()
        self.lab.files |= {(number, kind): body for kind, body in files.items()}
        self.lab.reports[number] = junit or {}
        job = {
            "id": number,
            "name": name,
            "status": status,
            "tag": False,
            "allow_failure": False,
            "started_at": stamp(self.start),
            "artifacts": [{"file_type": kind, "size": len(body)} for kind, body in files.items()],
            "commit": {"id": self.json["sha"], "parent_ids": ["a" * 40, "b" * 40]},
            "runner_manager": {"platform": "linux"},
        }
        self.jobs.append(job | fields)
        self.json["updated_at"] = stamp(self.start + timedelta(minutes=len(self.jobs)))
        return self

    @property
    def last_tries(self):
        return list({job["name"]: job for job in self.jobs}.values())


class Lab:
    def __init__(self):
        self.ids, self.pipelines, self.files, self.reports = count(5001), {}, {}, {}
        self.merge_requests, self.hooks = {}, []
        #: As from version 19.4.
        self.heeds_file_type = True

    def pipeline(self, days_ago=1, **fields):
        pipeline = Pipeline(self, datetime.now(UTC) - timedelta(days=days_ago), fields)
        self.pipelines[pipeline.id] = pipeline
        return pipeline

    def asked(self, ending):
        return [each for each in self.api.requests if each.path.endswith(ending)]

    @contextmanager
    def serving(self):
        with serve(hooked(self.hooks, self._answer)) as self.api:  # noqa: SIM117
            with serve(hooked(self.hooks, self._file)) as self.blobs:
                yield self

    def _file(self, request):
        _, number, kind = request.path.split("/")
        return Reply(self.files[int(number), kind])

    def _answer(self, request):
        if request.headers["PRIVATE-TOKEN"] != TOKEN:
            return Reply({"message": "401 Unauthorized"}, 401)
        base = f"/api/v4/projects/{PROJECT.replace('/', '%2F')}/"
        match request.path.partition(base)[2].split("/"):
            case ["pipelines"]:
                return self._page(request, self._pipelines(request.query))
            case ["pipelines", number] if int(number) in self.pipelines:
                return Reply(self.pipelines[int(number)].json)
            case ["pipelines", number, "jobs"]:
                pipeline = self.pipelines[int(number)]
                wants_all = request.query.get("include_retried") == "true"
                return self._page(request, pipeline.jobs if wants_all else pipeline.last_tries)
            case ["pipelines", number, "test_report"]:
                return Reply({"test_suites": self._suites(self.pipelines[int(number)])})
            case ["merge_requests", number] if int(number) in self.merge_requests:
                return Reply(self.merge_requests[int(number)])
            case ["jobs", number, "trace"] if (int(number), "trace") in self.files:
                return Reply(self.files[int(number), "trace"])
            case ["jobs", number, "artifacts"]:
                kind = (self.heeds_file_type and request.query.get("file_type")) or "archive"
                if (int(number), kind) in self.files:
                    link = f"{self.blobs.url}/{number}/{kind}"
                    return Reply(status=302, headers={"Location": link})
        return Reply({"message": "404 Not Found"}, 404)

    def _pipelines(self, query):
        return [
            each
            for each in (pipeline.json for pipeline in self.pipelines.values())
            if each["updated_at"] > query["updated_after"]
            and query.get("ref") in (None, each["ref"])
            and each["source"] == query.get("source", each["source"].replace("parent_pipeline", ""))
        ]

    def _suites(self, pipeline):
        suites = {}
        for job in pipeline.last_tries:
            for text in self.reports[job["id"]].values():
                cases = suites.setdefault(re.sub(r" \d+/\d+$", "", job["name"]), [])
                cases += map(_case, fromstring(text).iter("testcase"))
        return [{"name": name, "test_cases": cases} for name, cases in suites.items()]

    def _page(self, request, items):
        items = sorted(items, key=lambda each: -each["id"])
        size = min(int(request.query.get("per_page", 20)), 100)
        page, headers = int(request.query.get("page", 1)), {}
        if page * size < len(items):
            query = urlencode({**request.query, "page": page + 1})
            headers["Link"] = f'<{self.api.url}{request.path}?{query}>; rel="next"'
        return Reply(items[(page - 1) * size : page * size], headers=headers)


def _case(element):
    failure = element.find("failure")
    return {
        **element.attrib,
        "status": "success" if failure is None else "failed",
        "execution_time": 0,
        "file": None,
        "system_output": None if failure is None else failure.get("message"),
    }
