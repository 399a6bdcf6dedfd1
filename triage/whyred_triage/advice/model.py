"""The record of what to do about one failure."""

from __future__ import annotations

from msgspec import Struct

from whyred_triage.judgement import Step


class Advice(Struct, frozen=True):
    why: str
    brief_why: str
    brief_next: str
    steps: tuple[Step, ...]
    handoff: tuple[str, ...] = ()
