"""The packages that installers name in a job's log."""

from __future__ import annotations

import re
from collections.abc import Iterator

from whyred_store.records import Installer

_NAME, _VERSION = r"(\w[\w.-]*)", r"(\d[\w.!+]*)"
_BY_PIP = re.compile(r"\nSuccessfully installed (.{1,50000})")
#: Each is looked for only in text that holds its clue, and gives a name and a version.
_LINES: tuple[tuple[Installer, str, str], ...] = (
    (
        "pip",
        "already satisfied",
        rf"\nRequirement already \w+: {_NAME}.* \({_VERSION}\)(?=\n)",
    ),
    ("pip", "\n + ", rf"\n \+ {_NAME}=={_VERSION}"),  # uv
    ("pip", " Installing ", rf"\n +[-•] Installing {_NAME} \({_VERSION}\)"),  # Poetry
    ("go", "go: downloading", r"\ngo: downloading (\S+) (v\d[\w.+-]*)"),
)


def installed_in(text: str) -> Iterator[tuple[tuple[Installer, str], str]]:
    """Each package with its version, in the order of the log, so that an upgrade comes last."""
    text = f"\n{text}"
    found: list[tuple[int, Installer, str, str]] = [
        (line.start(), installer, line[1], line[2])
        for installer, clue, pattern in _LINES
        if clue in text
        for line in re.finditer(pattern, text)
    ]
    for line in _BY_PIP.finditer(text):
        named = (re.fullmatch(f"{_NAME}-{_VERSION}", word) for word in line[1].split())
        found += [(line.start(), "pip", each[1], each[2]) for each in named if each]
    return (((installer, name), version) for _, installer, name, version in sorted(found))
