"""A hand-over as markdown and as JSON."""

from __future__ import annotations

from typing import Any

from whyred_triage.digest.model import TITLES, Digest, Item
from whyred_triage.render.documents import (
    SCHEMA,
    notes_document,
    run_document,
    said_document,
    stamp,
)
from whyred_triage.render.markdown import code, listed, prose
from whyred_triage.wording import count

_MOST_ITEMS = 15


def period_line(digest: Digest, *, with_times: bool = True) -> str:
    form = "%Y-%m-%d %H:%M" if with_times else "%Y-%m-%d"
    days = f"{digest.since:{form}} to {digest.until:{form}} UTC"
    red = f"{digest.red_runs:,} of {count(digest.runs, 'run')} red"
    return " · ".join(filter(None, (digest.branch, days, red)))


def counts_line(digest: Digest) -> str:
    return ", ".join(f"{len(digest.of(part)):,} {title.lower()}" for part, title in TITLES.items())


def digest_markdown(digest: Digest) -> str:
    blocks = [f"# Hand-over: {counts_line(digest)}", prose(period_line(digest))]
    blocks += filter(None, ["\n".join(f"- Warning: {prose(text)}" for text in digest.warnings)])
    for part, title in TITLES.items():
        if items := digest.of(part):
            rest = [f"- And {len(items) - _MOST_ITEMS:,} more."] * (len(items) > _MOST_ITEMS)
            blocks += [f"## {title}", "\n".join([*map(_entry, items[:_MOST_ITEMS]), *rest])]
    return "\n\n".join(blocks) + "\n"


def digest_document(digest: Digest) -> dict[str, Any]:
    """What `whyred digest --format json` prints."""
    return {
        "schema": SCHEMA,
        "warnings": list(digest.warnings),
        "branch": digest.branch,
        "since": stamp(digest.since),
        "until": stamp(digest.until),
        "runs": digest.runs,
        "red_runs": digest.red_runs,
        **{part: list(map(_item, digest.of(part))) for part in TITLES},
    }


def _entry(item: Item) -> str:
    verdict = f"**{item.verdict}**: " if item.verdict else ""
    lines = [f"- {verdict}{code(item.headline)} in {listed(list(map(str, item.tests)), 1)}"]
    lines += [prose(item.about), *(f"Note: {prose(line)}" for line in item.said)]
    if (step := item.next_step) and not item.dismissal:
        lines.append(f"Next: {prose(step.text)} {step.command and code(step.command)}".strip())
    return "\n  - ".join(lines)


def _item(item: Item) -> dict[str, Any]:
    return {
        "tests": list(map(str, item.tests)),
        "headline": item.headline,
        "about": item.about,
        "verdict": item.verdict,
        "lane": item.lane,
        "commit": item.commit or None,
        "red_runs": item.red_runs,
        "first_red": run_document(item.first_red),
        "last_red": run_document(item.last_red),
        "notes": notes_document(item.notes),
        "dismissal": said_document(item.dismissal) if item.dismissal else None,
    }
