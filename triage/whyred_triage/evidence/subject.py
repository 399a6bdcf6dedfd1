"""A failure under examination, before its history is read."""

from __future__ import annotations

from msgspec import Struct

from whyred_store.log.schema import FailureRow
from whyred_triage.checkout.model import Reach
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.evidence.timeline import Identity


class Subject(Struct, frozen=True, eq=False):
    case: FailureRow
    diagnosis: Diagnosis
    reach: Reach

    @property
    def identity(self) -> Identity:
        return Identity(self.case.key)

    @property
    def home(self) -> str:
        """Its file, or the nearest thing to one. Tests with different homes are unrelated."""
        return self.reach.test_file or self.case.file or self.case.classname
