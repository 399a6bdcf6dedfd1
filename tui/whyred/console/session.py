"""The console's line to the engine's process. Jobs and their results must survive pickling."""

from __future__ import annotations

import multiprocessing
import shlex
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from socket import socketpair
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from whyred.console.engine import Engine, GaveWayError, Progress, Shown, run_key, serve
from whyred.console.line import ENDED, HUNG_UP, Line
from whyred.options import Inputs
from whyred_store.errors import WhyredError
from whyred_store.log.address import store_at
from whyred_store.spawning import safe_path

if TYPE_CHECKING:
    from whyred_store.runs import Run
    from whyred_triage.findings import Findings
    from whyred_triage.findings.model import Standing
    from whyred_triage.workspace import Workspace

T = TypeVar("T")
P = ParamSpec("P")


class Session:
    """The engine starts on the first run at once, while the console is still being imported."""

    def __init__(self, inputs: Inputs, run_id: str | None = None, *, fork: bool = False) -> None:
        """A `fork` spares a second start-up, but is safe only before any thread or DuckDB."""
        self.inputs, self.run_id = inputs, run_id
        #: What the engine is doing, or did last.
        self.step: Progress = "Starting"
        context: Any = multiprocessing.get_context("fork" if fork else "spawn")
        end, far_end = socketpair()
        self._process = context.Process(target=serve, args=(far_end, end, inputs, run_id))
        with safe_path():
            self._process.start()
        far_end.close()
        self._line = Line(end)
        self._thread = ThreadPoolExecutor(1, "whyred")
        self._urgent: tuple[Future[Any], ...] = ()
        self._line.send((Engine.open, (None,), False))
        self._is_opening = True

    async def open(self, keep: Run | None = None) -> Shown:
        """Read everything afresh, and judge `keep` or else the run that was asked for."""
        loaded: Shown
        if self._is_opening:
            self._is_opening = False
            loaded = await self._urgently(self._submit(self._answer, False))
        else:
            loaded = await self._soon(Engine.open, keep and run_key(keep))
        return loaded

    async def judge(self, run: Run) -> Shown:
        return await self._soon(Engine.judge, run_key(run))

    async def ask(
        self, job: Callable[Concatenate[Workspace, P], T], *arguments: P.args, **_: P.kwargs
    ) -> T:
        result: T = await self._soon(Engine.with_workspace, job, *arguments)
        return result

    async def ask_findings(
        self, job: Callable[Concatenate[Findings, P], T], *arguments: P.args, **_: P.kwargs
    ) -> T:
        result: T = await self._when_free(Engine.with_findings, job, *arguments)
        return result

    async def standings(self) -> dict[int, Standing]:
        return await self._when_free(Engine.standings)

    def command(self, *words: str, with_paths: bool = False) -> str:
        """A whyred command line on the same repository and store."""
        inputs = self.inputs
        places = {"--repo": inputs.repo, "--store": inputs.store}
        paths = [str(store_at(path).absolute()) for path in inputs.paths] if with_paths else []
        flags = [w for flag, path in places.items() if path for w in (flag, str(path.absolute()))]
        return shlex.join(["whyred", *words, *paths, *flags])

    def close(self) -> None:
        self._process.kill()  # it writes only a cache, which needs no finishing
        self._process.join()
        self._thread.shutdown(cancel_futures=True)
        self._line.close()

    async def _soon(self, job: Callable[..., T], *arguments: object) -> T:
        future: Future[T] = self._submit(self._call, job, arguments, False)
        return await self._urgently(future)

    async def _urgently(self, future: Future[T]) -> T:
        self._urgent = (*(each for each in self._urgent if not each.done()), future)
        return await _result(future)

    async def _when_free(self, job: Callable[..., T], *arguments: object) -> T:
        """Findings judge every run, so they give way to any other job and then go on."""
        while True:
            with suppress(GaveWayError):
                future: Future[T] = self._submit(self._call, job, arguments, True)
                return await _result(future)

    def _submit(self, exchange: Callable[..., Any], *arguments: object) -> Future[Any]:
        """The future is done as soon as the answer is here, and its details are read after."""
        future: Future[Any] = Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(exchange(*arguments))
                except Exception as error:
                    future.set_exception(error)
                self._line.finish()

        self._thread.submit(work)
        return future

    def _call(self, job: Callable[..., Any], arguments: object, may_give_way: bool) -> Any:
        with suppress(OSError):  # the lack of an answer will tell
            self._line.send((job, arguments, may_give_way))
        return self._answer(may_give_way)

    def _answer(self, may_give_way: bool) -> Any:
        try:
            while (message := self._line.receive())[0] == "step":
                self.step = message[1]
                if may_give_way:
                    self._line.send(all(future.done() for future in self._urgent))
        except HUNG_UP as error:
            raise WhyredError(ENDED) from error
        if message[0] == "failed":
            raise message[1]
        return message[1]


async def _result(future: Future[T]) -> T:
    import asyncio  # not before the engine has started

    return await asyncio.wrap_future(future)
