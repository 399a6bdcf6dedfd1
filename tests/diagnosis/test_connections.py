"""Which errors are an outage, which may be part of one, and what host they name."""

import pytest

from whyred_store.records import Case, Failure
from whyred_triage.diagnosis.reading import diagnose
from whyred_triage.settings import Settings

PY = "tests/test_map.py:9: in test_draw\n    draw()\nE   "
NODE = "\n    at /ci/web/test/map.test.js:4:9"
JVM = "\n\tat com.maps.TileTest.draws(TileTest.java:9)"
RUBY = "\n./spec/tile_spec.rb:9:in `block (2 levels) in <top (required)>'"
GO = "    tile_test.go:9: "


def read(trace):
    return diagnose(Case("maps", "draws", "failed", failures=(Failure(trace=trace),)), Settings())


@pytest.mark.parametrize(
    ("expected", "trace"),
    [
        ("down", f"{PY}maps.Unready: no tiles (URLError(OSError(111, 'Connection refused')))"),
        ("down", f"{PY}tenacity.RetryError: gave in, last ConnectionRefusedError(61, 'no')"),
        ("down tiles", f"{PY}OSError: Pool(host='tiles', port=1): DnsError('no such host')"),
        (
            "down",
            "thread 'draws' panicked at tests/map.rs:9:5:\ncalled `Result::unwrap()` on an `Err` "
            "value: reqwest::Error { kind: Request, source: Os { kind: ConnectionRefused } }",
        ),
        ("down tiles.lan", f'{GO}Get "http://tiles.lan:81/a": dial tcp: connection refused'),
        ("down tiles", f"Error: getaddrinfo ENOTFOUND tiles{NODE}"),
        ("down", f"Error: connect ECONNREFUSED 10.1.1.1:81{NODE}"),
        ("down", f'{GO}Get "http://localhost:81/a": dial tcp: connection refused'),
        ("lost", f"Error: socket hang up{NODE}"),
        ("lost", f"AxiosError: timeout of 900ms exceeded{NODE}"),
        ("lost", f"TypeError: terminated{NODE}"),
        ("lost", f"java.net.SocketTimeoutException: Read timed out{JVM}"),
        ("lost", f"java.net.http.HttpTimeoutException: request timed out{JVM}"),
        ("lost", f"java.io.IOException: unexpected end of stream{JVM}"),
        ("lost", f"EOFError: end of file reached{RUBY}"),
        ("lost", f"Failure/Error: draw\n\nNet::ReadTimeout:\n  Net::ReadTimeout{RUBY}"),
        ("lost tiles", f'{GO}Get "http://tiles/a": context deadline exceeded'),
        ("lost tiles", f'{GO}Get "http://tiles/a": EOF'),
        ("lost", f"{PY}httpx.ReadTimeout: timed out"),
        ("", f"{PY}ssl.SSLError: certificate verify failed"),
        ("", f"{PY}Failed: Timeout (>1.0s) from pytest-timeout."),
        ("", f"{PY}TimeoutError: the queue is empty"),
        ("", f"{PY}SyntaxError: unexpected EOF while parsing"),
        ("", f"{PY}AssertionError: assert None == OSError(111, 'Connection refused')"),
        ("", f"{PY}ValueError: bad label 'OSError(connection refused)'"),
    ],
)
def test_what_an_error_says_of_its_connection(expected, trace):
    found = read(trace)
    state = "down" if found.outage else "lost" if found.cut_off else ""
    assert f"{state} {found.host}".strip() == expected
