"""The signature and cause of a failure."""

from __future__ import annotations

import re
from functools import lru_cache

from whyred_store.records import Case, digest
from whyred_triage.diagnosis.masks import expectation, mask, shape, without_values
from whyred_triage.diagnosis.model import Diagnosis, Frame
from whyred_triage.diagnosis.symptoms import Symptoms

_TEST_PATH = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__|e2e|cypress|[\w.]+\.Tests?)/"
    r"|(?:^|/)(?:test_|conftest\.|tests?\.py)|[._](?:test|spec|cy)\.\w+$|(?:Tests?|IT|Spec)\.\w+$"
    r"|(?:^|/)Test[A-Z]\w*\.\w+$"
)
#: Folders above these are the checkout's, and may have any name.
_PATH_DEPTH = 5
_NUMBERED = re.compile(r"(?<=\$)\d+|(?<=\.func)[\d.]+|(?<=__)[\d_]+")
_HOST = re.compile(
    r"(?:://(?:[^\s/@]*@)?|host='|for \"|ENOTFOUND |EAI_AGAIN |lookup )([\w.-]+)"
    r"(?:(?::|', port=|\" port )(\d{1,5}))?"
    r"|(?<![\w.-])([\w.-]*[a-z][\w.-]*|[\d.]{7,15}|::1):(\d{2,5})\b"
)
_FIRST_EPHEMERAL_PORT = 32768
_NAMES_SOMETHING = re.compile(
    r"['\"`]\w|is not (?:a function|defined|a constructor)|\b[A-Z]+_[A-Z]"
)
_EMPTY_VALUE = re.compile(r"NoneType|of (?:undefined|null)|for nil|is null")
_HELPER = re.compile(r"(?i)assert|expect|check|verify|match|helper|util|support")
_PARAMETERS = re.compile(r"\[.*", re.DOTALL)


def signature(symptoms: Symptoms, case: Case, phase: str) -> str:
    functions, own = _functions(symptoms), symptoms.own
    if not phase and not (own and own[0].function and _is_test(own[0].path)):
        # A test whose body has no name in the trace goes by its title.
        functions.insert(0, mask(_PARAMETERS.sub("", case.name[:300])))
    return _hex(symptoms.root.error.name, phase, *functions, *_account(symptoms))


def cause(symptoms: Symptoms, case: Case, phase: str, *, generic: bool) -> str:
    shared = None if generic else _shared_fault(symptoms, phase)
    test = case.classname, case.name if generic else _PARAMETERS.sub("", case.name)
    return _hex(*(shared or (*test, symptoms.root.error.name, *_sources(symptoms))))


def exact_words(diagnosis: Diagnosis) -> str:
    """Unlike the signature, this changes with the values in the error."""
    return _hex(mask(diagnosis.headline, keep_small_numbers=True))


def _shared_fault(symptoms: Symptoms, phase: str) -> tuple[str, ...] | None:
    """What other tests would have in common with this one if they hit the same fault."""
    root, cues, own = symptoms.root, symptoms.cues, symptoms.own
    name = root.error.name
    if root.missing:
        return root.missing.kind, root.missing.name
    if cues & {"outage", "network"}:
        return _host(root.error.message) or (name, mask(root.words))
    if "crash" in cues:
        return name, without_values(root.words)
    if not phase and ("wait" in cues or ("assertion" in cues and not _is_invariant(symptoms))):
        return None
    if own and (phase in ("setup", "teardown") or not _is_test(own[-1].path)):
        frame = own[-1]
        # Tests' own hooks often have no name, and only their file and line tell them apart.
        where = frame.function or str(frame.line)
        return name, _file(frame), where, frame.source or without_values(root.words)
    if cues & {"assertion", "limit", "timeout", "expiry"}:
        return None
    specific = _NAMES_SOMETHING.search(root.words) and not _EMPTY_VALUE.search(root.words)
    return (name, mask(root.words)) if specific or phase == "load" else None


def _is_invariant(symptoms: Symptoms) -> bool:
    """Whether the product's own assertion failed, rather than a test's or its helper's."""
    own = symptoms.own
    if not own or own[0].path == own[-1].path or symptoms.root.comparison:
        return False
    return not _HELPER.search(f"{_file(own[-1])} {own[-1].function}")


def _host(message: str) -> tuple[str, ...] | None:
    found = _HOST.search(message[:500])
    if not found:
        return None
    host, port = found[1] or found[3], found[2] or found[4] or ""
    if host not in ("localhost", "127.0.0.1", "::1"):
        return "host", host
    # Local services differ by port, unless the port was picked at random.
    return "host", "localhost", port if port and int(port) < _FIRST_EPHEMERAL_PORT else ""


def _account(symptoms: Symptoms) -> list[str]:
    """What went wrong, in terms that stay the same when it goes wrong again."""
    root, cues, own = symptoms.root, symptoms.cues, symptoms.own
    if "limit" in cues or not cues & {"assertion", "wait", "timeout", "expiry"}:
        return [mask(root.words)]
    sources = _sources(symptoms)
    account = [without_values(root.words) if "assertion" in cues else mask(root.words), *sources]
    if comparison := root.comparison:
        account += mask(comparison.verb), shape(comparison.actual)
        if not sources:
            account.append(expectation(comparison.expected))
    if own and not sources:
        # With no listing, only the column tells two like assertions apart and survives edits above.
        account.append(str(own[-1].column))
    return account


def _sources(symptoms: Symptoms) -> list[str]:
    own = symptoms.own
    shown = [frame for frame in own if frame is own[-1] or _is_test(frame.path)]
    return ["".join(frame.source.split()).replace("'", '"') for frame in shown if frame.source]


def _functions(symptoms: Symptoms) -> list[str]:
    # A test's file is left out so that renaming it keeps its history.
    names = [
        ("" if _is_test(frame.path) else _file(frame)) + _unnumbered(frame.function)
        for frame in symptoms.own
    ]
    return list(filter(None, dict.fromkeys(names)))


@lru_cache(2048)
def _unnumbered(function: str) -> str:
    return _NUMBERED.sub("", function)


def _file(frame: Frame) -> str:
    return frame.path.rpartition("/")[2] + ":"


@lru_cache(maxsize=2048)
def _is_test(path: str) -> bool:
    tail = "/".join(path.split("/")[-_PATH_DEPTH:]) if path.startswith("/") else path
    return bool(_TEST_PATH.search(tail[-300:]))


@lru_cache(16)  # tests that broke together have one cause
def _hex(*parts: str) -> str:
    return f"{digest(*parts) % 2**64:016x}"
