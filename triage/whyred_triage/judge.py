"""Judging one run: evidence first, then rules, then problems."""

from __future__ import annotations

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

from msgspec import structs

from whyred_store.errors import WhyredError
from whyred_store.events import Logged
from whyred_store.history import History
from whyred_store.log.schema import Event, FailureRow
from whyred_store.records import JOB
from whyred_store.runs import Run
from whyred_store.text import clean
from whyred_triage.advice import Adviser, refusal
from whyred_triage.base import Asked, BaseFinder
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.checkout.model import Suspect
from whyred_triage.commands import prove, rerun_words
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.evidence.former_ids import is_whole_file
from whyred_triage.evidence.gather import Gatherer
from whyred_triage.evidence.model import Evidence
from whyred_triage.evidence.proved import Proofs
from whyred_triage.judgement import (
    LANES,
    Command,
    Judgement,
    MovedPackage,
    Problem,
    RuleResult,
    Triage,
    Verdict,
)
from whyred_triage.lineage import Base, Lineage, default_branch, is_ahead, is_local, trace_lineage
from whyred_triage.notes import Notes
from whyred_triage.places import Places
from whyred_triage.problems import find_causes, form_problems, with_notes
from whyred_triage.proofs import Proof, read_proofs
from whyred_triage.rules import apply_rules, facts
from whyred_triage.rules.confidence import rate_confidence
from whyred_triage.rules.lanes import choose_kind, route, too_flaky_to_file
from whyred_triage.settings import Settings
from whyred_triage.signals import signals, sparkline
from whyred_triage.wording import count, short

_MOST_SUSPECTS = 10
#: With too little history there is no verdict, but there may be a suspect.
_BLAMED = ("defect", "INSUFFICIENT_HISTORY")


@dataclass(frozen=True)
class Judge:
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
        branches = {run.branch for run in runs} - {""}
        in_git = self.checkout.default_branch if len(branches) > 1 else ""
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
    ) -> Triage:
        """With `hindsight`, later re-runs of the run's commit count, and so do later proofs.

        `cases` are those of the run's failures to judge, if not all.
        """
        self.on_step(f"Judging run {run.label}")
        lineage = self.lineage(run, hindsight=hindsight)
        cases = self.history.failures(run) if cases is None else cases
        failed = {case.key: case for case in cases if case.outcome == "failed"}
        self.on_failures(run, list(failed.values()))
        evidence = []
        if failed:
            known = (p for at, p in self.proofs if hindsight or all_proofs or at <= run.started_at)
            evidence = self._gatherer.gather(lineage, list(failed.values()), Proofs(known))
        names = Counter(case.name for case in failed.values())
        outcomes = {each: apply_rules(each) for each in evidence}
        suspects = {each: each.suspects for each in evidence}
        causes = find_causes({each: verdict for each, (verdict, _) in outcomes.items()}, suspects)
        reruns = {each: self._rerun(each) for each in evidence}
        judgements = [
            self._judgement(
                each, *outcomes[each], causes[each].id, reruns[each], names[each.case.name] > 1
            )
            for each in evidence
        ]
        problems = form_problems(_follow_subtests(judgements), causes.values())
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

    def diagnosis(self, case: FailureRow) -> Diagnosis:
        return self._gatherer.diagnosis(case)

    def _judgement(
        self,
        evidence: Evidence,
        verdict: Verdict,
        rules: tuple[RuleResult, ...],
        problem: str,
        rerun: list[str],
        has_namesake: bool,
    ) -> Judgement:
        case, diagnosis, reach = evidence.case, evidence.diagnosis, evidence.reach
        record, checkout = evidence.record, self.checkout
        is_committed = verdict == "defect" and not evidence.proximity.dirty
        first = evidence.suspects[0] if is_committed and evidence.suspects else None
        rename = checkout.stale(reach, first, case, diagnosis) if first else None
        culprit = first if rename else evidence.culprit if verdict in _BLAMED else None
        owners = culprit.owners if culprit and is_committed and not rename else ()
        # With a commit to blame but none to name, the test's owners would be named in its place.
        if not owners and reach.test_file and (culprit or not is_committed):
            owners = checkout.owners(record.timeline.now.run.commit, reach.test_file)
        kind = choose_kind(evidence, verdict, stale=rename is not None)
        confidence, doubts = rate_confidence(evidence, verdict)
        routing = route(evidence, verdict)
        prove = self._prove_command(evidence, str(case.test) if has_namesake else case.name, rerun)
        advice = Adviser(
            evidence, routing, culprit, owners, rename, rerun, shlex.join(prove)
        ).advise(verdict)
        return Judgement(
            test=str(case.test),
            verdict=verdict,
            confidence=confidence,
            routing=routing,
            kind=kind,
            problem=problem,
            why=advice.why,
            refusal=refusal(evidence.settings.history_days) if confidence is None else "",
            caveats=tuple(dict.fromkeys([*doubts, *_remarks(evidence, verdict)])),
            make_signals=partial(signals, evidence, owners),
            rules=rules,
            suspects=evidence.suspects[:_MOST_SUSPECTS],
            culprit=culprit,
            next_steps=advice.steps,
            handoff=advice.handoff,
            owners=owners,
            rename=rename,
            packages=tuple(
                MovedPackage(each.field, each.old, each.new)
                for each in evidence.surroundings.packages or ()
            ),
            excerpt=evidence.excerpt,
            proof=evidence.proof,
            origin=evidence.origin,
            commands=_commands(rerun, prove, culprit),
            make_sparkline=partial(sparkline, evidence),
            case=case,
            diagnosis=diagnosis,
            file=reach.test_file,
            line=reach.test_line or case.line,
            place=self._place(evidence),
            run=record.timeline.now.run,
            lasted=facts.lasted(evidence),
            first_red=record.first_red.run,
            last_green=record.last_green.run if record.last_green else None,
            repeats=record.repeats,
            commits_in_range=evidence.changes.commits,
            brief_why=advice.brief_why,
            brief_next=advice.brief_next,
            rerun=shlex.join(rerun),
        )

    def _rerun(self, evidence: Evidence) -> list[str]:
        case, reach, before = evidence.case, evidence.reach, evidence.record.timeline.before
        whole = is_whole_file(evidence) and all(e.failed or e.key != case.key for e in before)
        around, runner = self.checkout.files_around(reach), evidence.diagnosis.runner
        return rerun_words(case, runner, reach.test_file, around, whole_file=whole)

    def _place(self, evidence: Evidence) -> tuple[str, int | None]:
        reach = evidence.reach
        for frame in reversed(evidence.diagnosis.frames):
            path = "" if frame.library else self.checkout.find(reach.commit, frame.path)
            if path and reach.test_file in ("", path):
                return path, frame.line
        return reach.test_file, reach.test_line or evidence.case.line

    def _prove_command(self, evidence: Evidence, test: str, rerun: list[str]) -> list[str]:
        run = evidence.record.timeline.now.run
        # A lone log or report with no commit is most likely of what is checked out.
        is_lone = self.laid_over == [run]
        if not (run.commit or is_lone) or run.tree or self.checkout.problem:
            return []
        named: tuple[str, ...] = () if run is self._newest else ("--run", run.label)
        named = named if run.commit else ("--commit", "HEAD")
        if (comparison := evidence.comparison) and comparison.origin == "new" and self.base:
            start = comparison.base.run.commit or comparison.base.fork
            named += ("--good", start[:12]) if start and not comparison.fails_there else ()
        return prove((*self.inputs, *named), test, rerun, is_step=evidence.case.classname == JOB)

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


def _commands(rerun: list[str], prove: list[str], culprit: Suspect | None) -> tuple[Command, ...]:
    """Only those that can be run as they are."""
    offered = (
        Command("rerun", tuple(rerun)),
        Command("prove", tuple(prove) if rerun and prove[2:3] != ["-"] else ()),
        Command("show", ("git", "show", culprit.commit) if culprit else ()),
    )
    return tuple(each for each in offered if each.argv)


def _remarks(evidence: Evidence, verdict: Verdict) -> list[str]:
    remarks = []
    if evidence.quarantine and evidence.newly_quarantined:
        source = evidence.quarantine.source
        remarks.append(f"its quarantine entry ({source}) arrived in the same range as the failure")
    if verdict == "defect" and too_flaky_to_file(evidence):
        flakiness = f"{evidence.record.flakiness:.0%}"
        remarks.append(f"it was {flakiness} flaky lately, so it is no REAL_BUG until it repeats")
    if evidence.record.timeline.results_in_run > 1:
        remarks.append("this run reports it more than once: import matrix legs with --variant")
    if (recording := evidence.diagnosis.recording) and recording.problem:
        remarks.append(recording.problem)
    if evidence.diagnosis.mode is None:
        remarks.append("the log is missing")
    return remarks


def _follow_subtests(judgements: list[Judgement]) -> list[Judgement]:
    """A parent with no error of its own takes the gravest verdict among its subtests."""
    children = defaultdict(list)
    for each in judgements:
        steps = each.name.split("/")
        for depth in range(1, len(steps)):
            children[each.classname, "/".join(steps[:depth]), each.variant].append(each)

    def follow(parent: Judgement) -> Judgement:
        below = children.get((parent.classname, parent.name, parent.variant))
        if not below or not parent.diagnosis.generic:
            return parent
        child = min(map(follow, below), key=lambda c: (LANES.index(c.lane), c.verdict != "defect"))
        return replace(
            child,
            test=parent.test,
            case=parent.case,
            diagnosis=structs.replace(child.diagnosis, generic=True, signature=parent.signature),
            caveats=(f"it fails only through its subtest {child.name}", *child.caveats),
        )

    return list(map(follow, judgements))
