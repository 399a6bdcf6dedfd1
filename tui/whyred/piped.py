"""A log or a report on standard input."""

from __future__ import annotations

import atexit
import os
import select
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from whyred import output
from whyred_store.errors import WhyredError
from whyred_store.refs import STANDARD_INPUT

DASH = Path("-")
#: How long a script's open pipe may stay silent before it is taken to be no input of ours.
_PATIENCE_SECONDS = 0.2


def with_standard_input(paths: tuple[Path, ...]) -> tuple[Path, ...]:
    """The paths with a copy of standard input for `-`, or for a pipe."""
    if DASH in paths:
        if sys.stdin.isatty():
            raise WhyredError("`-` reads standard input, which is a terminal. Pipe a log to it.")
        if not (copy := _copy()):
            raise WhyredError(
                "Standard input is empty. Check the command that should print the log."
            )
        return tuple(copy if path == DASH else path for path in paths)
    if paths or not _is_piped():
        return paths
    if copy := _copy():
        return (copy,)
    if sys.stdout.isatty():
        raise WhyredError("Standard input is empty. Check the command that should print the log.")
    return paths


def take_keys_from_the_terminal() -> None:
    """Once the pipe has been read."""
    with (
        suppress(OSError),
        Path("CONIN$" if os.name == "nt" else "/dev/tty").open("rb") as terminal,
    ):
        os.dup2(terminal.fileno(), 0)


def _is_piped() -> bool:
    """Scripts and CI runners leave pipes open that never get a byte, so only a person waits."""
    with suppress(OSError, ValueError, AttributeError):
        mode = os.fstat(sys.stdin.fileno()).st_mode
        if stat.S_ISREG(mode) or (stat.S_ISFIFO(mode) and sys.stdout.isatty()):
            return True
        if stat.S_ISFIFO(mode):
            if select.select([sys.stdin], [], [], _PATIENCE_SECONDS)[0]:
                return True
            output.warn(
                ["Standard input is a pipe with nothing in it yet. To wait for it, give -."]
            )
    return False


def _copy() -> Path | None:
    folder = Path(mkdtemp(prefix="whyred-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    copy = folder / STANDARD_INPUT
    with copy.open("wb") as file:
        shutil.copyfileobj(sys.stdin.buffer, file)
    return copy if copy.stat().st_size else None
