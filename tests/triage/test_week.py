"""A week on call: the digest, notes, dismissals and a wrong import."""

import json
from datetime import timedelta

import pytest

from job_logs import COMPILE_ERROR, logged_night, pytest_output
from nightly import ABSENT, RETRIED, raised, whyred, wrong
from whyred_triage import digest_document, digest_markdown


def digest(project, days=7):
    with project.open() as workspace:
        return workspace.digest(timedelta(days))


def parts(found):
    return [(item.part, [test.name for test in item.tests]) for item in found.items]


def run(project, *words):
    return whyred(*words, cwd=project.repo.path)


def ask(project, *words):
    return json.loads(run(project, *words, "--format", "json").stdout)


class TestDigest:
    def test_each_failure_is_in_one_part(self, project):
        old = {"stock": wrong(name="stock")}
        project.change("stock")
        project.nights(7, **old)
        project.change("mail")
        project.night(**old, mail=wrong(name="mail"), route=wrong(name="route"))
        project.rerun(**old, mail=wrong(name="mail"))
        project.touch_docs()
        mend = project.change("mail")
        project.night(**old)
        culprit = project.change("price")
        project.night(**old, price=wrong())
        found = digest(project)
        assert parts(found) == [
            ("new", ["test_price"]),
            ("still_red", ["test_stock"]),
            ("fixed", ["test_mail"]),
            ("flaky", ["test_route"]),
        ]
        document = digest_document(found)
        assert (document["new"][0]["commit"], document["fixed"][0]["commit"]) == (culprit, mend)
        assert "Red for 9 days." in digest_markdown(found)

    @pytest.mark.parametrize("is_undone", [True, False])
    def test_no_mend_is_named_while_another_commit_goes_back_to_the_break(self, project, is_undone):
        project.commit("Pin", {"requirements.txt": "decimals==1\n"})
        project.night()
        project.commit("Upgrade", {"requirements.txt": "decimals==2\n"})
        project.nights(2, price=wrong())
        called = project.change("price")
        other = "requirements.txt" if is_undone else "app/__init__.py"
        project.commit("Pin again", {other: "decimals==1\n"})
        project.night()
        [item] = digest(project).items
        assert (item.part, item.commit) == ("fixed", "" if is_undone else called)

    @pytest.mark.parametrize(("nights", "is_named"), [(1, False), (2, False), (3, True)])
    def test_what_no_commit_began_must_outlast_a_flake_to_name_its_mend(
        self, project, nights, is_named
    ):
        project.nights(nights, price=wrong())
        mend = project.change("price")
        project.night()
        [item] = digest(project).items
        assert (item.part, item.commit) == ("fixed", mend if is_named else "")

    @pytest.mark.parametrize(
        ("nights", "part"),
        [
            ([wrong()], "flaky"),
            ([raised("OSError")], "fixed"),
            ([wrong(7)], "fixed"),
            (["change", wrong()], "fixed"),
            ([wrong(), "change", wrong()], "fixed"),
            (["image", wrong()], "fixed"),
            ([wrong()] * 3, "fixed"),
        ],
    )
    def test_a_commit_mends_anything_but_an_old_flake(self, project, nights, part):
        project.flake(price=wrong())
        for each in nights:
            if each == "change":
                project.change("price")
            elif each == "image":
                project.image = "ci:2"
            else:
                project.night(hours=4, price=each)
        project.change("price")
        project.night(hours=4)
        assert parts(digest(project, 1)) == [(part, ["test_price"])]

    def test_a_black_box_tests_flake_is_not_mended_along_with_a_defect(self, project):
        test = "import os\n\n\ndef test_price():\n    assert os.getpid() % 9\n"
        project.commit("Test from outside", {"tests/test_price.py": test})
        project.nights(2)
        project.flake(price=wrong())
        project.change("mail")
        project.night(price=wrong(), mail=raised("OSError", "mail"))
        mend = project.change("mail")
        project.night()
        found = [(i.part, i.tests[0].name, i.commit, i.red_runs) for i in digest(project, 6).items]
        assert found == [("fixed", "test_mail", mend, 1), ("flaky", "test_price", "", 2)]

    def test_each_part_has_the_error_of_its_own_runs(self, project):
        project.night(price=raised("OSError: busy"))
        project.rerun()
        project.change("price")
        project.night(price=wrong())
        found = [(item.part, item.headline) for item in digest(project).items]
        assert found == [("new", "assert 2 == 1"), ("flaky", "OSError: busy")]

    def test_a_flake_beside_a_defect_is_joined_to_it_by_a_guess(self, project):
        project.flake(stock=wrong(name="stock"))
        project.commit(
            "Both", {f"app/{n}.py": f"def {n}():\n    return 2\n" for n in ("stock", "mail")}
        )
        project.night(stock=wrong(name="stock"), mail=wrong(name="mail"))
        [item] = digest(project).of("new")
        assert [test.name for test in item.tests] == ["test_mail", "test_stock"]
        assert item.about.endswith("That its tests share one cause is a guess.")

    def test_a_period_of_nothing_is_refused_and_not_called_quiet(self, project):
        project.night(price=wrong())
        done = run(project, "digest", project.runs, "--since", "0d")
        assert (done.returncode, done.stdout) == (2, "")
        assert "holds no run" in done.stderr

    def test_flakes_are_ranked_by_their_red_runs_in_the_period(self, project):
        project.flake(3, mail=wrong(name="mail"))
        for failing in ({"mail": wrong(name="mail")}, {"price": wrong()}, {"price": wrong()}):
            project.night(**failing)
            project.rerun()
        flakes = [(item.tests[0].name, item.red_runs) for item in digest(project, 4).items]
        assert flakes == [("test_price", 2), ("test_mail", 1)]

    def test_what_ended_before_the_period_is_left_out(self, project):
        project.change("price")
        project.night(price=wrong())
        project.change("price")
        project.nights(3)
        assert (parts(digest(project, 2)), len(digest(project, 3).items)) == ([], 1)

    @pytest.mark.parametrize("nights", [3, 6])
    def test_a_long_failure_that_stops_by_itself_is_no_flake_and_credits_nobody(
        self, project, nights
    ):
        project.nights(nights, price=wrong())
        project.touch_docs()
        project.night()
        [item] = digest(project).items
        assert (item.part, item.commit) == ("fixed", "")

    def test_a_test_that_went_missing_is_not_mended_and_the_gap_is_told(self, project):
        project.night(price=wrong())
        project.night(price=ABSENT)
        found = digest(project)
        assert (parts(found), "usually ran" in found.warnings[0]) == ([], True)
        assert "skipped or gone since: tests.test_price::test_price" in found.warnings[1]

    def test_a_pass_on_a_retry_is_a_flake_that_cost_no_run(self, project):
        project.nights(2, price=RETRIED)
        project.night(mail=wrong(name="mail"))
        project.rerun()
        flakes = [(item.tests[0].name, item.red_runs) for item in digest(project).items]
        assert flakes == [("test_mail", 1), ("test_price", 0)]

    def test_other_branches_are_left_out_and_every_suite_is_in(self, fresh):
        fresh.night(price=wrong(), facts={"suite": "unit"})
        fresh.change("route")
        fresh.night(mail=wrong(name="mail"), facts={"suite": "e2e"})
        fresh.night(stock=wrong(name="stock"), facts={"suite": "e2e", "branch": "topic"})
        assert parts(digest(fresh)) == [("new", ["test_mail"]), ("new", ["test_price"])]

    def test_logs_show_a_step_mended(self, fresh):
        fresh.commit("Add fares", {"src/fare.c": "int fare() {\n\n  return rate;\n}\n"})
        logged_night(fresh, {"make": COMPILE_ERROR}, failed=True)
        mend = fresh.commit("Give a rate", {"src/fare.c": "int fare() {\n\n  return 2;\n}\n"})
        logged_night(fresh, {"make": "", "pytest": pytest_output()}, failed=False)
        [item] = digest(fresh).items
        assert (item.part, item.commit) == ("fixed", mend)


@pytest.fixture
def broken(project):
    project.change("price")
    project.nights(2, price=wrong())
    assert run(project, "import", project.runs).returncode == 0
    return project


def tonight(project, *words):
    return run(project, "classify", project.runs, *words).stdout


def notes(project):
    return [note["text"] for note in ask(project, "classify", project.runs)["failures"][0]["notes"]]


class TestNotes:
    def test_one_shows_everywhere_until_the_streak_ends(self, broken):
        done = run(broken, "note", "--test", "price", "--owner", "@pay", "--by", "me", "In review")
        assert done.stdout == "Noted on 1 test: assert 2 == 1\n"
        broken.night(price=wrong())
        for form in ("table", "markdown", "brief"):
            assert "has it: In review (me, " in tonight(broken, "--format", form)
        for form in ("table", "markdown"):
            hand_over = run(broken, "digest", broken.runs, "--format", form).stdout
            assert "has it: In review" in hand_over
            assert "to fix or revert" in hand_over
        broken.night()
        broken.night(price=wrong())
        assert notes(broken) == []

    def test_it_covers_a_test_that_joins_the_problem(self, broken):
        error = raised("KeyError: 'rate'")
        run(broken, "import", broken.runs / broken.night(price=error))
        run(broken, "note", "--test", "price", "Mine")
        broken.night(price=error, cases={("tests.test_price", "test_more"): error})
        failures = ask(broken, "classify", broken.runs)["failures"]
        assert [len(each["notes"]) for each in failures] == [1, 1]

    def test_a_branch_that_inherits_the_failure_sees_it(self, broken):
        run(broken, "note", "--test", "price", "Mine")
        broken.touch_docs()
        broken.night(price=wrong(), facts={"branch": "topic"})
        assert notes(broken) == ["Mine"]

    def test_a_replay_does_not_see_it_early(self, broken):
        run(broken, "note", "--test", "price", "Mine")
        assert "Mine" not in run(broken, "classify", "--replay").stdout

    @pytest.mark.parametrize(
        ("words", "said"),
        [
            (("--test", "route", "Mine"), "No failure of run"),
            (("--test", "test_", "Mine"), "fits 2 problems"),
            (("--test", "price"), "Give a note or an --owner"),
        ],
    )
    def test_an_unclear_one_is_refused(self, broken, words, said):
        run(broken, "import", broken.runs / broken.night(price=wrong(), mail=raised("OSError")))
        done = run(broken, "note", *words)
        assert (done.returncode, said in done.stderr, notes(broken)) == (2, True, [])


class TestDismissals:
    @pytest.fixture
    def dismissed(self, broken):
        broken.finding = ask(broken, "findings", "list")["findings"][0]["id"]
        run(broken, "findings", "mark", broken.finding, "wontfix", "--note", "Old cart")
        broken.night(price=wrong())
        return broken

    def test_one_shows_beside_the_failure_until_it_is_reopened(self, dismissed):
        assert "is dismissed, will not fix: Old cart" in tonight(dismissed)
        assert run(dismissed, "findings", "mark", dismissed.finding, "open").returncode == 0
        assert "dismissed" not in tonight(dismissed)
        [finding] = ask(dismissed, "findings", "list")["findings"]
        assert [finding["status"], *(move["status"] for move in finding["moves"])] == [
            "open",
            "wontfix",
            "open",
        ]

    def test_it_does_not_cover_another_error_of_that_test(self, dismissed):
        dismissed.change("price")
        dismissed.night(price=raised("KeyError: 'rate'"))
        assert "dismissed" not in tonight(dismissed)

    def test_only_a_closed_finding_is_reopened(self, broken):
        finding = ask(broken, "findings", "list")["findings"][0]["id"]
        done = run(broken, "findings", "mark", finding, "open")
        assert (done.returncode, "is not closed" in done.stderr) == (2, True)

    def test_the_list_says_which_open_findings_now_pass(self, broken):
        broken.change("price")
        run(broken, "import", broken.runs / broken.night())
        assert "Open, but now passing" in run(broken, "findings", "list").stdout


class TestForget:
    def ids(self, project, *words):
        return [each["id"] for each in ask(project, "runs", *words)["runs"]]

    def test_the_run_is_gone_and_no_merge_or_archive_brings_it_back(self, broken):
        copy, attic = broken.folder / "copy", broken.folder / "attic"
        run(broken, "import", broken.repo.path / "store", "--store", copy)
        assert run(broken, "forget", "n010").returncode == 0
        assert "10 had been imported before" in run(broken, "import", copy).stdout
        run(broken, "import", broken.repo.path / "store", "--store", copy)
        assert self.ids(broken)[-1] == self.ids(broken, "--store", copy)[-1] == "n009"
        run(broken, "archive", "--before", "1d", attic)
        assert (self.ids(broken), self.ids(broken, "--store", attic)[-1]) == ([], "n009")

    def test_the_same_reports_can_come_again_with_another_fact(self, broken):
        for image in ("ci:2", "ci:3"):
            run(broken, "forget", "n010")
            for _ in range(2):
                run(broken, "import", broken.runs / "n010", "--image", image)
            found = ask(broken, "classify")
            assert (found["run"]["id"], found["run"]["failed"]) == ("n010", 1)
            assert found["failures"][0]["signals"]["mode"]["message"] == "assert 2 == 1"
        assert len(self.ids(broken)) == 10

    def test_of_two_runs_with_one_id_one_must_be_chosen(self, broken):
        run(broken, "import", broken.runs / "n010", "--commit", "abcdef1")
        assert "n010 seem to be here twice" in run(broken, "classify").stderr
        assert "Choose one with --suite or --commit" in run(broken, "forget", "n010").stderr
        run(broken, "forget", "n010", "--commit", "abcdef1")
        assert "twice" not in run(broken, "classify").stderr
        assert ask(broken, "runs")["runs"][-1]["commit"] == broken.head


def test_a_lasting_failure_leads_with_how_long_and_is_not_drawn_as_flips(project):
    project.nights(5, price=wrong())
    found = project.judge()
    assert found.verdict == "flake-of-unknown-cause"
    assert found.why.startswith("It has been red for 4 days, 5 runs in a row")
    assert not any(point.flip for point in found.history)
    project.night()
    project.night(price=wrong())
    project.night()
    project.night(price=wrong())
    assert [point.flip for point in project.judge().history[-9:]] == [
        *[False] * 6,
        True,
        False,
        False,
    ]
