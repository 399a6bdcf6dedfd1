"""What stands in for the problems while there are none: loading, green, empty or failed."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text

from whyred.console.engine import Progress
from whyred.console.text import ACCENT, ALERT, FAINT, GOOD, STRONG, Part, fit, styled, wrap
from whyred.console.widgets.lines import Page
from whyred_triage.judgement import Triage
from whyred_triage.wording import count, some


class Notice(Page):
    def __init__(self) -> None:
        super().__init__(self._lay_out_paragraphs)
        self._title = ""
        self._paragraphs: list[Part] = []
        self._rows: list[Text] = []
        self._step: Progress = ""
        self.show_step("Starting")

    def show_step(self, step: Progress) -> None:
        if step == self._step:
            return
        self._step = step
        if isinstance(step, str):
            self._show("Loading", [f"{step}…"])
            return
        rows = [styled(test, "  ", (error, FAINT)) for test, error in step.tests]
        if more := step.failed - len(rows):
            rows.append(styled((f"and {more:,} more", FAINT)))
        failed = f"{count(step.failed, 'failure')} in run {step.run}."
        self._show(
            "Loading", [styled((failed, ALERT), " Looking for verdicts and suspects…")], rows
        )

    def no_failures(self, triage: Triage) -> None:
        run, previous = triage.run, triage.previous
        if run.status == "GREEN":
            paragraphs: list[Part] = [("Nothing failed, so nothing needs you.", f"{STRONG} {GOOD}")]
            paragraphs.append(triage.assurance)
            if triage.fixed:
                paragraphs.append(f"Fixed, beside its base: {some(triage.fixed, 8)}.")
            elif previous and previous.failed:
                paragraphs.append(f"The run before had {count(previous.failed, 'failure')}.")
        else:
            paragraphs = [("No failure was reported, but this run is not green.", ALERT)]
            paragraphs += run.gaps
        self._show("Problems", [*paragraphs, ("[ opens the run before; R lists them all.", FAINT)])

    def no_runs(self, message: str) -> None:
        self._show("No runs yet", [*map(_with_commands, message.splitlines()), _RETRY])

    def failed(self, message: str) -> None:
        lines = map(_with_commands, message.splitlines())
        self._show("Could not load", [*lines, _RETRY, ("y copies this message.", FAINT)])

    def _show(self, title: str, paragraphs: list[Part], rows: Sequence[Text] = ()) -> None:
        is_news = (title, paragraphs, list(rows)) != (self._title, self._paragraphs, self._rows)
        self._title, self._paragraphs, self._rows = title, paragraphs, list(rows)
        if is_news and self.is_mounted:
            self.redraw()

    def _lay_out_paragraphs(self, width: int) -> list[Text]:
        self.set_titles(self._title)
        wrapped = (wrap(paragraph, min(width, 100)) for paragraph in self._paragraphs)
        rows = [Text(), *(fit(row, width) for row in self._rows)] if self._rows else []
        return [line for lines in wrapped for line in (Text(), *lines)] + rows


_RETRY = ("r looks again.", FAINT)


def _with_commands(message: str) -> Text:
    return styled(*((part, ACCENT * (n % 2)) for n, part in enumerate(message.split("`"))))
