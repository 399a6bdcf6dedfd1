"""Whole screens as text. `UPDATE_SNAPSHOTS=1 pytest tests/console` rewrites them."""

import pytest

from console_driver import NARROW, WIDE, console
from whyred.options import Inputs

TOUR = {
    "problems": [],
    "tests": ["6", "enter", "j"],
    "evidence": ["enter"],
    "step-through": ["s", "tab", "tab", "tab", "space", "space"],
    "help": ["escape", "escape", "escape", "?"],
    "flat": ["escape", "1", "a"],
    "flaky": ["a", "f"],
    "findings": ["escape", "F"],
    "runs": ["escape", "R"],
    "green": ["j", "j", "j", "enter"],
}


@pytest.fixture
def demo(demo, monkeypatch):
    """Opened from its checkout, so that no command on screen names a temporary folder."""
    monkeypatch.chdir(demo.repo)
    monkeypatch.setenv("WHYRED_STORE", str(demo.store))
    return Inputs()


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
async def test_each_screen(demo, size):
    async with console(demo, size) as ui:
        for name, keys in TOUR.items():
            await ui.press(*keys)
            await ui.assert_looks_like(f"{name}-{size[0]}x{size[1]}")


async def test_resizing_gives_the_screens_that_opening_gives(demo):
    async with console(demo, (220, 50)) as ui:
        await ui.assert_looks_like("problems-220x50")
        for width, height in [NARROW, (20, 6), WIDE]:
            await ui.pilot.resize_terminal(width, height)
            await ui.settle()
            if width >= NARROW[0]:
                await ui.assert_looks_like(f"problems-{width}x{height}")


async def test_no_color_loses_no_meaning(demo, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with console(demo) as ui:
        await ui.assert_looks_like("problems-120x36")
        styles = [segment.style for strip in ui.strips for segment in strip if segment.style]
        assert not [style for style in styles if style.color and not style.color.is_default]
