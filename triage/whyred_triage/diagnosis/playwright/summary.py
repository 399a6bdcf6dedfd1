"""Picks from a trace what bears on the test's failure."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable
from math import inf
from urllib.parse import urlsplit
from zipfile import BadZipFile

from whyred_store.readers.values import text
from whyred_store.text import REDACTED
from whyred_triage.diagnosis.playwright.archive import (
    HarEntry,
    HarHeader,
    TraceArchive,
    TraceError,
    TraceEvent,
)
from whyred_triage.diagnosis.playwright.secrets import Scrubber, is_secret_header
from whyred_triage.diagnosis.recording import PageRequest, Recording

_MOST_REQUESTS, _MOST_ERRORS, _LONGEST_LINE = 60, 5, 300
_DECORATION = re.compile(r"(?i)\.(?:ico|png|jpe?g|gif|svg|webp|avif|woff2?|ttf|css|map)$")
_KINDS = frozenset({"", "document", "script", "fetch", "xhr"})
_CANCELLED = re.compile(r"(?i)abort|cancel|blocked")
_UNREACHABLE = re.compile(
    r"(?i)refused|name_not_resolved|unreachable|internet_disconnected|unknown_host|enotfound"
    r"|connection_timed_out|could not connect|eai_again"
)
_GATEWAY = (502, 503, 504)
_INPUTS = frozenset("goto reload click dblclick tap press keyboardPress check fetch".split())
_HEADERS_SHOWN = frozenset({"content-type", "location", "retry-after", "x-request-id"})
_SCRIPT_IN_STACK = re.compile(r"https?://[^/\s]+(/[^\s:?)]*)")
#: What zipfile raises of a damaged, encrypted or oddly packed file. Bad JSON is a ValueError.
_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def summarise(content: bytes | None) -> Recording:
    if content is None:
        return _unread("was not kept: it was not beside the report, or is over 25 MB")
    try:
        return _Summary(TraceArchive(content)).recording()
    except TraceError as error:
        return _unread(str(error))
    except _DAMAGE:
        # No part is used: the line that marks a value as a password may be the one that is lost.
        return _unread("is damaged")


def _unread(why: str) -> Recording:
    return Recording(problem=f"its requests are not known, since its trace.zip {why}")


class _Summary:
    def __init__(self, archive: TraceArchive) -> None:
        self._archive = archive
        self._scrub = Scrubber(archive)
        calls = sorted(archive.of_type("before"), key=lambda call: call.start_time)
        #: What follows is clean-up.
        self._end = next((c.start_time for c in calls if _title(c) == "After Hooks"), inf)
        self._calls = [call for call in calls if call.start_time < self._end]
        entries = self._own([entry for entry in archive.entries if entry.time < self._end])
        # A later try of a request stands for the earlier ones.
        latest = {(e.request.method, _path(e)): e for e in entries if not _was_dropped(e)}
        self._answered = sorted(latest.values(), key=lambda entry: entry.time)
        self._entries = list(({(e.request.method, _path(e)): e for e in entries} | latest).values())

    def recording(self) -> Recording:
        failures = self._failures()
        # A gateway's answer says least, so any other error of the server goes first.
        failed = max(reversed(failures), key=_gravity, default=None)
        shown = failed or next((e for e in self._answered[-1:] if not e.pageref), None)
        thrown = [e for e in self._before_end("event") if e.method == "pageError"]
        stacks = (text(event.params, "error", "error", "stack") for event in thrown)
        logged = (e.text for e in self._before_end("console") if e.message_type == "error")
        requests = sorted(self._entries, key=lambda entry: (entry.kind == "script", -entry.time))
        return Recording(
            requests=tuple(map(self._brief, requests[:_MOST_REQUESTS])),
            failed=self._brief(failed) if failed else None,
            outage=failed is not None
            and _is_down(failed)
            and all(event.time > failed.time for event in thrown),
            request=self._request(shown) if shown else "",
            response=self._response(shown) if shown else "",
            page=self._line(urlsplit(self._last_snapshot()).path),
            action=self._action(),
            exceptions=self._lines(text(e.params, "error", "error", "message") for e in thrown),
            throwers=self._lines(p for s in stacks for p in _SCRIPT_IN_STACK.findall(s)[:1]),
            console_errors=self._lines(t for t in logged if not t.startswith("Failed to load res")),
        )

    def _own(self, entries: list[HarEntry]) -> list[HarEntry]:
        """Less pictures, other people's sites, and what the test itself mocked."""
        firsts = {entry.pageref: entry.request.url for entry in reversed(entries)}
        pages = {shot.frame_url for shot in self._archive.snapshots if shot.is_main_frame}
        sites = set(map(_site, pages.union(firsts.values())))
        return [
            entry
            for entry in entries
            if entry.kind in _KINDS and not (entry.fulfilled or entry.aborted)
            if not entry.pageref or _site(entry.request.url) in sites
            if not _DECORATION.search(_path(entry))
        ]

    def _failures(self) -> list[HarEntry]:
        """A 4xx is routine, unless the last input caused it."""
        since = max((call.start_time for call in self._calls if call.method in _INPUTS), default=0)
        return [
            entry
            for entry in self._answered
            if not 0 < entry.response.status < (400 if entry.time >= since else 500)
        ]

    def _before_end(self, kind: str) -> list[TraceEvent]:
        return [event for event in self._archive.of_type(kind) if event.time < self._end]

    def _last_snapshot(self) -> str:
        shots = (s for s in self._archive.snapshots if s.is_main_frame and s.timestamp < self._end)
        last = max(shots, key=lambda shot: shot.timestamp, default=None)
        return last.frame_url if last and last.frame_url.startswith("http") else ""

    def _action(self) -> str:
        """By method and selector. A title may quote what was typed."""
        passed = {event.call_id for event in self._archive.of_type("after") if not event.error}
        for call in reversed(self._calls):
            target = text(call.params, "selector") or text(call.params, "url")
            if target and call.call_id not in passed and call.method.isalpha():
                return self._line(f"{call.method} {target.replace('internal:', '')}")
        return ""

    def _brief(self, entry: HarEntry) -> PageRequest:
        request, response = entry.request, entry.response
        method, path, error = map(self._line, (request.method, _path(entry), response.failure))
        return PageRequest(method, path, max(response.status, 0), error)

    def _request(self, entry: HarEntry) -> str:
        request = entry.request
        body = self._archive.body(request.post_data)
        return self._http(f"{request.method} {request.url}", request.headers, body)

    def _response(self, entry: HarEntry) -> str:
        response = entry.response
        if response.status <= 0:
            return ""
        body = self._archive.body(response.content)
        return self._http(f"{response.status} {response.status_text}", response.headers, body)

    def _http(self, first: str, headers: list[HarHeader], body: str) -> str:
        lines = [first.strip()]
        for header in headers:
            if is_secret_header(header.name):
                lines.append(f"{header.name}: {REDACTED}")
            elif header.name.lower() in _HEADERS_SHOWN:
                lines.append(f"{header.name}: {header.value}")
        return self._scrub("\n".join([*lines, "", body]).strip())

    def _line(self, said: str) -> str:
        return self._scrub(said).partition("\n")[0][:_LONGEST_LINE]

    def _lines(self, texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self._line, list(dict.fromkeys(filter(None, texts)))[-_MOST_ERRORS:]))


def _title(call: TraceEvent) -> str:
    return call.title or call.api_name


def _path(entry: HarEntry) -> str:
    return urlsplit(entry.request.url).path or "/"


def _site(url: str) -> str:
    """The same for shop.example and api.shop.example, on any port."""
    host = urlsplit(url).hostname or ""
    return "localhost" if host in ("127.0.0.1", "::1") else ".".join(host.split(".")[-2:])


def _was_dropped(entry: HarEntry) -> bool:
    """The browser gave it up, or was still waiting."""
    response = entry.response
    return response.status <= 0 and (
        not response.failure or bool(_CANCELLED.search(response.failure))
    )


def _is_down(entry: HarEntry) -> bool:
    return entry.response.status in _GATEWAY or bool(_UNREACHABLE.search(entry.response.failure))


def _gravity(entry: HarEntry) -> int:
    return 1 if _is_down(entry) else 0 if 400 <= entry.response.status < 500 else 2
