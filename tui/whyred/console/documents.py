"""The long texts behind a test: its log, its source and its suspects' diffs. Made in a worker."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.text import Text

from whyred.console.highlight import code_lines
from whyred.console.listing import TestRow
from whyred.console.text import ACCENT, BAD, FAINT, STRONG
from whyred_store.errors import WhyredError
from whyred_triage.commands import show
from whyred_triage.wording import short

if TYPE_CHECKING:
    from whyred.console.jobs import Source
    from whyred_triage.checkout.model import Suspect

_SECTION = "── "
_NO_DIFF = "This clone lacks the content. Fetch and read it with: "
_PLACE = re.compile(r"(?<![\w./\\-])[\w./\\-]{1,200}+(?::\d+|\", line \d+)")
_ERROR = re.compile(
    r"E {2,}|\s*+(?:Caused by: )?[\w.$]{0,200}(?:Error|Exception)\b|panic:|--- FAIL"
)


@dataclass(frozen=True)
class Document:
    title: str
    text: str
    #: Styles a piece of a line, given the line's number and the piece's start and end.
    paint: Callable[[int, str, int, int], Text] = lambda _, line, start, end: Text(line[start:end])
    #: The line to open at and to mark, from 1.
    mark: int | None = None


def read_log(entry: TestRow) -> Document:
    if entry.judgement and entry.judgement.excerpt:
        return _job_log(entry.name, entry.case.output, entry.judgement.excerpt)
    sections = []
    for failure in entry.case.failures:
        stated = "" if failure.message in failure.trace else failure.message
        heading = " ".join(filter(None, (failure.type or "Error", failure.phase)))
        sections.append((heading, f"{stated}\n\n{failure.trace}"))
    sections.append(("Captured output", entry.case.output))
    sections.append(("Properties", "\n".join(f"{k}: {v}" for k, v in entry.case.properties)))
    parts = [f"{_SECTION}{name}\n" + text.strip("\n") for name, text in sections if text.strip()]
    if not parts:
        raise WhyredError("The report holds no log for this test.")
    return Document(f"Log of {entry.name}", "\n\n".join(parts), _paint_log)


def _job_log(name: str, output: str, excerpt: str) -> Document:
    """Open at the cause, with the excerpt's lines standing out."""
    from whyred_store.readers.job_log.excerpt import cause

    chosen, lines = excerpt.split("\n"), [line.rstrip()[:500] for line in output.split("\n")]
    numbers = {line: number for number, line in enumerate(lines, 1)}
    telling = {numbers.get(line) for line in chosen}

    def paint(number: int, line: str, start: int, end: int) -> Text:
        piece = _paint_log(number, line, start, end)
        return piece if number + 1 in telling else Text(piece.plain, FAINT)

    return Document(f"Log of {name}", output, paint, numbers.get(cause(chosen)))


def source_places(entry: TestRow) -> list[tuple[str, int | None]]:
    """The frames of the project's own code from the innermost, and last the test itself."""
    found = entry.judgement
    frames = reversed(found.diagnosis.frames) if found else ()
    places = [(frame.path, frame.line) for frame in frames if not frame.library]
    return [*places, (found.file, found.line) if found else (entry.case.file, entry.case.line)]


def source_document(source: Source) -> Document:
    return Document(source.title, source.text, _painter(source.lines), source.line)


def diff_document(suspects: Sequence[Suspect], diffs: Sequence[str]) -> Document:
    text = "\n".join(
        f"{_SECTION}Suspect {number}: {each.why}\n{diff or _NO_DIFF + show(each.commit)}"
        for number, (each, diff) in enumerate(zip(suspects, diffs, strict=True), 1)
    )
    lines = code_lines("suspects.diff", text)
    for line in lines:
        if line.plain.startswith(_SECTION):
            line.stylize(f"{STRONG} reverse")
    commits = ", then ".join(short(each.commit) for each in suspects)
    return Document(f"Diff of {commits}", text, _painter(lines))


def _painter(lines: list[Text]) -> Callable[[int, str, int, int], Text]:
    return lambda number, line, start, end: lines[number][start:end]


def _paint_log(number: int, line: str, start: int, end: int) -> Text:
    piece = Text(line[start:end])
    if line.startswith(_SECTION):
        piece.stylize(f"{STRONG} reverse")
    elif _ERROR.match(line, 0, 300):
        piece.stylize(BAD)
    elif line.startswith(">"):
        piece.stylize(STRONG)
    elif line.startswith("_ _ _"):
        piece.stylize(FAINT)
    for place in _PLACE.finditer(piece.plain):
        if re.search(r"\.[A-Za-z]+[:\"]", place[0]):
            piece.stylize(ACCENT, *place.span())
    return piece
