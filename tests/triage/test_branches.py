"""Is it mine? A branch's run beside its base."""

import json
import re
import shutil

import pytest

from job_logs import COMPILE_ERROR, logged_night, pytest_output
from nightly import ABSENT, junit, raised, whyred, wrong
from whyred_triage import Workspace, brief_markdown

ON_BRANCH = {"branch": "topic"}


def branch_off(project):
    project.repo.git("switch", "-qc", "topic")


def on_branch(project, **results):
    return project.night(hours=1, facts=ON_BRANCH, **results)


def origins(triage):
    return {each.name: each.origin for each in triage.failures}


def beside(project, base, paths=None):
    paths = paths or [project.runs]
    with Workspace(paths, repo=project.repo.path, store=project.store, base=base) as workspace:
        return workspace.classify()


def classify(project, *words, **options):
    return whyred("classify", *words, cwd=project.repo.path, **options)


@pytest.fixture
def red_main(project):
    """Main has broken `stock`, and a branch starts there."""
    project.culprit = project.change("stock")
    project.base = project.night(stock=wrong(name="stock"))
    branch_off(project)
    return project


def test_each_failure_is_new_or_inherited_and_blamed_on_its_own_side(red_main):
    mine = red_main.change("price")
    on_branch(red_main, price=wrong(), stock=wrong(name="stock"))
    triage = red_main.triage()
    price, stock = triage.failures
    assert (triage.base.id, triage.fixed) == (red_main.base, ())
    assert (price.origin, price.lane, price.culprit.commit) == ("new", "needs-you", mine)
    assert (stock.origin, stock.lane) == ("inherited", "hand-off")
    assert stock.culprit.commit == red_main.culprit
    assert triage.has_new


def test_the_gate_lets_an_inherited_failure_through_and_says_so(red_main):
    red_main.touch_docs()
    on_branch(red_main, stock=wrong(name="stock"))
    done = classify(red_main, red_main.runs, "--fail-on", "new")
    assert (done.returncode, "lets through 1 inherited failure." in done.stderr) == (0, True)
    assert "0 new, 1 inherited, 0 fixed" in done.stdout
    assert classify(red_main, red_main.runs, "--fail-on", "new", "--branch", "main").returncode == 1


def test_the_gate_lets_a_proven_flake_through(project):
    project.flake(3, price=wrong())
    branch_off(project)
    project.touch_docs()
    on_branch(project, price=wrong())
    triage = project.triage()
    assert (triage.failures[0].origin, triage.failures[0].lane) == ("new", "can-wait")
    assert not triage.has_new


def test_what_the_branch_mends_is_listed_and_what_it_skips_is_not(project):
    project.night(stock=wrong(name="stock"), mail=wrong(name="mail"))
    branch_off(project)
    project.change("stock")
    on_branch(project, mail=ABSENT)
    assert project.triage().fixed == ("tests.test_stock::test_stock",)


def test_another_error_in_a_test_that_main_fails_is_new(red_main):
    mine = red_main.change("stock")
    on_branch(red_main, stock=raised("KeyError: 'bay'", "stock"))
    [found] = red_main.triage().failures
    assert (found.origin, [each.commit for each in found.suspects]) == ("new", [mine])


def test_the_base_is_at_the_merge_base_whatever_main_did_since(project):
    base = project.night()
    fork = project.head
    project.change("price")
    project.night(price=wrong())
    project.repo.git("switch", "-qc", "topic", fork)
    project.change("price")
    on_branch(project, price=wrong())
    triage = project.triage()
    assert (triage.base.id, origins(triage)) == (base, {"test_price": "new"})


def test_a_commit_of_main_that_no_run_tested_is_not_pinned_on_the_branch(project):
    theirs = project.change("price")
    branch_off(project)
    project.touch_docs()
    on_branch(project, price=wrong())
    [found] = project.triage().failures
    assert (found.origin, found.culprit, found.suspects) == ("new", None, ())
    assert found.next_steps[0].command == f"git show {theirs[:12]}"


def test_a_branch_that_was_merged_since_is_not_its_own_base(project):
    branch_off(project)
    project.change("price")
    run = on_branch(project, price=wrong())
    project.repo.git("switch", "-q", "main")
    project.repo.git("merge", "-q", "topic")
    project.night(price=wrong())
    assert origins(project.triage(run)) == {"test_price": "new"}


def test_a_new_test_has_the_branchs_commits_as_suspects(project):
    branch_off(project)
    test = "from app.price import price\n\n\ndef test_more():\n    assert price() == 2\n"
    mine = project.commit("Test more", {"tests/test_more.py": test})
    on_branch(project, cases={("tests.test_more", "test_more"): wrong(name="more")})
    [found] = project.triage().failures
    assert (found.origin, found.suspects[0].commit) == ("new", mine)


@pytest.mark.parametrize("spelling", ["main", "origin/main", "HEAD~1", "n009", "path"])
def test_the_base_can_be_named(red_main, spelling):
    red_main.touch_docs()
    on_branch(red_main, stock=wrong(name="stock"))
    base = red_main.runs / red_main.base if spelling == "path" else spelling
    assert origins(beside(red_main, base)) == {"test_stock": "inherited"}


def test_two_bare_reports_will_do_though_the_base_is_the_younger(fresh):
    head, base = fresh.folder / "head.xml", fresh.folder / "base.xml"
    head.write_text(junit({("t", "a"): wrong(), ("t", "b"): wrong(), ("t", "c"): None}))
    base.write_text(junit({("t", "a"): None, ("t", "b"): wrong(), ("t", "c"): wrong()}))
    triage = beside(fresh, base, [head])
    assert (origins(triage), triage.fixed) == ({"a": "new", "b": "inherited"}, ("t::c",))
    assert triage.failures[0].why == "It passes on the base."


def test_a_stored_run_is_judged_beside_a_base_that_is_not_stored(red_main):
    red_main.touch_docs()
    run = on_branch(red_main, stock=wrong(name="stock"))
    whyred("import", red_main.runs / run, cwd=red_main.repo.path)
    done = classify(red_main, "--base", red_main.runs / red_main.base, "--format", "json")
    found = json.loads(done.stdout)
    assert (found["run"]["id"], found["base"]["id"]) == (run, red_main.base)


def restate(folder, **facts):
    stated = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(stated | facts))


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda base: (base / "more.xml").write_text("<testsuite><testc"), "is incomplete"),
        (lambda base: restate(base, suite="e2e"), "of the suite e2e"),
        (lambda base: (base / "report.xml").write_text(junit({("a", "b"): None})), "none of"),
        (lambda base: (base / "report.xml").unlink(), "holds no report"),
        (shutil.rmtree, "is no path, stored run, branch or commit"),
    ],
)
def test_a_base_that_will_not_do_is_named_and_nothing_is_inherited(red_main, spoil, said):
    red_main.touch_docs()
    run = red_main.runs / on_branch(red_main, stock=wrong(name="stock"))
    restate(run, suite="unit")
    spoil(red_main.runs / red_main.base)
    triage = beside(red_main, red_main.runs / red_main.base, [run])
    assert (triage.base, origins(triage)) == (None, {"test_stock": None})
    assert any(
        said in text and "no failure is called inherited" in text for text in triage.warnings
    )
    assert triage.has_new


def test_a_run_is_not_its_own_base(fresh):
    run = fresh.runs / fresh.night(price=wrong())
    assert beside(fresh, run, [run]).has_new


def test_with_no_run_at_the_merge_base_that_is_said(fresh):
    fresh.repo.git("branch", "topic")
    fresh.change("price")
    fresh.night(price=wrong())
    fresh.repo.git("switch", "-q", "topic")
    fresh.touch_docs()
    on_branch(fresh, price=wrong())
    triage = fresh.triage()
    assert origins(triage) == {"test_price": None}
    assert any("No run of main" in text for text in triage.warnings)


@pytest.mark.parametrize(("touches", "origin"), [(True, "new"), (False, "inherited")])
def test_another_value_is_the_branchs_if_it_changed_the_code(red_main, touches, origin):
    red_main.change("stock" if touches else "mail")
    on_branch(red_main, stock=wrong(77, "stock"))
    [found] = red_main.triage().failures
    assert (found.origin, "other values" in found.why) == (origin, not touches)


def test_a_flake_of_the_base_does_not_excuse_a_branch_that_changed_its_code(project):
    project.flake(3, price=wrong())
    project.touch_docs()
    project.night(price=wrong())
    branch_off(project)
    project.change("price")
    on_branch(project, price=wrong())
    assert project.triage().has_new


def test_a_failure_that_main_may_have_mended_does_not_excuse_one_either(project):
    project.night(price=wrong())
    project.change("price")
    branch_off(project)
    project.change("price")
    on_branch(project, price=wrong())
    assert origins(project.triage()) == {"test_price": "new"}


def test_a_second_error_in_a_test_is_new(red_main):
    red_main.touch_docs()
    report = red_main.runs / on_branch(red_main, stock=wrong(name="stock")) / "report.xml"
    more = "</failure><error>E   OSError: the teardown broke</error>"
    report.write_text(report.read_text().replace("</failure>", more))
    assert origins(red_main.triage()) == {"test_stock": "new"}


def test_tests_that_an_inherited_failure_kept_from_running_are_missed(fresh):
    stopped = {"price": wrong(), "stock": ABSENT, "mail": ABSENT}
    fresh.night()
    fresh.change("price")
    fresh.nights(3, **stopped)
    branch_off(fresh)
    fresh.change("stock")
    on_branch(fresh, **stopped)
    assert fresh.triage().has_new


@pytest.mark.parametrize("mail", [None, ABSENT])
def test_a_file_that_does_not_load_on_the_base_excuses_only_its_own_tests(project, mail):
    error = "ImportError while importing test module\nE   ModuleNotFoundError: No module named 'x'"
    broken = {"price": ABSENT, "cases": {("", "tests.test_price"): error}}
    project.change("price")
    project.night(**broken)
    branch_off(project)
    project.touch_docs()
    on_branch(project, **broken, mail=mail)
    assert (project.triage().has_new) == (mail is ABSENT)


def test_a_tested_merge_is_compared_with_its_target(project):
    project.night(price=wrong())
    project.repo.git("switch", "-qc", "release")
    target = project.change("price")
    base = project.night(facts={"branch": "release"})
    branch_off(project)
    merge = {"head": project.touch_docs(), "base": target, "commit": "ab" * 20}
    assert project.triage(project.night(price=wrong(), facts=ON_BRANCH | merge)).base.id == base


def test_the_commits_of_an_earlier_push_are_the_branchs_too(project):
    branch_off(project)
    mine = project.change("price")
    project.touch_docs()
    project.night(price=wrong(), facts=ON_BRANCH | {"base": mine})
    assert project.judge().culprit.commit == mine


def test_of_a_folder_of_runs_the_base_is_the_one_at_the_merge_base(project):
    base, fork = project.night(), project.head
    project.repo.git("switch", "-qc", "other")
    project.change("price")
    project.night(price=wrong(), facts={"branch": "other"})
    project.repo.git("switch", "-qc", "topic", fork)
    project.touch_docs()
    run = project.runs / on_branch(project, price=wrong())
    assert beside(project, project.runs, [run]).base.id == base


class TestFromLogs:
    def test_beside_a_report_another_error_is_still_new(self, project):
        project.night(price=wrong())
        branch_off(project)
        project.touch_docs()
        logged_night(project, {"t": pytest_output(price=wrong("None"))}, failed=True, **ON_BRANCH)
        assert origins(project.triage()) == {"test_price": "new"}

    def test_tests_are_compared(self, fresh):
        both = {"stock": wrong(name="stock")}
        logged_night(fresh, {"pytest": pytest_output(mail=wrong(), **both)}, failed=True)
        branch_off(fresh)
        fresh.change("price")
        output = pytest_output(price=wrong(), **both)
        logged_night(fresh, {"pytest": output}, failed=True, **ON_BRANCH)
        triage = fresh.triage()
        assert origins(triage) == {"test_price": "new", "test_stock": "inherited"}
        assert triage.fixed == ("tests.test_mail::test_mail",)

    @pytest.mark.parametrize(
        ("more", "origin"), [("", "inherited"), ("a.py:9:1: F401 os is unused\n", "new")]
    )
    def test_a_step_is_inherited_only_with_no_error_of_its_own(self, fresh, more, origin):
        steps = {"pytest": pytest_output(), "ruff": "a.py:1:1: F401 os is unused\n"}
        logged_night(fresh, steps, failed=True)
        branch_off(fresh)
        fresh.touch_docs()
        logged_night(fresh, steps | {"ruff": steps["ruff"] + more}, failed=True, **ON_BRANCH)
        triage = fresh.triage()
        assert (origins(triage), triage.has_new) == ({"ruff": origin}, origin == "new")

    def test_a_branch_that_mains_break_kept_from_being_tested_does_not_pass(self, fresh):
        logged_night(fresh, {"make": COMPILE_ERROR}, failed=True)
        branch_off(fresh)
        fresh.change("price")
        logged_night(fresh, {"make": COMPILE_ERROR}, failed=True, **ON_BRANCH)
        triage = fresh.triage()
        assert (origins(triage), triage.has_new) == ({"make": "inherited"}, True)


def test_commands_are_data(red_main):
    mine = red_main.change("price")
    on_branch(red_main, price=wrong())
    [found] = json.loads(classify(red_main, "../runs", "--format", "json").stdout)["failures"]
    commands = {each["purpose"]: each["argv"] for each in found["commands"]}
    assert commands["rerun"] == ["pytest", "tests/test_price.py::test_price"]
    assert commands["show"] == ["git", "show", mine]
    assert commands["prove"][:3] == ["whyred", "prove", "../runs"]


HOSTILE = "Error: ask @team about #12 ``` <img src=x>\n/merge\n::add-mask::x\n##[error]no"


class TestBrief:
    def test_it_answers_first(self, red_main):
        red_main.change("price")
        on_branch(red_main, price=wrong(), stock=wrong(name="stock"))
        brief = brief_markdown(red_main.triage())
        assert brief.split("\n\n")[1].startswith("**New on this branch: 1 test.**")
        assert "\n   pytest tests/test_price.py::test_price\n" in brief
        assert brief.index("test_price") < brief.index("#### Inherited") < brief.index("test_stock")

    def test_every_red_suite_is_in_it(self, fresh):
        fresh.night(price=wrong(), facts={"suite": "unit"})
        fresh.rerun(mail=wrong(name="mail"), facts={"suite": "e2e"})
        brief = brief_markdown(fresh.triage())
        assert ("test_price" in brief, "test_mail" in brief) == (True, True)

    def test_many_problems_are_counted_and_not_listed(self, fresh):
        names = [f"{'Aa' * (n % 20)}{'Bb' * (n // 20)}" for n in range(200)]
        fresh.night(cases={(f"t{n}", f"test_{n}"): f"E   {n}Error: no" for n in names})
        brief = brief_markdown(fresh.triage())
        shown = len(re.findall(r"(?m)^\d+\. ", brief))
        assert len(brief) <= 6000
        assert f"Left out: {200 - shown} problems" in brief

    def test_no_text_of_a_test_or_a_log_is_live(self, project):
        project.change("price")
        run = project.night(price=raised(HOSTILE), cases={("/close", "@team #3"): HOSTILE})
        log = logged_night(project, {"deploy": HOSTILE}, failed=True)
        for triage in (project.triage(run), project.triage(log.name)):
            brief = brief_markdown(triage)
            assert not re.search(r"(?m)^/|^\s*::|##\[", brief)
            assert not re.search(
                r"@\w|#\d|<img", re.sub(r"(?s)(`+)(?!`).*?(?<!`)\1(?!`)", "", brief)
            )


def test_annotations_mark_the_line_and_are_escaped(project):
    project.change("price")
    project.night(price=raised("ValueError: 100% of ##[error]"))
    done = classify(project, project.runs, "--format", "annotations", env={"CI": "true"})
    [line] = done.stdout.splitlines()
    assert line.startswith(
        "::error file=tests/test_price.py,line=5,title=DEFECT tests.test_price%3A"
    )
    assert "100%25 of # #[error]%0A" in line


@pytest.mark.parametrize("flags", [("--branch", "topic"), ("--base", "main")])
def test_a_history_that_names_no_branch_is_the_base(fresh, flags):
    base = fresh.night(facts={"branch": ""})
    store = ("--store", fresh.store)
    whyred("import", fresh.runs, *store, cwd=fresh.repo.path)
    branch_off(fresh)
    mine = fresh.change("price")
    report = fresh.runs / fresh.night(facts={"branch": ""}, price=wrong())
    found = json.loads(classify(fresh, report, *flags, *store, "--format", "json").stdout)
    assert (found["base"]["id"], found["failures"][0]["culprit"]) == (base, mine)
