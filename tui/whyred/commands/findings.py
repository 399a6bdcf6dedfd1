"""`whyred findings`: each real bug once, and what was done about it."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal, cast

import click

from whyred import output
from whyred.lengths import Length
from whyred.options import Inputs, by_option, format_option, with_places
from whyred_triage.wording import count, short

if TYPE_CHECKING:
    from whyred_triage.findings import Findings
    from whyred_triage.findings.model import Decision, Filing, Status

_MOVES = ("open", "fixed", "false_positive", "wontfix")
_STATUSES = (*_MOVES, "withdrawn")


def _status_name(typed: str) -> str:
    return typed.lower().replace("-", "_")


class _Status(click.Choice[str]):
    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        return _status_name(str(choice))


_statuses = click.option(
    "--status",
    "statuses",
    multiple=True,
    type=_Status(_STATUSES),
    help="Only these; repeat it. [default: all but withdrawn]",
)


@click.group("findings")
def command() -> None:
    """List, close, verify, export and file the real bugs of the default branch."""


@command.command("list")
@_statuses
@format_option()
@with_places
def list_findings(inputs: Inputs, statuses: tuple[Status, ...], form: str) -> None:
    """List the findings, open and grave ones first. Leaves the store as it is."""
    from whyred.findings_table import findings_table
    from whyred_triage.findings.exports import document, markdown

    with _opened(inputs) as findings:
        chosen, apart = findings.select(statuses), findings.apart
        left_out = 0 if statuses else len(set(findings.select(["withdrawn"])) - set(chosen))
    if form == "json":
        documents = list(map(document.finding_document, chosen))
        output.show_json(document.findings_document(documents, apart))
    else:
        output.show((findings_table if form == "table" else markdown.list_markdown)(chosen, apart))
    if left_out:
        output.tell(f"{count(left_out, 'finding')} withdrawn: --status withdrawn lists them.")


@command.command()
@click.argument("finding_id", metavar="ID")
@format_option()
@with_places
def show(inputs: Inputs, finding_id: str, form: str) -> None:
    """Show a finding with its evidence. Leaves the store as it is."""
    from whyred.findings_table import sheet_text
    from whyred_triage.findings.exports import document, markdown
    from whyred_triage.findings.exports.sheet import sheet

    with _opened(inputs) as findings:
        finding = findings.get(finding_id)
        evidence = findings.evidence(finding)
    if form == "json":
        shown = document.finding_document(finding, evidence)
        output.show_json(document.findings_document([shown], ()))
    else:
        render = sheet_text if form == "table" else markdown.sheet_markdown
        output.show(render(sheet(finding, evidence)))


@command.command()
@click.argument("words", nargs=-1, required=True, metavar="ID... fixed|false_positive|wontfix|open")
@by_option
@click.option("--note", default="", metavar="TEXT", help="Why.")
@with_places
def mark(inputs: Inputs, words: tuple[str, ...], by: str, note: str) -> None:
    """Close or reopen findings, all or none. Every move stays on record. Writes the store."""
    *ids, status = *words[:-1], _status_name(words[-1])
    if not ids or status not in _MOVES:
        raise click.UsageError(f"Give the findings' ids, then one of: {', '.join(_MOVES)}.")
    with _opened(inputs) as findings:
        for finding in findings.mark(ids, cast("Decision", status), by=by, note=note):
            output.show(f"{finding.id} is marked {status} by {finding.moves[-1].by}.")


@command.command()
@click.argument("finding_id", metavar="ID")
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[-- COMMAND...]")
@click.option(
    "--report", "reports", multiple=True, metavar="GLOB", help="Where the command writes reports."
)
@click.option("--timeout", type=Length("s"), help="Stop the test after this long: 90s, 20m.")
@by_option
@with_places
def verify(
    inputs: Inputs,
    finding_id: str,
    words: tuple[str, ...],
    reports: tuple[str, ...],
    timeout: timedelta | None,
    by: str,
) -> None:
    """Run a finding's test on what is checked out, and record the result. Writes the store.

    whyred knows the command for the same runners as `prove`. Otherwise give it after --.
    """
    from whyred_triage.findings.exports.sheet import RESULT_WORDS

    seconds = timeout.total_seconds() if timeout else None
    with _opened(inputs) as findings:
        finding = findings.get(finding_id)
        done = findings.verify(
            finding.id, words, reports=reports, timeout=seconds, by=by, tell=output.tell
        )
    where = f" at {short(done.commit)}" if done.commit else ""
    said = f"{finding.id}{where}: {RESULT_WORDS[done.result]}. {done.detail}".strip()
    if done.result == "not_run":
        output.fail(f"{said}\nIt is neither reproduced nor fixed. Give the right command after --.")
    output.show(said)
    if done.result == "passed" and finding.status == "open":
        output.tell(f"If a change mended it: whyred findings mark {finding.id} fixed")


@command.command()
@format_option("markdown", "sarif", "json")
@_statuses
@with_places
def export(inputs: Inputs, form: Any, statuses: tuple[Status, ...]) -> None:
    """Print the findings for other tools and people. Leaves the store as it is."""
    with _opened(inputs) as findings:
        show = output.show if form == "markdown" else output.show_json_text
        show(findings.export(form, statuses))


@command.command("file")
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@click.option("--to", required=True, type=click.Choice(["jira", "linear"], case_sensitive=False))
@click.option("--yes", is_flag=True, help="Send it. Without this, the ticket is only shown.")
@click.option("--resend", is_flag=True, help="After a lost reply: you are sure that none was made.")
@by_option
@with_places
def file_tickets(
    inputs: Inputs,
    ids: tuple[str, ...],
    to: Literal["jira", "linear"],
    yes: bool,
    resend: bool,
    by: str,
) -> None:
    """Show each finding's ticket, and with --yes send it, never twice. Then writes the store."""
    from whyred_store.web import Patience, spoken

    patience = Patience(on_wait=lambda why, s: output.tell(f"{why}. Waiting {spoken(s)}."))
    with _opened(inputs) as findings:
        drafts = findings.file(ids, to)
        for draft in drafts:
            if draft.outcome == "shown":
                output.show(f"# {draft.title}\n\n{draft.body}\n")
            # One at a time, so that what was filed is said even if a later one fails.
            [done] = findings.file(
                [draft.finding.id], to, send=yes, resend=resend, by=by, _patience=patience
            )
            _report(done)
    if not yes and any(draft.outcome == "shown" for draft in drafts):
        output.tell(f"Nothing was sent. Add --yes to send it to {to.capitalize()}.")


def _report(filing: Filing) -> None:
    if ticket := filing.finding.ticket:
        verb = "is filed" if filing.outcome == "filed" else "was already filed"
        output.show(f"{filing.finding.id} {verb} as {ticket.key} {ticket.url}".strip())


@contextmanager
def _opened(inputs: Inputs) -> Iterator[Findings]:
    from whyred_triage.workspace import HOW_TO_START

    with inputs.open(_show_step) as workspace:
        findings = workspace.findings()
        try:
            has_any = bool(findings.select())
        finally:
            _show_step("")
            findings.save_cache()  # also after Ctrl-C, so that the next listing goes on from here
        output.warn([*workspace.warnings, *findings.warnings])
        problem = workspace.checkout.problem
        if not workspace.runs:
            output.tell(f"No runs in {workspace.places.store}. {HOW_TO_START}")
        elif problem and not has_any and not any(problem in told for told in findings.warnings):
            output.warn([problem])
        yield findings


def _show_step(step: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{step[:70]}", nl=False, err=True)
