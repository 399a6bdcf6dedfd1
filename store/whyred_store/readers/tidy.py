"""The last step of every reader: clean, redact and cap the text, and make each test unique."""

from __future__ import annotations

from msgspec.structs import replace

from whyred_store.readers.report import Report, by_test
from whyred_store.records import Case, Failure, Roster, identity_of
from whyred_store.text import REDACTED, clean, redact, redact_tokens

MAX_TEXT = 10 * 1024 * 1024
_MAX_PROPERTY = 64 * 1024
#: Night after night, the names are the same.
_last_tidy = Roster.of([]), set[str]()


def tidy(report: Report) -> Report:
    cases = report.cases
    if not (report.has_tidy_names or has_tidy_names(cases)):
        for case in cases:
            case.classname, case.name = label(case.classname), label(case.name)
            case.variant, case.file = label(case.variant), label(case.file)
        _number_twins(cases)
    for case in [case for case in cases if case.outcome != "passed"]:
        if case.outcome != "skipped":
            _tidy_details(case)
    report.gaps = [safe(gap, 2000) for gap in report.gaps]
    return report


def has_tidy_names(cases: list[Case]) -> bool:
    """Whether every name is safe, and no test is listed twice."""
    global _last_tidy
    roster, files = Roster.of(cases), {case.file for case in cases}
    if (roster, files) != _last_tidy:
        # One look at all the names together spares the passing tests a call each.
        text = " ".join([*roster.names, *{*roster.classnames, *roster.variants}, *files])
        if label(text) != text or has_twins(cases):
            return False
        _last_tidy = roster, files
    return True


def has_twins(cases: list[Case]) -> bool:
    return len(set(map(identity_of, cases))) < len(cases)


def label(text: str) -> str:
    """Text that is safe on one line."""
    return redact_tokens(clean(text).replace("\n", " ").replace("\t", " "))


def safe(text: str, limit: int = MAX_TEXT) -> str:
    """Cleaned and redacted text. Past the limit its middle goes, since causes lie at the ends."""
    if len(text) > limit:
        head, tail = text[: limit // 2], text[-limit // 2 :]
        # Whole lines only, so that no secret is parted from the word that marks it.
        head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
        text = f"{head}\n[... {len(text) - len(head) - len(tail):,} characters cut ...]\n{tail}"
    return redact(clean(text)) if text else text


def _tidy_details(case: Case) -> None:
    if case.outcome == "failed" and not case.failures:
        case.failures = (Failure(),)
    limit = max(MAX_TEXT // max(len(case.failures), 1), 1000)
    case.failures = tuple(
        Failure(label(f.type), safe(f.message, limit), safe(f.trace, limit), f.phase)
        for f in dict.fromkeys(case.failures)
    )
    case.output, case.runner = safe(case.output), label(case.runner)
    case.properties = tuple(dict.fromkeys(_safe_property(*pair) for pair in case.properties))
    case.attachments = tuple(
        replace(a, name=label(a.name), media_type=label(a.media_type), path=clean(a.path))
        for a in case.attachments
    )


def _safe_property(name: str, value: str) -> tuple[str, str]:
    pairs = (f'{name}="value"', f'{name}="{value[:_MAX_PROPERTY]}"')
    names_a_secret = any(f'="{REDACTED}"' in redact(pair) for pair in pairs)
    return label(name), REDACTED if names_a_secret else safe(value, _MAX_PROPERTY)


def _number_twins(cases: list[Case]) -> None:
    """Different tests under one name stay apart, or one's pass would hide the other's failure."""
    taken = set(map(identity_of, cases))
    for first, *others in by_test(cases):
        number = 1
        for case in others:
            while (case.classname, case.name, case.variant) in taken:
                number += 1
                case.name = f"{first.name} #{number}"
            taken.add((case.classname, case.name, case.variant))
