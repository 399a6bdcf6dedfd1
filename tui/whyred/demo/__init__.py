"""The demo: a fortnight of pytest runs on an invented bike-share service, and its repository."""

import os
import shutil
from importlib.resources import files
from pathlib import Path
from zipfile import ZipFile

from whyred_store.errors import WhyredError
from whyred_store.git import GitError, run


def lay_out(folder: Path) -> None:
    """Leave the reports in `folder/runs` and a clone, on main, in `folder/repo`."""
    if not shutil.which("git"):
        raise WhyredError(
            "The demo needs git, which is not on the PATH. Install git and try again."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise WhyredError(f"{folder} is not empty. Name a new or empty folder for the demo.")
        with (files(__name__) / "fortnight.zip").open("rb") as packed, ZipFile(packed) as archive:
            archive.extractall(folder)
    except OSError as error:
        raise WhyredError(
            f"Cannot write the demo to {folder}: {error.strerror}. Name a new or empty folder."
        ) from error
    # Inside a git hook, GIT_DIR and its kin would point git at the user's own repository.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    options = ("--quiet", "--origin=origin", "--branch=main")
    try:
        run(folder, "clone", *options, "repo.bundle", "repo", env=env)
        run(folder / "repo", "remote", "remove", "origin", env=env)
    except GitError as error:
        raise WhyredError(
            f"git could not set up the demo in {folder}: {error}\n"
            "Mend that, empty the folder and try again."
        ) from error
    (folder / "repo.bundle").unlink()
