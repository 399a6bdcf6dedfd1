"""Histories as teams really have them."""

import json
import re
import uuid
from datetime import timedelta

from nightly import ABSENT, condition, junit, whyred, wrong
from whyred_triage import Workspace

PRICE = ("tests.test_price", "test_price")
MAIL = ("tests.test_mail", "test_mail")


def split_night(project, reports):
    """A run whose reports lie in sub-folders."""
    folder = project.runs / project.night()
    (folder / "report.xml").unlink()
    for name, cases in reports.items():
        (folder / name).mkdir()
        (folder / name / "report.xml").write_text(junit(cases))


def test_a_leg_that_fails_on_one_os_is_no_flip(fresh):
    green = {PRICE: None, MAIL: None}
    for _ in range(8):
        split_night(fresh, {"linux": green, "windows": green})
    fresh.change("price")
    split_night(fresh, {"linux": green, "windows": green | {PRICE: wrong()}})
    [found] = fresh.triage().failures
    assert (found.variant, found.verdict) == ("windows", "defect")


def test_a_test_keeps_its_history_when_it_moves_shard(fresh):
    for _ in range(8):
        split_night(fresh, {"shard-1": {PRICE: None}, "shard-2": {MAIL: None}})
    fresh.change("price")
    split_night(fresh, {"shard-1": {MAIL: None}, "shard-2": {PRICE: wrong()}})
    found = fresh.judge()
    assert (found.verdict, len(found.history)) == ("defect", 9)


def test_a_renamed_test_file_keeps_its_history(project):
    project.repo.git("mv", "tests/test_price.py", "tests/test_cost.py")
    project.commit("Rename the test file", {})
    moved = ("tests.test_cost", "test_price")
    project.night(price=ABSENT, cases={moved: None})
    culprit = project.change("price")
    project.night(price=ABSENT, cases={moved: wrong().replace("test_price.py", "test_cost.py")})
    found = project.judge()
    assert (found.verdict, found.suspects[0].commit, len(found.history)) == ("defect", culprit, 10)


def test_a_parameter_with_a_random_id_keeps_its_history(fresh):
    def name(night):
        return f"test_price[{uuid.uuid5(uuid.NAMESPACE_OID, str(night))}]"

    for night in range(8):
        fresh.night(price=ABSENT, cases={(PRICE[0], name(night)): None})
    fresh.change("price")
    fresh.night(price=ABSENT, cases={(PRICE[0], name(8)): wrong()})
    assert fresh.judge(name(8)).verdict == "defect"


def test_a_new_fixed_parameter_does_not_borrow_its_neighbours_history(fresh):
    old, new = (PRICE[0], "test_price[deadbeef01]"), (PRICE[0], "test_price[c0ffee0002]")
    fresh.nights(cases={old: None})
    fresh.night(cases={old: None, new: wrong()})
    assert fresh.judge(new[1]).verdict == "INSUFFICIENT_HISTORY"


def test_a_load_error_borrows_the_history_of_tests_that_name_no_file(fresh):
    spec = "import {sum} from './sum';\ndescribe('sum', () => { it('adds up', () => sum()); });\n"
    fresh.commit(
        "Add sum", {"web/sum.js": "export const sum = () => 1;\n", "web/sum.test.js": spec}
    )
    fresh.nights(cases={("sum adds up", "sum adds up"): None})
    fresh.commit("Use a helper", {"web/sum.js": "export {sum} from './helper';\n"})
    error = "Test suite failed to run\n\nCannot find module './helper' from 'web/sum.js'"
    fresh.night(cases={("Test suite failed to run", "web/sum.test.js"): error})
    assert fresh.judge("web/sum.test.js").verdict == "defect"


def test_a_pull_request_is_not_judged_flaky_by_the_greens_of_main(project):
    main = project.head
    project.repo.git("switch", "-qc", "topic")
    culprit = project.change("price")
    project.night(hours=2, price=wrong(), facts={"branch": "topic"})
    project.night(facts={"commit": main})
    project.touch_docs()
    project.night(hours=2, price=wrong(), facts={"branch": "topic"})
    found = project.judge()
    assert (found.verdict, found.repeats, found.suspects[0].commit) == ("defect", 2, culprit)


def test_a_pull_requests_failures_are_not_mains_history(project):
    project.repo.git("switch", "-qc", "topic")
    project.touch_docs()
    project.night(hours=2, price=wrong(), facts={"branch": "topic"})
    project.repo.git("switch", "-q", "main")
    project.change("rounding")
    project.night(price=wrong())
    found = project.judge()
    assert (found.verdict, found.repeats, len(found.history)) == ("defect", 1, 9)


def test_another_branch_lends_its_flips(project):
    project.repo.git("switch", "-qc", "topic")
    project.touch_docs()
    project.night(hours=2, price=wrong(), facts={"branch": "topic"})
    project.rerun(facts={"branch": "topic"})
    project.repo.git("switch", "-q", "main")
    project.change("mail")
    project.night(price=wrong())
    found = project.judge()
    assert (found.verdict, found.lane) == ("flaky-pre-incident", "can-wait")


def test_with_no_paths_the_default_branchs_newest_run_is_judged(project):
    nightly = project.night()
    topic = project.night(facts={"branch": "topic"})
    assert whyred("import", "runs", cwd=project.folder).returncode == 0
    with Workspace(repo=project.repo.path, store=project.store) as workspace:
        assert workspace.classify().run.id == nightly
        assert workspace.classify(branch="topic").run.id == topic


def test_suites_keep_their_histories_apart(fresh):
    fresh.nights(facts={"suite": "unit"})
    fresh.night(price=wrong(), facts={"suite": "e2e"})
    assert fresh.judge().verdict == "INSUFFICIENT_HISTORY"


def test_a_merge_blames_the_commit_on_the_branch_and_a_reverted_one_is_spared(project):
    project.repo.git("switch", "-qc", "topic")
    culprit = project.change("rounding")
    project.repo.git("switch", "-q", "main")
    project.repo.revert(project.change("price"))
    project.head = project.repo.merge("topic")
    project.night(price=wrong())
    assert [suspect.commit for suspect in project.judge().suspects] == [culprit]


def test_a_late_rerun_of_an_old_commit_is_no_recovery(project):
    old = project.head
    culprit = project.change("rounding")
    project.night(price=wrong())
    project.rerun(facts={"commit": old})
    project.touch_docs()
    project.night(price=wrong())
    found = project.judge()
    assert (found.verdict, found.repeats, found.suspects[0].commit) == ("defect", 2, culprit)


def test_a_dirty_tree_that_passes_does_not_flip_its_commit(project):
    project.change("price")
    project.rerun(facts={"tree": "0123abcd"})
    project.night(price=wrong())
    assert project.judge().verdict == "defect"


def test_a_shallow_clone_says_what_to_fetch_and_lets_nothing_wait(project):
    project.flake(3, price=wrong())
    project.change("price")
    project.touch_docs()
    project.night(price=wrong())
    shallow = project.folder / "shallow"
    project.repo.git("clone", "-q", "--depth=1", project.repo.path.as_uri(), str(shallow))
    found = project.judge(repo=shallow)
    changed = condition(found, "R2", "reaches changed")
    assert (changed.state, found.lane) == ("unknown", "needs-you")
    assert "git fetch" in changed.evidence


def test_with_commits_unknown_the_last_seven_days_do(fresh):
    fresh.nights(facts={"commit": ""})
    culprit = fresh.change("price")
    fresh.night(price=wrong(), facts={"commit": ""})
    found = fresh.judge()
    assert (found.verdict, found.confidence, found.suspects[0].commit) == ("defect", "low", culprit)
    assert any("--commit" in caveat for caveat in found.caveats)


def test_runs_imported_out_of_order_give_the_same_verdicts(project):
    project.flake(1, mail=wrong(name="mail"))
    project.change("price")
    project.night(price=wrong(), mail=wrong(name="mail"))
    command = ("classify", "--repo", "repo", "--format", "json")
    in_order = json.loads(whyred(*command, "runs", cwd=project.folder).stdout)
    folders = sorted(project.runs.iterdir())
    for some in (folders[::-2], folders[-2::-2]):
        whyred("import", *some, cwd=project.folder)
    stored = whyred(*command, cwd=project.folder).stdout
    stored = re.sub(r'"whyred",\s*"prove",', '"whyred", "prove", "runs",', stored)
    assert json.loads(stored.replace("whyred prove", "whyred prove runs")) == in_order
    assert [f["verdict"] for f in in_order["failures"]] == ["defect", "flaky-pre-incident"]


def test_windows_count_back_from_the_run_judged(project):
    project.change("price")
    red = project.night(price=wrong())
    project.change("price")
    project.now += timedelta(days=400)
    project.nights(3)
    triage = project.triage(red)
    assert (triage.failures[0].verdict, len(triage.failures[0].history)) == ("defect", 9)
    assert triage.problems[0].touched_since == project.head


def test_a_parent_that_fails_through_its_subtest_follows_it(fresh):
    parent, child = ("example.com/sum", "TestSum"), ("example.com/sum", "TestSum/empty")
    files = {
        "go.mod": "module example.com/sum\n",
        "sum.go": "package sum\n\nfunc Sum() int { return 0 }\n",
        "sum_test.go": 'package sum\n\nimport "testing"\n\nfunc TestSum(t *testing.T) { Sum() }\n',
    }
    fresh.commit("Add sum", files)
    fresh.nights(cases={parent: None, child: None})
    fresh.commit("Start at one", {"sum.go": files["sum.go"].replace("0", "1")})
    log = (
        "=== RUN   TestSum/empty\n    sum_test.go:5: got 1, want 0\n--- FAIL: TestSum/empty (0.00s)"
    )
    fresh.night(cases={parent: "Failed", child: log})
    [problem] = fresh.triage().problems
    assert problem.verdict == "defect"
    assert [failure.name for failure in problem.failures] == ["TestSum/empty", "TestSum"]


def test_missing_shards_and_a_sharp_drop_are_warned_of(project):
    project.night(price=ABSENT, mail=ABSENT, facts={"shards": 2})
    triage = project.triage()
    assert not triage.run.complete
    assert triage.warnings[0] == "Only 1 of 2 shards reported."
    assert "2 tests that usually ran did not" in triage.warnings[1]


def test_legs_imported_without_a_name_do_not_flip(project):
    whyred("import", "runs", cwd=project.folder)
    project.change("price")
    for name, result in (("a", None), ("b", wrong())):
        (project.folder / f"{name}.xml").write_text(junit({PRICE: result}))
        flags = ("--run-id", "both", "--commit", project.head, "--started-at", "2026-03-11")
        whyred("import", f"{name}.xml", *flags, cwd=project.folder)
    found = project.judge(run="both")
    assert found.verdict == "defect"
    assert any("--variant" in caveat for caveat in found.caveats)


def test_a_second_attempt_at_an_old_run_does_not_hide_the_newest(project):
    old = {"id": "n008", "attempt": 2, "commit": project.head}
    project.change("price")
    red = project.night(price=wrong())
    project.rerun(facts=old)
    whyred("import", "runs", cwd=project.folder)
    with Workspace(repo=project.repo.path, store=project.store) as workspace:
        assert workspace.classify().run.id == red


def test_an_old_branch_gains_the_record_that_main_has_made_since(fresh):
    fresh.nights(2)
    fresh.night(hours=1, facts={"branch": "topic"})
    fresh.nights(8)
    fresh.change("price")
    fresh.night(price=wrong(), facts={"branch": "topic"})
    assert fresh.judge().verdict == "defect"


def test_an_abbreviated_commit_is_the_same_commit(project):
    project.change("price")
    red = project.night(price=wrong())
    project.rerun(facts={"commit": project.head[:7]})
    assert project.judge(run=red).lane == "can-wait"


def test_a_bug_that_returns_behind_a_black_box_test_is_no_flake(fresh):
    fresh.commit("Test from outside", {"tests/test_price.py": "def test_price():\n    assert 1\n"})
    fresh.nights()
    broke = fresh.change("route")
    fresh.night(price=wrong())
    fresh.head = fresh.repo.revert(broke)
    fresh.nights(2)
    fresh.change("route")
    fresh.night(price=wrong())
    assert fresh.judge().verdict == "defect"
