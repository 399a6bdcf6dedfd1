"""Starting more of whyred's own processes from inside a project."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

_SAFE_PATH = "PYTHONSAFEPATH"


@contextmanager
def safe_path() -> Iterator[None]:
    """Or a Python started now would take the project's `random.py` for its own, and run it."""
    was_set = _SAFE_PATH in os.environ
    os.environ.setdefault(_SAFE_PATH, "1")
    try:
        yield
    finally:
        if not was_set:  # a test that whyred runs must not inherit it
            del os.environ[_SAFE_PATH]
