"""The step of action.yml that judges a run of GitHub Actions."""

import json
import sys
from os import environ
from pathlib import Path
from typing import Any

from comment import Thread, keep_comment
from judging import Job, Judged, Judging, listed

#: GitHub drops a step's whole summary if it is over 1 MiB.
_MOST_BYTES = 1_000_000


def main() -> int:
    event = json.loads(Path(environ["GITHUB_EVENT_PATH"]).read_bytes())
    request, folder = event.get("pull_request"), Path(environ["RUNNER_TEMP"], "whyred")
    # Its file, since a pull request can change its name.
    workflow = environ["GITHUB_WORKFLOW_REF"].partition("@")[0].rpartition("/")[2]
    judging = Judging(_job(event, workflow, folder / "store"))
    judged = judging.judge()
    brief = folder / "brief.md"
    brief.write_text(judged.brief, encoding="utf-8")
    _append("GITHUB_STEP_SUMMARY", summary(judged))
    _append("GITHUB_OUTPUT", f"brief={brief}\ncached={str(judging.is_cached).lower()}\n")
    if judged.full and not judged.is_green:
        sys.stdout.buffer.write(judging.classify("annotations")[1].encode())
    if request:
        page = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}"
        keep_comment(
            thread(request["number"]),
            judged,
            name=f"{workflow} {environ['GITHUB_JOB']}",
            commit=request["head"]["sha"],
            url=page.format_map(environ),
        )
    return judged.status


def summary(judged: Judged) -> str:
    if judged.is_green or not judged.full:
        return judged.brief
    whole = (
        f"{judged.brief}\n<details><summary>Every verdict</summary>\n\n{judged.full}\n</details>\n"
    )
    if len(whole.encode()) <= _MOST_BYTES:
        return whole
    return f"{judged.brief}\nThe verdicts are too long for a summary. `whyred` shows them all.\n"


def thread(number: int) -> Thread:
    project = f"{environ['GITHUB_API_URL']}/repos/{environ['GITHUB_REPOSITORY']}"
    # A job's token may not ask for /user.
    viewer = [environ["GITHUB_GRAPHQL_URL"], "--raw-field", "query={ viewer { login } }"]
    return Thread(
        program="gh",
        who=(viewer, "data.viewer.login"),
        request=(f"{project}/pulls/{number}", "head.sha"),
        comments=(f"{project}/issues/{number}/comments", "user.login"),
        edit=("PATCH", f"{project}/issues/comments"),
    )


def _job(event: dict[str, Any], workflow: str, cache: Path) -> Job:
    request, ref = event.get("pull_request"), environ["GITHUB_REF_NAME"]
    target = request["base"]["ref"] if request else event.get("merge_group", {}).get("base_ref", "")
    source = request and (request["head"]["repo"] or {}).get("full_name")
    is_fork = bool(request) and source != environ["GITHUB_REPOSITORY"]
    return Job(
        pull=["github", f"--workflow={workflow}"],
        suite=[],
        reports=listed("REPORTS"),
        default_branch=event.get("repository", {}).get("default_branch", ref),
        branch=target.removeprefix("refs/heads/") or ref,
        is_request=bool(target),
        is_outsider=is_fork or environ.get("GITHUB_ACTOR") == "dependabot[bot]",
        cache=cache,
    )


def _append(variable: str, text: str) -> None:
    with Path(environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


if __name__ == "__main__":
    sys.exit(main())
