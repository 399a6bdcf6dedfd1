"""The proof that a run left nothing out. Without it a run is not green, whatever passed."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import cache, cached_property, partial
from typing import Literal

from whyred_store.history import History
from whyred_store.records import ONE_NIGHT, Case, Outcome, TestId, split
from whyred_store.runs import Run
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.checkout.removals import words
from whyred_triage.diagnosis.reading import diagnose
from whyred_triage.evidence.former_ids import masked, stands_in
from whyred_triage.lineage import Lineage, is_local
from whyred_triage.settings import Settings
from whyred_triage.wording import count, short, some

#: A test is usual if it ran on more than half of this many days with runs.
_DAYS = 9
_MOST_RUNS_A_DAY = 20
#: What a branch's run has from its base. A file or hook that broke excuses what the base lacks.
Inherits = Literal["", "failure", "stand-in"]


class Completeness:
    def __init__(
        self,
        lineage: Lineage,
        history: History,
        checkout: Checkout,
        settings: Settings,
        *,
        own_legs_only: bool,
    ) -> None:
        self._lineage, self._run = lineage, lineage.run
        self._history, self._checkout, self._settings = history, checkout, settings
        self._words_in_use: set[str] = set()
        self._own_legs_only = own_legs_only
        self._not_run = cache(partial(history.not_run, run=self._run))

    def doubts(self) -> Iterator[str]:
        """What may be missing though every test is there: a damaged run, or this code's reports."""
        run = self._run
        made_at = self._checkout.made_at(run.commit)
        first = min(other.started_at for other in self._lineage.line if other.code == run.code)
        # No run of this code or of newer code can have started before this.
        since = min(first, made_at or first).replace(microsecond=0)
        for folder, newest in self._history.snapshot.hidden.items():
            if newest is None or newest >= since:
                yield f"The damaged segment {folder} may hold a later run, or more of this one."
        written = [row.origin.written_at for row in run.batches]
        if any(other.started_at == run.started_at for other in self._other_code):
            written = [run.started_at]
        if made_at and all(time and time < made_at for time in written):
            yield (
                f"Its reports are older than its commit {short(run.commit)}. "
                "Run the tests with no old or cached report in their place."
            )

    def read_ahead(self) -> None:
        """Ask the history now what `missing` will most likely need."""
        if self._earlier:
            self._not_run(frozenset([*self._earlier, *self._models("")]))

    def missing(self, beside: Collection[Run], inherits: Inherits) -> Iterator[str]:
        """The usual tests that did not run. What failed in a run `beside` it is judged there."""
        run, history, allowed = self._run, self._history, self._settings.missing_share
        if not (earlier := self._earlier):
            return
        days, models = set(earlier.values()), self._models(inherits)
        absent = self._not_run(frozenset([*earlier, *models]))
        last = {key: max(runs, key=lambda other: other.started_at) for key, runs in absent.items()}
        red = {other: history.outcomes(other) for other in set(last.values()) if other.failed}
        usual = {
            key: last[key]
            for key, runs in absent.items()
            if 2 * len({earlier[other] for other in runs if other in earlier}) > len(days)
            or not models.isdisjoint(runs)
            or red.get(last[key], {}).get(key) == "failed"
        }
        if inherits == "stand-in" and (base := self._lineage.base):
            there = history.outcomes(base.run)
            usual = {key: last for key, last in usual.items() if key in there}
        tests = self._unaccounted(self._not_run_beside(usual, beside)) if usual else []
        # A log counts its tests and does not name them.
        unnamed = sum(note.passed + note.skipped for row in run.batches for note in row.origin.logs)
        if len(tests) - unnamed > allowed * (len(tests) + run.total):
            git = "the clone has the last days' commits" if run.commit else "--commit is given"
            yield (
                f"{count(len(tests), 'test')} that usually ran did not, and git does not show "
                f"{'it' if len(tests) == 1 else 'them'} removed: {some(sorted(map(str, tests)))}. "
                f"Check that every leg and shard reported, and that {git}. "
                "If that is meant, name each suite with --suite, or set missing_share."
            )
        elif inherits and unnamed and (most := max((m.ran for m in models), default=0)) > run.ran:
            yield f"It ran {count(run.ran, 'test')} of the {most:,} that its base's line has run."

    @cached_property
    def _earlier(self) -> dict[Run, int]:
        """The runs that show which tests are usual, each with its day's number."""
        run = self._run
        if run.coverage != "full" or run.tree or self._settings.missing_share == 1:
            return {}
        days = enumerate(self._days(self._own_legs_only))
        return {other: day for day, runs in days for other in runs}

    def _models(self, inherits: Inherits) -> set[Run]:
        """Runs whose every test is expected of a branch. What it inherits may stop it early."""
        base = self._lineage.base
        runs = [r for r in self._comparable if not self._own_legs_only or r.legs <= self._run.legs]
        green = [run for run in runs if not (run.failed or run.own_gaps)][-1:]
        return {
            *(run for run in runs if base and run is base.run),
            *green * (inherits == "failure"),
        }

    def assurance(self) -> str:
        """What a complete run with no failure rests on."""
        run, days = self._run, len(self._days(own_legs_only=False))
        if run.coverage != "full":
            return f"No report is missing, but this is a {run.coverage} run, and no full one."
        if any(note.passed for row in run.batches for note in row.origin.logs):
            return "Its log ends well. Tests that a log does not name cannot be accounted for."
        if not days or run.tree or self._settings.missing_share == 1:
            return "No report is missing. Its tests were not compared with an earlier run's."
        share = self._settings.missing_share
        every = f"all but at most {share:.0%} of the tests" if share else "the tests"
        return (
            f"No report is missing, and {every} that usually ran on the last "
            f"{count(days, 'day')} with runs are accounted for."
        )

    @cached_property
    def _other_code(self) -> list[Run]:
        return [run for run in self._comparable if run.commit and run.commit != self._run.commit]

    @cached_property
    def _comparable(self) -> list[Run]:
        run = self._run
        kind = run.suite, "full", is_local(run)
        return [r for r in self._lineage.line[:-1] if (r.suite, r.coverage, is_local(r)) == kind]

    def _days(self, own_legs_only: bool) -> list[list[Run]]:
        """For each of the last days, the runs of its last code that differ in legs or size."""
        runs = [r for r in self._comparable if not own_legs_only or r.legs <= self._run.legs]
        days = []
        for day in split(runs, lambda run: run.started_at.date())[-_DAYS:]:
            last = [run for run in day if run.code == day[-1].code]
            kinds = split(reversed(last), lambda run: (run.legs, run.total, run.skipped))
            days.append([same[0] for same in kinds[:_MOST_RUNS_A_DAY]][::-1])
        return days

    def _not_run_beside(self, usual: dict[int, Run], beside: Collection[Run]) -> dict[int, Run]:
        """Legs, shards and attempts of one code can arrive as several runs."""
        # Its own skips stand, and of the other runs the newest that has a test speaks for it.
        run, left, settled = self._run, dict(usual), set(self._outcomes)
        for other in (*self._lineage.later[::-1], *self._comparable[::-1]):
            is_soon = other.id == run.id or abs(run.started_at - other.started_at) < ONE_NIGHT
            if left and other.code == run.code and is_soon and is_local(other) == is_local(run):
                for key, outcome in self._history.outcomes(other).items():
                    if key in left and key not in settled and outcome != "skipped":
                        settled.add(key)
                        if outcome != "failed" or other in beside:
                            del left[key]
        return left

    @cached_property
    def _outcomes(self) -> dict[int, Outcome]:
        return self._history.outcomes(self._run)

    def _unaccounted(self, missing: dict[int, Run]) -> list[TestId]:
        history, run = self._history, self._run
        if not missing:
            return []
        ran = [key for key, outcome in self._outcomes.items() if outcome != "skipped"]
        here = history.names(ran, [run])
        then = set().union(*map(history.outcomes, set(missing.values())))
        relabelled = Counter(masked(test) for key, (test, _) in here.items() if key not in then)
        still_run = defaultdict[tuple[str, str], set[str]](set)
        for test, _ in here.values():
            still_run[_function(test)] |= words(f"{test.name} {test.variant}")
        self._words_in_use = set().union(*still_run.values())
        places = {(key, row.batch) for key, last in missing.items() for row in last.batches}
        errors = {case.key: case for case in history.errors(places).values()}
        left = []
        for key, (test, file) in history.names(missing, missing.values()).items():
            if key in errors and stands_in(errors[key], diagnose(errors[key], self._settings)):
                continue
            if relabelled[masked(test)] > 0:
                relabelled[masked(test)] -= 1
            elif not self._is_removed(test, file, missing[key], still_run.get(_function(test))):
                left.append(test)
        return left

    def _is_removed(self, test: TestId, file: str, last: Run, others: set[str] | None) -> bool:
        """`others` are the words of the function's parameters and legs that still ran, if any."""
        fork = self._lineage.base.fork if self._lineage.base else ""
        removals = self._checkout.removals(last.commit or fork, self._run.commit)
        if not removals or last.commit == self._run.commit:
            return False
        case = Case(test.classname, test.name, "skipped", file=file)
        if self._outcomes.get(test.key) == "skipped":
            return removals.marked_skipped(case)
        if others is None:
            return removals.took_out(case, self._words_in_use)
        if leg := words(test.variant) - others:
            return removals.took_out_any(leg)
        return removals.changed_file_of(case) or removals.took_out_any(words(test.name) - others)


def _function(test: TestId) -> tuple[str, str]:
    return test.classname, re.split(r"[\[(/]", test.name)[0]
