"""The languages that whyred knows. Their modules are named here, and imported when first met."""

from __future__ import annotations

from msgspec import Struct


class Language(Struct, frozen=True):
    #: In lower case. Spaces part these, and the file names below.
    suffixes: str
    #: What starts a comment, where files may be compared line by line.
    comment: str = ""
    #: A pattern for a test file's path up to its suffix, if `a.test` or `a_spec` is not the habit.
    test_file: str = ""
    #: What outlines a file: "python", or the name of a tree-sitter grammar.
    grammar: str = ""
    #: The `module:Class` in `checkout.outline` that reads that grammar's tree, if `braces` cannot.
    reader: str = ""
    #: The `module:Class` in `checkout.imports` that follows its imports.
    resolver: str = ""
    #: The module in `diagnosis.ecosystems` that reads its logs.
    traces: str = ""
    #: The `Runner` to suggest where neither report nor trace names one.
    runner: str = ""
    #: If not, the checkout takes its files for data.
    is_code: bool = True


_CLASS = r"[a-z0-9](?:Tests?|IT|Spec)"
_C_TEST = r"(?:^|/)(?:test_[^/]*|tests?)|[a-z0-9]Tests?|_(?:unittest|tests)"
_JVM, _SCRIPT = "packages:Jvm", "script:Script"

LANGUAGES = (
    Language(
        "py",
        "#",
        r"(?:^|/)(?:test_[^/]*|tests)",
        grammar="python",
        resolver="python:Python",
        traces="python",
        runner="pytest",
    ),
    Language("ts mts cts", grammar="typescript", resolver=_SCRIPT, traces="javascript"),
    Language("tsx js jsx mjs cjs", grammar="tsx", resolver=_SCRIPT, traces="javascript"),
    Language("vue svelte", "//", resolver=_SCRIPT),
    Language("java", test_file=_CLASS, grammar="java", resolver=_JVM, traces="jvm", runner="junit"),
    Language("kt", test_file=_CLASS, grammar="kotlin", resolver=_JVM, traces="jvm", runner="junit"),
    Language("scala groovy", "//", _CLASS, resolver=_JVM, traces="jvm"),
    Language("go", grammar="go", resolver="packages:Go", traces="go", runner="go"),
    Language(
        "rb",
        "#",
        r"(?:^|/)test_[^/]*",
        grammar="ruby",
        reader="ruby:RubyReader",
        resolver="ruby:Ruby",
        traces="ruby",
        runner="rspec",
    ),
    Language("cs", "//", _CLASS, traces="dotnet", runner="dotnet"),
    Language("fs", "//", traces="dotnet"),
    Language("vb", traces="dotnet", is_code=False),
    Language(
        "rs", "//", grammar="rust", reader="rust:RustReader", resolver="rust:Rust", runner="cargo"
    ),
    Language(
        "php",
        "//",
        _CLASS,
        grammar="php",
        reader="php:PhpReader",
        resolver="php:Php",
        runner="phpunit",
    ),
    Language("c", "//", _C_TEST, grammar="c", reader="c:CReader", resolver="c:C", runner="ctest"),
    Language(
        "h cpp cc cxx c++ hpp hh hxx h++ inl ipp tpp cu cuh",
        "//",
        _C_TEST,
        grammar="cpp",
        reader="c:CReader",
        resolver="c:C",
        runner="ctest",
    ),
    Language("swift", "//", _CLASS),
    Language("m mm", "//"),
)
#: Whose `traces` a log is. The surest first, since one language's failure may quote another's.
MARKS = (
    ("python", r"\nE   |\AE   |\A[\s+]{0,9}(?:Exception Group )?Traceback \(most"),
    ("ruby", r"Failure/Error:"),
    ("go", r"_test\.go:\d|--- FAIL: "),
    ("jvm", r"\.(?:java|kt|scala|groovy):\d+\)|\(Native Method\)"),
    ("javascript", r"\.[cm]?[jt]sx?:\d+:\d|\(node:|Test suite failed to run"),
    ("dotnet", r"\.(?:cs|fs|vb):line \d|at (?:System|NUnit|Xunit)\."),
    ("ruby", r"\.rb:\d"),
    ("go", r"\.go:\d|FAIL\t"),
    ("python", r"\.py(?::\d|\", line \d|::)|\Aassert |\Afailed on (?:setup|teardown) with"),
    ("jvm", r"\A(?:java|javax|kotlin|org|junit)\.[a-z]"),
    ("dotnet", r"\A(?:System\.|Assert\.\w+(?:\(\) Failure| failed))"),
    ("javascript", r"expect\(|Test time(?:d out in|out of) \d|Cannot find (?:module|package) '"),
)
_BY_SUFFIX = {suffix: each for each in LANGUAGES for suffix in each.suffixes.split()}
_DATA = Language("", is_code=False)


def language_of(suffix: str) -> Language:
    return _BY_SUFFIX.get(suffix, _DATA)
