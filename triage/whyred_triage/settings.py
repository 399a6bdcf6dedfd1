"""A team's settings, from `whyred.toml` or `[tool.whyred]`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from whyred_store.errors import WhyredError

Mode = Literal["assertion", "exception", "timeout", "setup", "network", "crash"]
Pattern = Literal["async-wait", "race", "order"]
Route = Literal[
    "re-run",
    "platform-team",
    "bug-report-template",
    "bug-report-from-recording",
    "bug-repro-builder",
    "e2e-suite-budget",
    "flake-pattern-reference",
    "ai-flake-detector",
    "flaky-test-quarantine",
    "e2e-flake-bisector",
]
Count = Annotated[int, Meta(ge=1, le=100_000)]
Share = Annotated[float, Meta(ge=0, le=1)]


class ModeRule(Struct, frozen=True, forbid_unknown_fields=True):
    """A failure whose error type and message match this expression has this mode or pattern."""

    match: str
    mode: Mode | None = None
    pattern: Pattern | None = None


class Proving(Struct, frozen=True, forbid_unknown_fields=True):
    """What `prove` runs where its flags do not say."""

    command: str = ""
    setup: str = ""
    report: str = ""


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a team may tune. `docs/settings.md` explains each."""

    default_branch: str = ""
    history_days: Annotated[int, Meta(ge=0, le=3650)] = 7
    window_runs: Count = 50
    clean_greens: Count = 5
    plausible_streak: Count = 2
    plausible_odds: Share = 0.1
    lasting_streak: Count = 5
    first_failures: Count = 10
    first_failure_odds: Share = 0.9
    clear_lead: Share = 0.6
    flakiness_runs: Count = 20
    flakiness_bias: Share = 0.2
    missing_share: Share = 0
    overload_percent: Annotated[float, Meta(gt=0, le=100)] = 90
    quarantine_files: tuple[str, ...] = (".flaky", "quarantine.txt")
    masks: tuple[str, ...] = ()
    modes: tuple[ModeRule, ...] = ()
    handoff: dict[Route, Annotated[str, Meta(min_length=1)]] = {}
    prove: Proving = Proving()


def load_settings(folder: Path) -> Settings | None:
    """The settings kept in `folder`, if any are."""
    own, shared = folder / "whyred.toml", folder / "pyproject.toml"
    if own.is_file():
        table = _read(own)
        section = _own_section(table)
        return _convert(table if section is None else section, own)
    # Someone else's broken pyproject.toml is no reason to refuse a run.
    if shared.is_file() and b"tool.whyred" in shared.read_bytes():
        section = _own_section(_read(shared))
        return None if section is None else _convert(section, shared)
    return None


def _own_section(table: dict[str, Any]) -> dict[str, Any] | None:
    match table:
        case {"tool": {"whyred": dict(section)}}:
            return section
    return None


def _read(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise WhyredError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise WhyredError(f"{path} cannot be read: {error}. Correct it and try again.") from error


def _convert(table: dict[str, Any], path: Path) -> Settings:
    spelled = {key.lower().replace("-", "_"): value for key, value in table.items()}
    try:
        settings = msgspec.convert(spelled, Settings, strict=False)
    except msgspec.ValidationError as error:
        known = ", ".join(Settings.__struct_fields__)
        routes = (
            f" The hand-offs are: {', '.join(get_args(Route))}." if "handoff" in str(error) else ""
        )
        raise WhyredError(f"{path}: {error}. The settings are: {known}.{routes}") from error
    for expression in (*settings.masks, *(rule.match for rule in settings.modes)):
        try:
            re.compile(expression)
        except re.error as error:
            raise WhyredError(
                f"{path}: {expression!r} is not a regular expression ({error}). Correct it."
            ) from error
    # A window too small for a clean record would hide every defect.
    window = max(settings.window_runs, settings.clean_greens)
    return msgspec.structs.replace(settings, window_runs=window)
