"""The tables of languages and runners name modules and each other by string."""

from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

from whyred_store.records import Case
from whyred_store.runners import RUNNERS, UNKNOWN, ask_for_report, find_runner
from whyred_triage.checkout.imports.model import Resolver
from whyred_triage.checkout.outline.syntax import parse
from whyred_triage.commands import rerun_words
from whyred_triage.diagnosis.ecosystem import Ecosystem
from whyred_triage.languages import LANGUAGES, MARKS, language_of

RUNNABLE = [runner for runner in RUNNERS if runner.rerun]


@pytest.mark.parametrize("language", LANGUAGES, ids=lambda language: language.suffixes)
def test_all_that_a_language_names_exists(language):
    if language.resolver:
        resolver = resolve_name(f"whyred_triage.checkout.imports.{language.resolver}")
        assert issubclass(resolver, Resolver)
    if language.traces:
        module = import_module(f"whyred_triage.diagnosis.ecosystems.{language.traces}")
        assert isinstance(module.ECOSYSTEM, Ecosystem)
    if language.grammar not in ("", "python"):
        assert not parse("", language.grammar).has_error
    if language.runner:
        assert rerun_words(Case("a", "b", "failed"), language.runner, "")


def test_every_mark_and_runner_belongs_to_a_language():
    assert {traces for traces, _ in MARKS} <= {language.traces for language in LANGUAGES}
    assert all(language_of(runner.language) in LANGUAGES for runner in RUNNERS)


def test_no_two_rows_claim_a_suffix_or_a_name():
    suffixes = " ".join(language.suffixes for language in LANGUAGES).split()
    names = " ".join(f"{runner.names} {runner.aliases}" for runner in RUNNERS).split()
    assert len(suffixes) == len(set(suffixes))
    assert len(names) == len(set(names))


@pytest.mark.parametrize("whole_file", [False, True])
@pytest.mark.parametrize("runner", RUNNABLE, ids=lambda runner: runner.names)
def test_a_runner_is_known_again_by_its_own_command(runner, whole_file):
    case = Case("example.com/jest", "adds {1}", "failed")
    words = rerun_words(case, runner.names.split()[0], "", whole_file=whole_file)
    assert find_runner(words)[0] is (runner if runner.program else UNKNOWN)


@pytest.mark.parametrize("runner", [r for r in RUNNERS if r.report_flags], ids=lambda r: r.program)
def test_a_runner_is_told_where_its_report_is_expected(runner):
    words, variables, report = ask_for_report(runner.program.split(), {}, Path("a=b c", "report"))
    told = [text for text in (*words, *variables.values()) if "a=b c" in text]
    assert len(words) > len(runner.program.split())
    assert [text.endswith(str(report)) for text in told] == ([True] if report else [])
