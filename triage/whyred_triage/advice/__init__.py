"""What to tell the engineer: why the verdict, what to do next, and whom to hand it to."""

from whyred_triage.advice.adviser import Adviser, refusal

__all__ = ["Adviser", "refusal"]
