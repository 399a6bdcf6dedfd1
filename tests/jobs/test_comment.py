"""The one comment, through the real gh and glab."""

from importlib import import_module
from types import SimpleNamespace

import pytest

from jobs.steps import ROOT
from jobs.threads import ME, STRANGER

MARKER, HEAD = "<!-- whyred:ci.yml-job- -->", "a" * 40


@pytest.fixture(params=["github", "gitlab"])
def thread(request, monkeypatch, needs, capsys):
    needs({"github": "gh", "gitlab": "glab"}[request.param])
    service = request.getfixturevalue({"github": "hub", "gitlab": "lab"}[request.param])
    url, comments = service.api.url, service.comments
    variables = {"GITHUB_API_URL": url, "GITHUB_GRAPHQL_URL": f"{url}/graphql"}
    variables |= {"GITHUB_REPOSITORY": "acme/shop", "CI_MERGE_REQUEST_IID": "7"}
    variables |= {"CI_SERVER_URL": url, "CI_API_V4_URL": f"{url}/api/v4", "GITLAB_HOST": url}
    variables |= {"CI_MERGE_REQUEST_PROJECT_ID": "42"}
    variables |= dict.fromkeys(("GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN"), "stand-in-token")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.syspath_prepend(ROOT / "jobs")
    where = import_module(request.param).thread(*[7] * (request.param == "github"))
    comments.head = HEAD

    def keep(brief, *, is_green=False):
        judged = SimpleNamespace(brief=brief, is_green=is_green)
        about = {"name": "ci.yml job -->", "commit": HEAD, "url": url}
        import_module("comment").keep_comment(where, judged, **about)
        return capsys.readouterr().out

    comments.keep = keep
    return comments


def test_it_is_posted_once_and_follows_the_run(thread):
    text = "RED: `@all` {owner} :id $(id) ×\n"
    assert "Posted" in thread.keep(text)
    [body] = thread.own
    assert body.startswith(f"{MARKER}\n\n{text}\nFor commit {HEAD}.")
    assert "Updated" in thread.keep("GREEN", is_green=True)
    assert thread.own == [body.replace(text, "GREEN")]


def test_it_is_found_by_marker_and_author_on_any_page(thread):
    thread.add(STRANGER, MARKER)
    thread.add(None, MARKER)
    thread.add(ME, f"Another tool quotes {MARKER}")
    for _ in range(200):
        thread.add(STRANGER, "+1")
    before = [dict(each) for each in thread.all]
    own = thread.add(ME, f"{MARKER} old")
    thread.keep("RED")
    assert thread.all == [*before, own]
    assert "RED" in own["body"]


@pytest.mark.parametrize("why", ["green", "moved on", "not accessible", "turned off"])
def test_nothing_is_written(thread, monkeypatch, why):
    thread.head = "b" * 40 if why == "moved on" else HEAD
    thread.may_write = why != "not accessible"
    monkeypatch.setenv("WHYRED_COMMENT", str(why != "turned off"))
    said = thread.keep("text", is_green=why == "green")
    assert why in (said or "turned off")
    assert not thread.all
