"""What both services' jobs do: bring the history up to date, and judge their own run."""

import os
import shlex
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

_NOT_GREEN = "needs-you,hand-off,can-wait,incomplete"
_UNJUDGED = "**whyred could not judge this run.** The job's log says why.\n"


def setting(name: str) -> str:
    return os.environ.get(f"WHYRED_{name}", "").strip()


def listed(name: str) -> list[str]:
    return [line.strip() for line in setting(name).splitlines() if line.strip()]


@dataclass(frozen=True, kw_only=True)
class Job:
    #: The service and its flags, for `whyred pull`. Empty if there is no token.
    pull: list[str]
    suite: list[str]
    #: What to judge in place of the pulled run.
    reports: list[str]
    default_branch: str
    #: A request's target, or else the branch that ran.
    branch: str
    is_request: bool
    #: Such a job has no secrets, and no business in the shared history.
    is_outsider: bool
    cache: Path


@dataclass(frozen=True)
class Judged:
    #: The job's exit status.
    status: int
    brief: str
    full: str = ""
    is_green: bool = False


class Judging:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.store = (not job.is_outsider and setting("STORE")) or str(job.cache)
        self._notes: list[str] = []

    @property
    def is_cached(self) -> bool:
        return self.store == str(self._job.cache) and self._job.cache.is_dir()

    def judge(self) -> Judged:
        job = self._job
        # A CI checkout does not record which branch is the default.
        with suppress(OSError):
            command = ["git", "remote", "set-head", "origin", "--", job.default_branch]
            subprocess.run(command, capture_output=True, check=False)
        # An earlier attempt may be in the store, and must not pass for this one.
        if not self._gather():
            return Judged(2, _UNJUDGED)
        is_default = job.branch == job.default_branch and not job.is_request
        gate = setting("FAIL_ON") or ("needs-you" if is_default else "new")
        status, brief = self.classify("brief", *(() if gate == "never" else ("--fail-on", gate)))
        if status not in (0, 1) or not brief:
            return Judged(2, _UNJUDGED)
        trouble, full = self.classify("markdown", "--fail-on", _NOT_GREEN)
        return Judged(status, "\n".join([brief, *self._notes]), full, is_green=not trouble)

    def classify(self, form: str, *flags: str) -> tuple[int, str]:
        job = self._job
        which = ["--", *job.reports] if job.reports else ["--this-run"]
        if job.is_request and job.branch != job.default_branch:
            flags += (f"--base=origin/{job.branch}",)
        # A file, since whyred alters what it takes for a job's log.
        with TemporaryFile() as file:
            status = self._whyred("classify", "--format", form, *flags, *which, out=file.fileno())
            file.seek(0)
            return status, file.read().decode()

    def _gather(self) -> bool:
        job = self._job
        is_stored = self._store_this_run()
        if not is_stored and self.store != str(job.cache):
            self.store = str(job.cache)
            self._notes.append("The store could not be used, so the history may be shorter.\n")
            is_stored = self._store_this_run()
        if not job.pull:
            self._notes.append("The job has no token, so it pulled no past runs.\n")
        elif is_stored:
            days = setting("DAYS") or "14"
            branches = dict.fromkeys([job.branch, job.default_branch])
            if sum(self._pull("--days", days, f"--branch={each}") for each in branches):
                self._notes.append("Some past runs could not be pulled. The job's log says why.\n")
        return is_stored

    def _store_this_run(self) -> bool:
        """Before most of the past, which can use up the rate limit."""
        job = self._job
        if job.reports:
            return not self._whyred("import", "--", *job.reports)
        # A run that lost some matrix legs needs a fuller one to name the rest.
        if not Path(self.store, "segments").is_dir():
            self._pull("--days", "2", f"--branch={job.branch}")
        return not self._pull("--days", "0", "--this-run")

    def _pull(self, *flags: str) -> int:
        artifacts = (f"--artifact={glob}" for glob in listed("ARTIFACTS"))
        return self._whyred("pull", *self._job.pull, *artifacts, *flags)

    def _whyred(self, *words: str, out: int | None = None) -> int:
        at = words.index("--") if "--" in words else len(words)
        words = (*words[:at], *self._job.suite, *words[at:])
        # A branch's name is a stranger's text, and GitHub's runner obeys `##[` anywhere.
        print("$ whyred", shlex.join(words).replace("##[", "# #["), flush=True)
        command = [sys.executable, "-I", "-m", "whyred", *words]
        environ = os.environ | {"WHYRED_STORE": self.store}
        return subprocess.call(command, env=environ, stdin=subprocess.DEVNULL, stdout=out)
