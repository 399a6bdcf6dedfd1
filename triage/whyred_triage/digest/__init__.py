"""The hand-over: what a stretch of days did to a branch."""

from whyred_triage.digest.making import make_digest
from whyred_triage.digest.model import Digest

__all__ = ["Digest", "make_digest"]
