"""Reading many runs' reports, on several cores when that pays."""

from __future__ import annotations

import gc
import os
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from whyred_store.errors import WhyredError
from whyred_store.ingest import RunSource, read
from whyred_store.ingest.files import archive
from whyred_store.log.packing import Packer
from whyred_store.log.schema import Packed
from whyred_store.spawning import safe_path

if TYPE_CHECKING:
    from multiprocessing.queues import Queue

#: Below this, starting processes costs more than it saves.
PARALLEL_FROM_BYTES = 16 << 20
_MOST_WORKERS = 8
#: So many runs keep the workers busy while a segment is written.
_READ_AHEAD = 20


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
    with closing(Loading(sources, parallel=parallel)) as loading:
        yield from loading.skipping(known)


class Loading:
    """`load` in two steps, so that workers can start before the store says what to skip."""

    def __init__(
        self, sources: Sequence[RunSource], *, parallel: bool = False, fork: bool = False
    ) -> None:
        """A `fork` spares a start-up, but is safe only before any thread, lock or DuckDB."""
        self._sources = sources
        workers = min(os.cpu_count() or 1, _MOST_WORKERS, len(sources))
        pays = workers > 1 and sum(source.size for source in sources) >= PARALLEL_FROM_BYTES
        self._pool = _Pool(workers, "fork" if fork else "spawn") if parallel and pays else None

    def skipping(self, known: Collection[int]) -> Iterator[Loaded]:
        if self._pool:
            return self._pool.load(self._sources, frozenset(known))
        return map(_Loader(known).load, self._sources)

    def close(self) -> None:
        if self._pool:
            self._pool.close()


class _Pool:
    def __init__(self, workers: int, start_method: str) -> None:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        archive.cache_clear()  # forks would share the place in an open zip
        self._workers = workers
        context = get_context(start_method)
        with safe_path():
            self._known: Queue[frozenset[int]] = context.Queue()
            self._executor = ProcessPoolExecutor(workers, context, _start_worker, (self._known,))
            for _ in range(workers):
                self._executor.submit(int)  # workers start only when there is a job
        self._known.cancel_join_thread()  # one that gets no source never reads its copy

    def load(self, sources: Sequence[RunSource], known: frozenset[int]) -> Iterator[Loaded]:
        from concurrent.futures import BrokenExecutor, Future

        for _ in range(self._workers):
            self._known.put(known)
        under_way: deque[Future[Loaded]] = deque()
        try:
            for source in sources:
                with safe_path():
                    under_way.append(self._executor.submit(_load_in_worker, source))
                if len(under_way) > max(4 * self._workers, _READ_AHEAD):
                    yield under_way.popleft().result()
            self._executor.shutdown(wait=False)  # so that they end while the last runs are written
            while under_way:
                yield under_way.popleft().result()
        except BrokenExecutor as error:
            raise WhyredError(
                "A process reading reports was killed, perhaps for want of memory. "
                "Try again with fewer paths; runs that were stored are kept."
            ) from error

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


_worker_loader: Callable[[], _Loader]


def _start_worker(known: Queue[frozenset[int]]) -> None:
    import signal
    import threading
    from multiprocessing import parent_process

    def die_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    global _worker_loader
    _worker_loader = cache(lambda: _Loader(known.get()))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=die_with_parent, daemon=True).start()
    gc.set_threshold(200_000)  # a report is a heap of objects with no cycles


def _load_in_worker(source: RunSource) -> Loaded:
    return _worker_loader().load(source)
