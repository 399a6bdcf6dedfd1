"""From a test's evidence and verdict to its judgement: whom it names, and what to do."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from whyred_triage.advice import Adviser, refusal
from whyred_triage.advice.model import Advice
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.checkout.model import Rename, Suspect
from whyred_triage.commands import rerun_words
from whyred_triage.evidence.former_ids import is_whole_file
from whyred_triage.evidence.model import Evidence
from whyred_triage.judgement import (
    LANES,
    Command,
    Confidence,
    Judgement,
    MovedPackage,
    RuleResult,
    Verdict,
)
from whyred_triage.rules import facts
from whyred_triage.rules.confidence import rate_confidence
from whyred_triage.rules.lanes import choose_kind, route, too_flaky_to_file
from whyred_triage.signals import signals, sparkline

_MOST_SUSPECTS = 10
#: With too little history there is no verdict, but there may be a suspect.
_BLAMED = ("defect", "INSUFFICIENT_HISTORY")


class Decided(Struct, frozen=True):
    """A failure that the rules have judged, and the id of its problem."""

    evidence: Evidence
    verdict: Verdict
    rules: tuple[RuleResult, ...]
    problem: str


class _Blame(Struct, frozen=True):
    culprit: Suspect | None
    owners: tuple[str, ...]
    rename: Rename | None


def explain(
    checkout: Checkout,
    failures: Sequence[Decided],
    prove: Callable[[Evidence, list[str]], list[str]],
) -> list[Judgement]:
    """Step by step, for speed. `prove` is given the command that re-runs."""
    evidence, verdicts = [each.evidence for each in failures], [each.verdict for each in failures]
    reruns = list(map(partial(_rerun, checkout), evidence))
    proves = list(map(prove, evidence, reruns))
    blames = list(map(partial(_blame, checkout), evidence, verdicts))
    advisers = list(map(_adviser, failures, blames, reruns, proves))
    advice = list(map(Adviser.advise, advisers, verdicts))
    commands = list(map(_commands, reruns, proves, blames))
    ratings = list(map(rate_confidence, evidence, verdicts))
    return list(map(partial(_judgement, checkout), failures, advisers, advice, commands, ratings))


def _blame(checkout: Checkout, evidence: Evidence, verdict: Verdict) -> _Blame:
    reach = evidence.reach
    is_committed = verdict == "defect" and not evidence.proximity.dirty
    first = evidence.suspects[0] if is_committed and evidence.suspects else None
    rename = checkout.stale(reach, first, evidence.case, evidence.diagnosis) if first else None
    culprit = first if rename else evidence.culprit if verdict in _BLAMED else None
    owners = culprit.owners if culprit and is_committed and not rename else ()
    # With a commit to blame but none to name, the test's owners would be named in its place.
    if not owners and reach.test_file and (culprit or not is_committed):
        owners = checkout.owners(evidence.record.timeline.now.run.commit, reach.test_file)
    return _Blame(culprit, owners, rename)


def _adviser(failure: Decided, blame: _Blame, rerun: list[str], prove: list[str]) -> Adviser:
    routing = route(failure.evidence, failure.verdict)
    lines = shlex.join(rerun), shlex.join(prove)
    return Adviser(failure.evidence, routing, blame.culprit, blame.owners, blame.rename, *lines)


def _judgement(
    checkout: Checkout,
    failure: Decided,
    adviser: Adviser,
    advice: Advice,
    commands: tuple[Command, ...],
    rating: tuple[Confidence | None, list[str]],
) -> Judgement:
    evidence, verdict, (confidence, doubts) = failure.evidence, failure.verdict, rating
    case, reach, record = evidence.case, evidence.reach, evidence.record
    return Judgement(
        test=str(case.test),
        verdict=verdict,
        confidence=confidence,
        routing=adviser.routing,
        kind=choose_kind(evidence, verdict, stale=adviser.rename is not None),
        problem=failure.problem,
        why=advice.why,
        refusal=refusal(evidence.settings.history_days) if confidence is None else "",
        caveats=tuple(dict.fromkeys([*doubts, *_remarks(evidence, verdict)])),
        make_signals=partial(signals, evidence, adviser.owners),
        rules=failure.rules,
        suspects=evidence.suspects[:_MOST_SUSPECTS],
        culprit=adviser.culprit,
        next_steps=advice.steps,
        handoff=advice.handoff,
        owners=adviser.owners,
        rename=adviser.rename,
        packages=tuple(
            MovedPackage(each.field, each.old, each.new)
            for each in evidence.surroundings.packages or ()
        ),
        excerpt=evidence.excerpt,
        proof=evidence.proof,
        origin=evidence.origin,
        commands=commands,
        make_sparkline=partial(sparkline, evidence),
        case=case,
        diagnosis=evidence.diagnosis,
        file=reach.test_file,
        line=reach.test_line or case.line,
        place=_place(checkout, evidence),
        run=record.timeline.now.run,
        lasted=facts.lasted(evidence),
        first_red=record.first_red.run,
        last_green=record.last_green.run if record.last_green else None,
        repeats=record.repeats,
        commits_in_range=evidence.changes.commits,
        brief_why=advice.brief_why,
        brief_next=advice.brief_next,
        rerun=adviser.rerun,
    )


def _rerun(checkout: Checkout, evidence: Evidence) -> list[str]:
    case, reach, before = evidence.case, evidence.reach, evidence.record.timeline.before
    whole = is_whole_file(evidence) and all(e.failed or e.key != case.key for e in before)
    around, runner = checkout.files_around(reach), evidence.diagnosis.runner
    return rerun_words(case, runner, reach.test_file, around, whole_file=whole)


def _place(checkout: Checkout, evidence: Evidence) -> tuple[str, int | None]:
    reach = evidence.reach
    for frame in reversed(evidence.diagnosis.frames):
        path = "" if frame.library else checkout.find(reach.commit, frame.path)
        if path and reach.test_file in ("", path):
            return path, frame.line
    return reach.test_file, reach.test_line or evidence.case.line


def _commands(rerun: list[str], prove: list[str], blame: _Blame) -> tuple[Command, ...]:
    """Only those that can be run as they are."""
    culprit = blame.culprit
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


def follow_subtests(judgements: list[Judgement]) -> list[Judgement]:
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
            diagnosis=replace(child.diagnosis, generic=True, signature=parent.signature),
            caveats=(f"it fails only through its subtest {child.name}", *child.caveats),
        )

    return list(map(follow, judgements))
