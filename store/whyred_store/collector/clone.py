"""A throwaway clone in which to try commits. It only reads the checkout and its `.git`."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from whyred_store import git
from whyred_store.collector import import_hook
from whyred_store.collector.lending import Loans
from whyred_store.errors import WhyredError

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_NO_PACKAGE = re.compile(r"(?:^|/)(?:tests?|testing|docs?|examples?|fixtures|vendor|scripts)/")
#: These tell git which repository to work on, as they do inside a hook.
_REPOSITORY = re.compile(r"GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX)")


@contextmanager
def cloned(checkout: Path) -> Iterator[Clone]:
    with TemporaryDirectory(prefix="whyred-prove-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        yield Clone(checkout, scratch / "clone" / checkout.name, scratch / "hook")


class Clone:
    def __init__(self, checkout: Path, root: Path, hook: Path) -> None:
        self.root, self._checkout, self._hook = root, checkout, hook
        _start(checkout, root)
        hook.mkdir()
        shutil.copy(import_hook.__file__, hook / "sitecustomize.py")
        listed = _names(checkout, "--others", "--directory")
        self._untracked = [path.removesuffix("/") for path in listed]
        marks = ("pyvenv.cfg", "conda-meta", "*/pyvenv.cfg")
        self._environments = [
            p for p in self._untracked if any(any((checkout / p).glob(m)) for m in marks)
        ]
        self._loans = Loans(checkout, root, self._untracked)
        self._lent: list[str] = []
        self._built: set[str] = set()
        self._files: list[str] = []

    def switch(self, commit: str) -> str:
        """Nothing of the commit before stays. Returns why something could not be lent, if so."""
        _switch(self._checkout, self.root, commit, self._lent)
        self._lent, differing = self._loans.renew(self._lent)
        self._files = _names(self.root)
        shutil.rmtree(
            self._hook / "bytecode" / self.root.relative_to(self.root.anchor), ignore_errors=True
        )
        places = {
            "checkout": str(self._checkout),
            "clone": str(self.root),
            "environments": self._environments,
            "packages": {Path(f).parent.name: str(self.root / f) for f in _packages(self._files)},
        }
        (self._hook / import_hook.PLACES).write_text(json.dumps(places))
        return differing

    def keep_what_was_built(self) -> None:
        self._built = self._strays()

    def tidy(self) -> None:
        """Undo what a trial wrote, unless git ignores it."""
        if strays := self._strays() - self._built:
            for path in strays:
                if not path.endswith("/"):  # a repository of its own
                    (self.root / path).unlink(missing_ok=True)
            _git(self.root, "checkout-index", "--all", "--quiet", may_fail=True)

    def spoil(self, is_wanted: Callable[[str], bool]) -> None:
        """Make these files unfit to load, until the next `switch`."""
        for file in (self.root / path for path in self._files if is_wanted(path)):
            if file.is_file() and not file.is_symlink():
                file.write_text(")(\n")

    def translate(self, text: str) -> str:
        """A path to something that git holds in the checkout leads to the clone instead."""
        # Its last part may be a link, as a virtual environment's `python` is.
        path = Path(os.path.realpath(Path(text).parent), Path(text).name)
        if not (Path(text).is_absolute() and path.is_relative_to(self._checkout)):
            return text
        inner = path.relative_to(self._checkout)
        is_untracked = any(map(inner.is_relative_to, self._untracked))
        return (
            text
            if is_untracked and not os.path.lexists(self.root / inner)
            else str(self.root / inner)
        )

    def command(self, words: Sequence[str], folder: Path) -> list[str]:
        """A program of the checkout's virtual environment is taken from there."""
        program, *arguments = map(self.translate, words)
        there = self._checkout / folder.relative_to(self.root) / program
        is_lent = Path(program).name != program and not (folder / program).exists()
        # Anything else that git lacks was built from the checkout's code.
        is_installed = (there.parent.parent / "pyvenv.cfg").is_file()
        return [str(there) if is_lent and is_installed else program, *arguments]

    def environ(self, *, for_setup: bool = False) -> dict[str, str]:
        variables = {
            name: os.pathsep.join(map(self.translate, value.split(os.pathsep)))
            for name, value in _without_repository().items()
        }

        def put_first(name: str, folder: Path) -> None:
            variables[name] = os.pathsep.join(filter(None, (str(folder), variables.get(name))))

        put_first("PYTHONPATH", self._hook)
        homes = [self.root] if "VIRTUAL_ENV" in variables else [self._checkout, self.root]
        for name in ("venv/bin", "venv/Scripts", ".venv/bin", ".venv/Scripts"):
            for folder in filter(Path.is_dir, (home / name for home in homes)):
                put_first("PATH", folder)
        if self._environments:  # or Python would write into the checkout
            variables["PYTHONPYCACHEPREFIX"] = str(self._hook / "bytecode")
        if for_setup:  # so that uv and Poetry make the clone an environment of its own
            variables.pop("VIRTUAL_ENV", None)
            variables[import_hook.IN_SETUP] = "1"
        # As in CI, Playwright then reuses no running server, and Jest writes no snapshot.
        return {"CI": "true", **variables, "PYTEST_XDIST_AUTO_NUM_WORKERS": "0"}

    def _strays(self) -> set[str]:
        lent = (f"--exclude=/{path}" for path in self._lent)
        return set(_names(self.root, "--others", "--modified", "--exclude-standard", *lent))


def _start(checkout: Path, root: Path) -> None:
    """`git clone --shared` would copy a shallow repository, and only its local branches."""
    source, head = _git(checkout, "rev-parse", "--git-common-dir", "HEAD").splitlines()
    theirs, ours = (checkout / source).resolve(), root / ".git"
    root.mkdir(parents=True, exist_ok=True)
    _git(root, "init", "--quiet", "--template=", *(["--object-format=sha256"] if head[40:] else []))
    (ours / "objects/info/alternates").write_bytes(os.fsencode(theirs / "objects") + b"\n")
    if (theirs / "shallow").is_file():
        shutil.copy(theirs / "shallow", ours)
    # Builds often take their version from the tags.
    tags = _git(checkout, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    (ours / "packed-refs").write_bytes(os.fsencode(tags))


def _switch(checkout: Path, root: Path, commit: str, kept: list[str]) -> None:
    _git(root, "checkout", "--quiet", "--force", "--detach", commit)
    _git(root, "clean", "-ffdxq", *(f"--exclude=/{path}" for path in kept))
    for entry in _names(root, "--stage") if (root / ".gitmodules").is_file() else ():
        facts, _, path = entry.partition("\t")
        if facts.startswith("160000") and (checkout / path / ".git").exists():
            if not (root / path / ".git").exists():
                _start(checkout / path, root / path)
            _switch(checkout / path, root / path, facts.split()[1], [])


def _packages(files: list[str]) -> Iterator[str]:
    """The `__init__.py` of each Python package that the repository itself would install."""
    projects = {Path(path).parent for path in files if Path(path).name in _PROJECT_FILES}
    homes = {home / inner for home in (Path(), *projects) for inner in ("", "src", "lib")}
    for path in files:
        is_package = path.endswith("/__init__.py") and not _NO_PACKAGE.search(path)
        home = Path(path).parent.parent if is_package else None
        if home and home in homes and (home / "__init__.py").as_posix() not in files:
            yield path


def _names(folder: Path, *options: str) -> list[str]:
    return _git(folder, "ls-files", "-z", *options).split("\0")[:-1]


def _without_repository() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not _REPOSITORY.fullmatch(name)}


def _git(folder: Path, *arguments: str, may_fail: bool = False) -> str:
    settings = [*git.CONFIG, f"core.hooksPath={os.devnull}", "gc.auto=0", "maintenance.auto=false"]
    options = (word for each in settings for word in ("-c", each))
    env = _without_repository() | git.ENVIRONMENT | {"GIT_LFS_SKIP_SMUDGE": "1"}
    try:
        return git.run(folder, *options, *arguments, env=env, detached=True)
    except git.GitError as error:
        if may_fail:
            return ""
        raise WhyredError(
            f"git {arguments[0]} failed in {folder}: {git.display(str(error))}. If the checkout is "
            "a partial clone, or a submodule lacks commits, fetch the rest and try again."
        ) from error
