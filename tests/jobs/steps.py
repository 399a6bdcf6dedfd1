"""Runs action.yml and the GitLab job as their runners would, with real shell steps."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import mkdtemp
from types import SimpleNamespace

import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
GITLAB_JOB = yaml.safe_load((ROOT / "jobs/gitlab-ci.yml").read_text())["whyred"]


def bash(script, folder, variables):
    done = subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
        cwd=folder,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.returncode, done.stdout


def run_gitlab_job(folder, variables):
    status, log = bash("\n".join(GITLAB_JOB["script"]), folder, variables)
    [kept] = GITLAB_JOB["artifacts"]["paths"]
    return SimpleNamespace(status=status, log=log, kept=folder / kept)


class GitHubRunner:
    """The actions that ours uses are played here. The cache lasts from one job to the next."""

    def __init__(self, scratch):
        self._scratch, self.caches, self.artifacts = scratch, {}, {}

    def run(self, folder, variables, inputs):
        temp = Path(mkdtemp(dir=self._scratch))
        known = {f"github.{k.removeprefix('GITHUB_').lower()}": v for k, v in variables.items()}
        known |= {"runner.temp": str(temp), "steps.python.outputs.python-path": "python3"}
        assert inputs.keys() <= ACTION["inputs"].keys()
        for name, about in ACTION["inputs"].items():
            known[f"inputs.{name}"] = inputs.get(name, _filled(about["default"], known))
        summary, status, log = temp / "summary", 0, ""
        summary.touch()
        for step in ACTION["runs"]["steps"]:
            if not (_holds(step["if"], known) if "if" in step else status == 0):
                continue
            given = {
                k: _filled(str(v), known) for k, v in step.get("env", step.get("with")).items()
            }
            if "uses" in step:
                self._play(step["uses"].partition("@")[0], given)
                continue
            outputs = temp / f"outputs of {step['id']}"
            outputs.touch()
            places = {"RUNNER_TEMP": temp, "GITHUB_ACTION_PATH": ROOT}
            places |= {"GITHUB_STEP_SUMMARY": summary, "GITHUB_OUTPUT": outputs}
            status, said = bash(step["run"], folder, variables | given | places)
            log += said
            for name, value in re.findall(r"(.+?)=(.*)", outputs.read_text()):
                known[f"steps.{step['id']}.outputs.{name}"] = value
        brief = _filled(ACTION["outputs"]["brief"]["value"], known)
        return SimpleNamespace(status=status, log=log, summary=summary.read_text(), brief=brief)

    def _play(self, action, given):
        if action == "actions/cache/save":
            assert "," not in given["key"]
            self.caches[given["key"]] = given["path"]
        elif action == "actions/cache/restore":
            if fits := [key for key in self.caches if key.startswith(given["restore-keys"])]:
                shutil.copytree(self.caches[fits[-1]], given["path"])
        elif action == "actions/upload-artifact":
            self.artifacts[given["name"]] = Path(given["path"])
        else:
            assert action == "actions/setup-python"


def _filled(text, known):
    return re.sub(r"\$\{\{ (\S+) }}", lambda found: known[found[1]], text)


def _holds(condition, known):
    assert condition.startswith("${{ !cancelled() && ")
    return all(
        known.get(name) == value for name, value in re.findall(r"(\S+) == '(.*?)'", condition)
    )
