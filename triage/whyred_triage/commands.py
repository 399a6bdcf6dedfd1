"""Shell commands for a person to paste. Every word that comes from a report is quoted."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import PurePosixPath
from posixpath import splitext
from typing import NamedTuple

from whyred_store.records import JOB, SCRIPT, Case
from whyred_store.runners import (
    BY_NAME,
    RUNNERS,
    UNKNOWN,
    Runner,
    find_runner,
    literal,
    title_pattern,
)
from whyred_triage.languages import language_of

_RACE = re.compile(r"WARNING: DATA RACE|race detected (?:during|outside)")
_TESTS_FOLDER = re.compile(r"((?:.*?/)??)tests?/")
_DOTTED = re.compile(r"\w+(?:\.\w+)+")


def rerun_words(
    case: Case,
    runner: str,
    file: str,
    around: Sequence[str] | None = None,
    *,
    whole_file: bool = False,
) -> list[str]:
    """The command that runs only this test, from the repository's root; empty if unknown.

    `around` are the runners' files around the test, nearest first, if they are known.
    """
    if case.classname == JOB:
        return _step_words(dict(case.properties).get(SCRIPT, ""))
    file = file or case.file
    file = f"./{file}" if file.startswith("-") else file
    named = BY_NAME.get(runner or _usual_runner(case, file, around), UNKNOWN)
    chosen, build = (named, "") if around is None else _built_by(named, around)
    program, _, arguments = _template(chosen.rerun, whole_file).partition(" ")
    launcher = next((path for path in around or () if _name(path) in chosen.launchers), "")
    start = _fill(chosen.launchers.get(_name(launcher), program), _place(launcher))
    parts = _place(build) | _spellings(_Target(case, file, whole_file), arguments)
    return start + _fill(arguments, parts)


@cache
def _template(rerun: str, whole_file: bool) -> str:
    return re.sub(r"\[(.*?)\]", "" if whole_file else r"\1", rerun)


def _step_words(script: str) -> list[str]:
    """A step's own script, if it is one plain command. Others lean on the job's shell."""
    is_plain = re.fullmatch(r"[\w./][\w./:,@%+ =-]{0,200}", script)
    return script.split() if is_plain and "=" not in script.partition(" ")[0] else []


def _usual_runner(case: Case, file: str, around: Sequence[str] | None) -> str:
    if re.search(r"(?:_test|(?:^|/)test_[^/]*)\.rb$", file):
        return "minitest"
    if (
        around is not None and not file and case.classname == case.name
    ):  # as CTest reports any program
        return "ctest"
    return language_of(PurePosixPath(file).suffix[1:]).runner


def _built_by(named: Runner, around: Sequence[str]) -> tuple[Runner, str]:
    """A report seldom says what built its tests, but the nearest build file does."""
    if not named.builds:
        return named, next((path for path in around if _name(path) in named.settings.split()), "")
    rivals = [named, *(each for each in RUNNERS if each.language == named.language)]
    builds = [
        (each, path) for path in around for each in rivals if _name(path) in each.builds.split()
    ]
    if not builds:
        return UNKNOWN, ""
    chosen = builds[0][0]
    return chosen, [path for each, path in builds if each is chosen][-chosen.builds_from_top]


@lru_cache(256)
def _place(path: str) -> dict[str, str]:
    folder = path.rpartition("/")[0]
    folder = f"./{folder}" if folder.startswith("-") else folder
    return {"folder": folder or ".", "nested": path if folder else "", "nested_folder": folder}


def _fill(template: str, parts: Mapping[str, str]) -> list[str]:
    words = _words(template)
    return [
        word.format_map(parts) for word, names in words if not names or any(map(parts.get, names))
    ]


@cache
def _words(template: str) -> list[tuple[str, list[str]]]:
    """Each word, with the names in its braces."""
    return [(word, re.findall(r"{(\w+)}", word)) for word in template.split()]


class _Target(NamedTuple):
    case: Case
    file: str
    whole_file: bool


def _node(target: _Target) -> str:
    module = target.file or _python_file(target.case)
    return module if target.whole_file else node_id(target.case, module)


def _race_flag(case: Case) -> str:
    logs = (case.output, *(text for each in case.failures for text in (each.message, each.trace)))
    return "-race" if any(map(_RACE.search, logs)) else ""


def _ctest_name(case: Case) -> str:
    parts = dict.fromkeys(filter(None, (case.classname, case.name)))
    return f"^{literal('.'.join(parts))}$"


def _folders(file: str) -> tuple[str, str]:
    """That of the tests, and the `lib` beside it."""
    tests = _TESTS_FOLDER.match(file)
    return (tests[0].rstrip("/"), f"{tests[1]}lib") if tests else ("", "lib")


#: What each name in a runner's template stands for.
_SPELLINGS: dict[str, Callable[[_Target], str]] = {
    "file": lambda t: t.file,
    "file_pattern": lambda t: _file_pattern(t.file),
    "variant": lambda t: t.case.variant,
    "projects": lambda t: _projects(t.case.variant, t.file),
    "classname": lambda t: t.case.classname,
    "name": lambda t: t.case.name,
    "title": lambda t: title_pattern(t.case.name),
    "method": lambda t: re.split(r"[(\[]", t.case.name)[0].strip(),
    "node": _node,
    "steps": lambda t: "/".join(f"^{literal(step)}$" for step in t.case.name.split("/")),
    "package": lambda t: _operand(t.case.classname or t.case.name),
    "doctest": lambda t: (
        "--doctest-modules" * bool(_DOTTED.fullmatch(t.case.name) and not t.whole_file)
    ),
    "race": lambda t: _race_flag(t.case),
    "operand": lambda t: _operand(t.case.name),
    "php_method": lambda t: rf"/::{literal(t.case.name.partition(' with data set ')[0])}\b/",
    "ctest_name": lambda t: _ctest_name(t.case),
    "tests_folder": lambda t: _folders(t.file)[0],
    "lib_folder": lambda t: _folders(t.file)[1],
}


def _spellings(target: _Target, template: str) -> dict[str, str]:
    """Those that the template asks for."""
    asked = (name for _, names in _words(template) for name in names)
    return {name: _SPELLINGS[name](target) for name in asked if name in _SPELLINGS}


def node_id(case: Case, file: str) -> str:
    """`path::Class::name`, as pytest and the quarantine list spell a test."""
    if not file:
        return f"{case.classname}::{case.name}".removeprefix("::")
    classes: list[str] = []
    if file.endswith(".py"):
        parts, stem = case.classname.split("."), splitext(_name(file))[0]
        if stem in parts:
            classes = parts[len(parts) - parts[::-1].index(stem) :]
    return "::".join([file, *classes, case.name])


def prove(
    inputs: Sequence[str], test: str, rerun: list[str], *, is_step: bool = False
) -> list[str]:
    """`inputs` are the words that lead to the run. A runner with no report is spelled out."""
    is_unaided = find_runner(rerun)[0].report_flags and not is_step
    command = [] if is_unaided else ["--", *(rerun or ["COMMAND"])]
    return ["whyred", "prove", *inputs, "--test", test, *command]


def show(commit: str) -> str:
    return f"git show {commit[:12]}"


def collect(rerun: str, runs: int) -> str:
    return rerun and f"whyred collect --runs {runs} -- {rerun}"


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


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _operand(word: str) -> str:
    return word.lstrip("-")
