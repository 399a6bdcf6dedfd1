import pytest

from browser_support import SECRETS, entry, recorded, written
from whyred_store.records import Case, Failure
from whyred_triage.diagnosis.locators import sought_by
from whyred_triage.diagnosis.playwright import archive
from whyred_triage.diagnosis.playwright.summary import summarise


def call(method, at, **params):
    return {"type": "before", "callId": "c", "method": method, "startTime": at, "params": params}


def test_the_failed_request_is_read_with_its_bodies():
    seen = summarise(recorded("borrows"))
    assert (str(seen.failed), seen.page) == ("POST /api/loans answered 500", "/borrow")
    assert seen.request.endswith("a=card-77&b=[REDACTED]")
    assert "no due date" in seen.response
    assert seen.action == "expect output"
    assert seen.console_errors == ("could not lend with [REDACTED]",)


@pytest.mark.parametrize("test", ["borrows", "snoops"])
def test_no_cookie_key_or_typed_password_is_shown_even_where_it_is_echoed(test):
    seen = repr(summarise(recorded(test)))
    assert "[REDACTED]" in seen
    assert [secret for secret in SECRETS if secret in seen] == []


@pytest.mark.parametrize("echo", ["é/x y", "\\u00e9\\/x y", "%C3%A9%2Fx+y", "%c3%a9%2fx%20y"])
def test_what_was_typed_into_an_unknown_field_is_hidden_in_any_encoding(echo):
    failed = entry("POST /a", 500, response={"content": {"_sha1": "b"}})
    trace = written(call("keyboardType", 2, text="é/x y"), failed, files={"resources/b": echo})
    assert summarise(trace).response == "500\n\n[REDACTED]"


@pytest.mark.parametrize(
    ("test", "failed", "outage"),
    [
        ("browses", "GET /api/catalogue answered 503", True),
        ("knocks", "GET /hours got no reply (net::ERR_CONNECTION_REFUSED)", True),
        ("borrows", "POST /api/loans answered 500", False),
        ("mocks", "None", False),
        ("visits", "None", False),
    ],
)
def test_an_outage_is_told_from_a_bug(test, failed, outage):
    seen = summarise(recorded(test))
    assert (str(seen.failed), seen.outage) == (failed, outage)


CLEAN_UP = {"type": "before", "apiName": "After Hooks", "startTime": 5}


@pytest.mark.parametrize(
    ("events", "path"),
    [
        ([entry("GET https://ads.example/pixel", 503)], None),
        ([entry("GET https://api.desk.test:8443/a", 503)], "/a"),
        ([entry("GET /a", 503), entry("GET /a", 200, at=11)], None),
        ([entry("GET /a", 500), entry("GET /b", 503, at=11)], "/a"),
        ([entry("GET /logo", 500, kind="image")], None),
        ([entry("GET /a", -1, failure="net::ERR_ABORTED")], None),
        ([entry("GET /a", 500), entry("GET /a", -1, at=11)], "/a"),
        ([entry("GET /me", 401), call("click", 20)], None),
        ([call("click", 5), entry("POST /a", 422)], "/a"),
        ([CLEAN_UP, entry("DELETE /a", 500)], None),
        ([{"type": "novelty", "params": 1}, entry("GET /a", 500)], "/a"),
    ],
)
def test_which_request_failed(events, path):
    seen = summarise(written(*events))
    assert (seen.problem, seen.failed and seen.failed.path) == ("", path)


def test_an_exception_is_read_with_its_script():
    seen = summarise(recorded("owes"))
    assert "reading 'total'" in seen.exceptions[0]
    assert seen.throwers == ("/fines",)


def test_no_cut_or_flipped_byte_raises_or_bares_a_secret():
    whole = recorded("borrows")
    for at in range(0, len(whole), 53):
        assert "is damaged" in summarise(whole[:at]).problem
        flipped = summarise(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        assert "otter" not in repr(flipped)


def test_a_trace_that_is_too_large_or_absent_says_so(monkeypatch):
    monkeypatch.setattr(archive, "MOST_BYTES", 2**20)
    assert "more than 1 MB" in summarise(written(files={"a.network": "\n" * 2**21})).problem
    assert "was not kept" in summarise(None).problem


@pytest.mark.parametrize(
    ("error", "sought"),
    [
        ("  - waiting for getByRole('link', { name: 'Let\\'s go' })", ("Let's go",)),
        ("  - waiting for getByText(/sign in/i)", ("sign in",)),
        ("  - waiting for locator('form#pay .big [data-qa=\"go-on\"]')", ("pay", "big", "go-on")),
        ('  - waiting for get_by_role("button", name="Renew")', ("Renew",)),
        ("Locator: getByTestId('fee')\nExpected: \"$4.00\"", ("fee",)),
        ("Locator: locator('h1')\nExpected string: \"Your loans\"", ("Your loans",)),
        ('Expected: "no browser"', ()),
    ],
)
def test_what_the_test_looked_for(error, sought):
    assert sought_by(Case("", "t", "failed", failures=(Failure(trace=error),))) == sought
