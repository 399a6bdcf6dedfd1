"""One test on the whole screen."""

from __future__ import annotations

from contextlib import suppress
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from whyred.console.jobs import Source
from whyred.console.listing import TestRow
from whyred.console.panels.board import Board
from whyred.console.panels.evidence import dossier
from whyred.console.screens.inspecting import InspectingScreen
from whyred.console.screens.steps import step_through
from whyred.console.session import Session
from whyred.console.widgets.lines import Page
from whyred_store.errors import WhyredError


class DossierScreen(InspectingScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "turn(1)", "Next test"),
        Binding("p", "turn(-1)", "Previous test"),
        Binding("x", "unfold", "Unfold or fold the library frames"),
        Binding("s", "step", "Step through the reasoning"),
    ]
    HINTS = (
        ("esc", "back"),
        ("y", "copy"),
        ("n/p", "test"),
        ("l", "log"),
        ("d", "diff"),
        ("e", "edit"),
        ("x", "frames"),
        ("c", "command"),
        ("s", "step through"),
        ("v", "source"),
    )

    def __init__(self, session: Session, board: Board, entry: TestRow) -> None:
        super().__init__(session)
        self._board, self._entry = board, entry
        self._entries = board.tests.entries
        self._source: Source | None = None
        self._unfolded = False
        self._page = Page(self._lay_out)

    @property
    def entry(self) -> TestRow:
        return self._entry

    def compose(self) -> ComposeResult:
        yield from (self._page, self.footer)

    def on_mount(self) -> None:
        self.start("source", self._fetch_source)

    def action_turn(self, step: int) -> None:
        entries = self._entries
        self._entry = entries[(entries.index(self._entry) + step) % len(entries)]
        self._source = None
        if self._entry in self._board.tests.entries:
            self._board.tests.select(self._entry)
        self._page.redraw()
        self._page.jump(0)
        self.start("source", self._fetch_source)

    def action_unfold(self) -> None:
        self._unfolded = not self._unfolded
        self._page.redraw()

    def action_step(self) -> None:
        step_through(self, self._board.groups)

    async def _fetch_source(self) -> None:
        with suppress(WhyredError):  # `v` says why there is none
            self._source = await self.source_of(self._entry)
            self._page.redraw()

    def _lay_out(self, width: int) -> list[Text]:
        entry, entries = self._entry, self._entries
        problem = f"problem {entry.number} · " if entry.problem else ""
        position = f"test {entries.index(entry) + 1:,} of {len(entries):,}"
        self._page.set_titles(entry.name, problem + position)
        finding = self._board.finding_of(entry)
        return dossier(entry, width, finding, self._source, unfolded=self._unfolded)
