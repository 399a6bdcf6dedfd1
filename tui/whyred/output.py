"""Results to stdout; warnings, progress and errors to stderr."""

from __future__ import annotations

import json
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import NoReturn, TextIO

import click

from whyred_triage.wording import ORDER

#: One of these is set in any job whose runner takes orders from the log.
_JOB_VARIABLES = ("CI", "GITHUB_ACTIONS", "TF_BUILD", "TEAMCITY_VERSION")
_ITEMS_AT_ONCE = 16


def show(text: str) -> None:
    _echo(text.removesuffix("\n"), err=False)


def show_json(document: object, *, one_line: bool = False) -> None:
    _write_json((json.dumps(document).encode() if one_line else _indented(document)) + b"\n")


def stream_json(document: Mapping[str, object]) -> None:
    """As `show_json`, where a value may be an iterator: a few of its items are held at a time."""
    for at, (name, value) in enumerate(document.items()):
        _write_json(b",\n" if at else b"{\n")
        first = list(islice(value, 1)) if isinstance(value, Iterator) else value
        # Each part is written as a whole document would hold it, and cut out of that.
        member = _indented({name: first})[2:-2]
        if not (isinstance(value, Iterator) and first):
            _write_json(member)
            continue
        _write_json(member.removesuffix(b"\n  ]"))
        while items := list(islice(value, _ITEMS_AT_ONCE)):
            _write_json(b"," + _indented([items]).removeprefix(b"[\n  [").removesuffix(b"\n  ]\n]"))
        _write_json(b"\n  ]")
    _write_json(b"\n}\n")


def show_json_text(text: str) -> None:
    _write_json(text.removesuffix("\n").encode() + b"\n")


def _indented(value: object) -> bytes:
    """In ASCII, as any locale can read it."""
    import msgspec

    try:  # Python's own encoder is far slower when it indents
        data = msgspec.json.encode(value)
    except UnicodeEncodeError:  # half a character, as in a file name that is not UTF-8
        return json.dumps(value, indent=2).encode()
    if not data.isascii() or b"\x7f" in data:
        data = re.sub(rb"[^\0-~]+", lambda run: json.dumps(run[0].decode())[1:-1].encode(), data)
    return msgspec.json.format(data, indent=2)


def _write_json(data: bytes) -> None:
    # `##` occurs only in strings, where this spelling means the same and is no order to a runner.
    click.echo(data.replace(b"##", rb"#\u0023") if b"#" in data else data, nl=False)


def show_orders(lines: Iterable[str]) -> None:
    """Lines that a CI runner is meant to obey. Whoever made them has escaped their text."""
    from whyred_store.text import clean

    for line in lines:
        click.echo(clean(line).encode())


def tell(text: str) -> None:
    _echo(text, err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in dict.fromkeys(warnings):
        tell(f"warning: {warning}")


def fail(message: str) -> NoReturn:
    tell(f"whyred: {message}")
    sys.exit(2)


def unexpected(error: Exception) -> str:
    """What to say of an error that is whyred's own fault."""
    import traceback

    from whyred_store.text import redact

    if os.environ.get("WHYRED_TRACEBACK"):
        return redact("".join(["Unexpected error.\n", *traceback.format_exception(error)])).rstrip()
    said = redact(f"{type(error).__name__}: {error}").partition("\n")[0][:300].rstrip(":. ")
    return f"Unexpected error ({said}). To report it, run again with WHYRED_TRACEBACK=1."


def columns(
    header: Sequence[str], rows: Iterable[Sequence[str]], *, right: Sequence[str] = ()
) -> str:
    """A plain table that cuts nothing off. The columns named in `right` align right."""
    from rich.cells import cell_len

    lines = [header, *([re.sub(r"[^\S ]+", " ", cell).strip() for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def pad(cell: str, name: str, width: int) -> str:
        gap = " " * (width - cell_len(cell))
        return gap + cell if name in right else cell + gap

    return "".join("  ".join(map(pad, line, header, widths)).rstrip() + "\n" for line in lines)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar on stderr, if that is a terminal. Yields the function that advances it."""
    hidden = not sys.stderr.isatty()
    with click.progressbar(
        length=max(total, 1), label=label, file=sys.stderr, hidden=hidden
    ) as bar:
        yield bar.update


def _echo(text: str, *, err: bool) -> None:
    from whyred_store.text import clean

    stream = sys.stderr if err else sys.stdout
    text = clean(text)  # file names and flags reach here uncleaned
    if _may_be_a_jobs_log(stream):
        text = re.sub(ORDER, r"\g<0> ", text)
    if stream.isatty():
        click.echo(text.encode(stream.encoding, "replace").decode(stream.encoding), err=err)
    else:
        click.echo(text.encode(), err=err)


def _may_be_a_jobs_log(stream: TextIO) -> bool:
    if not any(map(os.environ.get, _JOB_VARIABLES)):
        return False
    with suppress(OSError):
        return not stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    return True
