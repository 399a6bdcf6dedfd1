"""A run's problems as the workflow commands with which GitHub marks lines of a change."""

from __future__ import annotations

from whyred_triage.judgement import VERDICT_WORDS, Lane, Problem, Triage
from whyred_triage.render.headline import size_of, still_red

_LEVELS: dict[Lane, str] = {"needs-you": "error", "hand-off": "warning", "can-wait": "notice"}
#: GitHub keeps so many of each level from a step, and so much of each.
_MOST, _LONGEST = 10, 4000
_IN_TEXT = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_TEXT | str.maketrans({":": "%3A", ",": "%2C"})


def workflow_commands(triage: Triage) -> list[str]:
    found: dict[Lane, list[str]] = {lane: [] for lane in _LEVELS}
    for gap in triage.run.gaps[:1]:
        found["needs-you"].append(_command("needs-you", gap, title="Incomplete"))
    for problem in triage.standing_problems:
        if len(found[problem.lane]) < _MOST:
            found[problem.lane].append(_annotation(problem))
    return [line for lines in found.values() for line in lines]


def _annotation(problem: Problem) -> str:
    lead = problem.lead
    about = f"{size_of([problem])}, {still_red(problem, lead.run)}"
    text = "\n".join([problem.headline, lead.why, str(lead.next_steps[0])])
    title = f"{VERDICT_WORDS[problem.verdict]} {lead.test[:150]} ({about})"
    file, line = lead.place
    return _command(problem.lane, text, file=file, line=str((file and line) or ""), title=title)


def _command(lane: Lane, text: str, **properties: str) -> str:
    given = ",".join(f"{k}={v.translate(_IN_PROPERTY)}" for k, v in properties.items() if v)
    line = f"::{_LEVELS[lane]} {given}::{text[:_LONGEST].translate(_IN_TEXT)}"
    return line.replace("##[", "# #[")  # the older spelling is obeyed anywhere in a line
