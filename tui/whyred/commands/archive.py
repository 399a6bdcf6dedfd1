"""`whyred archive`: old runs into another store."""

from __future__ import annotations

import shlex
from datetime import UTC, datetime, timedelta

import click

from whyred import output
from whyred.lengths import Length
from whyred.options import Inputs, with_places
from whyred_store.log.address import store_at
from whyred_triage.wording import count


@click.command("archive")
@with_places
@click.option(
    "--before", type=Length(), required=True, metavar="AGE", help="How old, such as 90d or 12w."
)
@click.argument("folder", type=click.Path(file_okay=False), metavar="DIR")
def command(inputs: Inputs, before: timedelta, folder: str) -> None:
    """Move old runs into the store at DIR. `whyred import DIR` brings them back."""
    from whyred_store.importing import archive

    limit = datetime.now(UTC) - before
    places = inputs.places()
    days = places.settings().history_days
    done = archive(places.store, limit, store_at(folder).absolute())
    if done.runs and before < timedelta(days):
        again = shlex.join(["whyred", "import", folder])
        done.warnings.append(
            f"Verdicts need {count(days, 'day')} of history, and less is left. To undo: {again}"
        )
    output.warn(done.warnings)
    output.show(
        f"Moved {count(done.runs, 'run')} from before {limit:%Y-%m-%d %H:%M} UTC to {folder}."
    )
