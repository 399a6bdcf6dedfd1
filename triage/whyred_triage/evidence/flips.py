"""What a flip is. `whyred_store.flips` asks the same in SQL, for a whole history at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from whyred_store.runs import Code
from whyred_triage.evidence.machine import Machines
from whyred_triage.evidence.timeline import RunResult


def is_flip(red: RunResult, green: RunResult) -> bool:
    """A failure and a pass on the very same code. A pass on a retry is both."""
    return red.outcome != "passed" and not green.failed and red.run.code == green.run.code


def is_strict_flip(machines: Machines, red: RunResult, green: RunResult) -> bool:
    """A flip in one environment, so that nothing known explains it. Rules read only these."""
    return is_flip(red, green) and not machines.differ(green.batch, red.batch)


def is_recovery(machines: Machines, red: RunResult, green: RunResult) -> bool:
    """A strict flip whose pass came last. The other way round is also how a breakage begins.

    Within one `collect` nothing else moved, so there the order does not matter.
    """
    session = red.batch.origin.session
    is_after = (green.run.started_at, green.run.attempt) >= (red.run.started_at, red.run.attempt)
    is_ordered = is_after or (bool(session) and session == green.batch.origin.session)
    return is_ordered and is_strict_flip(machines, red, green)


def flipped_code(
    results: Sequence[RunResult], flips: Callable[[RunResult, RunResult], bool]
) -> frozenset[Code]:
    """The code on which two of these results are such a flip."""
    reds = [each for each in results if each.outcome != "passed"]
    peers: dict[Code, list[RunResult]] = {red.run.code: [] for red in reds}
    for each in results:
        if each.run.code in peers and not each.failed:
            peers[each.run.code].append(each)
    return frozenset(
        red.run.code for red in reds if any(flips(red, green) for green in peers[red.run.code])
    )
