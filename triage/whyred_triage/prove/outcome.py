"""What one trial says of the failure in question: by its report, or else by its exit code."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from whyred_store.collector.execution import Ended
from whyred_store.records import JOB, Case
from whyred_triage.checkout.testfile import bare_name
from whyred_triage.diagnosis.digests import exact_words
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.judgement import Judgement
from whyred_triage.proofs import TrialResult
from whyred_triage.prove.reading import read_result
from whyred_triage.settings import Settings

ANOTHER_WAY = "It failed in another way"
#: As for `git bisect run`, this says that a commit cannot be tried. The shell's own codes follow.
_SKIP = 125
_RAN_NONE = re.compile(
    r"(?i)\bno (?:tests?|examples)\b|(?<![\d.,])0 (?:tests|examples|passing|runs)\b"
)
_RAN_SOME = re.compile(r"(?i)\b[1-9]\d* (?:passed|passing|tests?|examples?|runs?)\b")


class Outcome(NamedTuple):
    result: TrialResult
    detail: str = ""
    #: As a `Trial`'s.
    clues: tuple[str, ...] = ()
    words: str = ""


def by_report(
    failure: Judgement, reported: tuple[Sequence[Case], Sequence[str]], settings: Settings
) -> Outcome:
    """`reported` holds a trial's cases and its gaps."""
    then, seen = failure.diagnosis, []

    def is_known(error: Diagnosis) -> bool:
        seen.append(error)
        return then.mode is None or error.mode is None or error.is_like(then)

    # A pass on a retry began as a failure.
    cases = [replace(c, outcome="failed") if c.outcome == "retried" else c for c in reported[0]]
    result, detail = read_result(
        failure.case, [failure.case.test], is_known, (cases, reported[1]), settings
    )
    if result == "reproduced":
        clues = ("name", "error") if then.mode else ("name",)
        return Outcome(
            "failed", "", clues, exact_words(seen[-1]) if then.mode and seen[-1].mode else ""
        )
    if result == "passed":
        return Outcome("passed")
    is_other = result == "failed_differently"
    return Outcome("unusable", f"{ANOTHER_WAY}: {detail}" if is_other else detail)


def by_exit_code(failure: Judgement, ended: Ended, log: Path) -> Outcome:
    code, output = ended.exit_code, log.read_text(errors="replace")
    if code == 0 and _RAN_NONE.search(output) and not _RAN_SOME.search(output):
        return Outcome("unusable", "It says that it ran no test.")
    if code == 0:
        return Outcome("passed")
    is_crash = code is not None and not 0 < code < 128
    if code is None or _SKIP <= code < 128 or (is_crash and failure.mode != "crash"):
        return Outcome("unusable", f"It ended with exit code {code}.")
    error = failure.diagnosis.message.strip().partition("\n")[0][:80]
    name = "" if failure.classname == JOB else bare_name(failure.case)
    clues = {
        "error": error and error in output,
        # A module or a file may have the test's name too.
        "name": name and re.search(rf"(?<!\w){re.escape(name)}(?![\w/]|\.\w)", output),
    }
    return Outcome("failed", clues=tuple(clue for clue in clues if clues[clue]))
