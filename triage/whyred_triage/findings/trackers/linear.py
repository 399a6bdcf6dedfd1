"""Linear, through its GraphQL API."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from typing import Annotated, Any
from uuid import UUID

import httpx
from msgspec import Meta, Struct, field

from whyred_store import web
from whyred_triage.findings.exports.markdown import body_markdown
from whyred_triage.findings.exports.sheet import Sheet
from whyred_triage.findings.model import Finding, Severity
from whyred_triage.findings.trackers.access import TrackerSettings
from whyred_triage.findings.trackers.tracker import (
    BusyError,
    Issue,
    RefusedError,
    Tracker,
    UnsureError,
)

_ADDRESS = "https://api.linear.app/graphql"
_PRIORITIES: dict[Severity, int] = {"critical": 1, "high": 2, "medium": 3, "low": 4, "info": 4}
_TEAM = "query($key: String!) { teams(filter: {key: {eq: $key}}) { nodes { id } } }"
_FIND = """query($id: ID!) {
  issues(filter: {id: {eq: $id}}, includeArchived: true) { nodes { identifier url } } }"""
_CREATE = """mutation($input: IssueCreateInput!) {
  issueCreate(input: $input) { success issue { identifier url } } }"""
_REFUSALS = ("invalid input", "authentication error", "forbidden", "usage limit exceeded")


class _Node(Struct):
    id: str = ""
    identifier: Annotated[str, Meta(pattern=r"\A[\w-]{0,100}\Z")] = ""
    url: Annotated[str, Meta(pattern=r"\A(?:https?://\S{1,2000})?\Z")] = ""


class _Answer(Struct):
    nodes: list[_Node] = []
    success: bool = False
    issue: _Node | None = None


class _Extensions(Struct, rename="camel"):
    type: str = ""
    code: str = ""
    user_error: bool = False
    user_presentable_message: str | None = None


class _Error(Struct):
    message: str = ""
    extensions: _Extensions = field(default_factory=_Extensions)


class _Reply(Struct):
    data: dict[str, _Answer | None] | None = None
    errors: list[_Error] = []


class Linear(Tracker):
    name = "Linear"
    keeps_markers_unique = True

    def __init__(self, access: TrackerSettings) -> None:
        token, self._team = access.require("token", "team")
        self._url = web.address(access.get("url", _ADDRESS), access.source("url"))
        # A personal key goes in bare, and only an OAuth token as a bearer.
        super().__init__(access, f"Bearer {token}" if token.startswith("lin_oauth_") else token)

    def marker(self, finding: Finding) -> str:
        """The id that the issue will have."""
        seed = sha256(f"whyred {self._team_id} {finding.id}".encode()).digest()
        return str(UUID(bytes=seed[:16], version=4))

    def find(self, marker: str) -> Issue | None:
        found = self._call(_FIND, {"id": marker}).nodes
        return Issue(found[0].identifier, found[0].url) if found else None

    def create(self, finding: Finding, sheet: Sheet, marker: str) -> Issue:
        issue = {
            "id": marker,
            "teamId": self._team_id,
            "title": sheet.title,
            "description": body_markdown(sheet),
            "priority": _PRIORITIES[finding.severity],
        }
        answer = self._call(_CREATE, {"input": issue})
        if not (answer.success and answer.issue):
            raise UnsureError("Linear did not confirm the ticket.")
        return Issue(answer.issue.identifier, answer.issue.url)

    @cached_property
    def _team_id(self) -> str:
        if re.fullmatch(r"[0-9a-fA-F-]{36}", self._team):
            return self._team.lower()
        if teams := self._call(_TEAM, {"key": self._team.upper()}).nodes:
            return teams[0].id
        raise RefusedError(
            f"Linear has no team with the key {self._team!r}. Check {self._access.source('team')}."
        )

    def _call(self, query: str, variables: dict[str, Any]) -> _Answer:
        response = self._post(self._url, {"query": query, "variables": variables})
        reply = self._read(response, _Reply) or _Reply()
        answer = next(iter((reply.data or {}).values()), None)
        if response.is_success and answer is not None and not reply.errors:
            return answer
        status, details = response.status_code, [error.extensions for error in reply.errors]
        # A rate limit can come as a 400, so the body counts at any status.
        if status == 429 or any("ratelimited" in (d.type, d.code.lower()) for d in details):
            raise BusyError("Linear is limiting requests", _seconds_to_wait(response))
        said = self._quoted(
            [e.extensions.user_presentable_message or e.message for e in reply.errors]
        )
        if response.is_client_error or any(d.user_error or d.type in _REFUSALS for d in details):
            source = self._access.source
            raise RefusedError(
                f"Linear refused ({status}){said}. Check {source('token')} and {source('team')}."
            )
        raise UnsureError(f"Linear gave no clear answer ({status}){said}.")


def _seconds_to_wait(response: httpx.Response) -> float | None:
    if (asked := web.Patience().retry_after(response)) is not None:
        return asked
    for quota in ("Requests", "Complexity"):
        if response.headers.get(f"X-RateLimit-{quota}-Remaining") == "0":
            with suppress(ValueError):
                reset = float(response.headers.get(f"X-RateLimit-{quota}-Reset", ""))
                # It has been seen both in seconds and in milliseconds.
                return max(1.0, (reset / 1000 if reset > 1e11 else reset) - time.time())
    return None
