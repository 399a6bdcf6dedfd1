"""`whyred mcp`: read-only tools for coding agents."""

from __future__ import annotations

from importlib.util import find_spec

import click

from whyred import output
from whyred.options import Inputs, with_places


@click.command("mcp")
@with_places
def command(inputs: Inputs) -> None:
    """Serve the history to a coding agent, over stdio. Its tools only read."""
    if not find_spec("mcp"):
        output.fail(
            "`whyred mcp` needs the extra whyred[mcp]. Install whyred with it, or add its one "
            "package: `pipx inject whyred mcp` or `pip install mcp`."
        )
    from whyred.agents import make_server

    make_server(inputs.repo, str(inputs.store or "")).run()
