"""Judging every red run of the default branch, and sparing the failures that merely go on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise

from msgspec.structs import replace

from whyred_store.log.schema import FailureRow
from whyred_store.records import digest, split
from whyred_store.runs import Run
from whyred_triage.findings.cache import Cache
from whyred_triage.findings.model import Aside
from whyred_triage.findings.sightings import (
    Seen,
    Sighting,
    code_read,
    gist,
    is_mainline,
    may_be_a_bug,
    sight,
)
from whyred_triage.judge import Judge
from whyred_triage.judgement import Triage


def judge_mainline(judge: Judge, cache: Cache) -> Iterator[tuple[Run, Seen]]:
    """Oldest first, each on what was known that day, so that later runs never change it."""
    past, proofs = 0, defaultdict(list)
    lasting: dict[Run, Sequence[Sighting]] = {}
    for at, proof in judge.proofs:
        proofs[proof.streak.suite, proof.streak.first_red].append(str(at))
    for run in judge.history.runs:
        # A verdict depends on all earlier runs, their proofs, and which commits the clone has.
        commit = judge.checkout.resolve(run.commit)
        batches = (str(row.batch) for row in run.batches)
        lack = judge.checkout.lacks(run.commit) if commit else ""
        past = digest(str(past), commit + lack, *batches, *proofs[run.suite, run.label])
        if run.coverage == "verify" or not is_mainline(run, judge):
            continue
        if not run.failed:
            yield run, Seen()
            continue
        key = f"run {past} {judge.default_branch} {code_read(run, judge)}"
        seen = cache.get(key, Seen, partial(_look_at, run, judge, lasting))
        if any(each.gist for each in seen.sightings):
            lasting[run] = [each for each in seen.sightings if each.is_bug or each.gist]
        yield run, seen


def unread_commits(runs: Sequence[Run], judge: Judge) -> list[str]:
    """A bug needs the commits of a red run and of the one before, so the list may be short."""
    pairs = (pair for own in split(runs, lambda run: run.suite) for pair in pairwise(own))
    needed = (run.commit for pair in pairs if pair[1].failed for run in pair if run.commit)
    lack = next(filter(None, map(judge.checkout.lacks, reversed(list(needed)))), "")
    return [f"Some bugs may not be listed. {lack}"] * bool(lack)


def _look_at(run: Run, judge: Judge, lasting: Mapping[Run, Sequence[Sighting]]) -> Seen:
    cases = judge.history.failures(run)
    before = _going_on(run, judge, lasting) if lasting else ()
    return _carried_on(before, cases, run, judge) or _judged(cases, run, judge)


def _going_on(
    run: Run, judge: Judge, lasting: Mapping[Run, Sequence[Sighting]]
) -> Sequence[Sighting]:
    """What lasted until the run before. Nothing, if a pass elsewhere could speak for this one."""
    lineage = judge.lineage(run, hindsight=False)
    if lineage.base or len(lineage.line) < 2 or any(r.code == run.code for r in lineage.side):
        return ()
    return lasting.get(lineage.line[-2], ())


def _carried_on(
    before: Sequence[Sighting], cases: Sequence[FailureRow], run: Run, judge: Judge
) -> Seen | None:
    """The run, with one test judged for all those of its file that go on failing as it does.

    None if a bug came, went or is judged otherwise: that can regroup the rest.
    """
    failed = {case.key: case for case in cases if case.outcome == "failed"}
    if not before or any(each.key not in failed for each in before):
        return None
    diagnoses = dict(zip(failed, judge.diagnose([*failed.values()]), strict=True))
    same = (
        each
        for each in before
        if each.gist
        and each.gist == gist(failed[each.key], diagnoses[each.key], each.test_file, run, judge)
    )
    spared = {each.key for alike in split(same, _kin) for each in alike[1:]}
    if 2 * len(spared) < len(failed):  # too few to be worth the risk of judging twice
        return None
    part = _judged([case for case in cases if case.key not in spared], run, judge)
    others = {each.key: each for each in part.sightings}
    carried = []
    for old in before:
        case = failed[old.key]
        now = old if old.key in spared else others.pop(old.key, None)
        if now is None or (now is not old and _substance(now) != _substance(old)):
            return None
        title = diagnoses[old.key].headline or now.title
        carried.append(replace(now, batch=case.batch, problem=old.problem, title=title))
    if any(each.is_bug for each in others.values()):
        return None
    return Seen((*carried, *others.values()), part.asides)


def _kin(sighting: Sighting) -> tuple[object, ...]:
    home = sighting.test_file, sighting.test.classname, sighting.test.variant
    blame = sighting.suspect, sighting.suspect_files, sighting.trials
    return *home, *blame, sighting.problem, sighting.is_bug, sighting.red_since


def _substance(sighting: Sighting) -> Sighting:
    """Without what any night may change. A guessed problem is named after all its members."""
    return replace(sighting, batch=0, gist=0, title="", problem="")


def _judged(cases: Sequence[FailureRow], run: Run, judge: Judge) -> Seen:
    triage = judge.judge(run, hindsight=False, all_proofs=True, cases=cases)
    wanted = [each for each in triage.failures if may_be_a_bug(each)]
    return Seen(tuple(sight(each, run, judge) for each in wanted), tuple(_asides(triage)))


def _asides(triage: Triage) -> Iterator[Aside]:
    for problem in triage.problems:
        for kind in ("STALE_TEST", "ENVIRONMENT_ISSUE"):
            if members := [each for each in problem.failures if each.kind == kind]:
                lead, tests = members[0], tuple(each.test for each in members)
                yield Aside(kind, lead.diagnosis.headline, lead.why, lead.first_red.label, tests)
