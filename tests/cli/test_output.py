"""What reaches a job's log, a file or a forge, and how whyred ends when it cannot go on."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from loopback import Reply, serve
from nightly import Project, raised, wrong
from whyred.cli import main
from whyred.options import Inputs
from whyred.output import stream_json
from whyred_triage.render.markdown import table

ORDERS = "##[group]a ###vso[task.complete] ##teamcity[buildStop]"
JOBS = ("CI", "GITHUB_ACTIONS", "TF_BUILD", "TEAMCITY_VERSION")


def run(*words, stdout=subprocess.PIPE, **variables):
    kept = {k: v for k, v in os.environ.items() if k not in JOBS and "proxy" not in k.lower()}
    command = [sys.executable, "-m", "whyred", *map(str, words)]
    return subprocess.run(
        command, env=kept | variables, stdout=stdout, stderr=subprocess.PIPE, encoding="utf-8"
    )


def classify(folder, *words, name="test_a", **options):
    report = folder / "report.xml"
    case = (
        f'<testcase classname="t" name="{name}"><failure message="OSError: {ORDERS}"/></testcase>'
    )
    report.write_text(f"<testsuite>{case}</testsuite>", encoding="utf-8")
    return run("classify", report, "--repo", folder, "--store", folder / "s", *words, **options)


@pytest.mark.parametrize("job", JOBS[1:])
def test_a_jobs_log_gets_no_order(tmp_path, job):
    said = classify(tmp_path, "--test", "test_a", **{job: "1"}).stdout
    assert "# #[group]a ## #vso[task.complete] # #teamcity[buildStop]" in said


def test_no_line_of_a_jobs_log_starts_with_two_colons():
    program = r"from whyred.output import tell; tell('::a::b\n \t::c d::e')"
    env = os.environ | {"GITHUB_ACTIONS": "true"}
    done = subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, text=True)
    assert done.stderr == ": :a::b\n \t: :c d::e\n"


@pytest.mark.parametrize("items", [[], [{"a": [], "é": "→ 😀\x7f\n"}, [1.5, None]], ["\udc80"]])
def test_streamed_json_is_what_python_would_write(capsys, items):
    stream_json({"first": {"items": items}, "lazy": iter(items), "last": 1})
    whole = {"first": {"items": items}, "lazy": items, "last": 1}
    assert capsys.readouterr().out == json.dumps(whole, indent=2) + "\n"


def test_json_holds_no_order_and_loses_nothing(tmp_path):
    said = classify(tmp_path, "--format", "json", GITHUB_ACTIONS="true").stdout
    assert "##" not in said
    assert ORDERS in json.dumps(json.loads(said))


def test_a_file_gets_the_text_as_it_is_and_in_utf8(tmp_path):
    variables = {"GITHUB_ACTIONS": "true", "PYTHONIOENCODING": "cp1252"}
    with (tmp_path / "out.md").open("w") as file:
        classify(tmp_path, "--format", "markdown", name="test_合計", stdout=file, **variables)
    written = (tmp_path / "out.md").read_text(encoding="utf-8")
    assert ORDERS in written
    assert "`t::test_合計`" in written


@pytest.mark.parametrize("form", ["table", "markdown"])
def test_a_command_keeps_its_double_spaces(tmp_path, form):
    project = Project(tmp_path)
    project.nights()
    project.change("price")
    project.night(price=wrong())
    for report in project.runs.glob("*/report.xml"):
        report.write_text(report.read_text().replace('"test_price"', '"test_price[x  y]"'))
    words = ("--repo", project.repo.path, "--test", "test_price", "--format", form)
    said = run("classify", project.runs, "--store", project.store, *words).stdout
    assert "pytest 'tests/test_price.py::test_price[x  y]'" in said


def test_a_cell_that_a_forge_would_link_is_code():
    cells = ["ask @ops", "see #7 | !8", "at https://a.example", "x  y", "a|b"]
    row = table("abcde", [cells]).splitlines()[-1]
    assert row == r"| `ask @ops` | `see #7 \| !8` | `at https://a.example` | `x  y` | a\|b |"


def test_exported_findings_mention_nobody_and_order_nothing(tmp_path):
    project = Project(tmp_path)
    project.nights()
    project.change("price")
    for _ in range(2):
        project.night(price=raised("ValueError: ask @ops ##[group]"))
    places = ("--repo", project.repo.path, "--store", project.store)
    run("import", project.runs, *places)
    said = run("findings", "export", *places).stdout
    assert "| `ValueError: ask @ops ##[group]` |" in said
    assert "See it fail with: `ValueError: ask @ops ##[group]`" in said
    sarif = run("findings", "export", "--format", "sarif", *places, CI="1").stdout
    assert "##" not in sarif
    assert "@ops ##" in json.dumps(json.loads(sarif))


@pytest.mark.parametrize("words", [["classify"], ["runs"], ["findings", "list"]])
@pytest.mark.parametrize("error", [ValueError, EOFError])
@pytest.mark.parametrize("asked", ["", "1"])
def test_an_unexpected_error_exits_2(monkeypatch, words, error, asked):
    def break_down(*_):
        raise error("odd password=hunter2")

    monkeypatch.setattr(Inputs, "open", break_down)
    result = CliRunner().invoke(main, words, env={"WHYRED_TRACEBACK": asked})
    assert result.exit_code == 2
    assert f"{error.__name__}: odd password=[REDACTED]" in result.stderr
    assert ("Traceback" in result.stderr) == bool(asked)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ALL_PROXY", "socks5://kim:hunter2@{}"),
        ("https_proxy", "gopher://kim:hunter2@{}"),
        ("NO_PROXY", "[::1]"),
        ("NO_PROXY", "::1/128"),
        ("SSL_CERT_FILE", "/no/such.pem"),
        ("SSL_CERT_FILE", __file__),
    ],
)
def test_a_network_setting_that_cannot_be_used_is_named(tmp_path, name, value):
    with serve(lambda request: Reply(status=404)) as server:
        variables = {"GITHUB_API_URL": server.url, "GITHUB_REPOSITORY": "a/b"}
        variables |= {"GH_ENTERPRISE_TOKEN": "x", name: value.format(server.url[7:])}
        done = run("pull", "github", "--repo", tmp_path, "--store", tmp_path / "s", **variables)
    assert (done.returncode, server.requests) == (2, [])
    assert name in done.stderr
    assert "hunter2" not in done.stderr


CTRL_C_IN_A_QUERY = """
import os, signal, threading, time
from whyred.cli import main
from whyred_store.history import History

def slow(history):
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        history.snapshot.query("SELECT sum(hash(n)) FROM range(300000000) numbers(n)")
        time.sleep(10)
    except KeyboardInterrupt:  # as `pull` does, to say how far it came
        print("Stopped")
        raise

History.runs = property(slow)
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""


def test_ctrl_c_during_a_query_is_no_error(tmp_path):
    command = [sys.executable, "-c", CTRL_C_IN_A_QUERY, "runs", "--store", tmp_path]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (130, "Stopped\n", "")
