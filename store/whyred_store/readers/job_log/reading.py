"""A CI job's log, or what a runner printed: its failed tests, and failures that are no test."""

from __future__ import annotations

import io
import json
from typing import IO

from whyred_store.readers.job_log.job import Job
from whyred_store.readers.job_log.services import facts_in, service_of
from whyred_store.readers.job_log.wrapping import unwrapped
from whyred_store.readers.report import NotAReportError, Report
from whyred_store.records import JobEnding

_PIECE = 2**20


def read(stream: IO[bytes], ending: JobEnding = "") -> Report:
    encoding = json.detect_encoding(stream.read(4))
    stream.seek(0)
    source = io.TextIOWrapper(stream, encoding, errors="replace", newline="\n")
    pieces = iter(lambda: source.read(_PIECE) + source.readline(_PIECE), "")
    head = next(pieces, "")
    service, jobs = service_of(head), dict[str, Job]()
    for name, step, text in unwrapped(head, pieces):
        if name not in jobs:
            jobs[name] = Job(name, service)
        jobs[name].feed(step, text)
    report = Report(facts=facts_in(head))
    # A file of several jobs has no one ending.
    told = [job.finish(report, ending if len(jobs) == 1 else "") for job in jobs.values()]
    if not (service.name or ending or any(told)):
        raise NotAReportError("it is no test report, and no log of a job or a test runner")
    return report
