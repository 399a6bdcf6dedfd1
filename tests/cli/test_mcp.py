"""The official client, asking the real server."""

import json
import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from nightly import Project, whyred, wrong
from whyred.agents import make_server


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.nights()
    project.night(mail=wrong(name="mail"))
    project.rerun()
    project.culprit = project.change("price")
    project.night(price=wrong())
    whyred("import", project.runs, cwd=tmp_path)
    return project


async def answer(project, tool, **arguments):
    async with Client(make_server(project.repo.path, project.store)) as client:
        return await client.call_tool(tool, arguments)


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


async def test_the_command_serves_tools_that_only_read(project):
    before = files(project.store) | files(project.repo.path)
    words = ["-m", "whyred", "mcp", "--repo", str(project.repo.path), "--store", str(project.store)]
    server = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
    async with Client(server) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        [problem] = (await client.call_tool("problems", {})).structured_content["problems"]
    assert set(tools) == {"problems", "explain", "flaky", "digest"}
    assert all(tool.annotations.read_only_hint for tool in tools.values())
    assert (problem["verdict"], problem["culprit"]) == ("defect", project.culprit[:12])
    assert files(project.store) | files(project.repo.path) == before


async def test_explain_gives_the_trace_and_commands(project):
    found = (await answer(project, "explain", test="PRICE")).structured_content
    assert found["trace"].endswith("assert 2 == 1")
    assert {"purpose": "show", "argv": ["git", "show", project.culprit]} in found["commands"]


async def test_flaky_and_digest(project):
    [flake] = (await answer(project, "flaky")).structured_content["flaky"]
    week = (await answer(project, "digest")).structured_content
    assert flake["test"] == week["flaky"][0]["test"] == "tests.test_mail::test_mail"
    assert week["new"][0]["test"] == "tests.test_price::test_price"


async def test_a_bad_night_is_still_a_short_answer(project):
    names = [f"{'Aa' * (n % 20)}{'Bb' * (n // 20)}" for n in range(200)]
    run = project.night(cases={(f"t{n}", f"test_{n}"): f"E   {n}Error: no" for n in names})
    whyred("import", project.runs / run, cwd=project.folder)
    found = (await answer(project, "problems")).structured_content
    assert len(json.dumps(found)) < 8000
    assert len(found["problems"]) + found["problems_left_out"] == 200


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [("problems", {"run": "n999"}, "No run has the id"), ("explain", {"test": "x"}, "No failure")],
)
async def test_a_wrong_question_gets_its_reason(project, tool, arguments, said):
    result = await answer(project, tool, **arguments)
    assert (result.is_error, said in result.content[0].text) == (True, True)


async def test_another_suites_failure_on_the_same_code_is_listed_and_explained(project):
    other = project.night(hours=1, facts={"suite": "e2e"}, stock=wrong(name="stock"))
    whyred("import", project.runs, cwd=project.folder)
    listed = (await answer(project, "problems")).structured_content["problems"]
    assert {each["test"].rpartition("::")[2] for each in listed} == {"test_price", "test_stock"}
    runs = [
        (await answer(project, "explain", test=test)).structured_content["run"]
        for test in ("stock", "price")
    ]
    assert runs[0] == other != runs[1]
    assert [each["run"] for each in sorted(listed, key=lambda each: each["test"])] == runs[::-1]
