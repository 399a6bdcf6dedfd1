"""The findings: each real bug once. A change to one is a command to copy, never an action."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from whyred.console import jobs
from whyred.console.listing import TestRow
from whyred.console.panels.marks import drop_type, step_text
from whyred.console.screens.listed import ListScreen
from whyred.console.session import Session
from whyred.console.text import (
    ACCENT,
    ALERT,
    FAINT,
    STRONG,
    Part,
    fit,
    hanging,
    rule,
    shorten,
    styled,
    wrap,
)
from whyred.console.widgets.table import Column
from whyred_store.records import TestId
from whyred_triage.findings import Finding
from whyred_triage.findings.exports.markdown import sheet_markdown
from whyred_triage.findings.exports.sheet import Sheet, sheet

_MOST_LINES = 80
_NONE = "None. A finding opens when a default-branch failure is judged a real bug."
_NOT_IMPORTED = "Commands see imported runs only: first `whyred import PATH`."


class FindingsScreen(ListScreen[Finding]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "copy_finding", "Copy the finding as markdown")
    ]
    COLUMNS = (
        Column("Finding", 10),
        Column("Status", 11, greed=2),
        Column("Severity", 8),
        Column("Tests", 5, right=True),
        Column("Last seen", 11, from_width=100, cut=shorten),
        Column("Place", 14, from_width=110, cut=shorten),
        Column("Error", 20, cut=drop_type, greed=3),
    )
    FILTER_BY = "id, status, severity, place or error"
    HINTS = (
        ("esc", "back"),
        ("enter", "mark, verify, file"),
        ("c", "copy"),
        ("/", "filter"),
        ("tab", "details"),
    )
    HAS_DETAIL = NAMES_A_TEST = True

    def __init__(self, session: Session, failing: Mapping[TestId, TestRow], at: str) -> None:
        """`at` is the id of the finding to open on."""
        super().__init__()
        self._session, self._failing, self._at = session, failing, at
        self._sheets: dict[Finding, Sheet] = {}

    @property
    def entry(self) -> TestRow | None:
        tests = self.table.current.tests if self.table.current else ()
        return next(filter(None, map(self._failing.get, tests)), None)

    def on_mount(self) -> None:
        self._show_step()
        self._progress = self.set_interval(0.2, self._show_step)
        self.start("load", self._load)

    def cells(self, row: Finding) -> Sequence[Part]:
        is_live = row.status == "open" and not row.passing_since
        is_grave = is_live and row.severity in ("critical", "high")
        return [
            (row.id, ACCENT),
            (", ".join([row.status, *row.remarks]), STRONG if is_live else FAINT),
            (row.severity, ALERT if is_grave else ""),
            f"{len(row.tests):,}",
            row.runs[-1].label,
            row.place,
            row.title,
        ]

    def detail(self, row: Finding, width: int) -> tuple[str, list[Text]]:
        title = f"{row.id} · {row.title}"
        if row not in self._sheets:
            self.start("sheet", lambda: self._sheet(row))
            return title, [styled(("Reading the evidence…", FAINT))]
        return title, _sheet_lines(self._sheets[row], width)

    def choose(self, row: Finding) -> None:
        self.app.push_screen(ChangesScreen(self._session, row))

    def action_copy_finding(self) -> None:
        async def copy(finding: Finding) -> None:
            self.copy(sheet_markdown(await self._sheet(finding)), finding.id)

        if finding := self.table.current:
            self.start("copy", lambda: copy(finding))

    def _show_step(self) -> None:
        self.show([], empty=f"Following each bug through the history. {self._session.step}…")

    async def _load(self) -> None:
        try:
            findings, warnings = await self._session.ask_findings(jobs.listed_findings)
        finally:
            self._progress.stop()
        self.summary = f"{sum(each.status == 'open' for each in findings):,} open"
        at = next((each for each in findings if each.id == self._at), None)
        self.show(findings, at=at, empty=" ".join(warnings) or _NONE)
        self.tell(" ".join(warnings) if findings else "")

    async def _sheet(self, finding: Finding) -> Sheet:
        if finding not in self._sheets:
            evidence = await self._session.ask_findings(jobs.evidence_of, finding.id)
            self._sheets[finding] = sheet(finding, evidence)
            self.follow()
        return self._sheets[finding]


class ChangesScreen(ListScreen[tuple[str, str]]):
    """The commands that would change one finding."""

    COLUMNS = (Column("To", 22), Column("Copy and run", 20))
    FILTER_BY = "words of the command"
    HINTS = (("enter", "copy the command"), ("esc", "back"))

    def __init__(self, session: Session, finding: Finding) -> None:
        super().__init__()
        self._session, self._finding = session, finding

    def on_mount(self) -> None:
        finding, name = self._finding, self._finding.id
        changes: dict[str, tuple[str, ...]] = {"See that it reproduces": ("verify", name)}
        if finding.status == "open" and not (finding.ticket or finding.held):
            changes["Draft a Jira ticket"] = ("file", name, "--to", "jira")
            changes["Draft a Linear ticket"] = ("file", name, "--to", "linear")
        if finding.is_closed:
            changes["Reopen it"] = ("mark", name, "open")
        else:
            changes["Mark it fixed"] = ("mark", name, "fixed")
            changes["Dismiss: not a bug"] = ("mark", name, "false_positive")
            changes["Dismiss: will not fix"] = ("mark", name, "wontfix")
        self.summary = _NOT_IMPORTED if self._session.inputs.paths else ""
        command = self._session.command
        self.show([(purpose, command("findings", *words)) for purpose, words in changes.items()])

    def cells(self, row: tuple[str, str]) -> Sequence[Part]:
        return [row[0], (row[1], ACCENT)]

    def choose(self, row: tuple[str, str]) -> None:
        self.copy(row[1], "the command")


def _sheet_lines(text: Sheet, width: int) -> list[Text]:
    room = max(len(name) for name, _ in text.facts) + 2
    lines: list[Text] = []
    for name, fact in text.facts:
        lines += hanging(fit((name, FAINT), room), fact, width, 6)
    lines += [Text(), rule("Steps to reproduce", width)]
    for number, step in enumerate(text.steps, 1):
        lines += hanging(f"{number}. ", step_text(step), width, 12)
    for heading, listing in text.listings:
        rows = listing.splitlines()
        lines += [Text(), rule(heading, width, "c copies it all" if rows[_MOST_LINES:] else "")]
        lines += (line for row in rows[:_MOST_LINES] for line in wrap(row, width, 6))
    return lines
