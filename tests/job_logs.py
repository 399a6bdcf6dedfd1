"""Job logs written to order, as each CI service keeps them."""

import json
from datetime import timedelta

from nightly import NAMES

AT = "2026-03-02T02:00:07.1234567Z"
COMPILE_ERROR = """\
cc -O2 -c src/main.c
cc -O2 -c src/fare.c
src/fare.c:3:12: error: 'rate' undeclared (first use in this function)
    3 |     return rate * minutes;
      |            ^~~~
make: *** [Makefile:4: fare.o] Error 1
"""


def pytest_output(**failures):
    """What `pytest --tb=short` prints for the nightly project, given each failure's text."""
    lines = ["=" * 20 + " test session starts " + "=" * 20, "collected 4 items", ""]
    lines += [f"tests/test_{name}.py {'F' if name in failures else '.'}" for name in NAMES]
    if failures:
        lines.append("=" * 20 + " FAILURES " + "=" * 20)
        for name, text in failures.items():
            lines += ["_" * 20 + f" test_{name} " + "_" * 20, text]
        lines.append("=" * 20 + " short test summary info " + "=" * 20)
        lines += [f"FAILED tests/test_{name}.py::test_{name}" for name in failures]
    failed = f"{len(failures)} failed, " if failures else ""
    lines.append("=" * 20 + f" {failed}{4 - len(failures)} passed in 0.12s " + "=" * 20)
    return "\n".join(lines) + "\n"


def github_lines(steps, failed):
    lines = ["Current runner version: '2.330.0'"]
    for command, output in steps.items():
        lines += [f"##[group]Run {command}", f"\x1b[36;1m{command}\x1b[0m"]
        lines += ["shell: /usr/bin/bash -e {0}", "##[endgroup]"]
        lines += output.splitlines()
    lines += ["##[error]Process completed with exit code 1."] * failed
    return [*lines, "Post job cleanup.", "Cleaning up orphan processes"]


def github(steps, *, failed):
    """`steps` maps commands to their output. If the job failed, it is the last that did."""
    return "\ufeff" + "".join(f"{AT} {line}\n" for line in github_lines(steps, failed))


def from_gh(job, step, command, output):
    """One failed step, as `gh run view --log-failed` prints it."""
    lines = github_lines({command: output}, failed=True)[1:-2]
    return "".join(f"{job}\t{step}\t{AT} {line}\n" for line in lines).replace("\x1b", "^[")


def gitlab(steps, *, failed):
    lines = ["\x1b[0KRunning with gitlab-runner 17.5.0 (66a723c3)\x1b[0;m"]
    lines.append('section_start:1772416807:step_script\r\x1b[0KExecuting "step_script" stage')
    for command, output in steps.items():
        lines += [f"\x1b[32;1m$ {command}\x1b[0;m", *output.splitlines()]
    lines.append("section_end:1772416809:step_script\r\x1b[0K")
    lines.append("Cleaning up project directory and file based variables")
    lines.append("\x1b[31;1mERROR: Job failed: exit code 1" if failed else "Job succeeded")
    return "\n".join(lines) + "\n"


def jenkins(steps, *, failed):
    lines = ["Started by timer", "[Pipeline] Start of Pipeline"]
    for command, output in steps.items():
        lines += ["[Pipeline] sh", f"+ {command}", *output.splitlines()]
    lines += ["[Pipeline] End of Pipeline", *["ERROR: script returned exit code 1"] * failed]
    lines.append("Finished: FAILURE" if failed else "Finished: SUCCESS")
    return "".join(f"[2026-03-02T02:00:07.123Z] {line}\n" for line in lines)


def buildkite(steps, *, failed):
    lines = ["~~~ Running commands"]
    for command, output in steps.items():
        lines += [f"\x1b[90m$\x1b[0m {command}", *output.splitlines()]
    lines += ["\x1b[31m🚨 Error: The command exited with status 1\x1b[0m", "^^^ +++"] * failed
    return "".join(f"\x1b_bk;t=1772416807000\x07{line}\r\n" for line in lines)


def travis(steps, *, failed):
    lines = []
    for at, (command, output) in enumerate(steps.items(), 1):
        code = int(failed and at == len(steps))
        lines += [f"travis_time:start:0a1b\r\x1b[0K$ {command}", *output.splitlines()]
        lines.append("travis_time:end:0a1b:start=1772416807000000000,duration=1\r\x1b[0K")
        lines.append(f'The command "{command}" exited with {code}.')
    return "\r\n".join([*lines, "", f"Done. Your build exited with {int(failed)}.", ""])


SERVICES = (github, gitlab, jenkins, buildkite, travis)


def logged_night(project, steps, *, failed, **facts):
    """A run of the nightly project that left a GitHub job's log and no report."""
    project.now += timedelta(days=1)
    project.count += 1
    folder = project.runs / f"n{project.count:03}"
    folder.mkdir(parents=True)
    log = github(steps, failed=failed).replace(AT[:10], f"{project.now:%Y-%m-%d}")
    (folder / "job.log").write_text(log)
    stated = {"id": folder.name, "commit": project.head, "branch": "main"}
    stated["started_at"] = project.now.isoformat()
    (folder / "run.json").write_text(json.dumps(stated | facts))
    return folder
