"""A stand-in for Jenkins's remote API. Like the real one, it gives only what `tree` names."""

import re
from base64 import b64encode
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

from loopback import Reply, serve
from pull.support import hooked

USER, TOKEN = "ada", "stand-in-token"
REMOTE = "https://git.example/acme/shop.git"
FOLDER = "com.cloudbees.hudson.plugins.folder.Folder"
MULTIBRANCH = "org.jenkinsci.plugins.workflow.multibranch.WorkflowMultiBranchProject"
_BRANCH = {"_class": "org.jenkinsci.plugins.workflow.multibranch.BranchJobProperty"}
_CONSOLE = """Started by timer
[Pipeline] Start of Pipeline
[Pipeline] stage
[Pipeline] {{ (Test)
[Pipeline] sh
+ {0}
{1}
[Pipeline] }}
[Pipeline] // stage
[Pipeline] End of Pipeline
{ending}Finished: {result}
"""


def checkout(commit, branch="refs/remotes/origin/main", remote=REMOTE, marked=None, number=0):
    revision = {"SHA1": commit, "branch": [{"SHA1": commit, "name": branch}]}
    built = {"buildNumber": number, "marked": {"SHA1": marked or commit}, "revision": revision}
    return {
        "_class": "hudson.plugins.git.util.BuildData",
        "remoteUrls": [remote],
        "lastBuiltRevision": revision,
        "buildsByBranchName": {branch: built},
    }


def suite(stages=(), **statuses):
    cases = [
        {"className": "cart", "name": name, "status": status, "duration": 0.5}
        | {"errorDetails": None, "errorStackTrace": None, "stdout": None}
        | ({"errorDetails": "assert 1 == 2"} if status in ("FAILED", "REGRESSION") else {})
        for name, status in statuses.items()
    ]
    return {"name": "pytest", "enclosingBlockNames": list(stages), "cases": cases}


class Server:
    def __init__(self):
        #: By full name.
        self.folders, self.builds, self.tags = {}, {}, []
        self.hooks, self.is_public = [], False

    def build(self, job="shop", days_ago=1, result="SUCCESS", *, report=None, says=None, **fields):
        builds = self.builds.setdefault(job, [])
        number, start = len(builds) + 1, datetime.now(UTC) - timedelta(days=days_ago)
        actions = fields.pop("checkouts", [checkout(f"{number:07x}".ljust(40, "c"))])
        ending = "ERROR: script returned exit code 1\n" * (result == "FAILURE")
        build = {
            "number": number,
            "url": f"https://ci.example/job/{job}/{number}/",
            "result": result,
            "building": result is None,
            "timestamp": int(start.timestamp() * 1000),
            "actions": [{}, *actions, *([{"totalCount": 2}] if report else [])],
            "report": report,
            "console": says and _CONSOLE.format(*says, ending=ending, result=result).encode(),
        }
        builds.append(build | fields)
        return builds[-1]

    def asked(self, ending):
        return [each for each in self.api.requests if each.path.endswith(ending)]

    @contextmanager
    def serving(self):
        with serve(hooked(self.hooks, self._answer)) as self.api:
            self.url = f"{self.api.url}/jenkins"
            yield self

    def _answer(self, request):
        login = request.headers["Authorization"]
        if login not in (None, f"Basic {b64encode(f'{USER}:{TOKEN}'.encode()).decode()}"):
            return Reply(b"<html>Unauthorized</html>", 401)
        if not login and not self.is_public:
            return Reply(b"<html>Authentication required</html>", 403)
        found = re.fullmatch(r"/jenkins((?:/job/[^/]+)+)/(?:(\d+)/)?(.*)", request.path)
        name = "/".join(map(unquote, found[1].split("/")[2::2]))
        build = self.builds[name][int(found[2]) - 1] if found[2] else {}
        match found[3]:
            case "api/json" if name in self.builds or name in self.folders:
                return Reply(_pruned(self._item(name), _tree(request.query["tree"])))
            case "testReport/api/json" if build["report"]:
                return Reply(_pruned(build["report"], _tree(request.query["tree"])))
            case "consoleText" if build["console"]:
                return Reply(build["console"])
        return Reply(b"<html>Not Found</html>", 404)

    def _item(self, name):
        parent, _, own = name.rpartition("/")
        item = {"_class": self.folders.get(name, "WorkflowJob"), "name": own, "fullName": name}
        if name in self.folders:
            jobs = [self._item(job) for job in self.builds if job.rpartition("/")[0] == name]
            tags = {"name": "tags", "jobs": [job for job in jobs if job["name"] in self.tags]}
            return item | {"jobs": jobs, "views": [tags]}
        builds = self.builds[name][::-1]
        properties = [_BRANCH] * (self.folders.get(parent) == MULTIBRANCH)
        lists = {"allBuilds": builds, "builds": builds[:100], "property": properties}
        return item | lists | {"lastBuild": builds[0]}


def _tree(text):
    """Each name with its own tree and its range."""
    stack, name = [{}], None
    for token in re.findall(r"\w+|[\[\]]|\{\d+,\d+\}", text):
        if token == "[":
            stack.append(stack[-1][name][0])
        elif token == "]":
            stack.pop()
            name = list(stack[-1])[-1]
        elif token.startswith("{"):
            stack[-1][name][1] = slice(*map(int, token[1:-1].split(",")))
        else:
            name = token
            stack[-1][name] = [{}, slice(None)]
    return stack[0]


def _pruned(value, tree):
    if isinstance(value, list):
        return [_pruned(each, tree) for each in value]
    if not isinstance(value, dict):
        return value
    kept = {"_class": value["_class"]} if "_class" in value else {}
    for name in tree.keys() & value.keys():
        (inner, span), part = tree[name], value[name]
        if name == "buildsByBranchName":  # a map's keys are not pruned
            kept[name] = {key: _pruned(each, inner) for key, each in part.items()}
        else:
            kept[name] = _pruned(part[span] if isinstance(part, list) else part, inner)
    return kept
