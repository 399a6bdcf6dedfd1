"""The command as users run it."""

import json
import subprocess
import sys

import pytest

from nightly import Project, junit, whyred, wrong

RED = junit({("tests.test_price", "test_price"): wrong(), ("tests.test_mail", "test_mail"): None})
GREEN = junit({("tests.test_stock", "test_stock"): None})


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    """A stored history whose last night pytest really ran, on code that really broke."""
    project = Project(tmp_path_factory.mktemp("project"))
    project.nights()
    project.change("price")
    report = project.runs / project.night() / "report.xml"
    command = [
        sys.executable,
        "-B",
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        f"--junitxml={report}",
    ]
    subprocess.run(command, cwd=project.repo.path, capture_output=True)
    assert "Imported 9 runs (36 results)" in whyred("import", "runs", cwd=project.folder).stdout
    return project


def classify(project, *args):
    return whyred("classify", "--repo", "repo", *args, cwd=project.folder)


def test_json_has_the_promised_shape(broken):
    report = json.loads(classify(broken, "--format", "json").stdout)
    assert (report["schema"], report["warnings"], report["passed_on_retry"]) == (1, [], [])
    run = {"id": "n009", "commit": broken.head, "branch": "main", "complete": True}
    run |= {"started_at": "2026-03-10T02:00:00Z", "failed": 1, "passed": 3, "skipped": 0}
    assert report["run"].items() >= run.items()
    [failure] = report["failures"]
    expected = {"classname": "tests.test_price", "name": "test_price", "variant": ""}
    expected |= {"verdict": "defect", "confidence": "medium", "lane": "needs-you"}
    expected |= {"kind": "REAL_BUG", "mode": "assertion", "pattern": None}
    assert failure.items() >= expected.items()
    assert failure.keys() >= {"test", "signature", "problem", "next_steps", "handoff"}
    assert len(failure["signals"]) == len(failure["rules"]) == 6
    assert (
        failure["suspects"][0].items() >= {"commit": broken.head, "files": ["app/price.py"]}.items()
    )
    assert failure["rules"][0]["conditions"][0].keys() == {"name", "state", "evidence"}


def test_piped_it_prints_the_table_and_writes_nothing(broken):
    def everything():
        return {path: path.is_file() and path.read_bytes() for path in broken.folder.rglob("*")}

    before = everything()
    done = whyred("runs/n009", "--repo", "repo", cwd=broken.folder)
    assert done.stdout.startswith("RED  1 of 4 tests failed (previous run: 0). 1 problem, 1 needs")
    assert "DEFECT" in done.stdout
    assert "red for" not in done.stdout  # a report that is also stored is still one run
    assert everything() == before


@pytest.mark.parametrize(
    ("trigger", "status"), [("defect", 1), ("timeout,NEEDS-YOU", 1), ("can-wait", 0), ("bug", 2)]
)
def test_fail_on(broken, trigger, status):
    assert classify(broken, "--fail-on", trigger).returncode == status


def test_one_test_is_shown_in_full(broken):
    shown = classify(broken, "--test", "tests/test_price.py::test_price").stdout
    assert "flaky-known: it is not quarantined" in shown
    missed = classify(broken, "--test", "nothing", "--format", "json")
    assert json.loads(missed.stdout)["failures"] == []
    assert "No failure of run n009 has 'nothing'" in missed.stderr


def test_replay_prints_a_line_for_each_run(broken):
    lines = classify(broken, "--replay").stdout.splitlines()
    assert [len(json.loads(line)["failures"]) for line in lines] == [0] * 8 + [1]


def test_another_run_can_be_chosen(broken):
    assert classify(broken, "--run", "n003").stdout.startswith("GREEN  4 passed.")
    missing = classify(broken, "--run", "n999")
    assert missing.returncode == 2
    assert "No run has the id 'n999'. The newest are n009" in missing.stderr


def test_a_second_import_adds_nothing(broken):
    again = whyred("import", "runs", cwd=broken.folder)
    assert "Imported 0 runs" in again.stdout
    assert len(whyred("runs", cwd=broken.folder).stdout.splitlines()) == 10


def test_without_git_it_says_so_and_still_judges(broken):
    done = whyred("classify", "--repo", "repo", cwd=broken.folder, env={"PATH": ""})
    assert (done.returncode, "UNKNOWN" in done.stdout) == (0, True)
    assert "Git is not installed" in done.stderr


def test_a_first_report_gets_problems_and_the_way_to_a_history(tmp_path):
    (tmp_path / "report.xml").write_text(RED)
    done = whyred("report.xml", cwd=tmp_path)
    assert "assert 2 == 1" in done.stdout
    assert "INSUFFICIENT_HISTORY: supply at least 7 days of test results" in done.stdout
    assert "whyred import PATH" in done.stdout
    assert "--repo" in done.stderr
    assert not (tmp_path / "store").exists()


def test_flags_state_a_runs_facts(tmp_path):
    (tmp_path / "report.xml").write_text(GREEN)
    flags = "--run-id 7 --attempt 2 --commit abc1234 --branch next --suite e2e --labels a,b"
    whyred(
        "import",
        "report.xml",
        *flags.split(),
        "--started-at",
        "2 March 2026 03:00 +0100",
        cwd=tmp_path,
    )
    [run] = json.loads(whyred("runs", "--format", "json", cwd=tmp_path).stdout)["runs"]
    facts = {"id": "7", "attempt": 2, "commit": "abc1234", "branch": "next", "suite": "e2e"}
    assert run.items() >= (facts | {"started_at": "2026-03-02T02:00:00Z"}).items()


def test_an_unknown_commit_says_what_to_do(broken, tmp_path):
    (tmp_path / "report.xml").write_text(RED)
    done = classify(broken, tmp_path / "report.xml", "--commit", "f" * 40)
    assert done.returncode == 0
    assert "Commit fffffff is not in" in done.stderr


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["classify"], "No runs in"),
        (["classify", "absent.xml"], "absent.xml"),
        (["import", "notes.txt"], "notes.txt was not read"),
        (["import"], "Name a report"),
        (["classify", "--repo", "absent"], "--repo absent is not a folder"),
        (["runs", "--store", "notes.txt"], "is a file"),
        (["clasify"], "Did you mean `whyred classify`?"),
        (["--repo", ".", "runs"], "Put --repo after the command"),
        (["import", "notes.txt", "--started-at", "01/02/2026"], "day first or month first"),
        (["archive", "--before", "90", "old"], "Write 90s"),
    ],
)
def test_bad_input_gets_a_plain_message(tmp_path, args, message):
    (tmp_path / "notes.txt").write_text("Not a report.")
    done = whyred(*args, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_an_empty_store_lists_no_runs(tmp_path):
    done = whyred("runs", "--format", "json", cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)) == (0, {"schema": 1, "runs": []})


def test_a_cut_shard_makes_the_run_incomplete_until_it_arrives_whole(tmp_path):
    (tmp_path / "night").mkdir()
    (tmp_path / "night/shard-1.xml").write_text(GREEN)
    (tmp_path / "night/shard-2.xml").write_text(RED[:60])
    assert "shard-2.xml was not read" in whyred("import", "night", cwd=tmp_path).stderr
    done = whyred("classify", "--fail-on", "needs-you", cwd=tmp_path)
    assert (done.returncode, done.stdout.split()[0]) == (1, "INCOMPLETE")
    (tmp_path / "night/shard-2.xml").write_text(RED)
    whyred("import", "night", cwd=tmp_path)
    [run] = json.loads(whyred("runs", "--format", "json", cwd=tmp_path).stdout)["runs"]
    assert (run["failed"], run["passed"], run["complete"]) == (1, 2, True)


def test_an_earlier_night_is_not_called_green_for_one_that_cannot_be_read(tmp_path):
    project = Project(tmp_path)
    project.nights(2)
    (project.runs / "n002/report.xml").write_text(RED[:60])
    done = classify(project, "runs")
    assert done.stdout.startswith("INCOMPLETE")
    assert "this is an earlier run" in done.stderr


def test_among_runs_that_state_their_branch_the_flag_chooses(tmp_path):
    project = Project(tmp_path)
    project.night(facts={"branch": "topic"})
    project.night()
    assert "run n001 · topic@" in classify(project, "runs", "--branch", "topic").stdout


def test_archive_takes_an_age(tmp_path):
    (tmp_path / "old.xml").write_text(RED)
    (tmp_path / "new.xml").write_text(GREEN)
    whyred("import", "old.xml", "--started-at", "2020-01-01", cwd=tmp_path)
    whyred("import", "new.xml", cwd=tmp_path)
    assert whyred("archive", "--before", "90 days", "attic", cwd=tmp_path).stdout.startswith(
        "Moved 1 run"
    )
    assert "2020-01-01" in whyred("runs", "--store", "attic", cwd=tmp_path).stdout
    assert "2020-01-01" not in whyred("runs", cwd=tmp_path).stdout


def test_the_demo_shows_every_verdict(tmp_path):
    assert whyred("demo", "--to", "demo", cwd=tmp_path).returncode == 0
    done = whyred("classify", "runs", "--repo", "repo", "--format", "json", cwd=tmp_path / "demo")
    failures = json.loads(done.stdout)["failures"]
    assert len({failure["verdict"] for failure in failures}) == 7
    assert {f["kind"] for f in failures} == {"REAL_BUG", "STALE_TEST", "ENVIRONMENT_ISSUE", None}


def test_a_commit_given_by_name_is_resolved_or_refused(broken, tmp_path):
    (tmp_path / "report.xml").write_text(RED)
    named = classify(broken, tmp_path / "report.xml", "--commit", "HEAD", "--format", "json")
    assert json.loads(named.stdout)["run"]["commit"] == broken.head
    unknown = classify(broken, tmp_path / "report.xml", "--commit", "mian")
    assert (unknown.returncode, "--commit mian is no commit" in unknown.stderr) == (2, True)


def test_a_missing_path_beside_a_green_one_is_not_green(tmp_path):
    (tmp_path / "one.xml").write_text(GREEN)
    done = whyred("classify", "one.xml", "two.xml", "--fail-on", "incomplete", cwd=tmp_path)
    assert (done.returncode, done.stdout.split()[0]) == (1, "INCOMPLETE")
    assert done.stderr.count("two.xml") == 1


@pytest.mark.parametrize(
    ("given", "late"),
    [("two.xml", "two.xml"), ("e2e", "e2e/two.xml"), ("e2e/*.xml", "e2e/two.xml")],
)
def test_a_run_imported_without_a_path_is_incomplete_until_that_comes(tmp_path, given, late):
    (tmp_path / "one.xml").write_text(GREEN)
    done = whyred("import", "one.xml", given, "--run-id", "7", cwd=tmp_path)
    assert "run 7 is stored as incomplete" in done.stderr
    done = whyred("classify", "--fail-on", "needs-you", cwd=tmp_path)
    assert (done.returncode, done.stdout.split()[0]) == (1, "INCOMPLETE")
    assert f"{given} does not exist" in done.stderr
    (tmp_path / late).parent.mkdir(exist_ok=True)
    (tmp_path / late).write_text(GREEN.replace('name="', 'name="other_'))
    whyred("import", "one.xml", late if "*" in given else given, "--run-id", "7", cwd=tmp_path)
    assert whyred("classify", cwd=tmp_path).stdout.split()[:2] == ["GREEN", "2"]


def test_output_that_nobody_reads_is_not_taken_for_a_match(broken):
    command = [sys.executable, "-m", "whyred", "runs", "--store", broken.store]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_one_commit_is_not_given_to_many_nights(tmp_path):
    for day in ("2026-03-01", "2026-03-02"):
        (tmp_path / f"{day}.xml").write_text(RED)
    done = whyred("import", ".", "--commit", "abc1234", cwd=tmp_path)
    assert (done.returncode, "2 runs of different nights" in done.stderr) == (2, True)


def test_a_commit_named_head_in_run_json_is_unknown(tmp_path):
    Project(tmp_path).night(facts={"commit": "HEAD"})
    [run] = json.loads(whyred("runs", "runs", "--format", "json", cwd=tmp_path).stdout)["runs"]
    assert run["commit"] == ""


def test_one_file_that_holds_several_runs_says_so(tmp_path):
    row = {"test_id": "a.py::test_a", "timestamp": "2026-03-01T09:00:00Z", "outcome": "passed"}
    rows = (json.dumps(row | {"commit_sha": sha}) for sha in ("abc1234", "def5678"))
    (tmp_path / "log.ndjson").write_text("\n".join(rows))
    assert "The reports hold 2 runs." in whyred("classify", "log.ndjson", cwd=tmp_path).stderr
