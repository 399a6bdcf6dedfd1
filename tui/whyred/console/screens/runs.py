"""The picker of runs, across suites and branches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType

from whyred.console.engine import Shown
from whyred.console.panels.headline import status_colour
from whyred.console.screens.listed import ListScreen
from whyred.console.session import Session
from whyred.console.text import ASIDE, STRONG, Part, shorten, styled
from whyred.console.widgets.table import Column
from whyred_store.runs import Run
from whyred_triage.lineage import fewer_tests
from whyred_triage.render.headline import state_words
from whyred_triage.wording import short


class RunsScreen(ListScreen[Run]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "copy_forget", "Copy the command that retracts this run, if it is wrong")
    ]
    COLUMNS = (
        Column("Run", 12, cut=shorten),
        Column("State", 5, greed=4),
        Column("Failed", 6, right=True),
        Column("Passed", 7, from_width=100, right=True),
        Column("Started, UTC", 16),
        Column("Suite", 7, cut=shorten),
        Column("Branch", 7, cut=shorten),
        Column("Commit", 7),
    )
    FILTER_BY = "suite, branch, id, commit, date, red or green"
    HINTS = (
        ("enter", "open"),
        ("/", "filter by suite or branch"),
        ("esc", "back"),
        ("c", "forget command"),
    )

    def __init__(self, session: Session, loaded: Shown, picked: Callable[[Run], object]) -> None:
        super().__init__()
        self._session = session
        self._loaded, self._picked = loaded, picked
        self._shrunk = fewer_tests(loaded.runs) - {loaded.triage.run}

    def on_mount(self) -> None:
        self.show(self._loaded.runs[::-1], at=self._loaded.triage.run)

    def cells(self, row: Run) -> Sequence[Part]:
        status, *remarks = state_words(row, row in self._shrunk)
        state = (status, f"{STRONG} {status_colour(row) if status == row.status else ASIDE}")
        return [
            row.label,
            styled(state, *((f" {remark}", ASIDE) for remark in remarks)),
            f"{row.failed:,}",
            f"{row.passed:,}",
            f"{row.started_at:%Y-%m-%d %H:%M}",
            row.suite,
            row.branch,
            short(row.commit) + ("+dirty" if row.tree else ""),
        ]

    def choose(self, row: Run) -> None:
        self.app.pop_screen()
        self._picked(row)

    def action_copy_forget(self) -> None:
        if run := self.table.current:
            stated = {"--suite": run.suite, "--commit": run.commit[:12]}
            flags = (word for pair in stated.items() if pair[1] for word in pair)
            self.copy(self._session.command("forget", run.label, *flags), "the command")
