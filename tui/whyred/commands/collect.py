"""`whyred collect`: run the suite repeatedly, and keep every result."""

from __future__ import annotations

import time
from datetime import timedelta

import click

from whyred.lengths import Length
from whyred.options import Inputs, fact_options, with_places

_EXAMPLES = """\b
Examples:
  whyred collect --runs 10 -- pytest
  whyred collect --every 4h --for 3d --suspects -- pytest
  whyred collect --runs 5 --report out.xml -- npx vitest run --reporter=junit --outputFile=out.xml
"""


def _seconds(ctx: click.Context, param: click.Parameter, length: timedelta | None) -> float | None:
    if length is not None and not length:
        raise click.BadParameter("it must be longer than zero.")
    return length.total_seconds() if length else None


@click.command("collect", context_settings={"allow_interspersed_args": False}, epilog=_EXAMPLES)
@click.option(
    "--runs",
    type=click.IntRange(1),
    metavar="N",
    help="Stop after N runs. [default: 1, unless --every or --for is given]",
)
@click.option(
    "--every", type=Length(), callback=_seconds, help="Start a run about this often: 30m, 4h."
)
@click.option(
    "--for", "length", type=Length(), callback=_seconds, help="Start no run after this long: 3d."
)
@click.option(
    "--suspects", is_flag=True, help="Run only flaky and lately failed tests; all every fourth run."
)
@click.option(
    "--report",
    "reports",
    multiple=True,
    metavar="GLOB",
    help="Where the command writes its reports. Repeatable. Most runners need none.",
)
@click.option(
    "--timeout", type=Length("s"), callback=_seconds, help="Stop a run that takes longer: 90s, 20m."
)
@fact_options("suite", "variant", "os", "runner", "labels", "image", "base-build")
@with_places
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="-- COMMAND...")
def command(
    inputs: Inputs,
    words: tuple[str, ...],
    runs: int | None,
    every: float | None,
    length: float | None,
    suspects: bool,
    reports: tuple[str, ...],
    timeout: float | None,
) -> None:
    """Run the tests repeatedly to prove which are flaky. Writes the store.

    COMMAND runs without a shell, in --repo or else here.
    """
    if not words:
        raise click.UsageError("Name the test command after --: whyred collect --runs 10 -- pytest")
    from whyred.collecting import Collection
    from whyred_store.collector.schedule import Schedule

    schedule = Schedule(
        runs=runs or (None if every or length else 1),
        every=every,
        until=time.time() + length if length else None,
    )
    Collection(inputs, words, schedule, suspects=suspects, reports=reports, timeout=timeout).run()
