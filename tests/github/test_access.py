"""Which address and token are chosen. `find_access` itself opens no connection."""

import os

import pytest

from repos import Repo
from whyred_store.errors import WhyredError
from whyred_store.pull.github.access import find_access

PUBLIC = "https://api.github.com"
OWN = "https://git.example/api/v3"


def chosen(access):
    api = str(access.base).removesuffix("/repos/acme/shop/actions/")
    return api, access.headers["Authorization"].removeprefix("Bearer ")


@pytest.fixture
def environ(tmp_path):
    """With a `gh` that, like the real one, prefers a variable to its login, for any host."""
    program = tmp_path / "gh"
    program.write_text(
        '#!/bin/sh\n[ -n "$GH_ENTERPRISE_TOKEN" ] && echo "$GH_ENTERPRISE_TOKEN" && exit\n'
        '[ "$*" = "auth token --hostname $LOGGED_IN" ] && echo from-gh\n'
    )
    program.chmod(0o755)
    return {"PATH": str(tmp_path), "GH_TOKEN": "general", "GH_ENTERPRISE_TOKEN": "enterprise"}


@pytest.mark.parametrize(
    "origin",
    [
        "git@github.com:acme/shop.git",
        "https://github.com/acme/shop/\n",
        "https://user:secret@GitHub.com/acme/shop.git",
        "ssh://git@ssh.github.com:443/acme/shop.git",
    ],
)
def test_spellings_of_origin(environ, origin):
    access = find_access(None, origin, environ)
    assert chosen(access) == (PUBLIC, "general")


@pytest.mark.parametrize(
    ("project", "variables", "api", "token"),
    [
        ("acme/shop", {}, PUBLIC, "general"),
        ("git.example/acme/shop", {}, OWN, "enterprise"),
        ("git.example:8443/acme/shop", {}, "https://git.example:8443/api/v3", "enterprise"),
        ("https://acme.ghe.com/acme/shop", {}, "https://api.acme.ghe.com", "general"),
        ("git.example/acme/shop", {"GITHUB_API_URL": PUBLIC}, OWN, "enterprise"),
        (None, {"GH_HOST": "git.example"}, OWN, "enterprise"),
        (None, {"GITHUB_API_URL": OWN, "GH_ENTERPRISE_TOKEN": ""}, OWN, "general"),
        (None, {"LOGGED_IN": "git.example"}, OWN, "from-gh"),
        ("acme/shop", {"GH_TOKEN": "", "GITHUB_TOKEN": "job\r\n"}, PUBLIC, "job"),
        ("acme/shop", {"GH_TOKEN": "", "LOGGED_IN": "github.com"}, PUBLIC, "from-gh"),
    ],
)
def test_hosts_and_tokens(environ, project, variables, api, token):
    access = find_access(project, "git@git.example:acme/shop.git", environ | variables)
    assert chosen(access) == (api, token)


@pytest.mark.parametrize(
    ("project", "origin", "variables", "message"),
    [
        (None, "https://git.example/acme/shop", {}, "no token is sent there"),
        (None, "https://github.com@git.example/acme/shop", {}, "is on git.example"),
        (None, "https://github.com.git.example/acme/shop", {}, "no token is sent there"),
        (None, "", {}, "--project OWNER/NAME"),
        (None, "../mirrors/shop", {}, "--project OWNER/NAME"),
        ("shop", "", {}, "Write the project as"),
        ("acme/..", "", {}, "Write the project as"),
        ("acme/shop", "", {"GH_TOKEN": "", "PATH": os.devnull}, "No token for github.com"),
        ("acme/shop", "", {"GITHUB_API_URL": "http://git.example"}, "should be an https://"),
    ],
)
def test_refusals(environ, project, origin, variables, message):
    with pytest.raises(WhyredError, match=message):
        find_access(project, origin, environ | variables)


def test_the_project_is_the_checkouts_origin(hub, pull, stored, monkeypatch, tmp_path):
    monkeypatch.delenv("GITHUB_REPOSITORY")
    repo = Repo(tmp_path / "shop")
    repo.git("remote", "add", "origin", "git@localhost:acme/shop.git")
    hub.run().job("test", {"junit": hub.junit()})
    pull("--repo", str(repo.path))
    assert len(stored()) == 1
