"""One run of a test command, from the state of the tree to a batch for the log."""

from __future__ import annotations

import os
import platform
import secrets
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from whyred_store.collector import interrupts
from whyred_store.collector.execution import Execution, storable
from whyred_store.collector.installed import installed
from whyred_store.collector.process import Pulse
from whyred_store.collector.tree import Tree, read_tree
from whyred_store.ingest.ci import ci_facts
from whyred_store.ingest.facts import cleaned
from whyred_store.ingest.supplements import read_supplement
from whyred_store.log.address import Store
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

_UNKNOWN = RunFacts()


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
    store: Store | None = None,
    regenerated: Collection[str] = (),
    on_pulse: Callable[[Pulse], None] = lambda pulse: None,
) -> Collected:
    """Run the command in `folder`, without a shell. The batch is for `importing.append`.

    `facts` gives the coverage, suite, variant and so on. `reports` are globs from `folder`;
    a runner with `report_flags` needs none. A `store` inside the checkout is no change to it, nor
    are `regenerated` files that come out the same.

    Raises `WhyredError` if the command cannot be started, and
    `Interrupted` on Ctrl-C or SIGTERM, once its processes have ended.
    """
    with interrupts.held(), TemporaryDirectory(prefix="whyred-collect-") as scratch:
        execution = Execution(command, folder, os.environ, reports, Path(scratch))
        files = execution.files
        stores = {store.resolve()} if isinstance(store, Path) else set()
        before = read_tree(folder, {*stores, *files.before})
        interrupts.stop_if_asked()
        started_at = datetime.now(UTC)
        ended = execution.run(facts, timeout, on_pulse)
        fresh, results, gaps = ended.reports, ended.results, ended.gaps
        written = files.supplements(fresh)
        supplement = read_supplement([("", each) for each in written], results.warnings)
        after = read_tree(folder, {*stores, *files.states()}).without(fresh)
    before = before.without(fresh)
    if not supplement.packages and (packages := installed(command, folder)):
        supplement = replace(supplement, packages={"": packages})
    facts = _facts(facts, before, started_at, folder)
    rewritten = before.rewritten(after)
    changed = before.differences(after) or sorted(rewritten.difference(regenerated))
    if changed:
        facts = replace(facts, tree=CHANGED_TREE + secrets.token_hex(8))
        more = f" and {len(changed) - 3} more" if changed[3:] else ""
        gaps.append(storable(f"The tree changed during the run: {', '.join(changed[:3])}{more}"))
    batch = Batch(
        facts=replace(facts, resources=ended.resources),
        cases=results.cases,
        reports=(digest("collected", facts.id),),
        gaps=tuple(gaps),
        supplement=supplement,
    )
    return Collected(
        batch=batch,
        exit_code=ended.exit_code,
        seconds=ended.seconds,
        tail=ended.tail,
        tree=before,
        changed=tuple(changed),
        rewritten=rewritten,
        warnings=tuple(results.warnings),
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
