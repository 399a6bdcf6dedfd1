"""Batches made to order, for tests of the store."""

from datetime import UTC, datetime, timedelta

from whyred_store.history import History
from whyred_store.records import Batch, Case, Failure, RunFacts

START = datetime(2026, 3, 1, tzinfo=UTC)
TESTS = 20


def batch(number, *extra_cases, **facts):
    """Run `number`, a day after the one before, in which one test fails."""
    cases = [Case("suite", f"test_{n}", "passed", n / 100) for n in range(TESTS - 1)]
    cases.append(Case("suite", "test_red", "failed", failures=(Failure(trace=f"log {number}"),)))
    known = {"id": f"r{number}", "started_at": START + timedelta(days=number)} | facts
    return Batch(facts=RunFacts(**known), cases=[*cases, *extra_cases], reports=(number,))


def contents(history):
    """Each run's id, number of results really there, and failure log."""
    keys = [case.test.key for case in batch(0).cases]
    batches = [b for found in history.results(keys, history.runs).values() for b in found.batches]
    return [
        (
            run.id,
            batches.count(run.batches[0].batch),
            next(
                case.failures[0].trace for case in history.failures(run) if case.name == "test_red"
            ),
        )
        for run in history.runs
    ]


def stored(store):
    return contents(History(store))


def whole(numbers):
    return [(f"r{number}", TESTS, f"log {number}") for number in numbers]


def segments(store):
    return sorted((store / "segments").iterdir())


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
