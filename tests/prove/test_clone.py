"""The clone runs its own commit's code, and borrows only what fits that commit."""

import subprocess
import sys
import sysconfig
import venv

import pytest

from repos import Repo
from whyred_store.collector.clone import cloned

FINDER = """
import importlib.util, sys
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {!r}) if name == "till" else None
sys.meta_path.append(Finder)
"""


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "shop")


@pytest.mark.parametrize("how", ["path file", "finder", "copy", "variable"])
def test_python_loads_the_clone_however_the_checkout_is_installed(repo, monkeypatch, how):
    source = "src/shop/__init__.py" if how == "copy" else "code/till.py"
    old = repo.commit("Start", {source: "AGE = 'old'\n", ".gitignore": ".venv\n"})
    repo.commit("Later", {source: "AGE = 'new'\n"})
    venv.create(repo.path / ".venv", symlinks=True)
    site = sysconfig.get_path("purelib", vars={"base": ".venv"})
    repo.write(
        {
            "path file": {f"{site}/shop.pth": f"{repo.path / 'code'}\n"},
            "finder": {
                f"{site}/shop.pth": "import finder\n",
                f"{site}/finder.py": FINDER.format(str(repo.path / source)),
            },
            "copy": {f"{site}/shop/__init__.py": "AGE = 'new'\n"},
            "variable": {},
        }[how]
        | {f"{site}/other.py": "", f"{site}/sitecustomize.py": "print('customized')\n"}
    )
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(repo.path / "code") if how == "variable" else "")
    name = "shop" if how == "copy" else "till"
    with cloned(repo.path) as clone:
        clone.switch(old)
        for program in ("python", ".venv/bin/python", str(repo.path / ".venv/bin/python")):
            words = [program, "-c", f"import other, {name}; print({name}.AGE)"]
            words = clone.command(words, clone.root)
            said = subprocess.check_output(words, cwd=clone.root, env=clone.environ(), text=True)
            assert said.split() == ["customized", "old"]


def test_an_edit_of_the_same_size_leaves_no_stale_bytecode(repo):
    commits = [repo.commit("Set", {"value.py": f"print({n})\n"}) for n in range(3)]
    with cloned(repo.path) as clone:
        for number, commit in enumerate(commits):
            clone.switch(commit)
            words = [sys.executable, "-c", "import value"]
            assert int(subprocess.check_output(words, cwd=clone.root)) == number


def test_what_a_trial_wrote_is_undone_and_what_was_built_stays(repo):
    commit = repo.commit("Start", {"a.txt": "a", "b.txt": "b"})
    with cloned(repo.path) as clone:
        clone.switch(commit)
        (clone.root / "built").write_text("built")
        clone.keep_what_was_built()
        (clone.root / "a.txt").write_text("changed")
        (clone.root / "b.txt").unlink()
        (clone.root / "litter").touch()
        clone.tidy()
        files = {path.name: path.read_text() for path in clone.root.iterdir() if path.is_file()}
    assert files == {"a.txt": "a", "b.txt": "b", "built": "built"}


def test_node_modules_are_lent_while_the_same_packages_are_asked_for(repo):
    manifest = '{"version": "%s", "dependencies": {"left": "%s"}}'
    files = {".gitignore": "node_modules\n", "package-lock.json": "{}", "own/index.js": "1"}
    other = repo.commit("Start", files | {"package.json": manifest % (1, 1)})
    same = repo.commit("Bump left", {"package.json": manifest % (1, 2), "own/index.js": "2"})
    repo.commit("Release", {"package.json": manifest % (2, 2), "own/index.js": "3"})
    repo.write({"node_modules/left/index.js": "left"})
    (repo.path / "node_modules/own").symlink_to(repo.path / "own")
    with cloned(repo.path) as clone:
        modules = clone.root / "node_modules"
        for _ in range(2):
            assert clone.switch(same) == ""
            assert (modules / "own/index.js").read_text() == "2"
            (modules / "left/index.js").write_text("written by a trial")
            assert "--setup 'npm ci'" in clone.switch(other)
            assert not modules.exists()
    assert (repo.path / "node_modules/left/index.js").read_text() == "left"


def test_python_does_not_load_what_was_built_in_the_checkout(repo, monkeypatch):
    commit = repo.commit("Start", {".gitignore": "built\n"})
    repo.write({"built/schema.py": ""})
    monkeypatch.setenv("PYTHONPATH", str(repo.path / "built"))
    with cloned(repo.path) as clone:
        clone.switch(commit)
        words = [sys.executable, "-c", "import schema"]
        done = subprocess.run(words, cwd=clone.root, env=clone.environ(), capture_output=True)
    assert b"No module named 'schema'" in done.stderr
