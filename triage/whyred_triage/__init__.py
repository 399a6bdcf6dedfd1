"""whyred's Python API. Only the names listed here are public; `docs/api.md` describes them."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from whyred_store.errors import WhyredError as WhyredError
    from whyred_store.runs import Run as Run
    from whyred_triage.digest import Digest as Digest
    from whyred_triage.digest.render import digest_document as digest_document
    from whyred_triage.digest.render import digest_markdown as digest_markdown
    from whyred_triage.findings import Finding as Finding
    from whyred_triage.findings import Findings as Findings
    from whyred_triage.flaky import FlakyTest as FlakyTest
    from whyred_triage.judgement import Judgement as Judgement
    from whyred_triage.judgement import Problem as Problem
    from whyred_triage.judgement import Triage as Triage
    from whyred_triage.render.brief import brief_markdown as brief_markdown
    from whyred_triage.render.documents import triage_document as triage_document
    from whyred_triage.render.markdown import summary_markdown as summary_markdown
    from whyred_triage.render.markdown import trace_lines as trace_lines
    from whyred_triage.render.markdown import verdict_markdown as verdict_markdown
    from whyred_triage.workspace import Workspace as Workspace

_HOMES = {
    "Digest": "whyred_triage.digest",
    "Finding": "whyred_triage.findings",
    "Findings": "whyred_triage.findings",
    "FlakyTest": "whyred_triage.flaky",
    "Judgement": "whyred_triage.judgement",
    "Problem": "whyred_triage.judgement",
    "Run": "whyred_store.runs",
    "Triage": "whyred_triage.judgement",
    "WhyredError": "whyred_store.errors",
    "Workspace": "whyred_triage.workspace",
    "brief_markdown": "whyred_triage.render.brief",
    "digest_document": "whyred_triage.digest.render",
    "digest_markdown": "whyred_triage.digest.render",
    "summary_markdown": "whyred_triage.render.markdown",
    "trace_lines": "whyred_triage.render.markdown",
    "triage_document": "whyred_triage.render.documents",
    "verdict_markdown": "whyred_triage.render.markdown",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    # On first use, so that the console can paint before DuckDB is imported.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
