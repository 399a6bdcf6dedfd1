"""A failure on code that had passed: when it waits, and what may be proposed or withdrawn."""

import pytest

from nightly import ABSENT, raised, whyred, wrong


def proposal(project):
    done = whyred("flaky", "runs", "--repo", "repo", "--propose", cwd=project.folder)
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr


def test_in_a_quiet_suite_it_is_an_alarm(project):
    project.night(price=wrong())
    found = project.judge()
    assert (found.verdict, found.lane) == ("flake-of-unknown-cause", "needs-you")
    assert "a service, a package, the date" in str(found.next_steps[-1])
    patch, said = proposal(project)
    assert not patch
    assert "Not proposed: tests.test_price::test_price" in said


@pytest.mark.parametrize(("mended_by_commits", "lane"), [(False, "can-wait"), (True, "needs-you")])
def test_a_suite_whose_first_failures_pass_again_excuses_one(fresh, mended_by_commits, lane):
    def night(red=None):
        cases = {("tests.test_more", f"test_{n}"): None for n in range(11)}
        fresh.night(
            cases=cases | ({("tests.test_more", f"test_{red}"): wrong()} if red is not None else {})
        )

    night()
    for number in range(10):
        night(number)
        if mended_by_commits:
            fresh.touch_docs()
        night()
    night(10)
    found = fresh.judge("test_10")
    assert found.lane == lane
    assert ("10 of 10 such first failures" in found.why) == (lane == "can-wait")
    assert not any(".flaky" in str(step) for step in found.next_steps)


@pytest.mark.parametrize(
    ("story", "is_proposed"),
    [("f p f", True), ("f p f f f", False), ("f f f f f f p", False), ("f p -", False)],
    ids=["flake", "broken since", "a breakage that ended", "deleted"],
)
def test_only_a_live_flake_is_proposed_for_quarantine(project, story, is_proposed):
    for letter in story.split():
        if letter == "-":
            project.commit("Drop the test", {"tests/test_price.py": None})
        project.night(price={"f": wrong(), "p": None, "-": ABSENT}[letter])
    assert ("test_price" in proposal(project)[0]) == is_proposed


def test_a_pass_on_another_image_is_no_recovery(project):
    project.change("price")
    project.night(price=wrong())
    project.rerun(facts={"environment": {"image": "ci:2"}})
    with project.open() as workspace:
        assert [finding.status for finding in workspace.findings()] == ["open"]
    assert not proposal(project)[0]


def test_uncommitted_changes_are_blamed_on_no_commit(project):
    commit = project.change("price")
    run = project.night(price=raised("KeyError: 'x'"), facts={"tree": "dirty"})
    found = project.judge(run=run)
    assert found.verdict == "defect"
    assert commit[:7] not in f"{found.why} {list(map(str, found.next_steps))}"
    assert "@billing" not in found.handoff


def test_a_small_window_hides_no_defect_and_the_nearest_settings_hold(project):
    project.repo.write(
        {"whyred.toml": "history_days = 30\n", "app/whyred.toml": "history_days = 7\n"}
    )
    project.change("price")
    project.night(price=wrong())
    assert project.judge().verdict == "INSUFFICIENT_HISTORY"
    assert project.judge(repo=project.repo.path / "app").verdict == "defect"
    project.repo.write({"whyred.toml": "window_runs = 2\n"})
    assert project.judge().verdict == "defect"
