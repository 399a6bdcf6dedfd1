"""A made-up project of any size: a repository, and a fortnight of its pytest reports."""

from __future__ import annotations

import json
import random
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

START = datetime(2026, 3, 1, tzinfo=UTC)
DAYS = 14
TESTS_IN_A_FILE = 25
#: One test in this many is flaky, and fails one run in five.
FLAKY_EVERY = 100
#: One run in this many repeats the commit before it.
RERUN_EVERY = 8


@dataclass(frozen=True)
class Size:
    tests: int
    runs: int
    #: In each of the last `red_runs`. The commit of the first of those breaks whole modules.
    failures: int = 300
    red_runs: int = 1
    #: Files that no test reaches, and commits to them before the first run.
    other_files: int = 0
    older_commits: int = 0


def generate(folder: Path, size: Size) -> None:
    """Write `folder/repo` and `folder/runs`, the same every time."""
    rng = random.Random(0)
    modules = size.tests // TESTS_IN_A_FILE
    broken = range(size.failures // TESTS_IN_A_FILE)
    times = [START + timedelta(days=DAYS) * run / size.runs for run in range(size.runs)]
    commits = _old_commits(size, modules)
    tested, first_red = [], size.runs - size.red_runs
    for run, time in enumerate(times):
        if run == first_red:
            commits.append((time, {_path(m): _module("rates[code]") for m in broken}))
        elif run % RERUN_EVERY != RERUN_EVERY - 1:
            edited = rng.randrange(modules)
            value = "rates[code]" if run > first_red and edited in broken else "code"
            commits.append((time, {_path(edited): _module(f"{value} + {run}")}))
        tested.append(len(commits) - 1)
    shas = _write_repository(folder / "repo", commits)
    usual = [rng.lognormvariate(-3.5, 1.4) for _ in range(size.tests)]
    for run, time in enumerate(times):
        failing = set(range(size.failures))
        if run < first_red:
            failing = {test for test in range(0, size.tests, FLAKY_EVERY) if rng.random() < 0.2}
        cases = (
            _case(test, seconds * rng.uniform(0.8, 1.3), test in failing, run >= first_red)
            for test, seconds in enumerate(usual)
        )
        night = folder / "runs" / f"{run:04}"
        night.mkdir(parents=True)
        report = f'<testsuites><testsuite name="pytest">{"".join(cases)}</testsuite></testsuites>'
        (night / "report.xml").write_text(report)
        facts = {"id": night.name, "commit": shas[tested[run]], "branch": "main"}
        facts["started_at"] = (time + timedelta(minutes=1)).isoformat()
        (night / "run.json").write_text(json.dumps(facts | {"environment": {"image": "ci:1"}}))


Commit = tuple[datetime, dict[str, str]]


def _old_commits(size: Size, modules: int) -> list[Commit]:
    def other(number: int) -> str:
        return f"services/s{number % 200}/part_{number}.py"

    files = {other(number): f"NUMBER = {number}\n" for number in range(size.other_files)}
    for module in range(modules):
        tests = "".join(
            f"\n\ndef test_case_{case}():\n    assert convert({case}) >= 0\n"
            for case in range(TESTS_IN_A_FILE)
        )
        files[_path(module)] = _module("code")
        files[f"tests/test_m{module}.py"] = f"from app.m{module} import convert\n{tests}"
    first = START - timedelta(minutes=30) * (size.older_commits + 1)
    edits = (
        (first + timedelta(minutes=30) * n, {other(n % size.other_files): f"NUMBER = -{n}\n"})
        for n in range(size.older_commits)
    )
    return [(first, files), *edits]


def _path(module: int) -> str:
    return f"app/m{module}.py"


def _module(expression: str) -> str:
    return f"rates = {{}}\n\n\ndef convert(code):\n    return {expression}\n"


def _case(test: int, seconds: float, failed: bool, by_defect: bool) -> str:
    module, case = divmod(test, TESTS_IN_A_FILE)
    tag = f'<testcase classname="tests.test_m{module}" name="test_case_{case}" time="{seconds:.3f}"'
    if not failed:
        return f"{tag} />"
    error = f"KeyError: {case}" if by_defect else f"RuntimeError: busy for {seconds:.4f} s"
    trace = (
        f"tests/test_m{module}.py:{5 + 4 * case}: in test_case_{case}\n"
        f"    assert convert({case}) &gt;= 0\n{_path(module)}:5: in convert\nE   {error}"
    )
    log = "".join(f"DEBUG step {step} took {seconds * step:.6f} s\n" for step in range(40))
    return f"{tag}><failure>{trace}</failure><system-out>{log}</system-out></testcase>"


def _write_repository(folder: Path, commits: list[Commit]) -> list[str]:
    def git(*args: str, stdin: str = "") -> str:
        done = subprocess.run(
            ["git", *args], cwd=folder, input=stdin, capture_output=True, text=True, check=True
        )
        return done.stdout

    stream = []
    for time, files in commits:
        who = f"Dev A <dev@example.com> {time.timestamp():.0f} +0000"
        stream.append(f"commit refs/heads/main\ncommitter {who}\ndata 6\nChange\n")
        stream += [f"M 644 inline {p}\ndata {len(text)}\n{text}\n" for p, text in files.items()]
    folder.mkdir(parents=True)
    git("init", "--quiet", "--initial-branch=main")
    git("fast-import", "--quiet", stdin="".join(stream))
    git("reset", "--quiet", "--hard")
    return git("rev-list", "--reverse", "main").split()
