"""How quickly the console answers: python -m benchmarks.console.

A run with 5,000 failures, one of them with a 10 MB log, is opened in a pseudo-terminal. Each
figure is the time from writing a key to reading what it must show.
"""

from __future__ import annotations

import json
import os
import pty
import re
import select
import subprocess
import sys
import termios
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

FAILURES, CAUSES, NIGHTS, MOVES = 5_000, 50, 9, 40
LOG_LINES = 100_000
BETWEEN_KEYS = 0.05


def cause_of(number: int) -> str:
    """Half of the failures have one cause. Each has its own class, or a guess would join them."""
    return "x" * (1 + (number % 2 and number // 2 % (CAUSES - 1) + 1))


def failure(number: int) -> str:
    cause = cause_of(number)
    trace = (
        f'Traceback (most recent call last):\n  File "app/{cause}.py", line 7, in load\n'
        f"    return table[key]\nKeyError: '{cause}'"
    )
    if number:
        return f"<failure>{trace}</failure>"
    log = "\n".join(f"INFO request {n:07} ".ljust(99, ".") for n in range(LOG_LINES - 1))
    return f"<failure>{trace}</failure><system-out>{log}\nthe needle's line</system-out>"


def write_runs(folder: Path) -> None:
    for night in range(NIGHTS):
        cases = (
            f'<testcase classname="tests.test_{cause_of(n)}" name="test_n{n:04}" time="0.1">'
            f"{failure(n) if night == NIGHTS - 1 else ''}</testcase>"
            for n in range(FAILURES)
        )
        run = folder / f"night-{night}"
        run.mkdir(parents=True)
        (run / "report.xml").write_text(f"<testsuite>{''.join(cases)}</testsuite>")
        started = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(days=night)
        (run / "run.json").write_text(json.dumps({"started_at": started.isoformat()}))


def answer(terminal: int, keys: str, shown: str) -> float:
    """Milliseconds until the pattern is on screen."""
    while select.select([terminal], [], [], BETWEEN_KEYS)[0]:
        os.read(terminal, 1 << 16)
    start, seen = time.perf_counter(), b""
    os.write(terminal, keys.encode())
    while not re.search(shown.encode(), seen):
        if not select.select([terminal], [], [], max(start + 60 - time.perf_counter(), 0))[0]:
            sys.exit(f"{keys!r} never showed {shown!r}")
        seen += os.read(terminal, 1 << 16)
    return (time.perf_counter() - start) * 1000


def report(what: str, *times: float) -> None:
    spread = f" (median of {len(times)}; worst {max(times):.0f} ms)" if len(times) > 1 else ""
    print(f"{what:<36}{median(times):>6.0f} ms{spread}")


def measure(terminal: int) -> None:
    report("verdicts on screen", answer(terminal, "", "NEEDS YOU"))
    time.sleep(1)
    moves = range(2, MOVES + 2)
    report("next problem", *(answer(terminal, "j", f"Tests in problem {n} ") for n in moves))
    answer(terminal, "g", "Tests in problem 1 ")
    answer(terminal, "\r", "evidence")
    report(
        "next of 2,500 tests", *(answer(terminal, "j", f"::test_n{2 * n - 2:04}") for n in moves)
    )
    answer(terminal, "ga", "1 of 5,000")
    report(
        "next of 5,000 tests", *(answer(terminal, "j", f"::test_n{2 * n - 2:04}") for n in moves)
    )
    answer(terminal, "/", "keep the filter")
    report("filter 5,000 tests", answer(terminal, "n0000", "1 of 5,000 match"))
    answer(terminal, "\r", "evidence")
    report("open a 10 MB log", answer(terminal, "l", "INFO request"))
    report("scroll it", *(answer(terminal, "\x04", "INFO request") for _ in moves))
    answer(terminal, "/", "to find")
    report("search it", answer(terminal, "needle", "s line"))


def main() -> None:
    with TemporaryDirectory() as name:
        write_runs(Path(name, "runs"))
        whyred = [sys.executable, "-m", "whyred"]
        env = os.environ | {"WHYRED_STORE": f"{name}/store", "TERM": "xterm-256color"}
        env |= {"COLUMNS": "120", "LINES": "36"}
        subprocess.run(
            [*whyred, "import", "runs"], cwd=name, env=env, capture_output=True, check=True
        )
        terminal, side = pty.openpty()
        termios.tcsetwinsize(side, (36, 120))
        with subprocess.Popen(
            whyred, cwd=name, env=env, stdin=side, stdout=side, stderr=side, start_new_session=True
        ) as process:
            try:
                measure(terminal)
            finally:
                process.kill()


if __name__ == "__main__":
    main()
