"""What an error says of a connection. None of it enters a signature."""

from __future__ import annotations

import re
from functools import lru_cache

from whyred_triage.diagnosis import wording
from whyred_triage.diagnosis.ecosystem import Cue, Raised
from whyred_triage.diagnosis.symptoms import QUOTED, Symptoms

_LINE_LIMIT = 800
_NESTED = re.compile(wording.NESTED)
_LOST = re.compile(wording.LOST)
_ANSWERED = re.compile(wording.ANSWERED)
_CLIENT = re.compile(wording.CLIENT)
_HOST = re.compile(wording.HOST)


def first_line(error: Raised) -> str:
    return error.message[:_LINE_LIMIT].partition("\n")[0]


def nested_cues(symptoms: Symptoms) -> frozenset[Cue]:
    """The outage that an error quoted in the message shows, where the report kept no chain."""
    if symptoms.cues & {"assertion", "limit"}:
        return frozenset()
    return _nested_cues(first_line(symptoms.root.error))


@lru_cache(256)
def _nested_cues(line: str) -> frozenset[Cue]:
    if not (at := _NESTED.search(QUOTED.sub("", line))):
        return frozenset()
    nested = line[max(0, line.find(at[0])) :]
    return (wording.TYPES.cues(nested) | wording.ERRORS.cues(nested.lower())) & {"outage"}


def is_cut_off(symptoms: Symptoms) -> bool:
    error, cues = symptoms.root.error, symptoms.cues
    if "outage" in cues:
        return True
    said = f"{error.type}: {first_line(error)}".lower()
    if cues & {"assertion", "bug", "limit", "crash"} or _ANSWERED.search(said):
        return False
    if "timeout" in cues and cues.isdisjoint(("network", "wait", "expiry")):
        inner = [frame.path.lower() for frame in symptoms.frames[-1:] if frame.library]
        return any(map(_CLIENT.search, [said, *inner]))
    return "network" in cues or bool(_LOST.search(said))


def host_of(chain: list[Raised]) -> str:
    """A socket's own error names no host, but the client's error around it often does."""
    found = (_HOST.search(first_line(error)) for error in chain)
    return next((each[1] for each in found if each), "")
