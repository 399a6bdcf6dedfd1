import random
import re

import pytest

from whyred_store.collector.schedule import REST_AFTER_NOTHING, Schedule
from whyred_store.records import TestId
from whyred_store.runners import narrow, selects_tests


@pytest.mark.parametrize(
    ("command", "selects"),
    [
        ("pytest tests -x", False),
        ("python run.py", False),
        ("uv run --with pytest pytest --ignore slow.py --deselect=a.py::b", False),
        ("docker run -t image npx jest", False),
        ("pytest tests/test_a.py::test_b", True),
        ("python -m pytest -k pay", True),
        ("npx vitest run src/a.test.ts", True),
        ("go test -run ^TestA$ ./cart", True),
        ("mvn test -Dtest=A#b", True),
    ],
)
def test_whether_a_command_picks_tests(command, selects):
    assert selects_tests(command.split()) is selects


def test_pytest_is_narrowed_by_function_before_its_operands():
    tests = [TestId("a", "test_b[x y]"), TestId("a", "test_a"), TestId("", "tests.broken")]
    narrowed = narrow(["uv", "run", "--", "pytest", "--", "tests"], tests)
    assert narrowed == ["uv", "run", "--", "pytest", "-k", "test_a or test_b", "--", "tests"]


def test_a_title_is_selected_as_text():
    *_, option = narrow(["npx", "vitest", "run"], [TestId("a.test.js", "Cart > adds (1+1)")])
    pattern = option.removeprefix("--testNamePattern=")
    assert re.search(pattern, "Cart adds (1+1)")
    assert not re.search(pattern, "Cart adds 11")


@pytest.mark.parametrize(
    ("command", "names"), [("npm test", 1), ("pytest -k fast", 1), ("pytest", 2000), ("jest", 0)]
)
def test_some_commands_cannot_be_narrowed(command, names):
    assert narrow(command.split(), [TestId("", f"test_{n}") for n in range(names)]) is None


def test_a_daily_run_drifts_through_the_hours():
    schedule, starts = Schedule(every=86_400, chance=random.Random(1)), [0]
    for done in range(1, 60):
        starts.append(schedule.next_start(done, starts[-1], starts[-1] + 60, fruitful=True))
        assert 18 <= (starts[-1] - starts[-2]) / 3600 <= 30
    assert len({start % 86_400 // (6 * 3600) for start in starts}) == 4


@pytest.mark.parametrize(
    ("schedule", "fruitful", "start"),
    [
        (Schedule(runs=2), True, None),
        (Schedule(runs=3, every=10), True, 50),
        (Schedule(every=1000, until=500), True, None),
        (Schedule(until=500), True, 50),
        (Schedule(until=500), False, 50 + REST_AFTER_NOTHING),
    ],
)
def test_what_follows_the_second_run(schedule, fruitful, start):
    assert schedule.next_start(2, 0, 50, fruitful=fruitful) == start
