"""The main screen: loads a run, and moves between runs."""

from __future__ import annotations

import asyncio
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from whyred.console.documents import Document
from whyred.console.engine import Shown, run_key
from whyred.console.highlight import load_lexers
from whyred.console.listing import TestRow
from whyred.console.panels.board import Board
from whyred.console.panels.headline import Clock, Headline
from whyred.console.panels.states import Notice
from whyred.console.screens.base import OPEN_PROMPT
from whyred.console.screens.inspecting import InspectingScreen
from whyred.console.session import Session
from whyred.console.widgets.footer import Hint
from whyred.console.widgets.prompt import Prompt
from whyred.options import Inputs
from whyred_store.errors import NoRunsError, WhyredError
from whyred_store.records import TestId
from whyred_store.runs import Run
from whyred_store.text import clean
from whyred_triage.wording import count

_HINTS = (
    ("/", "filter"),
    ("y", "copy"),
    ("Y", "brief"),
    ("s", "step"),
    ("l", "log"),
    ("d", "diff"),
    ("c", "command"),
    ("[ ]", "runs"),
    ("W", "week"),
    ("a", "all tests"),
    ("f", "flaky"),
    ("F", "findings"),
    ("z", "zoom"),
    ("r", "reload"),
)
_HINTS_WHEN_GREEN = (
    ("[ ]", "runs"),
    ("R", "pick"),
    ("r", "reload"),
    ("Y", "brief"),
    ("W", "week"),
    ("f", "flaky"),
    ("F", "findings"),
)
_NEED_A_RUN = ("shift_run", "pick_run", "warnings", "copy_url", "week", "flaky", "findings")


class TriageScreen(InspectingScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        OPEN_PROMPT,
        Binding("escape", "back", "Clear the filter, then go back"),
        Binding("s", "step", "Step through the reasoning"),
        Binding("left_square_bracket", "shift_run(-1)", "Older run"),
        Binding("right_square_bracket", "shift_run(1)", "Newer run"),
        Binding("R", "pick_run", "Pick a run, suite or branch"),
        Binding("r", "reload", "Reload"),
        Binding("W", "week", "The week: new, still red, mended and flaky"),
        Binding("f", "flaky", "Flakiness report"),
        Binding("F", "findings", "Findings"),
        Binding("w", "warnings", "Read the run's warnings"),
        Binding("u", "copy_url", "Copy the address of the run's CI page"),
    ]
    AUTO_FOCUS = "Notice"

    def __init__(self, session: Session, clock: Clock) -> None:
        super().__init__(session)
        self.loaded: Shown | None = None
        #: Why nothing could be loaded.
        self.error: WhyredError | None = None
        self._headline, self._notice = Headline(clock), Notice()
        self.board = Board(opened=self._open_test)
        self.board.display = False
        hint = "name, message, verdict or owner; is:new; !word"
        self._prompt = Prompt(hint, self.board.set_filter)
        #: The run that the user moved to, perhaps not yet judged. None follows the newest.
        self._wanted: Run | None = None

    @property
    def entry(self) -> TestRow | None:
        return self.board.entry

    def compose(self) -> ComposeResult:
        yield from (self._headline, self._notice, self.board, self._prompt, self.footer)

    def on_mount(self) -> None:
        self.footer.set_hints(())
        # Most verdicts are here by the first tick, and a list of bare failures would only flash.
        self._progress = self.set_interval(0.5, lambda: self._notice.show_step(self.session.step))
        self.call_after_refresh(self.action_reload)

    def on_descendant_focus(self) -> None:
        self.footer.set_hints(self._hints())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "prompt":
            return self.board.display
        return bool(self.loaded) or action not in _NEED_A_RUN

    def action_prompt(self) -> None:
        self._prompt.open()

    def action_back(self) -> None:
        if self._prompt.value:
            self._prompt.action_clear()
        elif self.board.display:
            self.board.go_back()

    def action_step(self) -> None:
        from whyred.console.screens.steps import step_through

        step_through(self, self.board.groups)

    def action_reload(self) -> None:
        self.tell("Reloading…" if self.loaded else "")
        self.start("load", self._reload)

    def action_shift_run(self, step: int) -> None:
        assert self.loaded
        series, shown = self.loaded.series, self.loaded.triage.run
        keys = list(map(run_key, series))
        wanted = run_key(self._wanted or shown)
        at = (keys.index(wanted) if wanted in keys else series.index(shown)) + step
        if 0 <= at < len(series):
            self._go_to(series[at])
        else:
            end = "newest" if step > 0 else "oldest"
            self.tell(f"This is the {end} run of its suite and branch. R lists all; r reloads.")

    def action_pick_run(self) -> None:
        from whyred.console.screens.runs import RunsScreen

        assert self.loaded
        self.app.push_screen(RunsScreen(self.session, self.loaded, self._go_to))

    def action_flaky(self) -> None:
        from whyred.console.screens.flaky import FlakyScreen

        self.app.push_screen(FlakyScreen(self.session, self.board.by_test, self._go_to))

    def action_week(self) -> None:
        from whyred.console.screens.week import WeekScreen

        assert self.loaded
        branch = self.loaded.triage.run.branch or None
        self.app.push_screen(WeekScreen(self.session, branch, self.board.by_test, self._go_to))

    def action_findings(self) -> None:
        from whyred.console.screens.findings import FindingsScreen

        standing = self.board.standing_of(self.entry) if self.entry else None
        at = standing.finding.id if standing and standing.finding else ""
        self.app.push_screen(FindingsScreen(self.session, self.board.by_test, at))

    def action_warnings(self) -> None:
        from whyred.console.screens.reading import ReadingScreen

        assert self.loaded
        triage = self.loaded.triage
        fixed = (f"Fixed: {test}" for test in triage.fixed)
        texts = dict.fromkeys([*triage.run.gaps, *triage.warnings, *self.loaded.notes, *fixed])
        document = Document("Warnings and notes", clean("\n".join(texts) or "None."))
        self.app.push_screen(ReadingScreen(document))

    def action_copy_url(self) -> None:
        assert self.loaded
        if url := self.loaded.triage.run.url:
            self.copy(url, "the CI page's address")
        else:
            self.tell("This run's CI page is not known. --url or run.json can name it.")

    def _open_test(self) -> None:
        from whyred.console.screens.dossier import DossierScreen

        if self.entry:
            self.app.push_screen(DossierScreen(self.session, self.board, self.entry))

    def _go_to(self, run: Run, test: TestId | None = None) -> None:
        async def judge() -> None:
            self._show(await self.session.judge(run), test)

        self._wanted = run
        if test:
            self._prompt.action_clear()
        self.tell(f"Judging run {run.label}…")
        self.start("load", judge)

    async def _reload(self) -> None:
        before = self.loaded
        try:
            loaded = await self.session.open(self._wanted)
        except WhyredError as error:
            if before:
                raise
            self._show_error(error)
            return
        finally:
            self._progress.stop()
        # Someone who is on the newest run wants to see the one that has arrived since.
        was_newest = before and before.triage.run is before.series[-1]
        if self._wanted and was_newest and loaded.triage.run is not loaded.series[-1]:
            self._wanted = loaded.series[-1]
            loaded = await self.session.judge(self._wanted)
        self._show(loaded)
        if before:
            added = len(loaded.runs) - len(before.runs)
            self.tell(f"Reloaded: {count(added, 'new run') if added > 0 else 'no new run'}.")

    def _show(self, loaded: Shown, test: TestId | None = None) -> None:
        triage = loaded.triage
        self.loaded, self.error = loaded, None
        self._headline.show(loaded)
        self.board.display = bool(triage.problems or triage.passed_on_retry)
        self._notice.display = not self.board.display
        if self._notice.display:
            self._notice.no_failures(triage)
        self.board.show(triage, test)
        if not self._prompt.has_focus_within:
            self.set_focus(self.board.pane if self.board.display else self._notice)
        self.footer.set_hints(self._hints())
        self.tell("")
        self.start("extras", self._add_extras)

    async def _add_extras(self) -> None:
        """What waits until the verdicts are on screen."""
        assert self.loaded
        triage = self.loaded.triage
        await self.wait_for_refresh()
        paths = (f.path for each in triage.failures for f in each.diagnosis.frames if f.source)
        await asyncio.to_thread(load_lexers, paths)
        self.board.evidence.redraw()
        if any(problem.lead.kind == "REAL_BUG" for problem in triage.problems):
            known = await self.session.standings()
            found = (each for each in triage.failures if each.case.key in known)
            self.board.set_standings({each: known[each.case.key] for each in found})

    def _show_error(self, error: WhyredError) -> None:
        self.error = error
        self.footer.set_hints(self._hints())
        if isinstance(error, NoRunsError):
            self._notice.no_runs(str(error))
        elif self.session.inputs != Inputs() or self.session.run_id:
            self.app.exit()  # the command line is wrong, and only the shell can mend that
        else:
            self._notice.failed(str(error))

    def _hints(self) -> list[Hint]:
        if not self.loaded:
            return [("r", "retry")] if self.error else []
        if self._prompt.has_focus_within:
            return [("enter", "keep the filter"), ("esc", "clear it")]
        if not self.board.display:
            return list(_HINTS_WHEN_GREEN)
        if self.board.pane is self.board.problems:
            return [("enter", "tests"), *_HINTS]
        return [("enter", "evidence"), ("esc", "back"), *_HINTS]
