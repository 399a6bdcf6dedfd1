"""Finding the history of a test whose own id has little: a load error, a rename, a random id."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from whyred_store.history import History
from whyred_store.records import TestId
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.evidence.model import FailedTest
from whyred_triage.evidence.timeline import Identity
from whyred_triage.lineage import Lineage

_RANDOM = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # a UUID
    r"|0x[0-9a-f]{6,16}|@[0-9a-f]{6,8}\b"  # an address, or a JVM identity hash
    r"|\b(?=[0-9a-f]{0,63}\d)(?=[0-9a-f]{0,63}[a-f])[0-9a-f]{8,64}\b"  # a hexadecimal token
    r"|\b1\d{9}(?:\d{3})?(?:\.\d+)?\b"  # the time since the epoch
    r"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?"
    r"|\btmp\w{6,10}\b|pytest-\d+",
    re.IGNORECASE,
)
_MOST_LENDERS = 20


def is_whole_file(failure: FailedTest) -> bool:
    """Whether the entry stands for a file or package, and so exists only when that fails."""
    case = failure.case
    named_for_it = case.name in (case.classname, case.file, "TestMain") or not case.classname
    return failure.diagnosis.load_error or named_for_it


def find_former_ids(
    failures: Sequence[FailedTest], history: History, lineage: Lineage, checkout: Checkout
) -> dict[FailedTest, Identity]:
    """Identities with more ids, for those of these tests that have any."""
    places = {failure: _places(failure) for failure in failures}
    wanted = set().union(*places.values())
    known = history.tests_near(wanted, lineage.line) if wanted else []
    by_mask = defaultdict(list)
    for test, _ in known:
        by_mask[_masked(test)].append(test)
    found = {}
    for failure in failures:
        own = failure.case.test
        former = checkout.former_ids(lineage.run.commit, failure.case, failure.reach)
        twins = by_mask[_masked(own)] if _masked(own) != own else []
        aliases = sorted({*former, *_one_offs(twins, own, history, lineage)} - {own})
        lenders = _tests_in(places[failure], own, known) if is_whole_file(failure) else []
        if not lenders and failure.diagnosis.load_error:
            lenders = _vanished_with(failure, history, lineage, checkout)
        lenders = lenders[:: len(lenders) // _MOST_LENDERS + 1]
        if aliases or lenders:
            keys = (tuple(test.key for test in tests) for tests in (aliases, lenders))
            found[failure] = Identity(failure.case.key, *keys)
    return found


def _masked(test: TestId) -> TestId:
    return TestId(test.classname, _RANDOM.sub("*", test.name), test.variant)


def _one_offs(twins: list[TestId], own: TestId, history: History, lineage: Lineage) -> list[TestId]:
    """An id that comes back run after run is a fixed parameter, and so another test."""
    if not twins:
        return []
    results = history.results([test.key for test in twins], lineage.line)
    earlier = {row.batch for run in lineage.line[:-1] for row in run.batches}
    return [
        test
        for test in twins
        if test != own and sum(result.batch in earlier for result in results[test.key]) == 1
    ]


def _places(failure: FailedTest) -> set[str]:
    case = failure.case
    if is_whole_file(failure):
        files = {case.file, failure.reach.test_file}
        modules = {file.rpartition(".")[0].replace("/", ".") for file in files}
        # Where the name is the file, the class name is a label that all such errors share.
        named = "/" in case.name or failure.reach.test_file.endswith(case.name)
        return {"" if named else case.classname, case.name, *files, *modules} - {"", "TestMain"}
    return {case.classname} if _RANDOM.search(case.name) else set()


def _tests_in(places: set[str], own: TestId, known: list[tuple[TestId, str]]) -> list[TestId]:
    prefixes = tuple(place + joint for place in places for joint in (".", "::", " ", "$"))
    return sorted(
        {
            test
            for test, file in known
            if test != own and test.variant == own.variant
            if file in places or test.classname in places or test.classname.startswith(prefixes)
        }
    )


def _vanished_with(
    failure: FailedTest, history: History, lineage: Lineage, checkout: Checkout
) -> list[TestId]:
    """Where reports name no files: the tests that went missing when this file stopped loading."""
    key = failure.case.key
    red = {result.batch for result in history.results([key], lineage.line)[key]}
    loaded = [
        run
        for run in lineage.line
        if run.coverage == "full" and red.isdisjoint(row.batch for row in run.batches)
    ]
    source = checkout.source(lineage.run.commit, failure.reach.test_file)
    if not loaded or not source:
        return []
    return sorted(
        test
        for test in history.vanished(loaded[-1], lineage.run)
        if test.variant == failure.case.variant
        if all(word in source for word in re.findall(r"[^\W\d]{3,}", test.name))
    )
