import asyncio
import shlex
from contextlib import closing

from console_driver import console, count_findings_later, wait_for
from nightly import Project, raised, whyred
from whyred.console import jobs
from whyred.console.session import Session
from whyred.options import Inputs


async def test_the_flakiness_report(demo):
    async with console(demo) as ui:
        await ui.press("f")
        assert "test_lock_opens_on_request 40%" in ui.cursor
        assert "**Verdict:** flaky-known" in await ui.copied()
        assert (await ui.copied("c")).startswith("whyred flaky --propose --repo ")
        assert "| 40% |" in await ui.copied("C")
        await ui.press("enter")
        assert "nightly-419" in ui.lines[0]
        assert "test_lock_opens_on_request" in ui.text


async def test_a_finding_is_new_then_seen_before_then_dismissed_by_the_copied_command(tmp_path):
    project = Project(tmp_path)
    project.nights()
    project.change("price")
    project.nights(2, price=raised("KeyError: 'vat'"))
    whyred("import", "runs", "--repo", "repo", cwd=tmp_path)
    async with console(Inputs((), project.repo.path, project.store)) as ui:
        await ui.settle(findings=True)
        assert "finding: seen before, in 2 runs since n009" in ui.text
        await ui.press("[")
        await ui.settle(findings=True)
        assert "finding: new (F-" in ui.text
        await ui.press("F", "tab", "tab")
        assert "Steps to reproduce" in await ui.copied("c")
        assert "test_price" in await ui.copied()
        await ui.press("enter", "G")
        command = shlex.split(await ui.copied("enter"))
        assert whyred(*command[1:], "--by", "Dev B", cwd=tmp_path).returncode == 0
        await ui.press("escape", "escape", "r")
        await ui.settle(findings=True)
        assert "finding: dismissed as wontfix by Dev B" in ui.text


async def test_a_narrow_list_still_says_that_a_finding_passes(tmp_path):
    project = Project(tmp_path)
    project.nights()
    project.change("price")
    project.night(price=raised("KeyError: 'the rate of value added tax on imported goods'"))
    project.change("price")
    project.night()
    whyred("import", "runs", "--repo", "repo", cwd=tmp_path)
    async with console(Inputs((), project.repo.path, project.store), size=(80, 24)) as ui:
        await ui.press("F")
        assert "open, passing" in ui.cursor


async def test_a_thin_clone_is_told_of_and_not_shown_as_empty(tmp_path):
    project = Project(tmp_path)
    project.nights()
    culprit = project.change("price")
    project.nights(2, price=raised("KeyError: 'vat'"))
    project.repo.git("config", "uploadpack.allowFilter", "true")
    for option, key, expected in [
        ("--depth=1", "F", "Some bugs may not be listed"),
        ("--filter=blob:none", "d", f"git show {culprit[:12]}"),
    ]:
        clone = tmp_path / key
        project.repo.git("clone", "-q", option, project.repo.path.as_uri(), str(clone))
        async with console(Inputs((project.runs,), clone, project.store)) as ui:
            await ui.press(key)
            assert expected in ui.text


async def test_findings_give_way_to_what_the_user_asks_for(demo, tmp_path):
    with closing(Session(demo)) as session:
        await session.open()
        slow = asyncio.create_task(session.ask_findings(count_findings_later, tmp_path))
        await asyncio.to_thread(wait_for, tmp_path / "tries")
        quick = asyncio.create_task(session.ask(jobs.diffs, ()))
        await asyncio.sleep(0)
        (tmp_path / "asked").touch()
        assert await asyncio.gather(slow, quick) == [2, []]
    assert (tmp_path / "tries").read_text() == "xx"
