import json
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from repos import Repo
from whyred.cli import main
from whyred_store.importing import append
from whyred_store.records import Batch, Case, Failure, RunFacts, TestId
from whyred_triage import Workspace
from whyred_triage.flaky import find_suspects

A, B = "a" * 40, "b" * 40
OUTCOMES = {".": "passed", "x": "failed", "r": "retried", "s": "skipped"}
REFUSED = Failure("ConnectionRefusedError", "[Errno 111] Connection refused")


class Project:
    def __init__(self, folder):
        self.repo, self.store = Repo(folder / "repo"), folder / "store"
        source = "class TestCart:\n    def test_pay(self):\n        pass\n"
        self.repo.commit("Start", {"tests/test_cart.py": source})
        self.now, self.number = datetime(2026, 3, 1, tzinfo=UTC), 0

    def add(self, marks, name="test_pay", *, classname="tests.test_cart.TestCart", **facts):
        """A run for each mark. A longer mark in a list is a run with namesakes."""
        variant, error = facts.pop("variant", ""), facts.pop("error", REFUSED)
        batches = []
        for mark in marks:
            self.number += 1
            self.now += timedelta(hours=1)
            cases = [
                Case(classname, name, OUTCOMES[each], variant=variant, failures=(error,))
                for each in mark
            ]
            stated = {"id": f"run-{self.number}", "commit": A, "started_at": self.now} | facts
            batches.append(Batch(facts=RunFacts(**stated), cases=cases, reports=(self.number,)))
        append(batches, self.store)

    def open(self):
        return Workspace(repo=self.repo.path, store=self.store)

    def flaky(self, **choices):
        with self.open() as workspace:
            return workspace.flaky(**choices)

    def whyred(self, *words):
        places = ["--repo", str(self.repo.path), "--store", str(self.store)]
        return CliRunner().invoke(main, [*map(str, words), *places], catch_exceptions=False)

    def apply_proposal(self):
        patch = self.store.parent / "patch"
        patch.write_bytes(self.whyred("flaky", "--propose").stdout_bytes)
        self.repo.git("apply", str(patch))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_the_rate_is_over_the_code_where_it_flipped(project):
    project.add("xxx", commit="c" * 40)
    project.add(".x.s.")
    project.add("..", commit=B)
    (test,) = project.flaky()
    assert (test.failed, test.passed, test.fail_rate, test.commits) == (1, 3, 0.25, (A,))
    assert (test.last_flip.id, test.passes_since) == ("run-5", 4)


def test_a_pass_on_a_retry_is_one_failure_and_one_pass(project):
    project.add("r", commit="")
    (test,) = project.flaky()
    assert (test.failed, test.passed, test.commits) == (1, 1, ())


@pytest.mark.parametrize(
    ("failing", "passing"),
    [
        ({}, {"commit": B}),
        ({}, {"tree": "0123"}),
        ({"tree": "4567"}, {"tree": "0123"}),
        ({"variant": "linux"}, {"variant": "windows"}),
        ({"suite": "sqlite"}, {"suite": "postgres"}),
        ({"commit": ""}, {"commit": ""}),
        ({"coverage": "failures-only"}, {}),
    ],
)
def test_runs_that_do_not_compare_show_no_flip(project, failing, passing):
    project.add("xx", **failing)
    project.add("..", **passing)
    assert project.flaky() == []


@pytest.mark.parametrize(
    ("failing", "passing"),
    [
        ({"tree": "0123"}, {"tree": "0123"}),
        ({"suite": "unit"}, {"coverage": "suspects"}),
        ({"branch": "main"}, {"branch": "release"}),
        ({"commit": "", "id": "7"}, {"commit": "", "id": "7", "attempt": 2}),
    ],
)
def test_runs_that_compare_show_a_flip(project, failing, passing):
    project.add("x", **failing)
    project.add(".", **passing)
    assert [(test.failed, test.passed) for test in project.flaky()] == [(1, 1)]


@pytest.mark.parametrize("marks", ["xsx", [".x", "x."]])
def test_neither_a_skip_nor_a_namesake_is_a_pass(project, marks):
    project.add(marks)
    assert project.flaky() == []


def test_not_even_a_retry_counts_while_the_tree_changes(project):
    project.add("r", tree="changed-1")
    assert project.flaky() == []


def test_sorted_by_rate_and_filtered(project):
    project.add("x...", "rare", suite="unit")
    project.add("xxx.", "often", suite="e2e", branch="topic")
    project.add(".", "rare", commit=B, branch="main")

    def names(**choices):
        return [test.name for test in project.flaky(**choices)]

    assert names() == names(threshold=0.25) == ["often", "rare"]
    assert names(threshold=0.26) == names(suite="e2e") == names(branch="topic") == ["often"]
    assert names(branch="main") == ["rare"]


def test_new_counts_back_from_the_newest_run(project):
    project.add("x.", "old")
    project.now += timedelta(days=8)
    project.add("x.", "old", commit=B)
    project.add("x.", "young", commit=B)
    assert {test.name: test.new for test in project.flaky()} == {"old": False, "young": True}


@pytest.mark.parametrize(
    ("flips", "later", "recovered"),
    [
        (".x", ".....", True),
        (".x", "....", False),
        (".x", "....ssss", False),
        (".x", "......r", False),
        (".........x", "........", False),  # a one-in-ten flake often passes eight times
    ],
)
def test_recovery_takes_more_passes_than_luck_gives(project, flips, later, recovered):
    project.add(flips)
    project.add(later, commit=B)
    assert project.flaky()[0].recovered is recovered


def test_suspects_are_still_flaky_or_failed_lately(project):
    project.add(".x", "flaky", classname="t")
    project.add("x", "failed_long_ago", classname="t")
    project.add(".x", "recovered", classname="t")
    project.add("." * 20, "recovered", classname="t", commit=B)
    project.add("x", "failed_lately", classname="t")
    with project.open() as workspace:
        assert find_suspects(workspace.history, workspace.settings) == {
            TestId("t", "flaky"),
            TestId("t", "failed_lately"),
        }


def test_the_three_formats(project):
    project.add("x..", "a|b", classname="t")
    (row,) = json.loads(project.whyred("flaky", "--format", "json").stdout)["flaky"]
    assert (row["test"], row["fail_rate"], row["commits"]) == ("t::a|b", 1 / 3, [A])
    table = project.whyred("flaky", "--threshold", "30%").stdout.splitlines()
    assert table[1].split() == ["33%", "1", "2", "new", "2026-03-01", "aaaaaaa", "t::a|b"]
    assert "| t::a\\|b |" in project.whyred("flaky", "--format", "markdown").stdout


@pytest.mark.parametrize("rate", ["10", "-1", "nan", "often"])
def test_a_bad_threshold_is_refused(project, rate):
    done = project.whyred("flaky", f"--threshold={rate}")
    assert (done.exit_code, "Write 0.1 or 10%" in done.stderr) == (2, True)


def test_an_empty_report_says_when_no_flip_could_have_shown(project):
    done = project.whyred("flaky", "--format", "json")
    assert (done.exit_code, json.loads(done.stdout)["flaky"]) == (0, [])
    assert not project.store.exists()
    project.add("x")
    assert "No code was run twice" in project.whyred("flaky").stderr


def test_a_result_log_shows_its_flips(project, tmp_path):
    results = [("pay", A, "passed"), ("pay", A, "failed"), ("pay", A, "passed")]
    results += [("fixed", A, "failed"), ("fixed", B, "passed")]
    log = tmp_path / "results.ndjson"
    with log.open("w") as file:
        for minute, (name, commit, outcome) in enumerate(results):
            row = {"test_id": f"tests/test_cart.py::test_{name}", "commit_sha": commit}
            row |= {"timestamp": f"2026-03-01T09:0{minute}:00Z", "outcome": outcome}
            print(json.dumps(row), file=file)
    laid_over = project.whyred("flaky", log).stdout
    assert project.whyred("import", log).exit_code == 0
    assert [(t.name, t.failed, t.passed) for t in project.flaky()] == [("test_pay", 1, 2)]
    assert project.whyred("flaky").stdout == laid_over


ENTRY = b"tests/test_cart.py::TestCart::test_pay  # network"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, ENTRY + b"\n"),
        (b"", ENTRY + b"\n"),
        (b"a::b", b"a::b\n" + ENTRY + b"\n"),
        (b"a::b\n\n" * 4, b"a::b\n\n" * 4 + ENTRY + b"\n"),
        (b"a::b\r\nc::d\r\n", b"a::b\r\nc::d\r\n" + ENTRY + b"\r\n"),
        (b"\xef\xbb\xbfa::b\r\nc::d", b"\xef\xbb\xbfa::b\r\nc::d\r\n" + ENTRY + b"\r\n"),
        (b"\xef\xbb\xbf", b"\xef\xbb\xbf\n" + ENTRY + b"\n"),
        (b"# caf\xe9\n", b"# caf\xe9\n" + ENTRY + b"\n"),
    ],
)
def test_git_applies_the_proposal_and_the_list_then_covers_the_test(project, before, after):
    if before is not None:
        project.repo.commit("List", {".flaky": before})
    project.add("x.")
    project.add("x.", variant="windows")
    project.apply_proposal()
    assert (project.repo.path / ".flaky").read_bytes() == after
    again = project.whyred("flaky", "--propose")
    assert (again.stdout, "Quarantined already: 2 tests" in again.stderr) == ("", True)


@pytest.mark.parametrize(
    ("classname", "name"),
    [
        ("tests.test_cart.TestCart", "test_pay[a b::c]"),
        ("src/cart.test.js", "Cart > #total adds\nup"),
        ("com.shop.CartTest", "pays(String)[1]"),
        ("", "no class"),
    ],
)
@pytest.mark.parametrize("error", [REFUSED, Failure()])
def test_an_entry_is_spelled_so_that_the_list_matches_it(project, classname, name, error):
    project.add("x.", name, classname=classname, error=error)
    project.apply_proposal()
    again = project.whyred("flaky", "--propose")
    assert (again.stdout, "warning" in again.stderr) == ("", False)


def test_the_category_comes_from_the_flip_and_not_from_a_later_failure(project):
    project.repo.commit("List", {"quarantine.txt": "# Known flakes\n"})
    project.add("x.", error=Failure("AssertionError", "assert 1 == 2"))
    project.add("x", commit=B)
    assert "look first" in project.whyred("flaky", "--propose").stderr
    project.apply_proposal()
    assert (project.repo.path / "quarantine.txt").read_text().endswith("::test_pay\n")


def test_a_recovered_test_is_not_proposed(project):
    project.add(".x")
    project.add(".....", commit=B)
    assert project.whyred("flaky", "--propose").stdout == ""
    project.repo.write({".flaky": ENTRY})
    assert "could leave quarantine" in project.whyred("flaky", "--propose").stderr


def test_a_utf16_list_is_refused(project):
    project.repo.write({".flaky": "a::b\n".encode("utf-16")})
    project.add("x.")
    done = project.whyred("flaky", "--propose")
    assert (done.exit_code, done.stdout, "Save it as UTF-8" in done.stderr) == (2, "", True)
