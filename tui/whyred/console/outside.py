"""Lending the terminal to the user's pager or editor. Each call returns what went wrong, if any."""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

_IS_WINDOWS = os.name == "nt"


def page(app: App[Any], text: str) -> str:
    return _lend(app, "PAGER", "more" if _IS_WINDOWS else "less", lambda program: [], text)


def edit(app: App[Any], file: Path, line: int) -> str:
    def arguments(program: str) -> list[str]:
        if program in ("code", "code-insiders", "codium", "cursor"):
            return ["--goto", f"{file}:{line}"]
        if program in ("subl", "zed", "hx"):
            return [f"{file}:{line}"]
        return [str(file)] if program == "notepad" else [f"+{line}", str(file)]

    variable = "VISUAL" if os.environ.get("VISUAL") else "EDITOR"
    return _lend(app, variable, "notepad" if _IS_WINDOWS else "vi", arguments)


def split_command(setting: str, *, windows: bool = _IS_WINDOWS) -> list[str]:
    """On Windows a backslash parts folders, and escapes nothing."""
    return [
        word.strip('"') if windows else word for word in shlex.split(setting, posix=not windows)
    ]


def _lend(
    app: App[Any],
    variable: str,
    default: str,
    arguments: Callable[[str], list[str]],
    text: str | None = None,
) -> str:
    setting = os.environ.get(variable, "").strip() or default
    try:
        command = split_command(setting)
        command += arguments(Path(command[0]).stem.lower())
        command[0] = shutil.which(command[0]) or command[0]  # Windows itself finds only an .exe
        with app.suspend():
            trouble = _run(command, text)
    except (ValueError, SuspendNotSupported) as error:
        trouble = str(error).rstrip(".")
    return trouble and f"Could not run `{setting}`: {trouble}. Set ${variable} to another program."


def _run(command: list[str], text: str | None) -> str:
    """Raises nothing, since an exception would leave the console suspended."""
    # Ctrl-C reaches both programs, and is meant for the other one.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        status = subprocess.run(command, input=None if text is None else text.encode()).returncode
    except OSError as error:
        return error.strerror or str(error)
    finally:
        signal.signal(signal.SIGINT, before)
    return f"it ended with status {status}" if status > 0 else ""
