import shutil

import pytest
from platformdirs import user_cache_path

from findings_support import BUG
from repos import Repo
from whyred_triage import Workspace
from whyred_triage.workspace import ReadOptions


def listing(story, *, save=True, repo=None):
    """The runs that had to be judged, and the findings' sizes."""
    story.load()
    steps = []
    options = ReadOptions(on_step=steps.append)
    with Workspace(repo=repo or story.repo.path, store=story.store, _options=options) as workspace:
        findings = workspace.findings()
        sizes = [len(each.observations) for each in findings]
        if save:
            findings.save_cache()
    return [step.split()[-1] for step in steps if step.startswith("Judging")], sizes


def test_only_new_runs_are_judged(story, bug):
    assert listing(story) == (["n009"], [1])
    assert listing(story) == ([], [1])
    story.rerun(price=BUG)
    assert listing(story) == (["n010"], [2])


def test_reading_alone_keeps_no_judged_run(story, bug):
    listing(story, save=False)
    assert not (user_cache_path("whyred") / "findings").exists()


def test_an_earlier_run_or_other_settings_have_it_judged_again(story, bug):
    listing(story)
    story.night(hours=-30)
    assert listing(story)[0] == ["n009"]
    story.repo.write({"whyred.toml": "history_days = 300"})
    assert listing(story) == (["n009"], [])


def test_fetching_the_missing_commits_has_it_judged_again(story, bug, tmp_path):
    clone = Repo(tmp_path / "clone")
    assert listing(story, repo=clone.path) == (["n009"], [])
    clone.git("fetch", "-q", str(story.repo.path), "main")
    assert listing(story, repo=clone.path) == (["n009"], [1])


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:40] + b[41:]])
def test_a_damaged_cache_is_ignored(story, bug, damage):
    listing(story)
    [file] = (user_cache_path("whyred") / "findings").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert listing(story) == (["n009"], [1])
    assert listing(story) == ([], [1])


def test_a_cache_that_cannot_be_written_is_ignored(story, bug):
    folder = user_cache_path("whyred")
    shutil.rmtree(folder, ignore_errors=True)
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.write_text("a file where the folder should be")
    assert listing(story) == listing(story) == (["n009"], [1])
