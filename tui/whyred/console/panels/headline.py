"""The top of the screen: how bad it is, which run this is, and what to distrust."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime, timedelta

from rich.style import Style
from rich.text import Text
from textual.widget import Widget

from whyred.console.engine import Shown
from whyred.console.panels.marks import brief_span
from whyred.console.text import (
    ACCENT,
    ALERT,
    ASIDE,
    BAD,
    FAINT,
    GOOD,
    STRONG,
    Part,
    joined,
    shorten,
    spread,
    styled,
    wrap,
)
from whyred_store.runs import Run
from whyred_triage.render.headline import base_line, headline
from whyred_triage.wording import count, short

#: Tells the time; None for a recording, whose age means nothing.
Clock = Callable[[], datetime] | None
_STALE_AFTER = timedelta(days=3)


def status_colour(run: Run) -> str:
    return {"RED": BAD, "GREEN": GOOD}.get(run.status, ASIDE)


class Headline(Widget):
    def __init__(self, clock: Clock) -> None:
        super().__init__()
        self._clock = clock
        self._loaded: Shown | None = None

    def on_mount(self) -> None:
        self.set_interval(60, self.refresh)

    def show(self, loaded: Shown) -> None:
        self._loaded = loaded
        self.refresh(layout=True)

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(self._lines(width))

    def render(self) -> Text:
        return Text("\n").join(self._lines(self.size.width))

    def _lines(self, width: int) -> list[Text]:
        if not (loaded := self._loaded):
            return [styled((" whyred ", f"{STRONG} reverse"), " Why is the run red?"), Text()]
        run = loaded.triage.run
        chip = (f" {run.status} ", f"{STRONG} reverse {status_colour(run)}")
        summary = headline(loaded.triage)
        if len(chip[0]) + len(summary) >= width:
            summary = summary.replace("previous run:", "was")
        top = styled(chip, " ", (summary, STRONG))
        which, notes = _which(run), _notes(loaded)
        if top.cell_len + which.cell_len + 2 <= width:
            lines, about = [spread(top, which, width)], self._when(loaded, dated=True)
        else:
            lines, about = wrap(top, width, 2), joined([which, self._when(loaded, dated=False)])
        if notes.cell_len + about.cell_len + 2 <= width:
            return [*lines, spread(notes, about, width)]
        # What is last may be cut, and that may not be the news that this is an older run.
        both = [notes, about] if run is loaded.series[-1] else [about, notes]
        return [*lines, *wrap(joined(both, "  "), width, 2)]

    def _when(self, loaded: Shown, *, dated: bool) -> Text:
        run, series = loaded.triage.run, loaded.series
        newer = len(series) - 1 - series.index(run)
        age = self._clock() - run.started_at if self._clock else timedelta(-1)
        parts: list[Part] = []
        if dated or age < timedelta(0):
            stamp = f"{run.started_at:%Y-%m-%d %H:%M} UTC" if dated else f"{run.started_at:%b %d}"
            parts.append((stamp, FAINT))
        if age > _STALE_AFTER and not newer:
            parts.append((f"{brief_span(age)} old", f"{STRONG} {ASIDE}"))
        elif age >= timedelta(0):
            parts.append((f"{brief_span(age)} ago", FAINT))
        if newer:
            parts.append((f"{newer:,} newer; judged with hindsight", f"{STRONG} {ASIDE}"))
        return joined(parts)


def _which(run: Run) -> Text:
    name = styled(shorten(run.label, 28))
    if run.url.startswith(("https://", "http://")) and run.url.isprintable():
        name.stylize(Style(link=run.url, underline=True))
    code = "@".join(filter(None, (shorten(run.branch, 24), short(run.commit))))
    return joined([name, shorten(run.suite, 20), code + ("+dirty" if run.tree else "")])


def _notes(loaded: Shown) -> Text:
    triage, run = loaded.triage, loaded.triage.run
    notes: list[Part] = []
    if triage.warnings:
        notes.append((f"{count(len(triage.warnings), 'warning')} (w).", f"{STRONG} {ASIDE}"))
    if run.gaps:
        notes.append((f"Incomplete: {run.gaps[0]}", ALERT))
    if triage.base:
        notes.append(base_line(triage).removesuffix(".") + (" (w)." if triage.fixed else "."))
    if untested := sum(each.diagnosis.phase == "setup" for each in triage.failures):
        notes.append(f"{untested:,} died in setup, untested.")
    if len(loaded.runs) == 1 and run.failed:
        notes.append(styled("No history yet: ", ("whyred pull github", ACCENT), " adds it."))
    return joined(notes, " ")
