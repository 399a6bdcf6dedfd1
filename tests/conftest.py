import os

import pytest

_CI_PREFIXES = ("CI", "GITHUB_", "GITLAB_", "BUILDKITE", "JENKINS_", "GH_", "WHYRED_STORE")


@pytest.fixture(autouse=True)
def _apart_from_the_user(tmp_path_factory, monkeypatch):
    """No test sees a CI service's variables, or the user's own store, cache, keys and settings."""
    home = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith((*_CI_PREFIXES, "AWS_"))]:
        monkeypatch.delenv(name)
    for name in ("DATA", "CACHE", "CONFIG"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(home / name.lower()))
    monkeypatch.setenv("WHYRED_STORE", str(home / "store"))
