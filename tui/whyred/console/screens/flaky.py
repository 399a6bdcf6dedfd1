"""The flakiness report: tests that both passed and failed on the same code."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from whyred.console import jobs
from whyred.console.listing import TestRow
from whyred.console.panels.evidence import verdict_line
from whyred.console.screens.listed import ListScreen
from whyred.console.session import Session
from whyred.console.text import ACCENT, ALERT, ASIDE, GOOD, Part, labelled, shorten_id, styled
from whyred.console.widgets.table import Column
from whyred_store.records import TestId
from whyred_store.runs import Run
from whyred_triage.flaky.render import HEADER, cells, percent, state
from whyred_triage.flaky.report import FlakyTest, identity
from whyred_triage.render.markdown import table
from whyred_triage.wording import count, short, some

_STATE_STYLES = {"new": ALERT, "ongoing": ASIDE, "recovered": GOOD}
_NONE = "No test has flipped. To look: whyred collect --runs 10 -- COMMAND"


class FlakyScreen(ListScreen[FlakyTest]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "copy_proposal", "Copy the command that proposes a quarantine"),
        Binding("C", "copy_report", "Copy this report as markdown"),
    ]
    COLUMNS = (
        Column("Flaky test", 24, cut=shorten_id),
        Column("Rate", 4, right=True),
        Column("Failed", 6, right=True),
        Column("Passed", 6, right=True),
        Column("State", 9),
        Column("Last flip", 10, from_width=90),
        Column("Commits", 11, from_width=110),
    )
    FILTER_BY = "name, state or commit"
    HINTS = (
        ("esc", "back"),
        ("enter", "last flip"),
        ("/", "filter"),
        ("c", "quarantine command"),
        ("C", "copy report"),
    )
    HAS_DETAIL = NAMES_A_TEST = True

    def __init__(
        self,
        session: Session,
        failing: Mapping[TestId, TestRow],
        go_to: Callable[[Run, TestId], object],
    ) -> None:
        super().__init__()
        self._session, self._failing, self._go_to = session, failing, go_to
        self._tests: list[FlakyTest] = []

    @property
    def entry(self) -> TestRow | None:
        return self._failing.get(identity(test)) if (test := self.table.current) else None

    def on_mount(self) -> None:
        self.show([], empty="Looking for flips…")
        self.start("load", self._load)

    def cells(self, row: FlakyTest) -> Sequence[Part]:
        rate, failed, passed, word, *rest, name = cells(row)
        return [name, rate, failed, passed, (word, _STATE_STYLES[word]), *rest]

    def detail(self, row: FlakyTest, width: int) -> tuple[str, list[Text]]:
        runs = count(row.failed + row.passed, "run")
        passes = count(row.passes_since, "pass", "passes")
        flip, entry = row.last_flip, self.entry
        rows: dict[str, Part] = {
            "Test": row.test,
            "Rate": f"{percent(row.fail_rate)}: it failed {row.failed:,} of {runs} "
            "on code where it also passed",
            "Commits": some([short(commit) for commit in reversed(row.commits)], 6),
            "Last": f"flipped in run {flip.label}, on {flip.started_at:%Y-%m-%d}",
            "Now": f"{passes} in a row"
            if row.passes_since
            else "no clean pass since its last failure",
            "This run": verdict_line(entry.judgement) if entry and entry.judgement else "",
            "Next": styled(
                "For a patch to the quarantine list: ", ("whyred flaky --propose", ACCENT)
            ),
        }
        if entry and entry.judgement and entry.judgement.verdict == "flaky-known":
            rows["Next"] = "Nothing: it is quarantined already."
        lines = (labelled(name, text, width, 4) for name, text in rows.items() if text)
        return row.name, [line for row_lines in lines for line in row_lines]

    def choose(self, row: FlakyTest) -> None:
        self.app.pop_screen()
        self._go_to(row.last_flip, identity(row))

    def action_copy_proposal(self) -> None:
        self.copy(self._session.command("flaky", "--propose", with_paths=True), "the command")

    def action_copy_report(self) -> None:
        self.copy(table(HEADER, map(cells, self._tests)), "the report")

    async def _load(self) -> None:
        inputs = self._session.inputs
        self._tests = await self._session.ask(jobs.flaky_tests, inputs.suite, inputs.branch)
        states = Counter(map(state, self._tests))
        self.summary = ", ".join(f"{states[word]:,} {word}" for word in _STATE_STYLES)
        self.show(self._tests, empty=_NONE)
