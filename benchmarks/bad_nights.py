"""The histories that cost most, one round each: python -m benchmarks.bad_nights"""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import importing, row, whyred
from benchmarks.stopwatch import run
from benchmarks.synthetic import Size, generate

JSON, LIST = ("classify", "--format", "json"), ("findings", "list")
NIGHTS = (
    ("3,000 failures, as JSON", Size(3_000, 10, failures=3_000), JSON),
    ("30,000 failures, as JSON", Size(30_000, 10, failures=30_000), JSON),
    ("The first `findings list`, 500 tests red for 60 runs", Size(1_000, 130, 500, 60), LIST),
)


def main() -> None:
    print("| What | Time | Memory | |\n|---|---|---|---|")
    for label, size, words in NIGHTS:
        with TemporaryDirectory(prefix="whyred-benchmark-") as name:
            folder = Path(name) / "project"
            generate(folder, size)
            importing(folder)
            row(label, run(whyred(*words), folder))


if __name__ == "__main__":
    main()
