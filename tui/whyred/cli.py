"""The `whyred` command: finds the subcommand and turns errors into messages."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from whyred.output import fail, unexpected
from whyred_store.errors import WhyredError

#: Each command's module under `whyred.commands`, in the order that help lists them.
_MODULES = {
    "open": "open_console",
    "demo": "demo",
    "classify": "classify",
    "prove": "prove",
    "digest": "digest",
    "runs": "runs",
    "flaky": "flaky",
    "import": "import_reports",
    "pull": "pull",
    "collect": "collect",
    "findings": "findings",
    "note": "note",
    "forget": "forget",
    "archive": "archive",
    "mcp": "mcp",
}
_OWN_OPTIONS = ("-h", "--help", "--version")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = import_module(f"whyred.commands.{_MODULES[cmd_name]}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        first = args[0] if args else ""
        if first == "help" and not Path(first).exists():
            return self.parse_args(ctx, [*args[1:], "--help"])
        if first in _MODULES or first in _OWN_OPTIONS:
            return super().parse_args(ctx, args)
        if first.isalpha() and not Path(first).exists():
            from difflib import get_close_matches

            for like in get_close_matches(first, _MODULES, 1, 0.75):
                ctx.fail(f"{first!r} is no path and no command. Did you mean `whyred {like}`?")
        if first in ("--repo", "--store") and (late := [a for a in args[2::2] if a in _MODULES]):
            ctx.fail(f"Put {first} after the command: whyred {late[0]} {first} {args[1]} ...")
        return super().parse_args(ctx, ["open", *args])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except WhyredError as error:
            fail(str(error))
        except (KeyboardInterrupt, click.Abort):
            ctx.exit(130)
        except OSError as error:
            # Exit 1 would read as a match of --fail-on. Python's last flush must not fail again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):
                ctx.exit(141)
            fail(f"{error.filename or 'The output'}: {error.strerror or error}.")
        except (click.ClickException, click.exceptions.Exit):
            raise
        except Exception as error:
            fail(unexpected(error))


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    subcommand_metavar="[PATH...] | COMMAND [ARGS]...",
)
@click.version_option(package_name="whyred")
def main() -> None:
    """Why is the run red? Groups a run's failures into problems and gives each test a verdict.

    With no command, `open` is meant: `whyred report.xml` opens that report in the console.
    """
    # Modules and results live long, so searching them for cycles is mostly wasted.
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)  # and so is freeing them one by one at the end
