"""A store that cannot be reached says why, soon, and never passes for an empty or a green one."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from batches import batch
from loopback import Reply, serve
from whyred.cli import main
from whyred_store.errors import WhyredError
from whyred_store.importing import append
from whyred_store.log.address import Bucket, store_at
from whyred_store.log.bucket import client
from whyred_store.log.bucket.access import check_keys, endpoint

SHOP = "s3://history/shop"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert list(tmp_path.iterdir()) == []


def refusal(*words):
    start = time.monotonic()
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert (result.exit_code, result.stdout) == (2, "")
    assert time.monotonic() - start < 10
    return " ".join(result.stderr.split())


@pytest.mark.parametrize(
    "given", ["s3://b/x/y", "S3://b/x//y/", "s3://b/./x/y", Path("s3://b/x/y"), Bucket("b", "x/y")]
)
def test_spellings_of_one_bucket(given):
    assert str(store_at(given)) == "s3://b/x/y"


@pytest.mark.parametrize("given", ["s3", "./s3", "/data/s3://b", "C:/store", "a:b"])
def test_other_texts_are_folders(given):
    assert store_at(given) == Path(given)


@pytest.mark.parametrize("given", ["s3://", "s3:///x", "s3://key:secret@b/x", "s3://b/../x"])
def test_a_malformed_address_is_refused(given):
    with pytest.raises(WhyredError, match="Write it as s3://BUCKET/PREFIX"):
        store_at(given)


def test_another_scheme_is_refused_by_name(monkeypatch):
    assert "gs:// addresses" in refusal("runs", "--store", "gs://history/shop")
    assert "az:// addresses" in refusal("import", "az://history/shop")
    assert "file:// addresses" in refusal("archive", "--before", "1d", "file:///attic")
    monkeypatch.setenv("WHYRED_STORE", "s3a://history/shop")
    assert "s3a:// addresses" in refusal("classify")


def test_without_the_extra_it_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "obstore", None)
    assert "needs the extra whyred[s3]" in refusal("runs", "--store", SHOP)


def test_a_folder_loads_nothing_of_a_bucket():
    program = """import sys, whyred_triage
whyred_triage.Workspace().runs
print([name for name in sys.modules if "obstore" in name or ".bucket" in name])"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_with_no_keys_no_client_is_made(monkeypatch):
    monkeypatch.setattr(client.Client, "_connect", lambda *_: pytest.fail("a client was made"))
    assert f"No keys are set for the store {SHOP}" in refusal("runs", "--store", SHOP)


@pytest.mark.parametrize(
    "environ",
    [
        {"AWS_PROFILE": "work"},
        {"AWS_ACCESS_KEY_ID": "key"},
        {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""},
        {"AWS_WEB_IDENTITY_TOKEN_FILE": "token"},
        {"AWS_SKIP_SIGNATURE": "false"},
    ],
)
def test_half_the_keys_are_none(environ):
    with pytest.raises(WhyredError, match="No keys"):
        check_keys(Bucket("b", ""), environ)


def test_variables_that_no_request_could_carry_are_named():
    with pytest.raises(WhyredError, match="AWS_ACCESS_KEY_ID holds"):
        check_keys(Bucket("b", ""), {"AWS_ACCESS_KEY_ID": "key\n", "AWS_SECRET_ACCESS_KEY": "s"})
    for url in ("", "127.0.0.1:9000", "https://a b", "https://127.0.0.1:99999"):
        with pytest.raises(WhyredError, match="AWS_ENDPOINT_URL is no address"):
            endpoint({"AWS_ENDPOINT_URL": url})
    with pytest.raises(WhyredError, match="AWS_ALLOW_HTTP=true"):
        endpoint({"AWS_ENDPOINT_URL": "http://127.0.0.1:9000"})


@pytest.mark.parametrize("name", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_a_wrong_key_gets_nothing_from_the_mirror(bucket, monkeypatch, name):
    append([batch(0)], bucket)
    monkeypatch.setenv(name, "wrong")
    assert "does not accept the keys" in refusal("classify", "--store", bucket)


def test_a_missing_bucket(bucket):
    assert "no such bucket" in refusal("runs", "--store", "s3://absent/shop")


def test_a_prefix_with_no_store_is_not_passed_over_as_a_path(bucket):
    assert f"{bucket} holds no store" in refusal("classify", bucket)


def test_keys_that_only_read_cost_no_test_run(bucket, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "reader")
    told = refusal("collect", "--store", bucket, "--runs", 1, "--", "touch", "ran")
    assert f"Cannot write to the store {bucket}" in told
    assert "denies it to these keys" in told


def test_a_server_that_is_silent_and_then_gone(aim, monkeypatch):
    monkeypatch.setattr(client, "SILENCE_SECONDS", 0.2)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        aim(f"http://127.0.0.1:{server.getsockname()[1]}")
        assert "does not answer" in refusal("runs", "--store", SHOP)
        server.listen()
        assert "does not answer" in refusal("runs", "--store", SHOP)


@pytest.mark.parametrize(
    ("status", "code", "said"),
    [
        (400, "ExpiredToken", "Renew the keys"),
        (301, "PermanentRedirect", "AWS_REGION"),
        (400, "SomethingNew", "SomethingNew"),
        (200, "NoListing", "is no S3 server"),
    ],
)
def test_a_reply_is_explained_and_not_quoted(aim, status, code, said):
    body = f"<Error><Code>{code}</Code><Token-0>hush</Token-0></Error>".encode()
    with serve(lambda request: Reply(body, status)) as server:
        aim(server.url)
        told = refusal("runs", "--store", SHOP)
    assert said in told
    assert "hush" not in told
