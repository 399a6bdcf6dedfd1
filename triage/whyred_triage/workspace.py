"""The way in: a store, a checkout, and any reports laid over the history."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self

from msgspec import Struct, structs

from whyred_store.errors import NoRunsError, WhyredError
from whyred_store.history import History
from whyred_store.log.address import Bucket, store_at
from whyred_store.records import CI_MARKS, RunFacts
from whyred_store.refs import STANDARD_INPUT
from whyred_store.runs import Run
from whyred_triage.judgement import Problem, Triage
from whyred_triage.lineage import find_run, runs_of
from whyred_triage.places import find_places
from whyred_triage.wording import some

if TYPE_CHECKING:
    from whyred_store.ingest import Grouping, Plan
    from whyred_store.ingest.supplements import SupplementFile
    from whyred_store.log.schema import FailureRow
    from whyred_triage.checkout.checkout import Checkout
    from whyred_triage.digest import Digest
    from whyred_triage.findings import Findings
    from whyred_triage.flaky import FlakyTest
    from whyred_triage.flaky.proposal import Proposal
    from whyred_triage.judge import Judge
    from whyred_triage.prove.prover import Prover

StrPath = str | os.PathLike[str]
HOW_TO_START = (
    "Open a report with `whyred PATH`, keep it with `whyred import PATH`, or try `whyred demo`."
)
_WEEK = timedelta(days=7)
_LATER_RUN_UNREAD = "The latest reports given could not be read, so this is an earlier run."


class ReadOptions(Struct, frozen=True, kw_only=True):
    """How the command line reads reports. Not part of the Python API."""

    facts: RunFacts = RunFacts()
    group: Grouping = "auto"
    #: They describe the newest run given, or else stored.
    supplements: Sequence[SupplementFile] = ()
    environ: Mapping[str, str] = {}
    parallel: bool = False
    #: The flags that stated all this.
    flags: Sequence[str] = ()
    #: Told each step by name.
    on_step: Callable[[str], None] = lambda step: None


class Workspace:
    """The history as it stood when opened. It writes only a cache. Use it from one thread."""

    def __init__(
        self,
        paths: Iterable[StrPath] = (),
        *,
        repo: StrPath | None = None,
        store: StrPath | Bucket | None = None,
        base: StrPath | None = None,
        _options: ReadOptions | None = None,
    ) -> None:
        self._options = _options or ReadOptions()
        self.places = find_places(Path(repo) if repo else None, store_at(store) if store else None)
        self.settings = self.places.settings()
        #: How the given files were grouped into runs.
        self.notes: list[str] = []
        self._warnings: list[str] = []
        self._offered: list[Run] = []
        #: For the console; not part of the Python API. Set it before the first judgement.
        self.on_failures: Callable[[Run, list[FailureRow]], None] = lambda run, cases: None
        given = [Path(path) for path in ([paths] if isinstance(paths, str) else paths)]
        places = (("--repo", repo and Path(repo)), ("--store", store and store_at(store)))
        named = (word for flag, path in places if path for word in (flag, str(path)))
        spelled = ("-" if path.name == STANDARD_INPUT else str(store_at(path)) for path in given)
        self._inputs = (*spelled, *named, *self._options.flags)
        plan = self._plan(given) if given else None
        self._options.on_step("Opening the history")
        self.history = History(self.places.store, *(plan.stores if plan else ()))
        self._base = os.fspath(base or "").strip()
        #: The batches that the base's reports gave, and those of them that no store holds.
        self._base_batches: set[int] | None = None
        self._only_the_base: set[int] = set()
        if plan:
            self._lay_over(plan)
        if self._options.supplements:
            self._supplement()
        if base and os.path.lexists(base):
            self._lay_over_base(Path(base))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.history.close()
        if "checkout" in vars(self):
            self.checkout.close()

    @property
    def runs(self) -> list[Run]:
        """Every run known, oldest first."""
        return list(self.history.runs)

    @property
    def warnings(self) -> list[str]:
        """Reports and segments that could not be read, and settings that fit no run."""
        warnings = [*self._warnings, *self.history.snapshot.warnings]
        stated, branches = self.settings.default_branch, {run.branch for run in self.history.runs}
        if stated and branches and branches.isdisjoint((stated, "")):
            known = some(sorted(branches))
            warnings.append(
                f"The setting default_branch is {stated!r}, but the runs are on {known}."
            )
        return warnings

    def classify(
        self, run: str | None = None, *, suite: str | None = None, branch: str | None = None
    ) -> Triage:
        """Judge a run: by default the one that stands for the paths, else the default branch."""
        runs = [r for r in self.history.runs if r.batches[0].batch not in self._only_the_base]
        if not runs:
            self._refuse_to_choose(runs)
        from whyred_triage.gate import judge_branch

        among = runs if run or not self._offered else self._offered
        if among is runs and not (run or branch):
            branch = self._branch_of_this_job(suite)
        fitting = runs_of(among, self._judge.default_branch, suite, branch)
        if run:
            return self.judge(find_run(fitting, run), hindsight=True)
        if not fitting:
            self._refuse_to_choose(runs)
        offered, one_leg = bool(self._offered), bool(self._options.facts.variant)
        return self._told(judge_branch(self._judge, fitting, offered=offered, one_leg=one_leg))

    def classify_this_run(self, suite: str | None) -> Triage:
        """Those attempts of this CI job's run that stand. Not part of the Python API."""
        from whyred_store.ingest.ci import ci_facts
        from whyred_triage.gate import judge_branch

        if not (job := ci_facts(self._options.environ).id):
            raise WhyredError("--this-run works only in a CI job.")
        own = [run for run in self.history.runs if run.id == job and suite in (None, run.suite)]
        if not own:
            raise WhyredError(f"Run {job} is not stored. Pull it with --this-run, or import it.")
        one_leg = bool(self._options.facts.variant)
        return self._told(judge_branch(self._judge, own, offered=True, one_leg=one_leg))

    def replay(self, *, suite: str | None = None, branch: str | None = None) -> Iterator[Triage]:
        """Judge every run, oldest first, each on what was known that day."""
        for run in runs_of(self.history.runs, self._judge.default_branch, suite, branch):
            yield self.judge(run, hindsight=False)

    def flaky(
        self, *, threshold: float = 0.0, suite: str | None = None, branch: str | None = None
    ) -> list[FlakyTest]:
        """The tests that flipped, by fail rate."""
        from whyred_triage.flaky import find_flaky

        return find_flaky(
            self.history, self.settings, threshold=threshold, suite=suite, branch=branch
        )

    def propose(self, tests: Sequence[FlakyTest]) -> Proposal:
        from whyred_triage.flaky.proposal import propose

        return propose(self._judge, tests)

    def findings(self) -> Findings:
        """The real bugs of the history, each once."""
        from whyred_triage.findings import Findings

        return Findings(self._judge)

    def digest(
        self, since: timedelta = _WEEK, *, suite: str | None = None, branch: str | None = None
    ) -> Digest:
        """What is new, still red, mended and flaky, counted back from the newest run."""
        from whyred_triage.digest import make_digest

        runs, default = self.history.runs, self._judge.default_branch
        fitting = runs_of(runs, default, suite, branch) or self._refuse_to_choose(runs)
        digest = make_digest(self._judge, fitting, since)
        return replace(digest, warnings=tuple(dict.fromkeys([*self.warnings, *digest.warnings])))

    def note(self, triage: Triage, test: str, **said: str) -> Problem:
        """For `whyred note`; not part of the Python API."""
        from whyred_triage.amending import note

        return note(self._judge, triage, test, **said)

    def forget(self, label: str, *, suite: str | None, commit: str, by: str) -> Run:
        """For `whyred forget`; not part of the Python API."""
        from whyred_triage.amending import forget

        runs = [r for r in self.runs if suite in (None, r.suite) and r.commit.startswith(commit)]
        return forget(self._judge, runs, label, by=by)

    def prover(self, **how: Any) -> Prover:
        """For `whyred prove`; not part of the Python API."""
        from whyred_triage.prove.prover import Prover

        return Prover(judge=self._judge, **how)

    def judge(self, run: Run, *, hindsight: bool) -> Triage:
        """With `hindsight`, later re-runs of the run's commit count."""
        from whyred_triage.gate import judge_run

        one_leg = bool(self._options.facts.variant)
        return self._told(judge_run(self._judge, run, hindsight=hindsight, one_leg=one_leg))

    def _refuse_to_choose(self, runs: Sequence[Run]) -> NoReturn:
        if not runs:
            raise NoRunsError(
                "\n".join([*self.warnings, f"No runs in {self.places.store}. {HOW_TO_START}"])
            )
        suites = sorted({each.suite for each in runs if each.suite})
        branches = sorted({each.branch for each in runs if each.branch})
        raise WhyredError(
            "No run fits that --suite and --branch. "
            f"Suites: {some(suites, 8) or 'none named'}. "
            f"Branches: {some(branches, 8) or 'none named'}. `whyred runs` lists every run."
        )

    def _branch_of_this_job(self, suite: str | None) -> str | None:
        """A CI job that has stored a run is asking about that, and not about the default branch."""
        environ = self._options.environ
        if environ.keys().isdisjoint(CI_MARKS):
            return None
        from whyred_store.ingest.ci import ci_facts

        job = ci_facts(environ).id
        own = (
            run for run in self.history.runs[::-1] if run.id == job and suite in (None, run.suite)
        )
        return next((run.branch for run in own if run.branch), None)

    def _told(self, triage: Triage) -> Triage:
        # A gap repeats the start of the warning that was given as its report was read.
        told = self.warnings
        news = [text for text in triage.warnings if not any(t.startswith(text) for t in told)]
        return replace(triage, warnings=tuple(dict.fromkeys([*told, *news])))

    @cached_property
    def checkout(self) -> Checkout:
        from whyred_triage.checkout.checkout import Checkout

        return Checkout(self.places.repo, self.settings)

    @cached_property
    def _judge(self) -> Judge:
        from whyred_triage.base import Asked
        from whyred_triage.judge import Judge

        hooks = self._options.on_step, self.on_failures
        return Judge(
            self.history,
            self.checkout,
            self.places,
            self.settings,
            *hooks,
            self._inputs,
            self._offered,
            Asked(self._base, self._runs_of(self._base_batches)) if self._base else None,
        )

    def _runs_of(self, batches: set[int] | None) -> list[Run] | None:
        runs = (r for r in self.history.runs if any(b.batch in (batches or ()) for b in r.batches))
        return None if batches is None else list(runs)

    def _lay_over_base(self, path: Path) -> None:
        """What the flags and the job say of the run is not true of its base, but for the leg."""
        from whyred_store.ingest import plan
        from whyred_store.loading import load

        offered = {row.batch for run in self._offered for row in run.batches}
        planned = plan([path], RunFacts(variant=self._options.facts.variant))
        self._warnings += planned.warnings
        known, self._base_batches = self.history.known_reports(), set()
        for loaded in load(planned.sources, known, parallel=self._options.parallel):
            self._warnings += loaded.warnings
            for packed in loaded.batches:
                self.history.lay_over(packed)
                self._only_the_base.add(packed.row.batch)
                self.history.note_gaps(packed.row.batch, planned.held_back)
            self._base_batches.update(map(known.__getitem__, loaded.already))
        self._base_batches |= self._only_the_base
        self._offered = self._runs_of(offered) or []

    def _plan(self, paths: list[Path]) -> Plan:
        from whyred_store.ingest import plan

        options = self._options
        options.on_step("Finding reports")
        facts = options.facts
        if facts.suite or facts.branch:
            # Among runs that state their own, --suite and --branch choose and do not rename.
            bare = plan(paths, group=options.group).sources
            stated = [part.stated for source in bare for part in source.parts]
            for name in ("suite", "branch"):
                if len(bare) > 1 and any(getattr(each, name) for each in stated):
                    facts = structs.replace(facts, **{name: ""})
        return plan(
            paths, facts, environ=options.environ, checkout=self.places.repo, group=options.group
        )

    def _supplement(self) -> None:
        """Lent and not planned, since the store may hold the run already."""
        from whyred_store.ingest.supplements import read_supplement

        facts, offered = self._options.facts, {run.batches[0].batch for run in self._offered}
        stored = self.history.runs
        fitting = [
            r for r in stored if facts.suite in ("", r.suite) and facts.branch in ("", r.branch)
        ]
        if runs := [r for r in fitting if not offered or r in self._offered] or self._offered:
            files = [("", each) for each in self._options.supplements]
            self.history.lend(runs[-1], read_supplement(files, self._warnings))
            self._offered = [r for r in self.history.runs if r.batches[0].batch in offered]

    def _lay_over(self, plan: Plan) -> None:
        from whyred_store.loading import load

        history, options = self.history, self._options
        self.notes, self._warnings = plan.notes, list(plan.warnings)
        known = history.known_reports()
        batches: set[int] = set()
        newest: list[int] = []
        for number, loaded in enumerate(load(plan.sources, known, parallel=options.parallel), 1):
            options.on_step(f"Reading reports, run {number:,} of {len(plan.sources):,}")
            self._warnings += loaded.warnings
            for packed in loaded.batches:
                history.lay_over(packed)
            own = [*map(known.__getitem__, loaded.already), *(p.row.batch for p in loaded.batches)]
            batches.update(own)
            newest = own or newest
            # An earlier night must not pass for green in place of one that cannot be read.
            is_last = number == len(plan.sources)
            if loaded.unread and not loaded.batches and newest and (own or is_last):
                history.note_gaps(newest[-1], loaded.unread if own else [_LATER_RUN_UNREAD])
        if not batches and not plan.stores:
            self.close()
            raise WhyredError("\n".join(self._warnings) or "Those paths hold no test report.")
        # Perhaps a shard that died, or the very run to judge.
        if newest and (lost := [*plan.held_back, *plan.absent]):
            history.note_gaps(newest[-1], lost)
        self._offered = self._runs_of(batches) or []
        if len(self._offered) > len(plan.sources):
            self.notes.append(f"The reports hold {len(self._offered):,} runs.")
