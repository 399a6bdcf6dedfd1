"""A verdict, or a whole run, as markdown to paste into a ticket or a chat."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from whyred_store.records import JOB
from whyred_store.runs import Run
from whyred_triage.checkout.model import Suspect
from whyred_triage.judgement import LANE_TITLES, LANES, Judgement, Problem, Step, Triage
from whyred_triage.proofs import Proof, statement
from whyred_triage.render.headline import base_line, headline, run_line, size_of, still_red
from whyred_triage.render.proof import effort, named, results, role
from whyred_triage.wording import short

_SPECIALS = re.compile(r"[\\`*\[\]<&~|$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d*)([#>+=.)-])")
_LIVE = r"(?i)@\w|[#!]\d|\bGH-\d|://|\bwww\."
_WIDEST, _TRACE_LINES = 160, 10
_MOST_TESTS_LISTED = 5
_MOST_SUSPECTS = 3


def escape(text: str) -> str:
    """Text that markdown shows as it is, on one line."""
    escaped = _SPECIALS.sub(r"\\\g<0>", " ".join(text.split()))
    return _BLOCK_START.sub(r"\1\\\2", escaped)


def code(text: str) -> str:
    text = " ".join(text.splitlines())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def inert(text: str) -> str:
    """Escaped, or as code if a forge would make a mention or link of it, or squeeze its spaces."""
    return code(text) if re.search(rf"{_LIVE}|\S  +\S", text) else escape(text)


def prose(text: str) -> str:
    """A sentence, with only those words as code that a forge would act on."""
    words = (_as_code(word) if re.search(_LIVE, word) else word for word in text.split())
    runs = groupby(words, key=lambda word: bool(re.search(_LIVE, word)))
    return " ".join(" ".join(run) if is_live else escape(" ".join(run)) for is_live, run in runs)


def _as_code(word: str) -> str:
    bare = word.rstrip(".,:;”")
    return code(bare) + word[len(bare) :]


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *(map(_cell, row) for row in rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _cell(text: str) -> str:
    shown = inert(text)
    return (
        shown.replace("|", r"\|") if shown.startswith("`") else shown
    )  # it ends a cell in code too


def run_link(run: Run) -> str:
    return f"<{run.url}>" if re.fullmatch(r"https?://[^\s<>]{1,280}", run.url) else ""


def trace_lines(judgement: Judgement, most: int) -> str:
    """The few lines of its log from the cause on, or else up to where it was raised."""
    if judgement.excerpt and judgement.classname == JOB:
        from whyred_store.readers.job_log.excerpt import cause
        from whyred_store.readers.job_log.signs import AFTERWORD

        lines = judgement.excerpt.split("\n")
        lines = [line for line in lines if not AFTERWORD.match(line)] or lines
        start = max(0, min(lines.index(cause(lines)) - 1, len(lines) - most))
        return "\n".join(line[:_WIDEST] for line in lines[start : start + most])
    diagnosis = judgement.diagnosis
    frames = [frame for frame in diagnosis.frames if not frame.library][-(most // 3) :]
    lines = [
        f"{frame.path}{f':{frame.line}' if frame.line else ''}"
        + (f" in {frame.function}" if frame.function else "")
        + (f"\n    {frame.source.strip()}" if frame.source else "")
        for frame in frames
    ]
    shown = "\n".join([*lines, diagnosis.error]).split("\n")
    return "\n".join([line[:_WIDEST] for line in shown if line.strip()][:most])


def verdict_markdown(judgement: Judgement) -> str:
    """One test's verdict, in the fixed shape."""
    steps = [f"{number}. {_step(step)}" for number, step in enumerate(judgement.next_steps, 1)]
    if judgement.handoff:
        steps.append(f"{len(steps) + 1}. Hand-off: {', '.join(map(code, judgement.handoff))}")
    others = [
        f"- {code(rule.verdict)} — {rule.rule}: {escape(rule.why_not)}"
        for rule in judgement.rules
        if not rule.fired
    ]
    blocks = [
        f"## Failure classification — {code(judgement.test)}",
        " · ".join(filter(None, (prose(run_line(judgement.run)), run_link(judgement.run)))),
        f"**Verdict:** {_verdict(judgement)}",
        f"**Confidence:** {judgement.confidence or 'none'}",
        "\n".join(["**Evidence:**", *(f"- {fact}" for fact in _evidence(judgement))]),
        *([fenced(trace)] if (trace := trace_lines(judgement, _TRACE_LINES)) else []),
        "\n".join(["**Recommended next step:**", *steps]),
        "\n".join(["**Not classified as:**", *others]),
        "**What whyred did NOT do:**\n- open an issue, re-run, bisect, quarantine or change code",
    ]
    return "\n\n".join(blocks) + "\n"


def proof_markdown(proof: Proof) -> str:
    facts = [f"- {label}: {inert(text)}" for label, text in named(proof)]
    if proof.remedy or proof.command:
        facts.append(f"- Next: {_step(Step(proof.remedy or 'To see it fail:', proof.command))}")
    rows = ((short(t.commit), results(t), role(t, proof), t.subject) for t in proof.trials)
    blocks = [
        f"## Proof — {code(proof.test)}",
        f"**Conclusion:** {proof.conclusion}, by {effort(proof)}",
        escape(statement(proof)),
        "\n".join(facts),
        table(("Commit", "Trials", "", "Subject"), rows).rstrip() if proof.trials else "",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def summary_markdown(triage: Triage) -> str:
    """A whole run, for a hand-over."""
    blocks = [f"# {triage.run.status}: {escape(headline(triage))}", escape(run_line(triage.run))]
    blocks[-1] += f" · {link}" if (link := run_link(triage.run)) else ""
    blocks += filter(None, [escape(base_line(triage)), escape(triage.assurance)])
    if triage.warnings:
        blocks.append("\n".join(f"- Warning: {escape(text)}" for text in triage.warnings))
    for lane in LANES:
        numbered = [(n, p) for n, p in enumerate(triage.problems, 1) if p.lane == lane]
        if numbered:
            tests = size_of(problem for _, problem in numbered)
            blocks.append(f"## {LANE_TITLES[lane].capitalize()} ({tests})")
            blocks.append("\n".join(_problem(n, problem, triage) for n, problem in numbered))
    if triage.fixed:
        blocks.append(f"Fixed: {listed(triage.fixed)}")
    if triage.passed_on_retry:
        names = listed([str(case.test) for case in triage.passed_on_retry])
        blocks.append(f"Passed only on a retry: {names}")
    return "\n\n".join(blocks) + "\n"


def _verdict(judgement: Judgement) -> str:
    if judgement.verdict == "flake-of-unknown-cause" and judgement.lasted:
        return f"{judgement.verdict} (a lasting failure: red for {judgement.lasted})"
    return judgement.refusal or judgement.verdict


def _evidence(judgement: Judgement) -> list[str]:
    """Each fact once: what the rule's conditions say is not said again as a signal."""
    fired, suspects = judgement.fired, list(judgement.suspects[:_MOST_SUSPECTS])
    facts = [f"{fired.rule if fired else 'No rule'}: {escape(judgement.why)}"]
    facts += [f"Note: {prose(line)}" for line in judgement.said]
    told = set()
    for each in fired.conditions if fired else ():
        fact = f"{fired and fired.rule}: {each.name} — {escape(each.evidence)}"
        if suspects and each.evidence == f"{short(suspects[0].commit)} {suspects[0].why}":
            first = suspects.pop(0)
            fact += f" ({_commit(first)}; {escape(first.tie_words)})"
            told.add("change_proximity")
        told |= {s.name for s in judgement.signals if s.summary.partition(";")[0] in each.evidence}
        facts.append(fact)
    facts += [f"{s.label}: {escape(s.summary)}" for s in judgement.signals if s.name not in told]
    facts += [
        f"Suspect: {short(s.commit)} {_commit(s)} — {escape(s.case_against)}" for s in suspects
    ]
    if proof := judgement.proof:
        tried = "; ".join(f"{short(each.commit)} {results(each)}" for each in proof.trials)
        facts.append(f"Proof: {proof.conclusion}, by {effort(proof)} — {tried}")
    facts += [f"Caveat: {escape(caveat)}" for caveat in judgement.caveats]
    kind = f"; kind: {judgement.kind}" if judgement.kind else ""
    return [*facts, f"Lane: {judgement.lane}{kind} — {escape(judgement.routing.fact)}"]


def _commit(suspect: Suspect) -> str:
    return f"{code(suspect.subject)} by {escape(suspect.author)}"


def _step(step: Step) -> str:
    return f"{escape(step.text)} {code(step.command)}" if step.command else escape(step.text)


def _problem(number: int, problem: Problem, triage: Triage) -> str:
    lead = problem.lead
    about = [size_of([problem]), still_red(problem, triage.run)]
    if problem.confidence:
        about.append(f"{problem.confidence} confidence")
    if problem.guessed:
        about.append(escape(problem.joined_by))
    indent = " " * len(f"{number}. ")
    return (
        f"{number}. **{problem.verdict}** ({', '.join(about)}): {code(problem.headline)}\n"
        f"{indent}- Why: {escape(lead.why)}\n"
        + "".join(f"{indent}- Note: {prose(line)}\n" for line in lead.said)
        + f"{indent}- Next: {_step(lead.next_steps[0])}\n"
        f"{indent}- Tests: {listed([failure.test for failure in problem.failures])}"
    )


def listed(names: Sequence[str], most: int = _MOST_TESTS_LISTED) -> str:
    rest = len(names) - most
    shown = ", ".join(map(code, names[:most]))
    return f"{shown} and {rest} more" if rest > 0 else shown
