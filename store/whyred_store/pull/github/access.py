"""Which project is meant, where its API is, and which token may be sent there."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Mapping

import httpx

from whyred_store import web
from whyred_store.errors import WhyredError
from whyred_store.pull.access import Access, first_set

_PUBLIC = "github.com"
_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_PROJECT = re.compile(
    r"(?:(?P<scheme>[a-z+]++)://)?(?:[^@/]++@)?"
    r"(?:(?P<host>\w[\w.-]*+)(?P<port>:\d++(?=/))?[:/])?"
    r"(?P<owner>\w[\w-]*+)/(?P<name>(?!\.+/?$)[\w.-]++)/?",
    re.ASCII | re.IGNORECASE,
)


def find_access(project: str | None, origin: str, environ: Mapping[str, str]) -> Access:
    """`project` and `environ` are the user's word. `origin` is only the checkout's."""
    stated = project or environ.get("GH_REPO") or environ.get("GITHUB_REPOSITORY")
    host, name = _split(stated or origin)
    if stated and not name:
        raise WhyredError("Write the project as OWNER/NAME or HOST/OWNER/NAME.")
    if not stated and not (host and name):
        raise WhyredError(
            "There is no checkout here whose `origin` is on GitHub. "
            "Name the project with --project OWNER/NAME."
        )
    own_host = _host(environ.get("GH_HOST", ""))
    address = environ.get("GITHUB_API_URL")
    api = web.address(address, "GITHUB_API_URL") if address else None
    if api and (not (stated and host) or host == _site(api)):
        host, is_trusted = _site(api), True
    else:
        host = host or own_host or _PUBLIC
        api, is_trusted = _api_of(host), bool(stated) or host in (_PUBLIC, own_host)
    token, source = _token(host, environ, is_trusted=is_trusted)
    if token:
        return Access(
            service="GitHub",
            project=name,
            base=httpx.URL(f"{str(api).rstrip('/')}/repos/{name}/actions/"),
            headers={
                "Authorization": f"Bearer {token}",
                "Accept": "application/vnd.github+json",
                "X-GitHub-Api-Version": "2022-11-28",
            },
            if_denied=f"Check that the token from {source} is current "
            f"and may read the Actions of {name}.",
            if_foreign="Check the host, GITHUB_API_URL and any proxy.",
        )
    if is_trusted:
        raise WhyredError(
            f"No token for {host}. Set GH_TOKEN to one that may read the project's Actions, "
            f"or run `gh auth login --hostname {host}`."
        )
    raise WhyredError(
        f"This checkout's `origin` is on {host}, and no token is sent there on its word alone. "
        f"If that is your GitHub server, add --project {host}/{name} or set GH_HOST. "
        f"If it stands for {_PUBLIC}, add --project {name}."
    )


def _split(text: str) -> tuple[str, str]:
    """The host, if any, and OWNER/NAME of a project's name, page or git address."""
    found = _PROJECT.fullmatch(text.strip())
    if not found:
        return "", ""
    is_web = (found["scheme"] or "https").lower() == "https"  # an SSH port is not the API's
    host = (found["host"] or "") + ((is_web and found["port"]) or "")
    return _host(host), f"{found['owner']}/{found['name'].removesuffix('.git')}"


def _host(text: str) -> str:
    host = text.strip().lower().removeprefix("https://").rstrip("/")
    return _PUBLIC if host in (f"www.{_PUBLIC}", f"ssh.{_PUBLIC}") else host


def _is_cloud(host: str) -> bool:
    return host == _PUBLIC or host.endswith(".ghe.com")


def _api_of(host: str) -> httpx.URL:
    address = f"https://api.{host}" if _is_cloud(host) else f"https://{host}/api/v3"
    return web.address(address, "The GitHub host")


def _site(api: httpx.URL) -> str:
    host = api.netloc.decode()
    return host.removeprefix("api.") if _is_cloud(host.removeprefix("api.")) else host


def _token(host: str, environ: Mapping[str, str], *, is_trusted: bool) -> tuple[str, str]:
    names = _TOKENS if _is_cloud(host) else (*_ENTERPRISE_TOKENS, *_TOKENS)
    token, name = first_set(environ, *names)
    return (token, name) if token and is_trusted else (_login(host, environ), "`gh auth token`")


def _login(host: str, environ: Mapping[str, str]) -> str:
    """The token that `gh` keeps for this very host."""
    # Given these variables, gh would hand their token out for any host.
    bare = {k: v for k, v in environ.items() if k not in (*_TOKENS, *_ENTERPRISE_TOKENS)}
    command = ["gh", "auth", "token", "--hostname", host]
    try:
        done = subprocess.run(command, env=bare, capture_output=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace").strip()
