"""Turning a batch into rows. It needs no database, so worker processes can do it."""

from __future__ import annotations

import gzip
import re
from contextlib import suppress
from datetime import UTC
from hashlib import sha256
from itertools import compress
from pathlib import PurePosixPath

from msgspec.json import encode
from msgspec.structs import asdict, replace

from whyred_store.log.schema import BatchRow, Packed, TestRow
from whyred_store.records import (
    OUTCOMES,
    Attachment,
    Batch,
    Case,
    Roster,
    Supplement,
    digest,
    identity_of,
)

_PLAIN_SUFFIX = re.compile(r"\.[A-Za-z0-9]{1,8}")
#: Positions in a DuckDB list, which counts from 1. It reads numbers twice as fast as words.
_CODES = {outcome: code for code, outcome in enumerate(OUTCOMES, 1)}
_IS_PASS = bytes(code == _CODES["passed"] for code in range(256))
_RED = re.compile(b"[%c%c]" % (_CODES["retried"], _CODES["failed"]))


class Packer:
    """Remembers the tests it has met, since most batches repeat the one before."""

    def __init__(self) -> None:
        self._keys: dict[tuple[str, str, str], int] = {}
        self._last = Roster.of([]), b"[]"

    def pack(self, batch: Batch) -> Packed:
        cases, new_tests = batch.cases, list[bytes]()
        if (names := Roster.of(cases)) != self._last[0]:
            keys, new_tests = self._identify(cases)
            self._last = names, encode(keys)
        outcomes = bytes([_CODES[case.outcome] for case in cases])
        seconds = [case.seconds for case in cases]
        row = _summarise(batch, outcomes, seconds)
        attachments: dict[str, bytes] = {}
        row = attach(batch.supplement, row, attachments)
        failures = [
            _failure_row(cases[red.start()], row.batch, attachments)
            for red in _RED.finditer(outcomes)
        ]
        results = encode({"batch": row.batch, "outcomes": list(outcomes), "seconds": seconds})
        return Packed(row, self._last[1], results, new_tests, failures, attachments)

    def _identify(self, cases: list[Case]) -> tuple[list[int], list[bytes]]:
        known = self._keys
        with suppress(KeyError):
            return list(map(known.__getitem__, map(identity_of, cases))), []
        keys, rows = [], []
        for case in cases:
            if (key := known.get(identity := identity_of(case))) is None:
                key = known[identity] = case.test.key
                rows.append(encode(TestRow(key, *identity, case.file)))
            keys.append(key)
        return keys, rows


def attach(supplement: Supplement, row: BatchRow, files: dict[str, bytes]) -> BatchRow:
    """Add a supplement to `files`, and name it in the row. Nights that agree share one file."""
    parts = supplement.packages, supplement.coverage, supplement.usual
    for field, value in zip(("packages", "covered", "usual"), parts, strict=True):
        if value:
            content = encode(value)
            name = f"{sha256(content).hexdigest()[:32]}.json.gz"
            files[name] = gzip.compress(content, 6, mtime=0)
            row = replace(row, origin=replace(row.origin, **{field: name}))
    return row


def _summarise(batch: Batch, outcomes: bytes, seconds: list[float | None]) -> BatchRow:
    facts = asdict(batch.facts)
    run_id, started_at = facts.pop("id"), facts.pop("started_at")
    identity = (run_id, facts["attempt"] or 1, facts["suite"], facts["variant"], facts["commit"])
    counts = {outcome: outcomes.count(code) for outcome, code in _CODES.items()}
    retried, logs = counts["retried"], batch.facts.origin.logs
    return BatchRow(
        batch=digest(*map(str, (*identity, *sorted(batch.reports)))),
        run_id=run_id,
        started_at=started_at.astimezone(UTC).replace(tzinfo=None),
        shards_seen=batch.shards_seen,
        failed=counts["failed"],
        passed=counts["passed"] + retried + sum(each.passed for each in logs),
        skipped=counts["skipped"] + sum(each.skipped for each in logs),
        retried=retried,
        passed_seconds=sum(filter(None, compress(seconds, outcomes.translate(_IS_PASS)))),
        gaps=batch.gaps,
        late_files=batch.late_files,
        reports=batch.reports,
        **facts,
    )


def _failure_row(case: Case, batch: int, files: dict[str, bytes]) -> bytes:
    attachments = [_take_content(attachment, files) for attachment in case.attachments]
    return encode(
        {**asdict(case), "test": case.test.key, "batch": batch, "attachments": attachments}
    )


def _take_content(attachment: Attachment, files: dict[str, bytes]) -> Attachment:
    if attachment.content is None:
        return attachment
    suffix = PurePosixPath(attachment.path or attachment.name).suffix
    name = sha256(attachment.content).hexdigest()[:32]
    name += suffix.lower() if _PLAIN_SUFFIX.fullmatch(suffix) else ""
    files[name] = attachment.content
    return replace(attachment, content=None, stored_as=name)
