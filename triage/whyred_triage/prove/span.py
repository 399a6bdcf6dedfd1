"""The commits between a test's last green and the run being judged, and the hunch about them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from whyred_store.errors import WhyredError
from whyred_store.git import display
from whyred_store.runs import Run
from whyred_triage.checkout.checkout import Checkout
from whyred_triage.checkout.commits import Commit
from whyred_triage.checkout.paths import basename
from whyred_triage.checkout.testfile import bare_name
from whyred_triage.judgement import Judgement
from whyred_triage.proofs import Culprit
from whyred_triage.prove.odds import Hunch, Range

#: Where no green run is known, the search goes back so many commits of the branch itself.
_FURTHEST_BACK = 100
#: The files that say what to install, for runners that use whatever is installed already.
_PINS = re.compile(
    r"(?:.*requirements|constraints).*\.(?:txt|in)|pyproject\.toml|setup\.(?:py|cfg)"
    r"|(?:poetry|uv|pdm|Pipfile|Gemfile)\.lock|environment\.ya?ml"
)


class Span(Range):
    """Raises `WhyredError` if the checkout lacks any of it."""

    def __init__(self, failure: Judgement, run: Run, checkout: Checkout, good: str = "") -> None:
        self._checkout = checkout
        if not run.commit and not checkout.problem:
            raise WhyredError(
                f"Run {run.label} names no commit. Give its report alone, with --commit SHA, or "
                "with --commit HEAD if that is what it tested."
            )
        if run.tree:
            raise WhyredError(
                f"Run {run.label} had uncommitted changes, so no commit holds its code. Commit "
                "them, and run the tests again with `whyred collect`."
            )
        passed = failure.last_green.commit if failure.last_green else ""
        green = good or passed
        if problem := checkout.why_unknown(run.commit, *filter(None, [green])):
            raise WhyredError(problem)
        red = checkout.resolve(run.commit)
        start = checkout.fork_point(green, red) if green else self._oldest_with(failure, red)
        stretch = checkout.stretch(start, red)
        if not start or stretch.gap:
            unrelated = "Git knows of no commit that its last green and this run share."
            raise WhyredError(f"{stretch.gap or unrelated} Or name a nearer start with --good.")
        self._commits = {commit.sha: commit for commit in reversed(stretch.commits)}
        super().__init__(start, {sha: commit.parents for sha, commit in self._commits.items()})
        #: A run passed at `green`. What `--good` names may be a guess.
        self.is_vouched = start == checkout.resolve(passed)
        self.hunch = _hunch(failure, self.commits)
        idle = {suspect.commit for suspect in failure.suspects if not suspect.used}
        #: Those that may have changed which packages are installed, the newest first.
        self.repinning = [c.sha for c in stretch.commits if c.sha not in idle and _pins(c)]

    def subject(self, sha: str) -> str:
        commit = self._commits.get(sha) or self._checkout.commit(sha)
        return display(commit.message) if commit else ""

    def culprit(self, sha: str) -> Culprit:
        commit = self._commits[sha]
        files = tuple(display(edit.path) for edit in commit.edits[:20])
        return Culprit(sha, display(commit.author), self.subject(sha), commit.at, files)

    def _oldest_with(self, failure: Judgement, red: str) -> str:
        """No commit from before the test was written can say anything of it."""
        name, oldest = bare_name(failure.case), red

        def mentions(sha: str) -> bool | None:
            text = self._checkout.project(sha).tree.text(failure.file)
            return None if text is None else name in text

        now = mentions(red)
        for sha in self._checkout.first_parents(red, _FURTHEST_BACK):
            if mentions(sha) not in (now, True):
                break
            oldest = sha
        return oldest


def _hunch(failure: Judgement, commits: Sequence[str]) -> Hunch:
    has_flaked = any(point.flip or point.outcome == "retried" for point in failure.history)
    has_flaked |= failure.verdict in ("flaky-known", "flaky-pre-incident")
    if not (
        failure.last_green and failure.last_green.commit
    ):  # whatever broke it is more likely to be recent
        weights = {sha: 1 / age for age, sha in enumerate(reversed(commits), 1)}
        total = sum(weights.values())
        return Hunch({sha: weight / total for sha, weight in weights.items()}, "", has_flaked)
    shares = {suspect.commit: suspect.share for suspect in failure.suspects}
    return Hunch(shares, failure.culprit.commit if failure.culprit else "", has_flaked)


def _pins(commit: Commit) -> bool:
    paths = (edit.path for edit in commit.edits)
    return any(_PINS.fullmatch(basename(path)) or "requirements/" in path for path in paths)
