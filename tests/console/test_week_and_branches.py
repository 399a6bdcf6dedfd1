"""The week screen, notes, and a branch beside its base."""

import shlex

import pytest

from console_driver import NARROW, WIDE, console
from nightly import Project, whyred, wrong
from whyred.options import Inputs


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.nights()
    project.change("mail")
    project.night(mail=wrong(name="mail"))
    project.mend = project.change("mail")
    project.change("stock")
    project.night(stock=wrong(name="stock"))
    whyred("import", project.runs, cwd=tmp_path)
    project.inputs = Inputs((), project.repo.path, project.store)
    return project


async def test_the_week_lists_what_was_mended_and_copies_the_hand_over(project):
    async with console(project.inputs) as ui:
        await ui.press("W", "j")
        assert ui.cursor.startswith("Mended")
        assert project.mend[:7] in ui.cursor
        assert (await ui.copied("c")).startswith("# Hand-over: 1 new, 0 still red, 1 mended")
        await ui.press("enter")
        assert "n009" in ui.text
        assert "judged with hindsight" in ui.text


async def test_a_run_just_before_the_week_counts_for_what_was_mended(project):
    project.night(stock=wrong(name="stock"), hours=24 * 6 + 12)
    async with console(Inputs((project.runs,), project.repo.path)) as ui:
        await ui.press("W", "j")
        assert ui.cursor.startswith("Mended 1 run ")


@pytest.mark.parametrize("opened_at", [WIDE, NARROW])
async def test_a_narrow_week_keeps_its_count_and_position(tmp_path, opened_at):
    project = Project(tmp_path)
    project.night(price=wrong(), facts={"branch": "release/2026.03-long-term-support"})
    async with console(Inputs((project.runs,), project.repo.path), size=opened_at) as ui:
        await ui.press("W")
        await ui.pilot.resize_terminal(*NARROW)
        await ui.settle()
        assert "1 of 1 run red · 1 of 1 " in ui.text


@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_the_copied_command_makes_a_note_that_the_row_shows(project, size):
    async with console(project.inputs, size=size) as ui:
        assert "stock" in ui.cursor
        words = shlex.split((await ui.copied("N")).replace("NAME", "depot"))
        assert whyred(*words[1:], cwd=project.folder).returncode == 0
        await ui.press("r")
        assert "depot has it" in ui.cursor


async def test_the_copied_command_forgets_the_run(project):
    async with console(project.inputs) as ui:
        await ui.press("R")
        whyred(*shlex.split(await ui.copied("c"))[1:], cwd=project.folder)
        await ui.press("escape", "r")
        assert "n009" in ui.lines[0]


async def test_each_problem_of_a_branch_says_whose_it_is(project):
    project.change("price")
    run = project.night(price=wrong(), stock=wrong(name="stock"), facts={"branch": "topic"})
    async with console(Inputs((project.runs / run,), project.repo.path, project.store)) as ui:
        assert "1 new, 1 inherited, 0 fixed" in ui.text
        assert " branch " in ui.cursor
        await ui.press("j")
        assert " base " in ui.cursor


async def test_problems_whose_tests_share_a_name_are_told_apart_by_file(tmp_path):
    project = Project(tmp_path)
    tests = [(f"tests.test_{name}", "test_backup") for name in ("price", "stock")]
    project.nights(cases=dict.fromkeys(tests))
    for name in ("price", "stock"):
        project.change(name)
    project.night(cases={test: wrong(name=test[0].partition("_")[2]) for test in tests})
    async with console(Inputs((project.runs,), project.repo.path, project.store)) as ui:
        assert "price: backup" in ui.text
        assert "stock: backup" in ui.text
