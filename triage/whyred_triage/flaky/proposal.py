"""A patch that adds flaky tests to the quarantine list, for a person to apply."""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, takewhile
from pathlib import Path

from whyred_store.errors import WhyredError
from whyred_store.records import Case
from whyred_triage.checkout.quarantine import CATEGORIES, NOTE
from whyred_triage.commands import node_id
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.diagnosis.reading import diagnose
from whyred_triage.evidence.episodes import is_lasting
from whyred_triage.evidence.flips import flipped_code, is_recovery
from whyred_triage.evidence.machine import Machines
from whyred_triage.evidence.timeline import Identity, results_of
from whyred_triage.flaky.report import FlakyTest, identity
from whyred_triage.judge import Judge

_CONTEXT_LINES = 3
#: No commit: the patch applies to the working tree, so that is what is asked.
_WORKING_TREE = ""


@dataclass
class Proposal:
    #: The list, from the repository's root.
    path: str
    #: Empty if there is nothing to add.
    patch: bytes = b""
    added: list[FlakyTest] = field(default_factory=list)
    quarantined: list[FlakyTest] = field(default_factory=list)
    #: Each test that flipped and is still not proposed, with the reason.
    refused: dict[str, str] = field(default_factory=dict)


def propose(judge: Judge, tests: Sequence[FlakyTest]) -> Proposal:
    """List those of the tests that flake still, and are not quarantined yet."""
    file, checkout = _list_file(judge), judge.checkout
    proposal = Proposal(file.relative_to(judge.places.root).as_posix())
    entries: dict[str, str] = {}
    for test, case in zip(tests, _flipped_cases(judge, tests), strict=True):
        diagnosis = diagnose(case, judge.settings)
        reach = checkout.reach(_WORKING_TREE, case, diagnosis)
        if checkout.quarantine(_WORKING_TREE, case, reach):
            proposal.quarantined.append(test)
        elif test.recovered:
            continue
        elif objection := _objection(judge, test, case):
            proposal.refused[test.test] = objection
        else:
            proposal.added.append(test)
            entry = _entry(case, reach.test_file)
            entries.setdefault(entry, _note(entry, diagnosis))
    if entries:
        lines = [entry + note for entry, note in sorted(entries.items())]
        proposal.patch = _patch(proposal.path, _read(file), lines)
    return proposal


def _objection(judge: Judge, test: FlakyTest, case: Case) -> str:
    """Why a quarantine would hide a real failure, or would name no test."""
    history, settings, key = judge.history, judge.settings, identity(test).key
    runs = [run for run in history.runs if run.suite in (test.last_flip.suite, "")]
    results = results_of([Identity(key)], runs, history)[0]
    machines = Machines([each.batch for each in results], settings.overload_percent)
    stretches = [list(group) for _, group in groupby(results, lambda each: each.failed)]
    lasting = {
        each for run in stretches if is_lasting(run, settings.lasting_streak) for each in run
    }
    brief = [each for each in results if each not in lasting]
    if not flipped_code(brief, partial(is_recovery, machines)):
        return "it has not been seen to fail briefly, and pass again on one commit and environment"
    trunk = [each for each in results if each.run.branch in ("", judge.default_branch)] or results
    streak = list(takewhile(lambda each: each.failed, reversed(trunk)))
    if len(streak) > settings.plausible_streak and not all(r.batch.origin.session for r in streak):
        return f"it has failed its last {len(streak)} runs"
    last = trunk[-1].run
    full = [r for r in runs if (r.branch, r.coverage) == (last.branch, "full") and not r.own_gaps]
    is_absent = any(r.started_at > last.started_at and r.code != last.code for r in full[-1:])
    removals = judge.checkout.removals(last.commit, "HEAD")
    return "it no longer runs" if is_absent or (removals and removals.took_out(case)) else ""


def _flipped_cases(judge: Judge, tests: Sequence[FlakyTest]) -> list[Case]:
    """How each test failed in its last flip. A later failure may be a real one."""
    places = [[(identity(t).key, row.batch) for row in t.last_flip.batches] for t in tests]
    errors = judge.history.errors([pair for pairs in places for pair in pairs])
    return [next(errors[pair] for pair in pairs if pair in errors) for pairs in places]


def _entry(case: Case, file: str) -> str:
    entry = " ".join(node_id(case, file).split())
    return entry if "::" in entry else f"::{entry}"


def _note(entry: str, diagnosis: Diagnosis) -> str:
    category = diagnosis.pattern or diagnosis.mode
    if category in CATEGORIES:
        return f"  # {category}"
    # An empty note keeps the end of a title such as "Cart #total adds up" from being one.
    return "  #" if NOTE.search(entry) else ""


def _list_file(judge: Judge) -> Path:
    """The nearest list that exists, or else where the first one would be."""
    places = judge.places
    folders = [f for f in (places.repo, *places.repo.parents) if f.is_relative_to(places.root)]
    names = [name.replace("\\", "/") for name in judge.settings.quarantine_files]
    if not names:
        raise WhyredError("The setting quarantine_files is empty. Name a list there to add to.")
    candidates = (folder / name for folder in folders for name in names)
    file = next(filter(Path.is_file, candidates), places.root / names[0]).resolve()
    if not file.is_relative_to(places.root):
        raise WhyredError(f"The list {file} is outside the repository. Move it in to patch it.")
    return file


def _read(file: Path) -> bytes | None:
    try:
        content = file.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise WhyredError(f"{file} cannot be read: {error.strerror}. Make it a file.") from error
    if b"\0" in content:
        raise WhyredError(f"{file} is not UTF-8 text, so it cannot be patched. Save it as UTF-8.")
    return content


def _patch(path: str, content: bytes | None, entries: list[str]) -> bytes:
    """In bytes, as git matches the context exactly: byte-order mark, line ends and all."""
    old = io.BytesIO(content or b"").readlines()
    ending = b"\r\n" if old and old[0].endswith(b"\r\n") else b"\n"
    context = old[-_CONTEXT_LINES:]
    hunk = [b" " + line for line in context]
    if context and not context[-1].endswith(b"\n"):
        last = context[-1]
        hunk[-1] = b"-" + last + b"\n\\ No newline at end of file\n+" + last + ending
    hunk += [b"+" + entry.encode() + ending for entry in entries]
    start = len(old) - len(context) + 1
    header = [
        f"diff --git a/{path} b/{path}",
        "new file mode 100644\n--- /dev/null" if content is None else f"--- a/{path}",
        f"+++ b/{path}",
        f"@@ -{start if old else 0},{len(context)} +{start},{len(context) + len(entries)} @@\n",
    ]
    return os.fsencode("\n".join(header)) + b"".join(hunk)
