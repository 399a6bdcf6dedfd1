"""The week: what is new, still red, mended and flaky, and the hand-over to copy."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from whyred.console import jobs
from whyred.console.listing import TestRow
from whyred.console.panels.marks import brief_span, drop_type, short_name, step_text
from whyred.console.screens.listed import ListScreen
from whyred.console.session import Session
from whyred.console.text import ACCENT, ALERT, ASIDE, GOOD, STRONG, Part, labelled
from whyred.console.widgets.table import Column
from whyred_store.records import TestId
from whyred_store.runs import Run
from whyred_triage.digest.model import TITLES, Digest, Item
from whyred_triage.digest.render import digest_markdown, period_line
from whyred_triage.judgement import VERDICT_WORDS
from whyred_triage.notes import latest_owner
from whyred_triage.wording import count, short, some

_STYLES = {"new": ALERT, "still_red": ALERT, "fixed": GOOD, "flaky": ASIDE}


class WeekScreen(ListScreen[Item]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c,Y", "copy_hand_over", "Copy the hand-over as markdown")
    ]
    COLUMNS = (
        Column("Week", 9),
        Column("Verdict", 7, from_width=100),
        Column("Red", 7),
        Column("Tests", 5, right=True),
        Column("Where", 14, greed=2),
        Column("What broke", 18, cut=drop_type, greed=4),
        Column("Commit", 7),
        Column("Who", 8, from_width=100),
    )
    FILTER_BY = "state, name, error, commit or owner"
    HINTS = (("esc", "back"), ("c", "copy hand-over"), ("enter", "last red run"), ("/", "filter"))
    HAS_DETAIL = NAMES_A_TEST = True

    def __init__(
        self,
        session: Session,
        branch: str | None,
        failing: Mapping[TestId, TestRow],
        go_to: Callable[[Run, TestId], object],
    ) -> None:
        super().__init__()
        self._session, self._branch, self._failing, self._go_to = session, branch, failing, go_to
        self._digest: Digest | None = None

    @property
    def entry(self) -> TestRow | None:
        return self._failing.get(item.tests[0]) if (item := self.table.current) else None

    def on_mount(self) -> None:
        self.show([], empty="Reading the week…")
        self.start("load", self._load)

    def cells(self, row: Item) -> Sequence[Part]:
        lasted = row.last_red.started_at - row.first_red.started_at
        # A mended failure's one red run may lie just before the period.
        is_retried = row.part == "flaky" and not row.red_runs
        runs = "retried" if is_retried else count(row.red_runs or 1, "run")
        owner = latest_owner(row.notes)
        return [
            (TITLES[row.part], f"{STRONG} {_STYLES[row.part]}"),
            VERDICT_WORDS[row.verdict] if row.verdict else "",
            brief_span(lasted) if row.part != "flaky" and lasted else runs,
            f"{len(row.tests):,}",
            short_name(row.tests[0].name),
            row.headline,
            (short(row.commit), ACCENT),
            "dismissed" if row.dismissal else owner,
        ]

    def detail(self, row: Item, width: int) -> tuple[str, list[Text]]:
        assert self._digest
        rows: list[tuple[str, Part]] = [("Known", row.about)]
        rows += [("Note", (line, STRONG)) for line in row.said]
        rows += [("Next", step_text(row.next_step))] if row.next_step else []
        rows += [("Error", row.headline), ("Tests", some(list(map(str, row.tests))))]
        rows += [("Warning", (text, ASIDE)) for text in self._digest.warnings]
        lines = (line for name, text in rows for line in labelled(name, text, width, 4))
        verdict = f", {VERDICT_WORDS[row.verdict]}" if row.verdict else ""
        return f"{TITLES[row.part]}{verdict}: {row.tests[0].name}", list(lines)

    def choose(self, row: Item) -> None:
        self.app.pop_screen()
        self._go_to(row.last_red, row.tests[0])

    def action_copy_hand_over(self) -> None:
        if self._digest:
            self.copy(digest_markdown(self._digest), "the hand-over")

    async def _load(self) -> None:
        digest = await self._session.ask(jobs.week, self._session.inputs.suite, self._branch)
        self._digest, self.summary = digest, period_line(digest, with_times=False)
        self.show(digest.items, empty=" ".join(digest.warnings) or "Nothing failed this week.")
