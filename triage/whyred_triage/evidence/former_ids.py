"""Finding the history of a test whose own id has little: its label moved, or it is a hook."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, lru_cache

from msgspec.structs import replace

from whyred_store.history import History
from whyred_store.records import JOB, SCRIPT, Case, TestId
from whyred_store.runs import Run
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.checkout.paths import is_code, stem
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.evidence.inference import is_from_a_log
from whyred_triage.evidence.model import FailedTest
from whyred_triage.evidence.spellings import same_test
from whyred_triage.evidence.timeline import Identity
from whyred_triage.lineage import Lineage

# These patterns are compiled when first used, since most runs need none.
_TAG = (
    r"(?i)(?:^|\s)[(\[]?@[\w:=-]+[)\],]?(?!\S)"
    r"|(?<=[\w\]])@[\w-]+$"  # pytest-xdist's group
    r"|(?:^|\s)[#(\[](?:flaky|quarantined?|slow|smoke|serial|wip)[)\]]?(?!\S)"
)
_PLATFORMS = (
    "chrome|chromium|headless|firefox|safari|webkit|edge|opera|electron|phantomjs|node|nodejs|deno"
    "|bun|python|pypy|py|java|jdk|jvm|net|netcoreapp|ruby|php|go|ios|android|os|os[ _]x|macos"
    "|windows|ubuntu|postgres|postgresql|mysql"
)
#: A number inside a name is not among these: it is what tells a table's cases apart.
_MOVING = (
    r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # a UUID
    r"|0x[0-9a-f]{6,16}|@[0-9a-f]{6,8}\b"  # an address, or a JVM identity hash
    r"|\b(?=[0-9a-f]{0,63}\d)(?=[0-9a-f]{0,63}[a-f])[0-9a-f]{8,64}\b"  # a hexadecimal token
    r"|\btmp\w{6,10}\b|pytest-\d+"
    r"|(?<!\d)(?:1\d{9}(?:\d{3}){0,3}|6\d{17})(?:\.\d+)?(?!\d)"  # the epoch's time, or .NET's ticks
    r"|(?<!\d)(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|20\d{6})"
    r"(?:[T_-]?\d\d[_-]?\d\d[_-]?\d\d)?(?!\d)"
    r"|\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:\d\d? )?"
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:r?uary|ch|il|e|y|ust|t?ember|ober)? (?:\d\d?,?(?: \d{4})?|\d{4})\b"
    r"|(?<!\d)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[ap]m\b)?"
    r"|\(\d+(?:\.\d+)? ?m?s\)$"  # how long it took
    rf"|(?P<platform>(?<![a-z])(?:{_PLATFORMS}|chromeheadless|headlesschrome)[ _./@-]?)"
    r"v?\d+(?:[._]\d+)*"
    r"|(?<![\d.])v?\d+(?:\.\d+){2,}|\bv\d+\.\d+"  # any other version
    r"|^(?:ok |test |case |step |scenario )?[\[(]?\d+(?:\.\d+)*[\]).:]?(?= )|#\d+(?:\.\d+)*"
    r"|(?P<label>\b(?:line|seed|port|pid)[ :=]{1,2}|(?:\.[a-z]{1,7}|localhost):)\d+"
    r"|(?<=\" hook) for \".*"  # Mocha names a hook after the test that it was run for
)
#: What runners call a hook that they list as if it were a test. `owner` says whose it is.
_HOOK = (
    r'(?i)(?P<title>.*?) ?"(?:before|after) ?(?:all|each)" hook'
    r"|.*(?:(?:before|after)\(:(?:all|context|suite)\)|could be caused by test hooks)"
    r"|(?:(?P<prefix>[\w.$+]+)\.)?[@\[(]?"
    r"(?:(?:before|after)_?(?:all|class|suite)|(?:set_?up|tear_?down)_?(?:(?:before|after)?class|module)"
    r"|onetime(?:setup|teardown)|(?:class|assembly)(?:initialize|cleanup)"
    r"|(?:initialization|execution)error|classmethod|testmain)"
    r"[\])]?(?:\(\)| hook| \((?P<owner>[\w.]+)\))?$"
)
_JOINT = re.compile(r"[. $+]|::")
_WORD = re.compile(r"[^\W\d]{3,}")
_MOST_LENDERS = 20
#: Beyond this many texts, reading every test's name is quicker than searching for each.
_MOST_SEARCHED = 50

_Known = Sequence[tuple[TestId, str]]


def masked(test: TestId) -> TestId:
    """The id without tags, versions, times, ordinals and random ids. Several may share one."""
    return TestId(_mask(test.classname), _mask(test.name), test.variant)


def stands_in(case: Case, diagnosis: Diagnosis) -> bool:
    """Whether the entry exists only while a file, package, class or hook fails."""
    if (
        diagnosis.load_error
        or case.classname == JOB
        or _hook(case.test)
        or case.name in ("", case.file)
    ):
        return True
    is_own_class = case.name == case.classname
    if case.failures and case.failures[0].phase:
        return is_own_class or case.runner == "testng"
    # CTest and jest-junit give ordinary tests their own name for a class, too.
    is_place = " " not in case.name and (is_code(case.name) or diagnosis.runner == "junit")
    return is_own_class and is_place


def is_whole_file(failure: FailedTest) -> bool:
    """Whether the entry's name may be no test's, so that only its file can be run."""
    case = failure.case
    named_for_it = case.name in (case.classname, case.file, "TestMain") or not case.classname
    return failure.diagnosis.load_error or named_for_it


def find_former_ids(
    failures: Sequence[FailedTest], history: History, lineage: Lineage, checkout: Checkout
) -> dict[FailedTest, Identity]:
    """Identities with more ids, for those of these tests that have any."""
    if not failures:
        return {}
    scopes = {each: _scopes(each) for each in failures if _borrows(each)}
    texts = {_landmark(each.case.test) for each in failures}.union(*scopes.values())
    known = history.tests_near(texts if len(texts) <= _MOST_SEARCHED else [""], lineage.line)
    relabelled = _relabelled([each.case.test for each in failures], known, history, lineage)
    lenders = _lenders(scopes, known)
    unplaced = [each for each in scopes if each.diagnosis.load_error and not lenders[each]]
    lenders |= _vanished_with(unplaced, history, lineage, checkout)
    found = {}
    for failure in failures:
        aliases = relabelled[failure.case.test]
        if moved := checkout.former_ids(lineage.run.commit, failure.case, failure.reach):
            aliases |= {test.key for test in moved}
        if is_from_a_log(failure.case):
            aliases |= {test.key for test in _otherwise_spelled(failure.case, known)}
        tests = sorted(lenders.get(failure, ()))
        lent = frozenset(test.key for test in tests[:: len(tests) // _MOST_LENDERS + 1])
        if aliases or lent:
            found[failure] = Identity(failure.case.key, aliases, lent)
    return found


def _otherwise_spelled(case: Case, known: _Known) -> list[TestId]:
    """A test as its reports name it. A step as a log does that gives only its script."""
    if case.classname == JOB:
        script = dict(case.properties).get(SCRIPT, "").partition("\n")[0]
        return [TestId(JOB, script, case.variant)] if script not in ("", case.name) else []
    others = [test for test, _ in known if test != case.test]
    legs = (replace(case.test, variant=each) for each in _variants(case.variant))
    return next(filter(None, (same_test(test, others) for test in legs)), [])


def _variants(job: str) -> list[str]:
    """GitHub names a matrix's job `test (windows)`, and its reports may say `windows`."""
    return [job, *re.findall(r"\((.+)\)$", job)]


@lru_cache(65536)
def _mask(text: str) -> str:
    untagged = re.sub(_TAG, "", text).strip() or text
    return re.sub(_MOVING, lambda part: f"{part['platform'] or part['label'] or ''}*", untagged)


def _landmark(test: TestId) -> str:
    """A text that every id with the same mask holds."""
    mask = masked(test)
    words: list[str] = re.findall(r"\w+", mask.name) or re.findall(r"\w+", mask.classname)
    return max(words, key=len, default="")


def _relabelled(
    tests: Collection[TestId], known: _Known, history: History, lineage: Lineage
) -> dict[TestId, frozenset[int]]:
    """Ids that are equal once masked, and never ran together, are one test."""
    families: dict[TestId, set[int]] = {masked(test): {test.key} for test in tests}
    classes = {mask.classname for mask in families}
    for test in {*tests, *(test for test, _ in known)}:
        if _mask(test.classname) in classes and (mask := masked(test)) in families:
            families[mask].add(test.key)
    line = {row.batch: run for run in lineage.line for row in run.batches}
    keys = [key for family in families.values() if len(family) > 1 for key in family]
    runs = {
        key: frozenset(line[batch] for batch in results.batches if batch in line)
        for key, results in history.results(keys, lineage.line).items()
    }

    @cache  # a table of random ids shares one answer
    def apart(mask: TestId, own: frozenset[Run]) -> frozenset[int]:
        others = [key for key in families[mask] if runs[key] and runs[key].isdisjoint(own)]
        together = Counter(run for key in others for run in runs[key])
        # Ids that came back side by side are fixed cases, and any of them could be this one.
        return frozenset(
            key for key in others if len(runs[key]) == 1 or all(together[r] == 1 for r in runs[key])
        )

    return {
        test: apart(masked(test), runs[test.key]) if test.key in runs else frozenset()
        for test in tests
    }


def _hook(test: TestId) -> re.Match[str] | None:
    """Reporters put the full title in either field."""
    found = filter(None, (_as_hook(test.name[:1000]), _as_hook(test.classname[:1000])))
    # A class may well be called `BeforeAll`, so only a quoted hook counts there.
    hooks = [each for each in found if each.string == test.name[:1000] or each["title"] is not None]
    return max(hooks, key=lambda each: len(each.string), default=None)


@lru_cache(4096)
def _as_hook(text: str) -> re.Match[str] | None:
    return re.match(_HOOK, text)


def _borrows(failure: FailedTest) -> bool:
    """The checkout may show that a name is a module's, where the log does not."""
    module = "." + stem(failure.reach.test_file).replace("/", ".")
    is_module = is_whole_file(failure) and module.endswith(f".{failure.case.name}")
    return failure.case.classname != JOB and (
        is_module or stands_in(failure.case, failure.diagnosis)
    )


def _scopes(failure: FailedTest) -> set[str]:
    """The suite, class, module or file whose tests the entry stands for."""
    case, hook = failure.case, _hook(failure.case.test)
    if hook and (owner := hook["title"] or hook["owner"] or hook["prefix"]):
        return {owner}
    if (hook or case.runner == "testng") and case.classname and not _as_hook(case.classname):
        return {case.classname}
    files = {case.file, failure.reach.test_file}
    modules = {file.rpartition(".")[0].replace("/", ".") for file in files}
    # Where the name is the file, the class name is a label that all such errors share.
    named = case.name and ("/" in case.name or failure.reach.test_file.endswith(case.name))
    return {"" if named else case.classname, case.name, *files, *modules} - {""}


def _lenders(scopes: Mapping[FailedTest, set[str]], known: _Known) -> dict[FailedTest, set[TestId]]:
    wanted = set().union(*scopes.values())
    inside: dict[tuple[str, str], list[tuple[TestId, str]]] = defaultdict(list)
    for test, file in known if wanted else ():
        found = wanted & {file, test.classname, *_prefixes(test.classname), *_prefixes(test.name)}
        # Another hook's entry is no sign that anything ran.
        if found and test.name not in wanted and not _hook(test):
            for scope in found:
                inside[scope, test.variant].append((test, file))
    return {
        failure: {
            test
            for scope in own
            for test, file in inside[scope, failure.case.variant]
            if _is_beside(failure.case, test, file)
        }
        for failure, own in scopes.items()
    }


def _is_beside(case: Case, test: TestId, file: str) -> bool:
    """Suites in different files may share a title."""
    hook = _hook(case.test) if case.file and file and case.file != file else None
    elsewhere = hook and hook["title"]
    return test != case.test and not elsewhere


@lru_cache(4096)
def _prefixes(name: str) -> list[str]:
    return [name[: joint.start()] for joint in _JOINT.finditer(name, 0, 500)]


def _vanished_with(
    failures: Iterable[FailedTest], history: History, lineage: Lineage, checkout: Checkout
) -> dict[FailedTest, set[TestId]]:
    """Where reports name no files: the tests that went missing when each file stopped loading."""

    @cache
    def by_rarest_word(loaded: Run) -> dict[str, list[TestId]]:
        words = {test: _WORD.findall(test.name) for test in history.vanished(loaded, lineage.run)}
        counts = Counter(word for each in words.values() for word in each)
        index = defaultdict(list)
        for test, own in words.items():
            index[min(own, key=counts.__getitem__, default="")].append(test)
        return index

    found = {}
    for failure in failures:
        key = failure.case.key
        red = set(history.results([key], lineage.line)[key].batches)
        loaded = (
            run
            for run in reversed(lineage.line)
            if run.coverage == "full" and red.isdisjoint(row.batch for row in run.batches)
        )
        source = checkout.source(lineage.run.commit, failure.reach.test_file)
        if not source and not lineage.run.passed and (last := next(loaded, None)):
            # It is no file's, and nothing ran: it stands for the whole suite.
            found[failure] = {test for each in by_rarest_word(last).values() for test in each}
        elif source and (last := next(loaded, None)):
            words = {"", *_WORD.findall(source)}
            found[failure] = {
                test
                for word in words
                for test in by_rarest_word(last).get(word, ())
                if test.variant == failure.case.variant
                if words.issuperset(_WORD.findall(test.name))
            }
    return found
