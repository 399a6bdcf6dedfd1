"""`whyred pull jenkins`, as its user sees it."""

import pytest

from loopback import Reply, serve
from pull.jenkins_stand_in import FOLDER, MULTIBRANCH, REMOTE, TOKEN, USER, Server, checkout, suite
from pull.support import CANNOT_INSTALL, FAILS, PASSES, failures, junit, ten_nights, verdicts
from whyred_store.errors import WhyredError
from whyred_store.pull.jenkins.access import find_access

GREEN = {"suites": [suite(test_add="PASSED", test_total="FIXED")]}
RED = {"suites": [suite(test_add="PASSED", test_total="REGRESSION", test_later="SKIPPED")]}
LIBRARY = checkout("1" * 40, "stable", "https://git.example/acme/pipelines.git")


@pytest.fixture
def ci(monkeypatch, whyred):
    with Server().serving() as ci:
        monkeypatch.setenv("JENKINS_URL", ci.url)
        monkeypatch.setenv("JENKINS_USER", USER)
        monkeypatch.setenv("JENKINS_TOKEN", TOKEN)
        yield ci


@pytest.fixture
def pull(ci, whyred):
    def run(*arguments, project="shop", **options):
        return whyred("pull", "jenkins", "--project", project, *arguments, **options)

    return run


def test_ten_nights_of_logs_give_a_verdict(ci, whyred, tmp_path, monkeypatch):
    for age, commit, is_red in ten_nights(tmp_path / "shop", REMOTE):
        result, says = ("FAILURE", FAILS) if is_red else ("SUCCESS", PASSES)
        ci.build("shop", age, result, says=says, checkouts=[LIBRARY, checkout(commit)])
    monkeypatch.chdir(tmp_path / "shop")
    assert "10 runs came from job logs" in whyred("pull", "jenkins").stdout
    assert len(ci.api.requests) == 1 + 10
    assert verdicts(whyred) == [("test_total", "defect")]


def test_a_build_is_stored_with_its_facts_and_fetched_once(ci, pull, stored):
    ci.build("shop", 2, report=GREEN)
    build = ci.build("shop", 1, "UNSTABLE", report=RED)
    ci.build("shop", 0.5, "NOT_BUILT")
    ci.build("shop", 0.1, None)
    assert "1 still in progress" in pull().stdout
    green, red = stored()
    assert (green.passed, green.status) == (2, "GREEN")
    assert (red.id, red.branch, red.url) == ("shop-2", "main", build["url"])
    assert (red.commit[:7], red.failed, red.passed, red.skipped) == ("0000002", 1, 1, 1)
    assert not ci.asked("consoleText")
    ci.api.requests.clear()
    assert "2 imported before" in pull().stdout
    assert len(ci.api.requests) == 1


def test_a_build_that_failed_after_its_tests_is_red_by_its_log(ci, pull, stored):
    ci.build("shop", 1, "FAILURE", report=GREEN, says=CANNOT_INSTALL)
    pull()
    assert [(run.failed, run.passed, run.gaps) for run in stored()] == [(1, 2, ())]


def test_a_failed_build_with_no_log_is_a_gap(ci, pull, stored):
    ci.build("shop", 1, "FAILURE", checkouts=[])
    pull("--branch", "main")
    assert [run.status for run in stored()] == ["INCOMPLETE"]


def test_a_pass_on_retry_and_odd_text_survive(ci, pull, stored):
    report = {"suites": [suite(test_add="PASSED", test_total="FAILED")]}
    add, total = report["suites"][0]["cases"]
    add["flakyFailures"], total["errorStackTrace"] = [{}], "\x1b[31m<&\x00\ufffe"
    ci.build("shop", 1, "UNSTABLE", report=report)
    pull()
    assert [(run.failed, run.retried, run.gaps) for run in stored()] == [(1, 1, ())]


@pytest.mark.parametrize("shape", ["stages", "matrix"])
def test_stages_and_cells_that_ran_the_same_tests_are_legs(ci, pull, store, shape):
    legs = {"postgres": "PASSED", "mysql": "FAILED"}
    stages = [suite([leg, "Test"], test_total=status) for leg, status in legs.items()]
    cells = [
        {"child": {"url": f"/job/shop/db={leg}/1/"}, "result": {"suites": [suite(test_total=s)]}}
        for leg, s in legs.items()
    ]
    report = {"suites": stages} if shape == "stages" else {"childReports": cells}
    ci.build("shop", 1, "UNSTABLE", report=report)
    pull()
    assert failures(store) == [["cart::test_total (mysql)"]]


def test_a_report_over_the_limit_is_a_gap_until_it_is_raised(ci, pull, stored):
    report = {"suites": [suite(test_add="PASSED")]}
    report["suites"][0]["cases"][0]["stdout"] = "x" * 2_000_000
    ci.build(report=report)
    pull("--max-size", "1")
    assert stored()[0].gaps == ("The artifact testReport was too large to download.",)
    pull()
    assert [run.status for run in stored()] == ["GREEN"]


def test_builds_are_paged_only_as_far_back_as_is_asked(ci, pull, stored):
    for age in range(350, 0, -1):
        ci.build("shop", age / 100, "SUCCESS" if age == 150 else "NOT_BUILT", report=GREEN)
    pull("--days", "2")
    assert len(stored()) == 1
    assert len(ci.asked("shop/api/json")) == 2


def test_a_multibranch_project_gives_branches_tags_and_merges(ci, pull, stored):
    ci.folders |= {"team": FOLDER, "team/shop": MULTIBRANCH}
    ci.tags.append("v1")
    merge = checkout("e" * 40, "PR-7", marked="f" * 40, number=1)
    ci.build("team/shop/PR-7", 4, says=PASSES, checkouts=[LIBRARY, merge])
    for age, name in ((3, "fix%2Fcart"), (2, "v1"), (30, "stale")):
        ci.build(f"team/shop/{name}", age, says=PASSES)
    pull("--branch", "fix/cart", project="team/shop")
    assert [run.id for run in stored()] == ["team/shop/fix%2Fcart-1"]
    pull(project=f"{ci.url}/job/team/job/shop/")
    runs = stored()
    assert [run.branch for run in runs] == ["PR-7", "fix/cart", "refs/tags/v1"]
    assert (runs[0].commit, runs[0].head) == ("e" * 40, "f" * 40)
    assert {run.legs for run in runs} == {frozenset(["shop"])}
    assert not ci.asked("stale/api/json")
    assert "team is a folder" in pull(project="team", status=2).stderr


def test_a_commit_is_not_guessed_among_several(ci, pull, stored):
    ci.build(report=GREEN, checkouts=[LIBRARY, checkout("2" * 40)])
    assert "checked out several commits" in pull().stderr
    assert stored()[0].commit == ""


def test_a_build_that_imported_itself_is_left_alone(ci, whyred, stored, tmp_path, monkeypatch):
    ci.build("shop", 0.01, report=GREEN)
    (tmp_path / "junit.xml").write_text(junit()["junit.xml"])
    variables = {"JOB_NAME": "shop", "BUILD_NUMBER": "1", "JOB_URL": f"{ci.url}/job/shop/"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    whyred("import", "junit.xml")
    assert "1 imported before" in whyred("pull", "jenkins").stdout
    assert [run.total for run in stored()] == [2]


def test_a_log_on_another_host_is_fetched_without_the_login(ci, pull, stored):
    log = ci.build(says=PASSES)["console"]
    with serve(lambda request: Reply(log)) as other:
        moved = Reply(status=302, headers={"Location": other.url})
        ci.hooks.append(lambda request: request.path.endswith("consoleText") and moved)
        pull()
    assert [request.headers["Authorization"] for request in other.requests] == [None]
    assert stored()[0].status == "GREEN"


def test_logins_and_names_that_do_not_work_are_explained(ci, pull, monkeypatch):
    ci.build(says=PASSES)
    assert "shoq was not found" in pull(project="shoq", status=2).stderr
    monkeypatch.setenv("JENKINS_TOKEN", "stale-token")
    assert "JENKINS_TOKEN is a current API token of ada" in pull(status=2).stderr
    monkeypatch.delenv("JENKINS_TOKEN")
    assert "403. Set JENKINS_USER" in pull(status=2).stderr
    ci.is_public = True
    assert "Imported 1 run" in pull().stdout


def test_any_page_of_a_job_names_it():
    access = find_access("http://ci.example/view/all/job/a/job/b%252Fc/7/console", "", {})
    assert access.base == "http://ci.example/view/all/job/a/job/b%252Fc/"
    assert (access.project, access.headers) == ("a/b%2Fc", {})


@pytest.mark.parametrize(
    ("project", "variables", "message"),
    [
        (None, {}, "Name the job with --project"),
        ("https://ci.example/", {}, "names no job"),
        ("http://ci.example/job/a", {}, "should be an https://"),
        ("https://ada:secret@ci.example/job/a", {}, "no user name or password"),
        ("https://ci.example/job/a", {"JENKINS_USER_ID": ""}, "Set JENKINS_USER too"),
    ],
)
def test_refusals(project, variables, message):
    login = {"JENKINS_USER_ID": "ada", "JENKINS_API_TOKEN": "secret"}
    with pytest.raises(WhyredError, match=message):
        find_access(project, REMOTE, login | variables)
