"""Shell commands for a person to paste. Every word that comes from a report is quoted."""

from __future__ import annotations

import re
import shlex
from pathlib import PurePosixPath

from whyred_store.records import Case
from whyred_store.runners import BY_NAME, UNKNOWN, literal, runner_of_rerun, title_pattern
from whyred_triage.languages import language_of


def rerun_words(case: Case, runner: str, file: str, *, whole_file: bool = False) -> list[str]:
    """The command that runs only this test, from the repository's root; empty if unknown."""
    file = file or case.file
    file = f"./{file}" if file.startswith("-") else file
    runner = runner or language_of(PurePosixPath(file).suffix[1:]).runner
    template = re.sub(r"\[(.*?)\]", "" if whole_file else r"\1", BY_NAME.get(runner, UNKNOWN).rerun)
    module = file or _python_file(case)
    parts = {
        "file": file,
        "file_pattern": _file_pattern(file),
        "variant": case.variant,
        "projects": _projects(case.variant, file),
        "classname": case.classname,
        "name": case.name,
        "title": title_pattern(case.name),
        "method": re.split(r"[(\[]", case.name)[0].strip(),
        "node": module if whole_file else node_id(case, module),
        "steps": "/".join(f"^{literal(step)}$" for step in case.name.split("/")),
        "package": _operand(case.classname or case.name),
    }
    empty = {name for name, value in parts.items() if not value}
    words = ((word, set(re.findall(r"{(\w+)}", word))) for word in template.split())
    return [word.format_map(parts) for word, names in words if not names or names - empty]


def node_id(case: Case, file: str) -> str:
    """`path::Class::name`, as pytest and the quarantine list spell a test."""
    if not file:
        return f"{case.classname}::{case.name}".removeprefix("::")
    classes: list[str] = []
    if file.endswith(".py"):
        parts, stem = case.classname.split("."), PurePosixPath(file).stem
        if stem in parts:
            classes = parts[len(parts) - parts[::-1].index(stem) :]
    return "::".join([file, *classes, case.name])


def bisect(red: str, green: str, rerun: list[str]) -> str:
    start = shlex.join(["git", "bisect", "start", _operand(red[:12]), _operand(green[:12])])
    # Other runners exit 0 where the test is missing, and git would call that commit good.
    can_judge = runner_of_rerun(rerun).fails_on_no_match
    return f"{start} && git bisect run {shlex.join(rerun)}" if can_judge else start


def collect(rerun: list[str], runs: int) -> str:
    return shlex.join(["whyred", "collect", "--runs", str(runs), "--", *rerun]) if rerun else ""


def _file_pattern(file: str) -> str:
    return ".".join(map(literal, file.split(".")))  # a dot matches itself


def _projects(variant: str, file: str) -> str:
    """Matches the start of a Playwright title: the project, or the file if there is none.

    A variant is a leg, a project or both, and either may hold spaces. So any of its endings may be
    the project, and `--project` would refuse those that are not.
    """
    words = variant.split()
    endings = "".join(f"{literal(' '.join(words[start:]))} |" for start in range(len(words)))
    name = _file_pattern(PurePosixPath(file).name) or r"\.[cm]?[jt]s"
    return rf"^ *({endings}\S*{name}).*" if words else ""


def _python_file(case: Case) -> str:
    parts = (case.classname or case.name).split(".")
    # Classes are capitalised and modules are not, by near-universal habit.
    while len(parts) > 1 and parts[-1][:1].isupper():
        parts.pop()
    return _operand("/".join(parts) + ".py")


def _operand(word: str) -> str:
    return word.lstrip("-")
