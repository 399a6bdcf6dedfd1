"""Per-test coverage: the contexts of coverage.py, in its data file or JSON, and LCOV's `TN:`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing

import msgspec

from whyred_store.errors import WhyredError
from whyred_store.readers.formats import decode
from whyred_store.records import Coverage, Ran
from whyred_store.text import clean, redact_tokens

#: A test's name, empty for what ran outside any test, and what it ran of one file.
Covered = tuple[str, Ran]

_SQLITE = b"SQLite format 3\0"
_LCOV = re.compile(r"\s*(?:(?:#|TN:)[^\r\n]*+\s+)*+SF:")
_JSON = re.compile(r'\s*\{\s*"meta":\s*\{[^{}]*"show_contexts":\s*(true|false)')
_PHASE = re.compile(r"\|(?:setup|run|teardown)$")
_MOST_LINES = 1_000_000


class NoContextsError(WhyredError):
    """The coverage is that of a whole suite."""


class _Region(msgspec.Struct):
    executed_lines: list[int] = []
    start_line: int = 0


class _Measured(msgspec.Struct):
    contexts: dict[int, list[str]] = {}
    functions: dict[str, _Region] = {}


class _Measurements(msgspec.Struct):
    files: dict[str, _Measured]


def is_coverage(head: str) -> bool:
    is_data = head.startswith(_SQLITE.decode()) and "coverage_schema" in head
    return is_data or bool(_LCOV.match(head) or _JSON.match(head))


def parse_coverage(content: bytes) -> list[Covered]:
    try:
        if content.startswith(_SQLITE):
            found = list(_data_file(content))
        elif (text := decode(content)).lstrip().startswith("{"):
            found = list(_json(text))
        else:
            found = list(_lcov(text))
    except (ValueError, TypeError, msgspec.MsgspecError) as error:
        raise WhyredError(f"it is damaged, or of another format ({error})") from error
    if not any(test for test, _ in found):
        raise NoContextsError
    return found


def index(covered: Iterable[Covered]) -> Coverage:
    numbers: dict[Ran, int] = {}
    tests = defaultdict(set)
    for test, ran in covered:
        tests[test].add(numbers.setdefault(ran, len(numbers)))
    named: dict[str, set[int]] = defaultdict(set)
    for test, own in tests.items():
        named[redact_tokens(clean(_PHASE.sub("", test)))] |= own
    return Coverage(list(numbers), {test: sorted(own) for test, own in named.items()})


def _bits(lines: Iterable[int]) -> bytes:
    number = sum(1 << line for line in set(lines) if 0 < line < _MOST_LINES)
    return number.to_bytes((number.bit_length() + 7) // 8, "little")


def _data_file(content: bytes) -> Iterator[Covered]:
    import sqlite3

    named = "JOIN file ON file.id = file_id JOIN context ON context.id = context_id"
    lines = f"SELECT context, path, numbits FROM line_bits {named}"
    arcs = f"""SELECT context, path, group_concat(fromno || ',' || tono) FROM arc {named}
               GROUP BY file_id, context_id"""
    try:
        # From memory, since it may lie in a zip, and nothing may be written beside it.
        with closing(sqlite3.connect(":memory:")) as data:
            data.deserialize(content)
            for test, path, bits in data.execute(lines):
                yield str(test), Ran(str(path), lines=bytes(memoryview(bits)))
            for test, path, ends in data.execute(arcs):
                yield str(test), Ran(str(path), lines=_bits(map(int, str(ends).split(","))))
    except sqlite3.Error as error:
        raise ValueError(error) from error


def _json(text: str) -> Iterator[Covered]:
    if (meta := _JSON.match(text)) and meta[1] == "false":
        return
    for path, file in msgspec.json.decode(text, type=_Measurements).files.items():
        lines = defaultdict(list)
        for line, tests in file.contexts.items():
            for test in tests:
                lines[test].append(line)
        owners = {
            line: (name, region.start_line)
            for name, region in file.functions.items()
            for line in region.executed_lines
            if name
        }
        for test, own in lines.items():
            if file.functions:
                yield test, Ran(path, tuple(sorted({owners[n] for n in own if n in owners})))
            else:
                yield test, Ran(path, lines=_bits(own))


def _lcov(text: str) -> Iterator[Covered]:
    *records, rest = text.split("end_of_record")
    if not records or re.search(r"(?m)^\s*SF:", rest):
        raise ValueError("an end_of_record is missing")
    if not re.search(r"TN:[ \t]*\S", text):
        return
    test = ""
    for record in records:
        fields = defaultdict(list)
        for line in record.splitlines():
            key, _, value = line.strip().partition(":")
            fields[key].append(value.strip())
        if len(fields["SF"]) != 1:
            raise ValueError("a record must name one file, with SF:")
        # A name holds until the next.
        test = fields["TN"][-1].removesuffix(",diff") if fields["TN"] else test
        if ran := _lcov_record(fields):
            yield test, ran


def _lcov_record(fields: dict[str, list[str]]) -> Ran | None:
    starts, called = {}, set()
    for value in fields["FN"]:  # first line, perhaps last line, name
        line, name = value.split(",", 1)
        starts[re.sub(r"^\d+,", "", name)] = int(line)
    for count, name in (value.split(",", 1) for value in fields["FNDA"]):
        if float(count) > 0:
            called.add((name, starts.get(name, 0)))
    leaders = {key: int(line) for key, line, *_ in (value.split(",") for value in fields["FNL"])}
    for key, count, name in (value.split(",", 2) for value in fields["FNA"]):
        if float(count) > 0:
            called.add((name, leaders.get(key, 0)))
    counts = (value.split(",") for value in fields["DA"])
    lines = [int(line) for line, count, *_ in counts if float(count) > 0]
    if not called and not lines:
        return None
    if fields["FNDA"] or fields["FNA"]:
        return Ran(fields["SF"][0], tuple(sorted(called)))
    return Ran(fields["SF"][0], lines=_bits(lines))
