"""Which failures of a run only followed from another. Reports keep no order, so words must tell."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from whyred_triage.evidence.model import Cascade, Evidence
from whyred_triage.evidence.proximity import live

#: In characters. A shorter message turns up in another by chance.
_SHORTEST_QUOTE = 20
#: Each is looked for in every message, and a run with more has no one cause anyway.
_MOST_ERRORS = 100


def find_cascades(failures: Sequence[Evidence]) -> dict[Evidence, Cascade]:
    """Among the tests that began to fail together, on one runner and an unchanged environment."""
    together = defaultdict(list)
    for each in failures:
        if not each.drift and not each.diagnosis.generic:
            together[each.case.batch, each.record.first_red.run].append(each)
    found: dict[Evidence, Cascade] = {}
    for group in together.values():
        quoted = dict(_quoting(group))
        causes = dict(_left_broken(group)) | quoted
        brought_down = defaultdict(list)
        for follower, cause in causes.items():
            if cause not in causes and not any(s.tie for s in follower.changes.suspects):
                brought_down[cause].append(follower)
        for cause, followers in brought_down.items():
            members = [cause, *followers]
            cascade = Cascade(
                cause.case,
                len(followers),
                guessed=quoted.keys().isdisjoint(followers),
                habitual=all(map(_recovers, members)) and not live(cause.proximity.since_green),
            )
            found |= dict.fromkeys(members, cascade)
    return found


def _quoting(group: Sequence[Evidence]) -> Iterator[tuple[Evidence, Evidence]]:
    """Each failure whose error quotes another's, with that other."""
    errors: dict[str, Evidence] = {}
    for each in sorted(group, key=lambda each: each.diagnosis.phase == "setup"):
        if len(_words(each)) >= _SHORTEST_QUOTE and _stands_alone(each):
            errors.setdefault(_words(each), each)
    if len(errors) > _MOST_ERRORS:
        return
    for each in group:
        diagnosis = each.diagnosis
        if diagnosis.mode == "assertion":
            continue
        own = _words(each)
        for words, cause in errors.items():
            if words == own:
                # The cause's error is the root of its chain, and it never got as far as its body.
                late = diagnosis.phase == "setup" and not cause.diagnosis.phase
                follows = late or diagnosis.aftermath
            else:
                message = diagnosis.message
                follows = words in message and bool(
                    re.search(rf"{re.escape(words)}(?!\w)", message)
                )
            if follows:
                yield each, cause
                break


def _left_broken(group: Sequence[Evidence]) -> Iterator[tuple[Evidence, Evidence]]:
    """Failures that found something broken or gone, if just one other can have left it so."""
    others = [each for each in group if not each.diagnosis.aftermath]
    raised = [each for each in others if each.diagnosis.mode != "assertion"]
    crashed = [each for each in others if each.diagnosis.mode == "crash"]
    culprits = crashed or raised or others
    if len(culprits) != 1:
        return
    [cause] = culprits
    for each in group:
        if each is not cause and (each.diagnosis.aftermath or (crashed and each.diagnosis.cut_off)):
            yield each, cause


def _words(failure: Evidence) -> str:
    return failure.diagnosis.message.partition("\n")[0].strip()


def _stands_alone(failure: Evidence) -> bool:
    """Every client repeats a socket's or a clock's words, with no test to blame for them."""
    diagnosis = failure.diagnosis
    return not (diagnosis.cut_off or diagnosis.ran_out_of_time or diagnosis.aftermath)


def _recovers(failure: Evidence) -> bool:
    return failure.plausible and (failure.record.come_and_gone or failure.flakes_on_this_code)
