"""`whyred note`: who has a problem, for whoever reads it next."""

from __future__ import annotations

import click

from whyred import output
from whyred.options import Inputs, by_option, fact_options, run_option, with_places
from whyred_triage.render.headline import size_of


@click.command("note")
@click.argument("words", nargs=-1, metavar="TEXT")
@click.option("--test", required=True, metavar="TEXT", help="Text in the id of one of its tests.")
@click.option("--owner", default="", metavar="NAME", help="Who has it.")
@by_option
@run_option
@fact_options("suite", "branch")
@with_places
def command(
    inputs: Inputs, words: tuple[str, ...], test: str, owner: str, by: str, run_id: str | None
) -> None:
    """Say who has a problem. It shows until the tests pass again. Writes the store."""
    with inputs.open() as workspace:
        triage = workspace.classify(run_id, suite=inputs.suite, branch=inputs.branch)
        problem = workspace.note(triage, test, text=" ".join(words), owner=owner, by=by)
    output.show(f"Noted on {size_of([problem])}: {problem.headline}")
