"""The line that follows a running command."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from whyred_store.collector import Pulse


@contextmanager
def live(title: str, *, with_load: bool = True) -> Iterator[Callable[[Pulse], None]]:
    """One line that follows the run, if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda pulse: None
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    def show(pulse: Pulse) -> None:
        load = f"CPU {pulse.cpu_percent:3.0f}%  memory {pulse.memory_percent:2.0f}%"
        line = Text(
            f"{title}  {timedelta(seconds=int(pulse.seconds))}  {load * with_load}".rstrip() + "  "
        )
        line.append(pulse.last_line.strip(), "dim")
        line.truncate(console.width - 1, overflow="ellipsis")
        display.update(line, refresh=True)

    console = Console(stderr=True)
    with Live(Text(title), console=console, transient=True, auto_refresh=False) as display:
        yield show
