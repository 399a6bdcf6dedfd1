"""A list with a cursor and columns. The columns' names stand in the top border, to save a row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import ClassVar, Generic, TypeVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size

from whyred.console.text import FAINT, STRONG, Part, fit, shorten, styled
from whyred.console.widgets.lines import Lines

T = TypeVar("T")
_ROWS_MEASURED = 100


@dataclass(frozen=True)
class Column:
    title: str
    #: What it keeps when room is short. It grows to its content when there is more.
    least: int
    #: It is left out of a table narrower than this.
    from_width: int = 0
    right: bool = False
    #: Makes a string fit a width, where losing its end is not the best way.
    cut: Callable[[str, int], str] | None = None
    #: Its share of the spare room.
    greed: int = 1


@dataclass(frozen=True)
class Heading:
    """A row that the cursor passes over."""

    text: Text


class Table(Lines, Generic[T]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "choose", "Open the row")]
    columns: Sequence[Column] = ()

    def __init__(
        self,
        *,
        moved: Callable[[], object] = lambda: None,
        chosen: Callable[[T], object] = lambda row: None,
    ) -> None:
        super().__init__()
        # Called at once, where a message would let a quick `y` copy the row that was just left.
        self._moved, self._chosen = moved, chosen
        self.rows: Sequence[T | Heading] = ()
        self.cursor = 0
        self._empty = ""
        self._widths: dict[int, int] = {}
        self._row_text = lru_cache(256)(self._lay_out_row)

    def cells(self, row: T) -> Sequence[Part] | Text:
        """A part for each column, or one text to span them all."""
        raise NotImplementedError

    @property
    def current(self) -> T | None:
        row = self.rows[self.cursor] if self.rows else None
        return None if isinstance(row, Heading) else row

    def set_rows(
        self,
        rows: Sequence[T | Heading],
        *,
        at: Callable[[T], bool] = lambda row: True,
        empty: str = "",
    ) -> None:
        """Puts the cursor on the first row that `at` likes, or else on the first."""
        self.rows, self._empty = rows, empty
        liked = (n for n, row in enumerate(rows) if not isinstance(row, Heading) and at(row))
        self.cursor = next(liked, self._nearest(0, 1))
        self.set_length(len(rows) or 1)
        self.jump(0)
        self.measure()

    def move_to(self, index: int, direction: int = 1) -> None:
        before, self.cursor = self.cursor, self._nearest(index, direction)
        self._reveal()
        if self.cursor != before:
            self.refresh()
            self._moved()

    def action_move(self, lines: int) -> None:
        self.move_to(self.cursor + lines, 1 if lines > 0 else -1)

    def action_choose(self) -> None:
        if (row := self.current) is not None:
            self._chosen(row)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        index = offset.y + self.scroll_offset.y if offset is not None else len(self.rows)
        if index < len(self.rows) and not isinstance(self.rows[index], Heading):
            self.move_to(index)
            if event.chain == 2:
                event.prevent_default()
                self.action_choose()

    def fit_to_size(self) -> None:
        self.measure()

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self._name_columns()

    def measure(self) -> None:
        """Read the cells anew, and share the width among the columns by the rows at the top."""
        self._row_text.cache_clear()
        if not self.width:
            self._fitted_to = Size()  # hidden, so it is measured when next shown
            return
        measured = self.rows[: _ROWS_MEASURED if len(self.columns) > 1 else 0]
        rows = (row for row in measured if not isinstance(row, Heading))
        sample = [cells for cells in map(self.cells, rows) if not isinstance(cells, Text)]
        wanted = {}
        for n, column in enumerate(self.columns):
            content = max((styled(cells[n]).cell_len for cells in sample), default=1)
            if content and self.width >= column.from_width:
                wanted[n] = max(content, len(column.title))
        widths = {n: min(width, self.columns[n].least) for n, width in wanted.items()}
        spare = self.width - sum(widths.values()) - 2 * len(widths)
        while spare > 0 and (short := [n for n in widths if widths[n] < wanted[n]]):
            for n in short:
                more = min(self.columns[n].greed, wanted[n] - widths[n], spare)
                widths[n], spare = widths[n] + more, spare - more
        self._widths = widths
        self._name_columns()
        self._reveal()
        self.refresh()

    def line(self, index: int) -> Text:
        if not self.rows:
            return fit((self._empty, FAINT), self.width)
        line = self._row_text(index)
        if index != self.cursor or self.current is None:
            return line
        if self.has_focus:
            return styled((f">{line.plain[1:]}", f"{STRONG} reverse"))
        line = styled(">", line[1:])
        line.stylize(STRONG)
        return line

    def _lay_out_row(self, index: int) -> Text:
        row = self.rows[index]
        if isinstance(row, Heading):
            return fit(row.text, self.width)
        cells = self.cells(row)
        if not isinstance(cells, Text):
            cells = Text("  ").join(self._cell(n, cells[n]) for n in self._widths)
        return fit(styled("  ", cells), self.width)

    def _cell(self, number: int, part: Part) -> Text:
        column, width = self.columns[number], self._widths[number]
        if column.cut and isinstance(part, str):
            part = column.cut(part, width)
        return fit(part, width, right=column.right)

    def _name_columns(self) -> None:
        fill, title = "━" if self.has_focus else "─", ""
        for n, width in self._widths.items():
            name = shorten(self.columns[n].title, max(width, self.width if n == 0 else 0))
            gap = width - len(name)
            title += f"{name} {fill * (gap - 1)}{fill if gap > 0 else ''} "
        self.border_title = styled(title.rstrip(f" {fill}"))

    def _nearest(self, index: int, direction: int) -> int:
        """The first row from here on that takes the cursor; failing that, the last before."""
        size = len(self.rows)
        index = max(0, min(index, size - 1))
        down, up = range(index, size), range(min(index, size - 1), -1, -1)
        order = chain(down, up) if direction > 0 else chain(up, down)
        return next((n for n in order if not isinstance(self.rows[n], Heading)), 0)

    def _reveal(self) -> None:
        """Keep the cursor in view, with a row on either side of it."""
        top, height = self.scroll_offset.y, self.size.height
        if height:
            margin = int(height > 2)
            self.jump(min(max(top, self.cursor + margin + 1 - height), self.cursor - margin))
