"""`classify` on a real Python repository: python -m benchmarks.real REPO [--beside WHYRED]

The commits and the tests' names are the repository's own. The reports are made up: nine green
nights, and then a red one at HEAD. The figures are CPU seconds, git's included. For "next night",
the cache has seen only the same failures at HEAD's first parent.
"""

from __future__ import annotations

import json
import os
import random
import re
import resource
import subprocess
import sys
from argparse import ArgumentParser
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from whyred_store.git import run as git

GREEN_NIGHTS = 9
REDS = {"yesterday": "HEAD^", "today": "HEAD"}
TEST = re.compile(r"^(.+?)\0(\d+)\0def (\w+)", re.MULTILINE)
#: A test's file, line and name.
Test = tuple[str, str, str]


def last_green(repo: Path, commits: int) -> str:
    """The latest commit of HEAD's own line that lies at least so many commits back."""
    for sha in git(repo, "rev-list", "--first-parent", f"-{commits + 1}", "HEAD").split():
        if int(git(repo, "rev-list", "--count", f"{sha}..HEAD")) >= commits:
            return sha
    sys.exit(f"{repo} has no more than {commits} commits. Pass a lower --commits.")


def case(test: Test, fails: bool) -> str:
    path, line, name = test
    trace = (
        f"def {name}():\n&gt;   assert 1 == 2\nE   assert 1 == 2\n\n{path}:{line}: AssertionError"
    )
    failure = f'<failure message="assert 1 == 2">{trace}</failure>' if fails else ""
    module = path.removesuffix(".py").replace("/", ".")
    return f'<testcase classname="{module}" name="{name}" time="0.01">{failure}</testcase>'


def write_runs(repo: Path, folder: Path, failures: int, green: str, red: str) -> None:
    found = git(repo, "grep", "-nz", "^def test_", "HEAD", "--", "*test_*.py", "*_test.py")
    tests = [(path.removeprefix("HEAD:"), line, name) for path, line, name in TEST.findall(found)]
    failing = set(random.Random(0).sample(tests, failures))
    greens = git(repo, "rev-list", "--first-parent", f"-{GREEN_NIGHTS}", green).split()
    head, time = git(repo, "log", "-1", "--format=%H %ct", red).split()
    for ago, commit in enumerate([head, *greens]):
        started = datetime.fromtimestamp(int(time), UTC) - timedelta(days=ago)
        night = folder / f"{started:%Y%m%d}"
        night.mkdir(parents=True)
        cases = "".join(case(test, not ago and test in failing) for test in tests)
        (night / "report.xml").write_text(f'<testsuite name="pytest">{cases}</testsuite>')
        facts = {"id": night.name, "branch": "main", "commit": commit}
        (night / "run.json").write_text(json.dumps(facts | {"started_at": started.isoformat()}))


def measure(whyred: str, repo: Path, store: Path, cache: Path, *words: str) -> tuple[float, bytes]:
    """The CPU seconds and the output of a command."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(
        [whyred, *words, "--repo", repo, "--store", store],
        env=os.environ | {"XDG_CACHE_HOME": str(cache)},
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def classify_thrice(whyred: str, repo: Path, runs: Path, home: Path) -> list[tuple[float, bytes]]:
    """A first time, a second time, and on the next night."""
    for night in REDS:
        measure(whyred, repo, home / night, home / "unused", "import", str(runs / night))
    measure(whyred, repo, home / "yesterday", home / "nightly", "classify")
    caches = ("fresh", "fresh", "nightly")
    return [measure(whyred, repo, home / "today", home / each, "classify") for each in caches]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=Path)
    parser.add_argument("--failures", type=int, default=30)
    parser.add_argument("--commits", type=int, default=58, help="at least so many in range")
    parser.add_argument("--beside", metavar="WHYRED", help="another version's command")
    given = parser.parse_args()
    repo, green = given.repo.resolve(), last_green(given.repo, given.commits)
    commits = git(repo, "rev-list", "--count", f"{green}..HEAD").strip()
    new = git(repo, "rev-list", "--count", "HEAD^..HEAD").strip()
    print(f"{given.failures} failures, {commits} commits in range, {new} new on the next night\n")
    print("| `classify` | First | Second | Next night | Same answer |\n|---|---|---|---|---|")
    commands = {"This version": str(Path(sys.executable).parent / "whyred"), "Beside": given.beside}
    with TemporaryDirectory(prefix="whyred-benchmark-") as name:
        runs, answer = Path(name, "runs"), b""
        for night, red in REDS.items():
            write_runs(repo, runs / night, given.failures, green, red)
        for label, whyred in commands.items():
            if whyred:
                results = classify_thrice(whyred, repo, runs, Path(name, label))
                answer = answer or results[0][1]
                same = "yes" if all(output == answer for _, output in results) else "no"
                times = " | ".join(f"{seconds:.2f} s" for seconds, _ in results)
                print(f"| {label} | {times} | {same} |", flush=True)


if __name__ == "__main__":
    main()
