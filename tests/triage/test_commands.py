import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from whyred_store.records import Case
from whyred_triage.commands import bisect, rerun_words


@pytest.mark.parametrize(
    ("runner", "classname", "name", "file", "command"),
    [
        ("pytest", "t.test_a.TestB", "test_c[x y]", "svc/t/test_a.py",
         "pytest 'svc/t/test_a.py::TestB::test_c[x y]'"),
        ("pytest", "t.test_a.TestB", "test_c", "", "pytest t/test_a.py::TestB::test_c"),
        ("vitest", "a.test.ts", "sum > adds 1+1", "a.test.ts",
         r"npx vitest run a.test.ts '--testNamePattern=sum.*adds 1\+1'"),
        ("go", "example.com/m", "TestA/b.c", "",
         r"go test -count=1 -run '^TestA$/^b\.c$' example.com/m"),
        ("junit", "org.a.BTest", "works(int)[1]", "",
         "mvn test '-Dtest=org.a.BTest#works' -Dsurefire.failIfNoSpecifiedTests=false"),
        ("jest", "", "opens", "app/(shop)/[slug]/page.test.js",
         r"npx jest 'app/\(shop\)/\[slug\]/page.test.js' --testNamePattern=opens"),
        ("playwright", "", "opens", "e2e/a+b.spec.ts",
         r"npx playwright test 'e2e/a\+b.spec.ts' --grep=opens"),
        ("", "suite", "case", "", ""),
    ],
)  # fmt: skip
def test_each_runner_is_told_to_run_one_test(runner, classname, name, file, command):
    assert shlex.join(rerun_words(Case(classname, name, "failed"), runner, file)) == command


def test_a_name_full_of_shell_syntax_selects_that_very_test(tmp_path):
    label = "$(touch made); it's `x`"
    (tmp_path / "test_odd.py").write_text(
        f"import pytest\n@pytest.mark.parametrize('p', [{label!r}, 'other'])\ndef test_p(p): pass\n"
    )
    words = rerun_words(Case("test_odd", f"test_p[{label}]", "failed"), "pytest", "test_odd.py")
    command = f"{shlex.quote(sys.executable)} -m {shlex.join(words)}"
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed" in done.stdout
    assert not (tmp_path / "made").exists()


def test_the_bisect_command_finds_the_commit(fresh):
    green = fresh.head
    fresh.touch_docs()
    fresh.count = 5
    culprit = fresh.change("price")
    red = fresh.change("mail")
    command = bisect(red, green, ["pytest", "tests/test_price.py"])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "PYTHONPATH": ".", "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        command, shell=True, cwd=fresh.repo.path, env=env, capture_output=True, text=True
    )
    assert f"{culprit} is the first" in done.stdout


@pytest.mark.parametrize(
    ("build", "start"), [("pom.xml", "mvn test"), ("build.gradle.kts", "./gradlew test")]
)
def test_a_jvm_test_is_run_by_the_projects_build_tool(fresh, build, start):
    source = "package org.a;\nclass BTest { @Test void works() {} }\n"
    fresh.commit("Add Java", {build: "", "src/test/java/org/a/BTest.java": source})
    trace = "java.lang.IllegalStateException: no\n\tat org.a.BTest.works(BTest.java:2)"
    report = fresh.runs / fresh.night() / "report.xml"
    case = f'<testcase classname="org.a.BTest" name="works"><error>{trace}</error></testcase>'
    report.write_text(f"<testsuite>{case}</testsuite>")
    assert fresh.judge("works").rerun.startswith(start)


@pytest.mark.parametrize("runner", ["jest", "vitest", "mocha", "go", "rspec", "junit", "dotnet"])
def test_a_runner_that_passes_when_nothing_matches_does_not_judge_a_bisection(runner):
    rerun = rerun_words(Case("a", "b", "failed"), runner, "a.x")
    assert bisect("beef", "f00d", rerun) == "git bisect start beef f00d"


@pytest.mark.parametrize(
    ("variant", "project"),
    [
        ("webkit", "webkit"),
        ("macos webkit", "webkit"),
        ("Pixel 7 (wide)", "Pixel 7 (wide)"),
        ("node 22 Pixel 7", "Pixel 7"),
        ("macos", ""),
    ],
)
def test_playwright_gets_the_project_whatever_leg_precedes_it(variant, project):
    case = Case("a.spec.ts", "cart › opens", "failed", variant=variant)
    pattern = rerun_words(case, "playwright", "a.spec.ts")[-1].removeprefix("--grep=")
    assert re.search(pattern, f"{project} a.spec.ts cart opens".lstrip())
    assert not re.search(pattern, "firefox a.spec.ts cart opens")
