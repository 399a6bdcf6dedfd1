"""Which run a branch's run is compared with, or why there is none."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from whyred_store.history import History
from whyred_store.refs import TAG, branch_name
from whyred_store.runs import Run
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.lineage import Base, is_local, runs_of
from whyred_triage.standing import standing_runs
from whyred_triage.wording import short


class Asked(Struct, frozen=True):
    """What `--base` named: reports, a stored run, a branch or a commit."""

    text: str
    #: The runs of those reports; None if it is no path.
    runs: Sequence[Run] | None = None


class NoBaseError(Exception):
    """Says why, as the start of a sentence."""


class BaseFinder(Struct, frozen=True):
    history: History
    checkout: Checkout
    default_branch: str
    asked: Asked | None

    def find(self, run: Run, *, hindsight: bool) -> Base | str:
        """The base, or why there is none. Empty for a run that needs none."""
        is_trunk = run.branch in ("", self.default_branch) or run.branch.startswith(TAG)
        if is_trunk and not self.asked:
            return ""
        try:
            base = self._usable(self._candidates(run, hindsight), run)
        except NoBaseError as error:
            return f"{error}, so no failure is called inherited."
        checkout = self.checkout
        tips = checkout.tips(base.branch or checkout.default_branch)
        # A tip that holds the branch has merged it since, and no longer shows where it began.
        trunk = [tip for tip in tips if not checkout.is_behind(run.head, [tip])]
        own = checkout.ancestors([run.commit], but=[base.commit, _target(run), *trunk])
        is_known = any(map(checkout.has, (base.commit, _target(run), *trunk)))
        oldest = checkout.commit(own[-1]) if own and is_known else None
        if not (oldest and oldest.parents):
            return Base(base)
        return Base(base, oldest.parents[0], frozenset(own))

    def _candidates(self, run: Run, hindsight: bool) -> Sequence[Run]:
        """Runs of one code."""
        runs, asked = self.history.runs, self.asked
        if asked and asked.runs is not None:
            if not asked.runs:
                raise NoBaseError(f"The base {asked.text} holds no report or log that can be read")
            named = asked.runs
        else:
            named = [r for r in runs if asked and asked.text in (r.label, r.id)]
        if len({each.code for each in named}) == 1:
            return named
        if asked and named:
            others = [each for each in named if each is not run and each.commit != run.commit]
            trunk = runs_of(others, self.default_branch, None, self.default_branch)
            if found := self._nearest([_target(run), run.commit], trunk or others):
                return found
            raise NoBaseError(f"The base {asked.text} holds several runs, none at the merge base")
        known = runs if hindsight else runs[: runs.index(run)]
        # A later run of this very commit is the branch itself, merged.
        before = set(runs[: runs.index(run)])
        known = [r for r in known if r in before or r.commit not in (run.commit, run.head)]
        return self._at_the_merge_base(run, [r for r in known if _may_stand(r, run)])

    def _at_the_merge_base(self, run: Run, runs: Sequence[Run]) -> list[Run]:
        checkout, name = self.checkout, self.asked.text if self.asked else self.default_branch
        branch = branch_name(name)
        of_branch = [each for each in runs if (each.branch or self.default_branch) == branch]
        tips = [_target(run), run.commit]
        if self.asked and not of_branch:
            ref = checkout.resolve(name) or next(iter(checkout.tips(branch)), "")
            if not ref:
                raise NoBaseError(f"The base {name} is no path, stored run, branch or commit")
            tips = [checkout.fork_point(ref, run.commit) or ref]
        others = [each for each in runs if each.branch != run.branch or not run.branch]
        # A tested merge names its target, whatever branch that is.
        targets = (
            [r for r in others if not _target(r) or r.head == _target(run)] if _target(run) else []
        )
        if found := (
            self._nearest([_target(run)], targets if not self.asked else [])
            or self._nearest(tips, of_branch or (others if self.asked else []))
        ):
            return found
        why = checkout.why_unknown(run.commit).rstrip(".") or (
            "Add one with `whyred pull` or --base PATH, or deepen a shallow clone"
        )
        raise NoBaseError(f"No run of {name} is known at or before the merge base ({why})")

    def _nearest(self, tips: Sequence[str], runs: Sequence[Run]) -> list[Run]:
        """The runs of the newest commit that leads to one of the tips."""
        by_commit: dict[str, list[Run]] = {}
        for each in runs:
            by_commit.setdefault(short(each.head), []).append(each)
        commits = filter(None, [tips[0], *self.checkout.ancestors(tips)] if runs else ())
        matches = (
            [each for each in by_commit.get(short(commit), ()) if commit.startswith(each.head)]
            for commit in commits
        )
        found = next(filter(None, matches), [])
        return [each for each in found if each.code == found[-1].code]

    def _usable(self, runs: Sequence[Run], run: Run) -> Run:
        others = [each for each in runs if each is not run]
        if not others:
            raise NoBaseError("The base is the very run that is judged")
        same_suite = [each for each in others if _is_of_suite(each, run)]
        if not same_suite:
            raise NoBaseError(f"The base is of the suite {others[-1].suite}, not {run.suite}")
        same_legs = [each for each in same_suite if each.legs == run.legs] or same_suite
        base = standing_runs(same_legs, self.history, self.checkout)[0]
        if base.own_gaps or base.coverage != "full":
            why = base.own_gaps[0].rstrip(".") if base.own_gaps else f"a {base.coverage} run"
            raise NoBaseError(f"The base, run {base.label}, is incomplete ({why})")
        is_logged = any(row.origin.logs for each in (base, run) for row in each.batches)
        outcomes = self.history.outcomes
        if run.total and not is_logged and outcomes(base).keys().isdisjoint(outcomes(run)):
            raise NoBaseError(f"The base, run {base.label}, has none of this run's tests")
        return base


def _may_stand(other: Run, run: Run) -> bool:
    is_clean = not other.tree and (is_local(run) or not is_local(other))
    return other is not run and other.coverage == "full" and is_clean and _is_of_suite(other, run)


def _is_of_suite(other: Run, run: Run) -> bool:
    return other.suite == run.suite or not (other.suite and run.suite)


def _target(run: Run) -> str:
    """What its branch was merged with. The `base` of a mere push is the branch's own last tip."""
    return run.base if any(row.origin.head for row in run.batches) else ""
