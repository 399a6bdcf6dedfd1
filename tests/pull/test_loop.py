"""A second service, pulled through the loop that GitHub uses."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from whyred_store.history import History
from whyred_store.pull.loop import Fetched, ListedRun, Pull, Wanted
from whyred_store.records import Batch, Case, RunFacts
from whyred_store.web import UnavailableError

START = datetime(2026, 3, 1, tzinfo=UTC)


class Tiny:
    event_kind = "tiny-pull"

    def __init__(self, *, down=()):
        self.down, self.asked = down, []

    def find_runs(self, wanted):
        return [
            ListedRun(name, START + timedelta(days=day), name != "running", name == "green")
            for day, name in enumerate(["green", "bare", "red", "running"])
        ]

    def fetch(self, run, wanted, ledger, folder):
        self.asked.append(run.id)
        if run.id in self.down:
            raise UnavailableError("It is down.")
        if run.id == "bare":
            return Fetched(skipped=[("logs", "no reports")])
        case = Case("cart", "test_total", "passed" if run.is_green else "failed")
        facts = RunFacts(id=run.id, started_at=run.created_at)
        return Fetched([Batch(facts=facts, cases=[case], reports=())])


@pytest.fixture
def pull(tmp_path):
    def run(service):
        pull = Pull(service, Wanted(), tmp_path, lambda: None)
        pull.fetch(pull.find_runs(), lambda steps: None)
        return pull.done

    return run


def test_its_runs_are_stored_and_counted(pull, tmp_path):
    done = pull(service := Tiny())
    assert service.asked == ["green", "red", "bare"]
    assert (done.runs, done.results, done.without_reports, done.unfinished) == (2, 2, 1, 1)
    assert done.skipped_as("no reports") == {"logs": 1}
    with closing(History(tmp_path)) as history:
        assert [run.id for run in history.runs] == ["green", "red"]
        assert [event.kind for event in history.events()] == ["tiny-pull"] * 3


def test_the_next_pull_fetches_only_what_is_missing(pull):
    first = pull(Tiny(down=["red"]))
    assert (first.runs, first.failed) == (1, 1)
    assert first.warnings == ["Run red was not pulled: It is down."]
    second = pull(service := Tiny())
    assert service.asked == ["red"]
    assert (second.runs, second.already, second.without_reports) == (1, 1, 1)


def test_one_services_notes_settle_no_run_of_another(pull):
    pull(Tiny())
    other = Tiny()
    other.event_kind = "other-pull"
    pull(other)
    assert len(other.asked) == 3
