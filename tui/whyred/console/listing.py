"""A judged run as the console lists it: groups of entries, which a filter narrows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from whyred_store.log.schema import FailureRow
from whyred_store.runs import Run
from whyred_triage.judgement import LANE_TITLES, VERDICT_WORDS, Judgement, Problem, Triage

_SEARCHED_MESSAGE = 2_000


@dataclass(frozen=True, eq=False)
class TestRow:
    """A test that failed or, with no judgement and no problem, passed only on a retry."""

    run: Run
    case: FailureRow
    judgement: Judgement | None = None
    problem: Problem | None = None
    #: Its problem's number on screen.
    number: int = 0

    @property
    def test(self) -> str:
        return self.judgement.test if self.judgement else str(self.case.test)

    @property
    def name(self) -> str:
        case = self.case
        return f"{case.name} ({case.variant})" if case.variant else case.name

    @property
    def place(self) -> str:
        return (self.judgement.file if self.judgement else "") or self.case.classname

    @property
    def is_new(self) -> bool:
        found = self.judgement
        if found and found.origin:
            return found.origin == "new"
        return bool(found and found.first_red is self.run)

    @cached_property
    def words(self) -> str:
        """All that the filter looks through."""
        found, failures = self.judgement, self.case.failures
        words = [self.test, *(failure.message[:_SEARCHED_MESSAGE] for failure in failures[:1])]
        if found:
            words += [f"{found.file}::{found.name}", found.diagnosis.headline, *found.owners]
            words += found.said
            words += [found.verdict, VERDICT_WORDS[found.verdict], found.kind or ""]
            words += [found.lane, LANE_TITLES[found.lane], found.mode or "", found.origin or ""]
            words += [f"{each.commit[:7]} {each.author}" for each in found.suspects[:1]]
        else:
            words.append("passed on a retry")
        return "\n".join(words).casefold()

    def matches(self, term: str) -> bool:
        if term.startswith("!"):
            return term == "!" or not self.matches(term.lstrip("!"))
        if term in ("is:new", "is:old"):
            return bool(self.judgement) and self.is_new == (term == "is:new")
        return term in self.words


@dataclass(frozen=True, eq=False)
class Group:
    """A problem or, with none, the tests that passed only on a retry."""

    number: int
    problem: Problem | None
    entries: tuple[TestRow, ...]


def list_groups(triage: Triage) -> list[Group]:
    run, groups = triage.run, []
    for number, problem in enumerate(triage.problems, 1):
        entries = (TestRow(run, each.case, each, problem, number) for each in problem.failures)
        groups.append(Group(number, problem, tuple(entries)))
    if retried := tuple(TestRow(run, case) for case in triage.passed_on_retry):
        groups.append(Group(0, None, retried))
    return groups


def narrow(groups: list[Group], query: str) -> list[Group]:
    """Keep the entries that match every word of the query."""
    terms = query.casefold().split()
    if not terms:
        return groups
    kept = (
        replace(group, entries=tuple(e for e in group.entries if all(map(e.matches, terms))))
        for group in groups
    )
    return [group for group in kept if group.entries]


def failures_in(groups: Iterable[Group]) -> int:
    return sum(len(group.entries) for group in groups if group.problem)
