"""Finding the reports under some paths, from a glance at the start of each file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

from whyred_store.errors import WhyredError
from whyred_store.ingest.files import File, archive
from whyred_store.ingest.supplements import SupplementFile, in_folder, recognise
from whyred_store.log.address import Bucket, Store, store_at
from whyred_store.readers.formats import HEAD_BYTES, LOG, detect, format_of, xml_root
from whyred_store.readers.job_log.services import service_of, start_in
from whyred_store.readers.values import moment, seconds
from whyred_store.records import absent

MAX_UNPACKED = 20 * 1024**3
MAX_ZIP_DEPTH = 4

Route = tuple[str, ...]

_SKIPPED_FOLDERS = frozenset(
    {".git", ".hg", ".venv", ".tox", "node_modules", "site-packages", "__pycache__", "__MACOSX"}
)
_NEVER_REPORTS = re.compile(
    r"(?i)^\._|-(?:attachment(?:\.\w+)?|container\.json)$"
    r"|\.(?:png|jpe?g|gif|webp|svg|webm|mp4|html?|css|[cm]?[jt]sx?|py|pyc|go|java|class|jar|md)$"
)
_REPORT_NAME = re.compile(
    r"(?:TEST-|(?i:(?!.*(?:coverage|lint|config)))).*(?i:\.(?:xml|trx|json|jsonl|ndjson))$"
)
_LOG_NAME = re.compile(r"(?i)\.(?:log|txt|out)$|^(?:consoleText|log|trace)$")
_DATA = re.compile(r"""\s*(?:[<{]|\[\s*[\[\]{"])""")
_PLAYWRIGHT_TRACE = re.compile(r"(?:\d+-)?(?:trace|test)\.trace")
_TIME = re.compile(
    r'(?:\b(?:timestamp|start-time|started-at|start-rtf|creation)=|"(?:startTime|start|Time)": ?)'
    r"""["']?([^"'}\n]{8,40}?)(?:["'}\n]|,\s*")"""
)
_DURATION = re.compile(r'<(?:testsuites?|test-run|assembly)\s[^>]*?\b(?:time|duration)="([^"]++)')
_XML_NAME = re.compile(r"""\b(?:classname|name|testName)=("[^"]*+"|'[^']*+')""")
_XML_TEST = re.compile(r"<(?:testcase|test-case|test-method|test|UnitTestResult)\s([^<]{0,2000}+)")


@dataclass(eq=False)
class Found:
    """A file that is, or was meant to be, a report."""

    file: File
    #: Its absolute path, where a zip counts as a folder.
    route: Route
    kind: str
    time: datetime | None
    is_named: bool
    #: How much of the route lies above what the user pointed at.
    above: int
    #: Why it cannot be read, where that is known already.
    refusal: str = ""
    #: It is a log with a CI service's marks.
    is_wrapped: bool = False

    @cached_property
    def tests(self) -> frozenset[int]:
        """Hashes of the tests in its first part, to see whether two files ran the same ones."""
        if self.kind == LOG:  # any two logs may be of the same tests
            return frozenset([hash(LOG)])
        head = ""
        with suppress(WhyredError):
            head = self.file.head()
        if format_of(self.kind).roots or head.lstrip().startswith("<"):
            tests = list(_xml_tests(head))
        else:
            tests = re.findall(format_of(self.kind).test_name, head)
        return frozenset(hash((self.kind, test)) for test in tests)

    @cached_property
    def took(self) -> float:
        """How many seconds its tests ran for at least, where its start says so."""
        with suppress(WhyredError):
            if found := _DURATION.search(self.file.head(16384)):
                return seconds(found[1]) or 0
        return 0

    @property
    def share_seen(self) -> float:
        return 1 if self.kind == LOG else min(1, HEAD_BYTES / max(self.file.size, 1))


@dataclass
class Discovery:
    reports: list[Found] = field(default_factory=list)
    #: Folder -> its run.json and GitHub's JSON.
    descriptions: dict[Route, list[File]] = field(default_factory=dict)
    supplements: dict[Route, SupplementFile] = field(default_factory=dict)
    stores: list[Store] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: A gap for each given path that does not exist.
    absent: list[str] = field(default_factory=list)
    _seen: set[Route] = field(default_factory=set)
    _searched: set[Route] = field(default_factory=set)
    _unpacked: int = 0

    def add(self, path: Path) -> None:
        """Take in a path that the user gave."""
        if isinstance(bucket := store_at(path), Bucket):
            self.stores.append(_in_use(bucket))
            return
        before = len(self.warnings), len(self.reports)
        route = Path(os.path.abspath(path)).parts  # noqa: PTH100 - links keep their names
        try:
            if is_store(path):
                self.stores.append(path)
                return
            if path.is_dir():
                self._walk(path, route, above=len(route) - 1)
            elif path.is_file():
                self._add_named(path, route)
            elif path.exists():
                self.warnings.append(f"{File(path)} is not a regular file. Save it as one first.")
            else:
                self.absent.append(absent(File(path)))
                self.warnings.append(f"{self.absent[-1]}. Check the path.")
        except OSError as error:
            self._unreadable(error)
        is_bare = before == (len(self.warnings), len(self.reports))
        is_bare = is_bare and route not in self.supplements
        if is_bare and not any(found.route[: len(route)] == route for found in self.reports):
            self.warnings.append(
                f"{File(path)} holds no test reports. Give the path where the runner writes them, "
                "such as JUnit XML from `pytest --junitxml=report.xml`."
            )

    def _unreadable(self, error: OSError) -> None:
        name = File(Path(error.filename or ""))
        self.warnings.append(f"{name} cannot be read ({error.strerror}). Check its permissions.")

    def _add_named(self, path: Path, route: Route) -> None:
        above = max(len(route) - 2, 0)
        self._take(_on_disk(path), route, above, is_named=True)
        beside = path.with_name("run.json")
        if path.suffix.lower() != ".zip" and beside.is_file():
            self._take(_on_disk(beside), (*route[:-1], beside.name), above)
        if path.suffix.lower() != ".zip" and route[:-1] not in self._searched:
            self._searched.add(route[:-1])
            for each in in_folder(path.parent):
                self._take(_on_disk(each.file.path), (*route[:-1], each.file.name), above)

    def _walk(self, top: Path, route: Route, above: int) -> None:
        for folder, folders, names in os.walk(top, onerror=self._unreadable):
            here = Path(folder)
            is_wanted = (name for name in folders if name not in _SKIPPED_FOLDERS)
            folders[:] = sorted(n for n in is_wanted if n != "segments" or not is_store(here))
            inner = (*route, *here.relative_to(top).parts)
            for name in sorted(names):
                if not _NEVER_REPORTS.search(name) and (here / name).is_file():
                    self._take(_on_disk(here / name), (*inner, name), above)

    def _take(self, file: File, route: Route, above: int, *, is_named: bool = False) -> None:
        if route in self._seen:
            return
        self._seen.add(route)
        kind, head, is_suspect = "", "", bool(_REPORT_NAME.match(route[-1]))
        try:
            head = file.head()
            if route[-1].lower().endswith(".zip") or (is_named and head.startswith("PK\x03\x04")):
                self._unzip(file, route, above)
                return
            kind = detect(head, may_be_log=not (is_suspect or is_named))
            if not is_suspect and (
                log := _as_log(Found(file, route, kind, None, is_named, above), head)
            ):
                self.reports.append(log)
                return
            is_suspect = is_suspect and _is_broken(head, file)
        except WhyredError:
            # Reading it will fail in the same way, and name it among its run's gaps.
            is_suspect = is_suspect or route[-1].lower().endswith(".zip")
        if kind == "github" or (not kind and route[-1].lower() == "run.json"):
            self.descriptions.setdefault(route[:-1], []).append(file)
        elif not kind and (holds := recognise(route[-1], head)):
            self.supplements[route] = SupplementFile(holds, file)
        elif kind or is_suspect or is_named:
            stamps = (moment(stamp[1]) for stamp in _TIME.finditer(head[:16384]))
            time = next(filter(None, stamps), None) if kind else None
            self.reports.append(Found(file, route, kind, time, is_named, above))

    def _unzip(self, file: File, route: Route, above: int) -> None:
        if not file.members:
            self._unpacked = 0
        try:
            if len(file.members) >= MAX_ZIP_DEPTH:
                raise WhyredError(f"it lies inside {MAX_ZIP_DEPTH} other zips")
            members = archive(file.path, file.members).infolist()
            if any(_PLAYWRIGHT_TRACE.fullmatch(member.filename) for member in members):
                return  # a Playwright trace, whose recorded responses can look like anything
            self._unpacked += sum(member.file_size for member in members)
            if self._unpacked > MAX_UNPACKED:
                raise WhyredError("it unpacks to more than 20 GB")
        except WhyredError as error:
            self.reports.append(Found(file, route, "", None, True, above, refusal=str(error)))
            return
        for member in members:
            inner = tuple(filter(None, member.filename.replace("\\", "/").split("/")))
            is_skipped = member.is_dir() or not inner or _SKIPPED_FOLDERS.intersection(inner)
            if not is_skipped and not _NEVER_REPORTS.search(inner[-1]):
                stamp = moment("{}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*member.date_time))
                modified = stamp.timestamp() if stamp else file.modified
                way = (*file.members, member.filename)
                self._take(File(file.path, way, member.file_size, modified), route + inner, above)


def is_store(path: Path) -> bool:
    return any(any((path / "segments").glob(name)) for name in ("*/manifest.json", "*/*.parquet"))


def _in_use(bucket: Bucket) -> Bucket:
    from whyred_store.log.shelf import shelf_of

    listing = shelf_of(bucket).listing()
    if not (listing.live or listing.skipped):
        raise WhyredError(f"{bucket} holds no store. Check the prefix, or download its reports.")
    return bucket


def _on_disk(path: Path) -> File:
    status = path.stat()
    return File(path, (), status.st_size, status.st_mtime)


def _xml_tests(head: str) -> Iterator[object]:
    # Playwright's shards can hold the same tests, each for another browser.
    has_projects = '<testsuites id="' in head[:200]
    for suite in head.split("<testsuite "):
        project = re.findall(r'hostname="([^"]*+)', suite[:2000])[:1] if has_projects else []
        for tag in _XML_TEST.findall(suite):
            yield (*project, *sorted(_XML_NAME.findall(tag)))


def _as_log(found: Found, head: str) -> Found | None:
    """A service's marks show a log whatever reports it quotes. Other text needs a log's name."""
    name = found.route[-1]
    is_text = head.strip() and head[:1000].count("\0") < 3 and not _DATA.match(head)
    if not is_text or not (found.is_named or _LOG_NAME.search(name)):
        return None
    is_wrapped = bool(service_of(head).name)
    is_plain = not found.kind and (found.is_named or name.lower().endswith(".log"))
    if not (is_wrapped or (is_plain and not recognise(name, head))):
        return None
    return replace(found, kind=LOG, time=start_in(head), is_wrapped=is_wrapped)


def _is_broken(head: str, file: File) -> bool:
    """Whether a file of no known format stops too early to tell, or is not what its name says."""
    content = head.strip()
    if content.startswith("<"):
        return not xml_root(content)
    if content.startswith(("{", "[", "/")):
        return file.size < HEAD_BYTES and not content.endswith(("}", "]"))
    return True
