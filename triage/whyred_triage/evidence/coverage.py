"""Adding to a test's reach what coverage saw it run, tonight and at its last green."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cache, lru_cache

from msgspec.structs import replace

from whyred_store.history import History
from whyred_store.records import Case, Coverage, Ran
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.checkout.covered import fits, places
from whyred_triage.checkout.model import Reach
from whyred_triage.checkout.outline.model import Place
from whyred_triage.evidence.timeline import RunResult, Timeline

Words = tuple[str, ...]


class CoverageReader:
    def __init__(self, history: History, checkout: Checkout) -> None:
        self._checkout = checkout
        self._open = lru_cache(8)(
            lambda name: (found := history.coverage(name)) and _Contexts(found, checkout)
        )

    def widen(self, reach: Reach, case: Case, timeline: Timeline) -> Reach:
        """A failure stops a test early, so its last green shows what else it would have run."""
        results = [*timeline.before[-1:], timeline.now]
        seen = [self._seen(each, results, case, reach) for each in results]
        if not any(seen):
            return reach
        covered: dict[str, frozenset[Place]] = defaultdict(frozenset)
        for path, found in (pair for each in seen for pair in each):
            covered[path] |= found
        return replace(
            reach, covered=dict(covered), files=dict.fromkeys(covered, 1) | dict(reach.files)
        )

    def _seen(
        self, result: RunResult, both: list[RunResult], case: Case, reach: Reach
    ) -> list[tuple[str, frozenset[Place]]]:
        name = result.batch.origin.covered
        contexts = self._open(name) if name else None
        if not contexts:
            return []
        parts = contexts.of(case, reach.test_file)
        trouble = f"It names no test like {case.name}"
        # Coverage that is given by hand is often that of the last green.
        for commit in dict.fromkeys(each.run.commit for each in (result, *both) if parts):
            files = [(contexts.find(commit, part.path), part) for part in parts]
            files = [(path, part) for path, part in files if path]
            unfit = next((path for path, part in files if not contexts.fit(commit, part.path)), "")
            if files and not unfit:
                return [(path, contexts.places(commit, part)) for path, part in files]
            trouble = "None of its files is in the repository"
            if unfit:
                trouble = f"It does not fit {unfit}, and so seems to be of another commit"
        self._warn(result, trouble)
        return []

    def _warn(self, result: RunResult, trouble: str) -> None:
        start = f"The coverage of run {result.run.label} was not used for every failure."
        if not any(each.startswith(start) for each in self._checkout.warnings):
            self._checkout.warnings.append(f"{start} {trouble}. Measure it in the run itself.")


class _Contexts:
    """One run's coverage, by test."""

    def __init__(self, coverage: Coverage, checkout: Checkout) -> None:
        self._coverage, self._checkout = coverage, checkout
        self._by_last_word: dict[Words, list[tuple[Words, str]]] = defaultdict(list)
        for name in coverage.tests:
            # coverage.py puts a label for the whole run first, and a bar after it.
            if words := _words(re.sub(r"^[^|\[:]*\|", "", name)):
                self._by_last_word[words[-1:]].append((words, name))
        self._by_path: dict[str, list[Ran]] = defaultdict(list)
        for part in coverage.parts:
            self._by_path[part.path].append(part)
        self.find = checkout.find
        self.fit, self.places = cache(self._fit), cache(self._places)

    def of(self, case: Case, test_file: str) -> list[Ran]:
        """Those of the test; failing that, of its function whatever the parameters, or its file."""
        around = set(_words(f"{case.classname} {case.file} {test_file}"))
        names = (case.name, re.split(r"[\[(]", case.name)[0], test_file.rpartition("/")[2])
        for own in filter(None, map(_words, names)):
            fitting = {
                name: len(words)
                for words, name in self._by_last_word.get(own[-1:], ())
                if words[-len(own) :] == own and around.issuperset(words[: -len(own)])
            }
            if fullest := max(fitting.values(), default=0):
                tests = (self._coverage.tests[n] for n, size in fitting.items() if size == fullest)
                return [self._coverage.parts[at] for test in tests for at in test]
        return []

    def _fit(self, commit: str, spelled: str) -> bool:
        tree = self._checkout.project(commit).tree
        return fits(tree, self.find(commit, spelled), self._by_path[spelled])

    def _places(self, commit: str, part: Ran) -> frozenset[Place]:
        tree = self._checkout.project(commit).tree
        return frozenset(places(tree, self.find(commit, part.path), part))


def _words(name: str) -> Words:
    """Tools join a test's names in many ways, and LCOV allows only underscores."""
    return tuple(re.findall(r"[^\W_]+", name.lower()))
