"""A proof: the range of commits as a line, with the trials on it."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text

from whyred.console.text import (
    ACCENT,
    ALERT,
    ASIDE,
    FAINT,
    GOOD,
    STRONG,
    fit,
    label,
    labelled,
    rule,
    styled,
)
from whyred_triage.proofs import Proof, Tally
from whyred_triage.render.proof import effort, named, results, role
from whyred_triage.wording import count, short

_LEGEND = "o passed  x failed  ~ both  ? unusable  · not tried"
#: The cells that a commit may take.
_WIDEST = 4


def proof_strip(proof: Proof, width: int) -> list[Text]:
    """The range from its start to the red commit, over a mark for what the proof points at."""
    start, end = short(proof.line[0]), short(proof.line[-1]) * (len(proof.line) > 1)
    room = max(1, width - label("").cell_len - len(start) - len(end) - 2)
    size = -(-len(proof.line) // room)
    groups = [proof.line[at : at + size] for at in range(0, len(proof.line), size)]
    gap = max(0, min(_WIDEST, room // len(groups)) - 1)
    tried = {each.commit: each for each in proof.trials}
    marks = (_mark([tried[sha] for sha in group if sha in tried]) for group in groups)
    line = styled(("─" * gap, FAINT)).join(map(styled, marks))
    lines = [styled(label("Proof"), (start, ACCENT), " ", line, " ", (end, ACCENT))]
    pointed = {proof.culprit.commit} if proof.culprit else set(proof.candidates)
    below = (" " * gap).join("^" if pointed.intersection(each) else " " for each in groups).rstrip()
    note = f"{'in question' if proof.candidates else proof.conclusion}, by {effort(proof)}"
    indent = label("").cell_len + len(start) + 1
    if below and indent + len(below) + 1 + len(note) <= width:
        return [*lines, styled(" " * indent, (below, STRONG), " ", (note, FAINT))]
    lines += [styled(" " * indent, (below, STRONG))] if below else []
    return lines + labelled("", (f"{'^ ' * bool(below)}{note}", FAINT), width)


def proof_panel(proof: Proof, width: int) -> list[Text]:
    commits = count(len(proof.line) - 1, "commit")
    lines = [rule("Trials", width, f"{commits}, newest right"), *proof_strip(proof, width)]
    lines += labelled("", (_LEGEND, FAINT), width)
    lines += [line for name, text in named(proof) for line in labelled(name, text, width, 4)]
    widest = max((len(results(each)) for each in proof.trials), default=0)
    for each in proof.trials:
        what = role(each, proof)
        start = styled(
            (short(each.commit), ACCENT), "  ", _mark([each]), " ", f"{results(each):<{widest}}  "
        )
        about = styled((f"{what}: " if what else "", STRONG), (each.detail or each.subject, FAINT))
        lines.append(fit(styled(start, about), width))
    return lines


def _mark(tallies: Sequence[Tally]) -> tuple[str, str]:
    passed, failed = any(each.passed for each in tallies), any(each.failed for each in tallies)
    if passed and failed:
        return "~", f"{STRONG} {ASIDE}"
    if passed or failed:
        return ("x", ALERT) if failed else ("o", f"{STRONG} {GOOD}")
    return ("?", ASIDE) if tallies else ("·", FAINT)
