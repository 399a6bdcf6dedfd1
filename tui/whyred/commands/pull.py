"""`whyred pull`: past runs from a CI service into the history."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whyred import output
from whyred.options import Inputs, with_places
from whyred_store.errors import WhyredError
from whyred_store.log.address import Store
from whyred_triage.wording import count, some

if TYPE_CHECKING:
    from whyred_store.pull.access import Access
    from whyred_store.pull.loop import Pulled, Service, Wanted
    from whyred_store.web import Api, Patience

_LONGEST_WAIT_SECONDS = 15 * 60
#: By service, how to have it keep a report.
_HOW_TO_KEEP = {
    "GitHub": "Have the workflow keep it with actions/upload-artifact, "
    "under `if: ${{ !cancelled() }}` so that red runs do too.",
    "GitLab": "List it under `artifacts:reports:junit`, with `when: always`.",
    "Jenkins": "Publish it with the `junit` step, under `post { always { ... } }`.",
}
_SHARED_OPTIONS = (
    click.option(
        "--days",
        type=click.IntRange(0, 400),
        default=14,
        show_default=True,
        metavar="N",
        help="How far back.",
    ),
    click.option("--branch", default="", metavar="NAME", help="Only this branch's runs."),
    click.option(
        "--max-size",
        type=click.IntRange(1),
        default=200,
        show_default=True,
        metavar="MB",
        help="Skip larger artifacts and logs.",
    ),
    click.option("--no-logs", is_flag=True, help="Read only reports, and no job's log."),
)


@click.group("pull")
def command() -> None:
    """Import past runs from a CI service: their reports, or else their jobs' logs.

    Stop it at any time: the next pull fetches only what is missing.
    """


def _with_wanted(function: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags that all services share, and gathers a `Wanted` from them and the rest."""

    @wraps(function)
    def gathered(inputs: Inputs, project: str | None, **flags: Any) -> None:
        from whyred_store.pull.loop import Wanted

        if not flags["days"] and not flags.get("own_run"):
            raise click.UsageError("--days 0 pulls nothing without --this-run.")
        flags["branch"] = flags["branch"].removeprefix("refs/heads/")
        most_bytes, logs = flags.pop("max_size") * 1_000_000, not flags.pop("no_logs")
        function(inputs, project, Wanted(most_bytes=most_bytes, logs=logs, **flags))

    decorated = with_places(gathered)
    for option in reversed(_SHARED_OPTIONS):
        decorated = option(decorated)
    return decorated


def _this_run(variable: str, service: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def own_run(context: click.Context, option: click.Parameter, is_given: bool) -> str:
        if is_given and not os.environ.get(variable):
            raise click.UsageError(f"--this-run works only in a job of {service}.")
        return os.environ[variable] if is_given else ""

    text = "In a job: also its own run, as far as it has got. With --days 0, only that."
    return click.option("--this-run", "own_run", is_flag=True, callback=own_run, help=text)


@command.command()
@click.option("--project", metavar="[HOST/]OWNER/NAME", help="[default: the checkout's origin]")
@click.option(
    "--workflow",
    "workflows",
    multiple=True,
    metavar="NAME",
    help="Its name or file; repeat it. [default: all]",
)
@click.option(
    "--artifact",
    "artifacts",
    multiple=True,
    metavar="GLOB",
    help="Only artifacts named so, such as 'junit-*'.",
)
@click.option("--suite", default="", metavar="NAME", help="[default: the workflow's name]")
@_this_run("GITHUB_RUN_ID", "GitHub Actions")
@_with_wanted
def github(inputs: Inputs, project: str | None, wanted: Wanted) -> None:
    """Import runs of GitHub Actions, from their artifacts or their jobs' logs.

    The token comes from GH_TOKEN, GITHUB_TOKEN or `gh auth token`. Stop it at any time: the next
    pull fetches only what is missing.
    """
    from whyred_store.ingest.ci import ci_facts
    from whyred_store.pull.github import GitHub
    from whyred_store.pull.github.access import find_access

    places = inputs.places()
    if wanted.own_run and (merge := ci_facts(os.environ, places.repo).origin).head:
        wanted = replace(wanted, own_base=merge.base)
    _pull(find_access(project, _origin(places.root), os.environ), GitHub, wanted, places.store)


@command.command()
@click.option("--project", metavar="GROUP/NAME|URL", help="[default: the checkout's origin]")
@click.option(
    "--source",
    "workflows",
    multiple=True,
    metavar="NAME",
    help="What started the pipeline, such as schedule or push; repeat it. [default: all]",
)
@click.option(
    "--artifact", "artifacts", multiple=True, metavar="GLOB", help="Only those of jobs named so."
)
@click.option("--suite", default="", metavar="NAME", help="The suite to store runs under.")
@_this_run("CI_PIPELINE_ID", "GitLab CI")
@_with_wanted
def gitlab(inputs: Inputs, project: str | None, wanted: Wanted) -> None:
    """Import GitLab's pipelines, from their reports or their jobs' logs.

    The token comes from GITLAB_TOKEN, and needs the scope read_api. Name your own server in
    GITLAB_HOST.
    """
    from whyred_store.pull.gitlab import GitLab
    from whyred_store.pull.gitlab.access import find_access

    places = inputs.places()
    _pull(find_access(project, _origin(places.root), os.environ), GitLab, wanted, places.store)


@command.command()
@click.option(
    "--project",
    metavar="FOLDER/NAME|URL",
    help="The job or multibranch project. [default: JOB_URL, or the name of the checkout's origin]",
)
@click.option("--suite", default="", metavar="NAME", help="The suite to store runs under.")
@_with_wanted
def jenkins(inputs: Inputs, project: str | None, wanted: Wanted) -> None:
    """Import the builds of a Jenkins job, from their test reports or their logs.

    The server comes from --project or JENKINS_URL, and the login, if one is needed, from
    JENKINS_USER and JENKINS_TOKEN.
    """
    from whyred_store.pull.jenkins import Jenkins
    from whyred_store.pull.jenkins.access import find_access

    places = inputs.places()
    origin = _origin(places.root)
    access = find_access(project, origin, os.environ)
    _pull(access, lambda api: Jenkins(api, origin), wanted, places.store)


def _origin(root: Path) -> str:
    from whyred_store.git import Git

    return Git(root).ask("remote", "get-url", "origin")


def _patience() -> Patience:
    from whyred_store.web import Patience, spoken

    return Patience(
        longest=_LONGEST_WAIT_SECONDS,
        on_wait=lambda reason, seconds: _interject(f"{reason}. Waiting {spoken(seconds)}."),
    )


def _pull(access: Access, service: Callable[[Api], Service], wanted: Wanted, store: Store) -> None:
    from whyred_store.pull.loop import Pull
    from whyred_store.web import GoneError

    def on_wait() -> None:
        _interject("Waiting for another writer to finish.")

    with closing(access.connect(_patience())) as api:
        pull = Pull(service(api), wanted, store, on_wait)
        if wanted.days:
            days = count(wanted.days, "day")
            output.tell(f"Listing the runs of {access.project} in the last {days}.")
        try:
            runs = pull.find_runs()
        except GoneError as error:
            raise WhyredError(
                f"{access.project} was not found: {error} Check --project. {access.if_denied}"
            ) from error
        try:
            if runs:
                with output.progress(f"Pulling {count(len(runs), 'run')}", len(runs)) as step:
                    pull.fetch(runs, step)
        except (WhyredError, KeyboardInterrupt):
            _report(pull.done, wanted, store)
            output.tell("Stopped early. The same command goes on from here.")
            raise
    _report(pull.done, wanted, store)
    if failed := pull.done.failed:
        raise WhyredError(f"{count(failed, 'run')} could not be fetched. Pull again later.")
    if not (pull.done.runs or pull.done.already):
        output.warn([_why_nothing(pull.done, wanted, _HOW_TO_KEEP[access.service])])


def _interject(text: str) -> None:
    if sys.stderr.isatty():
        click.echo("\r\x1b[K", nl=False, err=True)  # the bar draws itself again below
    output.tell(text)


def _report(done: Pulled, wanted: Wanted, store: Store) -> None:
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
    if done.from_logs:
        output.show(f"{count(done.from_logs, 'run')} came from job logs, wholly or in part.")
    if passed_over:
        output.show(f"Passed over {passed_over}.")


def _why_nothing(done: Pulled, wanted: Wanted, how_to_keep: str) -> str:
    if not done.without_reports:
        where = f" on {wanted.branch}" if wanted.branch else ""
        return f"No run{where} finished in that time. Try more --days."
    if left_out := list(done.skipped_as("not chosen")):
        return f"--artifact matched no reports. It left out {some(left_out, 8)}."
    logs = ", and no log is left" if wanted.logs else ""
    return f"No run has a report to pull{logs}. {how_to_keep}"
