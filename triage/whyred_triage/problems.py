"""Grouping a run's failures by cause."""

from __future__ import annotations

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from whyred_triage.checkout.model import Suspect
from whyred_triage.evidence.model import Evidence
from whyred_triage.evidence.record import Record
from whyred_triage.judgement import FLAKES, LANES, VERDICT_WORDS, Judgement, Lane, Problem, Verdict
from whyred_triage.notes import Dismissal, Note, Notes, together
from whyred_triage.rules.lanes import route
from whyred_triage.wording import short

_CONFIDENCES = ("high", "medium", "low", None)
_VERDICTS = tuple(VERDICT_WORDS)
_UNEXPLAINED = ("defect", "flake-of-unknown-cause", "INSUFFICIENT_HISTORY")


class Cause(Struct, frozen=True):
    #: The same from run to run while the cause lasts.
    key: str
    joined_by: str
    guessed: bool = False
    #: The key of the test whose failure brought the others down.
    began_with: int | None = None

    @property
    def id(self) -> str:
        return _id_of(self.key)


@lru_cache(256)
def _id_of(key: str) -> str:
    return sha256(key.encode()).hexdigest()[:8]


def find_causes(
    verdicts: Mapping[Evidence, Verdict], suspects: Mapping[Evidence, tuple[Suspect, ...]]
) -> dict[Evidence, Cause]:
    lanes = {each: route(each, verdict).lane for each, verdict in verdicts.items()}
    named = {
        each: cause
        for each, verdict in verdicts.items()
        if (cause := _named_cause(each, verdict, lanes[each], suspects[each]))
    }
    named |= _cascades(list(verdicts), named)
    # A test with no tie, too new to judge or quarantined still belongs with those it fails like.
    by_error = {each.diagnosis.cause: cause for each, cause in named.items() if _specific(each)}
    by_key = {cause.key: cause for cause in named.values()}
    alike = defaultdict(list)
    for each, verdict in verdicts.items():
        if each in named:
            continue
        blamed = suspects[each][0].commit if verdict == "defect" and suspects[each] else ""
        may_join = (verdict in _UNEXPLAINED or each.diagnosis.outage) and _specific(each)
        if may_join and each.diagnosis.cause in by_error:
            named[each] = by_error[each.diagnosis.cause]
        elif lanes[each] == "can-wait":
            named[each] = _error_as_cause(each)  # its own record explains it, so no guess does
        elif (tied := by_key.get(f"commit {blamed}")) and _reaches(each, blamed):
            named[each] = replace(tied, guessed=True)
        else:
            alike[verdict, lanes[each], each.record.first_red.run, blamed].append(each)
    return named | _guess(list(alike.values()))


def _named_cause(
    failure: Evidence, verdict: Verdict, lane: Lane, suspects: Sequence[Suspect]
) -> Cause | None:
    cut_off_by_drift = verdict == "flaky-known" and failure.in_outage
    if failure.drift and (verdict == "environment-drift" or cut_off_by_drift):
        return Cause(
            f"drift {failure.drift.field} {failure.drift.new}", f"one change, {failure.drift}"
        )
    is_blamed = lane == "needs-you" or (verdict == "defect" and failure.origin == "inherited")
    if is_blamed and suspects and suspects[0].tie and not failure.proximity.dirty:
        # A flake may be no more than that, however near the commit came.
        return Cause(f"commit {suspects[0].commit}", "one suspect commit", verdict in FLAKES)
    if failure.overloaded and verdict != "defect":
        batch = failure.record.timeline.now.batch.batch
        return Cause(f"overload {batch}", "one overloaded runner")
    if failure.in_outage:
        host = failure.company.host_down
        return Cause(f"outage {host}", f"one outage, of {host}" if host else "one outage")
    return None


def _cascades(
    failures: Sequence[Evidence], named: Mapping[Evidence, Cause]
) -> dict[Evidence, Cause]:
    """What followed a failure has that failure's cause, or else has the failure as its cause."""
    by_test = {each.case.key: cause for each, cause in named.items()}
    found = {}
    for each in failures:
        if cascade := each.company.cascade:
            first = cascade.cause
            own = Cause(f"cascade {first.key}", f"one cascade, from {first.name}")
            cause = by_test.get(first.key, own)
            found[each] = replace(cause, guessed=cascade.guessed, began_with=first.key)
    return found


def _reaches(failure: Evidence, commit: str) -> bool:
    return any(each.commit == commit for each in failure.strong_suspects)


def _specific(failure: Evidence) -> bool:
    """Any two slow tests time out alike, so that says no more than "exit code 1" does."""
    return not failure.diagnosis.generic and not failure.diagnosis.ran_out_of_time


def _error_as_cause(failure: Evidence) -> Cause:
    diagnosis, case = failure.diagnosis, failure.case
    if _specific(failure):
        return Cause(f"error {diagnosis.cause}", "one error, raised at one place")
    if diagnosis.generic:
        return Cause(f"test {case.key}", "one test and its subtests")
    function = case.name.partition("[")[0]
    return Cause(
        f"signature {diagnosis.signature} {case.classname} {function}", "one test, one signature"
    )


def _guess(groups: Sequence[Sequence[Evidence]]) -> dict[Evidence, Cause]:
    """Each failure's error as its cause. Within a group, a likeness makes one cause of several."""
    errors = {each: _error_as_cause(each) for group in groups for each in group}
    # An error that spans groups is a cause already, and would carry a guess across them.
    spans = Counter(cause for group in groups for cause in {errors[each] for each in group})
    joined = {cause: [cause] for cause in spans}
    reasons: dict[Cause, set[str]] = defaultdict(set)
    for group in groups:
        first: dict[Hashable, Cause] = {}
        for each in (each for each in group if spans[errors[each]] == 1):
            cause = errors[each]
            for likeness in _likenesses(each):
                other = first.setdefault(likeness, cause)
                if joined[cause] is not joined[other]:
                    small, large = sorted((joined[cause], joined[other]), key=len)
                    large += small
                    joined |= dict.fromkeys(small, large)
                    reasons[cause].add(likeness[0])
    guesses: dict[Cause, Cause] = {}
    for cause, members in joined.items():
        if len(members) > 1 and cause not in guesses:
            why = " or ".join(sorted({reason for each in members for reason in reasons[each]}))
            guess = Cause(min(each.key for each in members), why, guessed=True)
            guesses |= dict.fromkeys(members, guess)
    return {each: guesses.get(cause, cause) for each, cause in errors.items()}


def _likenesses(failure: Evidence) -> Iterator[tuple[str, Hashable, str]]:
    case, diagnosis = failure.case, failure.diagnosis
    if case.classname:
        yield "one test class", case.classname, failure.home
    if not _specific(failure):
        return
    # Classes side by side often run one test on several kinds of one thing.
    package = case.classname.rpartition(".")[0]
    yield "one test name and error type", (package, diagnosis.error_type), case.name
    own = [frame for frame in diagnosis.frames if not frame.library]
    if own and own[-1].line:
        # A shared helper fails at one line for any bug, so the words must agree too.
        place = diagnosis.error_type, own[-1].path, own[-1].line
        yield "one error at one line", place, diagnosis.message


def form_problems(judgements: Sequence[Judgement], causes: Iterable[Cause]) -> list[Problem]:
    """Sorted by who must act, then by size."""
    # Where a cascade is only part of a problem, it still gives the lead and the doubt.
    ordered = sorted(dict.fromkeys(causes), key=lambda c: (c.guessed, c.began_with is not None))
    by_id = {cause.id: cause for cause in ordered}
    groups = defaultdict(list)
    for judgement in judgements:
        groups[judgement.problem, judgement.lane, judgement.origin].append(judgement)
    return sorted(
        (_problem(by_id[problem], members) for (problem, *_), members in groups.items()),
        key=lambda p: (
            LANES.index(p.lane),
            p.origin == "inherited",
            -len(p.failures),
            _VERDICTS.index(p.verdict),
            p.lead.test,
        ),
    )


def with_notes(problem: Problem, notes: Notes, records: Mapping[int, Record]) -> Problem:
    """What was said of one of its tests holds for all, unless they are joined by a guess."""
    said: dict[Judgement, tuple[list[Note], Dismissal | None]] = {}
    for each in problem.failures:
        key, record = each.case.key, records[each.case.key]
        streak = [entry.run for entry in record.timeline.streak]
        alike = streak[streak.index(record.first_red.run) :]
        said[each] = notes.on(key, streak), notes.dismissal(key, alike)
    shared = together(note for own, _ in said.values() for note in own)
    dismissal = next((own for _, own in said.values() if own), None)
    if not (shared or dismissal):
        return problem
    failures = (
        replace(each, notes=tuple(own[0]), dismissal=own[1])
        if problem.guessed
        else replace(each, notes=shared, dismissal=dismissal)
        for each, own in said.items()
    )
    return dataclasses.replace(problem, failures=tuple(failures))


def _problem(cause: Cause, members: Sequence[Judgement]) -> Problem:
    sharing = Counter(member.diagnosis.cause for member in members)
    # If one test lost its connection and all others were refused, the service fell under it.
    lost = [member for member in members if not member.diagnosis.outage]
    witness = lost[0] if len(lost) == 1 and lost[0].diagnosis.cut_off else None

    def rank(member: Judgement) -> tuple[bool, int, bool, bool, int, int, str]:
        return (
            member.case.key != cause.began_with and member is not witness,
            _VERDICTS.index(member.verdict),
            member.diagnosis.generic,
            member.kind == "STALE_TEST",
            _CONFIDENCES.index(member.confidence),
            -sharing[member.diagnosis.cause],
            member.test,
        )

    lead, *rest = sorted(members, key=rank)
    joined_by = cause.joined_by
    if lead.culprit and cause.key == f"commit {lead.culprit.commit}":
        joined_by += f", {short(lead.culprit.commit)}"
    joined_by += " (a guess)" * cause.guessed
    return Problem(
        id=cause.id,
        lane=lead.lane,
        joined_by=joined_by if rest else "",
        failures=(lead, *rest),
        guessed=cause.guessed and bool(rest),
    )
