"""Each conclusion, from real pytest on real commits, and what it does to the verdict."""

import pytest

from console_driver import NARROW, console, inputs_of
from nightly import raised, wrong
from proving import CONFTEST, PYTEST, fee
from whyred_triage import verdict_markdown


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


@pytest.fixture
def culprit(shop):
    shop.start()
    shop.tune(2)
    commit = shop.tune(body="2")
    shop.tune(3)
    shop.go_red()
    return commit


def test_a_culprit_is_found_and_the_checkout_is_untouched(shop, culprit):
    assert shop.judge().confidence == "low"
    shop.repo.write({"app/fee1.py": "unfinished("})
    before = contents(shop.repo.path)
    proof = shop.prove()
    assert (proof["conclusion"], proof["commit"]) == ("culprit", culprit)
    assert sum(each["passed"] + each["failed"] for each in proof["trials"]) == shop.starts <= 12
    assert contents(shop.repo.path) == before
    assert not list((shop.folder / "tmp").iterdir())

    found = shop.judge()
    assert (found.verdict, found.confidence, found.culprit.commit) == ("defect", "high", culprit)
    assert not any("whyred prove" in step.command for step in found.next_steps)
    assert f"{culprit[:7]} broke it" in verdict_markdown(found)
    with shop.open() as workspace:
        [finding] = workspace.findings()
        assert (finding.suspect, finding.provisional) == (culprit, False)
        assert f"{culprit[:7]} broke" in workspace.findings().export("markdown")
        assert len(workspace.runs) == 9
        assert list(workspace.replay())[-1].failures[0].confidence == "low"
    assert "no unproved problem" in shop.call().stderr


def test_a_proof_holds_while_its_streak_lasts(shop, culprit):
    shop.prove()
    shop.tune()
    shop.go_red()
    assert shop.judge().culprit.commit == culprit
    shop.tune(body="1")
    shop.nights(5)
    shop.tune(3)
    shop.go_red()
    assert (shop.judge().proof, shop.judge().culprit) == (None, None)


async def test_the_console_draws_the_trials(shop, culprit):
    shop.prove()
    async with console(inputs_of(shop), NARROW) as ui:
        await ui.press("enter")
        [at] = [n for n, line in enumerate(ui.lines) if "Proof " in line]
        column = ui.lines[at + 1].index("^")
        assert ui.lines[at][column - 4 : column + 1] == "o───x"
        assert f"{culprit[:7]}  x" in ui.text
        await ui.press("s", "tab")
        assert "How did it do in trials?" in ui.text


def test_the_rest_of_the_problem_shares_the_culprit(shop):
    twin = "from app.price import price\n\n\ndef test_mail():\n    assert price() == 1\n"
    shop.start(files={"tests/test_mail.py": twin})
    culprit = shop.tune(body="{}['tax']")
    shop.tune(3)
    error = raised("KeyError: 'tax'").replace("app/price.py:2: in price", "app/fee0.py:6: in fee")
    error = error.replace("return work()", "return {}['tax']")
    shop.night(price=error, mail=error.replace("test_price", "test_mail"))
    assert shop.prove()["commit"] == culprit
    [problem] = shop.triage().problems
    assert [each.culprit.commit for each in problem.failures] == [culprit] * 2


def test_a_culprit_on_a_merged_branch_is_found_past_commits_that_do_not_start(shop):
    shop.start()
    shop.repo.git("checkout", "-qb", "side")
    culprit = shop.tune(body="2")
    shop.repo.git("checkout", "-q", "main")
    shop.commit("Rework", {"conftest.py": "import nowhere\n"})
    shop.commit("Tune", {"app/fee1.py": fee(version=-1)})
    shop.commit("Mend", {"conftest.py": CONFTEST})
    shop.head = shop.repo.merge("side")
    shop.go_red()
    assert shop.prove()["commit"] == culprit


def test_another_failure_is_not_the_one_in_question(shop):
    shop.start()
    other = shop.tune(body="1 / 0")
    culprit = shop.tune(body="2")
    shop.go_red()
    proof = shop.prove()
    assert (proof["conclusion"], set(proof["candidates"])) == ("inconclusive", {other, culprit})
    assert "ZeroDivisionError" in proof["why"]


def test_an_old_flake_clears_the_commits_and_can_wait(shop):
    shop.start("1 + (random.random() < 0.5)")
    shop.tune(2)
    shop.go_red()
    assert shop.judge().lane == "needs-you"
    assert shop.prove()["conclusion"] == "flaky"
    found = shop.judge()
    assert (found.verdict, found.lane, found.suspects) == ("flaky-pre-incident", "can-wait", ())
    shop.tune()
    shop.go_red()
    assert shop.judge().lane == "needs-you"


def test_a_polluter_in_another_file_is_named(shop):
    def tests(bad):
        bodies = ("os.environ['TAX'] = '1'" if n == bad else "pass" for n in range(4))
        return "import os\n" + "".join(f"def test_{n}():\n    {b}\n" for n, b in enumerate(bodies))

    others = {f"tests/test_a{n}.py": tests(2 if n == 1 else None) for n in range(3)}
    shop.start("1 + ('TAX' in os.environ)", others)
    shop.go_red()
    proof = shop.prove(command=(*PYTEST, "-q", "tests"))
    assert (proof["conclusion"], proof["polluters"]) == ("order", ["tests.test_a1::test_2"])
    step = shop.judge().next_steps[0]
    assert step.command.endswith("tests/test_a1.py::test_2 tests/test_price.py::test_price")


def test_a_failure_at_the_last_green_commit_lies_outside_the_code(shop):
    shop.start("int(os.environ.get('RATE', 1))")
    shop.tune(2)
    shop.go_red()
    assert shop.prove(RATE="2")["conclusion"] == "outside-the-code"
    found = shop.judge()
    assert (found.verdict, found.lane, found.culprit) == ("environment-drift", "hand-off", None)


def test_a_commit_that_moves_a_pin_keeps_the_code_in_question(shop):
    shop.start("int(os.environ.get('RATE', 1))", {"requirements.txt": "rates==1\n"})
    bump = shop.commit("Bump", {"requirements.txt": "rates==2\n"})
    shop.tune()
    shop.go_red()
    proof = shop.prove(RATE="2")
    assert (proof["conclusion"], proof["candidates"]) == ("inconclusive", [bump])


def test_a_pass_here_clears_nothing(shop):
    shop.start()
    shop.tune(body="1")
    shop.go_red()
    proof = shop.prove(command=(*PYTEST, "tests/test_price.py"))
    assert proof["conclusion"] == "not-reproduced"
    found = shop.judge()
    assert found.lane == "needs-you"
    assert "CI's image" in found.next_steps[0].text


def test_one_red_run_is_enough(shop):
    shop.start(nights=0)
    shop.tune(2)
    culprit = shop.tune(body="2")
    shop.tune(2)
    shop.night(price=wrong())
    assert shop.prove()["commit"] == culprit
    found = shop.judge()
    assert (found.verdict, found.culprit.commit) == ("INSUFFICIENT_HISTORY", culprit)


def test_an_exit_code_alone_does_not_put_a_failure_down_to_the_world(shop):
    shop.start()
    shop.tune(2)
    shop.go_red()
    proof = shop.prove(command=("sh", "-c", "exit 1"))
    assert proof["conclusion"] == "inconclusive"
    assert "nothing shows that this is the failure" in proof["why"]


def test_a_test_that_leans_on_an_earlier_one_is_tried_with_its_file(shop):
    test = """
        from app.price import price

        paid = []


        def test_pay():
            paid.append(10)


        def test_price():
            assert price() + sum(paid) == 11
        """
    shop.start(files={"tests/test_price.py": test})
    shop.tune()
    culprit = shop.tune(body="2")
    shop.tune()
    line = "assert price() + sum(paid) == 11"
    shop.go_red(
        price=f"tests/test_price.py:11: in test_price\n    {line}\nE   assert (2 + 10) == 11"
    )
    assert shop.prove()["commit"] == culprit


@pytest.mark.parametrize("body", ["3", "1 + 2 * (random.random() < 0.5)"])
def test_a_failure_here_with_other_values_than_cis_clears_no_commit(shop, body):
    shop.start(body)
    shop.tune(2)
    shop.go_red(price=wrong(500))
    proof = shop.prove()
    assert (proof["conclusion"], "other values" in proof["why"]) == ("inconclusive", True)
    assert shop.judge().lane == "needs-you"


def test_a_break_that_was_reverted_is_not_blamed_for_a_later_one(shop):
    shop.start()
    shop.tune(body="500")
    shop.tune(5)
    shop.tune(body="1")
    culprit = shop.tune(body="2")
    shop.go_red()
    assert shop.prove()["commit"] == culprit


def test_a_proof_that_clears_the_commits_does_not_clear_later_ones(shop):
    shop.start("int(os.environ.get('RATE', 1))")
    shop.touch_docs()
    shop.go_red()
    assert shop.prove(RATE="2")["conclusion"] == "outside-the-code"
    shop.touch_docs()
    shop.go_red()
    assert shop.judge().lane == "hand-off"
    culprit = shop.tune(body="500")
    shop.go_red(price=wrong(500))
    assert (shop.judge().lane, shop.judge().proof) == ("needs-you", None)
    assert shop.prove()["commit"] == culprit


def test_a_wrong_guess_at_a_good_commit_proves_nothing(shop, culprit):
    assert shop.prove("--good", culprit)["conclusion"] == "inconclusive"
    assert shop.prove()["commit"] == culprit


def test_a_file_that_pollutes_as_it_loads_is_named_in_place_of_its_tests(shop):
    text = "import os\nos.environ['TAX'] = '1'\ndef test_a():\n    pass\ndef test_b():\n    pass\n"
    shop.start("1 + ('TAX' in os.environ)", {"tests/test_z.py": text})
    shop.go_red()
    assert shop.prove()["polluters"] == ["tests.test_z"]


def test_a_test_of_the_problem_that_another_commit_broke_does_not_share_the_culprit(shop):
    code = "def {0}():\n    return {{{1}}}['tax']\n"
    test = "import importlib\n\n\ndef test_{0}():\n    importlib.import_module(NAME).{0}()\n"
    names = ("mail", "stock")
    tests = {f"tests/test_{n}.py": f"NAME = 'app' + '.{n}'\n" + test.format(n) for n in names}
    shop.start(files=tests | {f"app/{n}.py": code.format(n, "'tax': 1") for n in names})
    culprits = {n: shop.commit("Drop", {f"app/{n}.py": code.format(n, "")}) for n in names}
    shop.night(**dict.fromkeys(names, "E   KeyError: 'tax'"))
    assert len(shop.triage().problems) == 1
    assert [shop.prove()["commit"] for _ in names] == list(culprits.values())
