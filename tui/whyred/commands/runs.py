"""`whyred runs`: the runs known."""

from __future__ import annotations

import click

from whyred import output
from whyred.options import Inputs, format_option, with_reports
from whyred_store.runs import Run
from whyred_triage.lineage import fewer_tests
from whyred_triage.render import markdown
from whyred_triage.render.documents import SCHEMA, run_document
from whyred_triage.render.headline import state_words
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
    shrunk = fewer_tests(known)
    rows = (_row(run, run in shrunk) for run in runs)
    if form == "json":
        output.show_json({"schema": SCHEMA, "runs": list(map(run_document, runs))})
    elif form == "markdown":
        output.show(markdown.table(_HEADER, rows))
    else:
        output.show(output.columns(_HEADER, rows, right=_COUNTS))


def _row(run: Run, is_smaller: bool) -> list[str]:
    return [
        run.label,
        f"{run.started_at:%Y-%m-%d %H:%M}",
        run.suite,
        run.branch,
        short(run.commit) + ("+dirty" if run.tree else ""),
        *(f"{number:,}" for number in (run.failed, run.passed, run.skipped)),
        ", ".join(state_words(run, is_smaller)).lower(),
    ]
