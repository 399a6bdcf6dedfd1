"""Step-through, for pairing: one fact a key press, and the verdict last."""

from __future__ import annotations

from collections.abc import Sequence
from textwrap import indent
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from whyred.console.listing import Group, TestRow
from whyred.console.panels.walk import STAGES, Card, Fact, cards, deciding_cards
from whyred.console.screens.inspecting import InspectingScreen
from whyred.console.session import Session
from whyred.console.text import FAINT, KEY, STRONG, fit, joined, shorten, spread, styled, wrap
from whyred.console.widgets.lines import Page
from whyred_triage.render.headline import size_of
from whyred_triage.render.markdown import code, escape, fenced

#: The widths at which facts are copied.
_DRAWN, _UNWRAPPED = 100, 10_000


def step_through(screen: InspectingScreen, groups: Sequence[Group]) -> None:
    entry = screen.entry
    if entry and entry.judgement:
        problems = [group for group in groups if group.problem]
        screen.app.push_screen(StepsScreen(screen.session, problems, entry))
    else:
        screen.tell("Only a failing test has reasoning to step through.")


class StepsScreen(InspectingScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space,right,enter", "step(1)", "Show the next fact"),
        Binding("b,left,backspace", "step(-1)", "Take the last fact back"),
        Binding("tab", "skip", "Show the rest of this card"),
        Binding("a", "toggle_all", "Every fact, or only those that decide"),
        Binding("n", "problem(1)", "Next problem"),
        Binding("p", "problem(-1)", "Previous problem"),
        Binding("c", "copy_so_far", "Copy the facts shown so far"),
    ]
    HINTS = (
        ("space", "next"),
        ("b", "back"),
        ("esc", "leave"),
        ("a", "all facts"),
        ("n/p", "problem"),
        ("c", "copy so far"),
        ("tab", "whole card"),
        ("l", "log"),
        ("d", "diff"),
        ("y", "copy verdict"),
    )
    AUTO_FOCUS = "#card"

    def __init__(self, session: Session, groups: Sequence[Group], entry: TestRow) -> None:
        super().__init__(session)
        self._groups = groups
        self._trail = Page(self._lay_out_trail, name="trail")
        self._trail.can_focus = False
        self._page = Page(self._lay_out_card, name="card")
        #: The newest fact shown, and the line below it.
        self._at = self._newest_ends = 0
        self._shows_all = False
        self._begin(entry)

    @property
    def entry(self) -> TestRow:
        return self._entry

    def compose(self) -> ComposeResult:
        yield from (self._trail, self._page, self.footer)

    def action_step(self, step: int) -> None:
        self._at = max(0, min(self._at + step, len(self._facts) - 1))
        self._trail.redraw()
        self._page.redraw()
        self._page.jump(self._newest_ends - self._page.size.height)

    def action_skip(self) -> None:
        card, _ = self._facts[min(self._at + 1, len(self._facts) - 1)]
        self.action_step(self._facts.index((card, card.facts[-1])) - self._at)

    def action_toggle_all(self) -> None:
        """Stays at the start of the stage reached, so that the verdict is not given away."""
        stage = STAGES.index(self._facts[self._at][0].stage)
        self._shows_all = not self._shows_all
        self._begin(self._entry)
        self.action_step(sum(STAGES.index(card.stage) < stage for card, _ in self._facts))

    def action_problem(self, step: int) -> None:
        numbers = [group.number for group in self._groups]
        at = numbers.index(self._entry.number) if self._entry.number in numbers else -step
        if numbers:
            self._begin(self._groups[(at + step) % len(numbers)].entries[0])
            self.action_step(0)

    def action_copy_so_far(self) -> None:
        lines = [f"## Stepping through {code(self._entry.test)}"]
        for card, fact in self._facts[: self._at + 1]:
            lines += ["", f"**{escape(card.title)}**", ""] if fact is card.facts[0] else []
            answer = [line.plain for line in fact.answer(_DRAWN if fact.is_drawn else _UNWRAPPED)]
            mark = f"{styled(fact.mark).plain.strip()}: " if fact.state else ""
            if fact.is_drawn:
                lines += [f"- {escape(fact.question)}", indent(fenced("\n".join(answer)), "  ")]
            else:
                lines.append("- " + escape(f"{fact.question} {mark}{' '.join(answer)}"))
        self.copy("\n".join(lines) + "\n", "the facts so far")

    def _begin(self, entry: TestRow) -> None:
        assert entry.judgement
        self._entry, self._at = entry, 0
        deck = (cards if self._shows_all else deciding_cards)(entry, entry.judgement)
        self._facts: list[tuple[Card, Fact]] = [(c, fact) for c in deck for fact in c.facts]

    def _lay_out_trail(self, width: int) -> list[Text]:
        entry, stage = self._entry, self._facts[self._at][0].stage
        size = size_of([entry.problem]) if entry.problem else ""
        name = shorten(entry.name, max(width - 44, 12))
        which = joined([(f"Problem {entry.number}", STRONG), size, name])
        present = dict.fromkeys(card.stage for card, _ in self._facts)
        stages = ((f"[{s.upper()}]", KEY) if s == stage else (s, FAINT) for s in present)
        position = (f"fact {self._at + 1} of {len(self._facts)}", FAINT)
        return [spread(which, position, width), joined(stages, " ─ ")]

    def _lay_out_card(self, width: int) -> list[Text]:
        card, newest = self._facts[self._at]
        self._page.set_titles(card.title)
        lines = [*wrap((card.intro, FAINT), width, 4), Text()] if card.intro else [Text()]
        shown = card.facts.index(newest)
        for number, fact in enumerate(card.facts):
            if number <= shown:
                lines += _revealed(fact, width, is_newest=number == shown)
                self._newest_ends = len(lines)
            else:
                cue = "  (space reveals)" if number == shown + 1 else ""
                lines.append(fit((f"  ...  {fact.question}{cue}", FAINT), width))
            lines.append(Text())
        return lines[:-1]


def _revealed(fact: Fact, width: int, *, is_newest: bool) -> list[Text]:
    question = styled(("> " if is_newest else "  ", KEY), fact.mark, "  ", (fact.question, STRONG))
    return [fit(question, width), *(styled(" " * 7, line) for line in fact.answer(width - 7))]
