"""Puts together what one failing test can reach."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, partial

from whyred_store.records import Case
from whyred_store.runners import runners_files
from whyred_triage.checkout.files import Files
from whyred_triage.checkout.graph import MOST_FILES, Graph, Project
from whyred_triage.checkout.model import Reach, Served, Suspect
from whyred_triage.checkout.outline import outline
from whyred_triage.checkout.outline.model import Place, words_in
from whyred_triage.checkout.paths import (
    INSTALLED,
    basename,
    extension,
    is_product,
    matches,
    nearest,
    parent,
)
from whyred_triage.checkout.scope import Scope
from whyred_triage.checkout.site import Site
from whyred_triage.checkout.testfile import find_test_file, locate_test
from whyred_triage.checkout.usage import Usage
from whyred_triage.checkout.webserver import DID_NOT_START, started
from whyred_triage.diagnosis.locators import sought_by
from whyred_triage.diagnosis.model import Diagnosis, Frame

LOAD_ERRORS = ("ImportError", "SyntaxError", "IndentationError")
LOOKS = frozenset("html htm css scss sass less svg png jpg jpeg gif webp ico woff woff2".split())


def may_explain_outage(reach: Reach, suspect: Suspect) -> bool:
    """Markup, styles and pictures take no server down, nor do the handlers of other routes."""
    if not reach.in_browser:
        return True
    # A page that did load may have failed the test by itself, whatever else was down.
    has_loaded = reach.recording and reach.recording.page
    took_text = any(f'"{phrase}"' in suspect.tie for phrase in reach.sought)
    if has_loaded and (took_text or not reach.served.keys().isdisjoint(suspect.files)):
        return True
    return any(extension(f) not in LOOKS and f not in reach.other_handlers for f in suspect.files)


@lru_cache(256)
def _shown(error: str) -> frozenset[str]:
    return frozenset(words_in(error))


class Reaches:
    """The reaches of tests at one commit."""

    def __init__(self, tree: Files) -> None:
        self.tree = tree
        self.project = Project(tree)
        self._site = Site(self.project)
        scopes = cache(partial(Scope, self.project))
        self.usage = cache(lambda test_file: Usage(Graph(self.project, test_file), scopes))
        self.find = cache(lambda path, near="": nearest(matches(tree, path), near or tree.home))
        self._functions_at = lru_cache(1024)(self._read_functions_at)
        self.runners_files = cache(self._runners_files)

    def of(self, cases: Sequence[Case], diagnoses: Sequence[Diagnosis]) -> list[Reach]:
        """Step by step, for speed."""
        files = list(map(self._test_file, cases, diagnoses))
        graphs = [self.usage(file).graph for file in files]
        spots = list(map(self._spot, cases, diagnoses, files))
        return list(map(self._reach, cases, diagnoses, graphs, spots))

    def _test_file(self, case: Case, diagnosis: Diagnosis) -> str:
        return find_test_file(self.project, case, (p for p, _ in self._frames(diagnosis, "")))

    def _spot(self, case: Case, diagnosis: Diagnosis, test_file: str) -> tuple[Place, int | None]:
        return ((), case.line) if diagnosis.load_error else locate_test(self.tree, test_file, case)

    def _reach(
        self, case: Case, diagnosis: Diagnosis, graph: Graph, spot: tuple[Place, int | None]
    ) -> Reach:
        test_file, (place, line) = graph.test_file, spot
        frames = list(self._frames(diagnosis, test_file))
        traced: dict[str, frozenset[str]] = {}
        for path, frame in frames:
            traced[path] = traced.get(path, frozenset()) | self._functions(path, frame)
        beyond = {path: 1 for path in traced if path not in graph.files}
        missing = diagnosis.missing.name if diagnosis.missing else ""
        shown = _shown(f"{diagnosis.message[:2000]} {missing}")
        served, recording = self._served(diagnosis), diagnosis.recording
        down = recording.failed if recording and recording.outage else None
        return Reach(
            test_file=test_file,
            title=f"{case.classname[:200]} {case.name[:500]}",
            test_line=line,
            files=graph.files | beyond if beyond else graph.files,
            direct=graph.walked.direct,
            traced=traced,
            raised_in=(frames[-1][0], frames[-1][1].function) if frames else None,
            name=case.name[:500],
            weak=self._is_weak(graph, place, case.runner or diagnosis.runner),
            commit=self.tree.commit,
            test_path=place,
            shown=shown,
            in_browser=bool(recording) or diagnosis.runner == "playwright",
            recording=recording,
            served=served,
            sought=sought_by(case),
            other_handlers=self._site.other_handlers(served, down) if down else frozenset(),
            loading=not missing and (diagnosis.load_error or diagnosis.error_type in LOAD_ERRORS),
        )

    def _runners_files(self, folder: str) -> list[str]:
        """Those of the folder, then those above it."""
        own = sorted(f for f in self.tree.files_in(folder) if runners_files().match(basename(f)))
        return own + self.runners_files(parent(folder)) if folder else own

    def _served(self, diagnosis: Diagnosis) -> dict[str, list[Served]]:
        if DID_NOT_START.search(diagnosis.message):
            return started(self.project)
        return self._site.served(diagnosis.recording) if diagnosis.recording else {}

    def _frames(self, diagnosis: Diagnosis, near: str) -> Iterator[tuple[str, Frame]]:
        for frame in diagnosis.frames:
            is_ours = not frame.library or INSTALLED.search(frame.path)
            if is_ours and (path := self.find(frame.path, near)):
                yield path, frame

    def _functions(self, path: str, frame: Frame) -> set[str]:
        """A frame's function, told from its line where the trace gives no name."""
        if frame.function or not frame.line:
            return {frame.function} - {""}
        return self._functions_at(path, frame.line)

    def _read_functions_at(self, path: str, line: int) -> set[str]:
        units = self.tree.parsed(path, outline).units.values()
        above = [unit for unit in units if unit.line <= line and unit.kind != "import"]
        return {max(reversed(above), key=lambda unit: unit.line).name} - {""} if above else set()

    def _is_weak(self, graph: Graph, place: Place, runner: str) -> bool:
        if (
            graph.walked.drives_application
            or runner == "playwright"
            or len(graph.files) >= MOST_FILES
        ):
            return True
        if graph.walked.imports_product or not graph.resolver.explicit:
            return not graph.walked.imports_product
        # Fixtures may still hand it product code.
        has_product = any(map(is_product, graph.walked.code))
        return not (has_product and self.usage(graph.test_file).calls_product(place))
