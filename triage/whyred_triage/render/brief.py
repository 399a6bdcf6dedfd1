"""A run in a few lines of markdown, for a comment, a chat or a coding agent."""

from __future__ import annotations

import re
from collections.abc import Sequence
from textwrap import indent

from whyred_store.records import JOB
from whyred_triage.judgement import LANE_TITLES, VERDICT_WORDS, Problem, Triage
from whyred_triage.render.headline import (
    base_line,
    headline,
    let_through,
    run_line,
    size_of,
    still_red,
)
from whyred_triage.render.markdown import code, fenced, listed, prose, run_link, trace_lines
from whyred_triage.wording import ORDER, count, cut

MOST_CHARACTERS = 6000
_ROOM_FOR_THE_REST = 160
_LONGEST_TEXT, _LONGEST_NAME, _LONGEST_COMMAND = 300, 120, 400
_MOST_WARNINGS = _MOST_FIXED = 3
_EXCERPT_LINES, _MOST_NOTES = 6, 2


def brief_markdown(triage: Triage) -> str:
    """At most 6,000 characters. No text from a test can mention anyone, or start a line."""
    blocks, lane = _opening(triage), ""
    fixed = [f"**Fixed:** {_names(triage.fixed, _MOST_FIXED)}"] if triage.fixed else []
    room = MOST_CHARACTERS - _ROOM_FOR_THE_REST - _size(fixed)
    standing = triage.standing_problems
    for number, problem in enumerate(standing, 1):
        title = [f"#### {_section(problem)}"] if _section(problem) != lane else []
        more = [*title, _problem(number, problem, triage)]
        if _size(blocks + more) > room:
            rest = standing[number - 1 :]
            urgent = sum(each.lane == "needs-you" for each in rest)
            blocks.append(
                f"Left out: {count(len(rest), 'problem')} ({size_of(rest)}), of which "
                f"{urgent:,} need you. `whyred classify` lists them all."
            )
            break
        blocks, lane = blocks + more, _section(problem)
    return re.sub(ORDER, r"\g<0> ", "\n\n".join(blocks + fixed)) + "\n"


def _opening(triage: Triage) -> list[str]:
    run = triage.run
    about = " · ".join(filter(None, (_said(run_line(run)), run_link(run))))
    blocks = [f"### {run.status}: {prose(headline(triage))}", _answer(triage), about]
    warnings = sorted(triage.warnings, key=lambda text: not text.startswith(run.gaps))
    lines = [
        f"- Warning: {prose(cut(text, 2 * _LONGEST_TEXT))}" for text in warnings[:_MOST_WARNINGS]
    ]
    if rest := len(warnings[_MOST_WARNINGS:]):
        lines.append(f"- And {count(rest, 'more warning')}.")
    return list(filter(None, [*blocks, "\n".join(lines)]))


def _answer(triage: Triage) -> str:
    """To "is it mine?", or else what a green run rests on."""
    if not (triage.base and triage.problems):
        return _said(f"{base_line(triage)} {triage.assurance}")
    mine = [p for p in triage.standing_problems if p.origin == "new" and p.lane != "can-wait"]
    if mine:
        said = f"New on this branch: {size_of(mine)}."
    elif triage.has_new:
        said = "Nothing new was reported, but that is not the whole run."
    else:
        said = f"Nothing new stands in this branch's way: only {let_through(triage)}."
    return f"**{said}** {_said(base_line(triage))}"


def _section(problem: Problem) -> str:
    return "Inherited" if problem.origin == "inherited" else LANE_TITLES[problem.lane].capitalize()


def _problem(number: int, problem: Problem, triage: Triage) -> str:
    lead, verdict = problem.lead, VERDICT_WORDS[problem.verdict].lower()
    about = [] if lead.refusal else [verdict, f"{problem.confidence} confidence"]
    about += [f"run {lead.run.label} {lead.run.suite}".strip()] * (lead.run is not triage.run)
    about += [still_red(problem, lead.run), *["grouped by a guess"] * problem.guessed]
    tests = _names([each.test for each in problem.failures], 1)
    lines = [
        f"**{_said(lead.brief_next)}:** {code(problem.headline)}  ",
        f"{tests} ({_said(', '.join(about))}). {_said(lead.why)}",
    ]
    notes = [f"> {_said(line)}  " for line in lead.said[-_MOST_NOTES:]]
    if problem.lane != "can-wait" and problem.origin != "inherited":
        if lead.classname == JOB and lead.excerpt:
            lines.append(fenced(trace_lines(lead, _EXCERPT_LINES)))
        steps = lead.next_steps[: 1 + (problem.lane == "needs-you")]
        lines[1] += "".join(f" {_said(step.text.rstrip(':.'))}." for step in steps)
        script = [step.command for step in steps if 0 < len(step.command) <= _LONGEST_COMMAND]
        lines += [fenced("\n".join(script), "sh")] * bool(script)
    return f"{number}. " + indent("\n".join(lines + notes), " " * len(f"{number}. ")).lstrip()


def _names(tests: Sequence[str], most: int) -> str:
    return listed([*(cut(test, _LONGEST_NAME) for test in tests[:most]), *tests[most:]], most)


def _said(text: str) -> str:
    return prose(cut(text, _LONGEST_TEXT))


def _size(blocks: list[str]) -> int:
    # Making an order harmless adds a character to it.
    return sum(len(block) + len(re.findall(ORDER, block)) + 2 for block in blocks)
