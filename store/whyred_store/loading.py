"""Reading many runs' reports, on several cores when that pays."""

from __future__ import annotations

import gc
import os
import sys
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from whyred_store.errors import WhyredError
from whyred_store.ingest import RunSource, read
from whyred_store.log.packing import Packer
from whyred_store.log.schema import Packed
from whyred_store.spawning import safe_path

#: Below this, starting processes costs more than it saves.
PARALLEL_FROM_BYTES = 16 << 20
_MOST_WORKERS = 8
#: So many runs keep the workers busy while a segment is written.
_READ_AHEAD = 20
#: Never a plain fork, which would inherit the store's lock and DuckDB's threads.
_start_method = "spawn"


class Loaded(NamedTuple):
    source: RunSource
    batches: list[Packed]
    #: Digests of the reports that were skipped as known.
    already: list[int]
    warnings: list[str]
    #: The warnings that name an unreadable report.
    unread: list[str]


class _Loader:
    def __init__(self, known: Collection[int]) -> None:
        self._known = known
        self._packer = Packer()

    def load(self, source: RunSource) -> Loaded:
        reading = read(source, self._known)
        batches = [self._packer.pack(batch) for batch in reading.batches]
        return Loaded(source, batches, reading.already, reading.warnings, reading.unread)


def load(
    sources: Sequence[RunSource], known: Collection[int], *, parallel: bool
) -> Iterator[Loaded]:
    """Each source's batches, in order. Only a few are in memory at a time."""
    if parallel and (workers := _workers(sources)):
        return _load_in_workers(sources, known, workers)
    return map(_Loader(known).load, sources)


def warm_up(sources: Sequence[RunSource]) -> None:
    """Let a fork server load the workers' code on another core, while the store is opened."""
    global _start_method
    if sys.platform == "linux" and _workers(sources):
        from multiprocessing import forkserver

        # It needs a socket, for which the temporary folder may have too long a name.
        with suppress(OSError), safe_path():
            forkserver.set_forkserver_preload([__name__])
            forkserver.ensure_running()
            _start_method = "forkserver"


def _workers(sources: Sequence[RunSource]) -> int:
    workers = min(os.cpu_count() or 1, _MOST_WORKERS, len(sources))
    pays = workers > 1 and sum(source.size for source in sources) >= PARALLEL_FROM_BYTES
    return workers if pays else 0


def _load_in_workers(
    sources: Sequence[RunSource], known: Collection[int], workers: int
) -> Iterator[Loaded]:
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
    from multiprocessing import get_context

    with safe_path():
        context = get_context(_start_method)
        pool = ProcessPoolExecutor(workers, context, _start_worker, (frozenset(known),))
    under_way: deque[Future[Loaded]] = deque()
    try:
        for source in sources:
            with safe_path():  # workers start as they are needed
                under_way.append(pool.submit(_load_in_worker, source))
            if len(under_way) > max(4 * workers, _READ_AHEAD):
                yield under_way.popleft().result()
        pool.shutdown(wait=False)  # so that they end while the last runs are written
        while under_way:
            yield under_way.popleft().result()
    except BrokenExecutor as error:
        raise WhyredError(
            "A process reading reports was killed, perhaps for want of memory. "
            "Try again with fewer paths; runs that were stored are kept."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


_worker_loader: _Loader


def _start_worker(known: frozenset[int]) -> None:
    import signal
    import threading
    from multiprocessing import parent_process

    def die_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    global _worker_loader
    _worker_loader = _Loader(known)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=die_with_parent, daemon=True).start()
    gc.set_threshold(200_000)  # a report is a heap of objects with no cycles


def _load_in_worker(source: RunSource) -> Loaded:
    return _worker_loader.load(source)
