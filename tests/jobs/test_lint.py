"""The files that a team copies, and the action that they use."""

import re
import shutil
import subprocess

import yaml

from jobs.steps import ACTION, GITLAB_JOB, ROOT
from repos import Repo

SCRIPTS = [step["run"] for step in ACTION["runs"]["steps"] if "run" in step]


def examples(page):
    return re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs" / page).read_text())


def test_no_expression_is_pasted_into_a_script():
    assert SCRIPTS
    assert not [script for script in SCRIPTS if "${{" in script]


def test_the_gitlab_job_is_commands_and_its_example_includes_it():
    assert all(isinstance(line, str) for line in GITLAB_JOB["script"])
    [included] = yaml.safe_load(examples("jobs.md")[-1])["include"]
    assert (ROOT / included["file"]).is_file()


def test_the_workflows_pass_actionlint(needs, tmp_path):
    needs("actionlint")
    *workflows, _ = examples("jobs.md")
    workflows.append(workflows[0].partition("  whyred:")[0] + examples("tutorial.md")[0])
    # actionlint reads no action's steps, so they are given as a workflow's too.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    workflows.append(yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}}))
    repo = Repo(tmp_path / "shop")
    shutil.copy(ROOT / "action.yml", repo.path)
    for number, text in enumerate(workflows):
        repo.write({f".github/workflows/{number}.yml": text.replace("OWNER/whyred@main", "./")})
    done = subprocess.run(["actionlint"], cwd=repo.path, capture_output=True, text=True)
    assert (len(workflows), done.returncode) == (4, 0), done.stdout


def test_the_shell_passes_shellcheck(needs):
    needs("shellcheck")
    command = ["shellcheck", "--shell=bash", "-", ROOT / "jobs/install.sh"]
    script = "\n".join(GITLAB_JOB["script"])
    done = subprocess.run(command, input=script, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
