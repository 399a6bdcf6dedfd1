"""`whyred prove`: settle a failure by running its test."""

from __future__ import annotations

import shlex
import sys
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

import click

from whyred import output
from whyred.lengths import Length
from whyred.options import Inputs, format_option, run_option, with_reports
from whyred_store.errors import WhyredError

if TYPE_CHECKING:
    from whyred_triage.proofs import Proof
    from whyred_triage.prove.recipe import Wishes
    from whyred_triage.settings import Proving

_EXAMPLES = """\b
Examples:
  whyred prove
  whyred prove --test test_total -- python -m pytest
  whyred prove --test 'adds tax' --setup 'npm ci && npm run build'
  whyred prove --test CartTest --report 'target/surefire-reports' -- mvn test -Dtest=CartTest
"""


class _PathsThenCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:end])
        ctx.params["words"] = tuple(args[end + 1 :])
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


@click.command("prove", cls=_PathsThenCommand, epilog=_EXAMPLES)
@with_reports
@click.option(
    "--test", metavar="TEXT", help="A failure's name or id. [default: each problem that needs you]"
)
@run_option
@click.option(
    "--setup", metavar="CMD", help="A shell line that builds or installs, at each commit."
)
@click.option("--budget", type=Length(), default="10m", show_default=True, help="For all trials.")
@click.option(
    "--report", "reports", multiple=True, metavar="GLOB", help="Where the command writes reports."
)
@click.option("--good", metavar="COMMIT", default="", help="Where to start. [default: last green]")
@click.option("--afresh", is_flag=True, help="Do not go on from earlier trials.")
@format_option()
def command(
    inputs: Inputs,
    words: tuple[str, ...],
    test: str | None,
    run_id: str | None,
    setup: str | None,
    budget: timedelta,
    reports: tuple[str, ...],
    good: str,
    afresh: bool,
    form: str,
) -> None:
    """Run a failing test at several commits, in a clone, to find the cause. Writes the store.

    whyred knows the command for pytest, Jest, Vitest, Playwright, go test and PHPUnit.
    """
    from whyred.live import live
    from whyred_store.collector import Interrupted

    if not budget:
        raise click.BadParameter("it must be longer than zero.", param_hint="--budget")
    proofs: list[Proof] = []
    with inputs.open() as workspace:
        output.warn(workspace.warnings)
        triage = workspace.classify(run_id, suite=inputs.suite, branch=inputs.branch)
        prover = workspace.prover(
            wishes=_wishes(words, reports, setup, workspace.settings.prove),
            budget=budget.total_seconds(),
            good=good.strip(),
            afresh=afresh,
            tell=output.tell,
            watch=partial(live, with_load=False),
        )
        exit_code = 0
        try:
            for proof in prover.prove(triage, test):
                proofs.append(proof)
                _show(proof, form)
        except Interrupted as interrupt:
            exit_code = interrupt.exit_code
    if not proofs and not exit_code:
        output.tell(f"Run {triage.run.label} has no unproved problem that needs you.")
    if form == "json":
        from whyred_triage.render.documents import SCHEMA
        from whyred_triage.render.proof import proof_document

        output.show_json({"schema": SCHEMA, "proofs": list(map(proof_document, proofs))})
    sys.exit(exit_code)


def _wishes(
    words: tuple[str, ...], reports: tuple[str, ...], setup: str | None, settings: Proving
) -> Wishes:
    """The flags, or else the repository's settings, which are shown since it is they that run."""
    from whyred_triage.prove.recipe import Wishes

    if setup is None and settings.setup:
        output.tell(f"The repository's settings give the set-up: {settings.setup}")
    if not words and settings.command:
        output.tell(f"The repository's settings give the command: {settings.command}")
        try:
            words = tuple(shlex.split(settings.command))
        except ValueError as error:
            raise WhyredError(f"The setting prove.command cannot be read: {error}.") from error
        reports = reports or tuple(filter(None, [settings.report]))
    return Wishes(words, reports, settings.setup if setup is None else setup)


def _show(proof: Proof, form: str) -> None:
    from whyred.table import proof_table
    from whyred_triage.render.markdown import proof_markdown

    if form != "json":
        output.show(f"\n{(proof_table if form == 'table' else proof_markdown)(proof).rstrip()}\n\n")
