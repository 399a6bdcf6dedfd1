"""The trials of one test: making each, telling of it, and keeping count."""

from __future__ import annotations

import shlex
import time
from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from whyred_store.records import digest
from whyred_triage.diagnosis.digests import exact_words
from whyred_triage.judgement import Judgement
from whyred_triage.proofs import Streak, Tally, Trial
from whyred_triage.prove.odds import Odds
from whyred_triage.prove.recipe import Selector, Wishes
from whyred_triage.prove.rig import Rig, Session
from whyred_triage.prove.span import Span
from whyred_triage.wording import count, duration, short

#: Values of a trial's `company`: the product's code is spoilt; its whole file is what is bisected.
SPOILT, ITS_FILE = "spoilt", "file"
#: A trial hangs once it has taken so many times as long as the slowest, and so many seconds.
_HANG_FACTOR, _HANG_SECONDS = 10, 30


class Trials:
    """`earlier` are those of a `prove` that was stopped."""

    def __init__(
        self,
        session: Session,
        failure: Judgement,
        span: Span,
        selector: Selector,
        earlier: Sequence[Trial],
    ) -> None:
        self._session, self._failure, self._span, self._selector = session, failure, span, selector
        self._blank = blank_trial(failure, selector, session.wishes)
        self._made = [each for each in earlier if each.company in ("", ITS_FILE)]
        self._unused = [each for each in earlier if each.company not in ("", ITS_FILE)]
        self.rig = Rig(session, failure, selector)
        #: What `run` runs: the test alone, or ITS_FILE.
        self.unit = ""
        #: A failure with other values than CI's counts as a pass.
        self.only_exact = False

    @property
    def made(self) -> list[Trial]:
        """A failure that lacks a clue which the red commit's has is another failure."""
        red = (each for each in self._made if each.commit == self._span.red)
        wanted = {clue for each in red for clue in each.clues}
        other = {"result": "unusable", "detail": "It failed, but not with this test's error."}
        return [
            replace(each, **other) if each.result == "failed" and wanted - set(each.clues) else each
            for each in self._made
        ]

    def at(self, commit: str | None = None) -> list[Trial]:
        """Those that `run` made, at one commit or at all."""
        return [t for t in self.made if t.company == self.unit and commit in (None, t.commit)]

    def is_exact(self, trial: Trial) -> bool:
        return trial.words in ("", exact_words(self._failure.diagnosis))

    def has_other_values(self, *commits: str) -> bool:
        """Whether it fails there in one way throughout, and that is not CI's."""
        failed = [t for commit in commits for t in self.at(commit) if t.result == "failed"]
        return len({each.words for each in failed}) == 1 and not self.is_exact(failed[0])

    @property
    def counts(self) -> dict[str, tuple[int, int]]:
        trials = self.at()
        if self.only_exact:
            trials = [t if self.is_exact(t) else replace(t, result="passed") for t in trials]
        return {t.commit: (t.passed, t.failed) for t in self.tallies(trials) if t.passed + t.failed}

    @property
    def unusable(self) -> set[str]:
        """One unusable trial may be bad luck, at a commit where others were not."""
        return {t.commit for t in self.tallies(self.at()) if t.unusable > t.passed + t.failed}

    @property
    def in_question(self) -> list[str]:
        counts = self.counts
        has_failed = any(failed for _, failed in counts.values())
        return Odds(self._span, self._span.hunch, counts if has_failed else {}).in_question

    def tallies(self, trials: Sequence[Trial]) -> list[Tally]:
        found: dict[str, Tally] = {}
        for each in trials:
            tally = found.get(each.commit) or Tally(each.commit, self._span.subject(each.commit))
            more = {each.result: getattr(tally, each.result) + 1}
            found[each.commit] = replace(tally, detail=each.detail or tally.detail, **more)
        return sorted(found.values(), key=lambda tally: self._span.holds.get(tally.commit, -1))

    def run(self, commit: str) -> Trial:
        return self._try(commit, self._command, self.unit, "with its file" if self.unit else "")

    def run_with(self, command: list[str], title: str, *, afresh: bool = False) -> Trial:
        """With other tests, at the red commit. Only a failure `afresh` is sure to leave cases."""
        company = f"{digest(*command) % 2**64:016x}"
        for each in self._unused:
            if each.company == company and not (afresh and each.result == "failed"):
                self._unused.remove(each)
                self._made.append(each)
                return each
        return self._try(self._span.red, command, company, title)

    def run_with_peers(self, commit: str, command: list[str]) -> Trial:
        return self._try(commit, command, "peers", "with the rest of its problem")

    def run_spoilt(self) -> Trial:
        """A test that fares as usual without the product's code is running some other copy."""
        title = "with the clone's code broken, to check that it uses that"
        return self._try(self._span.red, self._command, SPOILT, title)

    @property
    def _command(self) -> list[str]:
        return self._selector.with_files([]) if self.unit else self._selector.alone

    def _try(self, commit: str, command: list[str], company: str, title: str) -> Trial:
        session, began = self._session, time.monotonic()
        start = f"{len(self._made) + 1:>4}  {short(commit)}"
        patience = self._patience() if company == self.unit else session.seconds_left
        with session.watch(f"{start}  {self._outlook()}") as on_pulse:
            outcome = self.rig.run(commit, command, patience, on_pulse, spoilt=company == SPOILT)
        trial = replace(
            self._blank,
            number=len(self._made) + len(self._unused) + 1,
            commit=commit,
            company=company,
            seconds=round(time.monotonic() - began, 3),
            **outcome._replace(detail=outcome.detail[:300])._asdict(),
        )
        self._made.append(trial)
        session.keep(trial)
        *before, said = self.made
        took = f"{said.result:<8}  {duration(said.seconds):>6}"
        if company == SPOILT:
            session.tell(f"{start}  {title}: {'it does' if said.detail else said.result}")
            return said
        session.tell(f"{start}  {took}  {self._outlook()}  {title}".rstrip())
        if said.detail and all(each.detail != said.detail for each in before):
            session.tell(f"      {said.detail}")
        return said

    def _outlook(self) -> str:
        left = f"{timedelta(seconds=int(self._session.seconds_left))} left"
        if not self._span.commits:
            return left
        number = len(self.in_question)
        return f"{count(number, 'commit') if number else 'no commit'} in question, {left}"

    def _patience(self) -> float:
        failure = self._failure
        if ended := [each.seconds for each in self.at() if each.result != "unusable"]:
            return max(_HANG_SECONDS, _HANG_FACTOR * max(ended))
        # The first trial may have much to build.
        if failure.diagnosis.ran_out_of_time:
            return 2 * (_HANG_SECONDS + (failure.case.seconds or 0))
        return self._session.seconds_left


def blank_trial(failure: Judgement, selector: Selector, wishes: Wishes) -> Trial:
    """What all its trials have in common."""
    recipe = digest(shlex.join(selector.alone), selector.folder, wishes.setup, *wishes.reports)
    streak = Streak(failure.case.key, failure.first_red.suite, failure.first_red.label)
    return Trial(streak=streak, recipe=f"{recipe % 2**64:016x}", commit="", result="unusable")
