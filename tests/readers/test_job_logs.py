import io

import pytest

from job_logs import (
    COMPILE_ERROR,
    SERVICES,
    from_gh,
    github,
    gitlab,
    jenkins,
    pytest_output,
    travis,
)
from nightly import wrong
from whyred_store.readers.job_log.excerpt import excerpt, line_digest
from whyred_store.readers.job_log.reading import read
from whyred_store.readers.report import NotAReportError

CHATTER = "".join(f"Copying asset {chr(97 + n % 26) * (1 + n // 26)}.png\n" for n in range(300))


def report_of(log, encoding="utf-8", ending=""):
    return read(io.BytesIO(log.encode(encoding)), ending)


def failed(report):
    return [(case.classname, case.name) for case in report.cases if case.outcome == "failed"]


@pytest.mark.parametrize("service", SERVICES)
class TestEachService:
    def test_a_failed_test_is_named_and_its_step_is_no_second_failure(self, service):
        report = report_of(service({"pytest": pytest_output(price=wrong())}, failed=True))
        assert failed(report) == [("tests.test_price", "test_price")]
        assert report.cases[0].failures[0].trace.strip().endswith("E   assert 2 == 1")
        assert (report.gaps, report.logs[0].passed) == ([], 3)

    def test_a_step_that_is_no_test_gives_its_kind_and_cause(self, service):
        log = service({"./fetch": CHATTER, "make": COMPILE_ERROR}, failed=True)
        [case] = report_of(log).cases
        assert (case.classname, case.failures[0].type) == ("job", "compile")
        assert case.failures[0].message.startswith("src/fare.c:3:12: error: 'rate' undeclared")
        assert "\x1b" not in case.output
        assert "2026-" not in case.output

    def test_errors_in_a_job_that_passed_are_no_failure(self, service):
        steps = {"make": "error: no cache, building afresh\n", "pytest": pytest_output()}
        report = report_of(service(steps, failed=False))
        assert (report.cases, report.gaps, report.logs[0].is_green) == ([], [], True)

    def test_no_cut_of_a_red_log_is_green(self, service):
        steps = {"make": "cc -c main.c\n", "pytest": pytest_output(price=wrong())}
        lines = service(steps, failed=True).split("\n")
        for end in range(2, len(lines)):
            report = report_of("\n".join(lines[:end]))
            assert report.gaps or failed(report), lines[end - 1]

    @pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
    def test_a_log_saved_on_windows_reads_the_same(self, service, encoding):
        log = service({"make": COMPILE_ERROR}, failed=True).lstrip("\ufeff")
        saved = log.replace("\r\n", "\n").replace("\n", "\r\n")
        assert report_of(saved, encoding).cases == report_of(log).cases


@pytest.mark.parametrize("service", [github, gitlab, travis])
def test_a_step_is_named_by_its_command(service):
    [case] = report_of(service({"true": "", "make all": COMPILE_ERROR}, failed=True)).cases
    assert (case.name, dict(case.properties)["script"]) == ("make all", "make all")


@pytest.mark.parametrize("service", [github, gitlab, travis])
def test_passed_tests_do_not_make_a_job_green_before_it_ends(service):
    log = service({"pytest": pytest_output(), "make docs": CHATTER}, failed=False)
    assert report_of(log[: log.index("Copying asset z")]).gaps


def test_each_job_that_gh_prints_is_a_leg():
    log = from_gh("test (3.12)", "Test", "pytest", pytest_output(price=wrong()))
    log += from_gh("build", "Compile", "make", COMPILE_ERROR)
    assert [str(case.test) for case in report_of(log).cases] == [
        "tests.test_price::test_price (test (3.12))",
        "job::Compile (build)",
    ]


def test_a_pasted_log_may_have_its_command_above_it():
    log = from_gh("build", "Compile", "make", COMPILE_ERROR)
    pasted = report_of(f"$ gh run view --log-failed\n\n{log}")
    assert (pasted.cases, pasted.gaps) == (report_of(log).cases, [])


def test_a_step_that_fails_after_failed_tests_is_a_failure_too():
    log = from_gh("ci", "Test", "pytest", pytest_output(price=wrong()))
    log += from_gh("ci", "Lint", "ruff check", "app/a.py:1:1: F401 `os` is unused\n1 error\n")
    assert failed(report_of(log)) == [("tests.test_price", "test_price"), ("job", "Lint")]


@pytest.mark.parametrize(
    ("output", "kind"),
    [
        ("ERROR: No matching distribution found for pedal==9\n", "install"),
        ("app/a.py:1:1: F401 'os' imported but unused\n", "lint"),
        ("tar: out.tar: Cannot write: No space left on device\n", "out of disk"),
        ("FATAL ERROR: Allocation failed - JavaScript heap out of memory\n", "out of memory"),
        ("build.sh: line 3:  2101 Killed     ./link\n", "killed"),
        ("##[error]The operation was canceled.\n", "cancelled"),
        ("fatal: couldn't find remote ref topic\n", "checkout"),
        ("Running testOutOfMemoryError\nError: the manifest is odd\n", ""),
    ],
)
def test_kinds_of_failure(output, kind):
    [case] = report_of(github({"./ci": f"Starting\n{output}"}, failed=True)).cases
    assert case.failures[0].type == kind


def test_the_service_has_the_last_word_on_how_a_job_ended():
    log = github({"pytest": pytest_output()}, failed=False)
    [case] = report_of(log, ending="timed-out").cases
    assert case.failures[0].type == "timed out"


def test_a_script_that_dumps_its_files_after_failing_is_told_by_the_step_that_ends_in_an_error():
    steps = {"check": "Error: 1 of 9 checks failed\n", "cat *.out": f"Error: as meant\n{CHATTER}"}
    assert failed(report_of(gitlab(steps, failed=True))) == [("job", "check")]


def test_the_runner_is_spelled_as_the_jobs_own_variables_spell_it():
    head = "##[group]Runner Image\nImage: ubuntu-24.04\nVersion: 20260301.1\n##[endgroup]\n"
    environment = report_of(github({"setup": head}, failed=False)).facts.environment
    assert (environment.os, environment.image) == ("linux", "ubuntu24:20260301.1")


@pytest.mark.parametrize("service", [github, gitlab, jenkins, travis])
def test_of_logs_that_were_joined_a_green_one_hides_no_other(service):
    green = service({"pytest": pytest_output()}, failed=False)
    red = service({"make": COMPILE_ERROR}, failed=True)
    for log in (green + red, red + green):
        assert "'rate' undeclared" in report_of(log).cases[0].failures[0].message
    assert report_of(green + red[: red.index("src/fare.c")]).gaps


@pytest.mark.parametrize(
    ("before", "after", "is_green"),
    [
        ("", "Wrote coverage.xml\n", True),
        ("", "Segmentation fault (core dumped)\n", False),
        ("", "Found 1 error.\n", False),
        ("FAIL Required test coverage of 99% not reached.\n", "", False),
    ],
)
def test_with_no_service_passed_tests_make_green_only_a_calm_end(before, after, is_green):
    *start, summary = pytest_output().splitlines(keepends=True)
    assert report_of("".join([*start, before, summary, after])).logs[0].is_green == is_green


def test_a_crash_after_failed_tests_in_one_step_is_a_failure_too():
    output = pytest_output(price=wrong()) + "./serve\nSegmentation fault\n"
    report = report_of(github({"./check": output}, failed=True))
    assert failed(report) == [("tests.test_price", "test_price"), ("job", "./check")]


def test_secrets_are_redacted():
    token = "ghp_" + "a1B2" * 9
    [case] = report_of(github({f"deploy {token}": f"Error: bad {token}\n"}, failed=True)).cases
    assert token not in repr(case)


@pytest.mark.parametrize("text", ["Milk\nEggs\n", "We cannot say why it failed.\nSorry.\n"])
def test_text_that_is_no_log_is_refused(text):
    with pytest.raises(NotAReportError, match="no log"):
        report_of(text)


def test_little_of_a_long_step_is_kept_and_its_early_cause_is_among_that():
    output = f"Error: write failed: No space left on device\n{CHATTER * 400}Error: no artifact\n"
    [case] = report_of(github({"./build": output}, failed=True)).cases
    assert len(case.output) < 200_000 < len(output) / 10
    assert "No space left" in case.failures[0].message


class TestExcerpt:
    def test_it_finds_an_error_far_from_the_end(self):
        lines = excerpt(f"{CHATTER}Error: no such theme\n  in site.yml\n{CHATTER.upper()}")
        assert len(lines) == 30
        assert {"Error: no such theme", "  in site.yml"} <= set(lines)

    def test_checks_that_passed_are_left_out(self):
        assert excerpt("✓ opens\n✗ closes\nchecking for cc... yes\n") == ["✗ closes"]

    def test_lines_of_the_green_log_are_noise_whatever_their_numbers(self):
        usual = {line_digest("Error: cache 17 is cold")}
        assert excerpt("Error: cache 99 is cold\nThe map is odd\n", usual) == ["The map is odd"]

    def test_a_log_with_nothing_new_is_still_shown(self):
        assert excerpt("Waiting\n", {line_digest("Waiting")}) == ["Waiting"]


def test_installers_name_the_packages_and_an_upgrade_stands():
    output = (
        "Requirement already satisfied: tzkit>=1 in /opt/lib (from -r r.txt (line 1)) (1.4)\n"
        "Successfully installed python-dateutil-2.9.0.post0 tzkit-2.0\n"
        " + attrs==25.1.0\n  - Installing six (1.17.0)\ngo: downloading a.io/b v1.2.3\n"
    )
    assert sorted(report_of(github({"./install": output}, failed=False)).packages[""]) == [
        ("go", "a.io/b", "v1.2.3"),
        ("pip", "attrs", "25.1.0"),
        ("pip", "python-dateutil", "2.9.0.post0"),
        ("pip", "six", "1.17.0"),
        ("pip", "tzkit", "2.0"),
    ]
