import pytest

from browser_support import SECRETS, Desk, recorded, written
from console_driver import console, inputs_of
from nightly import whyred


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def break_lending(desk):
    culprit = desk.edit("Tidy up", "server/lending.js", "no due date", "no date")
    desk.edit("Add a member", "server/people.js", "Oskar", "Olga")
    desk.edit("Greet", "pages/banner.html", "Welcome", "Hello")
    return culprit


def test_the_handler_of_the_failed_request_is_blamed(desk):
    culprit = break_lending(desk)
    desk.play("borrows")
    found = desk.judge("borrows")
    assert (found.kind, found.suspects[0].commit) == ("REAL_BUG", culprit)


def test_a_finding_has_the_exchange_from_the_stored_zip_and_no_secret(desk):
    break_lending(desk)
    desk.play("borrows")
    assert whyred("import", desk.runs, cwd=desk.folder).returncode == 0
    shown = whyred("findings", "export", "--repo", desk.repo.path, cwd=desk.folder).stdout
    assert "POST /api/loans" in shown
    assert "500 Internal Server Error" in shown
    assert [secret for secret in SECRETS if secret in shown] == []


async def test_the_console_shows_the_exchange_and_no_secret(desk):
    break_lending(desk)
    desk.play("borrows")
    async with console(inputs_of(desk), (200, 90)) as ui:
        assert "POST /api/loans answered 500" in ui.text
        await ui.press("enter", "enter")
        assert "a=card-77&b=[REDACTED]" in ui.text
        # The test's own source, which is shown below it, spells the password.
        section = ui.text.partition("from trace.zip")[2].partition("Source")[0]
        assert "no due date" in section
        assert [secret for secret in SECRETS if secret in section] == []


@pytest.mark.parametrize(
    ("trace", "is_held"), [(recorded("snoops"), False), (written(), True), (b"PK\0\0", True)]
)
def test_a_trace_is_proof_only_for_what_was_read_from_it(desk, trace, is_held):
    desk.edit("Open up", "server/people.js", "Oskar", "Olga")
    desk.play("snoops", trace=trace, tags=["security"])
    with desk.open() as workspace:
        [finding] = workspace.findings()
    assert bool(finding.held) == is_held


def test_a_damaged_trace_is_said_and_the_verdict_stands(desk):
    break_lending(desk)
    desk.play("borrows", trace=recorded("borrows")[:900])
    found = desk.judge("borrows")
    assert found.verdict == "defect"
    assert "its requests are not known, since its trace.zip is damaged" in found.caveats


@pytest.mark.parametrize(
    ("test", "edit", "lane"),
    [
        ("browses", ("pages/banner.html", "Welcome", "Hello"), "hand-off"),
        ("browses", ("server/people.js", "Oskar", "Olga"), "hand-off"),
        ("browses", ("server/registry.js", "away", "out"), "needs-you"),
        ("browses", ("server/main.js", "47311", "47310"), "needs-you"),
        ("browses", ("pages/shelf.html", "Three", "Four"), "needs-you"),
        ("mocks", ("pages/banner.html", "Welcome", "Hello"), "needs-you"),
        ("knocks", ("pages/banner.html", "Welcome", "Hello"), "hand-off"),
        ("knocks", ("server/people.js", "Oskar", "Olga"), "needs-you"),
    ],
)
def test_an_outage_is_handed_off_unless_a_change_may_explain_it(desk, test, edit, lane):
    desk.edit("Change it", *edit)
    desk.play(test)
    assert desk.judge(test).lane == lane


@pytest.mark.parametrize(
    ("subject", "new", "kind"),
    [
        ("Call the link 'When to visit'", "When to visit", "STALE_TEST"),
        ("Reword the text of the links", "When to visit", "STALE_TEST"),
        ("Tidy the markup", "When to visit", "REAL_BUG"),
        ("Reword the text of the links", "Opening huors", "REAL_BUG"),
        ("Reword the text of the links", "", "REAL_BUG"),
    ],
)
def test_a_text_replaced_on_purpose_leaves_a_stale_test(desk, subject, new, kind):
    culprit = desk.edit(subject, "pages/hours.html", "Opening hours", new)
    desk.edit("Greet", "pages/banner.html", "Welcome", "Hello")
    desk.play("visits")
    found = desk.judge("visits")
    assert (found.kind, found.suspects[0].commit) == (kind, culprit)


def test_a_page_whose_request_failed_leaves_no_stale_test(desk):
    desk.edit("Say 'Have fun'", "pages/borrow.html", "Enjoy", "Have fun")
    desk.play("borrows")
    assert desk.judge("borrows").kind == "REAL_BUG"


def test_a_server_that_does_not_start_is_tied_to_the_import_of_a_missing_file(desk):
    old = "function lend"
    culprit = desk.edit("Log", "server/lending.js", old, f'const log = require("./log");\n{old}')
    desk.edit("Move", "server/main.js", "47311", "47310")
    desk.play(error="Error: Process from config.webServer was not able to start. Exit code: 1")
    [found] = desk.triage().failures
    assert (found.lane, found.suspects[0].commit) == ("needs-you", culprit)
