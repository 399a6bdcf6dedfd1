"""Score `whyred classify --replay` against labels of your own. docs/figures.md has the method.

whyred classify runs --repo repo --replay | python -m benchmarks.accuracy labels.csv
"""

from __future__ import annotations

import argparse
import csv
import json
import sys
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple, get_args

from whyred_triage.judgement import Verdict

COLUMNS = ("incident", "test", "runs", "verdicts", "culprit")
VERDICTS = {verdict.lower(): verdict for verdict in get_args(Verdict)}
Failure = dict[str, Any]


class BadInputError(Exception):
    pass


class Label(NamedTuple):
    incident: str
    test: str
    runs: list[str]
    #: The acceptable ones, the best first.
    verdicts: list[str]
    culprit: str
    place: str


class Scored(NamedTuple):
    label: Label
    run: str
    failure: Failure


def read_labels(path: Path) -> list[Label]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [(at, row) for at, row in enumerate(csv.reader(file), 1) if "".join(row).strip()]
    header = [name.strip().lower() for name in rows[0][1]] if rows else []
    if not set(COLUMNS) <= set(header) or len(rows) < 2:
        raise BadInputError(
            f"{path} should start with {','.join(COLUMNS)}, then have a row for each label. "
            "Save it with commas between the columns, and nothing above that header."
        )
    labels = []
    for line, row in rows[1:]:
        cells, place = dict(zip(header, row, strict=False)), f"{path}:{line}"
        incident, test, runs, verdicts, culprit = (cells.get(name, "").strip() for name in COLUMNS)
        named = [VERDICTS.get(word, "") for word in verdicts.lower().split()]
        if not (incident and test and runs and named and all(named)):
            raise BadInputError(
                f"{place} needs an incident, a test, runs, and verdicts from: "
                f"{' '.join(VERDICTS.values())}."
            )
        labels.append(Label(incident, test, runs.split(), named, culprit.lower(), place))
    return labels


def read_replay(lines: Iterable[str]) -> dict[str, list[Failure]]:
    failures = defaultdict(list)
    try:
        for document in map(json.loads, filter(str.strip, lines)):
            failures[document["run"]["id"]] += document["failures"]
    except (ValueError, LookupError, TypeError) as error:
        raise BadInputError("Pipe in the output of `whyred classify --replay`.") from error
    return failures


def match(labels: Iterable[Label], replay: dict[str, list[Failure]]) -> list[Scored]:
    """A label that fits no failure is an error: left out, it would flatter the score."""
    scored = []
    for label in labels:
        for run in label.runs:
            found = [f for f in replay.get(run, []) if label.test.lower() in f["test"].lower()]
            if not found:
                raise BadInputError(
                    f"{label.place}: no failure of run {run} has {label.test!r} in its id. "
                    "Correct the label, or replay the history that it is for."
                )
            scored += [Scored(label, run, failure) for failure in found]
    return scored


def by_incident(marks: Iterable[tuple[Label, bool]]) -> str:
    """One bug that fails a hundred tests weighs as much as one that fails a single test."""
    groups = defaultdict(list)
    for label, is_right in marks:
        groups[label.incident].append(is_right)
    return f"{mean(map(mean, groups.values())):.0%}" if groups else "no labels"


def grouping_f1(scored: list[Scored]) -> str:
    runs = defaultdict(list)
    for label, run, failure in scored:
        runs[run].append((label.incident, failure["problem"]))
    pairs = [(a[0] == b[0], a[1] == b[1]) for run in runs.values() for a, b in combinations(run, 2)]
    links = sum(map(sum, pairs))
    return f"{2 * sum(map(all, pairs)) / links:.2f}" if links else "no pairs"


def figures(scored: list[Scored]) -> dict[str, str]:
    judged = [(label, failure["verdict"]) for label, _, failure in scored]
    bugs = [each for each in scored if each.label.culprit or each.label.verdicts[0] == "defect"]
    sure = [f["verdict"] in label.verdicts for label, _, f in scored if f["confidence"] == "high"]
    incidents = {each.label.incident for each in scored}
    return {
        "Failures scored": f"{len(scored)} in {len(incidents)} incidents",
        "An acceptable verdict": by_incident((label, v in label.verdicts) for label, v in judged),
        "The best verdict": by_incident((label, v == label.verdicts[0]) for label, v in judged),
        "Defects told to wait": str(sum(each.failure["lane"] == "can-wait" for each in bugs)),
        "The culprit ranked first": by_incident(
            (label, any(each["commit"].startswith(label.culprit) for each in f["suspects"][:1]))
            for label, _, f in scored
            if label.culprit
        ),
        "Right, at high confidence": f"{sum(sure)} of {len(sure)}",
        "Grouping, F1": grouping_f1(scored),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, help=f"A CSV file of {', '.join(COLUMNS)}.")
    path = parser.parse_args().labels
    try:
        scored = match(read_labels(path), read_replay(sys.stdin))
    except BadInputError as error:
        parser.exit(2, f"{error}\n")
    except (OSError, UnicodeError, csv.Error) as error:
        parser.exit(2, f"{path} cannot be read ({error}). Save it as CSV, in UTF-8.\n")
    for label, run, failure in scored:
        if failure["verdict"] not in label.verdicts:
            print(f"{run} {failure['test']}: {failure['verdict']}, not {label.verdicts[0]}")
    for name, figure in figures(scored).items():
        print(f"{name:<27}{figure}")


if __name__ == "__main__":
    main()
