"""Judging one run: evidence first, then rules, then problems."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

from msgspec import Struct

from whyred_store.errors import WhyredError
from whyred_store.events import Logged
from whyred_store.history import History
from whyred_store.log.schema import Event, FailureRow
from whyred_store.records import JOB
from whyred_store.runs import Run
from whyred_store.text import clean
from whyred_triage.base import Asked, BaseFinder
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.commands import prove
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.evidence.gather import Gatherer
from whyred_triage.evidence.model import Evidence
from whyred_triage.evidence.proved import Proofs
from whyred_triage.explaining import Decided, explain, follow_subtests
from whyred_triage.judgement import (
    Problem,
    Triage,
)
from whyred_triage.lineage import Base, Lineage, default_branch, is_ahead, is_local, trace_lineage
from whyred_triage.notes import Notes
from whyred_triage.places import Places
from whyred_triage.problems import find_causes, form_problems, with_notes
from whyred_triage.proofs import Proof, read_proofs
from whyred_triage.rules import apply_rules
from whyred_triage.settings import Settings
from whyred_triage.wording import count, short


class Judge(Struct, frozen=True, dict=True, eq=False):
    history: History
    checkout: Checkout
    places: Places
    settings: Settings
    #: Told each step by name.
    on_step: Callable[[str], None]
    #: Told what failed in a run, before the slow search for suspects.
    on_failures: Callable[[Run, list[FailureRow]], None] = lambda run, cases: None
    #: The words with which another command would read the same reports, checkout and store.
    inputs: Sequence[str] = ()
    #: The runs of the reports that those words name.
    laid_over: Sequence[Run] = ()
    base: Asked | None = None

    def __post_init__(self) -> None:
        merges = (run for run in self.history.runs if run.head != run.commit)
        self.checkout.stand_ins |= {run.commit: run.head for run in merges}

    @cached_property
    def default_branch(self) -> str:
        runs = self.history.runs
        branches = {run.branch for run in runs}
        # Reports that name a branch do not make it that of a history which names none.
        is_given = "" in branches and any(run.branch for run in self.laid_over)
        in_git = self.checkout.default_branch if is_given or len(branches - {""}) > 1 else ""
        return default_branch(runs, self.settings.default_branch, in_git)

    @cached_property
    def _gatherer(self) -> Gatherer:
        return Gatherer(self.history, self.checkout, self.settings)

    @cached_property
    def events(self) -> list[Event]:
        return self.history.events()

    @cached_property
    def proofs(self) -> list[Logged[Proof]]:
        return read_proofs(self.events, self.history.snapshot.warnings)

    def who(self, by: str) -> str:
        """The name to record: as given, else git's user, else the system's."""
        from getpass import getuser

        try:
            return " ".join(clean(by).split()) or self.checkout.user or getuser()
        except (KeyError, OSError) as error:
            raise WhyredError("Git names no user here. Say who you are with --by.") from error

    def lineage(self, run: Run, *, hindsight: bool) -> Lineage:
        runs, default = self.history.runs, self.default_branch
        base = self._find_base(run, hindsight=hindsight)
        return trace_lineage(run, runs, default, hindsight=hindsight, base=base)

    @cached_property
    def _find_base(self) -> Callable[..., Base | str]:
        return cache(BaseFinder(self.history, self.checkout, self.default_branch, self.base).find)

    def judge(
        self,
        run: Run,
        *,
        hindsight: bool,
        all_proofs: bool = False,
        cases: Sequence[FailureRow] | None = None,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> Triage:
        """With `hindsight`, later re-runs of the run's commit count, and so do later proofs.

        `cases` are those of the run's failures to judge, if not all. `meanwhile` may be called
        on another thread, once the evidence needs little more of the history.
        """
        self.on_step(f"Judging run {run.label}")
        lineage = self.lineage(run, hindsight=hindsight)
        cases = self.history.failures(run) if cases is None else cases
        failed = {case.key: case for case in cases if case.outcome == "failed"}
        self.on_failures(run, list(failed.values()))
        evidence = []
        if failed:
            known = (p for at, p in self.proofs if hindsight or all_proofs or at <= run.started_at)
            evidence = self._gatherer.gather(lineage, [*failed.values()], Proofs(known), meanwhile)
        names = Counter(case.name for case in failed.values())
        outcomes = {each: apply_rules(each) for each in evidence}
        suspects = {each: each.suspects for each in evidence}
        causes = find_causes({each: verdict for each, (verdict, _) in outcomes.items()}, suspects)
        decided = [Decided(each, *outcomes[each], causes[each].id) for each in evidence]
        judgements = explain(self.checkout, decided, partial(self._prove_command, names))
        problems = form_problems(follow_subtests(judgements), causes.values())
        if said := [e for e in self.events if hindsight or e.at <= run.started_at] * bool(failed):
            notes = Notes(said, self.history.snapshot.warnings)
            records = {each.case.key: each.record for each in evidence}
            problems = [with_notes(problem, notes, records) for problem in problems]
        base = lineage.base.run if lineage.base else None
        return Triage(
            base=base,
            fixed=tuple(str(case.test) for case in self._gatherer.fixed(base, run)) if base else (),
            run=run,
            previous=lineage.previous,
            problems=tuple(problems),
            passed_on_retry=tuple(case for case in cases if case.outcome == "retried"),
            warnings=tuple(self._warnings(lineage, cases)),
        )

    def diagnose(self, cases: Sequence[FailureRow]) -> list[Diagnosis]:
        return self._gatherer.diagnose(cases)

    def _prove_command(
        self, names: Counter[str], evidence: Evidence, rerun: list[str]
    ) -> list[str]:
        """`names` counts the run's failures by name."""
        case, run = evidence.case, evidence.record.timeline.now.run
        # A lone log or report with no commit is most likely of what is checked out.
        is_lone = self.laid_over == [run]
        if not (run.commit or is_lone) or run.tree or self.checkout.problem:
            return []
        named: tuple[str, ...] = () if run is self._newest else ("--run", run.label)
        named = named if run.commit else ("--commit", "HEAD")
        if (comparison := evidence.comparison) and comparison.origin == "new" and self.base:
            start = comparison.base.run.commit or comparison.base.fork
            named += ("--good", start[:12]) if start and not comparison.fails_there else ()
        test = str(case.test) if names[case.name] > 1 else case.name
        return prove((*self.inputs, *named), test, rerun, is_step=case.classname == JOB)

    @cached_property
    def _newest(self) -> Run | None:
        """The run that a command judges unasked, where that is beyond doubt."""
        run = next((each for each in reversed(self.history.runs) if each.coverage == "full"), None)
        return run if run and run.branch in ("", self.default_branch) else None

    def note_later_commit(self, problem: Problem, run: Run) -> Problem:
        """Apart from `judge`, since it starts git for each problem and no finding needs it."""
        if problem.verdict != "defect" or not problem.lead.culprit or not run.commit:
            return problem
        files = problem.lead.culprit.files
        return replace(problem, touched_since=self.checkout.touched_after(run.commit, files))

    def _warnings(self, lineage: Lineage, cases: Sequence[FailureRow]) -> list[str]:
        run, checkout = lineage.run, self.checkout
        warnings = list(run.own_gaps)
        if len(cases) < run.failed:
            warnings.append(f"{count(run.failed - len(cases), 'failure')} could not be read.")
        if lineage.no_base and (run.failed or self.base):
            warnings.append(lineage.no_base)
        if run.coverage == "failures-only":
            warnings.append(
                "This export lists only failures, so it is no history. Import full reports too."
            )
        if twin := next((other for other in self.history.runs if _are_twins(run, other)), None):
            commits = " and ".join(short(each.commit) or "no commit" for each in (run, twin))
            warnings.append(
                f"The results of run {run.label} seem to be here twice, with {commits}, and count "
                "twice. If so, `whyred forget` the wrong one."
            )
        if is_ahead(run):
            warnings.append(f"Run {run.label} is dated {run.started_at:%Y-%m-%d}, in the future.")
        imported = [other for other in lineage.line if not is_local(other)]
        if is_local(run) and imported:
            last = imported[-1]
            warnings.append(
                f"This run was collected outside CI. The newest imported run has "
                f"{count(last.failed, 'failure')}; see it with --run {shlex.quote(last.label)}."
            )
        if run.failed and checkout.problem:
            warnings.append(checkout.problem)
        elif run.failed and run.commit and not checkout.has(run.commit):
            read = "its working tree was"
            if checkout.resolve(run.commit):
                read = f"the head of that merge, {short(run.head)}, was"
            warnings.append(
                f"Commit {short(run.commit)} is not in {checkout.root}, so {read} read instead. "
                "Run `git fetch`, or name the right checkout with --repo."
            )
        return warnings + checkout.warnings + checkout.unparsed()


def _are_twins(one: Run, other: Run) -> bool:
    """As when reports were imported again to correct their commit."""
    is_rival = one.started_at == other.started_at and one.commit != other.commit
    if not is_rival or _totals(one) != _totals(other):
        return False
    return one.id == other.id or any(row.passed_seconds for row in one.batches)


def _totals(run: Run) -> tuple[object, ...]:
    return run.suite, run.failed, run.passed, sorted(row.passed_seconds for row in run.batches)
