"""`whyred import`: reports, or another store, into the history."""

from __future__ import annotations

import os
import sys
from contextlib import closing

import click

from whyred import output
from whyred.options import Inputs, with_reports
from whyred_store.errors import WhyredError
from whyred_triage.wording import count


@click.command("import")
@with_reports
def command(inputs: Inputs) -> None:
    """Add reports, or another store, to the history. What it already holds is skipped."""
    from whyred_store.importing import import_plan
    from whyred_store.ingest import plan
    from whyred_store.loading import Loading

    if not inputs.paths:
        raise click.UsageError("Name a report, a folder or zip of reports, or another store.")
    places = inputs.places()
    store = places.store
    found = plan(
        inputs.paths,
        inputs.facts(),
        environ=os.environ,
        checkout=places.repo,
        group=inputs.group,
        named=inputs.supplements(),
    )
    with closing(Loading(found.sources, parallel=True, fork=sys.platform == "linux")) as loading:
        for note in found.notes:
            output.tell(note)
        with output.progress("Importing", sum(source.size for source in found.sources)) as advance:
            done = import_plan(
                found,
                store,
                loading=loading,
                on_read=advance,
                on_wait=lambda: output.tell("Waiting for another writer to finish with the store."),
            )
    if not (done.runs or done.already or done.events):
        raise WhyredError("\n".join(done.warnings) or "Those paths hold no test report.")
    output.warn(done.warnings)
    added = f"{count(done.runs, 'run')} ({count(done.results, 'result')})"
    added += f" and {count(done.events, 'event')}" if done.events else ""
    known = f" {done.already:,} had been imported before." if done.already else ""
    output.show(f"Imported {added} into {store}.{known}")
