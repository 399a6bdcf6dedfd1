"""Reading long job logs, beside one search over each: python -m benchmarks.logs"""

from __future__ import annotations

import random
import re
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.stopwatch import run

ROUNDS = 3
MEGABYTES = (25, 100)
STAMP = "2026-03-02T02:00:07.1234567Z "
ENDING = "src/fare.c:3:12: error: 'rate' undeclared\n##[error]Process completed with exit code 2.\n"
#: The line that fills each kind of log, given a number.
SHAPES: dict[str, Callable[[int], str]] = {
    "A build": lambda n: f"[{n % 100:3}%] \x1b[32mBuilding C object src/part{n}.c.o\x1b[0m",
    "Passing tests": lambda n: f"tests/test_part{n % 500}.py::test_fails_on[{n}] PASSED [ 42%]",
    "Errors that do no harm": lambda n: f"ERROR retrying request {n}: failed to reach the cache",
    "Progress bars": lambda n: "\r".join(f"Receiving {at}% ({n})" for at in range(0, 100, 10)),
    "Steps of about 50 lines": lambda n: (
        f"Copied asset {n}" if n % 50 else f"##[group]Run ./step {n}\n{STAMP}##[endgroup]"
    ),
}


def write(path: Path, line: Callable[[int], str], megabytes: int) -> None:
    numbers = random.Random(1)
    with path.open("w", newline="") as log:
        log.write(f"{STAMP}##[group]Run make\n{STAMP}##[endgroup]\n")
        while log.tell() < megabytes * 10**6:
            log.writelines(f"{STAMP}{line(numbers.randrange(10**6))}\n" for _ in range(1000))
        log.writelines(STAMP + each for each in ENDING.splitlines(keepends=True))


def searching(path: Path) -> float:
    start = perf_counter()
    with path.open() as log:
        while text := log.read(2**24):
            re.findall("error|fail", text)
    return perf_counter() - start


def main() -> None:
    command = [str(Path(sys.executable).parent / "whyred"), "classify", "job.log"]
    print("| The log is mostly | MB | `classify` | Against the search | Memory |\n|" + "---|" * 5)
    with TemporaryDirectory() as name:
        log = Path(name) / "job.log"
        for shape, line in SHAPES.items():
            for megabytes in MEGABYTES:
                write(log, line, megabytes)
                cost = min(run(command, log.parent) for _ in range(ROUNDS))
                ratio = cost.seconds / min(searching(log) for _ in range(ROUNDS))
                cells = (f"{cost.seconds:.1f} s", f"{ratio:.1f}×", f"{cost.megabytes:.0f} MB")
                print(f"| {shape} | {megabytes} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
