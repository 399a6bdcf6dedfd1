"""Hides what a trace itself shows to be secret, wherever it turns up again."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator

from whyred_store.text import REDACTED, clean, redact
from whyred_triage.diagnosis.playwright.archive import TraceArchive

SECRET_NAME = re.compile(r"(?i)pass|pwd|secret|token|auth|cookie|[cx]srf|key|sess|otp|pin\b|cv[cv]")
_TYPING = frozenset({"fill", "type", "pressSequentially", "keyboardType", "keyboardInsertText"})
#: A shorter cookie is a preference, such as `en`. A shorter password is hidden as a whole word.
_SHORT = 6
_LONGEST_SECRET = 4096


class Scrubber:
    def __init__(self, archive: TraceArchive) -> None:
        sent = (value for value in _sent(archive) if len(value) >= _SHORT)
        secrets = sorted({*_typed(archive), *sent} - {""}, key=len, reverse=True)
        self._secrets = {s[:_LONGEST_SECRET]: re.findall("[A-Za-z0-9]+", s) for s in secrets}

    def __call__(self, text: str) -> str:
        for secret, runs in self._secrets.items():
            # Compiling is slow, and no encoding changes a run of letters and digits.
            if all(run in text for run in runs):
                text = re.sub(_in_any_encoding(secret), REDACTED, text)
        return redact(clean(text))


def _typed(archive: TraceArchive) -> Iterator[str]:
    """All that was typed, unless the trace shows that the field was an ordinary one."""
    fields = {
        event.call_id: event.message
        for event in archive.of_type("log")
        if "resolved to" in event.message
    }
    for call in archive.of_type("before"):
        if call.method in _TYPING:
            field = fields.get(call.call_id)
            # A long tag is cut short, perhaps before its type.
            if (
                not field
                or "…" in field
                or SECRET_NAME.search(f"{field} {call.params.get('selector')}")
            ):
                yield str(call.params.get("value") or call.params.get("text") or "")
    for context in archive.of_type("context-options"):
        if isinstance(credentials := context.options.get("httpCredentials"), dict):
            yield str(credentials.get("password") or "")


def _sent(archive: TraceArchive) -> Iterator[str]:
    for entry in archive.entries:
        for header in (*entry.request.headers, *entry.response.headers):
            name = header.name.lower()
            if name == "cookie":
                yield from re.findall(r'="?([^;"]+)', header.value)
            elif name == "set-cookie":
                yield from re.findall(r'(?m)^[^=]*="?([^;"\n]+)', header.value)
            elif is_secret_header(name):
                yield header.value.rpartition(" ")[2]


def is_secret_header(name: str) -> bool:
    return bool(SECRET_NAME.search(name)) and not name.lower().startswith((":", "access-control"))


def _in_any_encoding(secret: str) -> str:
    """Encoders differ in which characters they escape, so each may be in any form."""
    pattern = "".join(map(_character, secret))
    return pattern if len(secret) >= _SHORT else rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])"


def _character(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    units = character.encode("utf-16-be").hex(" ", 2).split()
    forms = {
        character,
        "+" if character == " " else f"\\{character}",
        "".join(f"%{byte:02x}" for byte in character.encode()),
        "".join(f"\\u{unit}" for unit in units),
        html.escape(character),
        f"&#{ord(character)};",
    }
    return f"(?i:{'|'.join(map(re.escape, sorted(forms, key=len, reverse=True)))})"
