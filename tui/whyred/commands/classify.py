"""`whyred classify`: the verdicts, printed."""

from __future__ import annotations

import gc
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import get_args

import click

from whyred import output
from whyred.options import Inputs, base_option, format_option, run_option, with_reports
from whyred.table import run_table, verdict_table
from whyred_triage.judgement import LANES, Triage, Verdict
from whyred_triage.render.annotations import workflow_commands
from whyred_triage.render.brief import brief_markdown
from whyred_triage.render.documents import lazy_document, triage_document
from whyred_triage.render.headline import let_through
from whyred_triage.render.markdown import summary_markdown, verdict_markdown

_TRIGGERS = {name.lower(): name for name in (*get_args(Verdict), *LANES, "incomplete", "new")}


def _parse_triggers(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> set[str]:
    names = [name.strip().lower() for value in given for name in value.split(",")]
    if unknown := [name for name in names if name not in _TRIGGERS]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(_TRIGGERS.values())}.")
    return {_TRIGGERS[name] for name in names}


@click.command("classify")
@with_reports
@format_option("table", "markdown", "json", "brief", "annotations")
@click.option("--test", metavar="TEXT", help="Only the failures whose id holds this text, in full.")
@run_option
@click.option("--this-run", is_flag=True, help="In a CI job: judge its own run, and no other.")
@base_option
@click.option(
    "--fail-on",
    multiple=True,
    metavar="VERDICT_OR_LANE",
    callback=_parse_triggers,
    help="Exit 1 on this verdict or lane, `incomplete` or `new`. Repeat it, or use commas.",
)
@click.option("--replay", is_flag=True, help="A JSON line for each run, judged as on its day.")
def command(
    inputs: Inputs,
    form: str,
    test: str | None,
    run_id: str | None,
    this_run: bool,
    fail_on: set[str],
    replay: bool,
) -> None:
    """Print a run's problems and verdicts. Writes only a cache."""
    if this_run and (run_id or replay):
        raise click.UsageError("--this-run names the run, so leave out --run and --replay.")
    if replay and (run_id or inputs.base):
        raise click.UsageError("--replay judges every run, so leave out --run and --base.")
    if replay and form not in ("table", "json"):
        raise click.UsageError("--replay prints only JSON, so leave out --format.")
    if replay:
        matched = _replay(inputs, test, fail_on)
    else:
        triage = print_run(inputs, form, test, run_id, this_run=this_run)
        matched = _matches(triage, fail_on)
        if "new" in fail_on and not matched and triage.problems:
            output.tell(f"Nothing is new, so the gate lets through {let_through(triage)}.")
    sys.exit(1 if matched else 0)


def print_run(
    inputs: Inputs, form: str, test: str | None, run_id: str | None, *, this_run: bool = False
) -> Triage:
    with _keeping_everything() as kept, inputs.open() as workspace:
        for note in workspace.notes:
            output.tell(note)
        if this_run:
            whole = workspace.classify_this_run(inputs.suite)
        else:
            whole = workspace.classify(run_id, suite=inputs.suite, branch=inputs.branch)
        triage = _only(test, whole)
        kept += (workspace, whole)
    output.warn(triage.warnings)
    if test is not None and not triage.problems:
        output.tell(f"No failure of run {triage.run.label} has {test!r} in its id.")
    if form == "json":
        output.stream_json(lazy_document(triage))
    elif form == "brief":
        output.show(brief_markdown(triage))
    elif form == "annotations":
        output.show_orders(workflow_commands(triage))
    elif form == "markdown":
        summary = [summary_markdown(triage)] if test is None else []
        output.show("\n".join([*summary, *map(verdict_markdown, triage.failures)]))
    elif test is None:
        output.show(run_table(triage))
    else:
        output.show("\n".join(map(verdict_table, triage.failures)))
    return triage


@contextmanager
def _keeping_everything() -> Iterator[list[object]]:
    """What is made for one run is needed until the end, so no cycles are looked for in it.

    What is put in the list is not even freed then, which for a mass failure takes half a second.
    """
    kept: list[object] = []
    kept.append(kept)
    gc.disable()
    try:
        yield kept
    finally:
        gc.freeze()
        gc.enable()


def _replay(inputs: Inputs, test: str | None, fail_on: Collection[str]) -> bool:
    matched = False
    with inputs.open() as workspace:
        output.warn(workspace.warnings)
        for whole in workspace.replay(suite=inputs.suite, branch=inputs.branch):
            triage = _only(test, whole)
            output.show_json(triage_document(triage), one_line=True)
            matched |= _matches(triage, fail_on)
    return matched


def _matches(triage: Triage, fail_on: Collection[str]) -> bool:
    return not triage.triggers.isdisjoint(fail_on) or ("new" in fail_on and triage.has_new)


def _only(text: str | None, triage: Triage) -> Triage:
    if text is None:
        return triage
    problems = (
        replace(problem, failures=tuple(each for each in problem.failures if each.matches(text)))
        for problem in triage.problems
    )
    kept = tuple(problem for problem in problems if problem.failures)
    return replace(triage, problems=kept, beside=tuple(_only(text, each) for each in triage.beside))
