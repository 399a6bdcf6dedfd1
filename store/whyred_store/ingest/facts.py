"""Run facts from run.json and GitHub's JSON, and the order in which facts count."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from whyred_store import refs
from whyred_store.errors import WhyredError
from whyred_store.ingest.files import File
from whyred_store.ingest.github_facts import github_facts
from whyred_store.readers.documents import json_documents
from whyred_store.readers.formats import detect
from whyred_store.readers.tidy import label
from whyred_store.readers.values import is_ambiguous, moment, seconds
from whyred_store.records import Environment, Resources, RunFacts, S, overlay
from whyred_store.text import redact

_MAX_BYTES = 64 * 1024 * 1024
_SECTIONS: dict[str, type[Struct]] = {"environment": Environment, "resources": Resources}
_OF_ORIGIN = ("head", "base", "shard")
_FIELDS = (*(name for name in RunFacts.__struct_fields__ if name != "origin"), *_OF_ORIGIN)


def cleaned(facts: S) -> S:
    """The same facts, safe to store and show."""

    def safe(value: Any) -> Any:
        if isinstance(value, Struct):
            return cleaned(value)
        if isinstance(value, tuple):
            return tuple(map(safe, value))
        return label(value).strip() if isinstance(value, str) else value

    values = {name: safe(value) for name, value in msgspec.structs.asdict(facts).items()}
    if isinstance(facts, RunFacts):
        values["commit"] = refs.sha(values["commit"])
        values["branch"] = refs.branch_name(values["branch"])
        values["url"] = redact(values["url"])
    return type(facts)(**values)


def misstated(facts: RunFacts) -> list[str]:
    """What `cleaned` drops. Such a run cannot be placed, so it must not pass for green."""
    gaps = []
    if facts.commit and not refs.sha(facts.commit.strip()):
        gaps.append(
            f"the commit {label(facts.commit)[:60]!r} is no SHA, so it is taken as unknown. "
            "Give the output of `git rev-parse HEAD`, in run.json or with --commit"
        )
    if refs.is_unexpanded(facts.branch):
        gaps.append(
            f"the branch {label(facts.branch)[:60]!r} is a variable that was not expanded, so it "
            "is taken as unknown. Give its name, in run.json or with --branch"
        )
    return gaps


def describe(files: Sequence[File], warnings: list[str]) -> RunFacts:
    """The facts that a folder's run.json, and after it GitHub's JSON, state."""
    own, from_github = [], []
    for file in files:
        try:
            source = file.head(_MAX_BYTES)
            documents = json_documents(source)
            if detect(source) == "github":
                from_github += documents
            elif len(documents) == 1 and isinstance(documents[0], dict):
                own.append(_run_json(documents[0], file, warnings))
            else:
                raise WhyredError('it should hold one object, such as {"commit": "07b1279"}')
        except WhyredError as error:
            raise WhyredError(f"{file}: {error}") from error
    if from_github:
        own.append(github_facts(from_github))
    return overlay(RunFacts(), *own)


def from_flags(flags: dict[str, Any]) -> RunFacts:
    """Facts by their fields in run.json, with those of its sections beside the rest."""
    return _convert({**flags, **dict.fromkeys(_SECTIONS, flags)}, [])


def _run_json(document: dict[str, Any], file: File, warnings: list[str]) -> RunFacts:
    unknown: list[str] = []
    facts = _convert(document, unknown)
    if unknown:
        warnings.append(
            f"{file}: {label(', '.join(unknown))[:200]} ignored. "
            f"Its fields are {', '.join(_FIELDS)}."
        )
    return facts


def _convert(document: dict[str, Any], unknown: list[str]) -> RunFacts:
    values = _known_fields(document, RunFacts, unknown)
    head, base, shard = (str(values.pop(name, "")) for name in _OF_ORIGIN)
    values["origin"] = {"head": refs.sha(head), "base": refs.sha(base), "shards": shard.split()}
    try:
        facts = msgspec.convert(_dated(values), RunFacts, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise WhyredError(str(error).replace("$.", "")) from error
    if not all(0 <= (count or 0) < 2**31 for count in (facts.attempt, facts.shards)):
        raise WhyredError("attempt and shards should be small whole numbers")
    return facts


def _known_fields(document: dict[str, Any], shape: type[Struct], unknown: list[str]) -> Any:
    """The record's fields in any letter case, with numbers where text is wanted as text."""
    names = _FIELDS if shape is RunFacts else shape.__struct_fields__
    spellings = {name.replace("_", ""): name for name in names}
    blank, values = shape(), {}
    for key, value in document.items():
        name = spellings.get(re.sub(r"[-_ ]", "", key.lower()))
        if not name:
            unknown.append(key)
        elif name in _SECTIONS and isinstance(value, dict):
            values[name] = _known_fields(value, _SECTIONS[name], unknown)
        elif shape is Resources:
            values[name] = seconds(str(value).rstrip("% "))
        elif name == "labels" and isinstance(value, str):
            values[name] = value.replace(",", " ").split()
        elif isinstance(value, int | float) and isinstance(getattr(blank, name, ""), str):
            values[name] = str(value)
        elif value not in (None, ""):
            values[name] = value.strip() if isinstance(value, str) else value
    return values


def _dated(values: dict[str, Any]) -> dict[str, Any]:
    if (value := values.get("started_at")) is None:
        return values
    if time := moment(value):
        return {**values, "started_at": time}
    problem = "could be day first or month first" if is_ambiguous(str(value)) else "is not a time"
    raise WhyredError(f"started_at {str(value)[:60]!r} {problem}; write 2026-11-26T02:00:00Z")
