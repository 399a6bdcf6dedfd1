import json
import multiprocessing
import os
import shutil
from contextlib import closing
from datetime import timedelta

import pytest
from rich.cells import cell_len

from console_driver import NARROW, WIDE, Driver, SlowInputs, console, inputs_of, program
from nightly import Project, whyred, wrong
from whyred.console.app import ConsoleApp
from whyred.console.outside import split_command
from whyred.console.session import Session
from whyred.options import Inputs
from whyred_store.errors import WhyredError


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


async def test_the_frame_answers_keys_while_the_engine_is_busy(demo, tmp_path):
    slow = SlowInputs(demo.paths, demo.repo, demo.store, gate=tmp_path / "gate")
    with closing(Session(slow)) as session:
        async with ConsoleApp(session, None).run_test() as pilot:
            ui = Driver(pilot)
            while "Opening the history…" not in ui.text:
                await pilot.pause(0.05)
            await pilot.press(*"jyYcslodevt[]RfFwu/", "enter", "escape", "?")
            await pilot.pause()
            assert "Help" in ui.lines[0]
            slow.gate.touch()
            await ui.press("escape")
            assert ui.cursor.startswith("1 DEFECT")


async def test_the_failures_are_listed_while_git_is_still_being_read(project, monkeypatch):
    project.night()
    project.night(cases={("shop", "test_tax[/x]"): "ValueError: no rate"})
    gate = project.folder / "gate"
    stall = f'case "$*" in *" log "*) until [ -e "{gate}" ]; do sleep 0.05; done;; esac'
    program(project.folder, "git", f'{stall}\nexec "{shutil.which("git")}" "$@"')
    monkeypatch.setenv("PATH", f"{project.folder}{os.pathsep}{os.environ['PATH']}")
    with closing(Session(inputs_of(project))) as session:
        async with ConsoleApp(session, None).run_test() as pilot:
            ui = Driver(pilot)
            while "1 failure in run" not in ui.text and not ui.app.triage.loaded:
                await pilot.pause(0.05)
            early, was_judged = ui.text, ui.app.triage.loaded
            gate.touch()
            await ui.settle()
            assert not was_judged
            assert "test_tax[/x]  ValueError: no rate" in early
            assert "Looking for verdicts" not in ui.text


async def test_an_empty_history_says_where_it_looked_and_reload_finds_new_runs(project):
    async with console(Inputs((), project.repo.path, project.store), (200, 30)) as ui:
        assert f"No runs in {project.store}" in ui.text
        project.night()
        project.night(price=wrong())
        whyred("import", "runs", cwd=project.folder)
        await ui.press("r")
        assert "RED  1 of 4" in ui.lines[0]
        await ui.press("[", "]")
        project.night(price=wrong(), mail=wrong(name="mail"))
        whyred("import", "runs", cwd=project.folder)
        await ui.press("r")
        assert "RED  2 of 4" in ui.lines[0]
        assert ui.news == "Reloaded: 1 new run."
        await ui.press("[", "r")
        assert "n002" in ui.lines[0]


async def test_an_error_is_shown_and_copyable_and_can_be_retried(project, monkeypatch):
    monkeypatch.chdir(project.repo.path)
    project.repo.write({"whyred.toml": "history_days = ["})
    async with console(Inputs()) as ui:
        assert "Could not load" in ui.text
        assert "whyred.toml" in await ui.copied()
        project.repo.write({"whyred.toml": None})
        await ui.press("r")
        assert "No runs yet" in ui.text


async def test_a_failed_reload_keeps_the_run(project):
    project.night(price=wrong())
    async with console(inputs_of(project)) as ui:
        assert "No history yet" in ui.lines[1]
        project.runs.rename(project.folder / "gone")
        await ui.press("r")
        assert "does not exist" in ui.news
        assert ui.cursor.startswith("1 NO DATA")


async def test_missing_shards_and_age_are_in_the_headline(project):
    project.night(facts={"shards": 2})
    async with console(inputs_of(project), NARROW, now=project.now + timedelta(days=9)) as ui:
        assert "INCOMPLETE" in ui.lines[0]
        assert "GREEN" not in ui.text
        assert "9d old" in ui.text
        await ui.press("w")
        assert "Only 1 of 2 shards reported" in ui.text
    async with console(inputs_of(project), now=project.now + timedelta(hours=4)) as ui:
        assert "4h ago" in ui.lines[1]


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
async def test_odd_text_shows_as_it_is(project, size):
    names = ["test[eur]", "[/api/cart]", "[b]$x[/b]", "支払い😀", "long" * 1250]
    log = "ValueError: [/red] #x1B[31m赤#x1B[0m\n" + "\n".join(["y" * 5000, "語" * 5000])
    facts = {"id": "[/run]\x1b[2J", "branch": "[bold]"}
    project.night(cases={("odd[/x]", name): log for name in names}, facts=facts)
    async with console(inputs_of(project), size) as ui:
        assert "[/run]" in ui.text
        await ui.press("a")
        for name in names[:-1]:
            assert name in ui.text
        tour = ["j", "j", "j", "enter", "n", "s", "tab", "tab", "l", "G", "escape", "escape"]
        for key in [*tour, "escape", "R", "escape", "l"]:
            await ui.press(key)
            assert "\x1b" not in ui.text
            assert {cell_len(strip.text) for strip in ui.strips} == {size[0]}
        assert "ValueError: [/red] 赤" in ui.text


async def test_attachments_are_listed_and_text_is_read(project):
    out = "[[ATTACHMENT|page.html]]\n[[ATTACHMENT|shot.png]]\n[[ATTACHMENT|lost.txt]]"
    folder = project.runs / "one"
    folder.mkdir(parents=True)
    (folder / "page.html").write_text("<h1>Sold out</h1>")
    (folder / "shot.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0")
    (folder / "run.json").write_text(json.dumps({"id": "one"}))
    (folder / "report.xml").write_text(
        f'<testsuite><testcase classname="a" name="b"><failure message="no"/>'
        f"<system-out>{out}</system-out></testcase></testsuite>"
    )
    whyred("import", "runs/one", cwd=project.folder)
    async with console(Inputs((), project.repo.path, project.store)) as ui:
        await ui.press("t")
        assert "not found" in ui.text
        await ui.press("enter")
        assert "<h1>Sold out</h1>" in ui.text
        await ui.press("escape", "j", "enter")
        assert "not text" in ui.news
        assert (await ui.copied("c")).startswith(str(project.store))


async def test_an_engine_that_dies_is_reported(demo):
    async with console(demo) as ui:
        [engine] = multiprocessing.active_children()
        engine.kill()
        await ui.press("r")
        assert "The process that judges runs has ended" in ui.news
        assert ui.cursor.startswith("1 DEFECT")


async def test_an_unexpected_error_in_the_engine_is_a_message_and_the_engine_goes_on(demo):
    with closing(Session(demo)) as session:
        await session.open()
        with pytest.raises(WhyredError, match=r"^Unexpected error \(TypeError") as raised:
            await session.ask(len)
        assert "Traceback" not in str(raised.value)
        assert (await session.open()).triage.failures


def test_a_windows_editor_keeps_its_backslashes():
    setting = r'"C:\Program Files\Ed\ed.exe" -c D:\ed.ini'
    expected = [r"C:\Program Files\Ed\ed.exe", "-c", r"D:\ed.ini"]
    assert split_command(setting, windows=True) == expected
