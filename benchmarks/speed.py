"""whyred beside its peers, and how it scales: python -m benchmarks.speed [TESTS RUNS]"""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.stopwatch import Cost, run, until_shown
from benchmarks.synthetic import Size, generate

ROUNDS = 3
#: unflake holds every result in memory, so it is given only the latest runs.
UNFLAKE_RUNS = 100
PROGRAMS = Path(sys.executable).parent
JUNITPARSER = """
import pathlib, junitparser
for report in pathlib.Path("runs").glob("*/report.xml"):
    suites = junitparser.JUnitXml.fromfile(str(report))
    [(c.classname, c.name, c.time, c.result) for suite in suites for c in suite]
"""
BARE_APP = """
import duckdb, git, textual.app, textual.widgets
class Bare(textual.app.App):
    def compose(self): yield textual.widgets.Static("NEEDS YOU")
Bare().run()
"""


def whyred(*words: str) -> list[str]:
    return [str(PROGRAMS / "whyred"), *words, "--repo", "repo"]


def best(measure: Callable[[], Cost]) -> Cost:
    return min(measure() for _ in range(ROUNDS))


def opening(folder: Path, command: list[str] | None = None) -> float:
    return min(until_shown(b"NEEDS YOU", command or whyred(), folder) for _ in range(ROUNDS))


def first_opening(folder: Path, seen: str = "") -> float:
    """With an empty cache, but for what judging the run `seen` leaves there."""

    def once() -> float:
        shutil.rmtree(folder / "cache", ignore_errors=True)
        if seen:
            run(whyred("classify", "--run", seen), folder)
        return until_shown(b"NEEDS YOU", whyred(), folder)

    return min(once() for _ in range(ROUNDS))


def importing(folder: Path) -> Cost:
    shutil.rmtree(folder / "store", ignore_errors=True)
    return run(whyred("import", "runs"), folder)


def row(what: str, cost: Cost | float, beside: str = "") -> None:
    seconds, memory = (cost[0], f"{cost[1]:.0f} MB") if isinstance(cost, Cost) else (cost, "")
    print(f"| {what} | {seconds:.2f} s | {memory} | {beside} |", flush=True)


def against_peers(folder: Path, size: Size) -> float:
    """Returns the seconds until verdicts are on screen."""
    peer = best(lambda: run([sys.executable, "-c", JUNITPARSER], folder))
    imported = best(lambda: importing(folder))
    stored = sum(file.stat().st_size for file in (folder / "store").rglob("*.*"))
    each = f"{stored / (size.tests * size.runs):.1f} bytes a result"
    row("junitparser, only reading", peer)
    row("`import`", imported, f"{imported.seconds / peer.seconds:.2f}× junitparser; {each}")
    bare, opened = opening(folder, [sys.executable, "-c", BARE_APP]), opening(folder)
    row("A bare Textual app", bare)
    openings = {
        "again": opened,
        "after the run before": first_opening(folder, sorted(folder.glob("runs/*"))[-2].name),
        "with an empty cache": first_opening(folder),
    }
    for when, seconds in openings.items():
        row(f"Verdicts on screen, {when}", seconds, f"{seconds / bare:.1f}× the bare app")
    row("`classify`", best(lambda: run(whyred("classify"), folder)))
    flaky = best(lambda: run(whyred("flaky"), folder))
    row("`flaky`", flaky, f"{flaky.seconds / bare:.1f}× the bare app")
    reports = sorted(map(str, folder.glob("runs/*/report.xml")))[-UNFLAKE_RUNS:]
    unflake = run([str(PROGRAMS / "unflake"), "analyze", *reports], folder)
    row(f"`unflake analyze`, {len(reports)} runs", unflake, "one round; it keeps no store")
    row("`findings list`, the first time", run(whyred("findings", "list"), folder), "one round")
    row("`findings list`, again", best(lambda: run(whyred("findings", "list"), folder)))
    return opened


def main() -> None:
    size = Size(*map(int, sys.argv[1:] or (20_000, 500)))
    others = {
        "A tenth of the runs": replace(size, runs=size.runs // 10),
        "Ten times the failures": replace(size, failures=10 * size.failures),
        "20,000 files, 50,000 commits": replace(size, other_files=20_000, older_commits=50_000),
    }
    print(f"{size.tests:,} tests, {size.runs} runs, {size.failures} failures in the last\n")
    print("| What | Time | Memory | |\n|---|---|---|---|")
    with TemporaryDirectory(prefix="whyred-benchmark-") as name:
        folder = Path(name) / "project"
        generate(folder, size)
        opened = against_peers(folder, size)
        for label, other in others.items():
            shutil.rmtree(folder)
            generate(folder, other)
            imported = importing(folder)
            if other.runs != size.runs:
                row(f"{label}: `import`", imported, "one round")
            seconds = opening(folder)
            row(f"{label}: verdicts on screen", seconds, f"{seconds / opened:.2f}× the above")


if __name__ == "__main__":
    main()
