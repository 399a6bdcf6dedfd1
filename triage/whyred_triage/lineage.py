"""Which run is judged, and which runs are its history."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from msgspec import Struct

from whyred_store.errors import WhyredError
from whyred_store.git import USUAL_DEFAULT_BRANCHES
from whyred_store.records import split
from whyred_store.refs import QUEUE
from whyred_store.runs import Run
from whyred_triage.wording import some

#: Pull requests can outnumber nightlies a hundredfold, so only the latest lend their flips.
_MOST_SIDE_RUNS = 200


class Base(Struct, frozen=True):
    """What a branch's run is compared with."""

    run: Run
    #: Where the branch left the base's line, and its commits since. Empty where git cannot tell.
    fork: str = ""
    own_commits: frozenset[str] = frozenset()


class Lineage(Struct, frozen=True):
    """The runs that bear on one run."""

    run: Run
    #: Its branch's runs and, before those, the default branch's. In the code's order; `run` last.
    line: Sequence[Run]
    #: Runs of the same code that came after it, where those are to count.
    later: Sequence[Run]
    #: Other branches' and machines' runs that could hold a flip, or that ran this very code.
    side: Sequence[Run]
    base: Base | None = None
    #: Why a run that should have a base has none.
    no_base: str = ""

    @property
    def previous(self) -> Run | None:
        earlier = (run for run in reversed(self.line[:-1]) if run.suite == self.run.suite)
        return next((run for run in earlier if run.coverage == "full"), None)


def default_branch(runs: Sequence[Run], stated: str, in_git: str) -> str:
    if stated:
        return stated
    branches = Counter(run.branch for run in runs if run.branch)
    likely = (name for name in (in_git, *USUAL_DEFAULT_BRANCHES) if name in branches)
    return next(likely, in_git or max(branches, key=branches.__getitem__, default=""))


def trace_lineage(
    run: Run, runs: Sequence[Run], default: str, *, hindsight: bool, base: Base | str = ""
) -> Lineage:
    """`runs` are oldest first. With `hindsight`, later re-runs of the same code count.

    A text for `base` says why there is none.
    """
    position = runs.index(run)
    before = [other for other in runs[:position] if _comparable(other, run)]
    branch = run.branch or default
    own = [other for other in before if (other.branch or default) == branch]
    if branch.startswith(QUEUE):  # its entries hold different pull requests
        own = [other for other in own if other.code == run.code]
    # Never interleaved: the other branch's greens do not end a streak on this one.
    if isinstance(base, Base):
        trunk = runs_of(runs[: runs.index(base.run)], default, None, base.run.branch or default)
        past = [other for other in trunk if other is not run and _comparable(other, run)]
        own = [*past, base.run, *(own if branch != (base.run.branch or default) else ())]
    elif branch != default:
        own = [other for other in before if (other.branch or default) == default] + own
    if not is_local(run):
        # A pass on a developer's machine must not end the streak of a bug that only CI shows.
        until = next((at for at, other in enumerate(own) if not is_local(other)), len(own))
        own = own[:until] + [other for other in own[until:] if not is_local(other)]
    own.append(run)
    ordered = in_code_order(own, own)
    line = ordered[: ordered.index(run) + 1]  # newer code is no past of a late re-run
    after = runs[position + 1 :] if hindsight else ()
    later = [r for r in after if r.code == run.code and _comparable(r, run) and not is_ahead(r)]
    in_line, repeats = set(line), Counter(other.code for other in (*before, run))
    side = [r for r in before if r not in in_line and (r.retried or repeats[r.code] > 1)]
    found, why_not = (base, "") if isinstance(base, Base) else (None, base)
    return Lineage(run, line, later, side[-_MOST_SIDE_RUNS:], found, why_not)


def is_local(run: Run) -> bool:
    """Whether the collector made it outside CI."""
    return run.batches[0].is_local


def is_ahead(run: Run, by: timedelta = timedelta(hours=1)) -> bool:
    """Whether it is dated in the future, so that its place among the runs is not known."""
    return run.started_at > datetime.now(UTC) + by


def _comparable(other: Run, run: Run) -> bool:
    same_suite = other.suite == run.suite or not other.suite or not run.suite
    same_tree = not other.tree or other.code == run.code
    return same_suite and same_tree and other.coverage != "failures-only"


def in_code_order(runs: Iterable[Run], ranked_by: Iterable[Run]) -> list[Run]:
    """The runs of the code that `ranked_by` ran, in the order in which that first met it.

    A late re-run of an old commit so stands beside that commit, where it is no recovery.
    """
    rank = {code: at for at, code in enumerate(dict.fromkeys(run.code for run in ranked_by))}
    return sorted((run for run in runs if run.code in rank), key=lambda run: rank[run.code])


def runs_of(runs: Iterable[Run], default: str, suite: str | None, branch: str | None) -> list[Run]:
    """None stands for any suite or branch. A run that names no branch is of the default one."""
    return [r for r in runs if suite in (None, r.suite) and branch in (None, r.branch or default)]


def find_run(runs: Sequence[Run], run_id: str) -> Run:
    exact = [run for run in runs if run.label == run_id]
    found = exact or [run for run in runs if run_id in (run.id, f"{run.id}#{run.attempt}")]
    if not found:
        newest = some([run.label for run in reversed(runs[-3:])])
        hint = f" The newest are {newest}." if newest else ""
        raise WhyredError(f"No run has the id {run_id!r}.{hint} `whyred runs` lists them all.")
    return found[-1]


def fewer_tests(runs: Sequence[Run]) -> set[Run]:
    """For lists of runs: those that ran fewer tests than the one before. Judging tells why."""
    shrunk = set()
    for series in split(runs, lambda run: (run.suite, run.branch, run.legs, run.coverage)):
        shrunk |= {run for before, run in pairwise(series) if run.ran < before.ran}
    return shrunk
