"""Where the repository, its settings and its store are."""

from __future__ import annotations

import os
from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from whyred_store.errors import WhyredError
from whyred_store.log.address import Store, store_at
from whyred_triage.checkout.location import locate
from whyred_triage.settings import Settings, load_settings


class Places(Struct, frozen=True):
    #: The folder that the user named or works in; it may lie inside the repository.
    repo: Path
    root: Path
    store: Store

    def settings(self) -> Settings:
        """The nearest settings, from `repo` up to the repository's root."""
        inside = [f for f in (self.repo, *self.repo.parents) if f.is_relative_to(self.root)]
        found = (load_settings(folder) for folder in inside or [self.repo])
        return next(filter(None, found), Settings())


def find_places(repo: Path | None, store: Store | None) -> Places:
    if repo is not None and not repo.is_dir():
        raise WhyredError(f"--repo {repo} is not a folder. Name the checkout of the code tested.")
    folder = (repo or Path.cwd()).resolve()
    location = locate(folder)
    store = store or store_at(os.environ.get("WHYRED_STORE") or _default_store(location.identity))
    if isinstance(store, Path) and store.is_file():
        raise WhyredError(f"The store {store} is a file, not a folder. Name another with --store.")
    return Places(folder, location.root, store.expanduser().absolute())


def _default_store(identity: str) -> Path:
    from platformdirs import user_data_path

    # The name is for people; the digest keeps namesakes apart.
    name = Path(identity.removesuffix(".git")).name or "store"
    digest = sha256(os.fsencode(identity)).hexdigest()[:12]
    return user_data_path("whyred", appauthor=False) / "stores" / f"{name}-{digest}"
