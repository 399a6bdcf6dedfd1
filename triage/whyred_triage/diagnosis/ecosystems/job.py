"""A job that failed outside its tests: the excerpt of its log, with the places that it names."""

from __future__ import annotations

import re

from whyred_store.readers.job_log.signs import MISHAPS, PLACE, STRONG, weight
from whyred_store.records import Case, Failure
from whyred_triage.diagnosis.ecosystem import Cue, Ecosystem, Log, Raised, forward
from whyred_triage.diagnosis.model import Frame

_CUES: dict[str, Cue] = {
    **dict.fromkeys(("out of disk", "out of memory", "killed", "cancelled"), "crash"),
    **dict.fromkeys(("checkout", "install"), "setup"),
    **dict.fromkeys(("compile", "lint"), "bug"),
    "timed out": "limit",
}
_LIBRARY = re.compile(
    r"(?:^|/)(?:node_modules|site-packages|vendor|third_party|\.cargo|\.travis|usr|_actions|gems)/"
)
_LABEL = re.compile(r"^\W*(?:##\[error\]|\[(?:ERROR|error)\]|npm (?:ERR!|error))\s*")


def _read(failure: Failure, case: Case) -> Log:
    frames = []
    # Where the disk or the time ran out is mere chance.
    lines = [] if failure.type in MISHAPS else failure.trace.split("\n")
    for line in sorted(lines, key=lambda line: line.strip() != failure.message):
        # A warning's place is not where it failed. rustc puts the place on a line of its own.
        if (place := PLACE.search(line)) and (
            weight(line) == STRONG or "warning" not in line.lower()
        ):
            path = forward(place[1])
            frames.append(Frame(path, int(place[2]), library=bool(_LIBRARY.search(path))))
    message = _LABEL.sub("", failure.message)
    cues = {_CUES[failure.type]} if failure.type in _CUES else set()
    return Log([Raised(failure.type.capitalize(), message, frames[::-1], cues)], runner=case.runner)


ECOSYSTEM = Ecosystem(read=_read)
