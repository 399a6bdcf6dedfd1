"""The experiments that settle one failure, in order, and what may be concluded from each."""

from __future__ import annotations

import shlex

from msgspec import Struct

from whyred_store.collector.import_hook import OWN_ENVIRONMENT
from whyred_triage.judgement import Judgement
from whyred_triage.proofs import Conclusion
from whyred_triage.prove.bisection import bisect
from whyred_triage.prove.odds import FLAKY, OUTSIDE
from whyred_triage.prove.order import fails_after, find_polluters, name_polluters, ran_beside
from whyred_triage.prove.outcome import ANOTHER_WAY
from whyred_triage.prove.recipe import Selector
from whyred_triage.prove.rig import Session
from whyred_triage.prove.span import Span
from whyred_triage.prove.trials import ITS_FILE, Trials
from whyred_triage.wording import count, short, some

# Trials of the test alone: before others are run with it; before those are blamed; before it is
# said to pass here, when a test that fails three times in ten would have shown; and if it is quick.
_AT_FIRST, _TO_CLEAR_IT, _AT_LEAST, _AT_MOST = 3, 5, 13, 60
_QUICK_SECONDS = 30
_MEND_IT = "Give a --setup, or a command after --, under which the test can run."


class Answer(Struct, frozen=True):
    conclusion: Conclusion
    why: str
    commit: str = ""
    polluters: tuple[str, ...] = ()
    remedy: str = ""
    command: str = ""
    #: The commits in question, where the trials' own odds do not tell.
    candidates: tuple[str, ...] | None = None


class _UntestableError(Exception):
    """The test cannot be tried at the red commit."""


class Inquiry(Struct, frozen=True):
    failure: Judgement
    span: Span
    selector: Selector
    trials: Trials
    session: Session

    def conclude(self) -> Answer:
        try:
            self._choose_what_to_run()
            return self._unless_it_fails_alone() or self._bisected()
        except _UntestableError as error:
            for line in self.trials.rig.tail:
                self.session.tell(f"      | {line[:300]}")
            why = f"it could not be tried at {short(self.span.red)}. {error}"
            return Answer("inconclusive", why.removesuffix("."), remedy=_MEND_IT)

    def _choose_what_to_run(self) -> None:
        """A test that leans on those before it fails alone in its own way, whatever the commit."""
        trials, red = self.trials, self.span.red
        alone = (trials.at(red) or [trials.run(red)])[0]
        is_off = not trials.is_exact(alone) or alone.detail.startswith(ANOTHER_WAY)
        if is_off and self.selector.can_select:
            trials.unit = ITS_FILE
            together = (trials.at(red) or [trials.run(red)])[0]
            if together.result != "failed" or (
                alone.result == "failed" and not trials.is_exact(together)
            ):
                trials.unit = ""

    def _unless_it_fails_alone(self) -> Answer | None:
        selector, suite_seconds = self.selector, self._suite_seconds
        if self._fails_alone(_AT_FIRST):
            return None
        company = {"with its file": selector.with_files([]), "with the suite": selector.suite}
        is_flaky_in, untried = "", ""
        for title, command in company.items() if selector.can_select else ():
            if command is company["with the suite"] and suite_seconds > _QUICK_SECONDS:
                if self._fails_alone(_AT_LEAST):
                    return None
                if suite_seconds > self.session.seconds_left:
                    untried = "the suite would outlast the budget"
                    break
            trial = self.trials.run_with(command, title, afresh=True)
            if trial.result == "unusable":
                untried = f"it could not be tried {title}. {trial.detail}".removesuffix(".")
            elif trial.result == "failed":
                if answer := self._order():
                    return answer
                is_flaky_in = title
                break
        if self._fails_alone(_AT_LEAST) or self._fails_alone(_AT_MOST, _QUICK_SECONDS):
            return None
        return self._passes_alone(is_flaky_in, untried)

    def _fails_alone(self, tries: int, seconds: float = float("inf")) -> bool:
        trials, red = self.trials, self.span.red
        while True:
            here = trials.at(red)
            if any(each.result == "failed" for each in here):
                return True
            if red in trials.unusable:
                raise _UntestableError(here[-1].detail)
            if len(here) >= tries or sum(each.seconds for each in here) >= seconds:
                return False
            trials.run(red)

    def _order(self) -> Answer | None:
        selector, trials = self.selector, self.trials
        victim = self.failure.case
        ran = ran_beside(victim, trials)
        polluters = find_polluters(self.failure.case, selector, trials)
        if not polluters or self._fails_alone(_TO_CLEAR_IT):
            return None
        for is_last in (False, True):  # twice more, lest it was chance
            if not fails_after(polluters, selector, trials, afresh=is_last):
                return None
        picked = [c for c in ran if any(c.test == p.test for p in ran_beside(victim, trials))]
        names = tuple(name_polluters(picked or polluters, ran, victim, selector, trials))
        passes = count(trials.counts[self.span.red][0], "trial")
        why = f"it passed {passes} alone, and failed every time after {some(names, 4)}"
        command = shlex.join(selector.after(polluters))
        inside = "" if selector.folder == "." else f"cd {shlex.quote(selector.folder)} && "
        return Answer("order", why, polluters=names, command=inside + command)

    def _passes_alone(self, is_flaky_in: str, untried: str) -> Answer:
        red = self.span.red
        passed = f"it passed {count(self.trials.counts[red][0], 'trial')} at {short(red)}"
        if is_flaky_in:
            why = f"{passed} alone and failed {is_flaky_in}, but no few tests always cause that"
            whole = shlex.join(["whyred", "collect", "--runs", "20", "--", *self.selector.suite])
            return Answer(
                "inconclusive", why, remedy="Measure how often it fails so:", command=whole
            )
        if untried:
            remedy = "Give it a longer --budget." if "budget" in untried else _MEND_IT
            return Answer("inconclusive", f"{passed} alone, but {untried}", remedy=remedy)
        company = ", and with its file and its suite" if self.selector.can_select else ""
        return self._if_it_ran_the_clone(Answer("not-reproduced", f"{passed} here{company}"))

    def _bisected(self) -> Answer:
        span, trials = self.span, self.trials
        answer = bisect(span, span.hunch, trials)
        if answer is None:
            return self._undecided()
        if answer == FLAKY:
            if trials.has_other_values(span.green, span.red):
                return self._not_cis_failure("it fails now and then at")
            where = f"at {short(span.green)}" + ", its last green commit" * span.is_vouched
            why = f"it {self._tally(span.green)} {where}"
            why += f", and {self._tally(span.red)} at {short(span.red)}" * bool(span.commits)
            return self._if_it_ran_the_clone(Answer("flaky", why))
        if answer == OUTSIDE:
            return self._fails_everywhere()
        answer = self._past_an_earlier_break(answer)
        parents = [f"{self._tally(p, 'passed')} at {short(p)}" for p in span.parents[answer]]
        before = " and ".join(parents) + (", its parents" if parents[1:] else ", its parent")
        why = f"it {self._tally(answer)} there, and {before}"
        return Answer("culprit", why, answer)

    def _past_an_earlier_break(self, culprit: str) -> str:
        """With other values than CI's, it may be a break that was mended before the real one."""
        span, trials = self.span, self.trials
        if not trials.has_other_values(culprit) or not all(
            map(trials.is_exact, trials.at(span.red))
        ):
            return culprit
        trials.only_exact = True
        later = bisect(span, span.hunch._replace(named=""), trials)
        trials.only_exact = False
        parents = span.parents.get(later or "", ())
        return later if later and parents and all(trials.counts[p][0] for p in parents) else culprit

    def _not_cis_failure(self, how: str) -> Answer:
        why = f"{how} {short(self.span.green)} too, but with other values than in CI"
        remedy = "Try it where CI runs it, or supply what the clone lacks with --setup."
        return Answer(
            "inconclusive", why, remedy=remedy, candidates=tuple(reversed(self.span.commits))
        )

    def _fails_everywhere(self) -> Answer:
        span = self.span
        why = f"it now {self._tally(span.green)} at {short(span.green)}"
        everything = tuple(reversed(span.commits))
        if not span.is_vouched:
            remedy = "Start from an older commit, with --good."
            why += ", the oldest that was tried"
            return Answer("inconclusive", why, remedy=remedy, candidates=everything)
        if self.trials.has_other_values(span.green):
            return self._not_cis_failure("it fails at")
        why += ", where it had passed"
        if not any("error" in each.clues for each in self.trials.at()):
            why += ", but nothing shows that this is the failure in question"
            remedy = "Have the command write a report, and name it with --report."
            return Answer("inconclusive", why, remedy=remedy, candidates=everything)
        if span.repinning and not self.session.wishes.setup:
            why += f", but with today's packages, and {short(span.repinning[0])} changes those"
            remedy = f"Have each commit install its own, as with {OWN_ENVIRONMENT}."
            return Answer("inconclusive", why, remedy=remedy, candidates=tuple(span.repinning))
        return self._if_it_ran_the_clone(Answer("outside-the-code", why))

    def _if_it_ran_the_clone(self, answer: Answer) -> Answer:
        """A test that runs an installed copy fares alike at every commit, whichever broke it."""
        if not self.span.commits and answer.conclusion != "not-reproduced":
            return answer
        trial = self.trials.run_spoilt()
        if trial.result == "unusable" or (trial.result == "failed" and "error" not in trial.clues):
            return answer
        return Answer(
            "inconclusive",
            f"{answer.why}, but it also {trial.result} with the clone's code broken, so it may "
            "not run each commit's own code",
            remedy="Build, install or start the code under test with --setup.",
            candidates=tuple(reversed(self.span.commits)),
        )

    def _undecided(self) -> Answer:
        broken = [each for each in self.trials.tallies(self.trials.at()) if each.unusable]
        left = {self.span.green, *self.trials.in_question}
        left |= {parent for commit in left for parent in self.span.parents.get(commit, ())}
        if not (blocking := [each for each in broken if each.commit in left] or broken):
            why = "the trials fit no one commit: it may have broken, been mended and broken again"
            return Answer("inconclusive", why, remedy="Name a later start with --good.")
        names = some([short(each.commit) for each in blocking])
        why = f"it could not be tried at {names}. {blocking[-1].detail}"
        return Answer("inconclusive", why.removesuffix("."), remedy=_MEND_IT)

    def _tally(self, commit: str, result: str = "failed") -> str:
        passed, failed = self.trials.counts[commit]
        return f"{result} {failed if result == 'failed' else passed} of {passed + failed}"

    @property
    def _suite_seconds(self) -> float:
        return sum(row.passed_seconds for row in self.failure.first_red.batches)
