"""From a judged run to its proofs: which tests, in what clone, and what is stored."""

from __future__ import annotations

import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from whyred_store import events
from whyred_store.collector import Interrupted, interrupts
from whyred_store.collector.clone import cloned
from whyred_store.errors import WhyredError
from whyred_store.log.writer import writing
from whyred_triage.diagnosis.digests import exact_words
from whyred_triage.judge import Judge
from whyred_triage.judgement import Judgement, Problem, Triage
from whyred_triage.proofs import KINDS, Proof, Trial
from whyred_triage.prove.inquiry import Answer, Inquiry
from whyred_triage.prove.peers import find_peers
from whyred_triage.prove.recipe import Selector, Wishes
from whyred_triage.prove.rig import OnPulse, OutOfTimeError, Session
from whyred_triage.prove.span import Span
from whyred_triage.prove.trials import SPOILT, Trials, blank_trial
from whyred_triage.wording import count, duration, short

_GO_ON = "Run it again to go on from here"


class _Task(NamedTuple):
    failure: Judgement
    problem: Problem
    span: Span
    selector: Selector


@dataclass(frozen=True, kw_only=True)
class Prover:
    judge: Judge
    wishes: Wishes
    budget: float
    #: A commit at which the test passed, in place of its last green.
    good: str = ""
    #: Earlier trials are not gone on from.
    afresh: bool = False
    tell: Callable[[str], None]
    watch: Callable[[str], AbstractContextManager[OnPulse]]

    def prove(self, triage: Triage, text: str | None) -> Iterator[Proof]:
        """Each proof as it is stored. An interrupt is raised after that of the test in hand."""
        tasks = self._tasks(triage, text)
        if not tasks:
            return
        with writing(self.judge.places.store):
            pass  # so that a store that cannot be written costs no trial
        with interrupts.held(), cloned(self.judge.places.root) as clone:
            deadline, settings = time.monotonic() + self.budget, self.judge.settings
            session = Session(
                clone, self.wishes, settings, deadline, self._keep, self.tell, self.watch
            )
            for task in tasks:
                yield from self._settle(task, session)

    def _tasks(self, triage: Triage, text: str | None) -> list[_Task]:
        tasks, obstacles = [], []
        for failure, problem in _chosen(triage, text):
            try:
                run = self.judge.history.run_of(failure.case.batch)
                span = Span(failure, run, self.judge.checkout, self.good)
                selector = Selector(failure.case, span.red, self.judge, self.wishes)
                if not selector.can_judge:
                    raise WhyredError(_no_command(failure))
                tasks.append(_Task(failure, problem, span, selector))
            except WhyredError as error:
                obstacles.append(f"{failure.test} cannot be proved. {error}")
        if obstacles and not tasks:
            raise WhyredError("\n".join(obstacles))
        for obstacle in obstacles:
            self.tell(f"warning: {obstacle}")
        return sorted(tasks, key=_cost)

    def _settle(self, task: _Task, session: Session) -> Iterator[Proof]:
        failure, _, span, selector = task
        blank = blank_trial(failure, selector, self.wishes)
        earlier = self._earlier(blank)
        trials = Trials(session, failure, span, selector, earlier)
        self._announce(task, len(earlier))
        inquiry = Inquiry(failure, span, selector, trials, session)
        answer, peers, interrupt = None, [], None
        try:
            with closing(trials.rig):
                answer = inquiry.conclude()
                peers = find_peers(task.problem, inquiry, answer)
        except OutOfTimeError as error:
            why = f"the budget of {duration(self.budget)} ran out" + f" in {error}" * bool(
                str(error)
            )
            answer = answer or Answer(
                "inconclusive", why, remedy=f"{_GO_ON}, or give a longer --budget."
            )
        except Interrupted as error:
            interrupt = error
            answer = answer or Answer("inconclusive", "it was stopped", remedy=f"{_GO_ON}.")
        proof = _proof(task, blank, trials, answer, peers)
        if proof.trials:
            self._keep(proof)
        yield proof
        if interrupt:
            raise interrupt

    def _announce(self, task: _Task, earlier: int) -> None:
        span, selector = task.span, task.selector
        inside = "" if selector.folder == "." else f"  (in {selector.folder})"
        between = (
            f"{count(len(span.commits), 'commit')}, from {short(span.green)} to {short(span.red)}"
        )
        lines = {
            "Proving": task.failure.test,
            "Range": between if span.commits else f"only {short(span.red)}",
            "Set-up": self.wishes.setup,
            "Command": shlex.join(selector.alone) + inside,
            "Earlier": f"{count(earlier, 'trial')}, which --afresh leaves out" if earlier else "",
        }
        self.tell("\n".join(f"{name:<8} {text}" for name, text in lines.items() if text))

    def _earlier(self, blank: Trial) -> list[Trial]:
        """What could not be tried before may have been mended since."""
        found: list[Trial] = []
        for _, body in () if self.afresh else events.read(self.judge.events, KINDS, []):
            if body.streak != blank.streak:
                continue
            if isinstance(body, Proof):
                found = found if body.lasts else []
            elif body.recipe == blank.recipe:
                found = [*found, body] if body.number > 1 else [body]
        return [each for each in found if each.company != SPOILT and each.result != "unusable"]

    def _keep(self, body: Trial | Proof) -> None:
        with writing(self.judge.places.store) as writer:
            events.append(writer, [body], KINDS)


def _chosen(triage: Triage, text: str | None) -> Iterator[tuple[Judgement, Problem]]:
    problems = [problem for each in (triage, *triage.beside) for problem in each.problems]
    if text is None:
        for problem in (each for each in problems if each.lane == "needs-you"):
            unproved = (
                f for f in problem.failures if not f.proof or f.proof.conclusion == "inconclusive"
            )
            yield from ((failure, problem) for failure in islice(unproved, 1))
        return
    pairs = [(failure, problem) for problem in problems for failure in problem.failures]
    exact = [pair for pair in pairs if text in (pair[0].test, pair[0].name)]
    found = exact or [pair for pair in pairs if pair[0].matches(text)]
    if not found:
        raise WhyredError(
            f"No failure of run {triage.run.label} has {text!r} in its id. `whyred classify` "
            "lists them, and --run chooses another run."
        )
    yield from {problem: (failure, problem) for failure, problem in reversed(found)}.values()


def _cost(task: _Task) -> float:
    """A second to start the runner, and a trial for each halving unless a commit is named."""
    steps = 0 if task.span.hunch.named else len(task.span.commits).bit_length()
    return (1 + (task.failure.case.seconds or 0)) * (4 + steps)


def _no_command(failure: Judgement) -> str:
    start = shlex.join(["whyred", "prove", "--test", failure.name])
    return (
        f"whyred cannot tell how to run it and get a report. Say how: {start} -- "
        f"{failure.rerun or 'COMMAND'}\nThe exit code then decides, unless --report names a report."
    )


def _proof(
    task: _Task, blank: Trial, trials: Trials, answer: Answer, peers: list[Judgement]
) -> Proof:
    failure, problem, span, _ = task
    made = [each for each in trials.made if each.company != SPOILT]
    candidates: Sequence[str] = ()
    if answer.conclusion == "inconclusive":
        candidates = trials.in_question if answer.candidates is None else answer.candidates
    passed, failed = trials.counts.get(span.red, (0, 0))
    fails_at_green = bool(span.commits) and trials.counts.get(span.green, (0, 0))[1] > 0
    return Proof(
        streak=blank.streak,
        test=failure.test,
        problem=problem.id,
        peers=tuple(each.case.key for each in peers),
        words=exact_words(failure.diagnosis),
        conclusion=answer.conclusion,
        why=answer.why,
        culprit=span.culprit(answer.commit) if answer.commit else None,
        candidates=tuple(candidates),
        polluters=answer.polluters,
        remedy=answer.remedy,
        command=answer.command,
        line=(span.green, *span.commits),
        trials=tuple(trials.tallies(made)),
        lasts=answer.conclusion not in ("not-reproduced", "outside-the-code")
        and answer.candidates is None,
        reproduced=failed > 0 and not passed and not fails_at_green,
        seconds=round(sum(each.seconds for each in trials.made), 1),
    )
