"""`whyred pull`: past runs from a CI service into the history."""

from __future__ import annotations

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from whyred import output
from whyred.options import Inputs, with_places
from whyred_store.errors import WhyredError
from whyred_triage.wording import count, some

if TYPE_CHECKING:
    from whyred_store.pull.loop import Pulled, Service, Wanted
    from whyred_store.web import Patience

_LONGEST_WAIT_SECONDS = 15 * 60
_KEEP_ON_GITHUB = (
    "Have the workflow keep it with actions/upload-artifact, "
    "under `if: ${{ !cancelled() }}` so that red runs do too."
)


@click.group("pull")
def command() -> None:
    """Import past runs from a CI service."""


@command.command()
@click.option(
    "--workflow", multiple=True, metavar="NAME", help="Its name or file; repeat it. [default: all]"
)
@click.option(
    "--days",
    type=click.IntRange(1, 400),
    default=14,
    show_default=True,
    metavar="N",
    help="How far back.",
)
@click.option("--project", metavar="[HOST/]OWNER/NAME", help="[default: the checkout's origin]")
@click.option("--branch", default="", metavar="NAME", help="Only this branch's runs.")
@click.option(
    "--artifact", multiple=True, metavar="GLOB", help="Only artifacts named so, such as 'junit-*'."
)
@click.option(
    "--max-size",
    type=click.IntRange(1),
    default=200,
    show_default=True,
    metavar="MB",
    help="Skip larger artifacts.",
)
@click.option("--suite", default="", metavar="NAME", help="[default: the workflow's name]")
@click.option("--this-run", is_flag=True, help="In a job: also its own run, as far as it has got.")
@with_places
def github(
    inputs: Inputs,
    workflow: tuple[str, ...],
    days: int,
    project: str | None,
    branch: str,
    artifact: tuple[str, ...],
    max_size: int,
    suite: str,
    this_run: bool,
) -> None:
    """Import the test reports that GitHub Actions runs kept as artifacts.

    The token comes from GH_TOKEN, GITHUB_TOKEN or `gh auth token`. Stop it at any time: the next
    pull fetches only what is missing.
    """
    from whyred_store.pull.github import GitHub
    from whyred_store.pull.github.access import find_access
    from whyred_store.pull.loop import Wanted
    from whyred_store.web import GoneError

    if this_run and not os.environ.get("GITHUB_RUN_ID"):
        raise click.UsageError("--this-run works only in a job of GitHub Actions.")
    places = inputs.places()
    access = find_access(project, _origin(places.root), os.environ)
    wanted = Wanted(
        days=days,
        workflows=workflow,
        branch=branch.removeprefix("refs/heads/"),
        suite=suite,
        artifacts=artifact,
        most_bytes=max_size * 1_000_000,
        own_run=os.environ["GITHUB_RUN_ID"] if this_run else "",
    )
    with closing(access.connect(_patience())) as api:
        try:
            _pull(GitHub(api), access.project, wanted, places.store, _KEEP_ON_GITHUB)
        except GoneError as error:
            raise WhyredError(
                f"{access.project} was not found: {error} Check the name, and that the token from "
                f"{access.token_source} may read its Actions."
            ) from error


def _origin(root: Path) -> str:
    from whyred_store.git import Git

    try:
        return Git(root).ask("remote", "get-url", "origin")
    except ImportError:  # GitPython's way of saying that there is no git
        return ""


def _patience() -> Patience:
    from whyred_store.web import Patience, spoken

    return Patience(
        longest=_LONGEST_WAIT_SECONDS,
        on_wait=lambda reason, seconds: _interject(f"{reason}. Waiting {spoken(seconds)}."),
    )


def _pull(service: Service, project: str, wanted: Wanted, store: Path, how_to_keep: str) -> None:
    from whyred_store.pull.loop import Pull

    pull = Pull(service, wanted, store, lambda: _interject("Waiting for another writer to finish."))
    output.tell(f"Listing the runs of {project} in the last {count(wanted.days, 'day')}.")
    runs = pull.find_runs()
    try:
        if runs:
            with output.progress(f"Pulling {count(len(runs), 'workflow run')}", len(runs)) as step:
                pull.fetch(runs, step)
    except (WhyredError, KeyboardInterrupt):
        _report(pull.done, wanted, store)
        output.tell("Stopped early. The same command goes on from here.")
        raise
    _report(pull.done, wanted, store)
    if failed := pull.done.failed:
        raise WhyredError(f"{count(failed, 'run')} could not be fetched. Pull again later.")
    if not (pull.done.runs or pull.done.already):
        output.warn([_why_nothing(pull.done, wanted, how_to_keep)])


def _interject(text: str) -> None:
    if sys.stderr.isatty():
        click.echo("\r\x1b[K", nl=False, err=True)  # the bar draws itself again below
    output.tell(text)


def _report(done: Pulled, wanted: Wanted, store: Path) -> None:
    output.warn(done.warnings)
    if large := list(done.skipped_as("too large")):
        skipped = f"Skipped as larger than {wanted.most_bytes // 1_000_000:,} MB: {some(large)}."
        output.warn([f"{skipped} If reports are in there, raise --max-size."])
    if expired := done.skipped_as("expired"):
        output.warn([f"{count(expired.total(), 'artifact')} had expired: {some(list(expired))}."])
    if bare := list(done.skipped_as("no reports")):
        output.tell(f"No reports in {some(bare)}. --artifact GLOB saves such downloads.")
    rest = (
        (done.already, "imported before"),
        (done.without_reports, "with no report"),
        (done.unfinished, "still in progress"),
    )
    passed_over = ", ".join(f"{number:,} {why}" for number, why in rest if number)
    output.show(
        f"Imported {count(done.runs, 'run')} ({count(done.results, 'result')}) into {store}."
    )
    if passed_over:
        output.show(f"Passed over {passed_over}.")


def _why_nothing(done: Pulled, wanted: Wanted, how_to_keep: str) -> str:
    if not done.without_reports:
        where = f" on {wanted.branch}" if wanted.branch else ""
        return f"No run{where} finished in that time. Try more --days."
    if left_out := list(done.skipped_as("not chosen")):
        return f"--artifact matched no reports. It left out {some(left_out, 8)}."
    return f"No run has a report to pull. {how_to_keep}"
