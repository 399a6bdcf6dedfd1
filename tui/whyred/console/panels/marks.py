"""Verdicts, answers and results as they look everywhere. Colour only repeats what a word says."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import timedelta
from statistics import median

from rich.text import Text

from whyred.console.text import (
    ACCENT,
    ALERT,
    ASIDE,
    BAD,
    FAINT,
    GOOD,
    STRONG,
    joined,
    label,
    labelled,
    styled,
)
from whyred_triage.judgement import VERDICT_WORDS, Judgement, Lane, Point, State, Step
from whyred_triage.notes import latest_owner
from whyred_triage.wording import duration

LANE_COLOURS: dict[Lane, str] = {"needs-you": BAD, "hand-off": ASIDE, "can-wait": GOOD}
ANSWERS: dict[State, tuple[str, str]] = {
    "met": ("yes", f"{STRONG} {GOOD}"),
    "unmet": ("no ", ALERT),
    "unknown": ("?  ", f"{STRONG} {ASIDE}"),
}
RESULT_LEGEND = "· pass  x fail  ~ fail, then pass on one commit"
_RESULTS = {"passed": ("·", GOOD), "failed": ("x", ALERT), "skipped": ("-", FAINT)}
_FLIP = ("~", f"{STRONG} {ASIDE}")
_BARS = "▁▂▃▄▅▆▇"
#: Below this a duration is noise, and stays flat.
_LEAST_FULL_BAR_SECONDS = 0.005
_NOTE_WIDTH = 25
_ERROR_TYPE = re.compile(r"^[\w.$]+(?:Error|Exception): (?=.{12})")


def verdict_word(judgement: Judgement) -> tuple[str, str]:
    return VERDICT_WORDS[judgement.verdict], f"{STRONG} {LANE_COLOURS[judgement.lane]}"


def who_has(found: Judgement) -> str:
    """What people have said of it, in a word."""
    owner = latest_owner(found.notes)
    noted = f"{owner} has it" if owner else "see its note" if found.notes else ""
    return "dismissed" if found.dismissal else noted


def step_text(step: Step) -> Text:
    return styled(step.text, " " if step.command else "", (step.command, ACCENT))


def short_name(name: str) -> str:
    """Without the word that every test's name begins with."""
    return re.sub(r"^test_(?=\w)|^[tT]est(?=[A-Z])", "", name)


def drop_type(headline: str, width: int) -> str:
    """Where both do not fit, an error's message says more than its type."""
    return headline if len(headline) <= width else _ERROR_TYPE.sub("", headline)


def brief_span(length: timedelta) -> str:
    minutes = int(abs(length).total_seconds() // 60)
    if minutes >= 48 * 60:
        return f"{minutes // 1440}d"
    return f"{minutes // 60}h" if minutes >= 60 else f"{minutes}m"


def results(points: Sequence[Point]) -> Text:
    return styled(*(_FLIP if p.flip else _RESULTS.get(p.outcome, _FLIP) for p in points))


def sparklines(judgement: Judgement, width: int, *, marked: bool = True) -> list[Text]:
    """Results over durations, newest right, with the first red and new environments marked."""
    room = width - label("").cell_len
    points = judgement.history[-max(room - _NOTE_WIDTH, room // 2, 1) :]
    first_red = judgement.first_red
    red = f"first red in run {first_red.label}"
    lines = [styled(label("Result"), results(points), "  ", (red, FAINT))]
    if any(point.seconds is not None for point in points):
        lines.append(styled(label("Time"), _bars(points), "  ", (_times(judgement), FAINT)))
    marks = "".join(_mark(point) for point in points)
    meanings = {"^": "first red", "e": "new environment", "E": "first red, new environment"}
    legend = joined((f"{m} {meanings[m]}" for m in meanings if m in marks), ", ").plain
    if marked and legend and len(points) > 1:
        if len(marks) + 2 + len(legend) <= room:
            return [*lines, styled(label(""), (marks, STRONG), "  ", (legend, FAINT))]
        lines += [styled(label(""), (marks, STRONG)), *labelled("", (legend, FAINT), width)]
    return lines


def _mark(point: Point) -> str:
    if point.new_environment:
        return "E" if point.first_red else "e"
    return "^" if point.first_red else " "


def _bars(points: Sequence[Point]) -> Text:
    full = max(_LEAST_FULL_BAR_SECONDS, *(point.seconds or 0 for point in points))
    bars = Text()
    for point in points:
        height = round(max(point.seconds or 0, 0) / full * (len(_BARS) - 1))
        bar = " " if point.seconds is None else _BARS[height]
        bars.append(bar, BAD if point.outcome == "failed" else ACCENT)
    return bars


def _times(judgement: Judgement) -> str:
    now = judgement.case.seconds
    passes = [p.seconds for p in judgement.history if p.outcome == "passed"]
    known = [seconds for seconds in passes if seconds is not None]
    parts = [] if now is None else [duration(now)]
    return ", ".join([*parts, f"usually {duration(median(known))}"] if known else parts)
