"""The JSON that programs rely on. Fields may be added, and never renamed or removed."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import lru_cache
from typing import Any

from msgspec.structs import asdict

from whyred_store.runs import Run
from whyred_triage.judgement import Judgement, Problem, RuleResult, Triage
from whyred_triage.notes import Dismissal, Note
from whyred_triage.render.proof import proof_document

SCHEMA = 1


def stamp(time: datetime) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def run_document(run: Run) -> dict[str, Any]:
    return {
        "id": run.id,
        "attempt": run.attempt,
        "suite": run.suite,
        "commit": run.commit,
        "head": run.head,
        "base": run.base,
        "branch": run.branch,
        "started_at": stamp(run.started_at),
        "url": run.url,
        "failed": run.failed,
        "passed": run.passed,
        "skipped": run.skipped,
        "complete": run.complete,
    }


def triage_document(triage: Triage) -> dict[str, Any]:
    """What `whyred classify --format json` prints."""
    return _document(triage, [_failure(each, _rules) for each in triage.failures])


def lazy_document(triage: Triage) -> dict[str, Any]:
    """The same with an iterator of failures, since each takes many times the room of its text."""
    shared = lru_cache(256)(_rules)  # tests that broke together have the same
    return _document(triage, (_failure(each, shared) for each in triage.failures))


def _document(triage: Triage, failures: Iterable[dict[str, Any]]) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "warnings": list(triage.warnings),
        "run": run_document(triage.run),
        "base": run_document(triage.base) if triage.base else None,
        "fixed": list(triage.fixed),
        "assurance": triage.assurance or None,
        "passed_on_retry": [str(case.test) for case in triage.passed_on_retry],
        "problems": list(map(_problem, triage.problems)),
        "failures": failures,
    }


def notes_document(notes: Iterable[Note]) -> list[dict[str, Any]]:
    return list(map(said_document, notes))


def said_document(record: Note | Dismissal) -> dict[str, Any]:
    return asdict(record) | {"at": stamp(record.at)}


def _problem(problem: Problem) -> dict[str, Any]:
    return {
        "id": problem.id,
        "verdict": problem.verdict,
        "lane": problem.lane,
        "origin": problem.origin,
        "headline": problem.headline,
        "joined_by": problem.joined_by,
        "tests": [failure.test for failure in problem.failures],
    }


def _failure(
    judgement: Judgement, rules: Callable[[tuple[RuleResult, ...]], object]
) -> dict[str, Any]:
    rename = judgement.rename
    return {
        "test": judgement.test,
        "classname": judgement.classname,
        "name": judgement.name,
        "variant": judgement.variant,
        "verdict": judgement.verdict,
        "confidence": judgement.confidence,
        "lane": judgement.lane,
        "lane_why": judgement.routing.fact,
        "origin": judgement.origin,
        "kind": judgement.kind,
        "mode": judgement.mode,
        "pattern": judgement.pattern,
        "signature": judgement.signature,
        "problem": judgement.problem,
        "why": f"{judgement.refusal}. {judgement.why}" if judgement.refusal else judgement.why,
        "excerpt": judgement.excerpt or None,
        "caveats": list(judgement.caveats),
        "rename": {"old": rename.old, "new": rename.new} if rename else None,
        "packages": [{"name": p.name, "old": p.old, "new": p.new} for p in judgement.packages],
        "signals": {s.name: {"summary": s.summary, **s.facts} for s in judgement.make_signals()},
        "next_steps": list(map(str, judgement.next_steps)),
        "commands": [{"purpose": c.purpose, "argv": list(c.argv)} for c in judgement.commands],
        "notes": notes_document(judgement.notes),
        "dismissal": said_document(judgement.dismissal) if judgement.dismissal else None,
        "handoff": list(judgement.handoff),
        "culprit": judgement.culprit.commit if judgement.culprit else None,
        "proof": proof_document(judgement.proof) if judgement.proof else None,
        "suspects": [
            {
                "commit": suspect.commit,
                "files": list(suspect.files),
                "why": suspect.why,
                "tie": suspect.tie,
                "share": round(suspect.share, 3),
                "author": suspect.author,
                "subject": suspect.subject,
                "owners": list(suspect.owners),
            }
            for suspect in judgement.suspects
        ],
        "rules": rules(judgement.rules),
    }


def _rules(rules: tuple[RuleResult, ...]) -> list[dict[str, Any]]:
    return [
        {
            "rule": rule.rule,
            "verdict": rule.verdict,
            "fired": rule.fired,
            "conditions": list(map(asdict, rule.conditions)),
        }
        for rule in rules
    ]
