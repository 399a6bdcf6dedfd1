"""The six signals and the sparkline, as people and programs are shown them."""

from __future__ import annotations

from itertools import groupby
from statistics import median

from whyred_triage.evidence.episodes import is_lasting
from whyred_triage.evidence.flips import is_recovery
from whyred_triage.evidence.model import Evidence
from whyred_triage.evidence.proximity import live
from whyred_triage.evidence.time_of_day import find_bunching
from whyred_triage.evidence.timeline import RunResult
from whyred_triage.judgement import Signal, Sparkline
from whyred_triage.rules import facts
from whyred_triage.wording import count, duration, short, some

_SLOWER_FACTOR = 2
_SLOWER_FROM_SECONDS = 0.1
_RECENT_DURATIONS = 5
_PACKAGES_NAMED = 3


def signals(evidence: Evidence, owners: tuple[str, ...]) -> tuple[Signal, ...]:
    return (
        _mode(evidence),
        _reproducibility(evidence),
        _co_failure(evidence),
        _time_of_day(evidence),
        _environment(evidence),
        _change_proximity(evidence, owners),
    )


def sparkline(evidence: Evidence) -> Sparkline:
    record = evidence.record
    entries = record.timeline.own
    shown = entries[-evidence.settings.window_runs :]
    stretches = (list(group) for _, group in groupby(entries, lambda entry: entry.failed))
    lasting = {
        e.run
        for each in stretches
        if is_lasting(each, evidence.settings.lasting_streak)
        for e in each
    }
    reds = [at for at, e in enumerate(shown) if e.outcome != "passed" and e.run not in lasting]
    changes = record.machines.changes
    greens = [e for e in record.timeline.everything if e.run.code in record.strict_flips]

    def has_recovered(red: RunResult) -> bool:
        """Failures that only follow a pass on their commit may well be a breakage."""
        return any(is_recovery(record.machines, red, green) for green in greens)

    return Sparkline(
        runs=[entry.run for entry in shown],
        outcomes=[entry.outcome for entry in shown],
        seconds=[entry.seconds for entry in shown],
        flips={at for at in reds if has_recovered(shown[at])},
        first_red=record.first_red.run,
        new_environments={at for at, e in enumerate(shown) if at and e.batch.batch in changes},
    )


def _mode(evidence: Evidence) -> Signal:
    diagnosis = evidence.diagnosis
    summary = facts.how_it_failed(evidence)
    if diagnosis.pattern:
        summary += f"; {diagnosis.pattern} pattern"
    known: dict[str, object] = {"mode": diagnosis.mode, "pattern": diagnosis.pattern}
    known |= {"error_type": diagnosis.error_type, "message": diagnosis.headline}
    return Signal("mode", "Mode", summary, known)


def _reproducibility(evidence: Evidence) -> Signal:
    record, timeline = evidence.record, evidence.record.timeline
    entries = timeline.own
    window = entries[-evidence.settings.window_runs :]
    failed = sum(entry.failed for entry in window)
    longest = max(len(list(run)) for red, run in groupby(e.failed for e in entries) if red)
    times = [e.seconds for e in timeline.before if not e.failed and e.seconds is not None]
    usual, lately = (median(times), median(times[-_RECENT_DURATIONS:])) if times else (None, None)
    parts = [f"{len(window) - failed} passed, {failed} failed"]
    if record.streak > 1:
        parts.append(f"red for {record.streak} runs")
    if record.failures_here or record.passes_here:
        failures = record.failures_here + 1
        runs = failures + record.passes_here
        parts.append(f"failed {failures} of {runs} on {facts.this_code(evidence)}")
    if record.strict_flips:
        parts.append(f"flipped on {count(len(record.strict_flips), 'commit')}")
    if record.flakiness:
        parts.append(f"{record.flakiness:.0%} flaky lately")
    if usual and lately and lately >= max(_SLOWER_FACTOR * usual, _SLOWER_FROM_SECONDS):
        parts.append(f"slowing, {duration(usual)} → {duration(lately)}")
    known = {
        "passed": len(window) - failed,
        "failed": failed,
        "streak": record.streak,
        "longest_streak": longest,
        "first_red_run": record.first_red.run.id,
        "first_red_commit": record.first_red.run.commit,
        "flips": len(record.strict_flips),
        "reruns_passed": record.passes_here,
        "reruns_failed": record.failures_here,
        "come_and_gone": record.come_and_gone,
        "flakiness": round(record.flakiness, 4),
        "seconds": evidence.case.seconds,
        "median_seconds": usual,
        "recent_median_seconds": lately,
    }
    return Signal("reproducibility", "Record", "; ".join(parts), known)


def _co_failure(evidence: Evidence) -> Signal:
    company, shard = evidence.company, evidence.case.shard
    parts = [f"{company.in_file:,} in its file", f"{company.same_cause:,} alike"]
    if shard:
        parts.insert(0, f"{company.in_shard:,} in its shard")
    summary = f"{company.in_run:,} more failed: {', '.join(parts)}"
    known = {
        "in_run": company.in_run,
        "in_file": company.in_file,
        "in_shard": company.in_shard,
        "same_error": company.same_cause,
        "shard": shard,
    }
    return Signal("co_failure", "Others", summary if company.in_run else "the only failure", known)


def _time_of_day(evidence: Evidence) -> Signal:
    timeline = evidence.record.timeline
    # A streak counts once: a breakage is red at every hour.
    found = find_bunching([*timeline.before, timeline.streak[0]])
    if found is None:
        return Signal("time_of_day", "Clock", "no time-of-day pattern", {"window": None})
    summary = (
        f"{found.failures_inside} of {found.failures} failures fall in {found.window}, "
        f"but {found.share_of_runs:.0%} of runs"
    )
    return Signal("time_of_day", "Clock", summary, {"window": found.window})


def _environment(evidence: Evidence) -> Signal:
    surroundings, overload = evidence.surroundings, evidence.company.overload
    parts = [
        f"{shift}, {shift.used}" if shift.used else str(shift) for shift in surroundings.shifts
    ]
    if others := [str(each) for each in surroundings.packages or () if not each.used]:
        parts.append(f"not seen in its trace or imports: {some(others, _PACKAGES_NAMED)}")
    if not parts and surroundings.known:
        parts = ["same as at its last green"]
    elif not parts:
        is_listed = surroundings.packages is not None
        parts = ["same packages as at its last green" if is_listed else "not known for both runs"]
    if overload:
        parts.append(f"overload: {overload.evidence}")
    known = {
        "known": surroundings.known,
        "changes": [{"field": s.field, "old": s.old, "new": s.new} for s in surroundings.shifts],
        "overload": overload.evidence if overload else None,
    }
    return Signal("environment", "Env", "; ".join(parts), known)


def _change_proximity(evidence: Evidence, owners: tuple[str, ...]) -> Signal:
    proximity, green = evidence.proximity, evidence.record.last_green
    changes, lately = proximity.range, proximity.recent_commits
    touching = len(live(changes))
    if changes.unknown:
        summary = changes.unknown
    elif not changes.commits:
        summary = "no commit since its last green"
    else:
        origin = short(green.run.commit) if green and green.run.commit else "its last green"
        summary = f"{touching} of {count(changes.commits, 'commit')} since {origin} in its reach"
    if lately is not None:
        summary += f"; {lately} in the last {count(evidence.settings.history_days, 'day')}"
    if evidence.reach.weak and not changes.unknown:
        summary += "; black-box test, weak reach"
    known = {
        "unknown": changes.unknown or None,
        "last_green_commit": green.run.commit if green else "",
        "commits_in_range": changes.commits,
        "touching_in_range": touching,
        "touching_recently": lately,
        "weak_reach": evidence.reach.weak,
        "owners": list(owners),
    }
    return Signal("change_proximity", "Changed", summary, known)
