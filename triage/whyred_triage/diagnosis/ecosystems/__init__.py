"""Tells which ecosystem wrote a log. Each has a module here, imported when first met."""

from __future__ import annotations

import re
from functools import cache
from importlib import import_module

from whyred_store.records import JOB, Case, Failure
from whyred_store.runners import RUNNERS
from whyred_triage.diagnosis.ecosystem import Ecosystem
from whyred_triage.languages import MARKS, language_of

_BY_RUNNER = {name: each.language for each in RUNNERS for name in each.names.split()}


def ecosystem_of(failure: Failure, case: Case) -> Ecosystem:
    name = (
        (JOB if case.runner == JOB else "")
        or language_of(_BY_RUNNER.get(case.runner, "")).traces
        or _marked(failure.trace)
        or language_of(case.file.rpartition(".")[2]).traces
        or _marked(f"{failure.type} {failure.message}".lstrip())
        or language_of(case.classname.rpartition(".")[2]).traces
    )
    return _load(name or "other")


@cache
def _load(name: str) -> Ecosystem:
    ecosystem: Ecosystem = import_module(f"{__name__}.{name}").ECOSYSTEM
    return ecosystem


def _marked(text: str) -> str:
    return next((name for name, mark in MARKS if re.search(mark, text)), "")
