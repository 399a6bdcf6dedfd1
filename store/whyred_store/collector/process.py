"""The runner's process: starting it, watching its load, and ending all that it started."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, Self

import psutil

from whyred_store.collector.interrupts import stop_if_asked
from whyred_store.errors import WhyredError
from whyred_store.records import Resources
from whyred_store.text import clean, redact

_SAMPLE_SECONDS = 0.25
_GRACE_SECONDS = 3
_TAIL_BYTES = 8192


class Pulse(NamedTuple):
    """How a run under way is doing."""

    seconds: float
    cpu_percent: float
    memory_percent: float
    last_line: str


class Process:
    """A running command. Leaving the `with` block ends it and its children."""

    def __init__(
        self, command: Sequence[str], folder: Path, environ: Mapping[str, str], log: Path
    ) -> None:
        self._log = log
        self._children: set[psutil.Process] = set()
        self._cpu: list[float] = []
        self._memory: list[float] = []
        psutil.cpu_percent()  # each reading covers the time since the one before
        self._started = time.monotonic()
        with log.open("wb") as output:
            try:
                # Its own session keeps Ctrl-C from it, so it cannot report half a run as whole.
                self._process = subprocess.Popen(
                    # Windows does not find `npx.cmd` by itself.
                    [(os.name == "nt" and shutil.which(command[0])) or command[0], *command[1:]],
                    cwd=folder,
                    env=environ,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
            except OSError as error:
                raise WhyredError(_cannot_start(command[0], folder, error)) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._note_children()
        try:
            self._send(force=False)
            deadline = time.monotonic() + _GRACE_SECONDS
            while self._is_alive() and time.monotonic() < deadline:
                time.sleep(0.02)
        finally:
            self._send(force=True)
            self._process.wait()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def resources(self) -> Resources:
        """The whole machine's mean CPU and peak memory: a neighbour's load slows tests too."""
        if not self._cpu:
            return Resources()
        return Resources(round(fmean(self._cpu), 1), max(self._memory))

    def wait(self, timeout: float | None, on_pulse: Callable[[Pulse], None]) -> int | None:
        """The exit code, negative for a signal, or None once the time is up."""
        while True:
            with suppress(subprocess.TimeoutExpired):
                return self._process.wait(_SAMPLE_SECONDS)
            stop_if_asked()
            self._note_children()
            self._cpu.append(psutil.cpu_percent())
            self._memory.append(psutil.virtual_memory().percent)
            if timeout is not None and self.seconds >= timeout:
                return None
            on_pulse(Pulse(self.seconds, self._cpu[-1], self._memory[-1], "".join(self.tail(1))))

    def tail(self, lines: int) -> list[str]:
        """The last lines that it printed, safe to show."""
        with self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - _TAIL_BYTES))
            text = redact(clean(log.read(_TAIL_BYTES).decode(errors="replace")))
        return [line for line in text.splitlines() if line.strip()][-lines:]

    def _note_children(self) -> None:
        """A child that leaves the session can be found only while its parent lives."""
        if self._process.returncode is None:
            self._children = set(filter(_is_running, self._children))
            with suppress(psutil.Error):
                self._children.update(psutil.Process(self._process.pid).children(recursive=True))

    def _is_alive(self) -> bool:
        return self._process.poll() is None or any(map(_is_running, self._children))

    def _send(self, *, force: bool) -> None:
        if hasattr(os, "killpg"):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL if force else signal.SIGTERM)
        else:
            self._process.kill()
        for child in self._children:
            with suppress(psutil.Error):
                child.kill() if force else child.terminate()


def _is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _cannot_start(program: str, folder: Path, error: OSError) -> str:
    if not isinstance(error, FileNotFoundError):
        remedy = "Make it executable, or put its interpreter first."
    elif " " in program or "=" in program:
        remedy = (
            "The command runs without a shell: give its words unquoted after `--`, "
            "and set variables with `env NAME=value`."
        )
    else:
        remedy = f"Check that it is on the PATH, or that its path starts from {folder}."
    return f"{program!r} could not be started: {error.strerror}. {remedy}"
