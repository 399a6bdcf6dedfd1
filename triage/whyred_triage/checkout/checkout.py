"""The one object through which the rules ask about the repository."""

from __future__ import annotations

import re
import shlex
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, cached_property, lru_cache
from pathlib import Path

from whyred_store.git import PLAIN_DIFF, REVISION, USUAL_DEFAULT_BRANCHES, Git, GitError, display
from whyred_store.records import Case, TestId
from whyred_store.text import clean, redact
from whyred_triage.checkout.commits import MOST_COMMITS, NO_TREES, Commit, Commits, Stretch
from whyred_triage.checkout.edits import Differ, Edits
from whyred_triage.checkout.files import Contents, Files
from whyred_triage.checkout.graph import Project
from whyred_triage.checkout.location import locate
from whyred_triage.checkout.model import Changes, Quarantine, Reach, Rename, Suspect
from whyred_triage.checkout.owners import owners_of
from whyred_triage.checkout.paths import FOREIGN, INSTALLED, join, parent, stem
from whyred_triage.checkout.quarantine import Quarantines
from whyred_triage.checkout.reach import Reaches
from whyred_triage.checkout.removals import Removals
from whyred_triage.checkout.renames import former_id, former_paths
from whyred_triage.checkout.stale import Renames
from whyred_triage.checkout.suspects import rank
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.settings import Settings
from whyred_triage.wording import some

DAY = 86_400
LONGEST_DIFF = 200_000
FULL_SHA = re.compile(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}")


class Checkout:
    """Without git or a repository it answers from the working tree, and `problem` says why."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        found = locate(folder)
        self.root = found.root
        self.warnings: list[str] = []
        #: For each merge that CI made, the head to read in its place if this clone lacks it.
        self.stand_ins: dict[str, str] = {}
        self._settings = settings
        self._home = join(folder.resolve().relative_to(self.root).as_posix())
        self._git, self.problem = _start_git(self.root, found.git_dir)
        self._commits = Commits(self._git, found.git_dir) if self._git and found.git_dir else None
        self._contents = Contents(self.root, self._git)
        self.memory = self._contents.memory
        self._differ = Differ(self._contents)
        self._quarantines = Quarantines(settings.quarantine_files, self.warnings)
        self._reaches = lru_cache(32)(lambda sha: Reaches(Files(self._contents, sha, self._home)))
        self._edits = lru_cache(128)(self._read_edits)
        self._diff = lru_cache(32)(self._read_diff)
        self._tips_after = lru_cache(32)(self._read_tips_after)
        self._removals = lru_cache(32)(self._read_removals)
        self._renames = lru_cache(128)(self._read_renames)
        self.lacks = cache(self._lacks)
        self._former_paths = lru_cache(1024)(self._read_former_paths)

    def save_cache(self) -> None:
        self.memory.save()

    def close(self) -> None:
        self.save_cache()
        if self._git:
            self._git.close()

    @cached_property
    def default_branch(self) -> str:
        if self._settings.default_branch or not self._git:
            return self._settings.default_branch
        if remote := self._git.ask("symbolic-ref", "-q", "refs/remotes/origin/HEAD"):
            return display(remote.removeprefix("refs/remotes/origin/"))
        return next(filter(self.tips, USUAL_DEFAULT_BRANCHES), "")

    @cached_property
    def user(self) -> str:
        return display(self._git.ask("config", "--get", "user.name")) if self._git else ""

    def resolve(self, commit: str) -> str:
        """The full SHA, or "" if this clone has neither the commit nor a stand-in for it."""
        if not self._git:
            return ""
        if self._commits and commit in self._commits.known:
            return commit
        return self._git.resolve(commit) or self._git.resolve(self.stand_ins.get(commit, ""))

    def has(self, commit: str) -> bool:
        return bool(self._git and self._git.resolve(commit))

    def is_behind(self, commit: str, others: Iterable[str]) -> bool:
        """Whether it is known to be one of the others, or an ancestor of one."""
        names = [name for name in map(str.strip, others) if REVISION.fullmatch(name)]
        if not (self._git and self._commits and names and commit):
            return False
        if not self.has(commit):  # a shallow clone still names the parents of its oldest commits
            oldest = self._commits.cut.intersection(map(self._git.resolve, names))
            edge = (self._git.read(sha) or b"" for sha in oldest)
            return any(f"\nparent {commit}".encode() in each.partition(b"\n\n")[0] for each in edge)
        later = [f"^{name}" for name in names]
        with suppress(GitError):
            options = ("-1", "--ignore-missing", self.resolve(commit), *later, "--")
            return not self._git.run("rev-list", *options)
        return False

    def commit(self, sha: str) -> Commit | None:
        return self._commits.commit(sha) if self._commits and sha else None

    def stretch(self, base: str, tip: str) -> Stretch:
        """The commits after one full SHA, up to another."""
        return self._commits.between(base, tip) if self._commits else Stretch()

    def fork_point(self, one: str, other: str) -> str:
        ends = self.resolve(one), self.resolve(other)
        return self._git.ask("merge-base", *ends) if self._git and all(ends) else ""

    def ancestors(self, tips: Iterable[str], but: Iterable[str] = ()) -> list[str]:
        """The latest commits that lead to any of the tips and to none of the others."""
        wanted = [sha for sha in map(self.resolve, tips) if sha]
        unwanted = [f"^{sha}" for sha in map(self.resolve, but) if sha]
        options = (f"--max-count={MOST_COMMITS}", "--date-order", *wanted, *unwanted, "--")
        return self._git.ask("rev-list", *options).split() if self._git and wanted else []

    def first_parents(self, sha: str, most: int) -> list[str]:
        """The branch's own commits before this one, the newest first."""
        options = ("--first-parent", "--skip=1", f"--max-count={most}", "--end-of-options")
        return self._git.ask("rev-list", *options, sha, "--").split() if self._git else []

    def made_at(self, commit: str) -> datetime | None:
        if not (self._commits and self.has(commit)):
            return None
        return datetime.fromtimestamp(min(self._commits.time(self.resolve(commit)), 2**37), UTC)

    def removals(self, earlier: str, later: str) -> Removals | None:
        """None if git cannot compare the two."""
        ends = self.resolve(earlier), self.resolve(later)
        return self._removals(*ends) if all(ends) else None

    def reach(self, commit: str, case: Case, diagnosis: Diagnosis) -> Reach:
        return self.reaches(commit, [case], [diagnosis])[0]

    def reaches(
        self, commit: str, cases: Sequence[Case], diagnoses: Sequence[Diagnosis]
    ) -> list[Reach]:
        return self._at(commit).of(cases, diagnoses)

    def unparsed(self) -> list[str]:
        """A warning for each reason why tests' files or changed files were not wholly parsed."""
        flaws = self._contents.flaws
        return [
            display(f"{some(sorted(p for p in flaws if flaws[p] == flaw))} {flaw}")
            + ", so changes there may not be told apart by function."
            for flaw in sorted(set(flaws.values()))
        ]

    def files_around(self, reach: Reach) -> list[str] | None:
        """Runners' own files around a test, nearest first. None if it may be elsewhere."""
        at = self._at(reach.commit)
        files = at.runners_files(parent(reach.test_file) if reach.test_file else at.tree.home)
        return files if reach.test_file or reach.commit else None

    def project(self, commit: str) -> Project:
        return self._at(commit).project

    def find(self, commit: str, path: str) -> str:
        """The repository's path for one in a trace, or ""."""
        return self._at(commit).find(path)

    def source(self, commit: str, path: str) -> str | None:
        text = self._at(commit).tree.text(path)
        return None if text is None else redact(clean(text))

    def owners(self, commit: str, path: str) -> tuple[str, ...]:
        return owners_of(self._at(commit).tree, path, self.warnings)

    def quarantine(self, commit: str, case: Case, reach: Reach) -> Quarantine | None:
        return self._quarantines.find(self._at(commit).tree, case, reach)

    def changes(self, reach: Reach, green: str, red: str) -> Changes:
        """What the commits after `green`, up to `red`, did to the reach."""
        if green and green == red:
            return Changes()
        if unknown := self.why_unknown(green, red):
            return Changes(unknown=unknown)
        if self._commits and reach.commit:
            self._commits.read_ahead(reach.commit, self.resolve(red))
        return self._rank(reach, self._edits(self.resolve(green), self.resolve(red)))

    def period(self, commit: str, since: datetime, until: datetime) -> Edits | None:
        """What was edited then in the commit's ancestry, or else on the default branch."""
        tip = self.resolve(commit) or self._default_tip
        if not self._commits or not tip:
            return None
        return self._edits(*self._commits.bounds(tip, since.timestamp(), until.timestamp()))

    def recent(self, reach: Reach, commit: str, since: datetime, until: datetime) -> Changes:
        """As `changes`, for a `period`."""
        if not (edits := self.period(commit, since, until)):
            return Changes(unknown=self.problem or "The repository has no commits yet.")
        return self._rank(reach, edits)

    def count_recent(
        self, reach: Reach, commit: str, since: datetime, until: datetime
    ) -> int | None:
        """How many of that period's commits edit a file in the reach. Nothing is parsed."""
        if not (edits := self.period(commit, since, until)):
            return None
        paths = (edits.by_path.keys() & reach.files.keys()).union(
            edits.product if reach.weak else ()
        )
        return len({age for path in paths for age, _, _ in edits.by_path[path]})

    def stale(
        self, reach: Reach, suspect: Suspect, case: Case, diagnosis: Diagnosis
    ) -> Rename | None:
        """The name that the suspect deliberately replaced and the failing test still uses."""
        renames = self._renames(self.resolve(suspect.commit)) if reach.test_file else None
        now = self._at(reach.commit).tree
        return renames.left_behind(reach, now, diagnosis) if renames else None

    def owns_module(self, commit: str, name: str) -> bool:
        """Whether a module that could not be imported is the repository's own."""
        name = name[:500].replace("\\", "/")
        if not name or FOREIGN.search(name) or INSTALLED.search(name):
            return False
        if name.startswith((".", "/", "file:")) or name[1:3] == ":/":
            return True
        if any(resolver.owns(name) for resolver in self._at(commit).project.resolvers()):
            return True
        gone = self._edits(*self._last_days(self.resolve(commit), 7)).gone
        top = name.partition(".")[0]
        return any(stem(p) in (top, f"src/{top}") for p in gone if p.endswith(".py"))

    def former_ids(self, commit: str, case: Case, reach: Reach) -> list[TestId]:
        """The test's ids before its file was renamed, the latest first."""
        paths = self._former_paths(self.resolve(commit) or self._default_tip, reach.test_file)
        ids = (former_id(case, reach.test_file, path) for path in paths)
        return list(dict.fromkeys(filter(None, ids)))

    def touched_after(self, commit: str, files: Iterable[str]) -> str:
        """The first later commit on the default branch or HEAD that touches one of the files."""
        sha, paths = self.resolve(commit), [path for path in files if path and "\0" not in path]
        if not (self._git and sha and paths):
            return ""
        later = self._tips_after(sha)
        options = ("--reverse", "--date-order", "--end-of-options", f"^{sha}", *later)
        return self._git.ask("rev-list", *options, "--", *paths).partition("\n")[0] if later else ""

    def diff(self, commit: str, files: Iterable[str]) -> str:
        """The commit's message and patch, with these files first."""
        sha = self.resolve(commit)
        return self._diff(sha, tuple(files)) if sha else ""

    def _read_diff(self, sha: str, wanted: tuple[str, ...]) -> str:
        assert self._git
        options = (*PLAIN_DIFF, "--format=medium", "-M", "--src-prefix=a/", "--dst-prefix=b/")
        shown = self._git.ask("show", *options, "--end-of-options", sha, "--")
        message, *patches = re.split(r"^(?=diff --)", shown, flags=re.MULTILINE)

        def position(patch: str) -> int:
            header = patch.partition("\n")[0] + " "
            found = (
                n for n, f in enumerate(wanted) if f" a/{f} " in header or f" b/{f} " in header
            )
            return next(found, len(wanted))

        text = message + "".join(f"{p.rstrip()}\n" for p in sorted(patches, key=position))
        if len(text) > LONGEST_DIFF:
            kept = text[:LONGEST_DIFF].rpartition("\n")[0]
            text = f"{kept}\n[cut here; for the rest run: git show {sha[:12]}]\n"
        return redact(clean(text))

    def _at(self, commit: str) -> Reaches:
        return self._reaches(self.resolve(commit))

    def _read_tips_after(self, sha: str) -> list[str]:
        assert self._git
        tips = {*self.tips(self.default_branch), self.resolve("HEAD")} - {"", sha}
        return [tip for tip in sorted(tips) if self._git.ask("merge-base", sha, tip) == sha]

    def tips(self, branch: str) -> list[str]:
        refs = (f"refs/remotes/origin/{branch}", f"refs/heads/{branch}")
        return [sha for sha in map(self.resolve, refs) if sha]

    @cached_property
    def _default_tip(self) -> str:
        if not self._commits:
            return ""
        tips = self.tips(self.default_branch)
        return max(tips, key=self._commits.time) if tips else self.resolve("HEAD")

    def _last_days(self, tip: str, days: int) -> tuple[str, str]:
        if not (self._commits and tip):
            return "", ""
        time = self._commits.time(tip)
        return self._commits.bounds(tip, time - days * DAY, time)

    def _rank(self, reach: Reach, edits: Edits) -> Changes:
        return rank(reach, self._at(reach.commit).usage(reach.test_file), edits)

    def _read_edits(self, base: str, tip: str) -> Edits:
        return Edits(self.stretch(base, tip), self._differ)

    def _read_removals(self, earlier: str, later: str) -> Removals:
        assert self._git
        return Removals(self._at(earlier).project, self._at(later).tree, self._git)

    def _read_renames(self, sha: str) -> Renames | None:
        commit = self.commit(sha)
        if not (commit and self._git):
            return None
        return Renames(commit, self._at(sha).tree, self._differ, self._git)

    def _read_former_paths(self, tip: str, path: str) -> list[str]:
        # A rename before this has left the test enough history under its new name.
        days = max(30, 2 * self._settings.history_days)
        return former_paths(self._edits(*self._last_days(tip, days)).stretch, path) if path else []

    def _lacks(self, commit: str) -> str:
        """As `why_unknown`, and also for a commit that a partial clone has without its folders."""
        if unknown := self.why_unknown(commit):
            return unknown
        assert self._git
        return NO_TREES if self._git.read(f"{self.resolve(commit)}^{{tree}}") is None else ""

    def why_unknown(self, *commits: str) -> str:
        """What keeps git from reading these commits, and the remedy."""
        if not self._commits:
            return self.problem
        if not all(commits):
            return "A run's commit is not recorded. Pass --commit, or add it to run.json."
        missing = [commit.strip() for commit in commits if not self.resolve(commit)]
        if not missing:
            return ""
        names = display(" and ".join(commit[:12] for commit in missing))
        if self._commits.cut:
            return f"This clone is shallow and lacks {names}. Run: git fetch --unshallow"
        exact = missing if all(map(FULL_SHA.fullmatch, missing)) else []
        return f"This clone lacks {names}. Run: {shlex.join(['git', 'fetch', 'origin', *exact])}"


def _start_git(root: Path, git_dir: Path | None) -> tuple[Git | None, str]:
    """Git for the repository, or else what is missing and the remedy."""
    if not git_dir:
        return None, (
            f"{display(str(root))} is not in a git repository, so no commit can be blamed. "
            "Run whyred in the project's checkout, or pass --repo."
        )
    if not shutil.which("git"):
        return None, (
            "Git is not installed, so no commit can be blamed. Install it and put it on the PATH."
        )
    try:
        git = Git(root)
        if not git.resolve("HEAD"):
            git.run("rev-parse", "--git-dir")
    except GitError as error:
        remedy = "Try `git log` there."
        if "safe.directory" in str(error):
            trust = shlex.join(["git", "config", "--global", "--add", "safe.directory", str(root)])
            remedy = f"If you trust it, run: {trust}"
        return None, f"Git cannot read the repository ({display(str(error))}). {remedy}"
    return git, ""
