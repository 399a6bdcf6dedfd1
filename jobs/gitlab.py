"""The step of gitlab-ci.yml that judges a pipeline."""

import shutil
import sys
from os import environ
from pathlib import Path

from comment import Thread, keep_comment
from judging import Job, Judging, listed

_KEPT = Path("whyred-summary")


def main() -> int:
    is_nightly = environ["CI_PIPELINE_SOURCE"] == "schedule"
    job = _job(is_nightly=is_nightly)
    judging = Judging(job)
    judged = judging.judge()
    sys.stdout.buffer.write(f"\n{judged.brief}\n".encode())
    _KEPT.mkdir(exist_ok=True)
    (_KEPT / "brief.md").write_text(judged.brief, encoding="utf-8")
    (_KEPT / "verdicts.md").write_text(judged.full or judged.brief, encoding="utf-8")
    if is_nightly and judging.is_cached:  # only jobs can read a cache
        shutil.copytree(job.cache, _KEPT / "store", dirs_exist_ok=True)
    if job.is_request and job.pull:
        keep_comment(
            thread(),
            judged,
            name=environ["CI_JOB_NAME"],
            # The pipeline's own commit can be a merge.
            commit=_request("SOURCE_BRANCH_SHA") or environ["CI_COMMIT_SHA"],
            url=f"{environ['CI_JOB_URL']}/artifacts/file/{_KEPT}/verdicts.md",
        )
    return judged.status


def thread() -> Thread:
    environ["GITLAB_HOST"] = environ["CI_SERVER_URL"]
    api = environ["CI_API_V4_URL"]
    request = f"{api}/projects/{_request('PROJECT_ID')}/merge_requests/{_request('IID')}"
    return Thread(
        program="glab",
        who=([f"{api}/user"], "id"),
        request=(request, "sha"),
        comments=(f"{request}/notes", "author.id"),
        edit=("PUT", f"{request}/notes"),
    )


def _job(*, is_nightly: bool) -> Job:
    # Scheduled pipelines often run other tests than the rest, so they are a suite of their own.
    pull = ["gitlab", f"--source={'schedule' if is_nightly else 'push'}"]
    has_token = bool(environ.get("GITLAB_TOKEN"))
    return Job(
        pull=pull if has_token else [],
        suite=["--suite=schedule"] if is_nightly else [],
        reports=[] if has_token else listed("REPORTS") or ["reports"],
        default_branch=environ["CI_DEFAULT_BRANCH"],
        branch=_request("TARGET_BRANCH_NAME") or environ["CI_COMMIT_REF_NAME"],
        is_request=bool(_request("IID")),
        is_outsider=_request("SOURCE_PROJECT_ID") != _request("PROJECT_ID"),
        cache=Path(".whyred").absolute(),
    )


def _request(name: str) -> str:
    return environ.get(f"CI_MERGE_REQUEST_{name}", "")


if __name__ == "__main__":
    sys.exit(main())
