"""What the services share in finding a project and a token."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import httpx

from whyred_store import web

_REMOTE = re.compile(
    r"(?:(?P<scheme>[a-z+]++)://)?(?:[^@/]++@)?(?P<host>\w[\w.-]*+)(?P<port>:\d++(?=/))?"
    r"[:/]/?(?P<path>[\w.+/-]++)",
    re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True, kw_only=True)
class Access:
    service: str
    #: As the user would name it.
    project: str
    #: The API's address for the project, with a slash at its end.
    base: httpx.URL
    headers: Mapping[str, str] = field(repr=False)
    #: What to check when the token is refused, and when something else answers.
    if_denied: str
    if_foreign: str

    def connect(self, patience: web.Patience) -> web.Api:
        return web.Api(
            name=self.service,
            base=self.base,
            headers=self.headers,
            patience=patience,
            if_denied=self.if_denied,
            if_foreign=self.if_foreign,
        )


def first_set(environ: Mapping[str, str], *names: str) -> tuple[str, str]:
    """The value and name of the first of these variables that has one."""
    values = ((environ.get(name, "").strip(), name) for name in names)
    return next((each for each in values if each[0]), ("", ""))


def split_remote(text: str) -> tuple[str, str]:
    """The host and path of a project's page or git address. Empty if it is neither."""
    found = _REMOTE.fullmatch(text.strip())
    if not found:
        return "", ""
    is_web = (found["scheme"] or "https").lower().startswith("http")  # SSH has its own port
    host = found["host"].lower() + ((is_web and found["port"]) or "")
    return host, found["path"].strip("/").removesuffix(".git")
