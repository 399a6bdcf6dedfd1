"""A judgement's details follow it down the line."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from socket import SHUT_RDWR, socketpair
from threading import Event

import pytest
from msgspec.structs import replace

from nightly import Project, wrong
from whyred.console.line import ENDED, HUNG_UP, Line
from whyred.console.panels.marks import sparklines
from whyred_triage import triage_document


@pytest.fixture(scope="module")
def triage(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("line"))
    project.nights()
    project.change("price")
    cases = {("tests.test_price", f"test_price[{n}]"): wrong() for n in range(60)}
    project.nights(2, cases=cases, stock=wrong(name="stock"))
    return project.triage()


@pytest.fixture
def ends():
    """The two lines, a thread for the far one, and a socket with which to cut them."""
    near, far = socketpair()
    with (
        far.dup() as cord,
        ThreadPoolExecutor(1) as beside,
        closing(Line(near)) as console,
        closing(Line(far)) as engine,
    ):
        yield console, engine, beside, cord


def test_all_arrives_and_a_run_is_one_object_throughout(triage, ends):
    console, engine, beside, _ = ends
    beside.submit(lambda: [engine.send(triage), engine.send("next")])
    arrived = console.receive()
    assert console.receive() == "next"
    assert triage_document(arrived) == triage_document(triage)
    assert all(each.history[-1].run is arrived.run for each in arrived.failures)


def test_the_verdict_arrives_before_its_signals_are_worded(triage, ends):
    console, engine, beside, _ = ends
    gate, sent = Event(), triage.failures[0]
    signals = sent.signals
    beside.submit(engine.send, replace(sent, make_signals=lambda: gate.wait(30) and signals))
    arrived = console.receive()
    assert arrived.verdict == sent.verdict
    gate.set()
    beside.submit(console.finish)
    assert arrived.signals == signals


def test_an_error_in_the_wording_is_shown_in_its_place(triage, ends):
    console, engine, beside, _ = ends
    beside.submit(engine.send, replace(triage.failures[0], make_signals=lambda: 1 / 0))
    arrived = console.receive()
    console.finish()
    assert arrived.signals[0].summary.startswith("Unexpected error (ZeroDivisionError")
    assert "first red in run" in sparklines(arrived, 80)[0].plain


def test_nobody_waits_for_an_engine_that_has_ended(triage, ends):
    console, engine, beside, cord = ends
    dying = replace(triage.failures[0], make_signals=lambda: cord.shutdown(SHUT_RDWR))
    beside.submit(engine.send, dying)
    arrived = console.receive()
    with pytest.raises(HUNG_UP):
        console.receive()
    assert ([each.summary for each in arrived.signals], arrived.history) == ([ENDED], ())
