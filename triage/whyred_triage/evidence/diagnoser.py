"""Diagnosing each log once, however many nights print it or look back at it."""

from __future__ import annotations

import re

from msgspec import json

from whyred_store.records import Case, digest, digest_bytes
from whyred_triage.checkout.memory import Memory
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.diagnosis.reading import diagnose
from whyred_triage.settings import Settings

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]++>")


class Diagnoser:
    def __init__(self, settings: Settings, memory: Memory) -> None:
        self._settings, self._memory = settings, memory
        self._stamp = digest_bytes(json.encode(settings))
        self._known: dict[int, Diagnosis] = {}

    def diagnose(self, case: Case) -> Diagnosis:
        """Night after night, a broken test mostly fails in the same words, but for addresses."""
        errors = [
            (each.type, each.phase, each.message, _ADDRESS.sub(" at 0x>", each.trace))
            for each in case.failures
        ]
        words = hash((case.classname, case.name, case.file, case.runner, *errors))
        known = self._known.get(words)
        if not known or any(
            " at 0x" in text for text in (known.message, *(frame.source for frame in known.frames))
        ):
            known = self._known[words] = self._recall(case)
        return known

    def _recall(self, case: Case) -> Diagnosis:
        """From the user's cache, by a digest of the exact text: `hash` differs by process."""
        texts = (text for f in case.failures for text in (f.type, f.phase, f.message, f.trace))
        key = digest(case.name, case.file, case.runner, *texts)
        group = f"{self._stamp} {case.classname}"
        return self._memory.recall(diagnose, group, key, lambda: diagnose(case, self._settings))
