"""The error, its frames innermost first, and the source around the one that failed."""

from __future__ import annotations

from itertools import groupby

from rich.text import Text

from whyred.console.highlight import code_line
from whyred.console.jobs import Source
from whyred.console.listing import TestRow
from whyred.console.text import (
    ACCENT,
    ALERT,
    BAD,
    FAINT,
    fit,
    hanging,
    keep_end,
    labelled,
    rule,
    shorten,
    styled,
    wrap,
)
from whyred_triage.diagnosis.model import Frame
from whyred_triage.diagnosis.recording import Recording
from whyred_triage.wording import count

_MOST_FRAMES = 60
_MOST_HTTP_LINES = 16
_AROUND = 4
_LEAST_CODE = 40
_LONGEST_MESSAGE = 20_000


def trace(
    entry: TestRow, width: int, *, most: int, unfolded: bool = False, compact: bool = False
) -> list[Text]:
    """`most` bounds the lines of the message. `compact` cuts code to keep a frame on one line."""
    frames = entry.judgement.diagnosis.frames[::-1] if entry.judgement else ()
    lines = [rule("Trace", width, "innermost first" if len(frames) > 1 else "")]
    lines += error(entry, width, most)
    rows: list[Text] = []
    shown = [frame for frame in frames if unfolded or not frame.library][:_MOST_FRAMES]
    column = max((place(frame, width).cell_len for frame in shown), default=0) + 4
    longest = max((len(frame.source.strip()) for frame in shown), default=0)
    if column + (min(longest, _LEAST_CODE) if compact else longest) > width:
        column = 0
    for is_library, same in groupby(frames, key=lambda frame: frame.library):
        run = list(same)
        if is_library and not unfolded:
            rows.append(styled((f"  … {count(len(run), 'library frame')}", FAINT)))
        else:
            rows += (line for frame in run[:_MOST_FRAMES] for line in _frame(frame, width, column))
        if len(rows) >= _MOST_FRAMES:
            return [*lines, *rows, styled(("  … l shows the rest", FAINT))]
    return lines + rows


def error(entry: TestRow, width: int, most: int) -> list[Text]:
    first, *rest = _message(entry)[:_LONGEST_MESSAGE].expandtabs(4).split("\n")
    lines = wrap((first, ALERT), width, most)
    for line in rest[: most + 1]:
        lines += wrap((line, BAD), width, most) if line.strip() else []
    more = [styled(("… l shows the rest", FAINT))] if max(len(lines), len(rest)) > most else []
    return lines[:most] + more


def browser(recording: Recording | None, width: int) -> list[Text]:
    """What a browser test's trace.zip shows."""
    if not recording:
        return []
    rows = [
        ("Page", recording.page),
        ("Gave up", recording.action),
        *(("Threw", each) for each in recording.exceptions),
        *(("Console", each) for each in recording.console_errors),
    ]
    for name, text in (("Request", recording.request), ("Response", recording.response)):
        said = [line for line in text.expandtabs(4).split("\n") if line.strip()]
        said[_MOST_HTTP_LINES:] = ["…"] if said[_MOST_HTTP_LINES:] else []
        rows += (("" if n else name, line) for n, line in enumerate(said))
    lines = [line for name, row in rows if row for line in labelled(name, row[:1000], width, 4)]
    return [rule("Browser", width, "from trace.zip"), *lines] if lines else []


def place(frame: Frame, width: int) -> Text:
    """Too long, the path loses its outer folders: the file and the line matter most."""
    where = f"{frame.path}:{frame.line}" if frame.line else frame.path
    function = shorten(frame.function, max(width - len(where) - 4, width // 3))
    where = keep_end(where, width - len(function) - (4 if function else 0))
    style = FAINT if frame.library else ACCENT
    return styled((where, style), (" in " if function else "", FAINT), function)


def excerpt(source: Source, width: int) -> list[Text]:
    lines = [rule("Source", width, keep_end(source.title, width - 12))]
    last = min(source.line + _AROUND, len(source.lines))
    for number in range(max(source.line - _AROUND, 1), last + 1):
        sign, style = (">", ALERT) if number == source.line else (" ", FAINT)
        gutter = (f"{sign} {number:>{len(str(last))}}  ", style)
        lines.append(fit(styled(gutter, source.lines[number - 1]), width))
    return lines


def _message(entry: TestRow) -> str:
    if entry.judgement and (diagnosis := entry.judgement.diagnosis).headline:
        return diagnosis.error if diagnosis.message.strip() else diagnosis.headline
    texts = (text.strip() for each in entry.case.failures for text in (each.message, each.trace))
    return next(filter(None, texts), "The report holds no log for this test.")


def _frame(frame: Frame, width: int, column: int) -> list[Text]:
    """The code starts in that column or, with none, on the next line."""
    where = styled("  ", place(frame, width - 2))
    if not frame.source:
        return [fit(where, width)]
    code = code_line(frame.path, frame.source.strip())
    if column:
        return [fit(styled(fit(where, column), code), width)]
    return [fit(where, width), *hanging("    ", code, width, 2)]
