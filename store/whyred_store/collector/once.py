"""One run of a test command, from the state of the tree to a batch for the log."""

from __future__ import annotations

import os
import platform
import secrets
import signal
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from whyred_store import runners
from whyred_store.collector import interrupts
from whyred_store.collector.installed import installed
from whyred_store.collector.process import Process, Pulse
from whyred_store.collector.reports import Reports, Results, read_results
from whyred_store.collector.tree import Tree, read_tree
from whyred_store.ingest.ci import ci_facts
from whyred_store.ingest.facts import cleaned
from whyred_store.ingest.supplements import read_supplement
from whyred_store.records import (
    CHANGED_TREE,
    LOCAL,
    Batch,
    Environment,
    Origin,
    RunFacts,
    digest,
    overlay,
)
from whyred_store.text import clean

_UNKNOWN = RunFacts()
_TAIL_LINES = 12


@dataclass(frozen=True, kw_only=True)
class Collected:
    """A run and how it ended. `batch.gaps` says in sentences what went wrong, if anything did."""

    batch: Batch
    #: Negative for a signal; None if it ran out of time.
    exit_code: int | None
    seconds: float
    #: The last lines that the command printed, redacted.
    tail: tuple[str, ...]
    #: As it stood at the start.
    tree: Tree
    #: What changed in the tree during the run, which then compares with no other.
    changed: tuple[str, ...]
    #: The files that were written during the run, whether or not they came out different.
    rewritten: frozenset[str]
    warnings: tuple[str, ...]


def run_once(
    command: Sequence[str],
    folder: Path,
    *,
    facts: RunFacts = _UNKNOWN,
    reports: Sequence[str] = (),
    timeout: float | None = None,
    store: Path | None = None,
    regenerated: Collection[str] = (),
    on_pulse: Callable[[Pulse], None] = lambda pulse: None,
) -> Collected:
    """Run the command in `folder`, without a shell. The batch is for `importing.append`.

    `facts` gives the coverage, suite, variant and so on. `reports` are globs from `folder`;
    pytest needs none. A `store` inside the checkout is no change to it, nor are `regenerated`
    files that come out the same. Raises `WhyredError` if the command cannot be started, and
    `Interrupted` on Ctrl-C or SIGTERM, once its processes have ended.
    """
    with interrupts.held(), TemporaryDirectory(prefix="whyred-collect-") as scratch:
        words, environ = list(command), dict(os.environ)
        own_report = Path(scratch, "report.xml")
        if not reports:
            words, environ = runners.ask_for_report(words, environ, own_report.with_suffix(""))
        files = Reports(reports or [str(own_report)], folder)
        stores = {store.resolve()} if store else set()
        before = read_tree(folder, {*stores, *files.before})
        interrupts.stop_if_asked()
        started_at = datetime.now(UTC)
        with Process(words, folder, environ, Path(scratch, "output.log")) as process:
            exit_code = process.wait(timeout, on_pulse)
            seconds, tail = process.seconds, process.tail(_TAIL_LINES)
            # Read before a hanging runner is ended: tests that fail of that did not fail.
            fresh = files.fresh()
            results = read_results(fresh, facts)
        written = files.supplements(fresh)
        supplement = read_supplement([("", each) for each in written], results.warnings)
        after = read_tree(folder, {*stores, *files.states()}).without(fresh)
    before = before.without(fresh)
    if not supplement.packages and (packages := installed(command, folder)):
        supplement = replace(supplement, packages={"": packages})
    facts = _facts(facts, before, started_at, folder)
    rewritten = before.rewritten(after)
    changed = before.differences(after) or sorted(rewritten.difference(regenerated))
    gaps = _ending(command, exit_code, seconds, results)
    gaps += results.gaps if fresh else [_no_report(reports, files, exit_code)]
    if changed:
        facts = replace(facts, tree=CHANGED_TREE + secrets.token_hex(8))
        more = f" and {len(changed) - 3} more" if changed[3:] else ""
        gaps.append(f"The tree changed during the run: {', '.join(changed[:3])}{more}.")
    batch = Batch(
        facts=replace(facts, resources=process.resources),
        cases=results.cases,
        reports=(digest("collected", facts.id),),
        gaps=tuple(_storable(gap.replace(str(own_report), "The report")) for gap in gaps),
        supplement=supplement,
    )
    return Collected(
        batch=batch,
        exit_code=exit_code,
        seconds=seconds,
        tail=tuple(tail),
        tree=before,
        changed=tuple(changed),
        rewritten=rewritten,
        warnings=tuple(w for w in results.warnings if not any(gap in w for gap in gaps)),
    )


def _facts(stated: RunFacts, tree: Tree, started_at: datetime, folder: Path) -> RunFacts:
    service = ci_facts(os.environ, folder)
    is_local = service == _UNKNOWN and not stated.environment.image
    here = Environment(os=platform.system().lower(), runner=LOCAL if is_local else "")
    seen = RunFacts(
        id=f"{started_at:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}",
        started_at=started_at,
        commit=tree.commit,
        tree=tree.digest,
        branch=service.branch or tree.branch,
        origin=Origin(head=service.origin.head, base=service.origin.base),
        url=service.url,
        environment=overlay(service.environment, here),
    )
    return cleaned(overlay(stated, seen))


def _ending(
    command: Sequence[str], exit_code: int | None, seconds: float, results: Results
) -> list[str]:
    """What was wrong with the way that the command ended. Failing tests are nothing wrong."""
    if exit_code is None:
        return [f"The command was still running after {seconds:.0f} s, and was stopped."]
    if exit_code < 0:
        cause = signal.strsignal(-exit_code) or "unknown"
        return [f"The command crashed with signal {-exit_code} ({cause.lower()})."]
    if meaning := runners.find_runner(command)[0].exits.get(exit_code):
        return [f"{meaning} (exit code {exit_code})."]
    failed = sum(case.outcome == "failed" for case in results.cases)
    if exit_code and not failed:
        return [f"The command exited with code {exit_code}, but reported no failed test."]
    # A wrapper passes a signal on as 128 and its number. Mocha exits with its count of failures.
    if 128 < exit_code < 160 and exit_code != failed:
        return [f"The command crashed with exit code {exit_code}."]
    return []


def _no_report(patterns: Sequence[str], files: Reports, exit_code: int | None) -> str:
    if not patterns:
        remedy = " Have the runner write one, and name it with --report." if exit_code == 0 else ""
        return f"It wrote no report.{remedy}"
    stale = " The one from before the run does not count." if files.before else ""
    return f"It wrote no report at {', '.join(patterns)}.{stale}"


def _storable(gap: str) -> str:
    return clean(gap).removesuffix(".") + "."
