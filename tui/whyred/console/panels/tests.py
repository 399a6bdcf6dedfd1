"""The tests of one problem under their files, or all of a run's in one flat list."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from rich.text import Text

from whyred.console.listing import TestRow
from whyred.console.panels.marks import brief_span, drop_type, verdict_word
from whyred.console.text import FAINT, STRONG, Part, keep_end, shorten, shorten_id, styled
from whyred.console.widgets.table import Column, Heading, Table
from whyred_store.records import TestId

_FLAT = (
    Column("All tests", 13),
    Column("Red", 4),
    Column("Test", 24, cut=shorten_id, greed=2),
    Column("What broke", 18, cut=drop_type),
    Column("Owner", 14, from_width=130),
)


class TestTable(Table[TestRow]):
    __test__ = False  # not a test class, despite its name
    _entries: Sequence[TestRow] = ()

    def show_problem(self, title: str, entries: Sequence[TestRow], keep: TestId | None) -> None:
        places = defaultdict(list)
        for entry in entries:
            places[entry.place].append(entry)
        rows: list[TestRow | Heading] = []
        for place, members in places.items():
            rows += [Heading(styled((place, FAINT))), *members] if place else members
        self.columns = (Column(title, 8, cut=shorten),)
        self._show(rows, keep)

    def show_all(self, entries: Sequence[TestRow], keep: TestId | None) -> None:
        self.columns = _FLAT
        self._show(entries, keep)

    @property
    def entries(self) -> Sequence[TestRow]:
        """In the order shown."""
        return self._entries

    def select(self, entry: TestRow) -> None:
        self.move_to(self.rows.index(entry))

    def line(self, index: int) -> Text:
        row = self.rows[index] if self.rows else None
        if isinstance(row, Heading):
            return styled((keep_end(row.text.plain, self.width), FAINT))
        return super().line(index)

    def cells(self, row: TestRow) -> Sequence[Part] | Text:
        if self.columns is not _FLAT:
            return styled(shorten(row.name, self.width - 2))
        if not (found := row.judgement):
            return [("   RETRIED", FAINT), "", row.test, "passed on a retry", ""]
        age = brief_span(row.run.started_at - found.first_red.started_at)
        return [
            styled(f"{row.number:>2} ", verdict_word(found)),
            ("new", STRONG) if row.is_new else age,
            row.test,
            found.diagnosis.headline or "No log",
            " ".join(found.owners),
        ]

    def _show(self, rows: Sequence[TestRow | Heading], keep: TestId | None) -> None:
        self._entries = [row for row in rows if isinstance(row, TestRow)]
        self.set_rows(rows, at=lambda entry: keep is None or entry.case.test == keep, empty="None")
