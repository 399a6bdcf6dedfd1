"""What a browser test was looking for when it gave up, by its error."""

from __future__ import annotations

import re

from whyred_store.records import Case

_LOCATOR = re.compile(r"(?m)^ *(?:Locator: +|(?:- +)?waiting for )((?:get_?[Bb]y|locator\().*)")
_EXPECTED = re.compile(r'(?m)^ *(?:Expected(?: \w+)?: +|- {3})"(.+)",?$')
_ROLE = re.compile(r"""(?:getByRole|get_by_role)\(['"]\w+['"]""")
_ARGUMENT = re.compile(r"""(locator\()?(?:(['"])((?:\\.|(?!\2).)+)\2|/\^?([\w -]+)\$?/)""")
_IN_SELECTOR = re.compile(r"""["']([^"']+)["']|[#.]([\w-]+)|text=([^>"']+)|=([\w-]+)\]""")


def sought_by(case: Case) -> tuple[str, ...]:
    """The texts, labels, ids and classes of its locator, then the text that it expected there."""
    error = "\n".join(f"{f.message[:5000]}\n{f.trace[:5000]}" for f in case.failures[:1])
    if "Locator:" not in error and "waiting for " not in error:
        return ()
    locators = _LOCATOR.findall(error)
    found: list[str] = []
    for locator in locators:
        for is_selector, _, quoted, pattern in _ARGUMENT.findall(_ROLE.sub("", locator[:500])):
            value = re.sub(r"\\(.)", r"\1", quoted) or pattern
            found += map("".join, _IN_SELECTOR.findall(value)) if is_selector else [value]
    found += _EXPECTED.findall(error) if locators else []
    # An amount or a count is a result, and no name.
    return tuple(dict.fromkeys(each.strip() for each in found if re.search(r"[^\W\d]{2}", each)))
