"""Pages, limits, broken connections, and where the token goes."""

import os
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from loopback import Reply, serve
from whyred_store import web
from whyred_store.errors import WhyredError
from whyred_store.pull.github import actions
from whyred_store.pull.github.access import find_access

NOW = 1_800_000_000


@pytest.fixture
def slept():
    return []


@pytest.fixture
def api(hub, slept):
    patience = web.Patience(longest=900, sleep=slept.append, now=lambda: NOW)
    with closing(find_access(None, "", os.environ).connect(patience)) as api:
        yield api


def first_answer(hub, *replies):
    waiting = list(replies)
    hub.hooks.append(lambda request: waiting and waiting.pop(0))


def test_more_runs_than_one_listing_holds(hub, api):
    for minutes in range(2300):
        hub.run(minutes / 1440)
    end = datetime.now(UTC)
    runs = actions.list_runs(api, "runs", {}, end - timedelta(days=14), end)
    assert {run.id for run in runs} == set(hub.runs)


SPENT = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": NOW + 300}
SECONDARY = Reply({"message": "You have exceeded a secondary rate limit."}, 403)


@pytest.mark.parametrize(
    ("replies", "waits"),
    [
        ([Reply(status=403, headers=SPENT)], [301]),
        ([Reply(status=429, headers={**SPENT, "X-RateLimit-Reset": NOW - 5})], [60]),
        ([Reply(status=403, headers={"Retry-After": 7})], [7]),
        ([Reply(status=503, headers={"Retry-After": "Fri, 15 Jan 2027 08:00:30 GMT"})], [30]),
        ([SECONDARY, SECONDARY], [60, 120]),
        ([Reply(status=502)] * 2, [pytest.approx(1, abs=0.25), pytest.approx(2, abs=0.5)]),
    ],
)
def test_it_waits_as_github_asks(hub, api, slept, replies, waits):
    first_answer(hub, *replies)
    assert len(actions.list_workflows(api)) == 2
    assert slept == waits


@pytest.mark.parametrize(
    ("reply", "message", "requests"),
    [
        (SECONDARY, "rate limit is reached. Try again in 16 min", 5),
        (Reply(status=500), "answered 500, on each of 5 tries", 5),
        (Reply({"message": "Resource not accessible"}, 403), "not accessible.*GH_TOKEN", 1),
        (Reply(b"<html>Sign in</html>"), "did not answer as GitHub's API does", 1),
        (Reply(status=302, headers={"Location": "/again"}), "in a circle", 5),
    ],
)
def test_it_gives_up_with_the_cause(hub, api, reply, message, requests):
    hub.hooks.append(lambda request: reply)
    with pytest.raises(WhyredError, match=message):
        actions.list_workflows(api)
    assert len(hub.api.requests) == requests


def test_a_cut_download_starts_again_at_the_api(hub, api, tmp_path):
    number = hub.run().job("test", {"junit": b"whole"}).artifacts[0]["id"]
    first_answer(hub, None, Reply(b"wh", headers={"Content-Length": 5}))
    assert api.download(f"artifacts/{number}/zip", tmp_path / "got", 100)
    assert (tmp_path / "got").read_bytes() == b"whole"
    assert hub.downloads == [number, number]


def test_the_download_host_never_sees_the_token(hub, pull):
    hub.run().job("test", {"junit": hub.junit()})
    pull()
    assert [request.headers["Authorization"] for request in hub.blobs.requests] == [None, None]


def test_a_link_to_another_host_is_not_followed(hub, api):
    link = {"Link": f'<{hub.blobs.url}/more?page=1>; rel="next"'}
    first_answer(hub, Reply({"workflows": []}, headers=link))
    assert len(actions.list_workflows(api)) == 2
    assert not hub.blobs.requests


def test_a_renamed_project_is_followed_with_the_token(hub, api):
    moved = {"Location": f"{hub.api.url}/moved/repos/acme/shop/actions/workflows"}
    first_answer(hub, Reply(status=301, headers=moved))
    assert len(actions.list_workflows(api)) == 2


def test_a_server_that_is_down_is_named_at_once(pull, monkeypatch):
    with serve(lambda request: None) as stopped:
        monkeypatch.setenv("GITHUB_API_URL", stopped.url)
    message = pull(status=2).stderr
    assert f"Cannot reach {stopped.url.removeprefix('http://')}" in message
    assert "Waiting" not in message
