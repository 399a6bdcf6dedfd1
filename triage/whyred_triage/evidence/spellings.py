"""One test, as different reporters and a job's log spell it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TypeVar

from whyred_store.records import Case, TestId

_Named = TypeVar("_Named", bound=Case | TestId)


def same_test(test: TestId, among: Sequence[_Named]) -> list[_Named]:
    """Those with its very id, or else the only one alike. A laptop is no matrix leg."""
    fitting = [each for each in among if f" {test.variant}".endswith(f" {each.variant}".rstrip())]
    if exact := [c for c in fitting if (c.classname, c.name) == (test.classname, test.name)]:
        return exact
    title = _title(test.name)
    alike = [each for each in fitting if _title(each.name) == title and _same_home(each, test)]
    return alike if len(alike) == 1 else []


def dotted(name: str) -> str:
    return f".{re.sub(r'[/:]+', '.', name)}."


def _same_home(one: Case | TestId, other: TestId) -> bool:
    if any(test.classname in ("", test.name) for test in (one, other)):
        return True
    shorter, longer = sorted((dotted(one.classname), dotted(other.classname)), key=len)
    return longer.endswith(shorter)


def _title(name: str) -> str:
    return " ".join(re.sub(r" [>›] ", " ", name).split())
