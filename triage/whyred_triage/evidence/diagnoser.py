"""Diagnosing each log once, however many nights print it or look back at it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec import json

from whyred_store.records import Case, digest, digest_bytes
from whyred_triage.checkout.memory import Memory
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.diagnosis.reading import diagnose, diagnose_all
from whyred_triage.settings import Settings

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]++>")


class Diagnoser:
    def __init__(self, settings: Settings, memory: Memory) -> None:
        self._settings, self._memory = settings, memory
        self._stamp = digest_bytes(json.encode(settings))
        self._known: dict[int, Diagnosis] = {}

    def diagnose(self, cases: Sequence[Case]) -> list[Diagnosis]:
        """Night after night, a broken test mostly fails in the same words, but for addresses."""
        pairs = list(zip(map(_words, cases), cases, strict=True))
        new = {words: case for words, case in pairs if words not in self._known}
        self._known.update(zip(new, self._recall([*new.values()]), strict=True))
        return [
            self._recall([case])[0]
            if new.get(words) is not case and _shows_address(self._known[words])
            else self._known[words]
            for words, case in pairs
        ]

    def _recall(self, cases: Sequence[Case]) -> list[Diagnosis]:
        places = list(map(self._place, cases))
        found = [self._memory.recall(diagnose, *place) for place in places]
        lacking = [case for case, known in zip(cases, found, strict=True) if not known]
        made = diagnose_all(lacking, self._settings)
        diagnoses = [known or next(made) for known in found]
        for place, diagnosis in zip(places, diagnoses, strict=True):
            self._memory.keep(diagnose, *place, diagnosis)
        return diagnoses

    def _place(self, case: Case) -> tuple[str, int]:
        """In the user's cache, by a digest of the exact text: `hash` differs by process."""
        texts = [text for f in case.failures for text in (f.type, f.phase, f.message, f.trace)]
        return f"{self._stamp} {case.classname}", digest(case.name, case.file, case.runner, *texts)


def _words(case: Case) -> int:
    errors = [(f.type, f.phase, f.message, _ADDRESS.sub(" at 0x>", f.trace)) for f in case.failures]
    return hash((case.classname, case.name, case.file, case.runner, *errors))


def _shows_address(diagnosis: Diagnosis) -> bool:
    return " at 0x" in diagnosis.message or any(" at 0x" in f.source for f in diagnosis.frames)
