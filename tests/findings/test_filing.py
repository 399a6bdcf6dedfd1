"""Tickets are sent only when asked, and never twice."""

import json
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest
from platformdirs import user_config_path

from findings_support import BUG, JIRA_TOKEN, linear_error, lose_reply, lose_request
from loopback import Reply
from nightly import raised
from whyred_store.errors import WhyredError
from whyred_store.web import Patience

both = pytest.mark.parametrize("to", ["jira", "linear"])


def send(story, ids, to, *, waits=None, store=None, **options):
    patience = Patience(sleep=([] if waits is None else waits).append)
    with story.findings(store=store) as findings:
        done = findings.file(ids, to, send=True, _patience=patience, **options)
    return [(each.outcome, each.finding.ticket.key[-2:]) for each in done]


def start(story, bug, to):
    words = ["findings", "file", bug, "--to", to, "--yes", "--store", story.store]
    command = [sys.executable, "-m", "whyred", *words]
    return subprocess.Popen(command, cwd=story.repo.path, stdout=subprocess.DEVNULL)


@both
def test_a_draft_sends_and_stores_nothing(story, bug, trackers, to):
    before = sorted(story.store.rglob("*"))
    with story.findings(load=False) as findings:
        [draft] = findings.file([bug], to)
    assert (draft.outcome, draft.title) == ("shown", "app/price.py: KeyError: 'currency'")
    assert trackers[to].server.requests == []
    assert sorted(story.store.rglob("*")) == before


@both
def test_a_second_call_sends_nothing_to_either_tracker(story, bug, trackers, to):
    assert send(story, [bug], to) == [("filed", "-1")]
    asked = [len(each.server.requests) for each in trackers.values()]
    assert send(story, [bug], "jira") == send(story, [bug], "linear") == [("already", "-1")]
    assert [len(each.server.requests) for each in trackers.values()] == asked
    assert "pytest tests/test_price.py::test_price" in json.dumps(trackers[to].issues)


@both
def test_another_machines_ticket_is_adopted(story, bug, trackers, to, tmp_path):
    send(story, [bug], to, store=tmp_path / "elsewhere")
    assert send(story, [bug], to) == [("already", "-1")]
    assert len(trackers[to].issues) == 1


@both
def test_a_failure_midway_keeps_what_was_filed(story, bug, trackers, to):
    story.break_("mail", price=BUG)
    ids = [each.id for each in story.listed()]
    refusal = {"jira": Reply({"errorMessages": ["No"]}, 403), "linear": linear_error("forbidden")}
    trackers[to].script = [None, refusal[to]]
    with pytest.raises(WhyredError, match=r"answered 403: No|refused \(200\): Forbidden"):
        send(story, ids, to)
    assert send(story, ids, to) == [("already", "-1"), ("filed", "-2")]


def gateway_error(create):
    create()
    return Reply(b"<html>Bad gateway</html>", 502)


def garbled(create):
    create()
    return Reply(b"\xff{", 200)


@both
@pytest.mark.parametrize("mishap", [lose_reply, gateway_error, garbled])
def test_a_ticket_whose_reply_was_lost_is_found(story, bug, trackers, to, mishap):
    trackers[to].script = [mishap]
    assert send(story, [bug], to) == [("filed", "-1")]
    assert len(trackers[to].issues) == 1


def test_while_jiras_search_lags_no_second_ticket_is_sent_anywhere(story, bug, trackers):
    jira = trackers["jira"]
    jira.script, jira.lagging = [lose_reply], True
    for to in ("jira", "jira", "linear"):
        with pytest.raises(WhyredError, match="Jira may have made a ticket"):
            send(story, [bug], to)
    jira.lagging = False
    assert send(story, [bug], "jira", resend=True) == [("already", "-1")]
    assert (len(jira.issues), trackers["linear"].issues) == (1, [])


def test_a_request_that_jira_never_got_is_sent_again_only_on_a_persons_word(story, bug, trackers):
    trackers["jira"].script = [lose_request, Reply({}, 400)]
    with pytest.raises(WhyredError, match="--resend"):
        send(story, [bug], "jira")
    with pytest.raises(WhyredError, match="answered 400"):
        send(story, [bug], "jira", resend=True)
    with pytest.raises(WhyredError, match="--resend"):
        send(story, [bug], "jira")
    assert send(story, [bug], "jira", resend=True) == [("filed", "-1")]


def test_linear_is_sent_the_same_id_again(story, bug, trackers):
    linear = trackers["linear"]
    linear.script = [lose_request]
    with pytest.raises(WhyredError, match="Linear may have made a ticket"):
        send(story, [bug], "linear")
    assert send(story, [bug], "linear") == [("filed", "-1")]
    sent = [request.json()["variables"].get("input") for request in linear.server.requests]
    assert [each["id"] for each in sent if each] == [linear.issues[0]["id"]] * 2


def test_a_kill_after_sending_makes_no_second_ticket(story, bug, trackers):
    jira = trackers["jira"]

    def kill_the_caller(create):
        create()
        process.kill()

    jira.script, jira.lagging = [kill_the_caller], True
    process = start(story, bug, "jira")
    assert process.wait() != 0
    with pytest.raises(WhyredError, match="may have made a ticket"):
        send(story, [bug], "jira")
    jira.lagging = False
    assert send(story, [bug], "jira") == [("already", "-1")]
    assert len(jira.issues) == 1


def test_two_calls_at_once_make_one_ticket(story, bug, trackers):
    jira, sending, second_is_ready = trackers["jira"], threading.Event(), threading.Event()

    def slowly(create):
        sending.set()
        second_is_ready.wait(60)
        time.sleep(0.3)
        return create()

    jira.script, jira.lagging = [slowly], True
    with story.findings() as findings:
        assert findings.get(bug).ticket is None
        first = start(story, bug, "jira")
        assert sending.wait(60)
        second_is_ready.set()
        [second] = findings.file([bug], "jira", send=True)
    assert (first.wait(), second.outcome, len(jira.issues)) == (0, "already", 1)


def in_a_minute():
    return datetime.now(UTC) + timedelta(seconds=60)


def linear_limit(reset):
    headers = {"X-RateLimit-Requests-Remaining": 0, "X-RateLimit-Requests-Reset": int(reset)}
    return linear_error("", 400, headers, code="RATELIMITED")


@pytest.mark.parametrize(
    ("to", "limit", "seconds"),
    [
        ("jira", lambda: Reply({}, 429, {"Retry-After": 60}), 60),
        ("jira", lambda: Reply({}, 503, {"Retry-After": 60}), 60),
        ("jira", lambda: Reply({}, 429, {"X-RateLimit-Reset": in_a_minute().isoformat()}), 60),
        ("jira", lambda: Reply({}, 429), 1),
        ("linear", lambda: Reply(b"", 429, {"Retry-After": 60}), 60),
        ("linear", lambda: linear_limit(in_a_minute().timestamp()), 60),
        ("linear", lambda: linear_limit(in_a_minute().timestamp() * 1000), 60),
    ],
)
def test_a_rate_limit_is_waited_out(story, bug, trackers, to, limit, seconds):
    waits, trackers[to].script = [], [lambda create: limit()]
    assert send(story, [bug], to, waits=waits) == [("filed", "-1")]
    assert waits == [pytest.approx(seconds, rel=0.3)]


def test_a_long_rate_limit_ends_the_call_and_leaves_no_doubt(story, bug, trackers):
    trackers["jira"].script = [Reply({}, 429, {"Retry-After": 3600})]
    with pytest.raises(WhyredError, match="Try again in 60 min"):
        send(story, [bug], "jira")
    assert send(story, [bug], "jira") == [("filed", "-1")]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("JIRA_TOKEN", "another", "401.*WHYRED_JIRA_TOKEN"),
        ("JIRA_PROJECT", "NONE", "project: is not valid"),
        ("JIRA_EMAIL", "", "Nothing was sent. Set WHYRED_JIRA_EMAIL"),
        ("JIRA_URL", "ftp://127.0.0.1", "https:// address"),
        ("LINEAR_TOKEN", "another", "Authentication error"),
        ("LINEAR_TEAM", "NONE", "no team with the key 'NONE'"),
    ],
)
def test_a_wrong_setting_is_named(story, bug, monkeypatch, name, value, message):
    to = name.partition("_")[0].lower()
    with monkeypatch.context() as wrong:
        wrong.setenv(f"WHYRED_{name}", value)
        with pytest.raises(WhyredError, match=message):
            send(story, [bug], to)
    assert send(story, [bug], to) == [("filed", "-1")]


def test_a_token_that_the_tracker_echoes_is_not_shown(story, bug, trackers):
    trackers["jira"].script = [Reply({"errorMessages": [f"Bad \x1b[2J{JIRA_TOKEN}"]}, 400)]
    with pytest.raises(WhyredError, match=r"Bad \[REDACTED\]"):
        send(story, [bug], "jira")


def test_settings_come_from_the_users_file_and_never_the_repository(story, bug, monkeypatch):
    monkeypatch.delenv("WHYRED_JIRA_PROJECT")
    text = '\ufeff[Jira]\r\nProject = "qa"\r\n'
    story.repo.write({"trackers.toml": text, ".env": "WHYRED_JIRA_PROJECT=QA"})
    monkeypatch.chdir(story.repo.path)
    with pytest.raises(WhyredError, match="Set WHYRED_JIRA_PROJECT"):
        send(story, [bug], "jira")
    user_config_path("whyred").mkdir(parents=True)
    (user_config_path("whyred") / "trackers.toml").write_bytes(text.encode())
    assert send(story, [bug], "jira") == [("filed", "-1")]


def test_a_closed_finding_stops_the_whole_batch(story, bug, trackers):
    story.mark("wontfix")
    story.break_("mail", price=BUG)
    with pytest.raises(WhyredError, match=f"{bug} is wontfix"):
        send(story, [each.id for each in story.listed()], "jira")
    assert trackers["jira"].server.requests == []


def test_a_huge_failure_fits_jiras_limits(story):
    run = story.break_(error=raised("KeyError: " + '語"' * 50_000))
    story.annotate(run, request="GET /" + "語" * 9000, response="語\n" * 9000)
    assert send(story, [story.listed()[0].id], "jira") == [("filed", "-1")]


@pytest.mark.parametrize("reason", ["AUTHENTICATED_FAILED", "OUT, AUTHENTICATION_DENIED"])
def test_a_search_answered_as_to_a_stranger_is_a_refused_login(story, bug, trackers, reason):
    trackers["jira"].script = [Reply({"issues": []}, 200, {"X-Seraph-LoginReason": reason})]
    with pytest.raises(WhyredError, match=r"login.*WHYRED_JIRA_TOKEN"):
        send(story, [bug], "jira")
    assert not trackers["jira"].issues
