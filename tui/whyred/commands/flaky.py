"""`whyred flaky`: the tests that both passed and failed on the same code."""

from __future__ import annotations

import shlex
import sys
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from whyred import output
from whyred.options import Inputs, format_option, with_reports
from whyred_triage.wording import count, some

if TYPE_CHECKING:
    from whyred_triage.flaky import FlakyTest
    from whyred_triage.workspace import Workspace


class _Rate(click.ParamType[float]):
    name = "rate"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        text = str(value).strip()
        try:
            rate = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            rate = -1
        if not 0 <= rate <= 1:
            self.fail(f"{value!r} is no rate. Write 0.1 or 10%.", param, ctx)
        return rate


@click.command("flaky")
@with_reports
@format_option()
@click.option(
    "--threshold", type=_Rate(), default=0, help="Only tests that fail this often: 0.1 or 10%."
)
@click.option("--propose", is_flag=True, help="Print a patch to the quarantine list instead.")
def command(inputs: Inputs, form: str, threshold: float, propose: bool) -> None:
    """List the tests that passed and failed on one commit. Writes nothing."""
    if propose and form != "table":
        raise click.UsageError("--propose prints a patch, so it takes no --format.")
    with inputs.open() as workspace:
        tests = workspace.flaky(threshold=threshold, suite=inputs.suite, branch=inputs.branch)
        for note in workspace.notes:
            output.tell(note)
        output.warn(workspace.warnings)
        if propose:
            _propose(workspace, tests)
            return
        _show(tests, form, threshold)
        if not tests and (hint := _why_none(workspace, inputs)):
            output.tell(hint)


def _show(tests: list[FlakyTest], form: str, threshold: float) -> None:
    from whyred_triage.flaky.render import COUNTS, HEADER, cells, flaky_document, state
    from whyred_triage.render import markdown

    if form == "json":
        output.show_json(flaky_document(tests))
        return
    scope = f" with a fail rate of {threshold * 100:g}% or more" if threshold else ""
    if not tests:
        output.show(f"No test{scope} has both passed and failed on the same code.")
        return
    states = Counter(map(state, tests))
    summary = (
        f"{count(len(tests), 'flaky test')}{scope}: "
        f"{states['new']:,} new, {states['ongoing']:,} ongoing, {states['recovered']:,} recovered."
    )
    if form == "markdown":
        output.show(f"{summary}\n\n{markdown.table(HEADER, map(cells, tests))}")
    else:
        output.show(f"{output.columns(HEADER, map(cells, tests), right=COUNTS)}\n{summary}")


def _why_none(workspace: Workspace, inputs: Inputs) -> str:
    """An empty report is good news only if the history could have shown a flip."""
    from whyred_triage.workspace import HOW_TO_START

    runs = workspace.runs
    if not runs:
        return f"No runs in {workspace.places.store}. {HOW_TO_START}"
    if inputs.suite and all(run.suite != inputs.suite for run in runs):
        return f"No run is of the suite {inputs.suite!r}. `whyred runs` lists every run."
    if inputs.branch and all(run.branch not in (inputs.branch, "") for run in runs):
        return f"No run is of the branch {inputs.branch!r}. `whyred runs` lists every run."
    codes = [run.code for run in runs if run.coverage != "failures-only"]
    if not codes:
        return "These runs list only failures, so they cannot show a flip. Import whole reports."
    if len(set(codes)) < len(codes):
        return ""
    if not any(run.commit for run in runs):
        return "No run names its commit, so only retries can show a flip. Import with --commit."
    return "No code was run twice. To look for flips: whyred collect --runs 10 -- COMMAND"


def _propose(workspace: Workspace, tests: list[FlakyTest]) -> None:
    proposal = workspace.propose(tests)
    output.warn(workspace.checkout.warnings)
    if sys.stdout.isatty() and proposal.patch:
        output.show(proposal.patch.decode(errors="replace"))
    else:
        click.echo(proposal.patch, nl=False)
    if proposal.patch:
        apply = shlex.join(["git", "-C", str(workspace.places.root), "apply"])
        added = count(len(proposal.added), "test")
        output.tell(f"The patch adds {added} to {proposal.path}. To take it, pipe it to: {apply}")
    else:
        output.tell(f"Nothing to add to {proposal.path}.")
    if proposal.quarantined:
        output.tell(f"Quarantined already: {count(len(proposal.quarantined), 'test')}.")
    for test, objection in proposal.refused.items():
        output.tell(f"Not proposed: {test}, as {objection}.")
    if failing := [test.test for test in proposal.added if not test.passes_since]:
        output.tell(f"Not passed cleanly since its last failure, so look first: {some(failing)}")
    if recovered := [test.test for test in proposal.quarantined if test.recovered]:
        output.tell(f"Recovered, and could leave quarantine: {some(recovered)}")
