"""One test's verdict and its reasons, as lines of a given width, at three levels of detail."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text

from whyred.console.jobs import Source
from whyred.console.listing import TestRow
from whyred.console.panels.marks import ANSWERS, sparklines, step_text, verdict_word
from whyred.console.panels.proof import proof_panel, proof_strip
from whyred.console.panels.trace import browser, excerpt, place, trace
from whyred.console.text import (
    ACCENT,
    ASIDE,
    BAD,
    FAINT,
    STRONG,
    beside,
    fit,
    hanging,
    label,
    labelled,
    rule,
    styled,
    wrap,
)
from whyred_triage.checkout.model import Suspect
from whyred_triage.judgement import LANE_TITLES, VERDICT_WORDS, Judgement, RuleResult
from whyred_triage.render.headline import still_red
from whyred_triage.wording import count, short

_TWO_COLUMNS_FROM = 140
_PAIRED_FROM = 82


def brief(entry: TestRow, found: Judgement, width: int) -> list[Text]:
    """For a few rows: the most useful first."""
    lines = labelled("Why", found.why, width, 3) + _notes(found, width)
    lines += labelled("Next", step_text(found.next_steps[0]), width, 4)
    if suspect := found.culprit:
        lines += labelled("Suspect", _commit(suspect), width, 1)
    lines += proof_strip(found.proof, width) if found.proof else []
    lines += _error_in_short(found, width) + sparklines(found, width, marked=False)
    *first, final = (VERDICT_WORDS[each.verdict].lower() for each in found.rules if not each.fired)
    others = f"{', '.join(first)} or {final}"
    last = (
        labelled("Refused", found.refusal, width)
        if found.refusal
        else labelled("Not", others, width)
    )
    return lines + _remarks(entry, width) + last


def overview(entry: TestRow, width: int, height: int) -> list[Text]:
    """For the pane that follows the cursor."""
    if not (found := entry.judgement):
        return _retried(entry, width)
    left = width * 11 // 20 if width >= _TWO_COLUMNS_FROM else width
    lines = wrap(styled(verdict_line(found), "  ", _why(found)), left, 4)
    lines += _notes(found, left) + _steps(found, left, 3 if found.refusal else 1)
    if suspect := found.culprit:
        lines += labelled("Suspect", _commit(suspect), left, 1)
    lines += proof_strip(found.proof, left) if found.proof else []
    lines += _remarks(entry, left) + sparklines(found, left)
    reasons = _reasons(found, left)
    if left < width:
        return beside(lines + reasons, trace(entry, width - left - 3, most=10), left)
    failure = trace(entry, width, most=4, compact=True)
    # With no verdict, the trace is all that there is to go on.
    if found.refusal or len(lines) + len(failure) + len(reasons) <= height:
        return lines + failure + reasons
    return lines + _error_in_short(found, width) + reasons + failure


def dossier(
    entry: TestRow, width: int, finding: str, source: Source | None, *, unfolded: bool
) -> list[Text]:
    """Everything, with every condition of every rule."""
    if not (found := entry.judgement):
        return _retried(entry, width)
    left = width * 11 // 20 if width >= _TWO_COLUMNS_FROM else width
    right = width - left - 3 if left < width else width
    failure = [trace(entry, left, most=70, unfolded=unfolded)]
    failure += [browser(found.diagnosis.recording, left)]
    failure += [excerpt(source, left)] if source else []
    verdict = [
        *labelled("Test", found.test, left),
        *labelled("Verdict", styled(verdict_line(found), _standing(entry)), left),
        *labelled("Why", _why(found), left),
        *_notes(found, left),
        *_steps(found, left, len(found.next_steps)),
        *_remarks(entry, left),
        *_context(entry, left, finding),
    ]
    history = [rule("History", left, f"{count(len(found.history), 'run')}, newest right")]
    trials = proof_panel(found.proof, left) if found.proof else []
    story = _spaced(
        verdict, trials, history + sparklines(found, left), *failure, _suspects(found, left)
    )
    reasons = _spaced(_signals(found, right), _rules(found, right))
    return beside(story, reasons, left) if left < width else _spaced(story, reasons)


def verdict_line(found: Judgement) -> Text:
    confidence = f", {found.confidence} confidence" if found.confidence else ""
    fired = f" ({found.fired.rule})" if found.fired else ""
    return styled(verdict_word(found), (confidence, STRONG), (fired, FAINT))


def _why(found: Judgement) -> str:
    return f"{found.refusal}. {found.why}" if found.refusal else found.why


def _error_in_short(found: Judgement, width: int) -> list[Text]:
    own = [frame for frame in found.diagnosis.frames if not frame.library]
    message = styled((found.diagnosis.headline or "no log", BAD))
    for frame in own[-1:]:
        room = width - label("").cell_len - message.cell_len - 2
        places = (place(frame, width), styled((f"{frame.path}:{frame.line or 1}", ACCENT)))
        fitting = next((each for each in places if each.cell_len <= room), None)
        if not fitting:
            return labelled("Error", message, width, 2) + labelled(
                "", place(frame, width - 9), width, 1
            )
        message = styled(message, "  ", fitting)
    return labelled("Error", message, width, 2)


def _standing(entry: TestRow) -> str:
    assert entry.judgement
    assert entry.problem
    found = entry.judgement
    parts = (found.kind, LANE_TITLES[found.lane].lower(), still_red(entry.problem, entry.run))
    return "".join(f" · {part}" for part in parts if part)


def _steps(found: Judgement, width: int, most: int) -> list[Text]:
    steps = enumerate(map(step_text, found.next_steps[:most]))
    return [line for n, step in steps for line in labelled("Then" if n else "Next", step, width, 8)]


def _notes(found: Judgement, width: int) -> list[Text]:
    return [line for said in found.said for line in labelled("Note", (said, STRONG), width, 3)]


def _remarks(entry: TestRow, width: int) -> list[Text]:
    assert entry.judgement
    assert entry.problem
    lines: list[Text] = []
    if (recording := entry.judgement.diagnosis.recording) and recording.failed:
        lines += labelled("Request", (str(recording.failed), BAD), width, 2)
    if later := entry.problem.touched_since:
        news = f"{short(later)} has touched the suspect's files since; it may be fixed already"
        lines += labelled("Later", (news, STRONG), width)
    for caveat in entry.judgement.caveats:
        lines += labelled("Caveat", (caveat, ASIDE), width, 4)
    return lines


def _context(entry: TestRow, width: int, finding: str) -> list[Text]:
    assert entry.judgement
    assert entry.problem
    found, problem, files = entry.judgement, entry.problem, entry.case.attachments
    rows = {
        "Lane": f"{LANE_TITLES[found.lane].lower()}: {found.routing.fact}",
        "Finding": finding,
        "Grouped": problem.joined_by
        and f"{count(len(problem.failures), 'test')} share {problem.joined_by}",
        "Owners": ", ".join(found.owners),
        "Hand-off": ", ".join(found.handoff),
        "Attached": ", ".join(file.name for file in files) + " (t lists them)" if files else "",
    }
    return [line for name, row in rows.items() if row for line in labelled(name, row, width, 4)]


def _commit(suspect: Suspect) -> Text:
    return styled(
        (short(suspect.commit), ACCENT), f" {suspect.subject}", (f" by {suspect.author}", FAINT)
    )


def _suspects(found: Judgement, width: int) -> list[Text]:
    if not found.suspects:
        return []
    among = f" of {count(found.commits_in_range, 'commit')}" if found.commits_in_range else ""
    lines = [rule("Suspects", width, f"{len(found.suspects)}{among}, likeliest first")]
    for suspect in found.suspects[:10]:
        lines += wrap(_commit(suspect), width, 2) + hanging(" " * 8, suspect.case_against, width, 4)
    return lines


def _signals(found: Judgement, width: int) -> list[Text]:
    rows = (labelled(signal.label, signal.summary, width, 6) for signal in found.signals)
    return [rule("Signals", width), *(line for row in rows for line in row)]


def _rule_name(result: RuleResult) -> str:
    return f"{result.rule} {VERDICT_WORDS[result.verdict]}"


def _reasons(found: Judgement, width: int) -> list[Text]:
    """The signals and the rules that did not fire, side by side where they fit."""
    left = width * 27 // 50 if width >= _PAIRED_FROM else width
    right = width - left - 3 if left < width else width
    unfired = [rule("Rules that did not fire", right)]
    for result in found.rules:
        if not result.fired:
            unfired += hanging(fit((_rule_name(result), FAINT), 11), result.why_not, right, 4)
    signals = _signals(found, left)
    return beside(signals, unfired, left) if left < width else signals + unfired


def _rules(found: Judgement, width: int) -> list[Text]:
    lines = [rule("Rules", width, "in the order tried; each needs all its conditions")]
    for result in found.rules:
        outcome = "fired" if result.fired else "did not fire"
        if result.holds and not result.fired:
            outcome += f": {result.why_not}"
        name = (_rule_name(result), verdict_word(found)[1] if result.fired else STRONG)
        lines += wrap(styled(name, " ", (outcome, STRONG if result.fired else FAINT)), width)
        for each in result.conditions:
            fact = styled(f"{each.name}? ", (each.evidence, FAINT))
            lines += hanging(styled("  ", ANSWERS[each.state], " "), fact, width, 8)
    return lines


def _retried(entry: TestRow, width: int) -> list[Text]:
    attempts = f" on attempt {entry.case.attempts}" if entry.case.attempts > 1 else " on a retry"
    about = f"It failed, then passed{attempts}. It counts as passed, so it has no verdict."
    lines = labelled("Test", entry.test, width, 4) + labelled("Retried", about, width)
    return lines + (trace(entry, width, most=8) if entry.case.failures else [])


def _spaced(*sections: Sequence[Text]) -> list[Text]:
    return [line for section in sections if section for line in (Text(), *section)][1:]
