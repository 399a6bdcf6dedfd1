"""The options that several commands share."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whyred.piped import with_standard_input
from whyred_store import refs
from whyred_store.errors import WhyredError
from whyred_store.log.address import Store, store_at

if TYPE_CHECKING:
    from whyred_store.ingest import Grouping
    from whyred_store.ingest.supplements import SupplementFile
    from whyred_store.records import RunFacts
    from whyred_triage.places import Places
    from whyred_triage.workspace import Workspace

Command = Callable[..., None]
_PATH = click.Path(path_type=Path, readable=False)
_STORE_HELP = "The history: a folder, or s3://BUCKET/PREFIX. [env: WHYRED_STORE]"
_PERCENT = click.FloatRange(0, 100)
#: Each flag that states a fact of a run: its field in run.json, its type and its help.
_FACTS: dict[str, tuple[str, Any, str]] = {
    "run-id": ("id", str, "The run's id."),
    "attempt": ("attempt", click.IntRange(1, 1_000_000), "Which attempt at that run."),
    "commit": ("commit", str, "The commit tested: its SHA, or a name such as HEAD."),
    "branch": ("branch", str, "The branch; among stored runs, the one to choose."),
    "suite": ("suite", str, "The suite; among stored runs, the one to choose."),
    "variant": ("variant", str, "The matrix leg: OS, browser, project."),
    "started-at": ("started_at", str, "When it started, such as 2026-11-26T02:00Z."),
    "shards": ("shards", click.IntRange(1, 1_000_000), "How many shards should report."),
    "shard": ("shard", str, "Which of them this is, so that none counts twice."),
    "url": ("url", str, "The run's CI page."),
    "os": ("os", str, "The runner's operating system."),
    "runner": ("runner", str, "The runner's name or kind."),
    "labels": ("labels", str, "The runner's labels, with commas between."),
    "image": ("image", str, "The image that it ran in."),
    "base-build": ("base_build", str, "The build that the image is based on."),
    "cpu-percent": ("cpu_percent", _PERCENT, "The runner's CPU load."),
    "memory-percent": ("memory_percent", _PERCENT, "The runner's memory use."),
}


@dataclass(frozen=True)
class Inputs:
    """What a command was told to read, and where."""

    paths: tuple[Path, ...] = ()
    repo: Path | None = None
    store: Store | None = None
    #: Facts of the run, by their fields in run.json.
    stated: dict[str, Any] = field(default_factory=dict)
    group: Grouping = "auto"
    packages: tuple[Path, ...] = ()
    coverage: tuple[Path, ...] = ()
    base: str | None = None

    @property
    def suite(self) -> str | None:
        return self.stated.get("suite")

    @property
    def branch(self) -> str | None:
        branch = self.stated.get("branch")
        return branch and (refs.branch_name(branch) or branch)

    def places(self) -> Places:
        from whyred_triage.places import find_places

        return find_places(self.repo, self.store)

    def facts(self) -> RunFacts:
        from whyred_store.records import RunFacts

        if not self.stated:
            return RunFacts()
        from whyred_store.ingest.facts import from_flags

        commit = self.stated.get("commit", "").strip()
        if not commit or refs.sha(commit):
            return from_flags(self.stated)
        return from_flags(self.stated | {"commit": self._resolve(commit)})

    def supplements(self) -> tuple[SupplementFile, ...]:
        if not self.packages and not self.coverage:
            return ()
        from whyred_store.ingest.supplements import named

        return named(self.packages, self.coverage)

    def _resolve(self, name: str) -> str:
        """Kept as typed, a name such as HEAD would make every night one commit."""
        from whyred_triage.checkout.checkout import Checkout

        places = self.places()
        with closing(Checkout(places.repo, places.settings())) as checkout:
            if commit := checkout.resolve(name):
                return commit
        raise WhyredError(f"--commit {name} is no commit of {places.root}. Give its SHA.")

    def _flags(self) -> list[str]:
        flags = {f"--{flag}": self.stated.get(name) for flag, (name, _, _) in _FACTS.items()}
        flags["--group"] = None if self.group == "auto" else self.group
        return [str(word) for pair in flags.items() if pair[1] is not None for word in pair]

    def open(self, on_step: Callable[[str], None] = lambda step: None) -> Workspace:
        from whyred_triage.workspace import ReadOptions, Workspace

        options = ReadOptions(
            facts=self.facts(),
            group=self.group,
            supplements=self.supplements(),
            environ=os.environ,
            parallel=True,
            flags=self._flags(),
            on_step=on_step,
        )
        return Workspace(
            self.paths, repo=self.repo, store=self.store, base=self.base, _options=options
        )


def with_places(command: Command) -> Command:
    """Adds --repo and --store, and passes all shared options on as one `inputs` argument."""

    @click.option("--repo", type=_PATH, metavar="DIR", help="The checkout. [default: around here]")
    @click.option("--store", type=store_at, metavar="DIR", help=_STORE_HELP)
    @wraps(command)
    def gathered(repo: Path | None, store: Store | None, **rest: Any) -> None:
        flags = {name: rest.pop(f"fact_{name}", None) for name, _, _ in _FACTS.values()}
        stated = {name: value for name, value in flags.items() if value is not None}
        paths, group = rest.pop("paths", None), rest.pop("group", "auto")
        paths = () if paths is None else with_standard_input(paths)
        files = rest.pop("packages_files", ()), rest.pop("coverage_files", ())
        base = rest.pop("base", None)
        command(inputs=Inputs(paths, repo, store, stated, group, *files, base), **rest)

    return gathered


def fact_options(*flags: str) -> Callable[[Command], Command]:
    """Adds these flags for a run's facts, or with none named all. Goes above `with_places`."""

    def add(command: Command) -> Command:
        for flag in reversed(flags or tuple(_FACTS)):
            name, kind, text = _FACTS[flag]
            metavar = "TEXT" if kind is str else "N"
            option = click.option(
                f"--{flag}", f"fact_{name}", type=kind, metavar=metavar, help=text
            )
            command = option(command)
        return command

    return add


def with_reports(command: Command) -> Command:
    """Adds PATH..., the flags that describe them, --repo and --store."""
    group = click.option(
        "--group",
        type=click.Choice(["auto", "one", "file", "folder"]),
        default="auto",
        help="What makes a run: all the reports, each file, or each folder.",
    )
    paths = click.argument("paths", nargs=-1, type=_PATH, metavar="[PATH]...")
    packages = _files_option("packages", "The newest run's packages, such as from pip freeze.")
    coverage = _files_option("coverage", "Its per-test coverage: coverage.py's, or LCOV.")

    def add(inner: Command) -> Command:
        return group(packages(coverage(fact_options()(inner))))

    return paths(_after(with_places(command), add))


def _files_option(name: str, text: str) -> Callable[[Command], Command]:
    flag = f"--{name}"
    return click.option(flag, f"{name}_files", type=_PATH, multiple=True, metavar="FILE", help=text)


def _after(command: Command, add: Callable[[Command], Command]) -> Command:
    """Lists the added options last in the help: they are many, and seldom needed."""
    own = vars(command).pop("__click_params__")
    command = add(command)
    vars(command)["__click_params__"] += own
    return command


def format_option(*formats: str) -> Callable[[Command], Command]:
    choices = formats or ("table", "markdown", "json")
    kind = click.Choice(choices, case_sensitive=False)
    return click.option("--format", "form", type=kind, default=choices[0], show_default=True)


run_option = click.option(
    "--run", "run_id", metavar="ID", help="Judge this run, counting later re-runs of its commit."
)
base_option = click.option(
    "--base",
    metavar="PATH_OR_REF",
    help="Compare with these reports, or this branch, commit or run. [default: the merge base]",
)
by_option = click.option(
    "--by", default="", metavar="NAME", help="Who did it. [default: git's user]"
)
