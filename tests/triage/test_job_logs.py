"""Runs that left only a job's log, from the command to the verdict."""

import json
import shlex
import zipfile

import pytest

from job_logs import COMPILE_ERROR, from_gh, github, logged_night, pytest_output
from nightly import whyred, wrong

FARE = "int fare(int minutes) {{\n    {}\n    return rate * minutes;\n}}\n"
NOISE = "src/main.c:1:1: error: optional.map is missing, going on\n"


def green_nights(project, count=9):
    for _ in range(count):
        project.touch_docs()
        logged_night(project, {"make": NOISE, "pytest": pytest_output()}, failed=False)


def red_night(project, **failures):
    logged_night(project, {"make": NOISE, "pytest": pytest_output(**failures)}, failed=True)


@pytest.fixture
def logged(fresh):
    fresh.commit("Add fares", {"src/fare.c": FARE.format("int rate = 2;"), "src/main.c": "\n"})
    green_nights(fresh)
    return fresh


def classify(project, *words, **options):
    done = whyred("classify", *words, "--format", "json", cwd=project.repo.path, **options)
    return json.loads(done.stdout)


def test_a_test_that_logs_never_named_has_passed_by_inference(logged):
    culprit = logged.change("price")
    red_night(logged, price=wrong())
    red_night(logged, price=wrong())
    found = logged.judge()
    assert (found.verdict, found.culprit.commit) == ("defect", culprit)
    assert found.confidence != "high"
    assert any("inferred" in caveat for caveat in found.caveats)


def test_a_test_that_did_not_exist_has_not_passed(logged):
    test = "from app.price import price\n\n\ndef test_fresh():\n    assert price() == 2\n"
    logged.commit("Test more", {"tests/test_fresh.py": test})
    red_night(logged, fresh=wrong(name="fresh"))
    assert logged.judge("test_fresh").verdict == "INSUFFICIENT_HISTORY"


def test_a_log_that_was_cut_short_vouches_for_nothing(logged):
    first = logged.triage().run
    logged.change("price")
    log = logged_night(logged, {"pytest": pytest_output()}, failed=False) / "job.log"
    log.write_text(log.read_text().partition("tests/test_mail")[0])
    assert logged.triage().run.status == "INCOMPLETE"
    red_night(logged, price=wrong())
    assert logged.judge().last_green.id == first.id


def test_a_log_continues_the_history_of_reports(project):
    culprit = project.change("price")
    red_night(project, price=wrong())
    found = project.judge()
    assert (found.verdict, found.culprit.commit) == ("defect", culprit)
    assert not any("inferred" in caveat for caveat in found.caveats)


@pytest.mark.parametrize("stated", [{}, {"variant": "3.12"}])
def test_a_job_that_gh_names_continues_the_history_of_its_reports(fresh, stated):
    fresh.nights(facts=stated)
    fresh.change("price")
    folder = logged_night(fresh, {}, failed=True)
    log = from_gh("test (3.12)", "Test", "pytest", pytest_output(price=wrong()))
    (folder / "job.log").write_text(log)
    assert fresh.judge().verdict == "defect"


def test_a_compilers_place_ties_the_commit_and_an_old_error_does_not(logged):
    logged.commit("Tidy main", {"src/main.c": "int main() { return 0; }\n"})
    culprit = logged.commit("Drop the rate", {"src/fare.c": FARE.format("")})
    logged.change("mail")
    logged_night(logged, {"make": NOISE + COMPILE_ERROR}, failed=True)
    found = logged.judge("make")
    assert (found.verdict, found.culprit.commit, found.rerun) == ("defect", culprit, "make")
    assert "'rate' undeclared" in found.diagnosis.headline
    assert "optional.map" not in found.excerpt


def test_a_package_that_moved_between_two_logs_is_drift(fresh):
    fresh.commit("Use tzkit", {"app/price.py": "import tzkit\n\n\ndef price():\n    return 1\n"})
    for version, failures in [("1.4", {})] * 9 + [("2.0", {"price": wrong()})]:
        steps = {"./install": f"Successfully installed tzkit-{version}\n"}
        logged_night(fresh, steps | {"pytest": pytest_output(**failures)}, failed=bool(failures))
    found = fresh.judge()
    assert found.verdict == "environment-drift"
    assert found.next_steps[0].command == "pip install tzkit==1.4"


def test_a_full_disk_accuses_nobody(logged):
    logged.change("price")
    logged_night(logged, {"make": "cc: write: No space left on device\n"}, failed=True)
    found = logged.judge("make")
    assert (found.culprit, found.lane) == (None, "needs-you")
    assert "ran out of disk" in found.why


def test_a_piped_log_with_no_history_gives_the_cause_and_an_experiment(fresh):
    log = from_gh("build", "Compile", "make", COMPILE_ERROR)
    done = whyred(cwd=fresh.repo.path, input=log)
    assert done.stdout.startswith("RED  1 job step failed.")
    assert "NO DATA" in done.stdout
    assert "'rate' undeclared" in done.stdout
    assert "whyred prove - --commit HEAD --test Compile -- make" in done.stdout


def test_the_offered_experiment_finds_the_commit_that_broke_a_step(fresh):
    fresh.commit("Add a check", {"check.sh": "true\n"})
    logged_night(fresh, {"sh check.sh": ""}, failed=False)
    fresh.touch_docs()
    culprit = fresh.commit("Be strict", {"check.sh": "echo 'Error: no licence'; exit 1\n"})
    fresh.change("mail")
    logged_night(fresh, {"sh check.sh": "Checking\nError: no licence\n"}, failed=True)
    steps = classify(fresh, fresh.runs)["failures"][0]["next_steps"]
    [command] = [step.partition("whyred prove")[2] for step in steps if "whyred prove" in step]
    done = whyred("prove", "--format", "json", *shlex.split(command), cwd=fresh.repo.path)
    assert json.loads(done.stdout)["proofs"][0]["commit"] == culprit


def test_githubs_archive_of_a_run_is_one_run_with_a_leg_for_each_job(fresh):
    with zipfile.ZipFile(fresh.folder / "logs.zip", "w") as archive:
        archive.writestr("0_build.txt", github({"make": COMPILE_ERROR}, failed=True))
        archive.writestr("build/2_Run make.txt", github({"make": COMPILE_ERROR}, failed=True))
        archive.writestr("1_test.txt", github({"pytest": pytest_output()}, failed=False))
    found = classify(fresh, fresh.folder / "logs.zip")
    assert [each["test"] for each in found["failures"]] == ["job::make (build)"]
    assert found["run"]["passed"] == 4


def test_beside_a_green_report_a_log_shows_the_step_that_failed_afterwards(project):
    steps = {"pytest": pytest_output(), "make": COMPILE_ERROR}
    log = github(steps, failed=True).replace("2026-03-02", f"{project.now:%Y-%m-%d}")
    (project.runs / "n008" / "job.log").write_text(log)
    assert [each.test for each in project.triage().failures] == ["job::make"]


def test_beside_a_report_a_log_does_not_repeat_its_failures(project):
    run = project.night(price=wrong())
    log = github({"pytest": pytest_output(price=wrong())}, failed=True)
    (project.runs / run / "job.log").write_text(log.replace("03-02", f"{project.now:%m-%d}"))
    triage = project.triage()
    assert (triage.run.failed, triage.run.passed) == (1, 3)


def test_imported_logs_give_the_same_verdict(logged):
    logged.change("price")
    red_night(logged, price=wrong())
    direct = classify(logged, logged.runs)["failures"]
    assert whyred("import", logged.runs, cwd=logged.repo.path).returncode == 0
    [stored] = classify(logged)["failures"]
    assert (stored["verdict"], stored["excerpt"]) == ("defect", direct[0]["excerpt"])


@pytest.mark.parametrize(
    ("text", "said"), [("", "Standard input is empty"), ("Milk\nEggs\n", "standard input")]
)
def test_a_pipe_with_no_log_is_refused_by_name(fresh, text, said):
    done = whyred("classify", "-", cwd=fresh.repo.path, input=text)
    assert (done.returncode, said in done.stderr) == (2, True)
