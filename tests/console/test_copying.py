import os
import shutil
import subprocess

import pytest

from console_driver import console, program
from whyred.console.clipboard import deliver
from whyred_triage import brief_markdown, verdict_markdown


async def test_y_copies_the_test_shown_from_any_screen(demo):
    async with console(demo) as ui:
        triage = ui.app.triage.loaded.triage
        for problem, key in enumerate(["", "l", "?", "R", "s", "v"]):
            await ui.press(str(problem + 1), *key)
            assert await ui.copied() == verdict_markdown(triage.problems[problem].lead)
            assert "unconfirmed" in ui.news
            await ui.press("escape")
        assert await ui.copied("Y") == brief_markdown(triage)


async def test_commands_and_the_ci_page(demo):
    async with console(demo) as ui:
        assert (await ui.copied("c")).startswith("git show 1c5c1de")
        assert await ui.copied("C") == "pytest 'tests/unit/test_fares.py::test_fare[chf-20]'"
        assert await ui.copied("u") == "https://ci.example.com/pedal/runs/428"


async def test_ctrl_c_copies_a_selection_and_else_quits(demo):
    async with console(demo) as ui:
        await ui.settle(findings=True)
        x, y = ui.spot("Let each tariff")
        await ui.pilot.mouse_down(offset=(x, y))
        await ui.pilot.hover(offset=(x + 7, y))
        await ui.pilot.mouse_up(offset=(x + 7, y))
        assert (await ui.copied("ctrl+c")).strip() == "Let each"
        assert ui.app.return_code is None
        await ui.press("ctrl+c")
    assert ui.app.return_code == 0


@pytest.mark.parametrize(("status", "says"), [(0, "Copied"), (1, "Sent")])
def test_only_a_tool_that_succeeds_confirms(tmp_path, monkeypatch, status, says):
    program(tmp_path, "xclip", f"{shutil.which('cat')} > {tmp_path}/got; exit {status}")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DISPLAY", "stand-in")
    assert deliver("x", "it").startswith("Sent")  # over SSH, that clipboard is not the user's
    assert not (tmp_path / "got").exists()
    monkeypatch.delenv("SSH_TTY")
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    assert deliver("naïve →", "it").startswith(says)
    assert (tmp_path / "got").read_text(encoding="utf-8") == "naïve →"


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_tmux_with_default_settings_gets_the_text(monkeypatch):
    tmux = ["tmux", "-f", os.devnull, "-L", f"whyred-test-{os.getpid()}"]
    start = [*tmux, "new-session", "-d", "-P", "-F", "#{socket_path},#{pid},0", "sleep 60"]
    monkeypatch.setenv("TMUX", subprocess.check_output(start, text=True).strip())
    try:
        assert deliver("## A verdict\n", "it").startswith("Copied it to tmux")
        assert subprocess.check_output([*tmux, "show-buffer"]) == b"## A verdict\n"
    finally:
        subprocess.run([*tmux, "kill-server"], check=True)
