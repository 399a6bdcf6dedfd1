"""The keys of the screen beneath, and what the console's words and marks mean."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from rich.text import Text
from textual.app import ComposeResult
from textual.screen import Screen

from whyred.console.keys import commands
from whyred.console.screens.base import ConsoleScreen
from whyred.console.text import KEY, beside, fit, hanging, rule
from whyred.console.widgets.lines import Lines, Page

Rows = list[tuple[str, str]]
_TWO_COLUMNS_FROM = 110
_GLOSSARY: dict[str, Rows] = {
    "Verdicts": [
        ("DEFECT", "A change to the code broke it"),
        ("UNKNOWN", "No rule fits, so it may be real"),
        ("NO DATA", "Too little history for a verdict"),
        ("ENV", "The image or the runner changed"),
        ("TIMEOUT", "It ran out of time on an overloaded runner"),
        ("FLAKY", "It comes and goes, and is not quarantined"),
        ("KNOWN", "It is quarantined, and this failure fits"),
    ],
    "Marks": [
        ("· x -", "Passed, failed, skipped; newest right"),
        ("~", "Both passed and failed on one commit"),
        ("^ e E", "First red; new environment; both at once"),
        ("new 12h", "First red in this run; red for that long"),
        ("yes no ?", "A condition is met, unmet, or lacks an input"),
    ],
    "Filter": [
        ("words", "Each must be in the name, message, verdict, lane, owner or top suspect"),
        ("!word", "Leave those out"),
        ("is:new", "New in this run; is:old for still red"),
    ],
    "Mouse": [
        ("click", "Go to a row; twice opens it"),
        ("drag", "Select text, which ctrl+c copies. Shift-drag is the terminal's own selection"),
    ],
}


class HelpScreen(ConsoleScreen):
    HINTS = (("esc", "back"), ("j", "down"), ("k", "up"))

    def __init__(self, about: Screen[Any]) -> None:
        super().__init__()
        self._keys: dict[str, Rows] = {"Anywhere": [], "Here": [], "Move": []}
        for command in commands(about):
            section = "Move" if isinstance(command.node, Lines) else "Here"
            section = "Anywhere" if command.node is about.app else section
            self._keys[section].append((command.spelled, command.description))
        self._page = Page(self._lay_out)

    def compose(self) -> ComposeResult:
        yield from (self._page, self.footer)

    def _lay_out(self, width: int) -> list[Text]:
        self._page.set_titles("Help", "The console runs no test, and writes only a cache")
        sections = [*self._keys.items(), *_GLOSSARY.items()]
        if width < _TWO_COLUMNS_FROM:
            return _sections(sections, width)
        half = min((width - 3) // 2, 80)
        return beside(_sections(sections[:2], half), _sections(sections[2:], half), half)


def _sections(sections: Iterable[tuple[str, Rows]], width: int) -> list[Text]:
    lines: list[Text] = []
    for title, rows in sections:
        if rows:
            lines += [Text(), rule(title, width)]
            room = max(len(key) for key, _ in rows) + 2
            for key, meaning in rows:
                lines += hanging(fit((key, KEY), room), meaning, width)
    return lines[1:]
