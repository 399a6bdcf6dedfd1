"""The keys that act on the test shown, for each screen that shows one."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import ClassVar

from textual.binding import Binding, BindingType

from whyred.console import jobs, outside
from whyred.console.documents import (
    Document,
    diff_document,
    read_log,
    source_document,
    source_places,
)
from whyred.console.jobs import Source
from whyred.console.listing import TestRow
from whyred.console.screens.base import ConsoleScreen
from whyred.console.session import Session
from whyred_store.errors import WhyredError
from whyred_triage.wording import short

_MOST_DIFFS = 5


class InspectingScreen(ConsoleScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "copy_command", "Copy the next step's command"),
        Binding("C", "copy_rerun", "Copy the command that runs this test"),
        Binding("N", "copy_note", "Copy the command that says who has this problem"),
        Binding("l", "log", "Read and search the full log"),
        Binding("o", "page_log", "Open the log in $PAGER"),
        Binding("d", "diff", "Read the suspects' diffs"),
        Binding("v", "source", "View the source at the failing frame"),
        Binding("e", "edit", "Edit that file in $VISUAL or $EDITOR"),
        Binding("t", "attachments", "List the attachments"),
    ]
    NAMES_A_TEST = True

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._warned_of = ""

    def action_copy_command(self) -> None:
        found = self.entry.judgement if self.entry else None
        commands = [*(step.command for step in found.next_steps), found.rerun] if found else []
        self._copy_command(next(filter(None, commands), ""))

    def action_copy_rerun(self) -> None:
        self._copy_command(
            self.entry.judgement.rerun if self.entry and self.entry.judgement else ""
        )

    def action_copy_note(self) -> None:
        if (entry := self.entry) and entry.judgement:
            words = ("--run", entry.run.label, "--test", entry.test, "--owner", "NAME", "TEXT")
            self._copy_command(self.session.command("note", *words))

    def action_log(self) -> None:
        self._read(lambda entry: asyncio.to_thread(read_log, entry))

    def action_diff(self) -> None:
        async def fetch(entry: TestRow) -> Document:
            suspects = entry.judgement.suspects[:_MOST_DIFFS] if entry.judgement else ()
            if not suspects:
                raise WhyredError("No commit is suspected for this test.")
            diffs = await self.session.ask(jobs.diffs, suspects)
            return await asyncio.to_thread(diff_document, suspects, diffs)

        self._read(fetch)

    def action_source(self) -> None:
        async def fetch(entry: TestRow) -> Document:
            return source_document(await self.source_of(entry))

        self._read(fetch)

    def action_page_log(self) -> None:
        async def page(entry: TestRow) -> None:
            log = await asyncio.to_thread(read_log, entry)
            self.tell(outside.page(self.app, log.text + "\n"))

        self._with_entry(page)

    def action_edit(self) -> None:
        self._with_entry(self._edit)

    def action_attachments(self) -> None:
        from whyred.console.screens.attachments import AttachmentsScreen

        if self.entry and self.entry.case.attachments:
            self.app.push_screen(AttachmentsScreen(self.session, self.entry))
        else:
            self.tell("The report attaches no file to this test.")

    async def source_of(self, entry: TestRow) -> Source:
        return await self.session.ask(jobs.source, entry.run.commit, source_places(entry))

    async def _edit(self, entry: TestRow) -> None:
        source = await self.source_of(entry)
        try:
            differs = await asyncio.to_thread(source.differs)
        except OSError as error:
            raise WhyredError(
                f"Cannot open {source.path}: {error.strerror}. v shows it as it was in the run."
            ) from error
        if differs and source.commit and self._warned_of != source.path:
            self._warned_of = source.path
            self.tell(
                f"Your {source.path} differs from the run's ({short(source.commit)}). "
                "e again edits yours; v shows the run's."
            )
        else:
            self.tell(outside.edit(self.app, source.working_file, source.line))

    def _copy_command(self, command: str) -> None:
        if command:
            self.copy(command, f"`{command}`")
        else:
            self.tell("There is no command for this test.")

    def _read(self, fetch: Callable[[TestRow], Awaitable[Document]]) -> None:
        from whyred.console.screens.reading import ReadingScreen

        async def show(entry: TestRow) -> None:
            document = await fetch(entry)
            if self.is_active and self.entry is entry:
                self.app.push_screen(ReadingScreen(document))

        self._with_entry(show)

    def _with_entry(self, job: Callable[[TestRow], Awaitable[None]]) -> None:
        if entry := self.entry:
            self.start("inspect", lambda: job(entry))
        else:
            self.tell("No test is shown.")
