"""Starting git. GitPython is imported only once a `Git` is made."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from threading import Lock

from whyred_store.text import clean, redact

USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")
ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_TERMINAL_PROMPT": "0",
}
CONFIG = [
    "core.fsmonitor=false",
    "core.quotePath=false",
    "log.showSignature=false",
    "log.showRoot=true",
    "log.follow=false",
    "protocol.allow=never",
]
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
    done = subprocess.run(
        ["git", *arguments],
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        start_new_session=detached,
    )
    if done.returncode:
        raise GitError(decode(done.stderr).strip())
    return os.fsdecode(done.stdout)


class Git:
    """Read-only, offline, and deaf to the repository's own hooks."""

    def __init__(self, root: Path) -> None:
        from git.cmd import Git as Program

        self._program = Program(root)
        self._program.update_environment(**ENVIRONMENT)
        self._program.set_persistent_git_options(c=CONFIG)
        self._lock = Lock()  # one `cat-file` process serves every thread
        self.resolve = cache(self._resolve)

    def run(self, command: str, *arguments: str) -> str:
        status, output, complaint = getattr(self._program, command)(
            *arguments, with_extended_output=True, with_exceptions=False, stdout_as_string=False
        )
        if status:
            raise GitError(complaint)
        return decode(output)

    def ask(self, command: str, *arguments: str) -> str:
        """As `run`, where a refusal means that there is no answer."""
        try:
            return self.run(command, *arguments)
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
            self._program.clear_cache()

    def _object(self, name: str) -> tuple[str, bytes] | None:
        with self._lock:
            try:
                sha, _, _, data = self._program.get_object_data(name)
            except (ValueError, OSError) as error:
                # In a partial clone, asking for an absent object ends the process.
                if "missing" not in str(error):
                    self._program.clear_cache()
                return None
        return sha.decode() if isinstance(sha, bytes) else sha, data
