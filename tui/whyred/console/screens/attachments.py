"""The files that a report attaches to a test. Text is shown; for the rest there is the path."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from rich.filesize import decimal
from textual.binding import Binding, BindingType

from whyred.console import jobs
from whyred.console.documents import Document
from whyred.console.jobs import AttachedFile
from whyred.console.listing import TestRow
from whyred.console.screens.listed import ListScreen
from whyred.console.screens.reading import ReadingScreen
from whyred.console.session import Session
from whyred.console.text import Part, shorten
from whyred.console.widgets.table import Column


class AttachmentsScreen(ListScreen[AttachedFile]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("c", "copy_path", "Copy the file's path")]
    COLUMNS = (
        Column("Attachment", 16, cut=shorten),
        Column("Type", 10),
        Column("Size", 9, right=True),
        Column("Path", 16, cut=shorten),
    )
    FILTER_BY = "name, type or path"
    HINTS = (("enter", "read"), ("c", "copy path"), ("esc", "back"))

    def __init__(self, session: Session, entry: TestRow) -> None:
        super().__init__()
        self._session, self._attachments = session, entry.case.attachments

    def on_mount(self) -> None:
        async def find() -> None:
            self.show(await self._session.ask(jobs.attached_files, self._attachments))

        self.start("find", find)

    def cells(self, row: AttachedFile) -> Sequence[Part]:
        size = "not found" if row.size is None else decimal(row.size)
        return [row.attachment.name, row.attachment.media_type, size, row.path]

    def choose(self, row: AttachedFile) -> None:
        async def read() -> None:
            text = await self._session.ask(jobs.attached_text, row.attachment)
            self.app.push_screen(ReadingScreen(Document(row.attachment.name, text)))

        self.start("read", read)

    def action_copy_path(self) -> None:
        if (row := self.table.current) and row.path:
            self.copy(row.path, "the path")
        else:
            self.tell("It is inside the report. `whyred import` keeps it as a file.")
