"""From a failed test to its diagnosis."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

from msgspec.structs import replace

from whyred_store.records import Case, Failure, Phase
from whyred_triage.diagnosis import digests, wording
from whyred_triage.diagnosis.connections import first_line, host_of, is_cut_off, nested_cues
from whyred_triage.diagnosis.ecosystem import Cue, Ecosystem, Log, Raised
from whyred_triage.diagnosis.ecosystems import ecosystem_of
from whyred_triage.diagnosis.headline import headline
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.diagnosis.symptoms import PLAIN_TYPES, Symptoms, examine
from whyred_triage.settings import Mode, ModeRule, Pattern, Settings

#: How much is read from each end of a long text.
_END = 60_000
_MESSAGE_LENGTH = 2000
_FAILURES_READ = 5
_CASES_AT_ONCE = 100
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
_TYPE_NAME = re.compile(r"(?:[\w$]+(?:\.|::|\\))*[A-Z][\w$]*")
_EXIT_CODE = re.compile(wording.EXIT_CODE, re.IGNORECASE)
_STOPPED = re.compile(wording.STOPPED)
_AFTERMATH = re.compile(wording.AFTERMATH)
_SAYS_NOTHING = re.compile(wording.SAYS_NOTHING, re.IGNORECASE)

#: The first that applies, in each.
_MODES: tuple[tuple[Cue, Mode], ...] = (
    ("crash", "crash"),
    ("load", "setup"),
    ("outage", "network"),
    ("network", "network"),
    ("setup", "setup"),
    ("teardown", "setup"),
    ("limit", "timeout"),
    ("wait", "assertion"),
    ("expiry", "timeout"),
    ("assertion", "assertion"),
    ("race", "exception"),
    ("timeout", "timeout"),
    ("complaint", "assertion"),
)
_PATTERNS: tuple[tuple[Cue, Pattern], ...] = (
    ("race", "race"),
    ("order", "order"),
    ("wait", "async-wait"),
    ("expiry", "async-wait"),
    ("early", "async-wait"),
)
_OUT_OF_TIME: tuple[Cue, ...] = ("limit", "timeout", "expiry", "wait")
_PHASES: tuple[Phase, ...] = ("load", "teardown", "setup")


def diagnose(case: Case, settings: Settings) -> Diagnosis:
    """How a test failed, going by the first of its errors that says anything."""
    return next(diagnose_all([case], settings))


def diagnose_all(cases: Sequence[Case], settings: Settings) -> Iterator[Diagnosis]:
    for start in range(0, len(cases), _CASES_AT_ONCE):
        some = cases[start : start + _CASES_AT_ONCE]
        errors = [case.failures[0] if case.failures else Failure() for case in some]
        yield from map(partial(_most_telling, settings), some, _diagnose(errors, some, settings))


def _most_telling(settings: Settings, case: Case, first: Diagnosis) -> Diagnosis:
    others = (_diagnose([each], [case], settings)[0] for each in case.failures[1:_FAILURES_READ])
    if first.generic:
        return next((other for other in others if not other.generic), first)
    if first.mode == "timeout" and not first.frames:
        # Playwright reports its time limit, and then the step that was cut short.
        step = next((other for other in others if other.ran_out_of_time and other.frames), None)
        return replace(step, mode="timeout") if step else first
    return first


def _diagnose(errors: list[Failure], cases: Sequence[Case], settings: Settings) -> list[Diagnosis]:
    """Step by step, for speed."""
    errors = [
        Failure(each.type[:300].strip(), _clean(each.message), _clean(each.trace), each.phase)
        for each in errors
    ]
    ecosystems = list(map(ecosystem_of, errors, cases))
    logs = list(map(_read, ecosystems, errors, cases))
    symptoms = list(map(examine, [log.chain for log in logs], ecosystems))
    return list(map(partial(_conclude, settings), cases, logs, symptoms))


def _read(ecosystem: Ecosystem, failure: Failure, case: Case) -> Log:
    log = ecosystem.read(failure, case)
    text = f"{failure.message}\n{failure.trace}"
    if _STOPPED.search(text) or text.startswith(wording.STOPPED_BY_ALARM):
        log.chain = [Raised("", "Test timed out", log.chain[0].frames, cues={"limit"})]
    # The report's own field may have the type that the trace left out.
    if not log.chain[0].type and _TYPE_NAME.fullmatch(failure.type):
        log.chain[0].type = failure.type
    log.phase = failure.phase or log.phase
    return log


def _conclude(settings: Settings, case: Case, log: Log, symptoms: Symptoms) -> Diagnosis:
    root, cues = symptoms.root, symptoms.cues
    phase = log.phase or next((p for p in _PHASES if p in cues), "")
    if phase:
        cues.add(phase)
    silent = _says_nothing(symptoms)
    generic = silent or ("crash" not in cues and bool(_EXIT_CODE.fullmatch(root.error.message)))
    stable = _with_masks(symptoms, settings.masks)
    cues = cues | nested_cues(symptoms)
    symptoms = replace(symptoms, cues=cues)
    mode, pattern = _classify(frozenset(cues | {"setup"} if root.missing else cues))
    ruled = _team_ruling(log, settings)
    cut_off = is_cut_off(symptoms) and ruled.mode in (None, "network")
    return Diagnosis(
        mode=ruled.mode or (None if silent and mode == "exception" else mode),
        pattern=ruled.pattern or pattern,
        error_type=root.error.type,
        message=root.error.message[:_MESSAGE_LENGTH],
        headline=headline(root),
        frames=symptoms.frames,
        signature=digests.signature(stable, case, phase),
        cause=digests.cause(stable, case, phase, generic=generic),
        generic=generic,
        ran_out_of_time=ruled.mode == "timeout"
        or ruled.pattern == "async-wait"
        or (ruled.mode in (None, mode) and not cues.isdisjoint(_OUT_OF_TIME)),
        outage="outage" in cues and ruled.mode in (None, "network"),
        cut_off=cut_off,
        host=host_of(log.chain) if cut_off else "",
        aftermath="assertion" not in cues and any(map(_is_aftermath, map(first_line, log.chain))),
        load_error=phase == "load",
        phase=phase,
        missing=root.missing,
        runner=case.runner or log.runner,
    )


def _clean(text: str) -> str:
    if len(text) > 2 * _END:
        text = f"{text[:_END]}\n{text[-_END:]}"
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    return text.replace("\r\n", "\n").lstrip("\n").rstrip()


@lru_cache(256)
def _is_aftermath(line: str) -> bool:
    return bool(_AFTERMATH.search(line.lower()))


def _says_nothing(symptoms: Symptoms) -> bool:
    error = symptoms.root.error
    unnamed = error.name in PLAIN_TYPES or error.name.lower() in ("failure", "error", "failed")
    return unnamed and not symptoms.own and bool(_SAYS_NOTHING.fullmatch(error.message))


@lru_cache(256)
def _classify(cues: frozenset[Cue]) -> tuple[Mode, Pattern | None]:
    mode: Mode = next((mode for cue, mode in _MODES if cue in cues), "exception")
    pattern = next((pattern for cue, pattern in _PATTERNS if cue in cues), None)
    if "load" in cues or (mode == "network" and pattern == "async-wait"):
        pattern = None
    return mode, pattern


def _team_ruling(log: Log, settings: Settings) -> ModeRule:
    """The first mode and the first pattern that the team's rules give to an error in the chain."""
    if not settings.modes:
        return ModeRule("")
    said = [f"{e.type}: {e.message[:_MESSAGE_LENGTH]}".removeprefix(": ") for e in log.chain[:20]]
    rules = [rule for rule in settings.modes if any(re.search(rule.match, text) for text in said)]
    return ModeRule(
        "",
        next((rule.mode for rule in rules if rule.mode), None),
        next((rule.pattern for rule in rules if rule.pattern), None),
    )


def _with_masks(symptoms: Symptoms, masks: tuple[str, ...]) -> Symptoms:
    """The symptoms with whatever the team's masks match taken out of the root's message."""
    if not masks:
        return symptoms

    def masked(text: str) -> str:
        for expression in masks:
            text = re.sub(expression, "#", text)
        return text

    root = symptoms.root
    values = root.comparison
    if values:
        values = replace(values, verb=masked(values.verb), expected=masked(values.expected))
    return replace(symptoms, root=replace(root, words=masked(root.words), comparison=values))
