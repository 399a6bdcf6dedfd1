"""The one process that reads a repository's objects."""

import gc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from repos import Repo
from whyred_store.git import Git, GitError

CONTENTS = [b"", b"\n", b"no newline", b"a missing\n", b"\0\xff\r\n" * 100_000]


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit("Start", {str(name): content for name, content in enumerate(CONTENTS)})
    return repo


def readers(repo):
    alive = (each for each in psutil.Process().children() if each.status() != psutil.STATUS_ZOMBIE)
    return [each for each in alive if each.cwd() == str(repo.path)]


def test_every_thread_gets_its_own_object_byte_for_byte(repo):
    blobs = [repo.git("rev-parse", f"HEAD:{name}") for name in range(len(CONTENTS))]
    with closing(Git(repo.path)) as git, ThreadPoolExecutor(4) as threads:
        assert list(threads.map(git.read, [*blobs, "f" * 40] * 10)) == [*CONTENTS, None] * 10
        assert len(readers(repo)) == 1


def test_a_process_that_has_ended_is_replaced(repo):
    head = repo.head
    with closing(Git(repo.path)) as git:
        commit = git.read(head)
        [reader] = readers(repo)
        reader.kill()
        assert (git.read(head), git.read(head)) == (None, commit)


def test_the_process_ends_when_closed_or_dropped(repo):
    closed, dropped = Git(repo.path), Git(repo.path)
    assert closed.resolve("HEAD") == dropped.resolve("HEAD") == repo.head
    started = readers(repo)
    closed.close()
    del dropped
    gc.collect()
    assert [each.is_running() for each in started] == [False, False]


def test_without_the_program_there_is_no_answer(repo, monkeypatch):
    monkeypatch.setenv("PATH", "")
    git = Git(repo.path)
    assert (git.resolve("HEAD"), git.ask("rev-parse", "HEAD")) == ("", "")
    with pytest.raises(GitError, match="No such file"):
        git.run("rev-parse", "HEAD")
