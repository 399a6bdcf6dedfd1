"""`whyred digest`: the hand-over."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING

import click

from whyred import output
from whyred.lengths import Length
from whyred.options import Inputs, format_option, with_reports
from whyred_triage.judgement import VERDICT_WORDS
from whyred_triage.wording import some

if TYPE_CHECKING:
    from whyred_triage.digest.model import Digest, Item


@click.command("digest")
@with_reports
@format_option()
@click.option(
    "--since",
    type=Length(),
    default="7d",
    show_default=True,
    metavar="AGE",
    help="How far back from the newest run.",
)
def command(inputs: Inputs, form: str, since: timedelta) -> None:
    """Print what is new, still red, mended and flaky. Writes only a cache."""
    if not since:
        raise click.BadParameter("that period holds no run. Try 1d.", param_hint="--since")
    from whyred_triage.digest.render import digest_document, digest_markdown

    with inputs.open() as workspace:
        digest = workspace.digest(since, suite=inputs.suite, branch=inputs.branch)
    output.warn(digest.warnings)
    if form == "json":
        output.show_json(digest_document(digest))
    else:
        output.show((digest_markdown if form == "markdown" else _table)(digest))


def _table(digest: Digest) -> str:
    from whyred_triage.digest.model import TITLES
    from whyred_triage.digest.render import counts_line, period_line

    lines = [counts_line(digest), period_line(digest)]
    for part, title in TITLES.items():
        if items := digest.of(part):
            lines += ["", title.upper(), *(line for item in items for line in _item(item))]
    return "\n".join(lines)


def _item(item: Item) -> list[str]:
    word = f"{VERDICT_WORDS[item.verdict]}  " if item.verdict else ""
    rows = [("Tests", some(list(map(str, item.tests)), 2)), ("Known", item.about)]
    rows += [("Note", line) for line in item.said]
    rows += [("Next", str(item.next_step))] * bool(item.next_step)
    return [f"  {word}{item.headline}", *(f"     {label:<7}  {text}" for label, text in rows)]
