"""`whyred [PATH...]`: the console, or the table when there is no terminal."""

from __future__ import annotations

import gc
import os
import sys
from contextlib import closing
from datetime import UTC, datetime

import click

from whyred import output
from whyred.options import Inputs, base_option, run_option, with_reports
from whyred.piped import take_keys_from_the_terminal
from whyred_store.refs import STANDARD_INPUT

mouse_option = click.option(
    "--no-mouse", is_flag=True, help="Leave the mouse to the terminal, for its own selection."
)


@click.command("open")
@with_reports
@run_option
@base_option
@mouse_option
def command(inputs: Inputs, run_id: str | None, no_mouse: bool) -> None:
    """Open a run in the console; print its table when piped. Writes only a cache."""
    show_run(inputs, run_id, mouse=not no_mouse)


def show_run(
    inputs: Inputs, run_id: str | None = None, *, mouse: bool, recorded: bool = False
) -> None:
    """A `recorded` run is shown with its date but no age."""
    if sys.stdout.isatty() and any(path.name == STANDARD_INPUT for path in inputs.paths):
        take_keys_from_the_terminal()
    if not (sys.stdin.isatty() and sys.stdout.isatty()) or os.environ.get("TERM") == "dumb":
        from whyred.commands.classify import print_run

        print_run(inputs, "table", None, run_id)
        return

    from whyred.console.session import Session

    with closing(Session(inputs, run_id, fork=sys.platform == "linux")) as session:
        from whyred.console.app import ConsoleApp  # meanwhile, the engine is at work

        app = ConsoleApp(session, None if recorded else lambda: datetime.now(UTC))
        gc.freeze()  # or a search for cycles goes through every module just as the verdicts come
        if parting := app.run(mouse=mouse):
            output.show(parting)
    if app.return_code:
        sys.exit(2)  # Textual would say 1, which means that the gate matched
    if app.triage.error:
        raise app.triage.error
