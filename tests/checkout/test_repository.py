import subprocess
import sys
from datetime import timedelta
from itertools import pairwise

import pytest

from checkout_support import CART, SHOP, TESTS, UNITS, blamed, failing, opened
from repos import Repo
from whyred_store.records import TestId
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.checkout.location import locate
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.settings import Settings

DAY = timedelta(days=1)


def reach(checkout, commit, case=None):
    return checkout.reach(commit, case or failing(), Diagnosis())


def test_worktrees_and_sub_folders_share_an_identity(shop, tmp_path):
    shop.git("worktree", "add", "-q", str(tmp_path / "linked"))
    main, linked = locate(shop.path / "src"), locate(tmp_path / "linked" / "tests")
    assert (main.root, linked.root) == (shop.path, tmp_path / "linked")
    assert main.identity == linked.identity != locate(tmp_path).identity


def test_locating_loads_no_parser():
    code = (
        "import sys, whyred_triage.checkout.location;"
        "print({'tree_sitter', 'whyred_triage.checkout.outline'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_without_the_git_program_the_working_tree_answers(shop, monkeypatch):
    head = shop.commit("List", {".flaky": f"{TESTS}::test_postage"})
    monkeypatch.setenv("PATH", "")
    with opened(shop.path) as checkout:
        found = reach(checkout, head)
        assert "Git is not installed" in checkout.problem
        assert UNITS in found.files
        assert checkout.quarantine(head, failing(), found)
        assert checkout.changes(found, "a" * 40, head).unknown == checkout.problem


def test_outside_a_repository(tmp_path):
    with opened(tmp_path) as checkout:
        assert "--repo" in checkout.problem
        assert reach(checkout, "").weak
        assert (checkout.default_branch, checkout.diff("abcd", [])) == ("", "")


def test_a_repository_with_no_commits(repo):
    repo.write(SHOP)
    with opened(repo.path) as checkout:
        assert not checkout.problem
        assert "no commits" in checkout.recent(reach(checkout, ""), "", repo.now, repo.now).unknown


@pytest.mark.parametrize("commit", ["", "--all", "HEAD:src", "ab cd", "HEAD\nHEAD", "f" * 40])
def test_only_commits_resolve(shop, commit):
    with opened(shop.path) as checkout:
        assert checkout.resolve(commit) == ""
        assert checkout.resolve(shop.head[:7].upper()) == shop.head


def test_a_missing_commit_says_what_to_fetch(shop):
    with opened(shop.path) as checkout:
        found = reach(checkout, shop.head)
        unknown = checkout.changes(found, "f" * 40, shop.head).unknown
        assert unknown.endswith(f"git fetch origin {'f' * 40}")
        same = checkout.changes(found, shop.head[:7], shop.head)
        assert (same.unknown, same.commits) == ("", 0)


def test_a_shallow_clone_blames_nothing_on_its_first_commit(shop, tmp_path):
    green = shop.head
    shop.commit("Docs", {"README.md": "x"})
    shop.git("clone", "-q", "--depth=1", shop.path.as_uri(), str(tmp_path / "clone"))
    with opened(tmp_path / "clone") as checkout:
        found = reach(checkout, shop.head)
        week = checkout.recent(found, shop.head, shop.now - 7 * DAY, shop.now)
        for changes in (checkout.changes(found, green, shop.head), week):
            assert changes.unknown.endswith("git fetch --unshallow")
            assert not changes.suspects
        assert checkout.default_branch == "main"


def test_a_partial_clone_is_read_without_fetching_or_writing(shop, tmp_path):
    green, clone = shop.head, tmp_path / "clone"
    culprit = shop.edit("Round", UNITS, "1000", "999")
    shop.git("config", "uploadpack.allowFilter", "true")
    shop.git("clone", "-q", "--filter=blob:none", shop.path.as_uri(), str(clone))
    before = {path: path.stat().st_mtime_ns for path in clone.rglob("*")}
    with opened(clone) as checkout:
        assert blamed(checkout.changes(reach(checkout, culprit), green, culprit)) == [culprit]
        assert "999" in checkout.source(culprit, UNITS)
    assert {path: path.stat().st_mtime_ns for path in clone.rglob("*")} == before


def test_a_period_counts_a_merged_commit_from_its_merge(shop):
    shop.git("switch", "-qc", "topic")
    merged = shop.edit("Round", UNITS, "1000", "999")
    shop.git("switch", "-q", "main")
    shop.edit("Too early", CART, "250", "260")
    shop.now += 20 * DAY
    shop.merge("topic")
    until = shop.now
    shop.edit("Too late", CART, "260", "270")
    with opened(shop.path) as checkout:
        assert blamed(checkout.recent(reach(checkout, ""), "", until - DAY, until)) == [merged]


@pytest.mark.parametrize(
    ("old", "new", "classname", "former"),
    [
        (
            "tests/test_a.py",
            "tests/unit/test_b.py",
            "tests.unit.test_b.TestX",
            "tests.test_a.TestX",
        ),
        ("web/test/a.test.ts", "web/test/b.test.ts", "test/b.test.ts", "test/a.test.ts"),
        ("src/test/java/a/ATest.java", "src/test/java/b/BTest.java", "b.BTest", "a.ATest"),
        ("a/x_test.go", "b/x_test.go", "example.com/m/b", "example.com/m/a"),
    ],
)
def test_former_ids_follow_a_renamed_file(repo, old, new, classname, former):
    repo.commit("Start", {old: "same = 1", "go.mod": "module example.com/m"})
    head = repo.commit("Move", {old: None, new: "same = 1"})
    case = failing(classname, "test_x", variant="linux")
    with opened(repo.path) as checkout:
        ids = checkout.former_ids(head, case, reach(checkout, head, case))
    assert ids == [TestId(former, "test_x", "linux")]


def test_the_first_later_commit_to_touch_a_file(shop):
    start = shop.head
    shop.edit("Other", CART, "250", "260")
    fix = shop.edit("Fix", UNITS, "1000", "999")
    shop.edit("Again", UNITS, "999", "998")
    with opened(shop.path) as checkout:
        assert checkout.touched_after(start, [UNITS]) == fix
        assert checkout.touched_after(shop.head, [UNITS]) == ""


def test_a_diff_has_the_wanted_file_first_and_is_bounded(shop):
    head = shop.commit("Big one", {"a.txt": "line\n" * 100_000, UNITS: "x = 1\n"})
    with opened(shop.path) as checkout:
        diff = checkout.diff(head, [UNITS])
    assert diff.index("Big one") < diff.index("+x = 1") < diff.index("a.txt")
    assert len(diff) < 201_000
    assert "cut here" in diff


def test_source_stays_inside_the_repository(shop, tmp_path):
    (tmp_path / "outside.txt").write_text("outside")
    (shop.path / "link.txt").symlink_to(tmp_path / "outside.txt")
    with opened(shop.path) as checkout:
        for path in ("link.txt", "../outside.txt", str(tmp_path / "outside.txt"), "src"):
            assert checkout.source("", path) is None


@pytest.mark.parametrize("place", ["CODEOWNERS", ".github/CODEOWNERS", "docs/CODEOWNERS"])
def test_owners(repo, place):
    rules = "\ufeff* @all\r\n# note\r\n*.py @py a@example.com # why\r\n/lib/* @top\r\n/free/\r\n"
    head = repo.commit("Own", {place: (rules + "[Data] @data\r\n*.sql\r\n").encode()})
    expected = {
        "a/b.py": ("@py", "a@example.com"),
        "lib/a.c": ("@top",),
        "lib/deep/a.c": ("@all",),
        "free/a.py": (),
        "a.sql": ("@all", "@data"),
    }
    with opened(repo.path) as checkout:
        assert {path: checkout.owners(head, path) for path in expected} == expected


def test_owners_in_utf16_give_one_warning(repo):
    head = repo.commit("Own", {".github/CODEOWNERS": "* @all\n".encode("utf-16")})
    with opened(repo.path) as checkout:
        assert checkout.owners(head, "a.py") == checkout.owners(head, "b.py") == ()
        [warning] = checkout.warnings
    assert warning.startswith(".github/CODEOWNERS is not UTF-8")


def test_a_repository_that_git_distrusts_names_the_remedy(tmp_path, monkeypatch):
    repo = Repo(tmp_path / "theirs")
    repo.commit("Start")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "none"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    assert f"safe.directory {repo.path}" in Checkout(repo.path, Settings()).problem


def test_earlier_ranges_read_the_same_with_the_commits_after_them(shop):
    commits = [shop.head]
    commits += (shop.edit("Charge more", CART, str(n), str(n + 1)) for n in range(250, 254))
    shop.git("checkout", "-q", "-b", "side", commits[1])
    side = shop.edit("Round down", UNITS, "-(-grams // 1000)", "grams // 1000")
    shop.git("checkout", "-q", "-")
    shop.merge("side")
    merge = shop.head
    shop.commit("Say more", {"README.md": "A shop.\n"})
    with opened(shop.path) as checkout:
        now = reach(checkout, shop.head)
        for green, red in pairwise(commits):
            assert blamed(checkout.changes(now, green, red)) == [red]
        assert blamed(checkout.changes(now, commits[-1], merge)) == [side]
        assert blamed(checkout.changes(now, commits[1], side)) == [side]
