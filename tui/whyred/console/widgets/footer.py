"""The bottom line: the keys that matter now, or what the last key did."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual import events
from textual.timer import Timer
from textual.widget import Widget

from whyred.console.text import KEY, STRONG, joined, spread, styled

Hint = tuple[str, str]
_PINNED = (("?", "help"), ("q", "quit"))
_KEY_NAMES = {
    "esc": "escape",
    "[ ]": "left_square_bracket",
    "?": "question_mark",
    "/": "slash",
    "n/p": "n",
    "n/N": "n",
}
_NEWS_SECONDS = 6
_GAP = "  "


class Footer(Widget):
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._hints: Sequence[Hint] = ()
        self._timer: Timer | None = None
        self.news = ""

    def set_hints(self, hints: Sequence[Hint]) -> None:
        """The most useful first: those at the end are dropped when room is short."""
        if hints != self._hints:
            self._hints = hints
            self.refresh()

    def tell(self, news: str) -> None:
        if self._timer:
            self._timer.stop()
        self._timer = self.set_timer(_NEWS_SECONDS, lambda: self.tell("")) if news else None
        if news != self.news:
            self.news = news
            self.refresh(layout=True)

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)

    def render(self) -> Text:
        width, pinned = self.size.width, _keys(_PINNED)
        room = width - pinned.cell_len - 2
        if self.news:
            news = styled((self.news, STRONG))
            return spread(news, pinned, width) if news.cell_len <= room else news
        ends = accumulate(cell_len(f"{key} {meaning}{_GAP}") for key, meaning in self._hints)
        fitting = sum(end - len(_GAP) <= room for end in ends)
        return spread(_keys(self._hints[:fitting]), pinned, width)


def _keys(hints: Sequence[Hint]) -> Text:
    return joined(map(_key, hints), _GAP)


def _key(hint: Hint) -> Text:
    key, meaning = hint
    text = styled((key, KEY), f" {meaning}")
    text.stylize(Style(meta={"key": _KEY_NAMES.get(key, key)}))
    return text
