"""What every screen has: a footer, a way back, and workers whose troubles reach the footer."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.message import Message
from textual.screen import Screen

from whyred.console.listing import TestRow
from whyred.console.widgets.footer import Footer, Hint
from whyred.console.work import supersede
from whyred_store.errors import WhyredError

OPEN_PROMPT = Binding("slash", "prompt", "Filter as you type")


@dataclass
class CopyRequested(Message):
    text: str
    #: Such as "the verdict".
    what: str


class ConsoleScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "back", "Back")]
    HINTS: ClassVar[Sequence[Hint]] = (("esc", "back"),)
    #: False where the screen is about no test, so that `y` looks at the one beneath.
    NAMES_A_TEST: ClassVar[bool] = False

    def __init__(self) -> None:
        super().__init__()
        self.footer = Footer()
        self.footer.set_hints(self.HINTS)

    @property
    def entry(self) -> TestRow | None:
        """The test shown."""
        return None

    def tell(self, news: str) -> None:
        self.footer.tell(news)

    def copy(self, text: str, what: str) -> None:
        self.app.post_message(CopyRequested(text, what))

    def start(self, group: str, job: Callable[[], Awaitable[object]]) -> None:
        """Run the job in place of the group's last one."""

        async def guarded() -> None:
            try:
                await job()
            except WhyredError as error:
                self.tell(str(error))

        supersede(self, group, guarded)

    def action_back(self) -> None:
        if self.is_active:
            self.app.pop_screen()
