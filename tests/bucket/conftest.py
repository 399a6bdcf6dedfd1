from uuid import uuid4

import pytest

import seaweed
from whyred_store.log.address import Bucket
from whyred_store.log.bucket.client import Client


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    if not seaweed.program():
        pytest.skip("needs SeaweedFS: run `make seaweedfs`")
    with seaweed.serving(tmp_path_factory.mktemp("seaweed")) as endpoint:
        yield endpoint


@pytest.fixture
def aim(monkeypatch):
    """Sets keys, and an endpoint on the loopback interface."""

    def at(endpoint):
        for name, value in seaweed.variables(endpoint).items():
            monkeypatch.setenv(name, value)

    return at


@pytest.fixture
def bucket(server, aim):
    aim(server)
    return Bucket(seaweed.BUCKET, f"our team/{uuid4().hex}")


@pytest.fixture
def client(bucket):
    return Client(bucket)


@pytest.fixture
def new_machine(monkeypatch, tmp_path):
    """What is opened after a call has a mirror of its own."""
    return lambda: monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / uuid4().hex))


@pytest.fixture
def fetched(monkeypatch):
    """The keys that were downloaded."""
    keys, get = [], Client.get
    monkeypatch.setattr(Client, "get", lambda self, key: keys.append(key) or get(self, key))
    return keys
