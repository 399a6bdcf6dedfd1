"""A judgement as cards of facts, in the order that the engine weighed them. The verdict is last."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from rich.text import Text

from whyred.console.listing import TestRow
from whyred.console.panels.evidence import verdict_line
from whyred.console.panels.marks import ANSWERS, RESULT_LEGEND, sparklines, step_text
from whyred.console.panels.proof import proof_panel
from whyred.console.panels.trace import error, trace
from whyred.console.text import STRONG, Part, styled, wrap
from whyred_triage.judgement import LANE_TITLES, Judgement, RuleResult, State
from whyred_triage.wording import count, short

STAGES = ("Failure", "Signals", "History", "Rules", "Suspects", "Verdict")
_LIKELIEST = ("defect", "environment-drift", "flaky-pre-incident")
_QUESTIONS = {
    "mode": "How did it fail?",
    "reproducibility": "Does it repeat?",
    "co_failure": "What else failed?",
    "time_of_day": "At one time of day?",
    "environment": "Did the environment change?",
    "change_proximity": "Did its code change?",
}


@dataclass(frozen=True)
class Fact:
    question: str
    #: Lays the answer out at a width.
    answer: Callable[[int], list[Text]]
    state: State | None = None
    #: Its lines are a chart or a trace, and must not be joined.
    is_drawn: bool = False

    @property
    def mark(self) -> Part:
        return ANSWERS[self.state] if self.state else "   "


@dataclass(frozen=True)
class Card:
    stage: str
    title: str
    facts: Sequence[Fact]
    intro: str = ""


def deciding_cards(entry: TestRow, found: Judgement) -> list[Card]:
    """Only what decides: the conditions of the rule that fired, or what stopped the likeliest."""
    failure, _, history, *_, suspects, verdict = cards(entry, found)
    if found.fired and found.verdict != "flake-of-unknown-cause":
        deciding = found.fired.conditions
    else:
        rivals = (rule for rule in found.rules if rule.verdict in _LIKELIEST)
        unmet = (next((c for c in r.conditions if c.state != "met"), None) for r in rivals)
        deciding = tuple(filter(None, unmet))
    facts = [_said(f"{each.name}?", each.evidence, each.state) for each in deciding]
    return [
        replace(
            failure, facts=[Fact("What broke?", partial(_error_and_frames, entry), is_drawn=True)]
        ),
        history,
        *([Card("Rules", "What decides?", facts)] if facts else []),
        *([replace(suspects, facts=suspects.facts[:1])] if found.suspects else []),
        verdict,
    ]


def cards(entry: TestRow, found: Judgement) -> list[Card]:
    failure = [Fact("What broke?", lambda width: error(entry, width, 8))]
    if found.diagnosis.frames:
        failure.append(Fact("Where?", partial(_frames, entry), is_drawn=True))
    signals = [_said(_QUESTIONS.get(s.name, s.label), s.summary) for s in found.signals]
    history = [Fact("How has it run?", partial(sparklines, found), is_drawn=True)]
    if proof := found.proof:
        question = "How did it do in trials?"
        history.append(Fact(question, lambda width: proof_panel(proof, width)[1:], is_drawn=True))
    runs = f"{count(len(found.history), 'run')}, newest right:  {RESULT_LEGEND}"
    return [
        Card("Failure", "What failed?", failure, found.test),
        Card("Signals", "What do the signals say?", signals),
        Card("History", "What is its record?", history, runs),
        *_rule_cards(found),
        Card("Suspects", "Which commits came near it?", _suspects(found)),
        Card("Verdict", "What would you call it?", [_said("Your call?", _PAUSE), *_verdict(found)]),
    ]


_PAUSE = "Agree on a verdict before the next key shows whyred's."


def _said(question: str, answer: Part, state: State | None = None) -> Fact:
    return Fact(question, lambda width: wrap(answer, width, 12), state)


def _frames(entry: TestRow, width: int) -> list[Text]:
    # The first of the trace's lines are its heading and the error, which has been shown.
    return trace(entry, width, most=1)[1 + len(error(entry, width, 1)) :][:12]


def _error_and_frames(entry: TestRow, width: int) -> list[Text]:
    return error(entry, width, 6) + _frames(entry, width)[:6]


def _rule_cards(found: Judgement) -> Iterator[Card]:
    before: RuleResult | None = None
    for result in found.rules:
        facts = [_said(f"{each.name}?", each.evidence, each.state) for each in result.conditions]
        needs = {1: "", 2: " It needs both"}.get(len(facts), f" It needs all {len(facts)}")
        intro = f"So far: {before.rule} did not fire, as {before.why_not}." if before else ""
        yield Card("Rules", f"Does {result.rule}, {result.verdict}, hold?{needs}", facts, intro)
        if result.fired:
            return
        before = result


def _suspects(found: Judgement) -> list[Fact]:
    facts = [
        _said(f"{short(each.commit)}, by {each.author}", f"“{each.subject}” {each.case_against}")
        for each in found.suspects[:3]
    ]
    return facts or [_said("Any suspect?", "No commit is suspected.")]


def _verdict(found: Judgement) -> list[Fact]:
    def answer(width: int) -> list[Text]:
        parts: list[Part] = [verdict_line(found), found.refusal, found.why]
        parts.append(f"{LANE_TITLES[found.lane].capitalize()}: {found.routing.fact}.")
        parts += [f"Note: {line}" for line in found.said]
        parts += [f"Caveat: {caveat}" for caveat in found.caveats]
        parts.append(styled(("Next: ", STRONG), step_text(found.next_steps[0])))
        return [line for part in parts if part for line in wrap(part, width, 12)]

    return [Fact("whyred's verdict", answer)]
