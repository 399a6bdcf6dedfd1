"""The issue trackers that a finding can be filed to."""

from __future__ import annotations

from whyred_triage.findings.trackers.access import TrackerSettings
from whyred_triage.findings.trackers.jira import Jira
from whyred_triage.findings.trackers.linear import Linear
from whyred_triage.findings.trackers.tracker import Tracker

_TRACKERS: dict[str, type[Tracker]] = {"jira": Jira, "linear": Linear}


def connect(name: str) -> Tracker:
    """Reads the user's settings for it. Nothing is sent yet."""
    return _TRACKERS[name](TrackerSettings(name))
