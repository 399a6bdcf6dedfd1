"""The events of a trace.zip. Its format is private, so unknown types and fields are passed over."""

from __future__ import annotations

from io import BytesIO
from typing import Any
from zipfile import ZipFile

from msgspec import Struct, field, json

#: Of events, unpacked.
MOST_BYTES = 100 * 2**20
LONGEST_BODY = 100_000


class TraceError(Exception):
    """Its text completes "the trace ..."."""


class HarHeader(Struct):
    name: str
    value: str = ""


class HarBody(Struct, rename="camel"):
    mime_type: str = ""
    text: str = ""
    file: str = field(default="", name="_file")
    #: In place of `file`, up to format 8.
    sha1: str = field(default="", name="_sha1")


class HarRequest(Struct, rename="camel"):
    method: str
    url: str
    headers: list[HarHeader] = []
    post_data: HarBody | None = None


class HarResponse(Struct, rename="camel"):
    status: int = -1
    status_text: str = ""
    headers: list[HarHeader] = []
    content: HarBody | None = None
    failure: str = field(default="", name="_failureText")


class HarEntry(Struct):
    request: HarRequest
    response: HarResponse
    time: float = field(default=0, name="_monotonicTime")
    kind: str = field(default="", name="_resourceType")
    #: Empty if the test made the request, and no page.
    pageref: str = ""
    fulfilled: bool = field(default=False, name="_wasFulfilled")
    aborted: bool = field(default=False, name="_wasAborted")


class PageSnapshot(Struct, rename="camel"):
    frame_url: str = ""
    is_main_frame: bool = False
    timestamp: float = 0


class TraceEvent(Struct, rename="camel"):
    type: str
    call_id: str = ""
    method: str = ""
    title: str = ""
    #: In place of `title`, up to format 7.
    api_name: str = ""
    params: dict[str, Any] = {}
    options: dict[str, Any] = {}
    start_time: float = 0
    time: float = 0
    error: Any = None
    #: Of a call's log.
    message: str = ""
    #: Of the console.
    message_type: str = ""
    text: str = ""


class _Typed(Struct):
    type: str = ""


class _Resource(Struct):
    snapshot: HarEntry


class _Shot(Struct):
    snapshot: PageSnapshot


_EVENTS = frozenset({"context-options", "before", "after", "log", "console", "event"})


class TraceArchive:
    """All of the test's contexts together. They share one clock."""

    def __init__(self, content: bytes) -> None:
        self._zip = ZipFile(BytesIO(content))
        self.events: list[TraceEvent] = []
        self.entries: list[HarEntry] = []
        self.snapshots: list[PageSnapshot] = []
        members = [m for m in self._zip.infolist() if m.filename.endswith((".trace", ".network"))]
        if sum(member.file_size for member in members) > MOST_BYTES:
            raise TraceError(f"unpacks to more than {MOST_BYTES >> 20} MB of events")
        for member in members:
            with self._zip.open(member) as lines:
                for line in filter(bytes.strip, lines):
                    self._add(line)
        if not self.events and not self.entries:
            raise TraceError("holds no events")
        self.entries.sort(key=lambda entry: entry.time)

    def _add(self, line: bytes) -> None:
        kind = json.decode(line, type=_Typed).type
        if kind == "resource-snapshot":
            self.entries.append(json.decode(line, type=_Resource).snapshot)
        elif kind == "frame-snapshot":
            self.snapshots.append(json.decode(line, type=_Shot).snapshot)
        elif kind in _EVENTS:
            self.events.append(json.decode(line, type=TraceEvent))

    def of_type(self, kind: str) -> list[TraceEvent]:
        return [event for event in self.events if event.type == kind]

    def body(self, body: HarBody | None) -> str:
        """Whole or not at all, since a cut could leave half of a secret unrecognised."""
        if not body:
            return ""
        member = self._zip.NameToInfo.get(body.file or f"resources/{body.sha1}")
        if member and member.file_size > LONGEST_BODY:
            return f"[{member.file_size:,} bytes]"
        text = self._zip.read(member).decode(errors="replace") if member else body.text
        return "[not text]" if "\0" in text else text
