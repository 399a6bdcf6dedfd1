"""Findings as JSON. Fields may be added, and never renamed or removed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from whyred_triage.findings.model import Aside, Exhibits, Finding, Move, Ticket, Verification
from whyred_triage.render.documents import SCHEMA


def findings_document(findings: list[dict[str, Any]], apart: Sequence[Aside]) -> dict[str, Any]:
    return {"schema": SCHEMA, "findings": findings, "apart": list(map(asdict, apart))}


def finding_document(finding: Finding, evidence: Exhibits | None = None) -> dict[str, Any]:
    document = {
        "id": finding.id,
        "status": finding.status,
        "severity": finding.severity,
        "title": finding.title,
        "category": finding.category,
        "place": finding.place,
        "cluster": finding.cluster,
        "fingerprints": finding.fingerprints,
        "suspect": finding.suspect or None,
        "proof": finding.proof or None,
        "provisional": finding.provisional,
        "held": finding.held or None,
        "withdrawn": finding.withdrawn or None,
        "passing_since": finding.passing_since.label if finding.passing_since else None,
        "returned_from": finding.returned_from or None,
        "observations": [
            {
                "run": each.run.id,
                "attempt": each.run.attempt,
                "classname": each.test.classname,
                "name": each.test.name,
                "variant": each.test.variant,
            }
            for each in finding.observations
        ],
        "moves": list(map(_dated, finding.moves)),
        "verifications": list(map(_dated, finding.verifications)),
        "ticket": _dated(finding.ticket) if finding.ticket else None,
    }
    return {**document, "evidence": _evidence(evidence)} if evidence else document


def _evidence(evidence: Exhibits) -> dict[str, Any]:
    return {
        "error": evidence.error,
        "request": evidence.request or None,
        "response": evidence.response or None,
        "attachments": [
            {"kind": each.kind, "name": each.name, "path": str(each.path) if each.path else None}
            for each in evidence.exhibits
        ],
        "steps": list(map(str, evidence.steps)),
    }


def _dated(record: Move | Verification | Ticket) -> dict[str, Any]:
    return {**asdict(record), "at": f"{record.at:%Y-%m-%dT%H:%M:%SZ}"}
