"""A log is diagnosed once, and what is remembered is what reading it again would give."""

from unittest.mock import patch

import pytest
from msgspec import msgpack
from msgspec.structs import replace

from nightly import Project, raised
from whyred.demo import lay_out
from whyred_store.records import Case, Failure
from whyred_triage import Workspace, triage_document
from whyred_triage.checkout import memory
from whyred_triage.checkout.memory import Memory
from whyred_triage.diagnosis import reading
from whyred_triage.diagnosis.reading import diagnose
from whyred_triage.evidence.diagnoser import Diagnoser
from whyred_triage.settings import ModeRule, Settings

BOOM = Failure(message="boom")
CASE = Case("t", "test_pay", "failed", failures=(BOOM,))


def in_a_new_command(*cases, **settings):
    kept = Memory()
    diagnoses = Diagnoser(Settings(**settings), kept).diagnose(cases)
    kept.save()
    return diagnoses


@pytest.fixture
def logs_read(monkeypatch):
    traces, read = [], reading._read

    def counted(ecosystem, failure, case):
        traces.append(failure.trace)
        return read(ecosystem, failure, case)

    monkeypatch.setattr(reading, "_read", counted)
    return traces


def test_the_next_morning_only_the_new_log_is_read(tmp_path, logs_read):
    project = Project(tmp_path)
    project.nights()
    for request in range(3):
        project.nights(2)
        project.night(price=raised(f"OSError: request {request} was lost"))
    project.triage()
    assert len(logs_read) == 3
    project.night(price=raised("OSError: request 3 was lost"))
    project.triage()
    assert logs_read[3:] == [raised("OSError: request 3 was lost")]


def test_the_demo_is_judged_alike_from_the_cache(tmp_path, logs_read):
    def documents():
        with Workspace([tmp_path / "runs"], repo=tmp_path / "repo") as workspace:
            return list(map(triage_document, workspace.replay()))

    lay_out(tmp_path)
    first, read = documents(), len(logs_read)
    assert documents() == first
    assert len(logs_read) == read > 0


@pytest.mark.parametrize(
    "other",
    [
        {"classname": "u"},
        {"name": "test_refund"},
        {"runner": "jest"},
        {"file": "pay.go"},
        {"failures": (replace(BOOM, message="bang"),)},
        {"failures": (replace(BOOM, type="KeyError"),)},
        {"failures": (replace(BOOM, phase="setup"),)},
        {"failures": (replace(BOOM, trace=raised("KeyError: 1")),)},
    ],
)
def test_no_case_is_given_anothers_diagnosis(other):
    case = replace(CASE, **other)
    assert in_a_new_command(CASE) != in_a_new_command(case) == [diagnose(case, Settings())]


def test_a_new_rule_applies_to_logs_read_before():
    assert in_a_new_command(CASE)[0].mode != "network"
    assert in_a_new_command(CASE, modes=(ModeRule("boom", "network"),))[0].mode == "network"


def test_a_full_class_keeps_what_was_asked_for_last_time_and_first(logs_read):
    a, b, c = (replace(CASE, failures=(Failure(trace=trace),)) for trace in "abc")
    room_for_two = 2.5 * len(msgpack.encode(in_a_new_command(a)[0]))
    with patch.object(memory, "TABLE_BYTES", room_for_two):
        for cases in ([b], [a, b], [c, b, a], [c, b], [a]):
            in_a_new_command(*cases)
    assert logs_read == ["a", "b", "c", "a"]


@pytest.mark.parametrize("error", ["KeyError: 1", "ValueError: <Cart object at 0x{0}> is empty"])
def test_an_address_is_passed_over_only_where_it_does_not_show(error):
    trace = f"self = <Cart object at 0x{{0}}>\n\n>   pay()\nE   {error}\n\ncart.py:2: Error"
    cases = [replace(CASE, failures=(Failure(trace=trace.format(at)),)) for at in ("7f01", "7f02")]
    fresh = [diagnose(case, Settings()) for case in cases]
    assert in_a_new_command(*cases) == in_a_new_command(*cases) == fresh


def test_among_many_each_gets_its_own_whether_it_was_kept_or_not():
    errors = [(), (BOOM,), (Failure(), Failure(trace=raised("KeyError: 1")))]
    errors += [(Failure(trace=raised(f"OSError: request {n} was lost")),) for n in range(4)]
    cases = [replace(CASE, name=f"test_{n}", failures=errors[n % 7]) for n in range(350)]
    in_a_new_command(*cases[::3])
    assert in_a_new_command(*cases) == [diagnose(case, Settings()) for case in cases]
