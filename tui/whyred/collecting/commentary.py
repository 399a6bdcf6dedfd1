"""What the collector says: progress on stderr, newly flaky tests on stdout."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence

from whyred import output
from whyred_store.collector import Collected
from whyred_triage.flaky import FlakyTest
from whyred_triage.flaky.render import percent
from whyred_triage.wording import duration, short, some

_MOST_LISTED = 20
_SHORTEST_PAUSE_TOLD = 2


def tell_run(title: str, run: Collected, before: Collected | None) -> None:
    outcomes = Counter[str](case.outcome for case in run.batch.cases)
    names = {"failed": "failed", "retried": "passed on a retry", "passed": "passed"}
    counts = [f"{outcomes[key]:,} {names.get(key, key)}" for key in (*names, "skipped")]
    results = ", ".join(text for text in counts if not text.startswith("0 ")) or "no results"
    facts = run.batch.facts
    code = f" on {short(facts.commit)}{'+dirty' * bool(facts.tree)}" if facts.commit else ""
    state = "incomplete, " if run.batch.gaps else ""
    output.tell(f"{title}{code}: {state}{results} in {duration(run.seconds)}")
    for gap in run.batch.gaps:
        output.tell(f"  {gap}")
    if len(run.batch.gaps) > bool(run.changed):
        for line in run.tail:
            output.tell(f"  | {line[:300]}")
    if note := _tree_note(run, before):
        output.tell(f"  {note}")
    if before is None or run.warnings != before.warnings:
        output.warn(run.warnings)


def _tree_note(run: Collected, before: Collected | None) -> str:
    """Why this run will compare with fewer others than its user may expect."""
    if run.changed:
        return (
            "It compares with no other run. If the tests write those files, have git ignore them."
        )
    if before is None and not run.tree.commit:
        return "This is no git checkout with a commit, so only retries can show a flip."
    if before is None and run.tree.edits:
        return f"Uncommitted: {some(sorted(run.tree.edits))}. Only an identical tree compares."
    if before and (edits := before.tree.differences(run.tree)):
        return f"Changed since the last run, so the two do not compare: {some(edits)}."
    return ""


def show_newly_flaky(tests: Sequence[FlakyTest]) -> None:
    for test in tests[:_MOST_LISTED]:
        tries = f"failed {test.failed:,} of {test.failed + test.passed:,}"
        output.show(f"Newly flaky: {test.test} ({tries}, {percent(test.fail_rate)})")
    if tests[_MOST_LISTED:]:
        output.show(f"And {len(tests) - _MOST_LISTED:,} more newly flaky.")
    if not tests:
        output.show("Nothing newly flaky.")


def tell_pause(start: float) -> None:
    if start - time.time() >= _SHORTEST_PAUSE_TOLD:
        output.tell(
            f"Next run: {time.strftime('%a %H:%M:%S', time.localtime(start))}. Ctrl-C stops."
        )
