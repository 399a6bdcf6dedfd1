"""Adding reports and other stores to the history, and moving old runs out of it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from whyred_store.errors import WhyredError
from whyred_store.history import History
from whyred_store.ingest import Plan
from whyred_store.loading import Loading
from whyred_store.log.address import Store
from whyred_store.log.database import among, execute, rows_of
from whyred_store.log.packing import Packer
from whyred_store.log.schema import FORGOTTEN, ORIGIN, Event, Packed
from whyred_store.log.segments import Segment, fetch, retried_if_moved
from whyred_store.log.shelf import shelf_of
from whyred_store.log.writer import Writer, writing
from whyred_store.records import Batch
from whyred_store.runs import Run


@dataclass
class Imported:
    """What an import did."""

    runs: int = 0
    results: int = 0
    #: Runs that the history already held. A store of only events counts as one.
    already: int = 0
    #: Decisions on findings and records of pulls, from another store.
    events: int = 0
    warnings: list[str] = field(default_factory=list)


def import_plan(
    plan: Plan,
    store: Store,
    *,
    loading: Loading | None = None,
    on_read: Callable[[int], None] = lambda size: None,
    on_wait: Callable[[], None] = lambda: None,
) -> Imported:
    """Store every run of the plan that the store lacks. A run is stored whole or not at all."""
    done = Imported(warnings=list(plan.warnings))
    if not plan.sources and not plan.stores:
        return done
    with writing(store, on_wait) as writer:
        for other in plan.stores:
            _merge(other, writer, done)
        runs = set()
        for loaded in (loading or Loading(plan.sources)).skipping(writer.known_reports()):
            is_newest = loaded.source == plan.sources[-1]
            if is_newest and plan.absent and loaded.batches:
                done.warnings.append(_leave_gaps(loaded.batches[-1], plan.absent))
            added = [packed.row for packed in loaded.batches if writer.add(packed)]
            writer.flush_if_full()
            runs |= {(row.run_id, row.attempt or 1, row.suite, row.commit) for row in added}
            done.results += sum(row.failed + row.passed + row.skipped for row in added)
            done.already += bool(loaded.already or loaded.batches) and not added
            done.warnings += loaded.warnings
            if not added and loaded.already and plan.named and is_newest:
                done.warnings.append(
                    f"{plan.named[0].file} was not stored, since its run was imported before. "
                    "Give it to `whyred classify` instead."
                )
            on_read(loaded.source.size)
        done.runs += len(runs)
    done.warnings += writer.warnings
    return done


def _leave_gaps(packed: Packed, gaps: Sequence[str]) -> str:
    packed.row = replace(packed.row, gaps=(*packed.row.gaps, *gaps))
    return (
        f"So run {packed.row.run_id} is stored as incomplete. Repeat the command once its "
        "reports are there, or else `whyred forget` the run and import it again."
    )


def append(batches: Iterable[Batch], store: Store) -> None:
    """Store batches that are already in memory, all or none."""
    packer = Packer()
    with writing(store) as writer:
        for batch in batches:
            writer.add(packer.pack(batch))


def forget(run: Run, store: Store, by: str) -> None:
    """Retract a run. Its reports can then be imported again."""
    body = {"run": run.label, "by": by, "batches": [row.batch for row in run.batches]}
    with writing(store) as writer:
        writer.add_events([Event(datetime.now(UTC), FORGOTTEN, body)])


@retried_if_moved
def archive(store: Store, before: datetime, into: Store) -> Imported:
    """Move the runs that started before a time into another store. Decisions stay in both."""
    if store.resolve() == into.resolve():
        raise WhyredError(f"{into} is the store itself. Name another folder to archive into.")
    done = Imported()
    if not shelf_of(store).listing().live:
        return done
    with writing(store) as source:
        history = History(store)
        runs = history.runs
        old_runs = [run for run in runs if run.started_at < before]
        history.close()
        old = {row.batch for run in old_runs for row in run.batches}
        done.warnings += source.warnings
        done.runs, done.results = len(old_runs), sum(run.total for run in old_runs)
        if not old:
            return done
        owned = {batch for segment in source.segments for batch in segment.owned}
        events = owned - {row.batch for run in runs for row in run.batches}
        fetch([each for each in source.segments if each.manifest.batches & old])
        with writing(into) as target:
            for segment in source.segments:
                _copy(segment, target.missing(segment.owned & (old | events)), target)
        # Only now that the other store has them is anything deleted.
        # A bucket keeps its attachments: with no lock, another writer may be about to name one.
        moved = _attachments(source, source.segments, old) if isinstance(store, Path) else set()
        for segment in [each for each in source.segments if each.manifest.batches & old]:
            source.replace([segment], segment.owned - old)
        if isinstance(store, Path):
            kept = {batch for segment in source.segments for batch in segment.owned}
            for name in moved - _attachments(source, source.segments, kept):
                (store / "attachments" / name).unlink(missing_ok=True)
    return done


@retried_if_moved
def _merge(other: Store, writer: Writer, done: Imported) -> None:
    listing = shelf_of(other).listing()
    new = writer.missing([batch for segment in listing.live for batch in segment.owned])
    new -= writer.forgotten
    fetch([segment for segment in listing.live if segment.owned & new])
    done.warnings += listing.warnings
    [(every, runs, results, batches)] = execute(
        writer.connection,
        f"""SELECT count(DISTINCT run), count(DISTINCT run) FILTER (is_new),
                   coalesce(sum(failed + passed + skipped) FILTER (is_new), 0),
                   count(*) FILTER (is_new)
            FROM (SELECT *, (run_id, coalesce(attempt, 1), suite, "commit") AS run,
                         {among("batch", new)} AS is_new
                  FROM {rows_of(listing.live, "batches")})""",
    )
    done.already += every - runs or (bool(listing.live) and not new)
    for segment in listing.live:
        _copy(segment, new & segment.owned, writer)
    del writer.forgotten  # read again when needed: the other store may have forgotten more
    done.runs += runs
    done.results += results
    done.events += len(new) - batches


def _copy(segment: Segment, batches: Collection[int], target: Writer) -> None:
    if not batches:
        return
    for name in _attachments(target, [segment], batches):
        if path := segment.attachment(name):
            target.keep_attachment(name, path.read_bytes())
    target.copy([segment], batches)


def _attachments(writer: Writer, segments: Sequence[Segment], batches: Collection[int]) -> set[str]:
    query = f"""SELECT DISTINCT unnest(attachments).stored_as FROM {rows_of(segments, "failures")}
                WHERE {among("batch", batches)}
                UNION SELECT unnest([body ->> 'packages', body ->> 'covered', body ->> 'usual'])
                FROM {rows_of(segments, "events")}
                WHERE kind = '{ORIGIN}' AND {among("batch", batches)}"""
    names = {Path(name or "").name for (name,) in execute(writer.connection, query)}
    return names - {"", ".."}
