"""From lists of packages beside the reports to the pin to try."""

import json

import pytest

from nightly import raised, whyred, wrong
from whyred_triage.judgement import MovedPackage

PRICE = "import {}\n\n\ndef price():\n    return 1\n"


def nights(project, listed, times=1, **results):
    for _ in range(times):
        (project.runs / project.night(**results) / "packages.txt").write_text(listed)


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("tzkit.zones", "tzkit"),
        ("yaml", "PyYAML"),
        ("dateutil", "python-dateutil"),
        ("PIL.Image", "pillow"),
        ("ruamel.yaml", "ruamel.yaml"),
        ("typing_extensions", "typing-extensions"),
    ],
)
def test_the_package_that_its_code_imports_is_first_and_pinned(fresh, module, name):
    fresh.commit("Use a package", {"app/price.py": PRICE.format(module)})
    nights(fresh, f"aardvark==1\n{name}==2.1\n", 8)
    nights(fresh, f"aardvark==2\n{name}==3.0\n", price=wrong(), stock=wrong(name="stock"))
    found = fresh.judge()
    assert found.verdict == "environment-drift"
    assert found.packages == (MovedPackage(name, "2.1", "3.0"), MovedPackage("aardvark", "1", "2"))
    assert found.next_steps[0].command == f"pip install {name}==2.1"
    assert f"{name} 2.1 → 3.0, which its code imports" in found.signals[4].summary
    assert fresh.judge("test_stock").verdict == "flake-of-unknown-cause"


def test_a_package_in_the_trace_goes_before_an_imported_one(fresh):
    fresh.commit("Use a package", {"app/price.py": PRICE.format("alpha")})
    nights(fresh, "alpha==1\nzeta==1\n", 8)
    inner = "\n.venv/lib/python3.12/site-packages/zeta/core.py:9: in load\n    raise KeyError\nE "
    nights(fresh, "alpha==2\nzeta==2\n", price=raised("KeyError: 'x'").replace("\nE ", inner))
    assert [each.name for each in fresh.judge().packages] == ["zeta", "alpha"]


def test_the_projects_own_version_is_no_moved_dependency(fresh):
    nights(fresh, "app==1.0.dev1\n", 8)
    installed = raised("KeyError: 'x'").replace("app/", "/v/lib/python3.12/site-packages/app/")
    nights(fresh, "app==1.0.dev2\n", price=installed)
    assert fresh.judge().verdict == "flake-of-unknown-cause"


def test_a_commit_in_the_trace_outweighs_the_package(fresh):
    fresh.commit("Use a package", {"app/price.py": PRICE.format("tzkit")})
    nights(fresh, "tzkit==1\n", 8)
    culprit = fresh.change("price")
    nights(fresh, "tzkit==2\n", price=raised("KeyError: 'x'").replace("py:2", "py:5"))
    found = fresh.judge()
    assert (found.verdict, found.suspects[0].commit) == ("defect", culprit)
    assert "the environment changed too: tzkit 1 → 2" in found.caveats


def test_so_does_one_to_the_function_that_a_failed_assertion_calls(fresh):
    fresh.commit("Use a package", {"app/price.py": PRICE.format("tzkit")})
    nights(fresh, "tzkit==1\n", 8)
    fresh.change("price")
    nights(fresh, "tzkit==2\n", price=wrong())
    assert fresh.judge().verdict == "defect"


def npm(kit, runner="29.0.0"):
    modules = {"@acme/kit": {"version": kit}, "jest-circus": {"version": runner}}
    return json.dumps({"name": "web", "dependencies": modules}, indent=2)


SCRIPT = {
    "web/sum.js": "import { add } from '@acme/kit/math';\nexport const sum = (a) => add(a);\n",
    "web/sum.test.js": "import { sum } from './sum';\ntest('adds', () => { sum(1); });\n",
}
SCRIPT_TRACE = (
    "Error: expect(received).toBe(expected)\n"
    "    at Object.<anonymous> (/ci/web/sum.test.js:2:22)\n"
    "    at run (/ci/node_modules/jest-circus/build/run.js:40:3)"
)
GO = {
    "go.mod": "module example.com/till\n",
    "sum.go": 'package till\n\nimport "github.com/Acme/kit/v2/math"\n\nfunc Sum() { math.Add() }\n',
    "sum_test.go": 'package till\n\nimport "testing"\n\nfunc TestSum(t *testing.T) { Sum() }\n',
}
MODULES = "example.com/till\ngithub.com/Acme/kit/v2 {}\n".format


@pytest.mark.parametrize(
    ("files", "test", "log", "before", "after", "pin"),
    [
        (SCRIPT, ("web/sum.test.js", "adds"), SCRIPT_TRACE, npm("1.0.0"), npm("1.1.0", "30.0.0"),
         "npm install --save-exact @acme/kit@1.0.0"),
        (SCRIPT, ("web/sum.test.js", "adds"), SCRIPT_TRACE, npm("1.0.0"), npm("1.0.0", "30.0.0"),
         None),
        (GO, ("example.com/till", "TestSum"), "    sum_test.go:5: got 2, want 1",
         MODULES("v2.0.1"), MODULES("v2.1.0"), "go get github.com/Acme/kit/v2@v2.0.1"),
    ],
)  # fmt: skip
def test_the_pin_is_spelled_for_its_ecosystem(fresh, files, test, log, before, after, pin):
    fresh.commit("Add a part", files)
    nights(fresh, before, 8, cases={test: None})
    nights(fresh, after, cases={test: log})
    found = fresh.judge(test[1])
    assert (found.next_steps[0].command if found.verdict == "environment-drift" else None) == pin


def test_the_flag_describes_the_newest_run_whether_stored_or_not(fresh):
    fresh.commit("Use a package", {"app/price.py": PRICE.format("tzkit")})
    nights(fresh, "tzkit==1\n", 8)
    fresh.night(price=wrong())
    (fresh.folder / "frozen").write_text("tzkit==2\n")

    def run(*words):
        return whyred(*words, "--repo", fresh.repo.path, cwd=fresh.folder)

    def packages(*words):
        return json.loads(run("classify", "--format=json", *words).stdout)["failures"][0][
            "packages"
        ]

    moved = [{"name": "tzkit", "old": "1", "new": "2"}]
    assert packages(fresh.runs, "--packages", "frozen") == moved
    run("import", fresh.runs)
    assert packages() == []
    assert packages("--packages", "frozen") == moved
    assert "frozen was not stored" in run("import", fresh.runs, "--packages", "frozen").stderr
    run("import", fresh.runs, "--packages", "frozen", "--store", "other")
    assert packages("--store", "other") == moved
