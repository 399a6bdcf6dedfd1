"""Findings as markdown."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from whyred_triage.findings.exports.sheet import Sheet
from whyred_triage.findings.model import Aside, Finding
from whyred_triage.judgement import Step
from whyred_triage.render.markdown import code, escape, inert, table
from whyred_triage.wording import count, some

HEADER = ("Finding", "Status", "Severity", "Tests", "Last seen", "Place", "Error")
APART_TITLES = {"STALE_TEST": "Stale tests", "ENVIRONMENT_ISSUE": "Environment issues"}
#: Values that are the project's own words. As code, they can neither link nor mention anybody.
_LITERAL = ("Fails at", "Suspect", "Owners", "Screenshot", "Snapshot")


def row(finding: Finding) -> list[str]:
    return [
        finding.id,
        ", ".join([finding.status, *finding.remarks]),
        finding.severity,
        f"{len(finding.tests):,}",
        finding.runs[-1].label,
        finding.place,
        finding.title,
    ]


def footnotes(findings: Sequence[Finding]) -> dict[str, list[str]]:
    """What stands under the table, by heading. It holds none of the project's own words."""
    clusters = defaultdict(list)
    for each in findings:
        clusters[each.cluster].append(each.id)
    notes = {
        "Open, but now passing": [
            f"{each.id}, since {each.passing_since.started_at:%Y-%m-%d}. "
            f"If a change mended it: whyred findings mark {each.id} fixed"
            for each in findings
            if each.status == "open" and each.passing_since
        ],
        "Held": [f"{each.id}: {each.held}" for each in findings if "held" in each.remarks],
        "Related": [", ".join(ids) for ids in clusters.values() if len(ids) > 1],
    }
    return {heading: lines for heading, lines in notes.items() if lines}


def list_markdown(findings: Sequence[Finding], apart: Sequence[Aside]) -> str:
    blocks = [f"# {count(len(findings), 'finding')}", table(HEADER, map(row, findings)).rstrip()]
    for heading, notes in footnotes(findings).items():
        blocks += [f"## {heading}", "\n".join(f"- {note}" for note in notes)]
    for kind, title in APART_TITLES.items():
        if lines := [_aside(each) for each in apart if each.kind == kind]:
            blocks += [f"## {title}", "\n".join(lines)]
    return "\n\n".join(blocks) + "\n"


def sheet_markdown(sheet: Sheet) -> str:
    return f"## {code(sheet.title)}\n\n{body_markdown(sheet)}"


def body_markdown(sheet: Sheet) -> str:
    facts = (
        f"- **{label}:** {code(text) if label in _LITERAL else escape(text)}"
        for label, text in sheet.facts
    )
    steps = (f"{number}. {_step(step)}" for number, step in enumerate(sheet.steps, 1))
    blocks = ["\n".join(facts), "### Steps to reproduce", "\n".join(steps)]
    for heading, text in sheet.listings:
        fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
        blocks += [f"### {heading}", f"{fence}\n{text}\n{fence}"]
    return "\n\n".join(blocks) + "\n"


def _step(step: Step) -> str:
    """What follows a colon is quoted from the report."""
    lead, colon, quoted = step.text.partition(": ")
    text = f"{inert(lead)}: {code(quoted)}" if colon else inert(lead)
    return f"{text} {code(step.command)}" if step.command else text


def _aside(aside: Aside) -> str:
    tests = some(list(map(code, aside.tests)))
    return f"- {tests}, since run {inert(aside.since)}: {inert(aside.why)}"
