import re
import shlex
import subprocess
import sys

import pytest

from whyred_store.records import Case, Failure
from whyred_triage.commands import prove, rerun_words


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
        ("nextest", "tide::high", "a::rises", "tests/high.rs",
         "cargo nextest run -E 'binary_id(=tide::high)&test(=a::rises)'"),
        ("", "", "a::rises", "src/a.rs", "cargo test a::rises"),
        ("", "T.ATest", "testB with data set #1", "tests/ATest.php",
         r"phpunit '--filter=/::testB\b/' tests/ATest.php"),
        ("", "ATest", "test_b", "gem/test/unit/a_test.rb",
         "ruby -Igem/test -Igem/lib gem/test/unit/a_test.rb --name=test_b"),
        ("gtest", "A", "B", "a_test.cc",
         r"ctest --test-dir ./build --output-on-failure --no-tests=error -R '^A\.B$'"),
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


@pytest.mark.parametrize(
    ("build", "start"), [("pom.xml", "mvn test"), ("build.gradle.kts", "gradle test")]
)
def test_a_jvm_test_is_run_by_the_projects_build_tool(fresh, build, start):
    source = "package org.a;\nclass BTest { @Test void works() {} }\n"
    fresh.commit("Add Java", {build: "", "src/test/java/org/a/BTest.java": source})
    trace = "java.lang.IllegalStateException: no\n\tat org.a.BTest.works(BTest.java:2)"
    report = fresh.runs / fresh.night() / "report.xml"
    case = f'<testcase classname="org.a.BTest" name="works"><error>{trace}</error></testcase>'
    report.write_text(f"<testsuite>{case}</testsuite>")
    assert fresh.judge("works").rerun.startswith(start)


@pytest.mark.parametrize(
    ("file", "around", "start"),
    [
        ("ATest.java", "build.xml", ""),
        ("ATest.java", "mvnw pom.xml", "./mvnw test -Dtest"),
        ("j/m/ATest.java", "j/m/pom.xml j/pom.xml", "mvn test --file=j/pom.xml -Dtest"),
        ("ATest.kt", "build.gradle.kts", "gradle test --tests=a.a"),
        ("m/ATest.java", "m/build.gradle gradlew pom.xml",
         "./gradlew test --tests=a.a --project-dir=m"),
        ("a_spec.rb", "", "rspec a_spec.rb"),
        ("a_spec.rb", "Gemfile", "bundle exec rspec a_spec.rb"),
        ("g/a_spec.rb", "g/.rspec", "rspec --options=g/.rspec -Ig/lib -Ig/spec g/a_spec.rb"),
        ("p/ATest.php", "p/phpunit.xml", "phpunit --configuration=p/phpunit.xml --filter"),
        ("test/a_test.rb", "Gemfile", "bundle exec ruby -Itest"),
        ("ATest.php", "phpunit.xml", "phpunit --filter"),
        ("p/ATest.php", "p/composer.json", "p/vendor/bin/phpunit --filter"),
        ("r/a.rs", "r/Cargo.toml Cargo.toml", "cargo test --manifest-path=r/Cargo.toml a"),
        ("a.rs", "BUILD", ""),
        ("t/a.c", "t/CMakeLists.txt CMakeLists.txt", "ctest --test-dir ./build"),
        ("", "CMakeLists.txt", "ctest"),
        ("a.cc", "Makefile", ""),
    ],
)  # fmt: skip
def test_the_files_around_a_test_choose_its_command(file, around, start):
    words = rerun_words(Case("a", "a", "failed"), "", file, around.split())
    assert " ".join(words).startswith(start)
    assert bool(words) == bool(start)


@pytest.mark.parametrize(
    ("log", "has_flag"),
    [
        ("WARNING: DATA RACE", True),
        ("testing.go:9: race detected during execution of test", True),
        ("a_test.go:9: lost the race", False),
    ],
)
def test_what_only_the_race_detector_finds_is_rerun_with_it(log, has_flag):
    case = Case("m", "TestA", "failed", failures=(Failure(trace=log),))
    assert ("-race" in rerun_words(case, "gotestsum", "")) == has_flag


@pytest.mark.parametrize(
    ("rerun", "rest"),
    [
        ("npx jest a", ""),
        ("go test -run ^TestA$ shop", ""),
        ("cargo test adds", " -- cargo test adds"),
        ("", " -- COMMAND"),
    ],
)
def test_the_offer_to_prove_spells_out_a_runner_that_gives_no_report(rerun, rest):
    assert (
        shlex.join(prove(["runs"], "a b", rerun.split())) == f"whyred prove runs --test 'a b'{rest}"
    )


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
