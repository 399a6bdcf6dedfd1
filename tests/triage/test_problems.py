"""One cause is one problem, and separate causes stay apart."""

import json

import pytest

from console_driver import NARROW, console, inputs_of
from nightly import raised, refused, whyred, wrong

RESET = "ConnectionResetError: [Errno 104] Connection reset by peer"
SLOW = "httpx.ReadTimeout: timed out"
LOCKED = "sqlite3.OperationalError: database table is locked: ledger"
SEGFAULT = "RuntimeError: the helper died: segmentation fault"
QUOTING = "RuntimeError: cannot reuse the ledger after: database table is locked: ledger"
ABORTED = "psycopg.errors.InFailedSqlTransaction: current transaction is aborted"


def errors(**said):
    return {name: raised(error, name) for name, error in said.items()}


def no_route(host):
    return f"OSError: http://{host}/v1: no route to host"


def tonight(project, **results):
    """Each problem's lane and tests, its lead first."""
    project.touch_docs()
    project.night(**results)
    return [
        (problem.lane, *(each.name.removeprefix("test_") for each in problem.failures))
        for problem in project.triage().problems
    ]


def test_lost_and_unanswered_requests_are_part_of_an_outage(project):
    others = errors(stock=RESET, route=SLOW)
    [(lane, *tests)] = tonight(project, price=refused(), mail=refused("mail"), **others)
    assert (lane, len(tests)) == ("hand-off", 4)
    assert {each.kind for each in project.triage().failures} == {"ENVIRONMENT_ISSUE"}


def test_one_refusal_makes_no_outage_of_a_flake(project):
    project.flake(**errors(stock=RESET))
    rows = tonight(project, price=refused(), **errors(stock=RESET))
    assert rows == [("hand-off", "price"), ("can-wait", "stock")]


def test_a_test_whose_code_changed_is_no_part_of_an_outage(project):
    project.change("route")
    rows = tonight(project, price=refused(), mail=refused("mail"), **errors(route=SLOW))
    assert rows == [("needs-you", "route"), ("hand-off", "mail", "price")]


def test_two_hosts_are_two_outages(project):
    bank, post = no_route("bank.lan"), no_route("post.lan")
    rows = tonight(project, **errors(price=bank, stock=bank, mail=post, route=post))
    assert rows == [("hand-off", "mail", "route"), ("hand-off", "price", "stock")]
    assert project.triage().problems[0].joined_by == "one outage, of post.lan"


def test_a_slow_answer_from_another_host_is_no_part_of_an_outage(project):
    bank, slow = no_route("bank.lan"), "TimeoutError: http://post.lan/v1 timed out"
    rows = tonight(project, **errors(price=bank, stock=bank, mail=slow))
    assert rows == [("needs-you", "mail"), ("hand-off", "price", "stock")]


def test_the_test_under_which_the_server_fell_leads_and_cannot_wait(project):
    project.flake(**errors(stock=RESET))
    rows = tonight(project, price=refused(), mail=refused("mail"), **errors(stock=RESET))
    assert rows == [("hand-off", "stock", "mail", "price")]


@pytest.mark.parametrize(
    ("first", "then", "guessed"),
    [(LOCKED, QUOTING, False), (LOCKED, ABORTED, True), (SEGFAULT, no_route("bank.lan"), True)],
)
def test_a_flake_that_brings_others_down_leads_them_and_needs_you(project, first, then, guessed):
    project.flake(**errors(stock=first))
    rows = tonight(project, route=wrong(name="route"), **errors(stock=first, mail=then, price=then))
    assert rows == [("needs-you", "stock", "mail", "price"), ("needs-you", "route")]
    problem = project.triage().problems[0]
    assert problem.joined_by == "one cascade, from test_stock" + " (a guess)" * guessed
    assert "brought down 2 other tests" in problem.lead.why


def test_a_cascade_that_has_come_and_gone_whole_can_wait(project):
    both = errors(stock=LOCKED, mail=QUOTING)
    project.flake(**both)
    assert tonight(project, **both) == [("can-wait", "stock", "mail")]


def test_no_cause_is_picked_among_two_that_could_have_broken_it(project):
    rows = tonight(project, **errors(stock=LOCKED, route="KeyError: 1", mail=ABORTED))
    assert len(rows) == 3


def test_a_defect_with_its_own_tie_is_no_follower(project):
    project.flake(**errors(stock=LOCKED))
    project.change("price")
    rows = tonight(project, **errors(stock=LOCKED, price=QUOTING))
    assert rows == [("needs-you", "price"), ("can-wait", "stock")]


def test_what_a_tied_crash_brought_down_is_that_commits_problem(project):
    commit = project.change("stock")
    rows = tonight(project, mail=refused("mail"), **errors(stock=SEGFAULT))
    assert rows == [("needs-you", "stock", "mail")]
    [problem] = project.triage().problems
    assert problem.joined_by == "one suspect commit (a guess)"
    assert problem.lead.suspects[0].commit == commit


def test_a_tied_commit_joins_tests_that_are_too_new_for_a_verdict(fresh):
    fresh.night()
    fresh.commit("Halve", {f"app/{n}.py": f"def {n}():\n    return 0\n" for n in ("mail", "stock")})
    rows = tonight(fresh, **errors(mail="KeyError: 1", stock="IndexError: 2"))
    assert rows == [("needs-you", "mail", "stock")]


def test_a_problem_names_no_commit_that_its_tests_do_not(project):
    project.change("rounding")
    project.change("rounding")
    twin = {("tests.test_price", "test_price[2]"): wrong()}
    project.night(price=wrong(), cases=twin)
    [problem] = project.triage().problems
    assert (problem.lead.culprit, problem.joined_by) == (None, "one suspect commit")


def test_a_commit_that_is_not_tied_joins_nothing(fresh):
    cases = [(f"tests.test_{name}", f"test_{name}") for name in ("shop", "till")]
    fresh.commit("Add", {f"tests/{n}.py": f"def {n}():\n    assert ask()\n" for _, n in cases})
    fresh.nights(cases=dict.fromkeys(cases))
    commit = fresh.change("route")
    assert len(tonight(fresh, cases=dict.fromkeys(cases, "E   assert False"))) == 2
    suspects = [each.suspects[0] for each in fresh.triage().failures]
    assert [(each.commit, each.tie) for each in suspects] == [(commit, "")] * 2


def test_a_defect_with_no_tie_joins_its_first_suspects_problem_as_a_guess(fresh):
    hidden = "from app import route, stock\n\n\ndef test_mail():\n    assert eval(WHAT)\n"
    fresh.commit("Look it up", {"tests/test_mail.py": hidden})
    fresh.nights()
    commit = fresh.change("stock")
    fresh.change("route")
    fresh.night(stock=raised("KeyError: 1", "stock"), mail=wrong(name="mail"))
    [problem] = fresh.triage().problems
    assert [bool(each.suspects[0].tie) for each in problem.failures] == [True, False]
    assert problem.joined_by == f"one suspect commit, {commit[:7]} (a guess)"


def checked(words, file="checks"):
    return f"tests/{file}.py:4: in near\n    assert is_near\nE   AssertionError: {words}"


@pytest.mark.parametrize(
    ("other", "trace", "joined_by"),
    [
        (("maps.TileTest", "zooms"), checked("blurred", "eyes"), "one test class"),
        (("maps.PinTest", "draws"), checked("blurred", "eyes"), "one test name and error type"),
        (("maps.PinTest", "zooms"), checked("too far"), "one error at one line"),
        (("maps.PinTest", "zooms"), checked("blurred"), ""),
        (("charts.PieTest", "draws"), checked("blurred", "eyes"), ""),
    ],
)
def test_with_nothing_else_to_go_by_a_likeness_is_a_guess(fresh, other, trace, joined_by):
    fresh.night(cases={("maps.TileTest", "draws"): checked("too far"), other: trace})
    found = [problem.joined_by for problem in fresh.triage().problems]
    assert found == ([f"{joined_by} (a guess)"] if joined_by else ["", ""])


def test_tests_of_a_class_that_went_red_on_different_nights_stay_apart(fresh):
    first = {("maps.TileTest", "draws"): checked("too far")}
    fresh.night(cases=first)
    assert len(tonight(fresh, cases=first | {("maps.TileTest", "zooms"): checked("blurred")})) == 2


def test_proven_flakes_of_one_class_stay_apart(project):
    cases = {("maps.TileTest", name): checked(name) for name in ("draws", "zooms")}
    project.nights(cases=dict.fromkeys(cases))
    for results in (cases, dict.fromkeys(cases)) * 2:
        project.touch_docs()
        project.night(cases=results)
    assert tonight(project, cases=cases) == [("can-wait", "draws"), ("can-wait", "zooms")]


async def test_every_view_says_that_a_guess_is_one(fresh):
    fresh.night(cases={("maps.TileTest", name): checked(name) for name in ("draws", "zooms")})
    table, markdown, document = (
        whyred("classify", "runs", "--repo=repo", "--format", form, cwd=fresh.folder).stdout
        for form in ("table", "markdown", "json")
    )
    [problem] = json.loads(document)["problems"]
    assert all(
        "one test class (a guess)" in text for text in (table, markdown, problem["joined_by"])
    )
    async with console(inputs_of(fresh), NARROW) as ui:
        assert "guess" in ui.cursor
