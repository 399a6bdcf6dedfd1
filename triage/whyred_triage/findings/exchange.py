"""The HTTP request and response of a failing test, from its properties, attachments or log."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from whyred_store.records import Case
from whyred_store.text import clean, redact
from whyred_triage.diagnosis.playwright import ReadAttachment
from whyred_triage.diagnosis.recording import Recording

_LONGEST_LOG = 200_000
_LONGEST_LINE = 4000
_MOST_LINES = 60
_METHOD = r"(?P<method>GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)"
_URL = r"(?P<url>(?:https?://|/)[^\s\"']{0,2000}+)"
_STATUS = r"(?P<status>[1-5]\d\d\b(?: [A-Z][A-Za-z -]{1,40}+)?)"
#: A request and its status on one line: client and access logs, and clients' errors.
_ONE_LINERS = tuple(
    map(
        re.compile,
        (
            rf"\b{_METHOD} {_URL}(?: HTTP/[\d.]++)?\"?,? (?:\"HTTP/[\d.]++ |[-=]>? |→ |returned )?"
            + _STATUS,
            rf"\b(?P<status>[45]\d\d) (?:Client|Server) Error: [^:]{{0,60}}+: {_URL}",
            rf" error '{_STATUS}' for url '{_URL}",
        ),
    )
)
_REQUEST_LINE = re.compile(rf"(?:^|(?i:request): ?){_METHOD} {_URL}(?: HTTP/[\d.]++)?$")
_STATUS_LINE = re.compile(
    rf"(?:^|(?i:response): ?)HTTP/[\d.]++ {_STATUS}|^(?:←|(?i:response):) \d{{3}}\b"
)
_ANY_EXCHANGE = re.compile(r"HTTP/|https?://|[A-Z]{3} /|esponse:")
_TARGET = re.compile(rf"(?:\b{_METHOD}\b[^/]{{0,40}}?)?{_URL}")
#: What curl, http.client, Playwright and pytest put before the lines of an exchange.
_MARGIN = re.compile(r"^(?:[<>](?: |$)|E {3,}|\s*(?:- )?(?:→ |(?=←))|header: |reply: '|send: b')")
_HEADER = re.compile(r"\s*(?:- +)?[\w-]++:\s")
_OTHER_OUTPUT = re.compile(r"[-=_]{5}|\* |\[?(?:DEBUG|INFO|WARN|ERROR)|assert ")
_REST_ASSURED = re.compile(r"Request method:\s++(\w++)\s++Request URI:\s++")
_RECEIVED = re.compile(r"(?i)\b(?:received|was|got|actual)\W{1,4}([1-5]\d\d)\b")
_PAGE = re.compile(rf"(?:navigat(?:ed|ing) to \"|Page URL: ){_URL}")
_SIDE = re.compile(r"(?i)(?:(?:http|api|last)[ ._-]?)?(request|response)(?:[ ._-]?(\w*))")
_PARTS = ("", "method", "url", "uri", "status", "status_code", "code", "headers", "body", "text")
_VARIABLE_STEP = re.compile(r"\d+|(?=.*\d)[\w-]{8,}|\[REDACTED\]|.*(?:[@=]|%\w\w).*")


class Exchange(NamedTuple):
    request: str
    response: str


@dataclass
class _Logged:
    request: list[str] = field(default_factory=list)
    response: list[str] = field(default_factory=list)


def find_exchange(case: Case, read: ReadAttachment, recording: Recording | None = None) -> Exchange:
    """What the test recorded on purpose goes before its trace, and that before its log."""
    sides = {"request": "", "response": ""}
    for side, text in _recorded(case, read):
        on_one_line = sides[side].isalpha() and sides[side].isupper()  # a method, then its URL
        sides[side] += (" " if on_one_line else "\n" if sides[side] else "") + text
    if not all(sides.values()):
        logged = _most_telling(case)
        request, response = "\n".join(logged.request), "\n".join(logged.response)
        if recording and recording.request:
            request, response = recording.request, recording.response
        # Either only fills a gap, and never with the answer to another request.
        if not sides["request"] or _path(request) in ("", _path(sides["request"])):
            sides = {
                "request": sides["request"] or request,
                "response": sides["response"] or response,
            }
    return Exchange(*map(without_secrets, sides.values()))


def find_place(case: Case, exchange: Exchange, recording: Recording | None = None) -> str:
    """The endpoint or page, without host, query or ids; empty if the report names none."""
    named = [
        value for name, value in case.properties if name.lower() in ("endpoint", "page", "url")
    ]
    pages = [found["url"] for text in _messages(case) for found in _PAGE.finditer(text)]
    for text in (*named, exchange.request, *pages[-1:], recording.page if recording else ""):
        if found := _TARGET.search(text[:500].partition("\n")[0]):
            return f"{found['method'] or ''} {_path(found['url'])}".strip()
    return " ".join(named[0].split())[:200] if named else ""


def _path(request: str) -> str:
    if not (found := _TARGET.search(request[:500].partition("\n")[0])):
        return ""
    path = re.split(r"[?#]", re.sub(r"^https?://[^/?#]*", "", found["url"]))[0][:200]
    steps = ("{id}" if _VARIABLE_STEP.fullmatch(step) else step for step in path.split("/"))
    return "/".join(steps) or "/"


def _recorded(case: Case, read: ReadAttachment) -> Iterator[tuple[str, str]]:
    parts = []
    for name, value in case.properties:
        if (found := _SIDE.fullmatch(name)) and found[2].lower() in _PARTS:
            parts.append((_PARTS.index(found[2].lower()), found[1].lower(), value))
    for each in case.attachments:
        found = _SIDE.match(each.name) or _SIDE.match(each.path.rpartition("/")[2])
        if found and (content := read(each)) and b"\0" not in content:
            text = content[:_LONGEST_LOG].decode(errors="replace")
            parts.append((len(_PARTS), found[1].lower(), text))
    parts.sort(key=lambda part: part[0])
    return ((side, text.strip()) for _, side, text in parts if text.strip())


def _messages(case: Case) -> list[str]:
    # Not the trace: its source listing would pass off the test's own literals as a response.
    return [failure.message[:_LONGEST_LOG] for failure in case.failures]


def _most_telling(case: Case) -> _Logged:
    """The last with the status that the error complains of, since clean-up may follow it."""
    messages = _messages(case)
    texts = [case.output[-_LONGEST_LOG:], *messages]
    if not (found := [each for text in texts for each in _logged(text)]):
        return _Logged()
    error = " ".join(text[:500] for text in messages)
    mentioned = _RECEIVED.findall(error) or re.findall(r"\b[1-5]\d\d\b", error)

    def rank(each: _Logged) -> tuple[bool, bool]:
        status = re.findall(r"\b\d{3}\b", each.response[0])[:1] if each.response else []
        return bool(status) and status == mentioned[:1], len(each.request + each.response) > 2

    return max(reversed(found), key=rank)


def _logged(text: str) -> list[_Logged]:
    if not _ANY_EXCHANGE.search(text):
        return []
    found: list[_Logged] = []
    block: list[str] | None = None
    for line in _lines(text):
        if _REQUEST_LINE.search(line):
            block = [re.sub(r"^.*?(?i:request): ?", "", line)]
            found.append(_Logged(block))
        elif _STATUS_LINE.search(line):
            if not found or found[-1].response:
                found.append(_Logged())
            block = found[-1].response = [re.sub(r"^(?:.*?(?i:response): ?|← )", "", line)]
        elif brief := next(filter(None, (each.search(line) for each in _ONE_LINERS)), None):
            request = f"{brief.groupdict().get('method') or ''} {brief['url']}".strip()
            # A server or client that logs between a request and its response is no new exchange.
            awaited = found and found[-1].request[1:] and not found[-1].response
            found.insert(len(found) - bool(awaited), _Logged([request], [brief["status"].strip()]))
            block = None
        elif block is not None and _continues(block, line):
            block.append(line)
        else:
            block = None
    return found


def _lines(text: str) -> Iterator[str]:
    for raw in _REST_ASSURED.sub(r"\1 ", text).splitlines():
        line = _MARGIN.sub("", raw[:_LONGEST_LINE]).rstrip()
        if raw.startswith(("send: b'", "reply: '")):
            yield from line.removesuffix("'").removesuffix("\\r\\n").split("\\r\\n")
        else:
            yield line


def _continues(block: list[str], line: str) -> bool:
    """Headers, then a body up to the next blank line."""
    if len(block) >= _MOST_LINES or _OTHER_OUTPUT.match(line):
        return False
    if "" in block:
        return bool(line)
    return (
        not line or bool(_HEADER.match(line)) or line.lstrip().startswith(("{", "[", "<", '"', "}"))
    )


def without_secrets(text: str) -> str:
    # Redacted again: an older whyred may have stored it, and unescaping can bare a secret.
    return text and redact(clean(text.strip()))
