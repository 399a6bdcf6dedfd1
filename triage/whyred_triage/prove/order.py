"""Finding the few tests after which a test fails."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from whyred_store.records import Case, split
from whyred_triage.evidence.spellings import same_test
from whyred_triage.prove.recipe import Selector
from whyred_triage.prove.trials import Trials
from whyred_triage.wording import count

T = TypeVar("T")
_MOST_NEEDED = 4


def fewest(items: Sequence[T], fails: Callable[[list[T]], bool]) -> list[T] | None:
    """Those needed for a failure that all together bring about; None if no few of them do."""
    needed: list[T] = []
    while items and len(needed) < _MOST_NEEDED:
        passing, failing = 0, len(items)  # lengths of their start
        while failing - passing > 1:
            middle = (passing + failing) // 2
            if fails([*items[:middle], *needed]):
                failing = middle
            else:
                passing = middle
        items, needed = items[:passing], [items[passing], *needed]
        if fails(needed):
            return needed
    return None


def find_polluters(victim: Case, selector: Selector, trials: Trials) -> list[Case] | None:
    """The last trial has failed, and its report names the tests that ran."""
    others = ran_beside(victim, trials)
    home = selector.file(victim)
    files = split(others, selector.file)
    strangers = [cases for cases in files if selector.file(cases[0]) != home]

    def fails_with(chosen: list[list[Case]]) -> bool:
        command = selector.with_files(selector.file(cases[0]) for cases in chosen)
        return trials.run_with(command, f"with {count(len(chosen), 'file')}").result == "failed"

    kept = fewest(strangers, fails_with) if len(strangers) > 1 else strangers
    if kept is None:
        return None
    suspects = [
        case for cases in files if cases in kept or cases not in strangers for case in cases
    ]
    return fewest(suspects, lambda cases: fails_after(cases, selector, trials))


def name_polluters(
    polluters: list[Case], ran: list[Case], victim: Case, selector: Selector, trials: Trials
) -> list[str]:
    """Their file, if any other test of it does the same harm: then loading it is what does."""
    home = selector.file(polluters[0])
    siblings = [case for case in ran if selector.file(case) == home and case not in polluters]
    may_be_its_file = len(polluters) == 1 and siblings and home != selector.file(victim)
    if may_be_its_file and fails_after(siblings[-1:], selector, trials):
        return [polluters[0].file or polluters[0].classname]
    return [str(case.test) for case in polluters]


def fails_after(
    cases: Sequence[Case], selector: Selector, trials: Trials, *, afresh: bool = False
) -> bool:
    title = f"after {count(len(cases), 'test')}"
    return trials.run_with(selector.after(cases), title, afresh=afresh).result == "failed"


def ran_beside(victim: Case, trials: Trials) -> list[Case]:
    """The other tests of the last trial. A pattern of names may have picked more than it meant."""
    own = same_test(victim.test, trials.rig.cases)
    return [case for case in trials.rig.cases if case.outcome != "skipped" and case not in own]
