"""`whyred forget`: retracting a wrong import."""

from __future__ import annotations

import click

from whyred import output
from whyred.options import Inputs, by_option, fact_options, with_places
from whyred_triage.render.headline import run_line


@click.command("forget")
@click.argument("run_id", metavar="RUN")
@by_option
@fact_options("suite", "commit")
@with_places
def command(inputs: Inputs, run_id: str, by: str) -> None:
    """Retract a run, so that it can be imported again rightly. Writes the store.

    Merging an older copy of the store does not bring it back.
    """
    with inputs.open() as workspace:
        run = workspace.forget(run_id, suite=inputs.suite, commit=inputs.facts().commit, by=by)
    output.show(f"Forgot {run_line(run)}. Import its reports to have it again.")
