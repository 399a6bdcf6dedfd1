"""Remake screenshots/*.png from the real console on the demo: `make screenshots`.

They are set in DejaVu Sans Mono, which must be installed.
"""

from __future__ import annotations

import asyncio
import io
import os
import subprocess
import sys
from contextlib import chdir, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import resvg_py
from rich.console import Console
from rich.terminal_theme import TerminalTheme

from whyred.console.app import ConsoleApp
from whyred.console.session import Session
from whyred.demo import lay_out
from whyred.options import Inputs

FOLDER = Path(__file__).parent.parent / "screenshots"
FONT = "DejaVu Sans Mono"
SVG = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>.{unique_id}-matrix {{ font-family: %s; font-size: {char_height}px; }}
.{unique_id}-title {{ font-family: %s; font-size: 18px; }} {styles}</style>
<defs>{lines}</defs>{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g></g></svg>""".replace("%s", FONT)


def palette(background: str, foreground: str, ansi: str) -> TerminalTheme:
    colours = [tuple(bytes.fromhex(each)) for each in (background, foreground, *ansi.split())]
    return TerminalTheme(colours[0], colours[1], colours[2:])


DARK = palette("14171c", "d8dee6", "14171c ff6b6b 7bd88f e5c07b 6aa9ff d49bf5 5fd0dc d8dee6")
LIGHT = palette("ffffff", "1f2328", "1f2328 c9222e 16732f 8a6100 0a5fd0 8a3fd1 0b7285 d0d4d9")


@dataclass(frozen=True)
class Shot:
    name: str
    size: tuple[int, int]
    keys: str = ""
    terminal: TerminalTheme = DARK
    #: A test to prove first. The proof stays, so such a shot comes last.
    proves: str = ""


SHOTS = (
    Shot("console", (171, 43)),
    Shot("console-120x36", (120, 36)),
    Shot("console-80x24", (80, 24)),
    Shot("console-light", (120, 36), "6", LIGHT),
    Shot("evidence", (160, 46), "enter enter"),
    Shot("step-through", (80, 24), "s space space space space"),
    Shot("diff", (100, 30), "d"),
    Shot("log", (100, 30), "3 l / c a r t enter"),
    Shot("week", (120, 26), "W"),
    Shot("flaky", (120, 20), "f"),
    Shot("findings", (120, 36), "F"),
    Shot("help", (120, 44), "?"),
    Shot("proof", (120, 36), "enter enter", proves="test_fare[chf-20]"),
)


async def take(shot: Shot, inputs: Inputs) -> bytes:
    with closing(Session(inputs)) as session:
        app = ConsoleApp(session, clock=None)
        async with app.run_test(size=shot.size) as pilot:
            for key in (None, *shot.keys.split()):
                await pilot.press(*filter(None, [key]))
                await pilot.pause(0.1)
                while not app.triage.loaded or app.workers:
                    await pilot.pause(0.1)
                await pilot.pause(0.1)
            return picture(app, shot.terminal)


def picture(app: ConsoleApp, terminal: TerminalTheme) -> bytes:
    """Textual's own export cannot be given the terminal's colours."""
    width, height = app.size
    console = Console(
        width=width, height=height, file=io.StringIO(), record=True, color_system="truecolor"
    )
    console.print(app.screen._compositor.render_update(full=True))
    svg = console.export_svg(title="whyred demo", theme=terminal, code_format=SVG)
    return bytes(resvg_py.svg_to_bytes(svg_string=svg))


def whyred(*words: str) -> None:
    subprocess.run([sys.executable, "-m", "whyred", *words], check=True, capture_output=True)


def main() -> None:
    for name in ("NO_COLOR", "TEXTUAL_THEME"):
        os.environ.pop(name, None)
    FOLDER.mkdir(exist_ok=True)
    with TemporaryDirectory() as name:
        demo = Path(name)
        lay_out(demo)
        os.environ["WHYRED_STORE"] = str(demo / "store")
        with chdir(demo / "repo"):
            whyred("import", "../runs")
            for shot in SHOTS:
                if shot.proves:
                    whyred("prove", "--test", shot.proves, "--", sys.executable, "-m", "pytest")
                path = FOLDER / f"{shot.name}.png"
                path.write_bytes(asyncio.run(take(shot, Inputs())))
                print(path)


if __name__ == "__main__":
    main()
