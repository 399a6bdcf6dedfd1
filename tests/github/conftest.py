import pytest

from pull.github_stand_in import PROJECT, TOKEN, Hub
from pull.support import store, stored, whyred  # noqa: F401


@pytest.fixture
def hub(monkeypatch, whyred):  # noqa: F811
    with Hub().serving() as hub:
        monkeypatch.setenv("GITHUB_API_URL", hub.api.url)
        monkeypatch.setenv("GITHUB_REPOSITORY", PROJECT)
        monkeypatch.setenv("GH_TOKEN", TOKEN)
        yield hub


@pytest.fixture
def pull(hub, whyred):  # noqa: F811
    return lambda *arguments, **options: whyred("pull", "github", *arguments, **options)
