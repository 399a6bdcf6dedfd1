"""The problems of a run, under their lanes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from rich.text import Text

from whyred.console.listing import Group, TestRow
from whyred.console.panels.marks import (
    LANE_COLOURS,
    brief_span,
    drop_type,
    results,
    short_name,
    verdict_word,
    who_has,
)
from whyred.console.text import ASIDE, FAINT, STRONG, Part, styled
from whyred.console.widgets.table import Column, Heading, Table
from whyred_triage.judgement import LANE_TITLES, LANES, VERDICT_WORDS, Judgement, Lane, Origin
from whyred_triage.render.headline import size_of
from whyred_triage.wording import count

if TYPE_CHECKING:
    from whyred_triage.findings.model import Standing

_RECENT_RUNS, _MOST_COMPARED = 7, 200
_WHOSE: dict[Origin | None, Part] = {"new": ("branch", STRONG), "inherited": "base", None: ""}


@dataclass(frozen=True)
class Fold:
    """The lane that can wait, in one row. It opens when the cursor reaches it."""

    groups: Sequence[Group]


def problem_rows(groups: Sequence[Group], *, fold: bool) -> list[Group | Fold | Heading]:
    rows: list[Group | Fold | Heading] = []
    for lane in LANES:
        members = [group for group in groups if group.problem and group.problem.lane == lane]
        if fold and lane == "can-wait" and rows and members:
            rows.append(Fold(members))
        elif members:
            rows += [Heading(_lane(lane, members)), *members]
    return rows + [group for group in groups if not group.problem]


def _cut_where(text: str, width: int) -> str:
    name = re.sub(r" \+[\d,]+$", "", text)
    more = text[len(name) :]
    return text if len(text) <= width else f"{name[: max(1, width - len(more) - 1)]}…{more}"


class ProblemTable(Table[Group | Fold]):
    columns = (
        Column("Problems", 13),
        Column("Conf", 4, from_width=100),
        Column("Tests", 5, from_width=100, right=True),
        Column("Group", 5),
        Column("Red", 4),
        Column("Whose", 6),
        Column(f"Last {_RECENT_RUNS}", _RECENT_RUNS, from_width=112),
        Column("Where", 10, cut=_cut_where, greed=2),
        Column("What broke", 14, cut=drop_type, greed=8),
        Column("Why", 18, from_width=140),
        Column("Next", 21, from_width=76),
        Column("Who", 8, from_width=100),
        Column("Finding", 11, from_width=170),
    )

    #: The names that several problems would go by, though their tests are in different files.
    _shared_names: frozenset[str] = frozenset()

    def on_mount(self) -> None:
        #: The problems that the user has marked, by `mark_of`.
        self.seen: set[tuple[str, ...]] = set()
        self.standings: Mapping[Judgement, Standing] = {}

    def tell_apart(self, groups: Sequence[Group]) -> None:
        places = Counter(
            name for name, _ in {(_name(g.entries), g.entries[0].place) for g in groups}
        )
        self._shared_names = frozenset(name for name, number in places.items() if number > 1)

    def toggle_seen(self, group: Group) -> None:
        self.seen ^= {_mark_of(group)}
        self.measure()

    def line(self, index: int) -> Text:
        line, row = super().line(index), self.rows[index] if self.rows else None
        is_banner = isinstance(row, Fold) or (isinstance(row, Group) and not row.problem)
        return line[2:] if is_banner and index != self.cursor else line

    def cells(self, row: Group | Fold) -> Sequence[Part] | Text:
        if isinstance(row, Fold):
            verdicts = Counter(VERDICT_WORDS[g.problem.verdict] for g in row.groups if g.problem)
            inside = ", ".join(f"{number} {word}" for word, number in verdicts.items())
            return styled(
                _lane("can-wait", row.groups), (f" · {inside} · move here to open", FAINT)
            )
        if not (problem := row.problem):
            return styled(("PASSED ON A RETRY", STRONG), f" · {count(len(row.entries), 'test')}")
        lead, run, since = problem.lead, row.entries[0].run, problem.red_since
        is_seen = _mark_of(row) in self.seen
        cells: list[Part] = [
            styled(f"{row.number:>2}", "✓" if is_seen else " ", verdict_word(lead)),
            {"medium": "med", None: "-"}.get(problem.confidence, problem.confidence or ""),
            f"{len(row.entries):,}",
            "guess" if problem.guessed else "",
            ("new", STRONG) if since is run else brief_span(run.started_at - since.started_at),
            _WHOSE[problem.origin],
            styled(" " * (_RECENT_RUNS - len(lead.history)), results(lead.history[-_RECENT_RUNS:])),
            self._where(row.entries),
            problem.headline,
            lead.brief_why,
            (who_has(lead), ASIDE) if lead.said and self.width < 100 else lead.brief_next,
            (who_has(lead), ASIDE),
            self.standings[lead].word if lead in self.standings else "",
        ]
        return [(styled(cell).plain, FAINT) for cell in cells] if is_seen else cells

    def _where(self, entries: Sequence[TestRow]) -> str:
        name = _name(entries)
        if name in self._shared_names:
            name = f"{_home(entries[0])}: {name}"
        return name + (f" +{len(entries) - 1:,}" if self.width < 100 and entries[1:] else "")


def _name(entries: Sequence[TestRow]) -> str:
    """Its test or, for several in one file, that."""
    first = entries[0]
    functions = {each.case.name.partition("[")[0] for each in entries[:_MOST_COMPARED]}
    name = short_name(first.case.name.partition("[")[0] if entries[1:] else first.case.name)
    if len(functions) > 1 and len({each.place for each in entries[:_MOST_COMPARED]}) == 1:
        name = first.place.rpartition("/")[2] or name
    return name


def _home(entry: TestRow) -> str:
    """Its file or else its class, in a word."""
    file = entry.judgement.file if entry.judgement else ""
    return short_name(PurePosixPath(file).stem or entry.place.rpartition(".")[2])


def _mark_of(group: Group) -> tuple[str, ...]:
    problem = group.problem
    return (problem.id, problem.lane) if problem else ()


def _lane(lane: Lane, members: Sequence[Group]) -> Text:
    title = (LANE_TITLES[lane], f"{STRONG} {LANE_COLOURS[lane]}")
    return styled(title, f" · {size_of(g.problem for g in members if g.problem)}")
