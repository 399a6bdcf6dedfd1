"""Turning paths into runs to read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import MappingProxyType
from typing import Literal

from msgspec import structs

from whyred_store.errors import WhyredError
from whyred_store.ingest import names
from whyred_store.ingest.ci import ci_facts, without_remote
from whyred_store.ingest.discovery import Discovery, Found, Route
from whyred_store.ingest.facts import describe
from whyred_store.ingest.files import File, archive
from whyred_store.ingest.layouts import Layout, Run, overlap, shared_depth
from whyred_store.ingest.logs import with_logs
from whyred_store.ingest.source import Part, RunSource, start_of
from whyred_store.ingest.supplements import SupplementFile
from whyred_store.log.address import Store
from whyred_store.readers import EXPORTS
from whyred_store.readers.formats import LOG
from whyred_store.readers.tidy import label
from whyred_store.records import ONE_NIGHT, RunFacts, overlay, split
from whyred_store.refs import STANDARD_INPUT, sha

Grouping = Literal["auto", "one", "file", "folder"]

#: A report older than this was not written by the CI job that reads it.
FRESH = timedelta(hours=12)
_UNKNOWN = RunFacts()


@dataclass
class Plan:
    #: Oldest first, as far as is known without parsing.
    sources: list[RunSource] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: The given paths that are whyred stores.
    stores: list[Store] = field(default_factory=list)
    #: Those of the warnings that kept a run's reports from being read.
    held_back: list[str] = field(default_factory=list)
    #: A gap for the newest run from each path that does not exist: a shard may have died.
    absent: list[str] = field(default_factory=list)
    #: The supplements that flags named. They are the newest run's.
    named: Sequence[SupplementFile] = ()


def plan(
    paths: Sequence[Path],
    given: RunFacts = _UNKNOWN,
    *,
    environ: Mapping[str, str] = MappingProxyType({}),
    checkout: Path | None = None,
    group: Grouping = "auto",
    named: Sequence[SupplementFile] = (),
) -> Plan:
    """Group the reports under `paths` into runs. Bad input becomes a warning.

    In CI, `environ` and the HEAD of `checkout` say what the job tested.
    """
    ambient = ci_facts(environ, checkout)
    given, ambient = (without_remote(each, checkout) for each in (given, ambient))
    try:
        found = Discovery()
        for path in paths:
            found.add(path)
        result = Plan(
            warnings=found.warnings, stores=found.stores, absent=found.absent, named=named
        )
        described = _descriptions(found, result.held_back)
        layout = Layout()

        def arrange(how: Grouping) -> tuple[list[Run], dict[Found, str]]:
            return with_logs(
                found.reports,
                lambda reports: _group(reports, described, layout, how),
                lambda report: next(iter(_homes(report, described)), None),
            )

        runs, jobs = arrange(group)
        if given.id and len(runs) > 1 and group == "auto":
            result.notes.append(f"--run-id makes one run of what looks like {len(runs)}.")
            runs, jobs = arrange("one")
        elif ambient.id and group == "auto" and not described and _are_one_build(runs):
            runs, jobs = arrange("one")
        legs = (
            layout.legs([own for run in runs if (own := [f for f in run if f not in jobs])]) | jobs
        )
    finally:
        archive.cache_clear()
    sources = [_source(run, given, described, legs) for run in runs]
    result.sources = sorted(sources, key=lambda s: (_start(s), names.natural(str(s.parts[0].file))))
    if found.supplements or named:
        result.sources = _supplemented(result.sources, found, named)
    # Among several runs, a recent modification time shows only that they were just fetched.
    if len(sources) == 1 or (sources and not _is_undated(result.sources[-1])):
        result.sources[-1] = _with_ci(result.sources[-1], ambient, given)
        if ambient.branch.startswith("detached/") and not given.branch:
            result.notes.append(
                "The checkout is not at the commit that the CI service names, so its run goes "
                f"under the branch {ambient.branch}. If that is wrong, give --branch."
            )
    if (
        given.commit
        and sources
        and _start(result.sources[-1]) - _start(result.sources[0]) > ONE_NIGHT
    ):
        result.warnings.append(
            f"--commit would give one commit to {len(sources)} runs of different nights, so that "
            "a bug would look like a flake. Import each with its own --commit, or leave it out."
        )
        result.sources = []
    elif sources:
        result.notes += _notes(result.sources, layout.doubts if group == "auto" else set())
    return result


def _are_one_build(runs: Sequence[Run]) -> bool:
    """Reports that a build cache restored just now keep their old times, beside the new ones."""
    now, reports = datetime.now(UTC), [found for run in runs for found in run]
    is_restored = all(now.timestamp() - f.file.modified < FRESH.total_seconds() for f in reports)
    has_new = any(found.time and now - found.time < FRESH for found in reports)
    return len(runs) > 1 and is_restored and has_new and not overlap(runs)


def _descriptions(found: Discovery, held_back: list[str]) -> dict[Route, RunFacts]:
    """Each folder's stated facts. Reports under a bad run.json wait until it is mended."""
    described = {}
    folders = {report.route[:end] for report in found.reports for end in range(len(report.route))}
    for folder, files in found.descriptions.items():
        if folder not in folders:
            found.warnings.append(f"{files[0]} has no test report beside it. Did the runner start?")
            held_back.append(found.warnings[-1])
            continue
        try:
            facts = describe(files, found.warnings)
        except WhyredError as error:
            found.warnings.append(f"{error}. Mend or remove it; its reports were not read.")
            held_back.append(found.warnings[-1])
            found.reports = [r for r in found.reports if r.route[: len(folder)] != folder]
        else:
            if facts != _UNKNOWN or any(str(f).lower().endswith("run.json") for f in files):
                described[folder] = facts
    return described


def _homes(found: Found, described: Mapping[Route, RunFacts]) -> list[Route]:
    """The folders around a report that state facts, innermost first."""
    folders = (found.route[:end] for end in range(len(found.route) - 1, 0, -1))
    return [folder for folder in folders if folder in described]


def _group(
    reports: Run, described: Mapping[Route, RunFacts], layout: Layout, group: Grouping
) -> list[Run]:
    exports = [[found] for found in reports if found.kind in EXPORTS]
    reports = _without_summaries([found for found in reports if found.kind not in EXPORTS])
    if not reports or group == "one":
        return exports + ([reports] if reports else [])
    if group == "file":
        return exports + [[found] for found in reports]
    if group == "folder":
        depth = shared_depth(reports)
        return exports + split(reports, lambda found: found.route[:-1][: depth + 1])

    def run_key(found: Found) -> object:
        homes = _homes(found, described)
        facts = overlay(_UNKNOWN, *(described[home] for home in homes))
        unnamed = (homes[-1], facts.commit, facts.started_at)
        return facts.id or unnamed, facts.attempt, facts.suite

    stated = [found for found in reports if _homes(found, described)]
    loose = [found for found in reports if not _homes(found, described)]
    return exports + split(stated, run_key) + layout.runs(loose)


def _without_summaries(reports: Run) -> Run:
    """Ant repeats its per-class files in one, and TestNG its one file in a file per class."""
    testng = {(*found.route[:-1], "junitreports") for found in reports if found.kind == "testng"}
    per_class = {found.route[:-1] for found in reports if found.route[-1].startswith("TEST-")}
    return [
        found
        for found in reports
        if (found.route[-1] != "TESTS-TestSuites.xml" or found.route[:-1] not in per_class)
        and found.route[:-1] not in testng
    ]


def _source(
    run: Run, given: RunFacts, described: Mapping[Route, RunFacts], legs: Mapping[Found, str]
) -> RunSource:
    run = sorted(run, key=lambda found: (found.kind == LOG, names.natural("/".join(found.route))))
    depth = shared_depth([found for found in run if found.kind != LOG] or run)
    parts = []
    for found in run:
        path = "/".join(found.route[found.above :])
        own = overlay(_UNKNOWN, *(described[home] for home in _homes(found, described)))
        part = Part(
            file=found.file,
            kind=found.kind,
            stated=overlay(given, own),
            ambient=_UNKNOWN,
            leg="" if own.variant else label(legs[found]),
            shard="" if found.kind == LOG else label(_shard(found, depth)),
            slot="/".join(found.route[-2:]),
            time=found.time,
            occasion=names.occasion(path),
            named_time=names.named_time(path),
            retry=names.retry(found.route),
            is_named=found.is_named,
            refusal=found.refusal,
        )
        parts.append(part)
    first = run[0]
    is_alone = len(run) == 1 and (first.is_named or names.serial(first.route[-1]))
    name = names.stem(first.route[-1 if is_alone else max(depth - 1, 0)])
    return RunSource(label(name), tuple(parts))


def _supplemented(
    sources: Sequence[RunSource], found: Discovery, named: Sequence[SupplementFile]
) -> list[RunSource]:
    """A supplement describes the reports in and below its folder; of several runs, the newest.

    With none there, as in `coverage/lcov.info`, it describes those around it, if they are one run.
    """
    routes = {report.file: report.route for report in found.reports}
    below: dict[Route, dict[int, list[File]]] = defaultdict(lambda: defaultdict(list))
    for number, source in enumerate(sources):
        for file in (part.file for part in source.parts):
            for end in range(len(routes[file])):
                below[routes[file][:end]][number].append(file)
    own: dict[File, list[SupplementFile]] = defaultdict(list)
    for route, supplement in found.supplements.items():
        around = (route[:end] for end in reversed(range(len(route))))
        runs = next((below[folder] for folder in around if folder in below), {})
        for file in runs[max(runs)] if len(runs) == 1 or route[:-1] in below else ():
            own[file].append(supplement)
    stated = {each.holds for each in named}
    for part in sources[-1].parts if sources else ():
        own[part.file] = [*named, *(each for each in own[part.file] if each.holds not in stated)]
    return [
        replace(each, parts=tuple(replace(p, supplements=tuple(own[p.file])) for p in each.parts))
        for each in sources
    ]


def _shard(found: Found, depth: int) -> str:
    """The shard that wrote a report. A file per class or per test is no shard of its own."""
    inner = found.route[depth:]
    if numbered := names.shard("/".join(found.route[found.above :])):
        return numbered
    is_fragment = found.kind == "allure" or inner[-1].startswith("TEST-") or names.retry(inner)
    return "/".join(map(names.stem, inner[:-1] if is_fragment else inner))


def _start(source: RunSource) -> datetime:
    times = (part.stated.started_at or part.time or part.named_time for part in source.parts)
    modified = max(part.file.modified for part in source.parts)
    return start_of(times) or datetime.fromtimestamp(modified, UTC)


def _is_undated(source: RunSource) -> bool:
    return not any(p.stated.started_at or p.time or p.named_time for p in source.parts)


def _with_ci(source: RunSource, ambient: RunFacts, given: RunFacts) -> RunSource:
    """Lend the CI job's facts to the newest run, if that job can have produced it."""
    first = source.parts[0]
    if ambient == _UNKNOWN or first.kind in EXPORTS or datetime.now(UTC) - _start(source) > FRESH:
        return source
    commit = sha(first.stated.commit.strip())
    known = (ambient.commit, ambient.origin.head or ambient.commit)
    if not any(each.startswith(commit) or commit.startswith(each) for each in known):
        if not given.commit:
            return source
        ambient = structs.replace(ambient, origin=structs.replace(ambient.origin, head="", base=""))
    return replace(source, parts=tuple(replace(part, ambient=ambient) for part in source.parts))


def _notes(sources: Sequence[RunSource], doubts: set[str]) -> list[str]:
    parts = [part for source in sources for part in source.parts if part.kind not in EXPORTS]
    runs = sum(source.parts[0].kind not in EXPORTS for source in sources)
    notes = []
    if len(parts) > 1:
        legs = sorted({part.leg for part in parts} - {""})
        note = f"Grouped {len(parts)} reports into {runs} run{'s' * (runs > 1)}"
        if legs:
            note += f", with the matrix legs {', '.join(legs[:6])}{', ...' * (len(legs) > 6)}"
        if "legs" in doubts and (legs or not all(part.stated.variant for part in parts)):
            note += ". Some hold the same tests; if they are separate runs, add "
            note += "--group file or --group folder"
        elif "runs" in doubts:
            note += ". Some started together; if they are legs of one run, add --group one"
        notes.append(f"{note}.")
    if ahead := [each for each in sources if _start(each) > datetime.now(UTC) + ONE_NIGHT]:
        notes.append(
            f"{ahead[-1].parts[0].file} is dated {_start(ahead[-1]):%Y-%m-%d}, in the future, so "
            "its run cannot stand for a branch. Check that clock, or give --started-at."
        )
    undated = [
        source
        for source in sources
        if all(p.kind and p.kind not in EXPORTS for p in source.parts) and _is_undated(source)
    ]
    if undated:
        which = undated[0].label + (f" and {len(undated) - 1} more" if undated[1:] else "")
        remedy = (
            "the present time stands in. To set it, use --started-at."
            if all(part.file.path.name == STANDARD_INPUT for part in undated[0].parts)
            else "the file's modification time stands in. "
            "To set it, use --started-at, run.json or a date in the name."
        )
        notes.append(f"No start time found for {which}, so {remedy}")
    return notes
