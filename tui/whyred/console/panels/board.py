"""The three panes of a run: problems, their tests, and the evidence on the test at the cursor."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.widget import Widget

from whyred.console.listing import Group, TestRow, failures_in, list_groups, narrow
from whyred.console.panels.evidence import brief, overview, verdict_line
from whyred.console.panels.marks import RESULT_LEGEND
from whyred.console.panels.problems import Fold, ProblemTable, problem_rows
from whyred.console.panels.standing import standing_line
from whyred.console.panels.tests import TestTable
from whyred.console.text import joined
from whyred.console.widgets.lines import Page
from whyred_store.records import TestId
from whyred_triage.judgement import Judgement, Triage

if TYPE_CHECKING:
    from whyred_triage.findings.model import Standing

_SIDE_BY_SIDE_FROM = 110
_OVERVIEW_FROM_ROWS = 12


class Board(Container):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "cycle(1)", "Next pane"),
        Binding("shift+tab", "cycle(-1)", "Previous pane"),
        Binding("z", "zoom", "Zoom the pane, or restore it"),
        Binding("a", "flatten", "All tests as one list, or back to problems"),
        Binding("m", "mark", "Mark the problem as seen, until you quit"),
        *(Binding(str(n), f"problem({n})", "Go to that problem") for n in range(1, 10)),
        Binding("enter", "open", show=False),
    ]

    def __init__(self, opened: Callable[[], object]) -> None:
        super().__init__()
        self._opened = opened
        self.problems = ProblemTable(moved=self._follow_problem, chosen=lambda _: self._drill())
        self.tests = TestTable(moved=self._follow_test, chosen=lambda _: opened())
        self.evidence = Page(self._lay_out_evidence, name="evidence")
        self._lower = Container(self.tests, self.evidence, id="lower")
        self.pane: Widget = self.problems
        self.groups: list[Group] = []
        self._all: list[Group] = []
        self._filter = ""
        self._flat = self._zoomed = self._unfolded = False

    def compose(self) -> ComposeResult:
        yield self.problems
        yield self._lower

    @property
    def entry(self) -> TestRow | None:
        return self.tests.current

    @property
    def by_test(self) -> dict[TestId, TestRow]:
        """Every entry of the run, whatever the filter."""
        return {entry.case.test: entry for group in self._all for entry in group.entries}

    def show(self, triage: Triage, at: TestId | None = None) -> None:
        """By default the cursor stays on its test, if that fails here too."""
        self._all, self._unfolded = list_groups(triage), False
        self.problems.tell_apart(self._all)
        self.groups, self.problems.standings = narrow(self._all, self._filter), {}
        self._relist(at or self._test)

    def set_filter(self, words: str) -> None:
        self._filter, self.groups = words, narrow(self._all, words)
        self._relist(self._test)

    def set_standings(self, standings: Mapping[Judgement, Standing]) -> None:
        self.problems.standings = standings
        self.problems.measure()
        self.evidence.redraw()

    def standing_of(self, entry: TestRow) -> Standing | None:
        return self.problems.standings.get(entry.judgement) if entry.judgement else None

    def finding_of(self, entry: TestRow) -> str:
        return standing_line(standing) if (standing := self.standing_of(entry)) else ""

    def go_back(self) -> bool:
        """Undo the zoom, else the last step inwards. False when there is none."""
        if self._zoomed:
            self.action_zoom()
        elif self.pane is self.evidence:
            self._focus(self.tests)
        elif self._flat:
            self.action_flatten()
        elif self.pane is self.tests:
            self._focus(self.problems)
        else:
            return False
        return True

    def action_cycle(self, step: int) -> None:
        panes: list[Widget] = [self.tests, self.evidence]
        if not self._flat:
            panes.insert(0, self.problems)
        self._focus(panes[(panes.index(self.pane) + step) % len(panes)])

    def action_zoom(self) -> None:
        self._zoomed = not self._zoomed
        self._relist(self._test)

    def action_flatten(self) -> None:
        self._flat = not self._flat
        self._relist(self._test)
        self._focus(self.tests if self._flat else self.problems)

    def action_mark(self) -> None:
        entry = self.entry
        for group in self.groups:
            if entry and group.problem and group.number == entry.number:
                self.problems.toggle_seen(group)

    def action_problem(self, number: int) -> None:
        for group in self.groups:
            if group.number == number:
                self._relist(group.entries[0].case.test)

    def action_open(self) -> None:
        self._opened()

    def on_resize(self) -> None:
        self._relist(self._test)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget is self.screen.focused and event.widget is not self.pane:
            self._focus(event.widget)

    @property
    def _test(self) -> TestId | None:
        return self.entry.case.test if self.entry else None

    @property
    def _position(self) -> str:
        """Where the cursor is among the problems, when they do not all fit."""
        total = sum(bool(group.problem) for group in self._all)
        is_cut = len(self.problems.rows) + 2 > self._most_rows
        return (
            f"{entry.number} of {total}"
            if is_cut and (entry := self.entry) and entry.number
            else ""
        )

    @property
    def _is_wide(self) -> bool:
        return self.screen.size.width >= _SIDE_BY_SIDE_FROM

    @property
    def _most_rows(self) -> int:
        """How tall the upper list may be, with its border."""
        height = self.size.height or self.screen.size.height - 3
        return max(height * 2 // 5, min(13, height - 9), 5)

    def _relist(self, keep: TestId | None) -> None:
        holds = (g for g in self.groups if any(e.case.test == keep for e in g.entries))
        home = next(holds, None) if keep else None
        waits = bool(home and home.problem and home.problem.lane == "can-wait")
        rows = problem_rows(self.groups, fold=False)
        if len(rows) + 2 > self._most_rows and not (
            waits or self._unfolded or self._zoomed or self._filter
        ):
            rows = problem_rows(self.groups, fold=True)
        empty = f"Nothing matches “{self._filter}”. esc clears the filter."
        self.problems.set_rows(rows, at=lambda row: row is home, empty=empty)
        if self._flat:
            self.tests.show_all([entry for g in self.groups for entry in g.entries], keep)
        self._follow_problem(keep)
        self._arrange()

    def _follow_problem(self, keep: TestId | None = None) -> None:
        group = self.problems.current
        if isinstance(group, Fold):
            self._unfolded = True
            self._relist(group.groups[0].entries[0].case.test)
            return
        if not self._flat:
            title = f"Tests in problem {group.number}" if group and group.problem else "Tests"
            self.tests.show_problem(title, group.entries if group else (), keep)
        self._follow_test()

    def _follow_test(self) -> None:
        entry, entries = self.entry, self.tests.entries
        matched = f"{failures_in(self.groups):,} of {failures_in(self._all):,} match"
        matched = matched if self._filter else ""
        position = f"{entries.index(entry) + 1:,} of {len(entries):,}" if entry else ""
        self.tests.border_subtitle = joined([matched if self._flat else "", position]) or None
        self.problems.border_subtitle = joined([matched or RESULT_LEGEND, self._position], "   ")
        self.evidence.redraw()
        self.evidence.jump(0)

    def _lay_out_evidence(self, width: int) -> list[Text]:
        if not (entry := self.entry):
            self.evidence.set_titles("")
            return []
        height, finding = self.evidence.size.height, self.finding_of(entry)
        note = finding and f"finding: {finding}"
        if height >= _OVERVIEW_FROM_ROWS or not entry.judgement:
            self.evidence.set_titles(
                entry.test if len(entry.test) < width - 3 else entry.name, note
            )
            return overview(entry, width, height)
        self.evidence.set_titles(f"{verdict_line(entry.judgement).plain} · {entry.name}", note)
        return brief(entry, entry.judgement, width)

    def _drill(self) -> None:
        if len(self.tests.entries) == 1:
            self._opened()
        else:
            self._focus(self.tests)

    def _focus(self, pane: Widget) -> None:
        self.pane = pane
        self._arrange()
        self.screen.set_focus(pane, scroll_visible=False)

    def _arrange(self) -> None:
        """Narrow, the tests take the problems' place; wide, they stand beside the evidence."""
        stacked = self._flat or not self._is_wide
        upper = self.tests if self._flat or self.pane is not self.problems else self.problems
        shown = {upper, self.evidence} if stacked else {self.problems, self.tests, self.evidence}
        for pane in (self.problems, self.tests, self.evidence):
            pane.display = pane is self.pane if self._zoomed else pane in shown
        self._lower.display = self.tests.display or self.evidence.display
        self.set_class(stacked, "stacked")
        self.set_class(self._zoomed, "zoomed")
        for table in (self.problems, self.tests):
            is_upper = not self._zoomed and (stacked or table is self.problems)
            rows = len(self.problems.rows) if not stacked else len(table.rows)
            table.styles.height = min(max(rows, 1) + 2, self._most_rows) if is_upper else "1fr"
