"""Change proximity: what the commits around a failure did to the test's reach."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

from msgspec import Struct

from whyred_store.runs import Run
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.checkout.model import Changes, Closeness, Reach, Suspect
from whyred_triage.diagnosis.model import Missing
from whyred_triage.wording import short

NO_COMMITS = "the runs name no commit: import them with --commit or a run.json"
_MOST_DIFFS_READ = 5


class Proximity(Struct, frozen=True, kw_only=True):
    #: From the last green to the first red.
    range: Changes
    #: From the last green to now.
    since_green: Changes
    #: Where to look for the culprit: the range, or if the runs name no commits the last days.
    blamed: Changes
    #: How many commits of the last days edit a file in the reach, if that is known.
    recent_commits: int | None
    #: The runs name their commits, so the range is exact and no guess from dates.
    exact: bool
    #: The run had uncommitted changes that its last green did not.
    dirty: bool
    #: The missing module is the repository's own.
    own_module_missing: bool
    #: A commit of the range that added or removed the name of what is missing.
    named_missing: Suspect | None


def live(changes: Changes, at_least: Closeness = Closeness.WEAK) -> list[Suspect]:
    """The suspects that changed code which the test may run."""
    return [s for s in changes.suspects if s.closeness >= at_least and s.used]


def between(checkout: Checkout, reach: Reach, earlier: Run, later: Run) -> Changes:
    """What changed from one run to another: by their commits, or failing that by their times."""
    if earlier.code == later.code or (earlier.commit and earlier.commit == later.commit):
        return Changes()
    if earlier.commit and later.commit:
        changes = checkout.changes(reach, earlier.commit, later.commit)
        # Where a merge's head stands in for it, what its base brought must count too.
        is_stand_in = later.head != later.commit and not checkout.has(later.commit)
        if not (is_stand_in and later.base) or checkout.is_behind(later.base, [earlier.commit]):
            return changes
        return _joined(changes, checkout.changes(reach, earlier.commit, later.base))
    if checkout.problem:
        return Changes(unknown=NO_COMMITS)
    return checkout.recent(reach, later.commit, earlier.started_at, later.started_at)


def _joined(one: Changes, other: Changes) -> Changes:
    suspects = {each.commit: each for each in (*one.suspects, *other.suspects)}
    return Changes(
        unknown=one.unknown or other.unknown,
        commits=one.commits + other.commits,
        suspects=tuple(sorted(suspects.values(), key=lambda each: -each.closeness)),
        changed_raiser=one.changed_raiser or other.changed_raiser,
    )


def last_days(run: Run, days: int) -> tuple[str, datetime, datetime]:
    """The period before a run, as the checkout is asked for it."""
    return run.commit, run.started_at - timedelta(days), run.started_at


def measure_proximity(
    checkout: Checkout,
    reach: Reach,
    runs: tuple[Run | None, Run, Run],
    *,
    days: int,
    missing: Missing | None,
) -> Proximity:
    green, first_red, now = runs
    lately = last_days(now, days)
    if green is None:
        to_first_red = since_green = Changes(unknown="it has no green run to compare with")
    else:
        to_first_red = between(checkout, reach, green, first_red)
        same = first_red.code == now.code
        since_green = to_first_red if same else between(checkout, reach, green, now)
    exact = green is not None and (
        bool(green.commit and first_red.commit) or green.code == first_red.code
    )
    return Proximity(
        range=to_first_red,
        since_green=since_green,
        blamed=to_first_red if exact or green is None else checkout.recent(reach, *lately),
        recent_commits=checkout.count_recent(reach, *lately),
        exact=exact,
        dirty=bool(now.tree) and (green is None or green.code != now.code),
        own_module_missing=missing is not None
        and missing.kind == "module"
        and checkout.owns_module(now.commit, missing.name),
        named_missing=_naming(checkout, to_first_red, missing) if missing else None,
    )


def _naming(checkout: Checkout, changes: Changes, missing: Missing) -> Suspect | None:
    """Such as the commit that dropped PyYAML from a manifest, when `yaml` is missing."""
    name = re.escape(missing.name.partition(".")[0] or missing.name).replace("_", "[-_]")
    changed_line = re.compile(rf"^[-+](?![-+]).*{name}\b", re.MULTILINE | re.IGNORECASE)
    suspects = live(changes, Closeness.INDIRECT)[:_MOST_DIFFS_READ]
    return next(
        (s for s in suspects if changed_line.search(checkout.diff(s.commit, s.files))), None
    )


def describe(suspect: Suspect) -> str:
    return f"{short(suspect.commit)} {suspect.why}"
