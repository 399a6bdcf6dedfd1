"""One spelling for each commit and branch, however a service or a person gave it."""

from __future__ import annotations

import re

#: What stands before a tag's name, in place of a branch.
TAG = "refs/tags/"
#: The same, before the branch that a merge queue feeds.
QUEUE = "gh-readonly-queue/"
#: The name of the file that holds a copy of it. Its folder is of no interest to anyone.
STANDARD_INPUT = "standard input"

_SHA = re.compile(r"(?!0+$)[0-9a-fA-F]{7,64}")
_REMOTE = re.compile(r"^(?:(?:refs/)?heads/|(?:refs/)?remotes/[^/]+/|origin/|upstream/|\*/)")
_QUEUE_ENTRY = re.compile(rf"^({QUEUE}.+)/pr-\d+-\w+$")
_VARIABLE = re.compile(r"^\$|\$[{(]|\{\{|<<|^%.+%$")


def sha(commit: str) -> str:
    """Empty if it is none: a name that moves would make every night one commit."""
    return commit.lower() if _SHA.fullmatch(commit) else ""


def is_unexpanded(text: str) -> bool:
    return bool(_VARIABLE.search(text))


def branch_name(text: str) -> str:
    """Empty where the text names no branch."""
    name = _QUEUE_ENTRY.sub(r"\1", _REMOTE.sub("", text.strip()))
    return "" if name == "HEAD" or is_unexpanded(name) else name
