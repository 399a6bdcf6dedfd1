"""Which job is meant, and as whom to ask for it."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Mapping
from urllib.parse import quote, unquote

import httpx

from whyred_store import web
from whyred_store.errors import WhyredError
from whyred_store.pull.access import Access, first_set, split_remote

_USERS = ("JENKINS_USER", "JENKINS_USER_ID", "JENKINS_USERNAME")
_TOKENS = ("JENKINS_TOKEN", "JENKINS_API_TOKEN")
#: Up to the job, where the address is that of one of its builds or pages.
_JOB_PATH = re.compile(r"(.*?)((?:/job/[^/]+)+)")


def find_access(project: str | None, origin: str, environ: Mapping[str, str]) -> Access:
    """The host is always the user's word. `origin` can only lend the job its name."""
    (user, _), (token, source) = first_set(environ, *_USERS), first_set(environ, *_TOKENS)
    if token and not user:
        raise WhyredError(f"{source} is set, but not whose it is. Set JENKINS_USER too.")
    text, named_by = _address(project, origin, environ)
    url = web.address(text, named_by, gets_token=bool(token))
    found = _JOB_PATH.match(url.raw_path.decode().partition("?")[0])
    if not found:
        raise WhyredError(f"{named_by} names no job. Write it as https://HOST/job/NAME.")
    name = "/".join(map(unquote, found[2].split("/")[2::2]))
    login = b64encode(f"{user}:{token}".encode(errors="replace")).decode()
    return Access(
        service="Jenkins",
        project=name,
        base=httpx.URL(f"{url.scheme}://{url.netloc.decode()}{found[0]}/"),
        headers={"Authorization": f"Basic {login}"} if token else {},
        if_denied=f"Check that {source} is a current API token of {user}, who may read {name}."
        if token
        else f"Set JENKINS_USER, and JENKINS_TOKEN to an API token that may read {name}.",
        if_foreign="Check the address and any proxy or sign-in page in front of it.",
    )


def _address(project: str | None, origin: str, environ: Mapping[str, str]) -> tuple[str, str]:
    """The job's address, and where it was set."""
    if project and "://" in project:
        return project, "--project"
    root, own = environ.get("JENKINS_URL", "").strip(), environ.get("JOB_URL", "").strip()
    if own and not project:
        return own, "JOB_URL"
    name = project or environ.get("JOB_NAME") or split_remote(origin)[1].rpartition("/")[2]
    if not root or not name:
        raise WhyredError(
            "Name the job with --project https://HOST/job/NAME, "
            "or with --project FOLDER/NAME and the server in JENKINS_URL."
        )
    steps = (f"/job/{quote(step, safe='')}" for step in name.split("/") if step.strip("."))
    return root.rstrip("/") + "".join(steps), "JENKINS_URL"
