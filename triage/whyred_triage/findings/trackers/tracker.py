"""What every tracker can do, and the ways in which it can say no."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple, TypeVar

import httpx
import msgspec

from whyred_store import web
from whyred_store.errors import WhyredError
from whyred_store.text import REDACTED, clean, redact
from whyred_triage.findings.exports.sheet import Sheet
from whyred_triage.findings.model import Finding
from whyred_triage.findings.trackers.access import TrackerSettings

T = TypeVar("T")
_LONGEST_COMPLAINT = 500


class Issue(NamedTuple):
    key: str
    url: str


class RefusedError(WhyredError):
    """The tracker certainly did not act."""


class BusyError(RefusedError):
    """It did not act, and may if asked again."""

    def __init__(self, message: str, seconds: float | None) -> None:
        super().__init__(message)
        self.seconds = seconds


class UnsureError(WhyredError):
    """No clear answer came, so it may have acted."""


class Tracker(ABC):
    name: ClassVar[str]
    #: Whether the tracker itself refuses a second ticket with one marker.
    keeps_markers_unique: ClassVar[bool]

    def __init__(self, access: TrackerSettings, authorization: str = "") -> None:
        self._access = access
        self._secrets = (authorization.rpartition(" ")[2], access.get("token"))
        self._client = web.client({"Authorization": authorization, "Accept": "application/json"})

    def close(self) -> None:
        self._client.close()

    @abstractmethod
    def marker(self, finding: Finding) -> str:
        """What the finding's ticket can be found by, the same on every machine."""

    @abstractmethod
    def find(self, marker: str) -> Issue | None: ...

    @abstractmethod
    def create(self, finding: Finding, sheet: Sheet, marker: str) -> Issue: ...

    def _post(self, url: httpx.URL, body: dict[str, Any]) -> httpx.Response:
        try:
            with web.reaching(url):
                response = self._client.post(url, json=body)
        except web.UnreachableError as error:
            raise (RefusedError if error.never_sent else UnsureError)(str(error)) from error
        if 300 <= response.status_code < 400:
            raise RefusedError(
                f"{self.name} answered with a redirect. Check {self._access.source('url')}."
            )
        return response

    def _read(self, response: httpx.Response, shape: type[T]) -> T | None:
        with suppress(msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(response.content, type=shape)
        return None

    def _quoted(self, complaints: list[str]) -> str:
        """The tracker's own words, fit to show."""
        text = " ".join(clean("; ".join(complaints)).split())
        for secret in self._secrets:
            text = text.replace(secret, REDACTED)
        return f": {redact(text)[:_LONGEST_COMPLAINT].removesuffix('.')}" if text else ""
