"""Reading one planned run into batches, leaving out what the store already has."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from datetime import UTC, datetime

from msgspec.structs import replace

from whyred_store.errors import WhyredError
from whyred_store.ingest import bazel, names
from whyred_store.ingest.attachments import load_attachments
from whyred_store.ingest.facts import cleaned, misstated
from whyred_store.ingest.files import archive
from whyred_store.ingest.logs import fills_gaps, keep_what_reports_lack
from whyred_store.ingest.merging import ReadPart, merge, without_copies
from whyred_store.ingest.packages import Listed, tabulate
from whyred_store.ingest.source import Part, RunSource, start_of
from whyred_store.ingest.supplements import read_supplement
from whyred_store.readers import EXPORTS, NotAReportError, Report, parse, parse_log
from whyred_store.readers.formats import LOG
from whyred_store.records import (
    ONE_NIGHT,
    Batch,
    RunFacts,
    digest,
    digest_bytes,
    overlay,
    split,
    unread,
)
from whyred_store.text import clean

MAX_REPORT = 2 * 1024**3


@dataclass
class Reading:
    batches: list[Batch] = field(default_factory=list)
    #: Digests of the reports that were known, and so left out.
    already: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: The warnings that name an unreadable report.
    unread: list[str] = field(default_factory=list)


def read(source: RunSource, known: Container[int] = frozenset()) -> Reading:
    """Read a run's reports. Bad input becomes a warning, and a gap in the run."""
    reader = _RunReader(source, known)
    try:
        for part in source.parts:
            reader.take(part)
        return reader.finish()
    finally:
        archive.cache_clear()


class _RunReader:
    def __init__(self, source: RunSource, known: Container[int]) -> None:
        self.source, self.known = source, known
        self.reading = Reading()
        self.loaded: list[ReadPart] = []
        self.gaps: list[str] = []
        self.copies: Counter[bytes] = Counter()
        #: A run with no stated id is named after one report, marked by this digest in the store.
        self.anchors: dict[int, Part] = {}

    def take(self, part: Part) -> None:
        try:
            if part.refusal or part.file.size > MAX_REPORT:
                raise WhyredError(part.refusal or "it is larger than 2 GB")
            if part.kind in EXPORTS:
                self._take_export(part)
            else:
                self._take_report(part)
        except NotAReportError as error:
            if part.is_named or not part.kind:
                self._refuse(part, error, "Give a report such as JUnit XML, or a job's log")
        except WhyredError as error:
            self._refuse(part, error, "Check that the runner finished, or fetch the file again")

    def _refuse(self, part: Part, error: WhyredError, remedy: str) -> None:
        self.gaps.append(clean(f"{unread(part.file)}: {error}"))
        self.reading.unread.append(f"{self.gaps[-1]}. {remedy}.")
        self.reading.warnings.append(self.reading.unread[-1])

    def _take_report(self, part: Part) -> None:
        with part.file.open() as stream:
            content = hashlib.file_digest(stream, "sha256").digest()  # type: ignore[call-overload]
            # Two legs of one run can write the very same bytes.
            copy = self.copies[content]
            self.copies[content] += 1
            bare = digest_bytes(b"%b\0%d" % (content, copy))
            own = _stated_digest(bare, part)
            anchor = digest("anchor", str(own))
            if own in self.known:
                self.reading.already.append(own)
                if anchor in self.known:
                    self.anchors[anchor] = part
                return
            stream.seek(0)
            if part.kind == LOG:
                report = parse_log(stream, part.stated.origin.ending)
            else:
                (report,) = parse(stream)
        if fills_gaps(part, self.source.parts):
            if self.reading.already:  # so its reports are not at hand
                return
            keep_what_reports_lack(report, self.loaded)
        bazel.add_ending(report, part.file)
        load_attachments(report.cases, part.file)
        self._add(part, report, tuple(dict.fromkeys((own, bare))))

    def _take_export(self, part: Part) -> None:
        """An export grows, so each run in it is known by its results, as far as they went."""
        with part.file.open() as stream:
            reports = parse(stream)
        if not reports:
            raise NotAReportError("it lists no test results")
        for report in reports:
            facts = report.facts
            marks = [digest(facts.id, str(facts.attempt), facts.suite, facts.commit)]
            for case in report.cases:
                result = (case.classname, case.name, case.variant, case.outcome, str(case.seconds))
                marks.append(digest(str(marks[-1]), *result))
            own = [_stated_digest(mark, part) for mark in marks]
            seen = next((n for n in range(len(own) - 1, 0, -1) if own[n] in self.known), 0)
            if seen:
                self.reading.already.append(own[seen])
                del report.cases[:seen]
            if report.cases:
                self._add(part, report, tuple(dict.fromkeys((own[-1], marks[-1]))))

    def _add(self, part: Part, report: Report, digests: tuple[int, ...]) -> None:
        report.gaps = [f"{part.file}: {gap}" for gap in report.gaps]
        self.reading.warnings += [f"{gap}." for gap in report.gaps]
        self.reading.warnings += [f"{part.file}: {warning}." for warning in report.warnings]
        self.loaded.append(ReadPart(part, report, digests))

    def finish(self) -> Reading:
        if not self.loaded:
            return self.reading
        if self.source.parts[0].kind in EXPORTS:
            runs = [[each] for each in self.loaded]
        else:
            runs = [without_copies(self.loaded)]
        for run in runs:
            shared = self._shared_facts(run)
            facts = {id(each): _facts(each, shared) for each in run}
            for gap in misstated(overlay(run[0].part.stated, shared, run[0].part.ambient)):
                self.gaps.append(clean(f"{run[0].part.file}: {gap}"))
                self.reading.warnings.append(f"{self.gaps[-1]}.")
            has_tests = self.reading.already or any(e.report.cases or e.report.logs for e in run)
            if not has_tests and not any(each.report.gaps for each in run):
                self.gaps.append(f"{run[0].part.file} holds no tests")
                self.reading.warnings.append(f"{self.gaps[-1]}. Check that the runner found any.")
            for same in split(run, lambda each: facts[id(each)]):  # noqa: B023
                self.reading.batches.append(self._batch(same, facts[id(same[0])]))
        return self.reading

    def _shared_facts(self, run: list[ReadPart]) -> RunFacts:
        """What the reports say of the run as a whole, with an id and a time whatever they say."""
        said = overlay(*(each.report.facts for each in run))
        parts = self.source.parts
        started_at = (
            start_of(each.report.facts.started_at for each in run)
            or start_of(part.time for part in parts)
            or start_of(part.named_time for part in parts)
            or datetime.fromtimestamp(max(part.file.modified for part in parts), UTC)
        )
        stated_id = parts[0].stated.id or said.id or parts[0].ambient.id
        counts = {part.leg: names.shard_count(part.shard) or 0 for part in parts}
        return RunFacts(
            id=stated_id or self._made_up_id(run),
            commit=said.commit,
            branch=said.branch,
            started_at=started_at,
            shards=sum(counts.values()) or None,
        )

    def _made_up_id(self, run: list[ReadPart]) -> str:
        """A late shard joins the run of the files beside it; a rewritten file starts another."""

        def slot(anchor: int, each: ReadPart) -> int:
            return digest(str(anchor), each.part.slot)

        is_rewritten = any(slot(a, each) in self.known for a in self.anchors for each in run)
        if self.anchors and not is_rewritten:
            anchor, part = next(iter(self.anchors.items()))
        else:
            anchor, part = digest("anchor", str(run[0].digests[0])), run[0].part
            run[0].digests += (anchor,)
        for each in run:
            each.digests += (slot(anchor, each),)
        time = part.stated.started_at or part.time
        name = f"{time:%Y%m%d-%H%M}" if time else part.occasion.replace(" ", "-")
        return f"{name or self.source.label}-{anchor & 0xFFFFFF:06x}"

    def _batch(self, loaded: list[ReadPart], facts: RunFacts) -> Batch:
        has_shards = any(
            len({part.shard for part in leg if part.kind != LOG}) > 1 or names.shard(leg[0].shard)
            for leg in split(self.source.parts, lambda part: part.leg)
        )
        supplements, logs = [], []
        logged: dict[str, list[Listed]] = {}
        for each in loaded:
            leg = "-".join(filter(None, (facts.variant, each.part.leg)))
            supplements += [(leg, file) for file in each.part.supplements]
            logs += [replace(note, leg=f"{leg} {note.leg}".strip()) for note in each.report.logs]
            logged |= {f"{leg} {job}".strip(): own for job, own in each.report.packages.items()}
            shard = each.part.shard if has_shards else ""
            for case in each.report.cases if leg or shard else ():
                if leg and case.variant != leg:
                    case.variant = f"{leg} {case.variant}".rstrip()
                case.shard = shard
        counted = (
            each
            for each in loaded
            if not (each.is_copy or fills_gaps(each.part, self.source.parts))
        )
        reported = {(each.part.leg, each.part.shard) for each in counted}
        numbered = [f"{leg} {shard}".strip() for leg, shard in reported if names.shard(shard)]
        shards = facts.origin.shards or (numbered if len(numbered) == len(reported) else ())
        written_at = _mark_restored(loaded, facts)
        origin = replace(
            facts.origin, shards=tuple(sorted(shards)), written_at=written_at, logs=tuple(logs)
        )
        usual = sorted(set().union(*(each.report.usual for each in loaded)))
        supplement = read_supplement(supplements, self.reading.warnings)
        packages = supplement.packages or {leg: tabulate(own) for leg, own in logged.items() if own}
        batch = Batch(
            facts=replace(facts, origin=origin),
            cases=merge(loaded),
            reports=tuple(mark for each in loaded for mark in each.digests),
            shards_seen=len(shards or reported),
            gaps=(*self.gaps, *(gap for each in loaded for gap in each.report.gaps)),
            late_files=tuple(clean(str(e.part.file)) for e in loaded if self.reading.already),
            supplement=replace(supplement, packages=packages, usual=usual),
        )
        self.gaps = []
        return batch


def _mark_restored(loaded: list[ReadPart], facts: RunFacts) -> datetime | None:
    """A report from an earlier night shows no new retry. Gives their time, if all are such."""
    assert facts.started_at
    restored = []
    for each in loaded:
        written_at = each.report.facts.started_at
        if written_at and facts.started_at - written_at >= ONE_NIGHT:
            restored.append(written_at)
            for case in (case for case in each.report.cases if case.outcome == "retried"):
                case.outcome = "passed"
    return max(restored) if len(restored) == len(loaded) else None


def _facts(loaded: ReadPart, shared: RunFacts) -> RunFacts:
    part = loaded.part
    own = replace(loaded.report.facts, id="", started_at=None)
    return cleaned(overlay(part.stated, own, shared, part.ambient))


def _stated_digest(bare: int, part: Part) -> int:
    """The digest of some content as offered with these facts; `bare` if there are none."""
    facts = overlay(part.stated, part.ambient)
    # A name dates only a report that has no time of its own, so renaming one changes nothing.
    is_dated = part.time or facts.id or facts.started_at or part.kind in EXPORTS
    time = facts.started_at or (None if is_dated else part.named_time)
    stated: tuple[str, ...] = (
        *(facts.id, str(facts.attempt or ""), facts.commit, facts.variant, facts.suite),
        str(time.timestamp()) if time else "",
        "" if is_dated else part.occasion,
    )
    job = facts.origin
    # Two shards of a job, or two tries of one, can write the very same bytes.
    stated += (job.job, *job.shards, str(job.retry)) if job.job or job.shards else ()
    return digest(str(bare), *stated) if any(stated) else bare
