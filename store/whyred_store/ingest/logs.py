"""Where job logs stand among reports: alone they are the run, and beside reports they fill gaps."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from whyred_store.ingest.discovery import Found, Route
from whyred_store.ingest.layouts import PAUSE, Run
from whyred_store.ingest.merging import ReadPart
from whyred_store.ingest.source import Part
from whyred_store.readers import Report
from whyred_store.readers.formats import LOG
from whyred_store.readers.job_log.signs import MISHAPS
from whyred_store.records import JOB, Case, split

#: How GitHub's archive of a run names each job's log. A folder beside it repeats its steps.
_NUMBERED_JOB = re.compile(r"-?\d+_(.+)\.txt")


def with_logs(
    found: Run, group: Callable[[Run], list[Run]], home: Callable[[Found], Route | None]
) -> tuple[list[Run], dict[Found, str]]:
    """The runs, and the legs of those logs that the layout must not give.

    `home` is the folder of the run.json that describes a file.
    """
    reports, logs = ([f for f in found if (f.kind == LOG) == is_log] for is_log in (False, True))
    if not logs:
        return group(reports), {}
    runs, logs = group(reports), _without_steps(logs)
    beside: list[tuple[Run, Found]] = []
    alone = []
    for log in logs:
        folder = home(log) or log.route[:-1]
        near = [run for run in runs if any(f.route[: len(folder)] == folder for f in run)]
        near = [run for run in (near or runs * log.is_named) if not _is_apart(log, run)]
        if len(near) == 1 and (log.is_named or log.is_wrapped):
            beside.append((near[0], log))
        # Among reports, a plain log is more likely an application's than the job's.
        elif log.is_named or (not near and (log.is_wrapped or home(log) or not reports)):
            alone.append(log)
    jobs = {
        log: job for log in alone if log.file.members and (job := _job_of(log)) and not home(log)
    }
    archives = split(jobs, lambda log: log.route[:-1])
    runs = group([*reports, *(log for log in alone if log not in jobs)]) + archives
    for reported, log in beside:
        next(run for run in runs if reported[0] in run).append(log)
    return runs, jobs | {log: "" for _, log in beside}


def _job_of(log: Found) -> str:
    named = _NUMBERED_JOB.fullmatch(log.route[-1])
    return named[1] if named else ""


def _without_steps(logs: Run) -> Run:
    folders = {(*log.route[:-1], _job_of(log)) for log in logs}
    return [log for log in logs if log.route[:-1] not in folders]


def _is_apart(log: Found, run: Run) -> bool:
    times = [found.time for found in run if found.time]
    return bool(log.time and times) and all(
        abs(time - log.time) > PAUSE for time in times if log.time
    )


def fills_gaps(log: Part, parts: Sequence[Part]) -> bool:
    reports = (part for part in parts if part.kind not in (LOG, ""))
    return log.kind == LOG and any(part.stated.variant == log.stated.variant for part in reports)


def keep_what_reports_lack(report: Report, loaded: Sequence[ReadPart]) -> None:
    cases = [case for each in loaded if each.part.kind != LOG for case in each.report.cases]
    titles = {_title(case) for case in cases if case.outcome in ("failed", "retried")}
    has_failed = any(case.outcome == "failed" for case in cases)

    def is_news(case: Case) -> bool:
        if case.classname == JOB:
            return not has_failed or case.failures[0].type in MISHAPS
        # An entry for a whole file is named in too many ways to be matched.
        return _title(case) not in titles and not (has_failed and case.failures[0].phase)

    report.cases, report.gaps = list(filter(is_news, report.cases)), []
    report.logs = [replace(each, vouches=(), passed=0, skipped=0) for each in report.logs]


def _title(case: Case) -> str:
    words = re.findall(r"\w+", re.split(r"[(\[]", case.name)[0])
    return words[-1] if words else case.name
