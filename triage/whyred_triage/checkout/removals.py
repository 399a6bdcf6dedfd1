"""Whether the changes between two commits account for a test that no longer runs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from functools import cached_property

from whyred_store.git import PLAIN_DIFF, Git
from whyred_store.records import Case
from whyred_triage.checkout.files import Files
from whyred_triage.checkout.graph import Project
from whyred_triage.checkout.outline import outline
from whyred_triage.checkout.testfile import find_place, find_test_file

_WORD = re.compile(r"\d+(?:\.\d+)+|\d+|[^\W\d_]+")
_SKIP = re.compile(
    r"(?i)skip|ignore|disable|xfail|todo|pending|fixme|assume|\bx(?:it|test|describe)\b"
)


def words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


class Removals:
    def __init__(self, earlier: Project, later: Files, git: Git) -> None:
        self._earlier, self._later, self._git = earlier, later, git

    def changed_file_of(self, case: Case) -> bool:
        file = find_test_file(self._earlier, case, [])
        return bool(file) and self._earlier.tree.key(file) != self._later.key(file)

    def marked_skipped(self, case: Case) -> bool:
        """Its file gained a line that skips."""
        file = find_test_file(self._earlier, case, [])
        trees = self._earlier.tree, self._later
        before, after = (Counter((tree.text(file) or "").splitlines()) for tree in trees)
        return any(map(_SKIP.search, after - before))

    def took_out(self, case: Case, in_use: Collection[str] = ()) -> bool:
        """Its file is gone, or changed and no longer defines it where it did.

        With no file known, a removed line has those words of its name that are no longer `in_use`.
        """
        file = find_test_file(self._earlier, case, [])
        if not file:
            name = re.split(r"[(\[]", case.name.rpartition("::")[2])[0]
            own = words(name).difference(in_use) or words(name)
            return any(own <= line for line in self._removed_lines)
        if not self.changed_file_of(case):
            return False
        place = find_place(self._earlier.tree.parsed(file, outline), case)
        return not place or place not in self._later.parsed(file, outline).units

    def took_out_any(self, wanted: Collection[str]) -> bool:
        """Whether a removed line has one of these words, such as a parameter's or a leg's."""
        return any(not line.isdisjoint(wanted) for line in self._removed_lines)

    @cached_property
    def _removed_lines(self) -> list[set[str]]:
        """The words of each; the path of a deleted file is a line too."""
        ends = self._earlier.tree.commit, self._later.commit
        patch = self._git.ask("diff-tree", *PLAIN_DIFF, "-r", "-U0", *ends, "--")
        found = re.findall(r"^-(?!-- )(.{0,500})|^--- (.*)\n\+\+\+ /dev/null", patch, re.MULTILINE)
        return [words(line or path) for line, path in found]
