"""Starting git."""

from __future__ import annotations

import os
import re
import subprocess
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from subprocess import DEVNULL, PIPE
from threading import Lock

from whyred_store.text import clean, redact

USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")
ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
CONFIG = [
    "core.fsmonitor=false",
    "core.quotePath=false",
    "log.showSignature=false",
    "log.showRoot=true",
    "log.follow=false",
    "protocol.allow=never",
]
_FLAGS = tuple(word for setting in CONFIG for word in ("-c", setting))
#: For every command that compares files.
PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--encoding=UTF-8")
REVISION = re.compile(r"\w[\w./+@~^-]{0,250}", re.ASCII)


class GitError(Exception):
    """Git refused a command. The text is its complaint."""


def decode(data: bytes) -> str:
    return data.decode(errors="replace")


@lru_cache(8192)
def display(text: str) -> str:
    """One line from git, safe to show."""
    return redact(clean(text.strip().partition("\n")[0][:1000]))


def run(
    folder: Path, *arguments: str, env: Mapping[str, str] | None = None, detached: bool = False
) -> str:
    """One command, with no flags but the caller's. Ctrl-C does not reach a `detached` one."""
    return os.fsdecode(_output(folder, arguments, env, detached))


def _output(
    folder: Path, arguments: Sequence[str], env: Mapping[str, str] | None, detached: bool = False
) -> bytes:
    done = subprocess.run(
        ["git", *arguments],
        cwd=folder,
        env=env,
        stdin=DEVNULL,
        capture_output=True,
        start_new_session=detached,
    )
    if done.returncode:
        raise GitError(decode(done.stderr).strip())
    return done.stdout


class Git:
    """Read-only, offline, and deaf to the repository's own hooks."""

    def __init__(self, root: Path) -> None:
        self._root, self._env = root, os.environ | ENVIRONMENT
        self._objects: _Objects | None = None
        self._lock = Lock()  # one `cat-file` process serves every thread
        self.resolve = cache(self._resolve)

    def run(self, *arguments: str) -> str:
        try:
            return decode(_output(self._root, (*_FLAGS, *arguments), self._env)).removesuffix("\n")
        except OSError as error:
            raise GitError(error.strerror) from error

    def ask(self, *arguments: str) -> str:
        """As `run`, where a refusal means that there is no answer."""
        try:
            return self.run(*arguments)
        except GitError:
            return ""

    def read(self, sha: str) -> bytes | None:
        found = self._object(sha)
        return found[1] if found else None

    def _resolve(self, revision: str) -> str:
        name = revision.strip()
        found = self._object(f"{name}^{{commit}}") if REVISION.fullmatch(name) else None
        return found[0] if found else ""

    def close(self) -> None:
        with self._lock:
            self._objects = None

    def _object(self, name: str) -> tuple[str, bytes] | None:
        # Held only while it is sound: in a partial clone, asking for an absent object ends it.
        with self._lock, suppress(OSError, EOFError):
            objects, self._objects = self._objects or _Objects(self._root, self._env), None
            found = objects.get(name)
            self._objects = objects
            return found
        return None


class _Objects:
    """A `git cat-file` process, which ends once nothing refers to this."""

    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        command = ["git", *_FLAGS, "cat-file", "--batch"]
        process = subprocess.Popen(
            command, cwd=root, env=env, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
        )
        assert process.stdin
        assert process.stdout
        self._questions, self._answers = process.stdin, process.stdout
        weakref.finalize(self, _end, process)

    def get(self, name: str) -> tuple[str, bytes] | None:
        """Its SHA and content."""
        os.write(self._questions.fileno(), f"{name}\n".encode())
        header = self._answers.readline().split()
        if len(header) == 2:  # the name, and why it names no object
            return None
        if header:
            sha, _, size = header
            content = self._answers.read(int(size))
            if self._answers.read(1):
                return sha.decode(), content
        raise EOFError


def _end(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()
