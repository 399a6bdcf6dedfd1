"""Reads the trace.zip that a Playwright test leaves."""

from __future__ import annotations

import re
from collections.abc import Callable

from whyred_store.records import Attachment, Case
from whyred_triage.diagnosis.recording import Recording

ReadAttachment = Callable[[Attachment], bytes | None]


def is_trace(attachment: Attachment) -> bool:
    file = re.split(r"[/\\]", attachment.path)[-1]
    is_zip = file.endswith(".zip") or attachment.media_type == "application/zip"
    return is_zip and "trace" in f"{attachment.name} {file}".lower()


def find_recording(case: Case, read: ReadAttachment) -> Recording | None:
    """That of the first attempt whose trace can be read. None if the test left no trace."""
    found = None
    for attachment in filter(is_trace, case.attachments):
        from whyred_triage.diagnosis.playwright.summary import summarise

        found = summarise(read(attachment))
        if not found.problem:
            break
    return found
