"""A judged run as plain text."""

from __future__ import annotations

from whyred.output import columns
from whyred_triage.judgement import (
    LANE_TITLES,
    LANES,
    VERDICT_WORDS,
    Judgement,
    Problem,
    Step,
    Triage,
)
from whyred_triage.proofs import Proof, statement
from whyred_triage.render.headline import base_line, headline, run_line, size_of, still_red
from whyred_triage.render.proof import effort, named, results, role
from whyred_triage.wording import short, some

_MOST_TESTS = 8


def run_table(triage: Triage) -> str:
    lines = [f"{triage.run.status}  {headline(triage)}", run_line(triage.run)]
    lines += filter(None, [base_line(triage), triage.assurance])
    for lane in LANES:
        numbered = [(n, p) for n, p in enumerate(triage.problems, 1) if p.lane == lane]
        if numbered:
            tests = size_of(problem for _, problem in numbered)
            lines += ["", f"{LANE_TITLES[lane]} · {tests}"]
            lines += [line for n, problem in numbered for line in _problem(n, problem, triage)]
    if triage.fixed:
        lines += ["", f"Fixed: {some(triage.fixed, _MOST_TESTS)}"]
    if triage.passed_on_retry:
        names = some([str(case.test) for case in triage.passed_on_retry], _MOST_TESTS)
        lines += ["", f"Passed only on a retry: {names}"]
    if refused := next((each for each in triage.failures if each.refusal), None):
        lines += [
            "",
            refused.refusal,
            *(f"  {step}" for step in refused.next_steps if _gets_history(step.command)),
        ]
    return "\n".join(lines)


def verdict_table(judgement: Judgement) -> str:
    """One test, with its signals and the rules that did not fire."""
    about = [f"{judgement.confidence} confidence" if judgement.confidence else "", judgement.kind]
    verdict = ", ".join(filter(None, [judgement.refusal or judgement.verdict, *about]))
    rows = [
        ("Verdict", f"{verdict}; lane {judgement.lane}"),
        ("Lane", judgement.routing.fact),
        ("Why", judgement.why),
        *(("Note", line) for line in judgement.said),
        ("Error", judgement.diagnosis.headline or "no log"),
        *(("Caveat", caveat) for caveat in judgement.caveats),
        *((signal.label, signal.summary) for signal in judgement.signals),
        *(
            ("Suspect", f"{short(s.commit)} {s.subject}: {s.case_against}")
            for s in judgement.suspects[:3]
        ),
        *((f"Not {r.rule}", f"{r.verdict}: {r.why_not}") for r in judgement.rules if not r.fired),
        *(("Next", str(step)) for step in judgement.next_steps),
    ]
    return columns(("Test", judgement.test), rows)


def proof_table(proof: Proof) -> str:
    rows = [("Why", statement(proof)), *named(proof)]
    if proof.remedy or proof.command:
        rows.append(("Next", f"{proof.remedy or 'To see it fail:'} {proof.command}".strip()))
    tried = [(short(t.commit), results(t), role(t, proof), t.subject) for t in proof.trials]
    trials = columns(tried[0], tried[1:]).splitlines() if tried else []
    return "\n".join(
        [
            f"{proof.conclusion.upper()}  {proof.test}  ({effort(proof)})",
            *(f"  {label:<7}  {text}" for label, text in rows),
            *(f"  {'' if at else 'Trials':<7}  {line}" for at, line in enumerate(trials)),
        ]
    )


def _problem(number: int, problem: Problem, triage: Triage) -> list[str]:
    lead, size = problem.lead, len(problem.failures)
    word = VERDICT_WORDS[problem.verdict]
    about = f"{size_of([problem])}, {still_red(problem, triage.run)}"
    about += f", {problem.joined_by}" if problem.guessed else ""
    names = [failure.test for failure in problem.failures[:_MOST_TESTS]]
    if size > _MOST_TESTS:
        names.append(f"and {size - _MOST_TESTS:,} more")
    return [
        f"{number:>3}  {word:<7}  {problem.confidence or '-':<6}  {problem.headline}  ({about})",
        f"     Why      {lead.why}",
        *(f"     Note     {line}" for line in lead.said),
        f"     Next     {lead.next_steps[0]}",
        *(f"     Then     {step}" for step in lead.next_steps[1:2] if _proves(step, lead)),
        *(f"     {'' if at else 'Tests':<7}  {name}" for at, name in enumerate(names)),
    ]


def _proves(step: Step, lead: Judgement) -> bool:
    """With no verdict, the experiment matters as much as the suspect."""
    return bool(lead.refusal) and step.command.startswith("whyred prove")


def _gets_history(command: str) -> bool:
    return command.startswith(("whyred import", "whyred pull"))
