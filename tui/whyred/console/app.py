"""The application: the keys that work everywhere, and the clipboard."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterable
from functools import partial
from typing import Any, ClassVar

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Input

from whyred.console import clipboard, outside
from whyred.console.keys import commands
from whyred.console.panels.headline import Clock
from whyred.console.screens.base import ConsoleScreen, CopyRequested
from whyred.console.screens.triage import TriageScreen
from whyred.console.session import Session
from whyred.console.theme import TERMINAL
from whyred.console.widgets.lines import Lines
from whyred.console.work import supersede
from whyred_store.text import clean
from whyred_triage.render.brief import brief_markdown
from whyred_triage.render.markdown import verdict_markdown


class ConsoleApp(App[str]):
    """Its result is what to print once the terminal is restored."""

    TITLE = "whyred"
    CSS_PATH = "console.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "copy_verdict", "Copy the test's verdict as markdown"),
        Binding("Y", "copy_summary", "Copy the run's brief, for a chat or a comment"),
        Binding("P", "page_copied", "Show what was copied in $PAGER"),
        Binding("Q", "quit_and_print", "Quit, and print what was copied"),
        Binding("question_mark,f1", "help", "Help"),
        Binding("ctrl+p", "command_palette", "Command palette, and themes", priority=True),
        Binding("ctrl+z", "suspend_process", show=False),
        Binding("q,ctrl+c", "quit", "Quit"),
    ]

    def __init__(self, session: Session, clock: Clock) -> None:
        # Textual chooses how to honour NO_COLOR before it knows the theme, and else paints black.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.register_theme(TERMINAL)
        if os.environ.get("TEXTUAL_THEME") not in self.available_themes:
            self.theme = TERMINAL.name
        self.animation_level = "none"
        self._session, self._clock = session, clock

    def get_default_screen(self) -> Screen[None]:
        self.triage = TriageScreen(self._session, self._clock)
        return self.triage

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        yield SystemCommand("Theme", "Change the colours", self.action_change_theme)
        for each in commands(screen):
            is_plain = isinstance(each.node, Lines) or each.action.startswith("problem(1)")
            if not is_plain and each.action != "command_palette":
                run = partial(self.run_action, each.action, each.node)
                yield SystemCommand(each.description, f"Key: {each.spelled}", run)

    async def on_event(self, event: events.Event) -> None:
        if not (isinstance(event, events.Key) and await self._answer_at_once(event)):
            await super().on_event(event)

    async def _answer_at_once(self, key: events.Key) -> bool:
        """Textual passes a key from queue to queue, where those of a quick typist change order."""
        while self.screen_stack and not self.screen.is_mounted:
            await asyncio.sleep(0.005)
        if not self.screen_stack:
            return True
        if key.is_forwarded or not self.app_focus or not isinstance(self.screen, ConsoleScreen):
            return False
        self._tell("")
        if isinstance(self.focused, Input) and key.is_printable and key.character:
            self.focused.replace(key.character, *self.focused.selection)
            return True
        active = self.active_bindings.get(key.key)
        return bool(active and await self.run_action(active.binding.action, active.node))

    def copy_to_clipboard(self, text: str, what: str = "the selection") -> None:
        async def deliver() -> None:
            self._tell(await asyncio.to_thread(clipboard.deliver, text, what))

        text = clean(text)
        super().copy_to_clipboard(text)
        self.screen.clear_selection()
        supersede(self, "copy", deliver)

    def on_copy_requested(self, message: CopyRequested) -> None:
        self.copy_to_clipboard(message.text, message.what)

    def action_copy_verdict(self) -> None:
        if verdict := self._verdict():
            self.copy_to_clipboard(verdict, "the verdict")
        elif self.triage.error:
            self.copy_to_clipboard(str(self.triage.error), "the message")
        else:
            self._tell("Only a test that fails in this run has a verdict.")

    def action_copy_summary(self) -> None:
        if self.triage.loaded:
            self.copy_to_clipboard(brief_markdown(self.triage.loaded.triage), "the brief")

    def action_page_copied(self) -> None:
        text = self.clipboard or self._verdict()
        self._tell(outside.page(self, text) if text else "Nothing has been copied yet.")

    def action_quit_and_print(self) -> None:
        self.exit(self.clipboard or self._verdict())

    def action_help(self) -> None:
        from whyred.console.screens.help import HelpScreen

        if isinstance(self.screen, HelpScreen):
            self.pop_screen()
        else:
            self.push_screen(HelpScreen(self.screen))

    def _verdict(self) -> str:
        """Of the test on the topmost screen that shows one."""
        screens = (s for s in reversed(self.screen_stack) if isinstance(s, ConsoleScreen))
        entry = next(screen.entry for screen in screens if screen.NAMES_A_TEST)
        return verdict_markdown(entry.judgement) if entry and entry.judgement else ""

    def _tell(self, news: str) -> None:
        screens = [screen for screen in self.screen_stack if isinstance(screen, ConsoleScreen)]
        if screens:
            screens[-1].tell(news)
