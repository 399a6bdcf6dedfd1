"""The files that supplement a run's reports: lists of packages, and per-test coverage."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from whyred_store.errors import WhyredError
from whyred_store.ingest.coverage import (
    Covered,
    NoContextsError,
    index,
    is_coverage,
    parse_coverage,
)
from whyred_store.ingest.files import File
from whyred_store.ingest.packages import Listed, parse_packages, tabulate
from whyred_store.readers.formats import decode
from whyred_store.records import Supplement
from whyred_store.text import clean

Holds = Literal["packages", "coverage"]

MAX_SUPPLEMENT = 512 * 1024**2
_PACKAGES = re.compile(r"(?i)packages(?:\.json|(?:[-_.].*)?\.txt)")
#: Taken for coverage whatever they hold, so that damage is told.
_COVERAGE = re.compile(r"(?i)\.coverage(?:\..*)?|.*\.lcov|(?:lcov|coverage)\.(?:info|db|dat)")
_MAY_BE_ONE = re.compile(r"(?i)^packages|cov|\.info$")
_REMEDIES = {
    "packages": "Give the output of `pip freeze`, `npm ls --all --json` or `go list -m all`",
    "coverage": "Give coverage.py's data file or JSON, or LCOV",
}


class SupplementFile(NamedTuple):
    holds: Holds
    file: File


def recognise(name: str, head: str) -> Holds | None:
    if _PACKAGES.fullmatch(name):
        return "packages"
    return "coverage" if _COVERAGE.fullmatch(name) or is_coverage(head) else None


def in_folder(folder: Path) -> Iterator[SupplementFile]:
    with suppress(OSError):
        for path in sorted(each for each in folder.iterdir() if _MAY_BE_ONE.search(each.name)):
            with suppress(WhyredError):
                if path.is_file() and (holds := recognise(path.name, File(path).head())):
                    yield SupplementFile(holds, File(path))


def named(packages: Iterable[Path], coverage: Iterable[Path]) -> tuple[SupplementFile, ...]:
    return (
        *(SupplementFile("packages", File(path)) for path in packages),
        *(SupplementFile("coverage", File(path)) for path in coverage),
    )


def read_supplement(files: Iterable[tuple[str, SupplementFile]], warnings: list[str]) -> Supplement:
    """Each file comes with its matrix leg. One that cannot be read is left out, and is no gap."""
    legs: dict[SupplementFile, set[str]] = defaultdict(set)
    for leg, each in files:
        legs[each].add(leg)
    listed: dict[str, list[Listed]] = defaultdict(list)
    covered: list[Covered] = []
    for (holds, file), own in legs.items():
        try:
            if holds == "coverage":
                covered += parse_coverage(_content(file))
            else:
                found = parse_packages(decode(_content(file)))
                for leg in own:
                    listed[leg] += found
        except NoContextsError:
            # By its bare name, so that a month of nights gives one warning.
            warnings.append(
                f"{clean(file.name)} does not say which test ran what, so it was not used. That "
                "takes `pytest --cov --cov-context=test`, `coverage json --show-contexts`, or "
                "LCOV with a TN: record for each test."
            )
        except WhyredError as error:
            warnings.append(clean(f"{file} was not used: {error}. {_REMEDIES[holds]}."))
    packages = {leg: tabulate(found) for leg, found in sorted(listed.items())}
    return Supplement(packages, index(covered) if covered else None)


def _content(file: File) -> bytes:
    with file.open() as stream:
        if max(file.size, 0 if file.members else file.path.stat().st_size) > MAX_SUPPLEMENT:
            raise WhyredError("it is larger than 512 MB")
        return stream.read()
