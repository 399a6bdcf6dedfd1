"""Which project is meant, where its API is, and whether the token may be sent there."""

from __future__ import annotations

import re
from collections.abc import Mapping
from urllib.parse import quote

import httpx

from whyred_store import web
from whyred_store.errors import WhyredError
from whyred_store.pull.access import Access, first_set, split_remote

_PUBLIC = "gitlab.com"
_TOKENS = ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "GL_TOKEN")
_SERVERS = ("GITLAB_HOST", "GITLAB_URL", "CI_SERVER_URL", "CI_API_V4_URL")
_PATH = re.compile(r"\d+|\w[\w.+-]*(?:/\w[\w.+-]*)+", re.ASCII)
_HAS_HOST = re.compile(r"[^/]*[:@]")


def find_access(project: str | None, origin: str, environ: Mapping[str, str]) -> Access:
    """`project` and `environ` are the user's word. `origin` is only the checkout's."""
    stated = project or first_set(environ, "CI_PROJECT_PATH", "CI_PROJECT_ID")[0]
    server, path = _server(environ), stated.strip().strip("/")
    if not stated or _HAS_HOST.match(stated):
        server, path = _located(stated or origin, server, is_stated=bool(stated))
    if not _PATH.fullmatch(path):
        raise WhyredError("Write the project as GROUP/NAME, as its number, or as its page's URL.")
    token, source = first_set(environ, *_TOKENS)
    if not token:
        raise WhyredError(
            f"No token for {server.netloc.decode()}. Set GITLAB_TOKEN to an access token with the "
            "scope read_api. A job's own CI_JOB_TOKEN may not list pipelines."
        )
    return Access(
        service="GitLab",
        project=path,
        base=httpx.URL(f"{str(server).rstrip('/')}/api/v4/projects/{quote(path, safe='')}/"),
        headers={"PRIVATE-TOKEN": token},
        if_denied=f"Check that the token in {source} is current, has the scope read_api, "
        f"and may read the pipelines of {path}.",
        if_foreign="Check the host, GITLAB_HOST and any proxy.",
    )


def _server(environ: Mapping[str, str]) -> httpx.URL:
    """The one that the token is for."""
    text, source = first_set(environ, *_SERVERS)
    text = (text or _PUBLIC).rstrip("/").removesuffix("/api/v4")
    return web.address(text if "://" in text else f"https://{text}", source)


def _located(address: str, server: httpx.URL, *, is_stated: bool) -> tuple[httpx.URL, str]:
    host, path = split_remote(address.partition("/-/")[0])
    host = _PUBLIC if host in (f"www.{_PUBLIC}", f"altssh.{_PUBLIC}") else host
    if host in (server.host, server.netloc.decode()):
        # A server can live under a path, which its pages and HTTPS clones then begin with.
        return server, f"/{path}".removeprefix(server.path.rstrip("/") + "/").lstrip("/")
    if is_stated:
        scheme = "http" if address.startswith("http://") else "https"
        return (web.address(f"{scheme}://{host}", "--project") if host else server), path
    if not host:
        raise WhyredError(
            "There is no checkout here whose `origin` is on GitLab. "
            "Name the project with --project GROUP/NAME."
        )
    raise WhyredError(
        f"This checkout's `origin` is on {host}, and no token is sent there on its word alone. "
        f"If that is your GitLab server, set GITLAB_HOST={host}. "
        f"If it stands for {server.netloc.decode()}, add --project {path}."
    )
