"""Rust's and PHP's `use`, which may group several paths in braces."""

from __future__ import annotations

import re

_PIECE = re.compile(r"[{},;]|\bas\s+\w+|[\w*]+")


def used_paths(clause: str) -> list[tuple[str, tuple[str, ...]]]:
    """Each name that `a::{b, c as d}` binds, with the steps of its path."""
    found = []
    groups: list[tuple[str, ...]] = [()]
    steps: tuple[str, ...] = ()
    alias = ""
    for piece in _PIECE.findall(f"{clause};"):
        if piece == "{":
            groups.append(groups[-1] + steps)
            steps = ()
        elif piece in "},;":
            if steps:
                path = groups[-1] if steps == ("self",) and groups[-1] else groups[-1] + steps
                found.append((alias or path[-1], path))
            if piece == "}" and len(groups) > 1:
                groups.pop()
            steps, alias = (), ""
        elif len(words := piece.split()) > 1:
            alias = words[1]
        else:
            steps += (piece,)
    return found
