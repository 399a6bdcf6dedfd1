"""A clone without the history says so, and what it says to run mends that."""

import shlex
import subprocess

import pytest

from findings_support import BUG
from nightly import whyred
from whyred_store.log.schema import Event
from whyred_store.log.writer import writing


@pytest.mark.parametrize("option", ["--depth=1", "--filter=tree:0"])
def test_no_bug_is_passed_over_in_silence(story, option):
    story.break_()
    story.touch_docs()
    story.night(price=BUG)
    story.load()
    clone = story.folder / "clone"
    story.repo.git("config", "uploadpack.allowFilter", "true")
    story.repo.git("clone", "-q", option, story.repo.path.as_uri(), str(clone))

    thin = whyred("findings", "list", "--repo", clone, cwd=story.folder)
    assert ("Some bugs may not be listed" in thin.stderr, "F-" in thin.stdout) == (True, False)
    remedy = thin.stderr.partition("Run: ")[2].strip()
    found = story.judge(repo=clone)
    assert found.why.endswith(f"Run: {remedy}.")
    assert "outside" not in found.next_steps[0].text

    subprocess.run(shlex.split(remedy), cwd=clone, check=True, capture_output=True)
    whole = whyred("findings", "list", "--repo", clone, cwd=story.folder)
    assert (whole.stderr, "F-" in whole.stdout) == ("", True)


@pytest.mark.parametrize("is_red", [True, False])
def test_no_repository_is_told_once_beside_any_other_warning(story, is_red):
    story.night(price=BUG if is_red else None)
    story.load()
    with writing(story.store) as writer:
        writer.add_events([Event(story.now, "finding.marked", {})])
    (story.folder / "plain").mkdir()
    told = whyred("findings", "list", "--repo", "plain", cwd=story.folder).stderr
    assert (told.count("warning:"), told.count("is not in a git repository")) == (2, 1)
