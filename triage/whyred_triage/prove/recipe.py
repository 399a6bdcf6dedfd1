"""The command that runs a test alone, with some others, or with its whole suite."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from itertools import pairwise

from msgspec import Struct

from whyred_store import runners
from whyred_store.records import Case
from whyred_triage.checkout.paths import basename, parent
from whyred_triage.checkout.testfile import find_test_file
from whyred_triage.commands import rerun_words
from whyred_triage.diagnosis.reading import diagnose
from whyred_triage.judge import Judge

#: After these, a word is no value of theirs.
_SWITCHES = ("-q", "-qq", "-v", "-vv", "-x", "-s", "-race", "--ci", "--verbose")


class Wishes(Struct, frozen=True):
    """How the user, or else the settings, want tests to be run. All may be empty."""

    command: tuple[str, ...] = ()
    reports: tuple[str, ...] = ()
    #: A line for the shell, run at each commit.
    setup: str = ""


class Selector:
    """Spells commands around one failed test."""

    def __init__(self, case: Case, commit: str, judge: Judge, wishes: Wishes) -> None:
        checkout, diagnosis = judge.checkout, diagnose(case, judge.settings)
        reach, project = checkout.reach(commit, case, diagnosis), checkout.project(commit)
        self._case, self._own_file, self._whole = case, reach.test_file, diagnosis.load_error
        self._around, self._tree = checkout.files_around(reach), project.tree
        self._file_of = cache(
            lambda classname, file: find_test_file(
                project, Case(classname, "", "passed", file=file), []
            )
        )
        rerun = rerun_words(
            case, diagnosis.runner, reach.test_file, self._around, whole_file=self._whole
        )
        self._words = list(wishes.command) or rerun
        self.runner = runners.find_runner(self._words)[0]
        #: Whether a report, or the user's own choice of command, will say how the test did.
        self.can_judge = bool(
            wishes.command or self.runner.report_flags or (rerun and wishes.reports)
        )
        #: Whether whyred can choose which tests run.
        self.can_select = bool(self.runner.program) and not runners.selects_tests(wishes.command)
        #: Where whyred was started, and where the commands run. Both are from the root.
        self.home = self.folder = judge.places.repo.relative_to(judge.places.root).as_posix()
        self._start, arguments = _split(self._words)
        if wishes.command:
            self._start += self._without_folders(arguments)
        elif self.can_select:
            self.folder = self._runners_folder()
            if self._start[0] == "npx":  # a runner that the project lacks is not to be fetched
                self._start.insert(1, "--no-install")
            self._words = [*self._start, *self.runner.whole_suite.split()]
        else:
            self.folder = "."

    @property
    def alone(self) -> list[str]:
        if not self.can_select:
            return self._words
        return runners.with_options(self._start, *self._picks(self._case, self._whole))

    @property
    def suite(self) -> list[str]:
        return runners.with_options(self._words, *self.runner.in_turn.split())

    def file(self, case: Case) -> tuple[str, ...]:
        """What picks its whole file, or package."""
        return tuple(self._picks(case, whole_file=True))

    def with_files(self, files: Iterable[Sequence[str]]) -> list[str]:
        return self._together([*files, self.file(self._case)])

    def after(self, cases: Iterable[Case]) -> list[str]:
        """These tests and then the failed one, as far as the runner lets an order be chosen."""
        return self._together([self._picks(case, False) for case in (*cases, self._case)])

    def _picks(self, case: Case, whole_file: bool) -> list[str]:
        file = self._own_file if case is self._case else self._file_of(case.classname, case.file)
        inner = posixpath.relpath(file, self.folder) if file else ""
        runner = self.runner.names.split()[0]
        words = _split(rerun_words(case, runner, inner, self._around, whole_file=whole_file))[1]
        if whole_file or "{title}" not in self.runner.rerun:
            return words
        loose, exact = (runners.title_pattern(case.name, exact=each) for each in (False, True))
        return [*words[:-1], words[-1].removesuffix(loose) + exact]

    def _together(self, picks: Iterable[Sequence[str]]) -> list[str]:
        """Every file once, and each pattern of names as an alternative."""
        flags = (*self.runner.name_flags.split(), *self.runner.filters.split())
        plain: dict[str, None] = {}
        patterns: dict[str, list[str]] = {}
        for words in map(iter, picks):
            for word in words:
                flag, joined, value = word.partition("=")
                if flag in flags:
                    patterns.setdefault(flag, []).append(value if joined else next(words))
                else:
                    plain[word] = None
        choices = (f"{flag}={'|'.join(dict.fromkeys(each))}" for flag, each in patterns.items())
        flags_first = sorted(plain, key=lambda word: not word.startswith("-"))
        return runners.with_options(
            self._start, *self.runner.in_turn.split(), *choices, *flags_first
        )

    def _without_folders(self, arguments: list[str]) -> list[str]:
        """The user's arguments, less the folders of tests, which would all be run."""
        kept: list[str] = []
        for before, word in pairwise(["", *arguments]):
            is_value = before.startswith("-") and "=" not in before and before not in _SWITCHES
            folder = posixpath.normpath(posixpath.join(self.folder, word.removesuffix("...")))
            if is_value or not (folder == "." or self._tree.listing(folder)):
                kept.append(word)
        return kept

    def _runners_folder(self) -> str:
        """Where its runner's settings are, or else where whyred was started, if the test is."""
        patterns = self.runner.home.split()
        for path in self._around or ():
            if any(fnmatchcase(basename(path), pattern) for pattern in patterns):
                return parent(path) or "."
        return self.home if self._own_file.startswith(f"{self.home}/") else "."


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """What starts the runner, and its arguments."""
    start = runners.find_runner(words)[1]
    start += words[start : start + 1] == ["run"]
    return words[:start], words[start:]
