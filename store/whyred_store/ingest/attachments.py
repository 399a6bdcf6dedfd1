"""Loading the files that failed tests point to, from inside the report's folder only."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from whyred_store.errors import WhyredError
from whyred_store.ingest.files import File, archive
from whyred_store.readers.formats import decode
from whyred_store.records import Attachment, Case
from whyred_store.text import clean, redact

MAX_ATTACHMENT = 25 * 1024 * 1024
MAX_PER_REPORT = 250 * 1024 * 1024


def load_attachments(cases: Sequence[Case], report: File) -> None:
    room = MAX_PER_REPORT
    for case in [case for case in cases if case.attachments]:
        loaded = []
        for attachment in case.attachments if case.outcome in ("failed", "retried") else ():
            loaded.append(_load(attachment, report, min(room, MAX_ATTACHMENT)))
            room -= len(loaded[-1].content or b"")
        case.attachments = tuple(loaded)


def _load(attachment: Attachment, report: File, limit: int) -> Attachment:
    from mimetypes import guess_type

    content = attachment.content
    if content is None:
        with suppress(WhyredError, OSError, ValueError, RuntimeError):
            if file := next(_candidates(attachment.path, report), None):
                with file.open() as stream:
                    content = stream.read(limit + 1)
    if content is not None and len(content) > limit:
        content = None
    media_type = attachment.media_type or guess_type(f"file:{attachment.path}")[0] or ""
    if content and _is_text(content, media_type, attachment.path):
        content = redact(clean(decode(content))).encode()
    return replace(attachment, content=content, media_type=media_type, path=redact(attachment.path))


def _is_text(content: bytes, media_type: str, path: str) -> bool:
    """UTF-16 has zero bytes, and so can a log, so what the report calls text is text."""
    if media_type.startswith("text/") or media_type.endswith("json") or path.endswith(".log"):
        return True
    return b"\0" not in content and not content.startswith((b"%PDF", b"\xff\xd8"))


def _candidates(spelled: str, report: File) -> Iterator[File]:
    """The path is often that of the CI machine, so ever shorter ends of it are tried too."""
    path = posixpath.normpath(spelled.replace("\\", "/"))
    steps = [step for step in path.split("/") if step not in ("", ".", "..")][-20:]
    # A bare name could be another test's screenshot, unless it lay right beside the report.
    shortest = 1 if len(steps) == 1 or report.path.parent.absolute().name in steps[-2:-1] else 2
    for start in range(len(steps) - shortest + 1):
        inner = "/".join(steps[start:])
        if report.members:
            member = posixpath.join(posixpath.dirname(report.members[-1]), inner)
            if member in archive(report.path, report.members[:-1]).NameToInfo:
                yield File(report.path, (*report.members[:-1], member))
        elif not any(step.startswith(".") for step in steps[start:]):
            folder = report.path.parent.resolve()
            target = (folder / inner).resolve()
            if target.is_relative_to(folder) and target.is_file():
                yield File(target)
