"""The test runners that whyred knows, and what it can tell from or add to their command lines."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from fnmatch import translate
from functools import cache, lru_cache
from pathlib import Path, PureWindowsPath

from msgspec import Struct

from whyred_store.records import TestId

_SPECIALS = re.compile(r"[\\^$.|?*+()\[\]{}]")
_PROGRAM_ENDING = re.compile(r"(?:-3|@.*|\.(?:exe|cmd|[cm]?js))$")
_TEST_FILE = re.compile(r"\.py(?:$|::)|\.(?:test|spec)\.[cm]?[jt]sx?(?::\d+)?$")
#: Past this the selection saves little, and the command line grows too long for Windows.
_LONGEST_SELECTION = 7000


def literal(text: str) -> str:
    return _SPECIALS.sub(r"\\\g<0>", text)


def title_pattern(name: str, *, exact: bool = False) -> str:
    """Matches a test's title, whatever its runner puts between the suites.

    An `exact` one matches no longer title, though tags may follow.
    """
    parts = map(literal, re.split(r" [>›] ", name.strip()))
    return ".* ".join(parts) + r"( @\S+)* *$" if exact else ".*".join(parts)


def _any_title(names: set[str]) -> str:
    return "|".join(sorted({title_pattern(name).replace("/", r"\/") for name in names}))


def _any_function(names: set[str]) -> str:
    return " or ".join(sorted(filter(str.isidentifier, {name.partition("[")[0] for name in names})))


class Runner(Struct, frozen=True):
    """Each text is a list of words, parted by spaces."""

    #: As reports and traces name it.
    names: str = ""
    #: A suffix of the `Language` whose reader takes its logs.
    language: str = ""
    #: The command for one test; for its whole file, without the part in brackets. `rerun_words`
    #: fills in the braces, and drops a word that they leave with no value.
    rerun: str = ""
    #: One of these files must lie around the test, or the command cannot work.
    builds: str = ""
    #: Whether it is run from the outermost of those, and not from the nearest.
    builds_from_top: bool = False
    #: Or else its settings files, which it finds by itself only in the folder where it starts.
    settings: str = ""
    #: A file around the test, and what then stands for the command's first word.
    launchers: Mapping[str, str] = {}
    #: Further names that get this command, but do not settle the language.
    aliases: str = ""
    #: The word or two by which it is known in a command.
    program: str = ""
    #: The flags that select tests by name, and the first one's value for some names.
    name_flags: str = ""
    selection: Callable[[set[str]], str] = _any_title
    #: Other flags that pick tests.
    filters: str = ""
    #: These make it write a report, at {} or else on stdout. `NAME=value` is a variable.
    report_flags: str = ""
    #: The suffix of that report.
    report_type: str = "xml"
    #: What runs the whole suite, and what makes it run one file after another.
    whole_suite: str = ""
    in_turn: str = ""
    #: Patterns for its own settings files. It is started in the folder of the nearest.
    home: str = ""
    #: The exit codes that mean more than failed tests.
    exits: Mapping[int, str] = {}


UNKNOWN = Runner()
PYTEST = Runner(
    "pytest unittest",
    "py",
    "pytest {doctest} {node}",
    aliases="python",
    program="pytest",
    name_flags="-k",
    selection=_any_function,
    filters="--lf --last-failed",
    report_flags="--junitxml={}",
    exits={
        2: "pytest stopped before the end of the suite",
        3: "pytest had an internal error",
        4: "pytest refused its arguments",
        5: "pytest found no test",
    },
)
RUNNERS = (
    PYTEST,
    Runner("nose behave", "py"),
    Runner(
        "jest",
        "js",
        "npx jest {file_pattern} [--testNamePattern={title}]",
        program="jest",
        name_flags="--testNamePattern -t",
        report_flags="--json --outputFile={}",
        report_type="json",
        in_turn="--runInBand",
        home="jest.config.*",
    ),
    Runner(
        "vitest",
        "js",
        "npx vitest run {file} [--testNamePattern={title}]",
        program="vitest",
        name_flags="--testNamePattern -t",
        report_flags="--reporter=junit --outputFile={}",
        in_turn="--no-file-parallelism",
        home="vitest.config.* vite.config.*",
    ),
    Runner(
        "mocha", "js", "npx mocha {file} [--grep={title}]", program="mocha", name_flags="--grep -g"
    ),
    Runner(
        "playwright",
        "js",
        "npx playwright test {file_pattern} --grep={projects}[{title}]",
        program="playwright test",
        name_flags="--grep -g",
        report_flags="--reporter=json PLAYWRIGHT_JSON_OUTPUT_NAME={}",
        report_type="json",
        in_turn="--workers=1",
        home="playwright.config.*",
    ),
    Runner("cypress jasmine node", "js"),
    Runner(
        "go gotestsum",
        "go",
        "go test -count=1 {race} [-run {steps}] {package}",
        program="go test",
        filters="-run",
        report_flags="-json",
        whole_suite="-count=1 ./...",
        in_turn="-p=1",
        home="go.mod",
    ),
    Runner(
        "rspec",
        "rb",
        "rspec --options={nested} -I{nested_folder}/lib -I{nested_folder}/spec {file} "
        "--example={name}",
        settings=".rspec",
        launchers={"Gemfile": "bundle exec --gemfile={nested} rspec"},
        filters="--example",
    ),
    Runner(
        "minitest",
        "rb",
        "ruby -I{tests_folder} -I{lib_folder} {file} [--name={name}]",
        launchers={"Gemfile": "bundle exec --gemfile={nested} ruby"},
    ),
    Runner(
        "nextest",
        "rs",
        "cargo nextest run --manifest-path={nested} -E binary_id(={classname})[&test(={name})]",
        builds="Cargo.toml",
    ),
    Runner("cargo", "rs", "cargo test --manifest-path={nested} [{operand}]", builds="Cargo.toml"),
    Runner(
        "phpunit",
        "php",
        "phpunit --configuration={nested} [--filter={php_method}] {file}",
        settings="phpunit.xml phpunit.xml.dist phpunit.dist.xml",
        launchers={"composer.json": "{folder}/vendor/bin/phpunit"},
        program="phpunit",
        report_flags="--log-junit={}",
    ),
    Runner(
        "ctest gtest",
        "cpp",
        "ctest --test-dir {folder}/build --output-on-failure --no-tests=error -R {ctest_name}",
        builds="CMakeLists.txt",
        builds_from_top=True,
    ),
    Runner(
        "surefire testng",
        "java",
        "mvn test --file={nested} -Dtest={classname}#{method} "
        "-Dsurefire.failIfNoSpecifiedTests=false",
        builds="pom.xml",
        builds_from_top=True,
        launchers={"mvnw": "{folder}/mvnw"},
        aliases="junit jvm",
        filters="-Dtest",
    ),
    Runner(
        "gradle",
        "java",
        "gradle test --tests={classname}.{method} --project-dir={nested_folder}",
        builds="build.gradle build.gradle.kts settings.gradle settings.gradle.kts",
        launchers={"gradlew": "{folder}/gradlew"},
        filters="--tests",
    ),
    Runner(
        "dotnet nunit mstest",
        "cs",
        "dotnet test --filter FullyQualifiedName~{method}",
        aliases="xunit",
        filters="--filter",
    ),
)
BY_NAME = {name: each for each in RUNNERS for name in f"{each.names} {each.aliases}".split()}
BY_PROGRAM = {each.program: each for each in RUNNERS if each.program}
#: These pick tests wherever they stand, as after `npm test --`. A short name flag may be docker's.
_SELECTING = {flag for each in RUNNERS for flag in each.filters.split()} | {
    flag for each in RUNNERS for flag in each.name_flags.split() if flag.startswith("--")
}


@cache
def runners_files() -> re.Pattern[str]:
    """Matches the name of any file that bears on how or where a runner is started."""
    listed = (" ".join([r.builds, r.settings, r.home, *r.launchers]) for r in RUNNERS)
    return re.compile("|".join(map(translate, " ".join(listed).split())))


def find_runner(command: Sequence[str]) -> tuple[Runner, int]:
    """The runner that the command names, as in `uv run pytest`, and where its arguments start."""
    for position, word in enumerate(command):
        is_package = position and command[position - 1] in ("--with", "--from", "--package")
        program = _program(word)
        for words in ([program], [program, *command[position + 1 : position + 2]]):
            if not is_package and (runner := BY_PROGRAM.get(" ".join(words))):
                return runner, position + len(words)
    return UNKNOWN, len(command)


@lru_cache(256)
def _program(word: str) -> str:
    return _PROGRAM_ENDING.sub("", PureWindowsPath(word).name).replace("py.test", "pytest")


def ask_for_report(
    command: Sequence[str], environ: Mapping[str, str], stem: Path
) -> tuple[list[str], dict[str, str], Path | None]:
    """The command and variables that bring a report, and where: None is the command's output.

    A command that names no such runner may still start pytest, as `make test` does.
    """
    runner, variables = find_runner(command)[0], dict(environ)
    asked = runner if runner.report_flags else PYTEST
    report, flags = stem.with_suffix(f".{asked.report_type}"), []
    # Each as one word: pytest would take a separate path into its rootdir, which changes test ids.
    for word in (flag.format(report) for flag in asked.report_flags.split()):
        name, _, value = word.partition("=")
        if name.isidentifier():
            variables[name] = value
        else:
            flags.append(word)
    if asked is runner:
        return (
            with_options(command, *flags),
            variables,
            report if "{}" in asked.report_flags else None,
        )
    options = f"{environ.get('PYTEST_ADDOPTS', '')} {shlex.join(flags)}".strip()
    return list(command), variables | {"PYTEST_ADDOPTS": options}, report


def selects_tests(command: Sequence[str]) -> bool:
    """Whether the command picks single tests or files, and so says nothing of the whole suite."""
    runner, start = find_runner(command)
    own = command[start:]
    operands = (
        word
        for before, word in zip(command[start - 1 :], own, strict=False)
        if not word.startswith("-") and before not in ("--ignore", "--deselect")
    )
    return (
        any(word.partition("=")[0] in _SELECTING for word in command)
        or any(word in runner.name_flags.split() for word in own)
        or any(map(_TEST_FILE.search, operands))
    )


def narrow(command: Sequence[str], tests: Collection[TestId]) -> list[str] | None:
    """The command for only these tests and their namesakes; None if there is no such command."""
    runner, start = find_runner(command)
    flags = runner.name_flags.split()
    # The command's own choice of names stands.
    if not flags or any(word.partition("=")[0] in flags for word in command[start:]):
        return None
    selection = runner.selection({test.name for test in tests})
    options = [f"{flags[0]}={selection}"] if flags[0].startswith("--") else [flags[0], selection]
    return with_options(command, *options) if 0 < len(selection) <= _LONGEST_SELECTION else None


def with_options(command: Sequence[str], *options: str) -> list[str]:
    """Options go last, where they win, but before a `--` that ends the runner's options."""
    _, start = find_runner(command)
    end = command.index("--", start) if "--" in command[start:] else len(command)
    return [*command[:end], *options, *command[end:]]
