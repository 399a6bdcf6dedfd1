"""A screen that is one list with a filter, and perhaps a pane on the row at the cursor."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar, Generic, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from whyred.console.screens.base import OPEN_PROMPT, ConsoleScreen
from whyred.console.text import Part, joined, keep_end, styled
from whyred.console.widgets.lines import Page
from whyred.console.widgets.prompt import Prompt
from whyred.console.widgets.table import Column, Table

T = TypeVar("T")
#: What the border's corners and the spaces take of the line under the list.
_TRIMMINGS = 9


class _Rows(Table[T]):
    describe: Callable[[T], Sequence[Part]]

    def cells(self, row: T) -> Sequence[Part]:
        return self.describe(row)


class ListScreen(ConsoleScreen, Generic[T]):
    BINDINGS: ClassVar[list[BindingType]] = [
        OPEN_PROMPT,
        Binding("tab", "app.focus_next", "Next pane"),
    ]
    COLUMNS: ClassVar[Sequence[Column]]
    FILTER_BY: ClassVar[str]
    HAS_DETAIL: ClassVar[bool] = False
    AUTO_FOCUS = "Table"

    def __init__(self) -> None:
        super().__init__()
        self.table: _Rows[T] = _Rows(moved=self.follow, chosen=self.choose)
        self.table.columns, self.table.describe = self.COLUMNS, self.cells
        self._detail = Page(self._lay_out_detail, name="detail")
        self._detail.display = self.HAS_DETAIL
        self._prompt = Prompt(self.FILTER_BY, lambda _: self._relist())
        self._rows: Sequence[T] = ()
        self._words: list[str] = []
        self._empty = ""
        #: Stands under the list.
        self.summary = ""

    def cells(self, row: T) -> Sequence[Part]:
        raise NotImplementedError

    def choose(self, row: T) -> None:
        raise NotImplementedError

    def detail(self, row: T, width: int) -> tuple[str, list[Text]]:
        """The lower pane's title and lines."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield from (self.table, self._detail, self._prompt, self.footer)

    def show(self, rows: Sequence[T], *, at: T | None = None, empty: str = "") -> None:
        self._rows, self._words, self._empty = rows, [], empty
        self._relist(at)

    def on_resize(self) -> None:
        self._write_under_the_list()

    def action_prompt(self) -> None:
        self._prompt.open()

    def action_back(self) -> None:
        if self._prompt.value:
            self._prompt.action_clear()
        else:
            super().action_back()

    def _relist(self, at: T | None = None) -> None:
        typed, rows, keep = self._prompt.value, self._rows, at or self.table.current
        if terms := typed.casefold().split():
            self._words = self._words or list(map(self._words_of, rows))
            pairs = zip(rows, self._words, strict=True)
            rows = [row for row, words in pairs if all(term in words for term in terms)]
        empty = f"Nothing matches “{typed}”. esc clears the filter." if self._rows else self._empty
        self.table.set_rows(rows, at=lambda row: row is keep, empty=empty)
        self.follow()

    def _words_of(self, row: T) -> str:
        return " ".join(styled(cell).plain for cell in self.cells(row)).casefold()

    def _write_under_the_list(self) -> None:
        size = len(self.table.rows)
        position = f"{self.table.cursor + 1:,} of {size:,}"
        summary = keep_end(self.summary, self.app.size.width - len(position) - _TRIMMINGS)
        self.table.border_subtitle = joined([summary, position]) if size else None

    def follow(self) -> None:
        self._write_under_the_list()
        self._detail.display = self.HAS_DETAIL and bool(self.table.rows)
        if self._detail.display:
            self.table.styles.height = len(self._rows) + 2
            self.table.styles.max_height = "55%"
            self._detail.redraw()
            self._detail.jump(0)

    def _lay_out_detail(self, width: int) -> list[Text]:
        row = self.table.current
        title, lines = ("", []) if row is None else self.detail(row, width)
        self._detail.set_titles(title)
        return lines
