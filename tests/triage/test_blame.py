"""Which commit is named, and when none is."""

import os
import shutil
from collections import Counter

import pytest

from given import DIRECT, TRACED_FUNCTION, suspect
from nightly import raised, wrong
from whyred_triage import summary_markdown, verdict_markdown
from whyred_triage.evidence.vote import vote


def ranking(closeness=DIRECT, **shares):
    kinds = [closeness, *[DIRECT] * len(shares)]
    return [
        suspect(kind, commit=c, share=s)
        for kind, (c, s) in zip(kinds, shares.items(), strict=False)
    ]


@pytest.mark.parametrize("name", ["test_rates", "test_rates[rates.csv]"])
def test_a_data_file_that_the_test_names_rivals_the_code_that_it_calls(fresh, name):
    code = (
        "from app.price import price\n\n\ndef test_rates():\n"
        "    assert price() == len(load('rates.csv'))\n\n\nOLD = 'old_rates.csv'\n"
    )
    files = {"tests/rates.csv": "a,1\n", "tests/old_rates.csv": "a,1\n"}
    fresh.commit("Add", {"tests/test_rates.py": code, **files})
    fresh.nights(cases={("tests.test_rates", name): None})
    data = fresh.commit("Raise", {"tests/rates.csv": "a,2\n"})
    other = fresh.commit("Raise the old", {"tests/old_rates.csv": "a,2\n"})
    called = fresh.commit("Round", {"app/rounding.py": "def nearest(value):\n    return 2\n"})
    fresh.night(cases={("tests.test_rates", name): "E   assert 1 == 2"})
    found = fresh.judge(name)
    ties = {each.commit: each.tie for each in found.suspects}
    assert (ties[data], ties[other]) == ("the test names rates.csv", "")
    assert list(ties) == [data, called, other]


def test_a_called_function_is_named_with_its_path(project):
    culprit = project.change("rounding")
    project.change("mail")
    project.nights(2, price=wrong())
    found = project.judge()
    assert (found.culprit.commit, found.confidence) == (culprit, "high")
    assert "tie: test\\_price → price → nearest".replace("\\_", "_") in verdict_markdown(found)


def test_two_like_suspects_are_one_of_two_and_no_owner_is_named(project):
    first, second = project.change("price"), project.change("price")
    project.night(price=wrong())
    found = project.judge()
    assert (found.verdict, found.confidence, found.culprit) == ("defect", "low", None)
    assert {each.commit for each in found.suspects} == {first, second}
    told = f"{found.why} {found.brief_why} {found.brief_next} {[s.text for s in found.next_steps]}"
    assert told.count("one of 2 commits") == 4
    assert not any(
        word in f"{told} {found.handoff}" for word in (first[:7], second[:7], "@billing")
    )
    with project.open() as workspace:
        assert [finding.suspect for finding in workspace.findings()] == [""]


def test_a_change_that_a_black_box_test_may_run_is_no_tie(fresh):
    fresh.commit(
        "Drive it from outside", {"tests/test_price.py": "def test_price():\n    get('/')\n"}
    )
    fresh.nights()
    fresh.change("mail")
    fresh.night(price=wrong())
    found = fresh.judge()
    assert (found.confidence, found.culprit, found.suspects[0].tie) == ("low", None, "")


def test_a_removed_import_and_an_edit_beside_the_test_lose_to_the_called_code(fresh):
    price = (fresh.repo.path / "app/price.py").read_text()
    fresh.commit("Import more", {"app/price.py": f"from app.mail import mail\n{price}"})
    fresh.nights()
    culprit = fresh.change("rounding")
    fresh.commit("Drop an import", {"app/price.py": price})
    test = (fresh.repo.path / "tests/test_price.py").read_text()
    fresh.commit("Share a value", {"tests/test_price.py": f"{test}\nprint(1)\n"})
    fresh.night(price=wrong())
    assert fresh.judge().culprit.commit == culprit


def test_a_suspect_is_shown_on_day_one(fresh):
    fresh.night()
    culprit = fresh.change("price")
    fresh.night(price=raised("KeyError: 'x'"))
    triage = fresh.triage()
    assert triage.failures[0].verdict == "INSUFFICIENT_HISTORY"
    assert culprit[:7] in summary_markdown(triage)


def test_none_is_made_up_with_no_green_run(fresh):
    for _ in range(9):
        fresh.change("price")
        fresh.night(price=wrong())
    found = fresh.judge()
    assert (found.suspects, found.lane) == ((), "needs-you")


def test_other_failures_settle_a_close_call_but_not_a_clear_one():
    others = [ranking(b=1)] * 50
    assert vote([ranking(a=0.6, b=0.4), *others])[0][0].commit == "b"
    assert vote([ranking(a=0.95, b=0.05), *others])[0][0].commit == "a"


def test_other_failures_never_overturn_a_function_in_the_trace():
    traced = ranking(TRACED_FUNCTION, a=0.6, b=0.4)
    assert vote([traced, *[ranking(b=1)] * 50])[0][0].commit == "a"


def test_where_runs_name_no_commit_one_that_the_test_has_passed_with_is_not_named(fresh):
    unstated = {"commit": ""}
    fresh.nights(facts=unstated)
    earlier = fresh.change("price")
    fresh.night(facts=unstated)
    fresh.night(facts=unstated, price=wrong())
    found = fresh.judge()
    assert (found.suspects[0].commit, found.culprit) == (earlier, None)


def test_where_runs_name_no_commit_one_that_arrived_since_the_last_pass_is_named(fresh):
    unstated = {"commit": ""}
    fresh.nights(facts=unstated)
    culprit = fresh.change("price")
    fresh.night(facts=unstated, price=wrong())
    assert fresh.judge().culprit.commit == culprit


def test_a_test_that_passed_seconds_ago_is_not_in_its_first_run(fresh):
    fresh.night()
    fresh.night(hours=0.01, price=wrong())
    assert fresh.judge().why.startswith("It was first seen just before")


def test_a_slow_git_is_asked_for_the_last_days_once(project, tmp_path, monkeypatch):
    project.change("price")
    project.night(price=wrong())
    asked, slow = tmp_path / "asked", tmp_path / "bin" / "git"
    slow.parent.mkdir()
    slow.write_text(
        f'#!/bin/sh\ncase "$*" in *" log "*) echo "$*" >> "{asked}"; sleep 0.5;; esac\n'
        f'exec "{shutil.which("git")}" "$@"\n'
    )
    slow.chmod(0o755)
    monkeypatch.setenv("PATH", str(slow.parent), prepend=os.pathsep)
    assert project.judge().verdict == "defect"
    assert set(Counter(asked.read_text().splitlines()).values()) == {1}
