"""Jira Cloud, through version 3 of its REST API."""

from __future__ import annotations

import json
from base64 import b64encode
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

import httpx
from msgspec import Meta, Struct

from whyred_store import web
from whyred_triage.findings.exports.sheet import Sheet
from whyred_triage.findings.model import Finding
from whyred_triage.findings.trackers.access import TrackerSettings
from whyred_triage.findings.trackers.tracker import (
    BusyError,
    Issue,
    RefusedError,
    Tracker,
    UnsureError,
)

T = TypeVar("T")
Node = dict[str, Any]
#: Scoped tokens work only through this host, which serves no pages.
_GATEWAY = "api.atlassian.com"
_LONGEST_DESCRIPTION = 32_000


class _Issue(Struct):
    key: Annotated[str, Meta(pattern=r"\A[\w-]{1,100}\Z")]


class _Found(Struct):
    issues: list[_Issue]


class _Errors(Struct, rename="camel"):
    error_messages: list[str] = []
    errors: dict[str, str] = {}


class Jira(Tracker):
    name = "Jira"
    keeps_markers_unique = False

    def __init__(self, access: TrackerSettings) -> None:
        url, email, token, project = access.require("url", "email", "token", "project")
        self._site = str(web.address(url, access.source("url"))).partition("/rest/")[0].rstrip("/")
        self._project = project.upper()
        super().__init__(access, f"Basic {b64encode(f'{email}:{token}'.encode()).decode()}")

    def marker(self, finding: Finding) -> str:
        return f"whyred-{finding.id}"

    def find(self, marker: str) -> Issue | None:
        query = {"jql": f"labels = {json.dumps(marker)}", "fields": ["key"], "maxResults": 1}
        found = self._call("search/jql", query, _Found).issues
        return self._issue(found[0]) if found else None

    def create(self, finding: Finding, sheet: Sheet, marker: str) -> Issue:
        fields = {
            "project": {"key": self._project},
            "issuetype": {"name": self._access.get("issue_type", "Bug")},
            "summary": sheet.title,
            "labels": ["whyred", marker, f"severity-{finding.severity}"],
            "description": _description(sheet),
        }
        return self._issue(self._call("issue", {"fields": fields}, _Issue))

    def _issue(self, issue: _Issue) -> Issue:
        has_pages = httpx.URL(self._site).host != _GATEWAY
        return Issue(issue.key, f"{self._site}/browse/{issue.key}" if has_pages else "")

    def _call(self, path: str, body: dict[str, Any], shape: type[T]) -> T:
        response = self._post(httpx.URL(f"{self._site}/rest/api/3/{path}"), body)
        status = response.status_code
        # With a bad token, Jira answers as it would to a stranger: a search finds nothing.
        login = response.headers.get("X-Seraph-LoginReason", "")
        if status != 201 and ("AUTHENTICATED_FAILED" in login or "AUTHENTICATION_DENIED" in login):
            raise RefusedError(f"Jira did not accept the login. {self._remedy(401)}")
        if response.is_success:
            if (answer := self._read(response, shape)) is None:
                raise UnsureError(f"The reply is not Jira's. Check {self._access.source('url')}.")
            return answer
        if status == 429 or (status == 503 and "Retry-After" in response.headers):
            raise BusyError("Jira is limiting requests", _seconds_to_wait(response))
        errors = self._read(response, _Errors) or _Errors()
        said = self._quoted([*errors.error_messages, *map(": ".join, errors.errors.items())])
        if status >= 500 or status == 408:
            raise UnsureError(f"Jira answered {status}{said}.")
        raise RefusedError(f"Jira answered {status}{said}. {self._remedy(status)}")

    def _remedy(self, status: int) -> str:
        source = self._access.source
        remedies = {
            401: f"Check {source('email')} and {source('token')}. A scoped token needs the "
            f"address https://{_GATEWAY}/ex/jira/CLOUD-ID.",
            403: "The account needs Browse projects and Create issues.",
            404: f"Check {source('url')}.",
        }
        return remedies.get(status, f"Check {source('project')} and {source('issue_type')}.")


def _seconds_to_wait(response: httpx.Response) -> float | None:
    if (asked := web.Patience().retry_after(response)) is not None:
        return asked
    with suppress(ValueError, TypeError):
        reset = datetime.fromisoformat(response.headers.get("X-RateLimit-Reset", ""))
        return max(1.0, (reset - datetime.now(UTC)).total_seconds())
    return None


def _description(sheet: Sheet) -> Node:
    """In Atlassian's document format, where text is never markup and may not be empty."""
    facts = [[_text(f"{label}: ", "strong"), _text(text)] for label, text in sheet.facts]
    steps = [
        [_text(f"{step.text} "), *([_text(step.command, "code")] if step.command else [])]
        for step in sheet.steps
    ]
    content = [_list("bulletList", facts), _heading("Steps to reproduce")]
    content.append(_list("orderedList", steps))
    room = (_LONGEST_DESCRIPTION - len(json.dumps(content))) // max(len(sheet.listings), 1) - 200
    for heading, text in sheet.listings:
        kept = text
        while len(json.dumps(kept)) > max(room, 100):
            kept = f"{kept[: len(kept) // 2]}…"
        content += [_heading(heading), {"type": "codeBlock", "content": [_text(kept)]}]
    return {"type": "doc", "version": 1, "content": content}


def _text(text: str, mark: str = "") -> Node:
    return {"type": "text", "text": text, **({"marks": [{"type": mark}]} if mark else {})}


def _heading(text: str) -> Node:
    return {"type": "heading", "attrs": {"level": 3}, "content": [_text(text)]}


def _list(kind: str, lines: list[list[Node]]) -> Node:
    paragraphs = ({"type": "paragraph", "content": line} for line in lines)
    return {"type": kind, "content": [{"type": "listItem", "content": [p]} for p in paragraphs]}
