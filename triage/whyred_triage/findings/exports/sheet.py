"""All there is to say of one finding, in no markup. Tickets, markdown and `show` render it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from whyred_triage.findings.model import Exhibits, Finding
from whyred_triage.judgement import Step
from whyred_triage.prove.reading import Result
from whyred_triage.wording import count, short

RESULT_WORDS: dict[Result, str] = {
    "reproduced": "reproduced",
    "failed_differently": "failed, but not in the same way",
    "passed": "not reproduced: the test passed",
    "not_run": "the test did not run",
}
_LONGEST_TITLE = 200
_LONGEST_FACT = 400
_MOST_TESTS = 10


@dataclass(frozen=True)
class Sheet:
    title: str
    #: Labels and one-line values.
    facts: tuple[tuple[str, str], ...]
    steps: tuple[Step, ...]
    #: Headings and texts whose lines must be kept as they are.
    listings: tuple[tuple[str, str], ...]


def sheet(finding: Finding, evidence: Exhibits, *, for_ticket: bool = False) -> Sheet:
    """A ticket is read elsewhere, so it names no path of this machine."""
    exhibits = (
        (each.kind.capitalize(), each.name if for_ticket else str(each.path or each.name))
        for each in evidence.exhibits[:_MOST_TESTS]
    )
    facts = (*_facts(finding), *exhibits, *_record(finding))
    tests = [_line(str(test), _LONGEST_FACT) for test in finding.tests[:_MOST_TESTS]]
    if rest := len(finding.tests) - len(tests):
        tests.append(f"and {rest:,} more")
    listings = {
        "Request": evidence.request,
        "Response": evidence.response,
        "Error": evidence.error,
        "Tests": "\n".join(tests),
    }
    return Sheet(
        title=_line(": ".join(filter(None, (finding.place, finding.title))), _LONGEST_TITLE),
        facts=tuple((label, _line(text, _LONGEST_FACT)) for label, text in facts if text),
        steps=evidence.steps,
        listings=tuple((heading, text) for heading, text in listings.items() if text.strip()),
    )


def _facts(finding: Finding) -> Iterator[tuple[str, str]]:
    first, last = finding.runs[0], finding.runs[-1]
    doubt = ", provisional until it fails again" if "provisional" in finding.remarks else ""
    yield "Finding", finding.id
    yield "Status", finding.status + doubt
    yield "Withdrawn", finding.withdrawn
    yield "Held", finding.held if "held" in finding.remarks else ""
    yield "Severity", f"{finding.severity}: {finding.severity_why}"
    yield "Category", finding.category
    yield "Fails at", f"{finding.file}:{finding.line}" if finding.line else finding.file
    yield "Suspect", f"{short(finding.suspect)} {finding.suspect_subject}".strip()
    yield "Proof", finding.proof
    yield "Owners", " ".join(finding.owners)
    yield "First seen", f"run {first.label}, {_time(first.started_at)}"
    if last is not first:
        yield "Last seen", f"run {last.label}, {_time(last.started_at)}"
    yield "Observed", f"{count(len(finding.tests), 'test')} in {count(len(finding.runs), 'run')}"
    yield "CI page", last.url if re.match(r"https?://", last.url) else ""
    yield "Passing", f"since run {finding.passing_since.label}" if finding.passing_since else ""
    yield "Returned", f"it was fixed as {finding.returned_from}" if finding.returned_from else ""
    yield "Related to", finding.cluster if finding.cluster != finding.id else ""


def _record(finding: Finding) -> Iterator[tuple[str, str]]:
    for each in finding.verifications[-3:]:
        where = f" at {short(each.commit)}" if each.commit else ""
        yield "Verified", f"{RESULT_WORDS[each.result]}{where} ({each.by}, {_time(each.at)})"
    if ticket := finding.ticket:
        yield "Ticket", f"{ticket.key} {ticket.url} ({ticket.by}, {_time(ticket.at)})"
    for move in finding.moves:
        note = f": {move.note}" if move.note else ""
        yield "Marked", f"{move.status} ({move.by}, {_time(move.at)}){note}"


def _time(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M} UTC"


def _line(text: str, longest: int) -> str:
    line = re.sub(r"[^\S ]+", " ", text).strip()
    return line if len(line) <= longest else f"{line[: longest - 1]}…"
