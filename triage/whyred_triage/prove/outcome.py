"""What one trial says of the failure in question: by its report, or else by its exit code."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from whyred_store.collector.execution import Ended
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.judgement import Judgement
from whyred_triage.proofs import TrialResult
from whyred_triage.prove.reading import read_result
from whyred_triage.settings import Settings

#: As for `git bisect run`, this says that a commit cannot be tried. The shell's own codes follow.
_SKIP = 125
_RAN_NONE = re.compile(
    r"(?i)\bno (?:tests?|examples)\b|(?<![\d.,])0 (?:tests|examples|passing|runs)\b"
)
_RAN_SOME = re.compile(r"(?i)\b[1-9]\d* (?:passed|passing|tests?|examples?|runs?)\b")


class Outcome(NamedTuple):
    result: TrialResult
    detail: str = ""
    #: Nothing shows that the failure is the one in question.
    blind: bool = False


def by_report(failure: Judgement, ended: Ended, settings: Settings) -> Outcome:
    then = failure.diagnosis

    def is_known(error: Diagnosis) -> bool:
        return then.mode is None or error.mode is None or error.is_like(then)

    # A pass on a retry began as a failure.
    cases = [
        replace(case, outcome="failed") if case.outcome == "retried" else case
        for case in ended.results.cases
    ]
    result, detail = read_result(
        failure.case, [failure.case.test], is_known, (cases, ended.gaps), settings
    )
    return {
        "reproduced": Outcome("failed", blind=then.mode is None),
        "passed": Outcome("passed"),
        "failed_differently": Outcome("unusable", f"It failed in another way: {detail}"),
        "not_run": Outcome("unusable", detail),
    }[result]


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
    return Outcome("failed", blind=not (error and error in output))
