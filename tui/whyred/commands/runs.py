"""`whyred runs`: the runs known."""

from __future__ import annotations

import click

from whyred import output
from whyred.options import Inputs, format_option, with_reports
from whyred_store.runs import Run
from whyred_triage.render import markdown
from whyred_triage.render.documents import SCHEMA, run_document
from whyred_triage.wording import short

_COUNTS = ("Failed", "Passed", "Skipped")
_HEADER = ("Run", "Started (UTC)", "Suite", "Branch", "Commit", *_COUNTS, "State")


@click.command("runs")
@with_reports
@format_option()
def command(inputs: Inputs, form: str) -> None:
    """List the runs known, oldest first. Writes nothing."""
    from whyred_triage.workspace import HOW_TO_START

    with inputs.open() as workspace:
        known = workspace.runs
        runs = [
            run
            for run in known
            if inputs.suite in (None, run.suite) and inputs.branch in (None, run.branch)
        ]
        for note in workspace.notes:
            output.tell(note)
        output.warn(workspace.warnings)
        if not known:
            output.tell(f"No runs in {workspace.places.store}. {HOW_TO_START}")
    if form == "json":
        output.show_json({"schema": SCHEMA, "runs": list(map(run_document, runs))})
    elif form == "markdown":
        output.show(markdown.table(_HEADER, map(_row, runs)))
    else:
        output.show(output.columns(_HEADER, map(_row, runs), right=_COUNTS))


def _row(run: Run) -> list[str]:
    remarks = [run.status.lower()]
    remarks += ["incomplete"] if run.failed and not run.complete else []
    remarks += [run.coverage] if run.coverage != "full" else []
    return [
        run.label,
        f"{run.started_at:%Y-%m-%d %H:%M}",
        run.suite,
        run.branch,
        short(run.commit) + ("+dirty" if run.tree else ""),
        *(f"{number:,}" for number in (run.failed, run.passed, run.skipped)),
        ", ".join(remarks),
    ]
